//! The checks that start no Python of the venv. Each fault is on host2.

use std::process::Command;

use crate::support::{Lab, WORKSPACE, eventually, repository};
use crate::{Report, doctor, healthy_lab};

fn after(fault: &str) -> Report {
    let lab = healthy_lab();
    lab.on(2, fault).success();
    doctor(&lab, "--no-graph")
}

/// Each case gives the script that makes the fault, then the diagnoses.
macro_rules! faults {
    ($($name:ident: $fault:expr => $($diagnosis:expr),+;)+) => {$(
        #[test]
        #[ignore = "needs the lab: run scripts/test"]
        fn $name() {
            after($fault).finds(&[$($diagnosis),+]);
        }
    )+};
}

faults! {
    a_refused_key: "rm ~ubuntu/.ssh/authorized_keys" => (2, "login", "Permission denied");
    no_python: "rm /usr/bin/python3" => (2, "login", "no Python 3");
    the_stock_hosts_line: "sed -i '1i 127.0.1.1 host2' /etc/hosts"
        => (2, "names", "resolves to 127.0.1.1");
    a_peers_old_address: "sed -i s/10.77.0.3/10.77.0.33/ /etc/hosts"
        => (2, "names", "host3 to 10.77.0.33");
    one_pair_that_cannot_connect: "ip route add blackhole 10.77.0.3"
        => (2, "tcp", "from host3"), (3, "tcp", "from host2");
    a_node_cut_off_from_its_peers: "ip route add prohibit 10.77.0.1; ip route add prohibit 10.77.0.3"
        => (2, "tcp", "reaches no other node");
    a_missing_workspace: "cd ~ubuntu; umount workspace; rmdir workspace"
        => (2, "workspace", "does not exist");
    a_workspace_that_is_not_shared: "umount ~ubuntu/workspace" => (2, "workspace", "is not shared");
    a_read_only_workspace: "mount -o remount,bind,ro ~ubuntu/workspace"
        => (2, "workspace", "Read-only file system");
    another_version_of_a_package:
        "cd ~ubuntu/venvs/dgl/lib/python3.9; mount --bind . /mnt; mount -t tmpfs tmpfs site-packages
         cd site-packages; ls /mnt/site-packages | sed s/dgl-0.9.0/dgl-1.1.3/ | xargs mkdir"
        => (2, "packages", "host1: dgl 1.1.3 against 0.9.0");
    a_containers_shared_memory: "mount -o remount,size=64m /dev/shm" => (2, "shm", "64.00 MiB free");
    a_full_disk: "mount -t tmpfs -o size=1m tmpfs /tmp; fallocate -l 1m /tmp/full"
        => (2, "disk", "/tmp has 0 B free");
    no_inodes: "mount -t tmpfs -o nr_inodes=1 tmpfs /tmp" => (2, "disk", "/tmp has 0 B free");
    a_limit_on_memory: "echo 'ubuntu - data 409600' >>/etc/security/limits.conf"
        => (2, "memory", "only 400.00 MiB");
    a_low_limit_on_open_files: "echo 'ubuntu - nofile 256' >>/etc/security/limits.conf"
        => (2, "files", "only 256 files");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_soft_limit_on_open_files_does_not_count_since_a_job_raises_it() {
    after("echo 'ubuntu soft nofile 256' >>/etc/security/limits.conf").finds(&[]);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_mount_whose_server_is_silent_and_then_gone() {
    let lab = healthy_lab();
    let options = "fd=3,rootmode=40000,user_id=0,group_id=0,allow_other";
    let mut server = lab.spawn_on(
        1,
        &format!(
            "mknod /dev/fuse c 10 229; exec 3<>/dev/fuse
             mount --internal-only --no-canonicalize -t fuse -o {options} server:/export {WORKSPACE}
             echo mounted; until test -e /tmp/leave; do sleep 0.2; done"
        ),
    );
    server.wait_for("mounted");
    let silent = "dead fuse mount of server:/export (no answer";
    doctor(&lab, "--no-graph").finds(&[(1, "workspace", silent)]);
    lab.on(1, "touch /tmp/leave").success();
    server.wait().success();
    doctor(&lab, "--no-graph").finds(&[(1, "workspace", "server:/export (Transport endpoint")]);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_clock_that_is_ahead() {
    let lab = healthy_lab();
    let mut compile = Command::new("cc");
    compile.args(["-shared", "-fPIC", "-nostdlib", "-o"]).arg(lab.path("share/ahead.so"));
    assert!(compile.arg(repository("tests/doctor/clock_ahead.c")).status().unwrap().success());
    lab.on(1, &format!("echo {WORKSPACE}/ahead.so >/etc/ld.so.preload")).success();
    doctor(&lab, "--no-graph").finds(&[(1, "clock", "s ahead of that of host")]);
    doctor(&lab, "--no-graph -l host1,host2").finds(&[(1, "clock", "ahead of that of host2")]);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_stray_server_fails_and_a_running_job_only_warns() {
    let lab = healthy_lab();
    lab.distgl("launch torch -i inventory.ini -l host1 --detach -- sleep 9999").success();
    let _server = lab.spawn_on(2, "cd /; exec runuser -u ubuntu -- python3 -m http.server 30050");
    eventually("the server listens", || lab.on(2, "ss -ltn | grep :30050").code == 0);
    let report = doctor(&lab, "--no-graph").finds(&[(2, "ports", "30050 is held by process")]);
    assert_eq!(report.check(1, "ports")["detail"], "run 1 of ubuntu is running");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn mistakes_in_the_inventory() {
    let lab = healthy_lab();
    let inventory = "host1\nhost2 cluster_address=10.77.0.99\nhost3 virtualenv_path=/opt/none\n";
    lab.write("inventory.ini", inventory);
    doctor(&lab, "--no-graph")
        .finds(&[(2, "tcp", "does not own"), (3, "packages", "/opt/none has no bin/python")]);
    lab.write("inventory.ini", "host1\nagain ansible_host=10.77.0.1\n");
    doctor(&lab, "--no-graph").finds(&[(1, "tcp", "again has"), (2, "tcp", "host1 has")]);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_table_of_bare_machines_folds_equal_problems() {
    let lab = Lab::light(3);
    lab.kill(3);
    let shown = lab.distgl("doctor -i inventory.ini -T 5").exits(4);
    let row = |index| {
        Vec::from_iter(shown.stdout.lines().nth(index).unwrap().split_whitespace()).join(" ")
    };
    assert_eq!(
        row(0),
        "node login names tcp workspace packages graph shm disk memory files clock ports"
    );
    assert_eq!(row(1), "host1 ok FAIL ok FAIL warn FAIL ok ok ok ok ok ok");
    assert_eq!(row(3), "host3 FAIL - - - - - - - - - - -");
    shown
        .says("FAIL names on host1, host2: its host name resolves to 127.0.1.1")
        .says("fix: `distgl setup -i inventory.ini --tags network`")
        .says("No module named 'torch'");
}
