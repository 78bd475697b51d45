//! What distgl says of a job that runs and gets nowhere, and of progress bars.

use crate::cluster::Cluster;
use crate::support::eventually;

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_rank_that_misses_a_collective_or_is_suspended_is_named_and_the_job_goes_on() {
    let cluster = Cluster::new(3);
    let mut job = cluster.start_job("torch --stall 3 -- python straggler.py");
    let odd = "== host2 rank 1\n    \
        File \"/home/ubuntu/workspace/straggler.py\", line 17 in <module>\n    \
        File \"/home/ubuntu/workspace/straggler.py\", line 11 in load_batch\n\
        == host1 rank 0, host3 rank 2\n    \
        File \"/home/ubuntu/workspace/straggler.py\", line 18 in <module>\n";
    job.wait_for(&format!("no process has printed anything for 3 s; the job goes on\n{odd}"));
    cluster.manage("stacks").success().says(odd);

    cluster.signal_process(3, "RANK=2", "STOP");
    job.wait_for("rank 2 on host3 is suspended");
    cluster.manage("stacks 1").success().says("== host3 rank 2\n    is suspended");
    cluster.signal_process(3, "RANK=2", "CONT");
    job.wait_for("rank 2 on host3 is no longer suspended");

    cluster.write_shared("finish", "");
    job.wait().success();
    cluster.manage("logs").says(odd);
    cluster.manage("stacks").exits(1).says("run 1 is not running");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_progress_bar_stays_one_line() {
    let cluster = Cluster::new(1);
    let bar = r#"echo before; for n in $(seq 99); do printf "\r$n%% of a long way"; done
        until test -e finish; do sleep 0.1; done; printf "\rdone\nno end""#;
    cluster.write_shared("bar.sh", bar);
    let job = cluster.start_job("torch -- sh bar.sh");
    let log = cluster.path("share/.distgl/runs/1/logs/rank-0.log");
    let holds = |text: &str| std::fs::read_to_string(&log).is_ok_and(|log| log == text);
    eventually("the log has the latest drawing", || holds("before\n99% of a long way"));
    cluster.write_shared("finish", "");
    let shown = job.wait().success().stdout;
    assert_eq!(shown, "[host1 rank 0] before\n[host1 rank 0] done\n[host1 rank 0] no end\n");
    assert!(holds("before\ndone\nno end"));
}
