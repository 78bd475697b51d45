//! `launch --local`, on nodes that share nothing.

use serde_json::Value as Json;

use crate::cluster::Cluster;
use crate::support::{WORKSPACE, eventually, repository};

/// Each host has its own /home/ubuntu/own, which does not exist yet.
const OWN: &str = "--workspace own";

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn dgl_trains_on_nodes_that_share_nothing() {
    let cluster = Cluster::new(2);
    cluster
        .in_hub(&format!("cp -r {} project", repository("examples/graphsage").display()))
        .success();
    let launch = |kind: &str, rest: &str| {
        cluster.start_job(&format!("{kind} {OWN} --local --push project {rest}"))
    };
    let manage = |command: &str| cluster.manage(&format!("{command} {OWN}"));
    // The second node is then one number ahead of the first.
    launch("torch", "-l host2 -- 'echo alone'").wait().success();
    let partition = "'python partition.py --parts 2 && mv data $DISTGL_WORKSPACE'";
    launch("torch", &format!("-l host1 -- {partition}")).wait().success();
    launch("torch", "-l host2 -- 'echo alone again'").wait().success();
    cluster.launch(&format!("torch {OWN} -- true")).exits(1).says("is not shared").says("--local");

    let train = |rest: &str| launch("dgl", &format!("--part-config data/synthetic.json {rest}"));
    let trained = train("-- python train.py --epochs 2").wait().success().says("run 3 succeeded");
    assert_eq!(trained.stdout.matches("hold the same weights").count(), 2, "{trained}");
    let parts = |host| {
        cluster.on(host, "cd ~ubuntu; find own .cache -name 'part[0-9]' -printf '%f '").stdout
    };
    assert_eq!(parts(2), "part1 ");
    cluster.on(1, &format!("test ! -e {WORKSPACE}/.distgl")).success();
    manage("logs 3").success().says("[host1 rank 0]").says("[host2 rank 1]").never_says("missing");
    manage("logs 2").success().says("alone again");

    let mut job =
        train("--restarts 1 -- 'echo in attempt $DISTGL_ATTEMPT; python train.py --epochs 99999'");
    job.wait_for("sent 0 B");
    job.wait_for("epoch 0");
    cluster.kill_process(2, "DGL_SERVER_ID=1");
    job.wait_for("[host2 rank 1] in attempt 2");
    let trains =
        "grep -q epoch ~ubuntu/own/.distgl/runs/4/logs/attempt-2/rank-0.log && echo yes || true";
    eventually("the second attempt trains", || cluster.on(1, trains).stdout.contains("yes"));
    manage("top").success().says("4    host2  server 1");
    manage("jobs").says("4    running");
    manage("stop").success().says("stopped run 4");
    job.wait().exits(99);
    cluster.assert_nothing_is_left();
    let runs: Json = serde_json::from_str(&manage("jobs --json").stdout).unwrap();
    let ends = runs.as_array().unwrap().iter().map(|run| run["ends"].as_array().unwrap().len());
    assert_eq!(Vec::from_iter(ends), [1, 1, 1, 2, 2]);

    // A damaged part is sent again, here from the controller.
    cluster.manage(&format!("pull {OWN} data project/data")).success();
    cluster
        .on(2, "for file in $(find ~ubuntu/.cache -name graph.dgl); do echo >$file; done")
        .success();
    let check =
        r#"-- 'ls -d data/*/* 2>&1; test $(find ${DGL_CONF_PATH%/*} -name graph.dgl -size +1)'"#;
    train(check).wait().success().says("No such file").never_says("synthetic.json: sent 0 B");

    manage("clean --keep 0").success().says("kept 0");
    let left =
        "cd ~ubuntu; find own/.distgl .cache/distgl -type f ! -name highest-removed ! -name '*.pt'";
    assert_eq!([1, 2].map(|host| cluster.on(host, left).success().stdout), ["", ""]);
    cluster.on(1, "test -s ~ubuntu/own/.distgl/runs/3/code/checkpoints/run-3.pt").success();
}
