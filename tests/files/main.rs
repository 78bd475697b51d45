//! What the file and command modules promise beyond Ansible. What they share with it is in
//! tests/cases.

#[path = "../support/mod.rs"]
mod support;

use support::{Lab, Outcome};

/// Runs `tasks`, a YAML list at the left margin, as root.
fn play(lab: &Lab, tasks: &str, flags: &str) -> Outcome {
    let tasks: String = tasks.lines().map(|line| format!("  {line}\n")).collect();
    lab.play(
        &format!("- hosts: all\n  become: true\n  gather_facts: false\n  tasks:\n{tasks}"),
        flags,
    )
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn dangerous_requests_are_refused() {
    let lab = Lab::light(1);
    let climbing = "- fetch: {src: ~/etc/passwd, dest: out}\n  environment: {HOME: /../..}";
    play(&lab, climbing, "").exits(2).says("leads outside");
    assert!(!lab.work("etc").exists());

    play(&lab, "- file: {path: /etc/.., state: absent}", "--check").exits(2).says("root folder");
    lab.on(
        1,
        "mount -t tmpfs none /sys/fs && mkdir /sys/fs/selinux && touch /sys/fs/selinux/enforce",
    )
    .success();
    play(&lab, "- file: {path: /etc, setype: etc_t}", "").exits(2).says("runs SELinux");

    let ours = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    let disguise = "mount --bind /srv/id /proc/sys/kernel/random/boot_id";
    lab.on(1, &format!("echo {} >/srv/id && {disguise}", ours.trim())).success();
    let reboot = "- reboot: {reboot_command: /bin/true, reboot_timeout: 1}";
    play(&lab, reboot, "").exits(2).says("the machine that distgl runs on");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn edits_keep_bytes_that_are_not_text_and_modes_agree_with_chmod() {
    let lab = Lab::light(1);
    let modes = ["u=rwX,go=rX", "a-x+X", "g=u-w,o=", "+w", "ug+s,o+t", "=r"];
    let odd = r"caf\351 \364\217\277\251\n";
    lab.on(1, &format!("cd /srv && printf '{odd}old\\n' >odd")).success();
    for mode in modes {
        let both = format!("install -m 754 /dev/null ./{mode} && cp -p ./{mode} ./{mode}.chmod");
        lab.on(1, &format!("cd /srv && umask 022 && {both} && chmod {mode} ./{mode}.chmod"))
            .success();
    }
    let tasks = format!(
        "- lineinfile: {{path: /srv/odd, regexp: ^old, line: new}}\n\
         - file: {{path: '/srv/{{{{ item }}}}', mode: '{{{{ item }}}}'}}\n  loop: {modes:?}"
    );
    play(&lab, &tasks, "").success();
    lab.on(1, &format!("printf '{odd}new\\n' | cmp - /srv/odd")).success();
    let same =
        r#"test "$(stat -c %a "$f")" = "$(stat -c %a "${f%.chmod}")" || { echo "$f"; exit 1; }"#;
    lab.on(1, &format!("for f in /srv/*.chmod; do {same}; done")).success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn requests_log_in_send_bodies_and_never_keep_half_a_download() {
    let lab = Lab::light(1);
    lab.write("server.py", include_str!("server.py"));
    play(&lab, include_str!("requests.yml"), "-v").success().never_says("open-sesame");
    lab.on(1, r#"test "$(ls -A /srv/down) $(cat /srv/down/kept)" = 'kept old'"#).success();
}
