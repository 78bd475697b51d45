//! Real DGL and torch. DISTGL_TEST_WHEELS names another of the lab's sets, such as dgl210.

use crate::cluster::Cluster;
use crate::support::{Outcome, WORKSPACE};

const DGL: &str = "dgl --part-config data/synthetic.json";

fn partitioned(hosts: usize) -> Cluster {
    let wheels = std::env::var("DISTGL_TEST_WHEELS").unwrap_or_else(|_| "dgl090".to_owned());
    let cluster = Cluster::with_venv(hosts, &wheels);
    cluster.launch(&format!("torch -l host1 -- python partition.py --parts {hosts}")).success();
    cluster
}

#[track_caller]
fn assert_trained(outcome: Outcome, ranks: usize) {
    let outcome = outcome.success().never_says("note:");
    assert_eq!(outcome.stdout.matches("hold the same weights").count(), ranks, "{outcome}");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_example_trains_twice_in_a_row_and_a_second_job_cannot_harm_it() {
    let cluster = partitioned(3);
    let mut first = cluster.start_job(&format!("{DGL} -- python train.py"));
    first.wait_for("run 2 started");
    cluster.launch(&format!("{DGL} -- python train.py")).exits(1).says("would collide");
    assert_trained(first.wait(), 3);
    let flags = "--servers 2 --samplers 1";
    assert_trained(cluster.launch(&format!("{DGL} {flags} -- python train.py --epochs 2")), 3);
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_trainer_that_raises_does_not_wait_in_the_exit_barrier() {
    let cluster = partitioned(2);
    let direct = "python train.py --fail_rank 1";
    for command in [direct, &format!("'cd . && {direct}; exit $?'")] {
        cluster
            .launch(&format!("{DGL} -- {command}"))
            .exits(1)
            .says("first failure, host2 rank 1")
            .says("    RuntimeError: failure requested");
        cluster.assert_nothing_is_left();
    }
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_training_resumes_after_its_server_is_killed() {
    let cluster = partitioned(2);
    let mut job = cluster.start_job(&format!("{DGL} --restarts 2 -- python train.py --epochs 25"));
    job.wait_for("[host1 rank 0] epoch 1 ");
    // Held here, the job cannot finish before the kill.
    cluster.signal_process(1, "RANK=0", "STOP");
    assert!(cluster.leftovers(2).contains("/dev/shm/synthetic"));
    cluster.manage("stacks").success().says("host1 server 0, host2 server 1").says("in initialize");
    cluster.kill_process(2, "DGL_SERVER_ID=1");
    let outcome = (job.wait().success())
        .says("attempt 1 of 3 failed: server 1 on host2 was killed by SIGKILL")
        .says("[host2 rank 1] resumed after epoch");
    assert_eq!(outcome.stdout.matches("rank 0] epoch 0 ").count(), 1, "{outcome}");
    assert_eq!(outcome.stdout.matches("hold the same weights").count(), 2, "{outcome}");
    cluster.assert_nothing_is_left();

    // Saving may need a server on any node.
    let command = "'trap : TERM; if [ $DGL_ROLE = server ]; then RANK=s python saver.py 0; \
        ls checkpoint-3-?; else python saver.py $((RANK * 2)); fi'";
    let mut job = cluster.start_job(&format!("{DGL} -- {command}"));
    for label in ["host1 server 0", "host1 rank 0", "host2 server 1", "host2 rank 1"] {
        job.wait_for(&format!("[{label}] working"));
    }
    job.ctrl_c();
    job.wait().exits(99).says("[host1 server 0] checkpoint-3-1").never_says("killed");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_killed_sampler_ends_the_job() {
    let cluster = partitioned(2);
    let mut job =
        cluster.start_job(&format!("{DGL} --samplers 1 -- python train.py --epochs 99999"));
    job.wait_for("epoch 0");
    let sampler = "grep -lsa 'multiprocessing-[f]ork' /proc/[0-9]*/cmdline | cut -d/ -f3";
    cluster.on(2, &format!("kill -9 $({sampler})")).success();
    job.wait().failure().says("rank 1 on host2");
    cluster.assert_nothing_is_left();
}

/// pytorch/pytorch#15592
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_ddp_script_trains_where_host_names_resolve_to_loopback() {
    let cluster = Cluster::new(2);
    cluster.on(2, "getent ahostsv4 host2").says("127.0.1.1");
    let outcome = cluster.launch("torch --procs-per-node 2 -- python ddp.py").success();
    assert_eq!(outcome.stdout.matches("converged among 4").count(), 4, "{outcome}");
    cluster.assert_nothing_is_left();
}

/// dmlc/dgl#7247: DGL 2.1.0 in front of the venv's torch 1.12.1.
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_dgl_that_does_not_match_torch_is_diagnosed() {
    let cluster = Cluster::new(1);
    let wheels = cluster.control("wheels mismatch").stdout;
    let (wheels, share) = (wheels.trim(), cluster.path("share/newer"));
    let unpack = format!(
        "for each in {wheels}/*.whl; do python3 -m zipfile -e $each {}; done",
        share.display()
    );
    cluster.in_hub(&unpack).success();
    cluster
        .launch(&format!("torch --env PYTHONPATH={WORKSPACE}/newer -- python train.py"))
        .exits(1)
        .says("torch and DGL do not match");
}
