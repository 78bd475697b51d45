//! `launch dorylus`: the files, the start order and the success rule, with stand-ins for its servers.

use crate::cluster::Cluster;
use crate::support::WORKSPACE;

const JOB: &str = "dorylus --bin-dir ./build --dataset ./toy --layers 8,4,2 --epochs 3";
const COPIES: &str = "/home/ubuntu/.cache/distgl/dorylus";
const SERVER: &str = include_str!("programs/dorylus_server.py");
const FILES: [(&str, &str); 7] = [
    ("build/graphserver", SERVER),
    ("build/weightserver", SERVER),
    ("build/src/common/libcommon.so", "library"),
    ("toy/features.bsnap", "features"),
    ("toy/labels.bsnap", "labels"),
    ("toy/graph.bsnap", "edges"),
    ("toy/parts_2/graph.bsnap.parts", "parts"),
];

fn cluster() -> Cluster {
    let cluster = Cluster::new(3);
    cluster.write("inventory.ini", "[weight]\nhost1\n[graph]\nhost2\nhost3\n");
    cluster
}

/// As Dorylus prepares a dataset.
fn link_edges(folder: &std::path::Path) {
    std::os::unix::fs::symlink("../graph.bsnap", folder.join("toy/parts_2/graph.bsnap.edges"))
        .unwrap();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn files_reach_every_node_and_a_second_run_mends_them() {
    let cluster = cluster();
    FILES.iter().for_each(|(path, content)| cluster.write(path, content));
    link_edges(&cluster.work(""));
    cluster.launch(&format!("{JOB} --dry-run")).success().says("--MODE 2 --numlambdas 1");
    assert!(!cluster.path("share/.distgl").exists());

    cluster
        .launch(&format!("{JOB} --grace 300"))
        .success()
        .says("graph servers ['10.77.0.2', '10.77.0.3'], layers ['8', '4', '2']")
        .says("settings 1 1 1 GCN 0.01 0.02")
        .says("[host2 graph 0] node 0 read features labels edges parts library")
        .says("[host3 graph 1] node 1 read features labels edges parts library")
        .says("note: host3 graph 1 was killed by SIGABRT after it had finished")
        .says("note: host1 weight 0 was killed by SIGABRT after it had finished");
    for (path, content) in [
        ("graph/dshmachines", "ubuntu@10.77.0.2\nubuntu@10.77.0.3\n"),
        ("graph/layerconfig", "8\n4\n2\n"),
        ("graph/output_0", "result 0"),
        ("graph/output_1", "result 1"),
        ("weight/dshmachines", "ubuntu@10.77.0.1\n"),
        ("weight/output_0", ""),
    ] {
        assert_eq!(cluster.shared_file(&format!(".distgl/runs/1/{path}")), content);
    }
    cluster.on(1, &format!("ls -R {COPIES}")).success().never_says("toy").never_says("graphserver");

    // Both changes keep the size. The stand-in fails if its cache of the first run is still there.
    cluster.write("toy/labels.bsnap", "LABELS");
    cluster.on(3, &format!("printf damaged! >{COPIES}/datasets/toy/features.bsnap")).success();
    let second = cluster
        .launch(&format!("{JOB} --grace 1 --env ENDING=hang"))
        .success()
        .says("[host2 copy 0] 6 checked by hash, 1 copied")
        .says("[host3 copy 1] 6 checked by hash, 2 copied")
        .says("node 1 read features LABELS")
        .says("graph 1 was ended: it still ran 1 s after");
    assert_eq!(second.output().matches("uploading").count(), 1);
    assert_eq!(cluster.shared_file(".distgl/runs/2/graph/output_1"), "result 1");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_run_fails_without_its_last_epoch_or_its_output() {
    let cluster = cluster();
    FILES.iter().for_each(|(path, content)| cluster.write_shared(path, content));
    link_edges(&cluster.path("share"));
    cluster
        .launch(&format!("{JOB} --env ENDING=crash"))
        .exits(134)
        .says("graph 1 on host3 was killed by SIGABRT before it had finished")
        .says("node 1 read features labels edges parts library")
        .never_says("uploading");
    cluster
        .launch(&format!("{JOB} --env ENDING=no-output --base-port 21000"))
        .exits(134)
        .says(&format!("without writing {WORKSPACE}/.distgl/runs/2/graph/output_1"));
    let record = cluster.shared_file(".distgl/runs/2/run.json");
    assert!((21000..=21004).all(|port| record.contains(&format!("\"{port}\""))), "{record}");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn options_are_passed_on_and_impossible_jobs_refused() {
    let cluster = cluster();
    let plan = |flags: &str| cluster.launch(&format!("{JOB} --dry-run {flags}"));
    plan("").exits(1).says(&format!("the program {WORKSPACE}/./build/graphserver is missing"));
    FILES.iter().for_each(|(path, content)| cluster.write(path, content));
    link_edges(&cluster.work(""));

    plan("--lambdas 8 --pipeline --staleness 1 --target-accuracy 0.9")
        .success()
        .says("--MODE 0 --numlambdas 8 --pipeline 1 --staleness 1 ")
        .says("layerconfig . 1 0.9 0 GCN");
    plan("--gpu --pipeline").success().says("--MODE 1").says("Dorylus ignores --pipeline");
    plan("-l graph").exits(1).says("hosts is in [weight]");
    plan("-l host1,host2")
        .exits(1)
        .says("crash with a single graph node")
        .says("parts_1/graph.bsnap.edges is missing on this machine");
    let with_file = JOB.replace("--layers 8,4,2", "--dry-run --layerconfig toy.config");
    cluster.launch(&with_file).exits(1).says("toy.config is neither on this machine nor in");
    cluster.write_shared("toy.config", "8\n5\n2\n");
    cluster.launch(&with_file).success().says("layerconfig\n    8\n    5\n    2\n");
    cluster.write("toy.config", "\u{feff}8\r\n 6\r\n\r\n2");
    cluster.launch(&with_file).success().says("layerconfig\n    8\n    6\n    2\n");
    plan("--base-port 65531").exits(1).says("too high for 6 ports");
    cluster.launch("dorylus --bin-dir b --dataset d --layers 8").exits(1).says("two widths");
    cluster.write("inventory.ini", "[graph]\nhost1\n[weight]\nhost2\nhost3\n");
    plan("").exits(1).says("2 weight nodes are too many");
    cluster.write("inventory.ini", "[graph]\nhost1\n[weight]\nhost1\n");
    plan("").exits(1).says("host1 is in both [graph] and [weight]");
}
