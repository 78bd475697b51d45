//! One command everywhere.

use crate::support::{Lab, eventually};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn equal_outputs_are_folded_and_the_worst_ending_decides() {
    let lab = Lab::light(3);
    let exec = |rest: &str| lab.distgl(&format!("exec -i inventory.ini {rest}"));
    assert_eq!(exec("-- id -un").success().stdout, "== host1, host2, host3: ok\nubuntu\n");
    assert_eq!(exec("-b -l host2 -- id -un").success().stdout, "== host2: ok\nroot\n");

    lab.on(2, "touch /tmp/odd").success();
    let odd = exec("-- 'if test -e /tmp/odd; then echo why >&2; exit 7; fi; echo fine'").exits(2);
    assert_eq!(odd.stdout, "== host1, host3: ok\nfine\n== host2: exit code 7\n");
    assert_eq!(odd.stderr, "why\n");
    exec("-- no-such-program").exits(2).says("no-such-program");

    lab.kill(3);
    exec("-T 5 -- true").exits(4).says("== host3: unreachable").says("host1, host2: ok");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn arguments_and_output_stay_text() {
    let lab = Lab::light(1);
    let words = r#"exec -i hosts -- printf '[%s]' '$(touch made)' "it's" '*' -l '' 'a; b'"#;
    lab.distgl(words).success().says("[$(touch made)][it's][*][-l][][a; b]");
    lab.distgl(r"exec -i hosts -- printf '\033[2J\377'").success().says(r"\u001b[2J");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn ctrl_c_ends_the_command() {
    let lab = Lab::light(1);
    let running = lab.spawn("exec -i hosts -- sleep 9999");
    let is_sleeping = || lab.on(1, "pgrep -xf 'sleep 9999'").code == 0;
    eventually("the command runs", is_sleeping);
    running.ctrl_c();
    running.wait().exits(99).says("interrupted");
    eventually("the command has ended", || !is_sleeping());
}
