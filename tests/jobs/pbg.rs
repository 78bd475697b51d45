//! Real PyTorch-BigGraph, on the example.

use std::fs;

use crate::cluster::Cluster;
use crate::hdfs::{HDFS, WEBHDFS};
use crate::support::{WORKSPACE, repository};

const WHEELS: &str = "dgl090+pbg";
const PBG: &str = "pbg --config pbg/config.py";
/// How far the mean reciprocal rank on two machines may fall below that on one.
/// It may be higher by any amount, since a single machine's own result varies by about this much.
const TOLERANCE: f64 = 0.15;

#[track_caller]
fn in_workspace(cluster: &Cluster, script: &str) -> String {
    let script = format!("cd {WORKSPACE}; . ~/venvs/dgl/bin/activate; {script}");
    cluster.in_hub(&format!("ssh host1 '{script}'")).success().output()
}

fn with_graph(cluster: Cluster) -> Cluster {
    for name in ["pbg/config.py", "pbg/generate.py"] {
        cluster.write_shared(name, fs::read(repository("examples").join(name)).unwrap());
    }
    in_workspace(&cluster, "python pbg/generate.py");
    cluster
}

/// The mean reciprocal rank of the edges that training has not seen.
fn quality(cluster: &Cluster, checkpoint: &str) -> f64 {
    let overrides = format!("-p edge_paths=graph/test checkpoint_path={checkpoint}");
    let output = in_workspace(cluster, &format!("torchbiggraph_eval pbg/config.py {overrides}"));
    let (_, rest) = output.rsplit_once("mrr:").unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

/// Prints how many large files without a name the job holds in /tmp, until /tmp/stop exists.
const WATCH_DISK: &str = r#"until [ -e /tmp/stop ]; do
    find /proc/[0-9]*/fd -lname '/tmp/* (deleted)' | xargs -r stat -Lc '%i %s' | awk '$2 > 20000' | sort -u | wc -l
    sleep 0.3
done 2>/dev/null"#;

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn nodes_that_share_nothing_train_on_hdfs_and_resume_after_a_kill() {
    let cluster = with_graph(Cluster::with_hdfs(2, WHEELS));
    in_workspace(&cluster, "torchbiggraph_train pbg/config.py -p checkpoint_path=alone");
    cluster.with_client("dfs -put $SHARE/graph .");
    for host in [1, 2] {
        let own = "install -d -o ubuntu /srv/own; ln -s /opt/hadoop/bin/hdfs /usr/local/bin/";
        cluster.on(host, own).success();
    }
    let config =
        cluster.shared_file("pbg/config.py").replace("\"model", &format!("\"{HDFS}/model"));
    // Hadoop's client takes a second for each file, so the many small ones go over HTTP.
    cluster.write_shared("on_hdfs.py", config.replace("\"graph/", &format!("\"{WEBHDFS}/graph/")));
    cluster.on(1, &format!("cp {WORKSPACE}/on_hdfs.py /srv/own/config.py")).success();
    let pbg = "pbg --workspace /srv/own --config config.py";
    cluster
        .launch(&format!(
            "{pbg} -p edge_paths={WEBHDFS}/absent -p entity_path={HDFS}/graph/entities"
        ))
        .exits(1)
        .says("/absent is missing");

    let counts = std::thread::scope(|scope| {
        let watcher = scope.spawn(|| cluster.on(2, WATCH_DISK).stdout);
        let mut job = cluster.start_job(pbg);
        job.wait_for("Starting epoch 2 /");
        cluster.on(2, "touch /tmp/stop").success();
        cluster.kill_process(2, "DISTGL_RUN=1");
        job.wait().failure();
        watcher.join().unwrap()
    });
    assert_eq!(counts.lines().max(), Some("1"), "partitions on the disk at once");
    cluster.assert_nothing_is_left();
    cluster.on(2, "find /tmp /srv/own -name '*.h5*'").never_says(".h5");

    // As if the kill had come just when the client replaces this file.
    cluster.with_client("dfs -mv model/checkpoint_version.txt model/.checkpoint_version.next");
    let outcome = cluster
        .launch(&format!(
            "{pbg} -p checkpoint_path={WEBHDFS}/model -p checkpoint_preservation_interval=10"
        ))
        .success()
        .says("Starting epoch 2 /")
        .never_says("Starting epoch 1 /");
    for rank in ["rank 0]", "rank 1]"] {
        let trained = |line: &str| line.contains(rank) && line.contains("Processed");
        assert!(outcome.stdout.lines().any(trained), "{rank} trained nothing\n{outcome}");
    }

    cluster.with_client("dfs -get model $SHARE/back; chown -R 1000 $SHARE/back");
    let listing = |folder| in_workspace(&cluster, &format!("ls -A -I epoch_10 {folder}"));
    assert_eq!(listing("back"), listing("alone"));
    assert_eq!(cluster.shared_file("back/training_stats.json").lines().count(), 10 * 16);
    let (alone, together) = (quality(&cluster, "alone"), quality(&cluster, "back/epoch_10"));
    println!("mean reciprocal rank: {alone} on one machine, {together} on two");
    assert!(together > 0.4 && together > alone - TOLERANCE, "{alone} and {together}");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_killed_rank_ends_the_job_and_a_relaunch_resumes() {
    let cluster = with_graph(Cluster::with_venv(2, WHEELS));
    let mut job = cluster.start_job(&format!("{PBG} -p num_epochs=99999"));
    job.wait_for("Starting epoch 2 /");
    cluster.launch(PBG).exits(1).says("would collide");
    cluster.kill_process(2, "DISTGL_RUN=1");
    // The first rank may notice the loss, and fail, before the report of the kill arrives.
    job.wait().failure().says("run 1 failed");
    cluster.assert_nothing_is_left();

    let version =
        || cluster.shared_file("model/checkpoint_version.txt").trim().parse::<u32>().unwrap();
    let last = version() + 1;
    cluster
        .launch(&format!("{PBG} -p num_epochs={last} -p num_partition_servers=1"))
        .success()
        .says("[host1 server 0]")
        .says(&format!("Starting epoch {last} /"))
        .never_says("Starting epoch 1 /");
    assert_eq!(version(), last);
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_config_that_cannot_train_on_these_machines_is_refused() {
    let cluster = Cluster::with_venv(2, WHEELS);
    cluster.write_shared("pbg/config.py", fs::read(repository("examples/pbg/config.py")).unwrap());
    cluster.write_shared("broken.py", "\nundefined\n");
    for (flags, cause) in [
        ("pbg --config absent.py".to_owned(), "absent.py is missing on host1"),
        ("pbg --config broken.py".to_owned(), "broken.py, line 2: NameError"),
        (format!("{PBG} -p dimensions=3"), "dimensions=3"),
        (format!("{PBG} -p num_machines=3"), "distgl sets that"),
        (format!("{PBG} -p entities.user.num_partitions=3"), "3 partition(s), too few for 2"),
        (format!("{PBG} -p checkpoint_path=/tmp/a/b"), "checkpoint_path /tmp/a/b is not shared"),
        (format!("{PBG} -p checkpoint_path=s3://a/b"), "no plug-in serves the checkpoint_path"),
        (format!("{PBG} -p checkpoint_path={HDFS}/b"), "`hdfs` is not on the PATH"),
        (PBG.to_owned(), "graph/train is missing"),
    ] {
        cluster.launch(&flags).failure().says(cause).never_says("started");
    }
}
