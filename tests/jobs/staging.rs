//! `--stage-in` and `--stage-out`, through both back ends of a real HDFS.

use crate::cluster::Cluster;
use crate::hdfs::{CLIENT, HDFS, WEBHDFS};
use crate::support::{Outcome, WORKSPACE, distgl_in, repository};

#[test]
fn a_transfer_that_is_spelled_wrongly_is_refused() {
    for (flag, cause) in [
        ("--stage-in hdfs://n/a", "expected URL=PATH"),
        ("--stage-in s3://n/a=b", "must start with hdfs:// or webhdfs://"),
        ("--stage-in webhdfs:///a=b", "needs the NameNode's host"),
        ("--stage-in hdfs://me@n/a=b", "HADOOP_USER_NAME"),
        ("--stage-in hdfs://n/a=/b", "relative to the workspace"),
        ("--stage-in hdfs://n/a=../b", "in the workspace"),
        ("--stage-in hdfs://n/a=.", "in the workspace"),
        ("--stage-out hdfs://n/a=b", "expected PATH=URL"),
        ("--stage-out a=hdfs://n/", "needs the path"),
    ] {
        distgl_in(&repository(""), &format!("launch torch {flag} -- true")).exits(2).says(cause);
    }
}

fn round_trip(home: &str) {
    let cluster = Cluster::with_hdfs(2, "dgl090");
    let launch = |flags: &str| cluster.launch(&format!("torch {CLIENT} {flags}"));
    cluster.with_client(
        "mkdir -p source/day=1/empty; cd source/day=1; seq 1500000 >edges; : >_SUCCESS
        echo one >label; echo odd >'a b é [1]*'; echo old >dropped; cd ../..; dfs -put source .",
    );
    let input = format!("--stage-in {home}/source/day=1=data/day");
    let output = format!("--stage-out out={home}/results/day=1");

    // The second node makes the results, and no controller is there when they are stored.
    let copy = "'if [ $RANK = 1 ]; then cp -r data/day out; fi'";
    launch(&format!("{input} {output} --detach -- {copy}")).success();
    cluster.manage("logs -f").success().says("fetching 5 files").says("and verified: 5 files");
    cluster
        .with_client("dfs -get results back; diff -r source back; diff -r source/day=1 $SHARE/out");

    launch(&format!("{input} -- true")).success().says("is already as in").never_says("fetching");
    cluster.write_shared("data/day/mine", "mine");
    cluster
        .with_client("echo two | dfs -put -f - source/day=1/label; dfs -rm source/day=1/dropped");
    launch(&format!("{input} -- cat data/day/label data/day/mine"))
        .success()
        .says("fetching 1 file,")
        .says("rank 1] two");
    assert!(!cluster.path("share/data/day/dropped").exists());

    cluster.write_shared("data/day/label", "edited");
    launch(&format!("{input} {output} -- true"))
        .exits(1)
        .says("data/day/label exists, and is not as staging left it")
        .says("the destination exists")
        .never_says("started");
    let replace =
        format!("{input} --stage-out data/day/label={home}/results/day=1 --stage-overwrite");
    launch(&format!("{replace} -- false")).exits(1).never_says("storing");
    launch(&format!("{replace} -- true")).success().says("earlier results are now in");
    let stored = cluster.with_client("dfs -cat results/day=1 results/.day=1.previous/label");
    assert_eq!(stored.stdout, "two\none\n");

    let forbidden = home.replace("/user/ubuntu", "/locked");
    launch(&format!("--stage-in {home}/absent=a --stage-out out={forbidden} -- true"))
        .exits(1)
        .says(&format!("host1 cannot stage in {home}/absent"))
        .says("Permission denied")
        .never_says("started");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_hdfs_client_fetches_only_changes_and_overwrites_only_on_request() {
    round_trip(HDFS);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn webhdfs_fetches_only_changes_and_overwrites_only_on_request() {
    round_trip(WEBHDFS);
}

/// Holds the transfer still in its middle, so that the kill cannot come too late.
fn launch_and_kill_data_node(cluster: &Cluster, arguments: &str) -> Outcome {
    let mut freezer = cluster.spawn_on(1, &format!("python3 {WORKSPACE}/freeze.py"));
    freezer.wait_for("watching");
    let job = cluster.start_job(arguments);
    let frozen = freezer.wait().success().stdout;
    let group: u32 = frozen.lines().last().unwrap().parse().unwrap();
    cluster.control("datanode kill");
    cluster.on(1, &format!("kill -CONT -- -{group}")).success();
    let outcome = job.wait();
    cluster.control("datanode start");
    outcome
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn killing_the_data_node_in_the_middle_of_a_transfer_loses_nothing() {
    let cluster = Cluster::with_hdfs(1, "dgl090");
    cluster.with_client("mkdir big; head -c 200M /dev/urandom >big/edges; dfs -put big .");
    for (home, name) in [(HDFS, "a"), (WEBHDFS, "b")] {
        let fetch = format!("torch {CLIENT} --stage-in {home}/big={name} -- echo worked");
        launch_and_kill_data_node(&cluster, &fetch)
            .exits(1)
            .says("cannot stage in")
            .never_says("] worked");
        cluster
            .with_client(&format!("test ! -e $SHARE/{name}; test ! -e $SHARE/.{name}.distgl-part"));
        cluster.launch(&fetch).success().says("] worked");

        cluster.with_client(&format!("echo earlier | dfs -put - to-{name}/result"));
        let store = format!(
            "torch {CLIENT} --stage-out {name}={home}/to-{name}/result --stage-overwrite -- true"
        );
        launch_and_kill_data_node(&cluster, &store).exits(1).says("is kept in the workspace");
        let stored =
            cluster.with_client(&format!("diff -r big $SHARE/{name}; dfs -cat 'to-{name}/*'"));
        assert_eq!(stored.stdout, "earlier\n");
        cluster.launch(&store).success();
        cluster.with_client(&format!("dfs -cat to-{name}/result/edges | cmp - big/edges"));
    }
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn distdgl_trains_on_partitions_and_a_script_that_are_staged_in() {
    let cluster = Cluster::with_hdfs(2, "dgl090");
    cluster.launch("torch -l host1 -- python partition.py --parts 2").success();
    cluster
        .with_client("dfs -put $SHARE/data $SHARE/train.py .; rm -r $SHARE/data $SHARE/train.py");
    let inputs = format!("--stage-in {WEBHDFS}/data=data --stage-in {WEBHDFS}/train.py=train.py");
    let job = format!("dgl {inputs} --part-config data/synthetic.json");
    cluster
        .launch(&format!("{job} -l host1 -- python train.py"))
        .exits(1)
        .says("has 2 partition(s)");
    cluster
        .launch(&format!("{job} --stage-in {WEBHDFS}/x=data/x -- true"))
        .exits(1)
        .says("same place");
    cluster.launch(&format!("{job} --stage-in {HDFS}/x=x -- true")).exits(1).says("HADOOP_HOME");
    cluster
        .launch(&format!("{job} --dry-run -- python train.py"))
        .success()
        .says("[host1 stage-in 1]");
    assert!(!cluster.path("share/data").exists());
    cluster.launch(&format!("{job} -- python train.py")).success().says("hold the same weights");
}
