//! The checks that run torch and DGL.

use crate::support::WORKSPACE;
use crate::{doctor, healthy_lab};

const PACKAGES: &str = "/home/ubuntu/venvs/dgl/lib/python3.9/site-packages";

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_healthy_cluster_trains_and_keeps_only_the_record() {
    let lab = healthy_lab();
    let report = doctor(&lab, "--train").finds(&[]);
    for host in 1..=3 {
        let checks = report.json["nodes"][host - 1]["checks"].as_object().unwrap();
        assert!(checks.values().all(|check| check["status"] == "ok"), "{}", report.outcome);
        assert!(report.check(host, "bandwidth")["bits_per_second"].as_u64().unwrap() > 0);
    }
    lab.distgl("logs -i inventory.ini").success().says("[host3 rank 2] the loss went from");
    let left = lab.on(1, &format!("cd {WORKSPACE}; find . /dev/shm -mindepth 1 -maxdepth 2"));
    assert_eq!(left.stdout, "./.distgl\n./.distgl/runs\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn equal_versions_with_a_broken_library() {
    let lab = healthy_lab();
    lab.on(2, &format!("touch /tmp/cut; mount --bind /tmp/cut {PACKAGES}/dgl/libdgl.so")).success();
    let report = doctor(&lab, "--train -l host1,host2").finds(&[(2, "graph", "libdgl.so")]);
    assert_eq!(report.check(1, "graph")["status"], "ok");
    assert_eq!(report.check(1, "train")["status"], "skipped");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn faults_that_only_a_job_and_a_stream_show() {
    let lab = healthy_lab();
    lab.on(2, "echo 'ubuntu - fsize 1' >>/etc/security/limits.conf").success();
    let report = doctor(&lab, "--train --no-graph -l host1,host2");
    assert_eq!(report.check(2, "train")["status"], "failed", "{}", report.outcome);

    // Small packets pass, and full ones are lost. Without a workspace, no job is tried.
    lab.on(1, "ip link set eth0 mtu 9000 gso_max_segs 1").success();
    lab.on(2, "ip link set eth0 mtu 9000 gso_max_segs 1").success();
    let report = doctor(&lab, "--train --no-graph -l host1,host2 --workspace /none");
    assert_eq!(report.check(2, "tcp")["status"], "ok", "{}", report.outcome);
    assert_eq!(report.check(2, "bandwidth")["status"], "failed", "{}", report.outcome);
}
