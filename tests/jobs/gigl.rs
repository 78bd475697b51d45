//! `launch gigl`: the layout of ranks, with real gloo groups.

use crate::cluster::Cluster;
use crate::support::WORKSPACE;

/// Neither the order of the groups nor that of the names is that of the ranks.
const GRAPH_STORE: &str = "[storage]\nhost1\n[compute]\nhost3\nhost2\n";

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn compute_ranks_come_first_and_all_masters_are_reached() {
    let cluster = Cluster::new(3);
    cluster.write("inventory.ini", GRAPH_STORE);
    cluster
        .launch("gigl --procs-per-node 2 --job-type inference --grace 300 -- env")
        .success()
        .says("host3: its host name host3 resolves to 127.0.1.1")
        .says("distgl setup --tags network")
        .says("[host3 rank 0] WORLD_SIZE=3")
        .says("[host2 rank 1] COMPUTE_CLUSTER_LOCAL_WORLD_SIZE=2")
        .says("[host1 rank 2] MASTER_ADDR=10.77.0.3")
        .says("[host1 rank 2] GIGL_JOB_TYPE=inference")
        .says("[host1 rank 2] CLOUD_ML_JOB_ID=distgl-10.77.0.3-1")
        .says(&format!("READINESS_URI={WORKSPACE}/.distgl/runs/1/graph-store-ready"));

    cluster.distgl("setup -i inventory.ini --tags network").success();
    cluster
        .launch(
            "gigl --grace 300 --storage-command 'python graph_store.py storage' \
             -- python -m graph_store compute",
        )
        .success()
        .never_says("warning")
        .says("[host3 rank 0] compute ranks [0, 1] met at tcp://10.77.0.3")
        .says("[host2 rank 1] compute ranks [0, 1] met at tcp://10.77.0.3")
        .says("[host1 rank 2] storage ranks [2] met at tcp://10.77.0.1");
    assert_eq!(cluster.shared_file(".distgl/runs/2/graph-store-ready"), "");

    cluster
        .launch("gigl --storage-command 'exit 7' -- sleep 9999")
        .exits(7)
        .says("rank 2 on host1");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_groups_decide_who_computes() {
    let cluster = Cluster::new(3);
    let plan = |inventory: &str, flags: &str| {
        cluster.write("inventory.ini", inventory);
        cluster.launch(&format!("gigl --dry-run {flags} -- true"))
    };
    let plain = "[worker]\nhost1\n[master]\nhost2\n";
    plan(plain, "")
        .success()
        .says("[host2 rank 0]")
        .says("[host1 rank 1]")
        .never_says("GIGL_GRAPH_STORE")
        .never_says("CLOUD_ML_JOB_ID");
    plan(plain, "--procs-per-node 2").exits(1).says("GiGL ignores").says("local_world_size");
    plan(plain, "--storage-command true").exits(1).says("hosts is in [storage]");
    plan("[master]\nhost1\n[compute]\nhost2\n[storage]\nhost3\n", "")
        .success()
        .says("host1 takes no part")
        .says("[host2 rank 0]")
        .never_says("workerpool1");
    plan(GRAPH_STORE, "-l storage").exits(1).says("hosts is in [compute]");
    plan("[compute]\nhost1\n[storage]\nhost1\n", "").exits(1).says("host1 is in both");
    cluster.write("inventory.ini", GRAPH_STORE);
    cluster
        .launch("gigl --storage-command 'python absent.py' -- true")
        .exits(1)
        .says(&format!("host1: the script {WORKSPACE}/absent.py is missing"));
}
