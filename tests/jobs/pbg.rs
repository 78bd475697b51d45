//! Real PyTorch-BigGraph, on the example.

use std::fs;

use crate::cluster::Cluster;
use crate::support::repository;

const WHEELS: &str = "dgl090+pbg";
const PBG: &str = "pbg --config pbg/config.py";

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
        (PBG.to_owned(), "graph/train is missing"),
    ] {
        cluster.launch(&flags).failure().says(cause).never_says("started");
    }
}
