//! `distgl partition`, with real DGL and pandas.

use std::fs;

use crate::cluster::Cluster;
use crate::support::{Outcome, WORKSPACE};

const EXAMPLE: &str = "edges.csv --features x.npy --labels y.npy --name synthetic";

#[track_caller]
fn python(cluster: &Cluster, arguments: &str) -> Outcome {
    let command = format!("cd {WORKSPACE}; ~/venvs/dgl/bin/python -B {arguments}");
    cluster.in_hub(&format!("ssh host1 '{command}'")).success()
}

#[track_caller]
fn partition(cluster: &Cluster, arguments: &str) -> Outcome {
    cluster.manage(&format!("partition {arguments}"))
}

fn names_in(cluster: &Cluster, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(cluster.path("share").join(folder)).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn an_edge_list_becomes_parts_that_hold_its_edges_and_features() {
    let cluster = Cluster::new(2);
    python(&cluster, "edge_list.py");
    let made = partition(&cluster, EXAMPLE).success().says("6,000 nodes, 30,000 edges");
    let checked = python(&cluster, "check_parts.py").stdout;
    let cut = checked.rsplit_once("cut=").unwrap().1.trim();
    let total = made.stdout.lines().find(|line| line.contains("] all ")).unwrap();
    assert!(total.contains(cut) && cut != "0.0%", "{cut}\n{made}");
    python(&cluster, "read_graphs.py .distgl/runs/1");

    let config = cluster.shared_file("data/synthetic.json");
    cluster.write_shared("bad.csv", "1,2\n2,3\n3;1\n");
    // A file with holes, so that its ten billion edges take no room.
    python(
        &cluster,
        r#"-c "import numpy; numpy.lib.format.open_memmap(\"huge.npy\", \"w+\", int, (10**10, 2))""#,
    );
    for (arguments, cause) in [
        ("absent.csv", "absent.csv is missing"),
        ("bad.csv --name synthetic", "bad.csv, line 3"),
        ("huge.npy --name synthetic --on host2", "GiB of memory, and this node has"),
        ("edges.csv", "data/synthetic.json has its parts in this folder"),
    ] {
        partition(&cluster, arguments).exits(1).says(cause).never_says("Traceback");
    }
    assert_eq!(cluster.shared_file("data/synthetic.json"), config);
    cluster.assert_nothing_is_left();
}

mod slow {
    use super::*;
    use crate::support::eventually;

    #[test]
    #[ignore = "needs the lab: run scripts/test"]
    fn a_killed_run_leaves_the_earlier_partition_and_the_next_one_trains() {
        let cluster = Cluster::new(2);
        python(&cluster, "edge_list.py");
        partition(&cluster, &format!("{EXAMPLE} --parts 3")).success();
        let config = cluster.shared_file("data/synthetic.json");

        let stall = "import dgl, time\n\
                     dgl.distributed.partition.save_graphs = lambda *_, **__: time.sleep(9999)";
        cluster.write_shared("stall/sitecustomize.py", stall);
        let flags = format!("-i inventory.ini --env PYTHONPATH={WORKSPACE}/stall");
        let job = cluster.spawn(&format!("partition {EXAMPLE} {flags}"));
        eventually("it writes", || names_in(&cluster, "data")[0].starts_with(".distgl-partition"));
        partition(&cluster, EXAMPLE).exits(1).says("would collide");
        cluster.kill_process(1, "DISTGL_RUN=2");
        job.wait().exits(137);
        assert_eq!(cluster.shared_file("data/synthetic.json"), config);

        let flags = "--undirected --balance-train --balance-edges";
        partition(&cluster, &format!("{EXAMPLE} {flags}")).success();
        cluster.manage("rerun 3").success();
        let files = ["part0", "part1", "synthetic.ids.csv", "synthetic.json"];
        assert_eq!(names_in(&cluster, "data"), files);
        cluster.launch("dgl --part-config data/synthetic.json -- python train.py").success();
    }

    #[test]
    #[ignore = "needs the lab: run scripts/test"]
    fn parquet_saved_graphs_and_ogb_datasets_are_read() {
        let cluster = Cluster::with_venv(2, "dgl090+arrow");
        python(&cluster, "edge_list.py");
        python(&cluster, "other_graphs.py");
        let cases = [
            (
                "edges.parquet --features x.parquet --labels y.csv",
                "30,000 edges, node data: feat, label",
            ),
            ("plain.bin --method random --split 0.5,0.25,0.25", "3,000 in train_mask"),
            ("mixed.dgl", "6,100 nodes, 60,000 edges"),
            ("ogbn-arxiv", "feat, label, test_mask, train_mask, val_mask, year"),
            ("dataset/ogbl_ddi --parts 1", "6,000 nodes, 60,000 edges"),
        ];
        for (number, (arguments, summary)) in cases.into_iter().enumerate() {
            let place = format!("--name synthetic --out out{number}");
            partition(&cluster, &format!("{arguments} {place}")).success().says(summary);
        }
        let classes = "label,class\n0,ant\n1,bee\n2,cat\n3,dog\n";
        assert_eq!(cluster.shared_file("out0/synthetic.classes.csv"), classes);
        assert!(cluster.shared_file("out0/synthetic.ids.csv").contains(",user 5999\n"));
        assert_eq!(cluster.shared_file("out2/synthetic.ids.csv").matches(",page\n").count(), 100);
        for out in ["out0", "out3"] {
            let job =
                format!("dgl --part-config {out}/synthetic.json -- python train.py --epochs 2");
            cluster.launch(&job).success();
        }
    }
}
