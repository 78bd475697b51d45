//! The real PyTorch and DGL: after `setup`, a job trains across the nodes.

use crate::site::{self, version_on};
use crate::support::{Lab, repository};

#[track_caller]
fn train(lab: &Lab, data: &str) {
    let partition = format!("cd workspace && python partition.py --parts 3 --out {data}");
    lab.in_hub(&format!("ssh host1 '{partition}'")).success();
    let launch = format!("launch dgl -i hosts --part-config {data}/synthetic.json");
    lab.distgl(&format!("{launch} -- python train.py")).success().says("loss");
}

/// `DISTGL_TEST_UPDATE=1` adds the move to DGL 1.1.3, whose PyTorch takes several GB on each node.
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_default_versions_train_on_three_nodes() {
    let updates = std::env::var_os("DISTGL_TEST_UPDATE").is_some();
    let lab =
        site::with_wheels(3, if updates { "tools uv dgl090 dgl113" } else { "tools uv dgl090" });
    for script in ["partition.py", "train.py"] {
        lab.write_shared(
            script,
            std::fs::read(repository("examples/graphsage").join(script)).unwrap(),
        );
    }
    lab.distgl("setup -i hosts").success();
    assert!(version_on(&lab, 3, "torch").starts_with("1.12.1"));
    lab.on(3, "cat /home/ubuntu/venvs/dgl/lib/*/site-packages/torch-*/INSTALLER").says("uv");
    train(&lab, "data");

    if updates {
        lab.distgl("update -i hosts -e dgl_version=1.1.3 -e pytorch_version=2.1.1")
            .success()
            .says("data/synthetic.json were written by another DGL");
        assert_eq!(version_on(&lab, 3, "dgl"), "1.1.3");
        train(&lab, "data113");
    }
}
