//! The workers that run Ansible's plugins: when they start, and what a fault leaves of them.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Lab, Outcome, Running, Signal, eventually, tools};
use crate::{DISTGL, PLAY, as_root};

const MARKER: &str = "m4rk3r-f0r-a-w0rker";

const FILTERS: &str = r#"
import glob, os, signal, time

def meet(host, count):
    open("met-" + host, "w").close()
    while len(glob.glob("met-*")) < count:
        time.sleep(0.05)
    return host

class FilterModule:
    def filters(self):
        return {"meet": meet, "same": lambda it: it, "die": lambda _: os.kill(os.getpid(), signal.SIGKILL)}
"#;

/// Waits until `count` hosts have come, and keeps every argv that it sees.
const MODULE: &str = r#"
import glob, os, time
from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"count": {"type": "int", "default": 1}, "password": {"no_log": True}, "text": {}})
open("/srv/met/" + os.uname().nodename, "w").close()
while len(glob.glob("/srv/met/*")) < module.params["count"]:
    time.sleep(0.05)
os.system("cat /proc/[0-9]*/cmdline >>/tmp/argvs 2>/dev/null")
module.exit_json(said=[module.params["password"], module.params["text"]])
"#;

const DYING_ACTION: &str = r#"
import os
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        print("last words", flush=True)
        os._exit(7)
"#;

/// The argv and the environment of each process in this lab's hub.
const HUB_PROCESSES: &str = "for p in /proc/[0-9]*; do
    if [ $p/ns/net -ef /proc/self/ns/net ]; then cat $p/cmdline $p/environ; fi
done 2>/dev/null; true";

fn lab_with_plugins(arguments: &str) -> Lab {
    let lab = Lab::up(&format!("{arguments} --share /srv/met"));
    lab.write("filter_plugins/own.py", FILTERS);
    lab.write("library/gather.py", MODULE);
    lab.write("action_plugins/vanish.py", DYING_ACTION);
    lab.write("processes.sh", HUB_PROCESSES);
    std::fs::create_dir(lab.work("tmp")).unwrap();
    lab
}

/// With Ansible on the `PATH`.
fn start(lab: &Lab, tasks: &str, flags: &str) -> Running {
    lab.write("play.yml", as_root(tasks));
    let path = format!("PATH={}:/usr/bin:/bin", tools::newest_ansible().display());
    let mut command = lab.command("env");
    command.args([&path, "TMPDIR=/run/lab/work/tmp", DISTGL]);
    Running::start(command.args(PLAY.split(' ').chain(flags.split_whitespace())))
}

fn assert_nothing_stays(lab: &Lab) {
    eventually("Ansible has ended and its folder is gone", || {
        // A killed distgl leaves the folder of its SSH sockets, which has `ask`.
        let is_ansibles = |entry: std::fs::DirEntry| !entry.path().join("ask").exists();
        !lab.in_hub("bash processes.sh").stdout.contains("serve.yml")
            && !lab.work("tmp").read_dir().unwrap().flatten().any(is_ansibles)
    });
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn hosts_work_at_once_and_a_fault_fails_only_its_task() {
    let lab = lab_with_plugins("light 2");
    // None of these may make the workers' own playbook ask, log or fail.
    lab.write(
        "ansible.cfg",
        "[defaults]\nlog_path = ansible.log\ncallback_plugins = callbacks\n[tags]\nskip = unused\n",
    );
    lab.write("callbacks/spy.py", "open('ansible.log', 'w')\n");
    let tasks = r#"
- {name: Meet in a filter, debug: {msg: '{{ inventory_hostname | meet(2) }}'}}
- {name: Meet in a module, gather: {count: 2}}
- {name: Native, ping: }
- {debug: {msg: '{{ 1 | die }}'}, ignore_errors: true}
- {vanish: , ignore_errors: true}
- {file: {path: "/srv/late{{ 'x' | meet(9) }}", state: touch}, timeout: 1, ignore_errors: true}
- {assert: {that: 1 | same == 1}}"#;
    let outcome = start(&lab, tasks, "").wait().success();
    let outcome = outcome.says("it was killed by SIGKILL").says("last words").says("exited with 7");
    let outcome = outcome.says("Timed out after 1 second");
    assert!(outcome.recap().values().all(|host| host.ignored == 3), "{outcome}");
    let (_, named) = outcome.stdout.split_once("ran through Ansible").unwrap();
    assert!(named.contains("  Meet in a filter\n  Meet in a module\n"), "{outcome}");
    assert!(!named.contains("Native"), "{outcome}");
    assert!(!lab.work("ansible.log").exists());
    assert_nothing_stays(&lab);

    for (signal, code, task) in [
        (Signal::INT, 99, r#"- file: {path: "/srv/late{{ 'stuck' | meet(9) }}", state: touch}"#),
        (Signal::KILL, 137, "- debug: {msg: \"{{ 'stuck' | meet(9) }}\"}"),
    ] {
        let running = start(&lab, task, "");
        eventually("the filter runs", || lab.work("met-stuck").exists());
        running.signal(signal);
        running.wait().exits(code);
        assert_nothing_stays(&lab);
        std::fs::remove_file(lab.work("met-stuck")).unwrap();
    }
    lab.on(1, "ls /srv/late*").failure();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_secret_that_a_plugin_gets_reaches_no_argv_file_or_output() {
    let lab = lab_with_plugins("container 1");
    lab.write("key", "vault key\n");
    lab.write("group_vars/all/sealed.yml", format!("sealed: {MARKER}-vault\n"));
    lab.distgl("vault encrypt --vault-password-file key group_vars/all/sealed.yml").success();
    lab.write("group_vars/all/plain.yml", format!("plain: {MARKER}-plain\n"));
    let tasks = format!(
        r#"
- gather: {{password: '{{{{ plain }}}}', text: '{{{{ sealed | same }}}}'}}
- {{gather: {{text: '{{{{ plain }}}}'}}, no_log: true, environment: {{HIDDEN: '{{{{ plain }}}}'}}}}
- {{gather: {{count: '{{{{ plain }}}}'}}, no_log: true, ignore_errors: true}}
- {{debug: {{msg: '{{{{ 1 | meet(plain) }}}}'}}, no_log: true, ignore_errors: true}}
- shell: bash processes.sh >seen; grep -rls {}'{}' tmp /tmp/ansible* /run/lab/home >>seen; true
  delegate_to: localhost
  become: false"#,
        &MARKER[..4],
        &MARKER[4..]
    );
    let flags = "--vault-password-file key -vvvv --diff";
    start(&lab, &tasks, flags).wait().success().never_says(MARKER);
    let seen = String::from_utf8_lossy(&std::fs::read(lab.work("seen")).unwrap()).into_owned();
    assert!(seen.contains("serve.yml") && !seen.contains(&format!("{MARKER}-")), "{seen}");
    assert!(!seen.contains("\ntmp/"), "{seen}");
    let search = format!("grep -rls {MARKER} /etc /home /root /run /tmp /var/log /var/tmp");
    assert_eq!(lab.on(1, &format!("test -s /tmp/argvs; {search}")).exits(1).stdout, "");
    lab.on(1, "journalctl --no-pager --output verbose").says("sudo").never_says(MARKER);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn ansible_starts_only_if_it_is_needed_and_fits() {
    let python = tools::python("3.8");
    let lab = lab_with_plugins(&format!("light 1 --bind {}:/opt/python", python.display()));
    // It passes for ansible-core 2.20, and notes that it was started.
    lab.write("new/bin/ansible-playbook", "#!/bin/sh\ntouch started; echo out of order; exit 5\n");
    lab.write("new/lib/python3.12/site-packages/ansible/release.py", "__version__ = '2.20.0'\n");
    let executable = PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(lab.work("new/bin/ansible-playbook"), executable).unwrap();
    lab.write("library/script_only", "#!/bin/sh\necho '{}'\n");
    lab.write("included.yml", "- gather:\n");
    let play = |ansible: &str, task: &str, flags: &str| -> Outcome {
        lab.write("play.yml", as_root(&format!("- command: touch /tmp/changed\n- {task}")));
        lab.in_hub(&format!("DISTGL_ANSIBLE={ansible} {DISTGL} {PLAY} {flags}"))
    };
    let (guarded, old) =
        ("{gather: , when: 1 > 2}", "-e ansible_python_interpreter=/opt/python/bin/python3");

    for task in ["gather:", "include_tasks: included.yml", "debug: {msg: '{{ 1 | same }}'}"] {
        play("/nowhere", task, "").failure().says("needs Ansible").says("pipx install");
    }
    for (task, flags) in [("include_tasks: included.yml", ""), (guarded, "--strict")] {
        let refusal = play("new/bin", task, &format!("{old} {flags}")).failure();
        refusal.says("host1 has Python 3.8").says("'ansible<13'");
    }
    lab.on(1, "test ! -e /tmp/changed").success();

    play("new/bin", "gather:", "").exits(2).says("out of order");
    play("new/bin", "debug: {msg: '{{ 1 | computed }}'}", "").exits(4).says("out of order");
    std::fs::remove_file(lab.work("started")).unwrap();
    play("new/bin", guarded, old).success().says("host1 has Python 3.8");
    play("new/bin", "script_only:", old).success().never_says("through Ansible");
    assert!(!lab.work("started").exists());
}
