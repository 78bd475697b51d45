//! Interruptions, a full disk, unreadable files, and a host that lies.

use std::fs;
use std::path::Path;

use crate::shared_lab;
use crate::support::{Signal, WORKSPACE, eventually};

fn has_partial_file(folder: &Path) -> bool {
    let mut names = fs::read_dir(folder).unwrap().map(|item| item.unwrap().file_name());
    names.any(|name| name.to_string_lossy().starts_with(".distgl-partial-"))
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn an_interruption_keeps_the_old_file_and_leaves_no_other() {
    let lab = shared_lab(1);
    lab.write_shared("pushed/big", "old");
    lab.write("pulled/big", "old");
    // Far too large to arrive before the signal does.
    lab.in_hub("truncate -s 10G big").success();
    lab.on(1, &format!("truncate -s 10G {WORKSPACE}/big")).success();
    for (command, folder, signal, code) in [
        ("push big pushed", lab.path("share/pushed"), Signal::INT, 99),
        ("push big pushed", lab.path("share/pushed"), Signal::KILL, 137),
        ("pull big pulled", lab.work("pulled"), Signal::INT, 99),
    ] {
        let running = lab.spawn(&format!("{command} -i hosts"));
        eventually("the transfer is under way", || has_partial_file(&folder));
        running.signal(signal);
        running.wait().exits(code);
        eventually("the partial file is gone", || !has_partial_file(&folder));
        assert_eq!(fs::read(folder.join("big")).unwrap(), b"old");
    }
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_full_disk_is_named_and_keeps_the_old_file() {
    let lab = shared_lab(1);
    lab.on(1, "mount -t tmpfs -o size=1m,uid=1000 tmpfs /mnt; echo old >/mnt/big").success();
    lab.in_hub("truncate -s 20M big").success();
    lab.distgl("push -i hosts --every-node big /mnt")
        .exits(1)
        .says("No space left on device: /mnt/big");
    assert_eq!(lab.on(1, "ls -A /mnt; cat /mnt/big").stdout, "big\nold\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn an_unreadable_file_is_reported_and_the_rest_arrives() {
    let lab = shared_lab(1);
    lab.write_shared("results/b", "fine");
    lab.on(1, &format!("umask 077; echo private >{WORKSPACE}/results/a")).success();
    lab.distgl("pull -i hosts results").exits(1).says("did not copy a: Permission denied");
    assert_eq!(lab.in_hub("ls -A results; cat results/b").stdout, "b\nfine");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_file_that_shrinks_while_it_is_sent_replaces_nothing() {
    let lab = shared_lab(1);
    let copy = format!("- {{hosts: all, tasks: [copy: {{src: p/big, dest: {WORKSPACE}/big}}]}}");
    lab.write("play.yml", copy);
    lab.write("p/small", "whole");
    let is_writing = || {
        fs::read_dir(lab.path("share")).unwrap().flatten().any(|item| {
            item.file_name().to_string_lossy().starts_with(".distgl-")
                && item.metadata().is_ok_and(|status| status.len() > 100)
        })
    };
    lab.write_shared("big", "old");
    // A slow link holds the transfer up until the file has shrunk.
    lab.control("delay 200");
    for command in ["push p", "play play.yml"] {
        lab.in_hub("truncate -s 40M p/big").success();
        let running = lab.spawn(&format!("{command} -i hosts"));
        eventually("the transfer is under way", is_writing);
        fs::write(lab.work("p/big"), "").unwrap();
        running.wait().failure().says("it changed while it was read");
        assert_eq!(fs::read(lab.path("share/big")).unwrap(), b"old");
    }
    assert_eq!(fs::read(lab.path("share/small")).unwrap(), b"whole");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn an_unreadable_folder_is_reported_and_its_earlier_copy_stays() {
    let lab = shared_lab(1);
    for name in ["a/closed/x", "a/listed-only/y", "z"] {
        lab.write_shared(&format!("results/{name}"), "");
    }
    lab.write("results/a/closed/earlier", "");
    lab.write("results/a/listed-only/earlier", "");
    lab.write("results/stale", "");
    lab.on(1, &format!("cd {WORKSPACE}/results/a; chmod 0 closed; chmod 444 listed-only"))
        .success();
    lab.distgl("pull -i hosts results --delete")
        .exits(1)
        .says("did not copy a/closed/: Permission denied")
        .says("did not copy a/listed-only/: Permission denied");
    let files = lab.in_hub("cd results; find . -type f | sort | xargs").stdout;
    assert_eq!(files, "./a/closed/earlier ./a/listed-only/earlier ./z\n");

    lab.write("results/new", "");
    lab.distgl("push -i hosts results results --delete").exits(1).says("a/closed/: Permission");
    lab.on(1, &format!("cd {WORKSPACE}/results; test -e new; test -e a/closed/x")).success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn nothing_is_copied_to_or_from_a_mount_that_is_absent() {
    let lab = shared_lab(1);
    lab.write("project/new", "");
    lab.on(1, &format!("umount {WORKSPACE}; chown ubuntu {WORKSPACE}; touch {WORKSPACE}/stray"))
        .success();
    let record = format!(r#"{{"settings": {{"sharing": "nfs"}}, "mounted": "{WORKSPACE}"}}"#);
    for (file, content) in [
        ("/etc/fstab", format!("master:/w {WORKSPACE}/ nfs noauto 0 0")),
        ("/etc/systemd/system/w.mount", format!("[Mount]\nWhere={WORKSPACE}")),
        ("/var/lib/distgl/workspace.json", record),
    ] {
        lab.on(1, &format!("mkdir -p $(dirname {file}); echo '{content}' >{file}")).success();
        for command in
            ["push project", "push project workspace/a --every-node", "pull . project --delete"]
        {
            lab.distgl(&format!("{command} -i hosts")).exits(1).says("is not mounted").says(file);
        }
        lab.on(1, &format!("rm {file}")).success();
    }
    assert_eq!(lab.on(1, &format!("ls -A {WORKSPACE}")).stdout, "stray\n");
    assert_eq!(lab.in_hub("ls -A project").stdout, "new\n");

    let record = r#"{"settings": {"sharing": "existing", "workspace": "~/workspace"}}"#;
    lab.on(1, &format!("echo '{record}' >/var/lib/distgl/workspace.json; rm {WORKSPACE}/stray"))
        .success();
    lab.distgl("push -i hosts project").exits(1).says("records shared storage there");

    let mount = format!("echo 'tmpfs {WORKSPACE} tmpfs uid=1000' >/etc/fstab; mount {WORKSPACE}");
    lab.on(1, &mount).success();
    lab.distgl("push -i hosts project").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_host_cannot_make_pull_write_outside_its_folder() {
    let lab = shared_lab(1);
    lab.write_shared("escape", "from the host");
    lab.write_shared("results/file", "");
    lab.on(1, &format!("ln -s .. {WORKSPACE}/results/up")).success();
    for names in ["b'../escape'", "b'up', b'up/escape'", "b'/file'", "b'file', b'file'"] {
        // A Python whose listing of `results` holds names that no real folder can.
        let lie = format!(
            "import os;real=os.listdir;\
             os.listdir=lambda p:[{names}] if os.fsencode(p).endswith(b'results/') else real(p)"
        );
        lab.write_shared("lying-python", format!("exec python3 -ISc \"{lie};$3\" \"$4\""));
        let python =
            format!(r#"'{{"ansible_python_interpreter": "sh {WORKSPACE}/lying-python"}}'"#);
        lab.distgl(&format!("pull -i hosts results -e {python}")).exits(1).says("could lead out");
        lab.in_hub("test ! -e escape; test ! -e results").success();
    }
}
