//! What hosts print, and how a run is shown.

use std::process::Command;

use serde_json::Value as Json;

use crate::support::{Lab, WORKSPACE, distgl_in};
use crate::{DISTGL, PLAY, as_root, in_terminal, play_in_terminal};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn register_keeps_the_end_of_a_flood_and_says_so() {
    let lab = Lab::light(1);
    let tasks = "
- shell: head -c 200000000 /dev/zero | tr '\\0' x; echo end
  register: flood
- assert: {that: ['flood.stdout.endswith(\"xend\")', 'flood.stdout | length <= 16 * 1024 * 1024']}";
    lab.play(&as_root(tasks), "").success().says("warning").says("16 MiB");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn neither_end_holds_a_flood_in_memory() {
    let lab = Lab::light(1);
    let tasks = "
- shell: head -c 400000000 /dev/zero | tr '\\0' x
- shell: grep VmHWM /proc/$PPID/status >/tmp/peak
- shell: grep VmHWM /proc/$(cat /run/lab/work/pid)/status >/run/lab/work/peak
  delegate_to: localhost
  become: false";
    lab.write("play.yml", as_root(tasks));
    lab.in_hub(&format!("echo $$ >pid; exec {DISTGL} {PLAY}")).success();
    for peak in [lab.on(1, "cat /tmp/peak").stdout, lab.in_hub("cat peak").stdout] {
        let kibibytes: u64 = peak.split_whitespace().nth(1).unwrap().parse().unwrap();
        assert!(kibibytes < 200 << 10, "{peak}");
    }
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn bytes_that_are_not_utf8_are_replaced() {
    let lab = Lab::light(1);
    let tasks = r#"
- {shell: printf 'caf\351'; printf '\377!' >&2, register: shell}
- {raw: printf 'caf\351', register: raw}
- assert: {that: ["shell.stdout == 'caf\uFFFD'", "shell.stderr == '\uFFFD!'", raw.stdout == shell.stdout]}"#;
    lab.play(&as_root(tasks), "-v").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn no_color_turns_a_terminals_colours_off() {
    let lab = Lab::light(1);
    lab.write("play.yml", as_root("- {command: 'false', ignore_errors: true}\n- debug:"));
    let colour = regex::Regex::new(r"\x1b\[(\d+;)*[349]\d[;m]").unwrap();
    let is_coloured = |setting: &str, command: &str| {
        colour.is_match(&in_terminal(&lab, &format!("env {setting} {DISTGL} {command}"), "").stdout)
    };
    assert!(is_coloured("-u NO_COLOR", PLAY));
    for command in [PLAY, "exec -i hosts -- false", "doctor -i hosts --no-graph", "play --bad"] {
        assert!(!is_coloured("NO_COLOR=1", command), "{command}");
    }
}

#[test]
fn a_run_that_matches_no_host_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in [
        ("hosts", "[master]\nnode\n[idle]\n"),
        ("empty", "# nobody yet\n"),
        ("all.yml", "[{hosts: all, tasks: []}]"),
        ("typo.yml", "[{hosts: mastr, tasks: []}]"),
        ("idle.yml", "[{hosts: idle, tasks: []}]"),
    ] {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    for command in [
        "play -i hosts typo.yml",
        "play -i hosts idle.yml",
        "play -i hosts all.yml -l idle",
        "play -i empty all.yml",
        "exec -i hosts -l idle -- true",
        "doctor -i empty",
        "setup -i empty",
        "launch torch -i hosts -l idle -- true",
    ] {
        let run = distgl_in(folder.path(), command).failure().says("error");
        assert!(matches!(run.code, 1 | 4), "{run}");
    }
    std::fs::remove_file(folder.path().join("hosts")).unwrap();
    distgl_in(folder.path(), "jobs").exits(1).says("write ./hosts");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_commands_that_a_detached_launch_suggests_run_as_printed() {
    let lab = Lab::up(&format!("light 1 --share {WORKSPACE}"));
    let started = lab.distgl("launch torch -i hosts --detach -- echo trained").success().stdout;
    let suggested: Vec<_> =
        started.split('`').filter_map(|it| it.strip_prefix("distgl ")).collect();
    lab.distgl(suggested[0]).success().says("rank 0] trained");
    lab.distgl(suggested[1]).never_says("inventory");
}

#[test]
fn a_closed_pipe_ends_a_listing_quietly() {
    for command in ["inventory -i n[1:5000], --list", "completions bash", "man", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Command::new(DISTGL).args(command.split(' ')).stdout(writer).output().unwrap();
        let complaint = String::from_utf8_lossy(&run.stderr);
        assert!(run.status.success() && complaint.is_empty(), "{command}: {complaint}");
    }
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn text_from_a_host_is_never_templated_and_cannot_drive_the_terminal() {
    let lab = Lab::light(1);
    lab.on(
        1,
        r#"printf '{{ lookup("pipe", "touch owned") }}\033]0;title\007\377\302\233' >/tmp/text"#,
    )
    .success();
    let tasks = "
- {command: cat /tmp/text, register: read}
- set_fact: {kept: '{{ read.stdout }}'}
- {name: 'About {{ kept }}', debug: {msg: '{{ item }}'}, loop: ['{{ kept }}']}
- {debug: {}, when: '{{ kept }}', ignore_errors: true}
- copy: {content: '{{ kept }}', dest: /tmp/copy}";
    for flags in ["-v --diff", "--json"] {
        lab.play(&as_root(tasks), flags)
            .success()
            .says("touch owned")
            .never_says("\x1b")
            .never_says("\u{9b}");
    }
    play_in_terminal(&lab, "", "").success().never_says("\x1b]0;");
    assert!(!lab.work("owned").exists());
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_closed_pipe_does_not_stop_a_run_halfway() {
    let lab = Lab::light(1);
    lab.write("play.yml", as_root("- ping:\n- command: touch /root/done"));
    lab.in_hub(&format!("({DISTGL} {PLAY}; echo exit $? >&2) | true"))
        .says("exit 0")
        .never_says("panic");
    lab.on(1, "test -e /root/done").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_terminal_shows_each_hosts_task_time_and_latest_line() {
    let lab = Lab::light(2);
    lab.write("play.yml", as_root("- name: Long work\n  shell: echo step $((40 + 2)); sleep 3"));
    let screen =
        console::strip_ansi_codes(&play_in_terminal(&lab, "", "").success().stdout).into_owned();
    for host in ["host1", "host2"] {
        let live_line = regex::Regex::new(&format!(r"{host} +\d+s Long work  step 42")).unwrap();
        assert!(live_line.is_match(&screen), "{screen}");
    }
    assert!(screen.contains("changed: Long work (host1, host2)"), "{screen}");
    assert!(screen.contains("PLAY RECAP"), "{screen}");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn prompts_and_steps_are_answered_at_the_terminal() {
    let lab = Lab::light(1);
    let play = as_root(
        "- command: touch /root/declined\n- command: 'touch /root/{{ colour }}'\n- command: touch /root/last",
    );
    lab.write("play.yml", format!("{play}  vars_prompt: [{{name: colour, private: false}}]\n"));
    play_in_terminal(&lab, "--step", "green\nno\ncontinue\n").success();
    assert_eq!(lab.on(1, "ls /root").stdout, "green\nlast\n");
    lab.distgl(PLAY).exits(1).says("`colour` has no default");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn json_events_and_the_trace_describe_the_run() {
    let lab = Lab::light(1);
    let run = lab
        .play(
            &as_root("- {name: Greet, command: 'echo {{ item }}', loop: [hi]}"),
            "--json --trace trace.json",
        )
        .success();
    let events: Vec<Json> =
        run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let names: Vec<_> = events.iter().map(|event| event["event"].as_str().unwrap()).collect();
    assert_eq!(
        names,
        ["play_started", "task_started", "item_finished", "host_finished", "run_finished"]
    );
    assert!(events.iter().all(|event| event["version"] == 1));
    assert_eq!(events[2]["result"]["stdout"], "hi");
    assert_eq!(events[4]["recap"]["host1"]["changed"], 1);

    let trace: Json =
        serde_json::from_slice(&std::fs::read(lab.work("trace.json")).unwrap()).unwrap();
    assert_eq!(trace["traceEvents"][0]["name"], "Greet");
    assert_eq!(trace["traceEvents"][1]["args"]["name"], "host1");
}
