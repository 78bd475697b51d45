//! An answer that was read ahead is never used once something may have outdated it.

use crate::as_root;
use crate::support::Lab;

/// Runs `change` between two looks at `path`, with every chance to have the second read early.
fn sees_change(path: &str, change: &str) -> String {
    format!(
        "
- file: {{path: {path}, state: absent}}
- {{ping: {{}}, loop: [1, 2]}}
- stat: path=/
- stat: path=/
- {{stat: {{path: {path}}}, register: before}}
- {change}
- {{stat: {{path: {path}}}, register: after}}
- assert: {{that: [not before.stat.exists, after.stat.exists]}}"
    )
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_task_sees_what_the_one_before_changed_on_any_host() {
    let lab = Lab::up("light 2 --share /shared");
    let other = "\"{{ groups.all | difference([inventory_hostname]) | first }}\"";
    let tasks = [
        sees_change("/tmp/own", "copy: {dest: /tmp/own, content: x}"),
        sees_change(
            "/tmp/guarded",
            "{command: touch /tmp/guarded creates=/tmp/guarded, changed_when: false}",
        ),
        sees_change(
            "/tmp/delegated",
            &format!("{{copy: {{dest: /tmp/delegated, content: x}}, delegate_to: {other}}}"),
        ),
        sees_change(
            "/shared/file",
            "{copy: {dest: /shared/file, content: x}, when: inventory_hostname == 'host2'}",
        ),
        sees_change(
            "/shared/piped",
            "debug: {msg: \"{{ lookup('pipe', 'ssh host1 touch /shared/piped') }}\"}",
        ),
    ];
    lab.play(&as_root(&tasks.concat()), "").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_loop_item_sees_what_the_one_before_changed() {
    let lab = Lab::light(1);
    let tasks = "- stat: path=/\n- {lineinfile: {path: /tmp/list, line: '{{ item }}', create: true}, loop: [a, b, a, c]}";
    lab.play(&as_root(tasks), "").success();
    assert_eq!(lab.on(1, "cat /tmp/list").stdout, "a\nb\nc\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_lookup_with_effects_runs_once_and_in_its_turn() {
    let lab = Lab::light(1);
    let tasks = "
- stat: path=/
- stat: path=/
- assert: {that: \"lookup('fileglob', playbook_dir + '/calls') | length == 0\"}
- stat: {path: \"{{ lookup('pipe', 'echo call >>calls; echo /tmp') }}\"}";
    lab.play(&as_root(tasks), "").success();
    assert_eq!(std::fs::read_to_string(lab.work("calls")).unwrap(), "call\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn coming_tasks_are_in_fact_read_ahead() {
    let lab = Lab::light(1);
    lab.on(
        1,
        "mount -t tmpfs -o strictatime tmpfs /tmp; echo x >/tmp/later; touch -a -d @0 /tmp/later",
    )
    .success();
    let tasks = "- stat: path=/\n- stat: path=/\n- pause: seconds=2\n- meta: end_play\n- slurp: src=/tmp/later";
    lab.play(&as_root(tasks), "").success();
    assert_ne!(lab.on(1, "stat -c %X /tmp/later").stdout, "0\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn equal_questions_get_answers_of_their_own() {
    let lab = Lab::light(1);
    let tasks = "
- stat: path=/
- {slurp: {src: /proc/sys/kernel/random/uuid}, register: one}
- {slurp: {src: /proc/sys/kernel/random/uuid}, register: two}
- {slurp: {src: /proc/sys/kernel/random/uuid}, register: more, loop: [a, b, c]}
- assert: {that: \"([one, two] + more.results) | map(attribute='content') | unique | length == 5\"}";
    lab.play(&as_root(tasks), "").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn no_task_sees_older_state_than_a_fresh_reading_before_it() {
    let lab = Lab::light(1);
    // Each process that starts changes this file's last field, and `stat` starts some.
    let tasks = "
- stat: path=/
- stat: path=/
- {stat: {path: /proc/loadavg}, register: known}
- {stat: {path: '{{ known.stat.path }}'}}
- {slurp: {src: '{{ known.stat.path }}'}, register: fresh}
- {slurp: {src: /proc/loadavg}, register: later}
- assert: {that: \"(later.content | b64decode).split()[-1] | int >= (fresh.content | b64decode).split()[-1] | int\"}";
    lab.play(&as_root(tasks), "").success();
}

/// host1 has made its guesses about `task`, and renewed them, by the time host2 runs `script`.
fn after_a_late_change(script: &str, task: &str) -> String {
    format!(
        "
- {{command: 'true'}}
- shell: \"if [ {{{{ inventory_hostname }}}} = host2 ]; then sleep 1; cd /shared; {script}; fi\"
- {{{task}, register: result, when: inventory_hostname == 'host1'}}
- shell: echo {{{{ result.changed }}}} >>/tmp/results"
    )
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn nothing_comes_of_a_wrong_guess() {
    let lab = Lab::up("light 2 --share /shared");
    let before = "echo one >list; echo right >copy; touch mode old; mkdir folder; chmod 600 mode";
    lab.on(1, &format!("cd /shared; {before}")).success();
    let cases = [
        ("echo two >>list", "lineinfile: {path: /shared/list, line: three}", "True"),
        ("echo four >>list", "lineinfile: {path: /shared/list, line: four}", "False"),
        ("echo wrong >copy", "copy: {dest: /shared/copy, content: \"right\\n\"}", "True"),
        ("touch done", "command: touch /shared/twice creates=/shared/done", "False"),
        ("chmod 640 mode", "file: {path: /shared/mode, mode: o+r}", "True"),
        ("rm old", "file: {path: /shared/old, state: absent}", "False"),
        ("touch late", "file: {path: /shared/late, mode: '0600'}", "True"),
        ("rmdir folder", "copy: {dest: /shared/folder, src: /etc/passwd}", "True"),
    ];
    let tasks = cases.map(|(script, task, _)| after_a_late_change(script, task)).concat();
    lab.play(&as_root(&tasks), "").success();
    let results = lab.on(1, "cat /tmp/results").stdout;
    assert_eq!(Vec::from_iter(results.lines()), cases.map(|(.., changed)| changed));
    let state =
        "cd /shared; cat list copy; stat -c '%n %a' mode late; test -f folder -a ! -e twice";
    assert_eq!(
        lab.on(1, state).success().stdout,
        "one\ntwo\nthree\nfour\nright\nmode 644\nlate 600\n"
    );
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_lookup_with_effects_runs_once_amid_changes() {
    let lab = Lab::light(1);
    lab.write("counted.j2", "{{ lookup('pipe', 'echo call >>calls; echo text') }}");
    let template = "\n- file: {path: /tmp/other, state: touch}\n- template: {src: counted.j2, dest: /tmp/counted}";
    lab.play(&as_root(&template.repeat(3)), "").success();
    assert_eq!(std::fs::read_to_string(lab.work("calls")).unwrap(), "call\n".repeat(3));
}
