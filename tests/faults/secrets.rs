//! One marker secret, and a search of everything.

use serde_json::Value as Json;

use crate::support::{HUB, Lab};
use crate::{DISTGL, PLAY, as_root, play_in_terminal, play_with_input};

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
fn the_ssh_password_is_in_no_output_process_or_file() {
    let lab = Lab::light(1);
    lab.on(1, &format!("echo ubuntu:{MARKER} | chpasswd; rm /home/ubuntu/.ssh/*")).success();
    // Only this lab's processes, as other tests have the marker in an argv.
    let list = "for p in /proc/[0-9]*; do
        if [ $p/ns/net -ef /proc/self/ns/net ]; then cat $p/cmdline $p/environ; fi
    done >>seen 2>/dev/null; true";
    lab.write("list.sh", list);
    let tasks = "- ping:\n- {command: bash list.sh, delegate_to: localhost, become: false}";
    lab.write("play.yml", as_root(tasks));
    for flags in ["-vvvv --trace trace.json", "--json"] {
        play_with_input(&lab, &format!("-k {flags}"), &format!("{MARKER}\n"))
            .success()
            .never_says(MARKER);
    }
    lab.in_hub("grep -a DISTGL_ASKPASS_LOGIN seen").success();
    lab.in_hub(&format!("grep -rl {MARKER} . ../home")).exits(1);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_password_that_was_templated_earns_a_hint_that_shows_none_of_it() {
    let lab = Lab::light(1);
    let password = "zebra{#okapi#}tapir";
    lab.on(1, &format!("echo 'ubuntu:{password}' | chpasswd")).success();
    lab.on(1, "rm /etc/sudoers.d/*; echo 'ubuntu ALL=(ALL) ALL' >>/etc/sudoers").success();
    let play = |variables: String| {
        lab.write("vars.yml", variables);
        let run = lab.play(&as_root("- ping:"), "-e vars.yml -vvv");
        run.never_says("zebra").never_says("okapi").never_says("tapir")
    };
    let sudo = "ansible_become_password";
    play(format!("{sudo}: '{password}'")).exits(2).says("!unsafe");
    play(format!("{sudo}: 'zebra{{{{okapi}}}}tapir'")).failure().says("!unsafe");
    play(format!("{sudo}: '{{{{ my_password }}}}'\nmy_password: '{password}'")).says("!unsafe");
    play(format!("{sudo}: wrong-one")).exits(2).never_says("!unsafe");
    play(format!("{sudo}: !unsafe '{password}'")).success();

    lab.on(1, "rm /home/ubuntu/.ssh/*").success();
    let both = |tag| format!("{sudo}: !unsafe '{password}'\nansible_password: {tag} '{password}'");
    play(both("")).exits(4).says("ansible_password: !unsafe");
    play(both("!unsafe")).success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_warnings_of_a_no_log_task_show_none_of_its_arguments() {
    let lab = Lab::light(1);
    let task = |number| format!("{{copy: {{dest: /tmp/{number}, content: {MARKER}, mode: 644}}");
    lab.write("inner.yml", format!("- {}, tags: a, tags: b}}", task(0)));
    let tasks = format!(
        "- {}, no_log: true}}
- {}, no_log: true, loop: [1, 2]}}
- no_log: true
  block:
  - {}}}
  - import_tasks: inner.yml",
        task(1),
        task(2),
        task(3)
    );
    lab.play(&as_root(&tasks), "-v")
        .success()
        .says("no_log hides a warning")
        .says("`tags` is set twice")
        .never_says(MARKER)
        .never_says("644");
    lab.play(&as_root(&format!("- {}}}", task(4))), "").success().says("mode 644 is decimal");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn an_awkward_address_user_or_host_name_stays_text() {
    let lab = Lab::light(1);
    let name = r#"it's"$(touch${IFS}owned)""#;
    let hosts = serde_json::json!({"all": {"hosts": {name: {"ansible_host": "10.77.0.1"}}}});
    lab.write("inventory.ini", hosts.to_string());
    let task = "- copy: {content: '{{ inventory_hostname }}', dest: /root/name}";
    lab.play(&as_root(task), "").success();
    for variable in ["ansible_host", "ansible_user"] {
        lab.distgl(&format!("{PLAY} -e '{{{variable}: -oProxyCommand=touch owned}}'")).exits(4);
    }
    assert_eq!(lab.on(1, "cat /root/name; find / -xdev -name owned").stdout, name);
    assert!(!lab.work("owned").exists());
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

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_mount_password_is_in_no_output_argv_or_file() {
    let lab = Lab::light(1);
    // Notes how the real mount is called. That then fails, as the hub serves no share.
    let spy = r#"mv /bin/mount /bin/real-mount; cat >/bin/mount <<'END'; chmod +x /bin/mount
#!/bin/sh
cat /proc/[0-9]*/cmdline /proc/$$/environ >>/tmp/seen
exec /bin/real-mount "$@"
END"#;
    lab.on(1, spy).success();
    let share = format!("use_cifs: true\nmount_src: //{HUB}/share\nmount_username: ada");
    lab.write("share.yml", format!("{share}\nmount_password: {MARKER}"));
    for flags in ["-vvvv --diff --trace trace.json", "--json"] {
        lab.distgl(&format!("setup -i hosts --tags nfs -e share.yml {flags}"))
            .exits(2)
            .says("cannot mount")
            .never_says(MARKER);
    }
    lab.in_hub(&format!("grep {MARKER} trace.json")).exits(1);
    lab.on(1, "grep -a PASSWD_FD /tmp/seen").success();
    let search = format!("grep -rls {MARKER} /etc /home /root /run /tmp /var/lib/distgl /var/log");
    assert_eq!(lab.on(1, &search).stdout, "");
}

/// Only a VM can serve NFS, so the lines that `setup` plans go to the tools that read them.
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn an_awkward_workspace_stays_one_word_in_exports_and_fstab() {
    let lab = Lab::light(2);
    let path = r#"/srv/-a 'b' "c" $(touch owned) #d *(rw) \e"#;
    lab.write("path.json", serde_json::json!({"workspace": path}).to_string());
    let run = lab.distgl("setup -i hosts --tags nfs -e path.json --check --diff --json").success();
    let events = run.stdout.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    let diffs: Vec<_> =
        events.filter_map(|event| event["diffs"].as_array().cloned()).flatten().collect();
    let install = |host, file: &str| {
        let is_it = |diff: &&Json| diff["subject"].as_str().unwrap().contains(file);
        let text = diffs.iter().find(is_it).expect(file)["after"].as_str().unwrap();
        let folders = shlex::try_quote(path).unwrap();
        lab.on(host, &format!("mkdir -p {folders} /etc/exports.d; cat >{file} <<'END'\n{text}END"))
            .success();
    };

    install(2, "/etc/fstab");
    let listed = lab.on(2, "findmnt --fstab --json --types nfs").success().stdout;
    let mount = &serde_json::from_str::<Json>(&listed).unwrap()["filesystems"][0];
    assert_eq!(
        (&mount["target"], &mount["source"]),
        (&path.into(), &format!("10.77.0.1:{path}").into())
    );

    install(1, "/etc/exports.d/distgl.exports");
    lab.on(1, "apt-get update; apt-get install -y --no-install-recommends nfs-kernel-server")
        .success();
    let exported = lab.on(1, "exportfs -rv").stdout;
    let exports: Vec<_> = exported.lines().filter(|line| !line.ends_with(" to kernel")).collect();
    assert_eq!(exports, [format!("exporting 10.77.0.2:{path}")]);
}
