//! Hosts that are full, noisy, foreign or bare.

use crate::support::Lab;
use crate::{PLAY, as_root};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_full_disk_keeps_the_old_file_and_names_the_cause() {
    let lab = Lab::light(1);
    lab.on(1, "mkdir /small; mount -t tmpfs -o size=64k tmpfs /small; echo old >/small/file")
        .success();
    lab.write("big", vec![b'x'; 4 << 20]);
    lab.play(&as_root("- copy: {src: big, dest: /small/file}"), "")
        .exits(2)
        .says("No space left on device: /small/file");
    assert_eq!(lab.on(1, "ls -A /small; cat /small/file").stdout, "file\nold\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn full_homes_and_a_full_tmp_do_not_matter() {
    let lab = Lab::light(1);
    let fill = "cp -a /home/ubuntu/.ssh /keys
        for folder in /home/ubuntu /root /tmp; do mount -t tmpfs -o size=64k,mode=755 tmpfs $folder; done
        cp -a /keys /home/ubuntu/.ssh
        for folder in /home/ubuntu /root /tmp; do cat /dev/zero >$folder/filler || true; done";
    lab.on(1, fill).success();
    lab.play(&as_root("- copy: {content: new, dest: /etc/unrelated}"), "").success();
    assert_eq!(lab.on(1, "cat /etc/unrelated").stdout, "new");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn noisy_login_scripts_and_a_foreign_locale_do_no_harm() {
    let lab = Lab::light(1);
    let noise = r#"echo 'set -x; head -c 5000 /dev/urandom; printf "no newline"; export LC_ALL=de_DE.ISO-8859-1' >/home/ubuntu/.bashrc"#;
    lab.on(1, noise).success();
    let tasks = "
- {copy: {content: 'grüße', dest: /tmp/größe}, become: false}
- {command: cat /tmp/größe, register: read}
- {raw: cat /tmp/größe, register: raw}
- assert: {that: [read.stdout == 'grüße', raw.stdout == 'grüße']}";
    lab.play(&as_root(tasks), "").success();
    assert_eq!(lab.on(1, "cat /tmp/größe").stdout, "grüße");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_host_with_no_python_is_told_so_and_raw_can_mend_it() {
    let lab = Lab::light(1);
    lab.on(1, "mv /usr/bin/python3 /usr/bin/hidden").success();
    lab.play(&as_root("- ping:"), "").exits(2).says("has no Python 3");
    lab.play(&as_root("- raw: mv /usr/bin/hidden /usr/bin/python3\n- ping:"), "").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_dead_mount_fails_the_task_that_touches_it_and_no_other() {
    let lab = Lab::light(1);
    // A FUSE mount whose server never answers hangs its callers as a dead NFS server does.
    let mount = "mkdir /dead; mknod /dev/fuse c 10 229; exec 9<>/dev/fuse
        mount -i -t fuse -o fd=9,rootmode=40000,user_id=0,group_id=0 dead /dead
        setsid -f sleep infinity </dev/null >/dev/null 2>&1";
    lab.on(1, mount).success();
    let tasks = "- setup:\n- copy: {content: x, dest: /root/done}\n- stat: path=/dead/file";
    let run = lab.play(&as_root(tasks), "").exits(2).says("dead network mount");
    assert_eq!(run.recap()["host1"].ok, 2);
}

/// The executor has a quick way to start a command, and another for one with a folder.
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_command_starts_alike_in_both_ways() {
    let lab = Lab::light(1);
    lab.on(1, "sed -i '1i exec 7</etc/hostname' /home/ubuntu/.bashrc").success();
    let tasks = r#"
- shell: yes | head -1; cat; ls /proc/self/fd | xargs; test $(ps -o sid= $$) = $$ && kill -9 $$
  args: {chdir: "{{ item or omit }}"}
  loop: ["", /tmp]
  become: false
  register: ran
  failed_when: >-
    [ran.stdout_lines, ran.stderr, ran.rc] != [['y', '0 1 2 3'], '', -9]"#;
    lab.write("play.yml", as_root(tasks));
    assert_eq!(lab.distgl(PLAY).success().recap()["host1"].changed, 1);
}
