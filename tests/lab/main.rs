//! The lab's own promises, on which the safety and the meaning of the other tests rest.

#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::Path;

use support::{Lab, WORKSPACE, eventually};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_controller_can_write_only_in_its_lab() {
    let outside = tempfile::tempdir_in("/var/tmp").unwrap();
    let lab = Lab::light(1);
    lab.in_hub(&format!("touch {}/file", outside.path().display()))
        .failure()
        .says("Read-only file system");
    let scratch = lab.in_hub("touch inside ~/inside; mktemp").success().stdout;
    assert!(lab.work("inside").exists());
    assert!(!Path::new(scratch.trim()).exists());
    assert_eq!(lab.in_hub("ip route show default").success().stdout, "");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn hosts_share_one_folder_and_nothing_else() {
    let lab = Lab::up(&format!("light 2 --share {WORKSPACE}"));
    lab.in_hub("ssh 10.77.0.1 touch workspace/shared private").success();
    lab.on(2, "cd /home/ubuntu; test -e workspace/shared; test ! -e private").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_host_can_be_cut_off_and_killed() {
    let lab = Lab::light(1);
    lab.cut(1);
    lab.in_hub("ssh -o ConnectTimeout=1 host1 true").exits(255);
    lab.mend(1);
    eventually("the link is back", || lab.in_hub("ssh host1 touch kept").code == 0);
    lab.kill(1);
    lab.on(1, "true").failure().says("not up");
    lab.start(1);
    eventually("the disk is back", || lab.in_hub("ssh host1 test -e kept").code == 0);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_container_reboots_and_leaves_nothing_behind() {
    let lab = Lab::containers(1);
    let boot_id = || lab.in_hub("ssh host1 cat /proc/sys/kernel/random/boot_id").stdout;
    let before = boot_id();
    assert_ne!(before, "");
    lab.in_hub("ssh host1 sudo systemctl reboot");
    eventually("the boot id is new", || !before.starts_with(&boot_id()));
    let (folder, cgroups) = (lab.path(""), fs::read_to_string(lab.path("cgroups")).unwrap());
    drop(lab);
    assert!(!folder.exists());
    assert!(cgroups.lines().all(|cgroup| !Path::new(cgroup).exists()));
}
