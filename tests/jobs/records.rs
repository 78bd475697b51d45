//! Run records: what they hold, what they must not, and what `clean` takes.

use serde_json::Value as Json;

use crate::cluster::Cluster;
use crate::support::WORKSPACE;

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn runs_are_numbered_recorded_and_cleaned() {
    let cluster = Cluster::new(2);
    cluster.manage("logs").exits(1).says("there is no run");
    // A first run by root must not lock the workspace's owner out.
    let as_root = format!("torch -e ansible_user=root --workspace {WORKSPACE} -l host1 -- true");
    cluster.launch(&as_root).success();
    std::fs::remove_dir_all(cluster.path("share/.distgl/runs/1")).unwrap();
    cluster.launch(r#"torch -- 'printf "from $RANK\377\033[2J"'"#).success().never_says("\x1b");
    cluster.launch("torch -- 'exit $((RANK * 3))'").exits(3);
    cluster
        .launch("torch --label 'lr 0.1' -- seq 100000")
        .success()
        .says("[host2 rank 1] 100000\n");
    cluster.manage("logs 1 --rank 1").success().says("[host2 rank 1] from 1").never_says("from 0");
    cluster.manage("logs 1 --rank 2").exits(1).says("no rank 2");

    let runs: Json = serde_json::from_str(&cluster.manage("jobs --json").success().stdout).unwrap();
    assert_eq!(runs[0]["state"], "succeeded");
    assert_eq!(runs[1]["state"], "failed");
    assert_eq!(runs[2]["label"], "lr 0.1");
    assert_eq!(runs[2]["command"][0], "seq");
    assert_eq!(runs[2]["nodes"][1]["packages"]["dgl"], "0.9.0");
    assert!(cluster.shared_file(".distgl/runs/2/node-1.json").contains(r#""code": 3"#));

    assert!(cluster.shared_file(".distgl/runs/3/spec.json").contains(r#""port": "master""#));
    cluster.on(2, "! ls /var/tmp/distgl-run-*").success();

    cluster.write_shared(".distgl/runs/1/model.pt", "weights");
    cluster.write_shared(".distgl/runs/2/run.json", r#"{"version": 2}"#);
    cluster.manage("jobs").success().says("its version is 2").says("lr 0.1  seq 100000");
    cluster.manage("clean --keep 0").success().says("removed 2 records");
    assert_eq!(cluster.shared_file(".distgl/runs/1/model.pt"), "weights");
    assert!(!cluster.path("share/.distgl/runs/1/logs").exists());
    assert!(!cluster.path("share/.distgl/runs/3").exists());
    cluster.launch("torch -- true").success().says("run 4 succeeded");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn variables_reach_no_argv_and_secrets_no_file() {
    let cluster = Cluster::new(2);
    let variables = "--env WANDB_API_KEY=marker-secret --env COLOUR=marker-plain";
    let script = "'printenv COLOUR; echo key $WANDB_API_KEY length ${#WANDB_API_KEY}; sleep 9999'";
    cluster.launch(&format!("torch {variables} --dry-run -- true")).never_says("marker-secret");
    let mut job = cluster.start_job(&format!("torch {variables} -- {script}"));
    job.wait_for("[host2 rank 1] key ******** length 13");
    cluster.on(2, "! grep -sa 'marker-[sp]' /proc/[0-9]*/cmdline").success();
    cluster.on(2, &format!("! grep -r 'marker-[s]' /tmp {WORKSPACE}")).success();
    job.ctrl_c();
    job.wait().says("marker-plain").never_says("marker-secret");
    cluster.on(1, &format!("! grep -r 'marker-[s]' /tmp {WORKSPACE}")).success();
}
