//! `distgl top` and `distgl jobs RUN`, with a stand-in for nvidia-smi.

use serde_json::Value as Json;

use crate::cluster::Cluster;
use crate::support::{DISTGL, WORKSPACE, eventually};

const MIB: f64 = 1024.0 * 1024.0;

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn what_a_job_uses_is_shown_live_and_afterwards() {
    let cluster = Cluster::new(3);
    cluster.plug_cards(2, 2, "580.178.04");
    cluster.on(2, "chmod 666 /etc/card-users").success();
    let json = |command: &str| -> Json {
        serde_json::from_str(&cluster.manage(&format!("{command} --json")).success().stdout)
            .unwrap()
    };
    let mut job =
        cluster.start_job("torch -l host1,host2 --restarts 1 --label hungry -- python hungry.py");
    job.wait_for("[host2 rank 1] settled");
    eventually("rank 1 is seen on its card", || {
        json("top 1")[1]["processes"][0]["usage"]["gpu"] == 60.0
    });
    let top = json("top");
    let (node, rank) = (&top[1]["usage"], &top[1]["processes"][0]["usage"]);
    let mebibytes = |value: &Json| (value.as_f64().unwrap() / MIB) as u32;
    assert_eq!(
        [&node["shm"], &rank["shm"], &rank["gpu_memory"]].map(mebibytes),
        [30, 30, 512],
        "{top}"
    );
    assert!(
        (30..100).contains(&mebibytes(&rank["memory"])) && rank["cpu"].as_f64() > Some(0.0),
        "{top}"
    );
    assert!(node["gpu"] == 35.0 && node["received"].as_f64() > Some(0.0), "{top}");
    assert!(
        top[2]["node"] == "host3"
            && top[2]["run"].is_null()
            && top[2]["usage"]["memory"].is_number()
    );

    // Another user, on a node that has no part in the job, sees only the workspace.
    cluster.add_user(3, "ada");
    cluster.on(3, "chmod o+rx ~ubuntu").success();
    let from_afar = format!("top -l host3 -e ansible_user=ada --workspace {WORKSPACE}");
    cluster.manage(&from_afar).success().says("1    host2  rank 1").says("card 1").never_says("▁");

    let live = format!("stty cols 150 rows 40; exec {DISTGL} top 1 -i inventory.ini");
    let mut live = crate::support::Running::start(cluster.command("env").args([
        "TERM=xterm",
        "script",
        "-qec",
        &live,
        "/dev/null",
    ]));
    live.wait_for("▅ 60%");
    cluster.write_shared("end-1", "");
    job.wait_for("starting again");
    cluster.write_shared("end-2", "");
    job.wait().success();
    live.wait().success().says("the run has ended");
    cluster.assert_nothing_is_left();

    let shown = cluster.manage("jobs 1").success().says("hungry").says("gpu memory").says("█");
    shown.says("failed     rank 1 on host2 exited with code 3");
    let used = json("jobs 1");
    assert!(
        (200..260).contains(&mebibytes(&used["usage"][0]["peaks"]["rank 0"]["memory"])),
        "{used}"
    );
    cluster.manage("top 1").exits(1).says("its state is `succeeded`");
    cluster.write_shared(".distgl/runs/1/readings-0.jsonl", "{\n");
    cluster.manage("jobs 1").success().says("readings-0.jsonl has damaged lines").says("rank 1");
    cluster.manage("clean --keep 0").success();
    assert!(!cluster.path("share/.distgl/runs/1").exists());
}
