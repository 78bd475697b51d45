//! One process for each card, with a stand-in for nvidia-smi. The ranks compute on the CPU.

use crate::cluster::Cluster;

const DRIVER: &str = "580.178.04";

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn nodes_with_different_numbers_of_cards_train_together() {
    let cluster = Cluster::new(2);
    cluster.plug_cards(1, 1, DRIVER);
    cluster.plug_cards(2, 2, DRIVER);
    let outcome = cluster.launch("torch --procs-per-node gpu -- python ddp.py").success();
    assert_eq!(outcome.stdout.matches("converged among 3").count(), 3, "{outcome}");
    cluster
        .launch("dgl --trainers gpu --part-config g.json -- true")
        .exits(1)
        .says("host1 has 1, host2 has 2");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn only_visible_cards_count_and_a_node_with_none_is_refused() {
    let cluster = Cluster::new(2);
    let launch = |flags: &str| {
        cluster.launch(&format!("torch --procs-per-node gpu {flags} -- 'echo of $WORLD_SIZE.'"))
    };
    cluster.plug_cards(1, 4, DRIVER);
    launch("").exits(1).says("host2 cannot run a process for each card: it has no NVIDIA card");
    cluster.fake_nvidia_smi(2, "#!/bin/sh\necho No devices were found; exit 6");
    launch("").exits(1).says("nvidia-smi fails: No devices were found");
    cluster.launch("torch -- true").success();

    cluster.on(1, "echo CUDA_VISIBLE_DEVICES=0,1,3 >>/etc/environment").success();
    launch("-l host1").success().says("[host1 rank 2] of 3.");
    launch("-l host1 --env CUDA_VISIBLE_DEVICES=GPU-2").success().says("[host1 rank 0] of 1.");
    launch("-l host1 --env CUDA_VISIBLE_DEVICES=").exits(1).says("leaves none of its 4");
}
