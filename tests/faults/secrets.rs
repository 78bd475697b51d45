//! One marker secret, and a search of everything.

use crate::support::Lab;
use crate::{DISTGL, PLAY, as_root, play_in_terminal};

const MARKER: &str = "m4rk3r-0f-the-s3cret";

/// Writes every argv on the host, as `ps` would show it, to a file.
const LIST_PROCESSES: &str = "cat /proc/[0-9]*/cmdline >>/tmp/argvs 2>/dev/null; true";

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_secret_reaches_its_destination_and_nothing_else() {
    let lab = Lab::light(1);
    lab.on(1, &format!("echo ubuntu:{MARKER}-sudo | chpasswd")).success();
    lab.on(1, "rm /etc/sudoers.d/*; echo 'ubuntu ALL=(ALL) ALL' >>/etc/sudoers").success();
    lab.write("key", "vault key\n");
    lab.write("sealed.yml", format!("sealed: {MARKER}-vault\n"));
    lab.distgl("vault encrypt --vault-password-file key sealed.yml").success();
    lab.write(
        "group_vars/all.yml",
        format!("ansible_become_password: {MARKER}-sudo\nplain: {MARKER}-plain\n"),
    );
    let tasks = format!(
        r#"
- include_vars: sealed.yml
- {{name: 'Uses {{{{ sealed }}}}', debug: {{msg: '{{{{ sealed }}}} {{{{ ansible_become_password }}}}'}}}}
- copy: {{content: "{{{{ sealed }}}} {{{{ now().timestamp() }}}}\n", dest: /root/kept-vault}}
- {{copy: {{content: "{{{{ plain }}}} {{{{ now().timestamp() }}}}\n", dest: /root/kept-plain}}, no_log: true}}
- shell: '{LIST_PROCESSES}; echo "$HIDDEN" >/root/kept-environment'
  environment: {{HIDDEN: '{{{{ plain }}}}'}}
- {{shell: 'cat /root/kept-plain; sleep 0.3; false', loop: ['{{{{ plain }}}}'], no_log: true, ignore_errors: true}}
- {{shell: 'cat /root/kept-vault; sleep 0.3; false', ignore_errors: true}}
- {{file: {{path: /x, state: '{{{{ sealed }}}}'}}, ignore_errors: true}}
- {{file: {{path: /x, state: '{{{{ plain }}}}'}}, no_log: true, ignore_errors: true}}
- {{debug: {{}}, when: plain, no_log: true}}"#
    );
    lab.write("play.yml", as_root(&tasks));
    lab.write("ansible.cfg", "[defaults]\nvault_password_file = key\n");
    for flags in ["", "-vvvv --diff --trace trace.json", "--json --diff", "--check --diff -v"] {
        lab.distgl(&format!("{PLAY} {flags}")).success().never_says(MARKER);
    }
    play_in_terminal(&lab, "", "").success().never_says(MARKER);
    lab.distgl("vars -i inventory.ini host1 ansible_become_password").success().never_says(MARKER);
    lab.in_hub(&format!("grep {MARKER} trace.json")).exits(1);
    let left_behind =
        format!("mkdir tmp; TMPDIR=/run/lab/work/tmp {DISTGL} {PLAY} >/dev/null; ls -A tmp");
    assert_eq!(lab.in_hub(&left_behind).success().stdout, "");

    let holders = lab.on(
        1,
        &format!("grep -rls {MARKER} /etc /home /root /run /tmp /var/log /var/tmp /dev/shm | sort"),
    );
    assert_eq!(holders.stdout, "/root/kept-environment\n/root/kept-plain\n/root/kept-vault\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn awkward_text_stays_text() {
    let lab = Lab::light(1);
    let name = "-a 'b' \"c\" $(touch owned) `touch owned`;\nd";
    lab.write("name.json", serde_json::json!({"awkward": name}).to_string());
    let tasks = "
- file: {path: '/data/{{ awkward }}', state: directory}
- copy: {dest: '/data/{{ awkward }}/file', content: '{{ awkward }}', validate: 'test -s %s'}
- command: {argv: [cp, --, file, '../{{ awkward }}.copy'], chdir: '/data/{{ awkward }}'}
- {shell: 'printf %s \"$TEXT\" >/data/environment', environment: {TEXT: '{{ awkward }}'}}
- {ping: {}, become_user: '{{ awkward }}', ignore_errors: true}";
    assert_eq!(lab.play(&as_root(tasks), "-e name.json").success().recap()["host1"].ignored, 1);
    assert_eq!(lab.on(1, "cat /data/*.copy /data/environment").stdout, name.repeat(2));
    assert_eq!(lab.on(1, "find / -xdev -name owned").stdout, "");
}
