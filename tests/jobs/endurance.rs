//! A job that lasts: outages, restarts, reboots, and time to save.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::cluster::Cluster;
use crate::support::{Outcome, Running, eventually};

fn wait_for_attempt(job: &mut Running, hosts: usize, attempt: u32) {
    for rank in 0..hosts {
        job.wait_for(&format!("[host{} rank {rank}] line {attempt}.1\n", rank + 1));
    }
}

/// Each rank's lines of the last attempt are all there, once and in order.
#[track_caller]
fn assert_no_line_is_lost_or_doubled(outcome: &Outcome, hosts: usize, attempt: u32) {
    for rank in 0..hosts {
        let label = format!("[host{} rank {rank}] ", rank + 1);
        let own = Vec::from_iter(outcome.stdout.lines().filter_map(|it| it.strip_prefix(&label)));
        let start = own.iter().position(|it| it.starts_with(&format!("attempt {attempt} ")));
        let (last, lines) = own[start.unwrap() + 1..].split_last().unwrap();
        let count: usize = last.strip_prefix("finished after ").unwrap().parse().unwrap();
        assert_eq!(lines, Vec::from_iter((1..=count).map(|line| format!("line {attempt}.{line}"))));
    }
}

fn record(cluster: &Cluster, run: usize) -> Value {
    serde_json::from_str::<Value>(&cluster.manage("jobs --json").stdout).unwrap()[run - 1].take()
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_cut_of_a_minute_costs_neither_the_job_nor_a_line() {
    let cluster = Cluster::new(3);
    let mut job = cluster.start_job("torch -- python steady.py");
    wait_for_attempt(&mut job, 3, 1);
    let mut follower = cluster.spawn("logs -i inventory.ini -f");
    wait_for_attempt(&mut follower, 3, 1);
    // The first node loses one peer and keeps the other.
    cluster.cut(2);
    let cut = Instant::now();
    job.wait_for("host2 does not answer host1");
    job.wait_for("the connection to host2 broke");
    std::thread::sleep(Duration::from_secs(60).saturating_sub(cut.elapsed()));
    cluster.mend(2);
    job.wait_for("host2 answers again");
    cluster.write_shared("finish", "");
    for watcher in [job, follower] {
        assert_no_line_is_lost_or_doubled(&watcher.wait().success().never_says("incomplete"), 3, 1);
    }
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_job_restarts_with_no_controller() {
    let cluster = Cluster::new(2);
    let has_begun = |attempt: u32| {
        let line = format!("line {attempt}.1\n");
        eventually(&line, || cluster.manage("logs").stdout.matches(&line).count() == 2);
    };
    cluster.launch("torch --restarts 3 --detach -- python steady.py").success();
    has_begun(1);
    cluster.write_shared("fail-1-1", "");
    has_begun(2);
    cluster.signal_guards(1, "KILL", "1");
    has_begun(3);
    cluster.signal_guards(2, "KILL", "1");
    has_begun(4);
    cluster.write_shared("finish", "");
    let shown = (cluster.manage("logs -f").success())
        .says("attempt 1 of 4 failed: rank 1 on host2 exited with code 7")
        .says("attempt 2 of 4 failed: its supervisor on host1 was killed by SIGKILL")
        .says("attempt 3 of 4 failed: its supervisor on host2 was killed by SIGKILL")
        .says(", in attempt 4");
    assert_no_line_is_lost_or_doubled(&shown, 2, 4);
    assert_eq!(shown.stdout.matches("found []").count(), 8, "{}", shown.stdout);
    cluster.assert_nothing_is_left();

    let attempts = record(&cluster, 1)["attempts"].take();
    assert_eq!(attempts[0]["verdict"]["cause"], "process_failed");
    assert_eq!(attempts[1]["verdict"]["cause"], "supervisor_killed");
    assert!((1..4).all(|later| attempts[later]["ports"] != attempts[later - 1]["ports"]));
    assert!(
        cluster.shared_file(".distgl/runs/1/logs/attempt-2/rank-1.log").starts_with("attempt 2")
    );

    cluster.launch("torch --restarts 1 -- sh -c 'exit 1$DISTGL_ATTEMPT'").exits(12);
    cluster.launch("torch --restarts 1 --timeout 1 -- sleep 9999").exits(124).never_says("attempt");
    cluster.launch("torch --restarts 1 --detach -- sleep 9999").success();
    cluster.manage("stop -l host2").success();
    cluster.manage("logs -f").exits(99).never_says("attempt");
    cluster.assert_nothing_is_left();
    cluster.manage("clean --keep 0").success().says("removed 4 records").never_says("kept .");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_controller_brings_back_the_first_node_after_a_power_cut() {
    let cluster = Cluster::of("container", 2, "dgl090");
    let command = "torch --restarts 3 --env API_TOKEN=quagga-stripes -- \
        'test $API_TOKEN = quagga-\"\"stripes && python steady.py'";
    let mut job = cluster.start_job(command);
    wait_for_attempt(&mut job, 2, 1);
    cluster.kill(1);
    cluster.start(1);
    wait_for_attempt(&mut job, 2, 2);
    assert!(job.output().contains("attempt 1 of 4 failed: its supervisor on host1 vanished"));

    // The SIGTERM of a shutdown is no request to stop.
    cluster.on(2, "systemctl reboot");
    wait_for_attempt(&mut job, 2, 3);

    // One that attaches later can do so too, even to a node that is down just then.
    drop(job);
    cluster.kill(2);
    let mut follower = cluster.spawn("logs -i inventory.ini -f -T 3");
    follower.wait_for("host2 is unreachable");
    cluster.start(2);
    wait_for_attempt(&mut follower, 2, 4);
    cluster.write_shared("finish", "");
    assert_no_line_is_lost_or_doubled(&follower.wait().success(), 2, 4);
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_stop_gives_time_to_save_and_says_when_that_was_not_enough() {
    let cluster = Cluster::new(2);
    let start = |arguments: &str| {
        let mut job = cluster.start_job(arguments);
        job.wait_for("[host1 rank 0] working");
        job.wait_for("[host2 rank 1] working");
        job
    };
    let job = start("torch -- 'python saver.py 8; true'");
    cluster.manage("stop").success().never_says("killed");
    job.wait().exits(99).never_says("killed");
    for rank in 0..2 {
        assert_eq!(cluster.shared_file(&format!("checkpoint-1-{rank}")), "whole");
    }

    let job = start("torch --stop-grace 1 -- python saver.py 9999");
    let killed = "rank 0 on host1 had not ended, and was killed after 1 s";
    cluster.manage("stop").success().says(killed);
    job.wait().exits(99).says("was killed after 1 s");

    let mut job = start("torch --stop-grace 1d -- python saver.py 9999");
    job.ctrl_c();
    job.wait_for("[host2 rank 1] saving");
    job.ctrl_c();
    job.wait().exits(99).says("was killed at once");
    cluster.assert_nothing_is_left();
}
