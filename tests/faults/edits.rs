//! An edit never erases what it did not see.

use crate::as_root;
use crate::support::Lab;

/// With `validate`, which runs between the plan and the rename, this makes the race every time.
fn meddling(script: &str) -> String {
    format!("validate: 'sh -c \"{script}\" %s'")
}

fn assert_no_leftovers(lab: &Lab, folder: &str) {
    assert_eq!(lab.on(1, &format!("find {folder} -name '.distgl-*'")).success().stdout, "");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn many_hosts_edit_shared_files_with_every_kind_of_module() {
    let lab = Lab::up("light 6 --share /shared");
    lab.on(1, "cd /shared; seq -f 'host%g old' 6 >replaced; touch fstab limits; ln -s lines link")
        .success();
    let tasks = "
- ping:
- {lineinfile: {path: /shared/link, line: '{{ me }} {{ item }}', create: true}, loop: [a, b, c]}
- lineinfile: {path: /shared/same, line: host, create: true}
- blockinfile: {path: /shared/blocks, marker: '# {mark} {{ ansible_host }}', block: '{{ me }}', create: true}
- replace: {path: /shared/replaced, regexp: '{{ me }} old', replace: '{{ me }} new'}
- ini_file: {path: /shared/ini, section: all, option: '{{ me }}', value: x}
- authorized_key: {user: root, path: /shared/keys, manage_dir: false, key: 'ssh-ed25519 {{ me | b64encode }} {{ me }}'}
- known_hosts: {path: /shared/known, name: '{{ me }}', key: '{{ me }} ssh-ed25519 AAAA'}
- cron: {cron_file: /shared/cron, user: root, name: '{{ me }}', job: 'true'}
- mount: {fstab: /shared/fstab, path: '/mnt/{{ me }}', src: none, fstype: tmpfs, state: present}
- sysctl: {sysctl_file: /shared/sysctl, name: 'lab.{{ me }}', value: 1, reload: false}
- pam_limits: {dest: /shared/limits, domain: '{{ me }}', limit_type: soft, limit_item: nofile, value: 9}
- {copy: {dest: /shared/first, content: '{{ me }}', force: false}, register: first}
- slurp: {src: /shared/first}
  register: kept
- assert: {that: \"first.changed == (kept.content | b64decode == me)\"}";
    lab.play(
        &as_root(
            &tasks
                .replace("{{ me", "{{ inventory_hostname")
                .replace("== me", "== inventory_hostname"),
        ),
        "",
    )
    .success();
    let counted = "cd /shared; grep -c host lines same blocks ini keys known cron fstab sysctl limits; grep -c new replaced";
    assert_eq!(
        lab.on(1, counted).stdout.replace('\n', " "),
        "lines:18 same:1 blocks:6 ini:6 keys:6 known:6 cron:6 fstab:6 sysctl:6 limits:6 6 "
    );
    assert_no_leftovers(&lab, "/shared/");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn hosts_that_share_a_folder_make_one_key_pair() {
    let lab = Lab::up("light 3 --share /shared");
    let tasks = "
- ping:
- {openssh_keypair: {path: /shared/key, type: ed25519}, register: made}
- assert: {that: \"hostvars.values() | map(attribute='made.public_key') | unique | length == 1\"}";
    lab.play(&as_root(tasks), "--diff").success().never_says("PRIVATE");
    let derived = lab.on(1, "ssh-keygen -y -f /shared/key").success().stdout;
    lab.on(1, "cat /shared/key.pub").says(derived.trim());
    assert_no_leftovers(&lab, "/shared/");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_refused_edit_is_planned_again_with_one_backup_and_one_diff() {
    let lab = Lab::light(1);
    lab.on(1, "mkdir /srv/d; echo first >/srv/d/list").success();
    let once = meddling("grep -q theirs /srv/d/list || echo theirs >>/srv/d/list");
    let task = format!("- lineinfile: {{path: /srv/d/list, line: ours, backup: true, {once}}}");
    let ran = lab.play(&as_root(&task), "--diff").success();
    assert_eq!(ran.stdout.matches("+ours").count(), 1);
    assert_eq!(lab.on(1, "cat /srv/d/list").stdout, "first\ntheirs\nours\n");
    assert_eq!(lab.on(1, "cat /srv/d/list.*~").stdout, "first\ntheirs\n");
    assert_no_leftovers(&lab, "/srv/d");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_file_that_never_holds_still_is_named_and_left_alone() {
    let lab = Lab::light(1);
    lab.on(1, "mkdir /srv/d; touch /srv/d/list").success();
    let always = meddling("echo theirs >>/srv/d/list");
    let task = format!("- lineinfile: {{path: /srv/d/list, line: ours, {always}}}");
    lab.play(&as_root(&task), "").exits(2).says("/srv/d/list changed during each of 100 tries");
    assert_eq!(lab.on(1, "cat /srv/d/list").stdout, "theirs\n".repeat(100));
    assert_no_leftovers(&lab, "/srv/d");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn only_a_forced_copy_replaces_a_file_that_appeared_meanwhile() {
    let lab = Lab::light(1);
    let tasks = [("kept", false), ("forced", true)].map(|(name, force)| {
        let appears = meddling(&format!("echo theirs >/srv/{name}"));
        format!("- copy: {{dest: /srv/{name}, content: ours, force: {force}, {appears}}}\n")
    });
    lab.play(&as_root(&tasks.concat()), "--diff").success();
    assert_eq!(lab.on(1, "cat /srv/kept /srv/forced").stdout, "theirs\nours");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_service_that_appends_throughout_loses_no_line() {
    let lab = Lab::light(1);
    let mut service = lab.spawn_on(
        1,
        "touch /srv/log; echo started; i=0
         until test -e /srv/stop; do i=$((i+1)); echo entry $i >>/srv/log; sleep 0.02; done; echo $i >/srv/count",
    );
    service.wait_for("started");
    let tasks =
        "- {lineinfile: {path: /srv/log, line: 'edit {{ item }}'}, loop: '{{ range(40) | list }}'}";
    lab.play(&as_root(tasks), "").success();
    lab.on(1, "touch /srv/stop").success();
    service.wait().success();
    assert_eq!(lab.on(1, "grep -c entry /srv/log").stdout, lab.on(1, "cat /srv/count").stdout);
    assert_eq!(lab.on(1, "grep -c edit /srv/log").stdout, "40\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_crontab_that_changes_after_it_was_read_keeps_that_change() {
    let lab = Lab::light(1);
    let crontab = r#"#!/bin/sh
case $1 in -) exec cat >/srv/table;; esac
cat /srv/table; grep -q theirs /srv/table || echo '@daily theirs' >>/srv/table"#;
    let install = format!(
        "touch /srv/table; cat >/usr/local/bin/crontab <<'END'\n{crontab}\nEND\nchmod +x /usr/local/bin/crontab"
    );
    lab.on(1, &install).success();
    lab.play(&as_root("- cron: {name: job, job: ours}"), "").success();
    assert_eq!(
        lab.on(1, "cat /srv/table").stdout,
        "@daily theirs\n#Ansible: job\n* * * * * ours\n"
    );
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn undoing_an_edit_spares_what_others_wrote_since_and_still_fails() {
    let lab = Lab::light(1);
    let mount = "printf '#!/bin/sh\\necho theirs >>/srv/fstab; exit 32\\n' >/usr/local/bin/mount";
    lab.on(1, &format!("touch /srv/fstab; {mount}; chmod +x /usr/local/bin/mount")).success();
    let task =
        "- mount: {fstab: /srv/fstab, path: /mnt/x, src: none, fstype: tmpfs, state: mounted}";
    lab.play(&as_root(task), "").exits(2).says("/srv/fstab has changed meanwhile");
    lab.on(1, "cat /srv/fstab").says("theirs");
}
