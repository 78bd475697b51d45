//! However a job ends, it ends everywhere and leaves nothing. These need no framework.

use crate::cluster::Cluster;
use crate::support::{Signal, WORKSPACE, eventually};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_rank_that_raises_and_then_hangs_ends_the_job_and_spares_bystanders() {
    let cluster = Cluster::new(3);
    let job = cluster.start_stubborn_job();
    let mut bystander = cluster.spawn_on(
        2,
        r#"su ubuntu -c 'ipcmk -M 99; touch /dev/shm/closed; exec 3>/dev/shm/open; echo here
            until [ -e /tmp/done ]; do python3 -c "import time; time.sleep(1)" stubborn.py || exit; done'"#,
    );
    bystander.wait_for("here");
    cluster.write_shared("fail-1", "");
    job.wait()
        .exits(1)
        .says("first failure, host2 rank 1:\n    Traceback")
        .says("    RuntimeError: asked to fail")
        .says("rank 1 on host2 exited with code 1");
    cluster
        .on(2, "ipcs -m | grep -w 99 && ipcrm -a && rm /dev/shm/{open,closed} && touch /tmp/done")
        .success();
    bystander.wait().success();
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_exit_code_is_the_jobs_own() {
    let cluster = Cluster::new(2);
    let hanging = "import atexit, sys, time; atexit.register(time.sleep, 9999)";
    cluster.launch(&format!("torch -- python -c '{hanging}; sys.exit(7)'")).exits(7);
    cluster.launch(&format!("torch -- python -c '{hanging}; raise SystemExit(8)'")).exits(8);
    cluster.launch("torch -- 'python -c 1/0 || echo handled'").success().says("handled");
    let survived = "import code; code.InteractiveInterpreter().runsource(\"1/0\")";
    cluster.launch(&format!("torch -- python -c '{survived}'")).success().says("ZeroDivisionError");
    cluster.launch("torch -- sh -c 'kill -BUS $$'").exits(135).says("/dev/shm is full");
    cluster.launch("torch -- 'sleep 2; : >/dev/shm/torch_$$_1_0; exit 9'").exits(9);
    cluster.launch("torch --timeout 1 -- sleep 9999").exits(124).says("time limit of 1 s");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn ctrl_c_stops_the_job() {
    let cluster = Cluster::new(2);
    let job = cluster.start_stubborn_job();
    job.ctrl_c();
    job.wait().exits(99).says("run 1 stopped");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_job_outlives_its_controller_and_is_followed_and_stopped_from_another() {
    let cluster = Cluster::new(2);
    let job = cluster.start_stubborn_job();
    job.signal(Signal::KILL);
    job.wait();
    let mut first = cluster.spawn("logs -i inventory.ini -f");
    first.wait_for("[host2 rank 1] settled");
    first.ctrl_c();
    first.wait().exits(99);

    let mut second = cluster.spawn("logs -i hosts -f --rank 1");
    second.wait_for("[host2 rank 1] settled");
    cluster.manage("jobs").success().says("running");
    cluster.manage("clean --keep 0").success();
    cluster.manage("stop").success().says("stopped run 1");
    cluster.assert_nothing_is_left();
    second.wait().exits(99).says("run 1 stopped").never_says("rank 0");
    cluster.manage("stop").success().says("no job is running");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_detached_job_fails_fast_with_nobody_watching() {
    let cluster = Cluster::new(3);
    cluster.launch("torch --detach -- python stubborn.py").success().says("run 1");
    eventually("all ranks run", || cluster.manage("logs").stdout.matches("settled").count() == 3);
    cluster.write_shared("fail-2", "");
    (1..=3).for_each(|host| cluster.wait_until_nothing_is_left(host));
    cluster.manage("jobs").says("failed");
    cluster.manage("logs -f").exits(1).says("first failure, host3 rank 2");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_dead_node_ends_the_job() {
    let cluster = Cluster::new(3);
    let job = cluster.start_stubborn_job();
    cluster.kill(3);
    job.wait().exits(4).says("host1 lost contact with host3");
    cluster.start(3);
    cluster.manage("clean").success();
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn both_sides_of_a_cut_end_the_job_with_no_controller() {
    let cluster = Cluster::new(2);
    drop(cluster.start_stubborn_job());
    cluster.cut(1);
    (1..=2).for_each(|host| cluster.wait_until_nothing_is_left(host));
    cluster.manage("jobs").success().says("host1 is unreachable").says("failed");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_killed_supervisor_leaves_nothing() {
    let cluster = Cluster::new(2);
    let job = cluster.start_stubborn_job();
    cluster.signal_guards(2, "KILL", "1");
    job.wait().exits(4).says("its supervisor on host2 was killed by SIGKILL");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn clean_removes_what_outlived_both_guards() {
    let cluster = Cluster::new(1);
    drop(cluster.start_stubborn_job());
    eventually("the login has ended", || {
        cluster.on(1, "grep -qsa '^sshd: ubuntu' /proc/*/cmdline").code != 0
    });
    cluster.signal_guards(1, "KILL", "0 1");
    assert!(cluster.leftovers(1).contains("sleep 9999"));
    cluster.manage("jobs").says("died");
    cluster.manage("clean").success().says("host1: ended 2 processes and removed 1 file");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_stranger_on_the_supervisors_port_changes_nothing() {
    let cluster = Cluster::new(2);
    // host2's packets are held up, so that the stranger comes first.
    cluster.on(2, "ip route add blackhole 10.77.0.1/32").success();
    let job = cluster.start_job("torch -- echo ran");
    let order = r#"{"type": "end", "node": 1, "verdict": {"state": "stopped", "code": 9}}"#;
    let stranger = format!(
        "until exec 3<>/dev/tcp/10.77.0.1/29400; do sleep 0.1; done
        echo '0123456789abcdef00 {order}' >&3; cat <&3 >/dev/null"
    );
    cluster.on(1, &stranger).success();
    cluster.on(2, "ip route del blackhole 10.77.0.1/32").success();
    job.wait().success().says("[host2 rank 1] ran");

    cluster.on(2, "ip route add blackhole 10.77.0.1/32").success();
    cluster
        .launch("torch -- echo ran")
        .exits(4)
        .says("host2 cannot reach host1")
        .never_says("] ran");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_dead_mount_holds_up_neither_the_supervisors_nor_a_launch() {
    let cluster = Cluster::new(2);
    let job = cluster.start_stubborn_job();
    // A FUSE mount that nobody serves: whatever touches it waits for ever.
    let mut mount = cluster.spawn_on(
        1,
        &format!(
            "mknod /dev/fuse c 10 229; exec 3<>/dev/fuse
            mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other dead {WORKSPACE}
            echo mounted; sleep 3600"
        ),
    );
    mount.wait_for("mounted");
    let second = cluster.start_job("torch -- true");
    cluster.manage("stop").success().says("stopped run 1");
    cluster.assert_nothing_is_left();
    job.wait().exits(99).says("run 1 stopped");
    second.wait().exits(1).says("host1 gave no answer").says("dead mount");
}
