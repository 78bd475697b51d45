//! `./hosts`, `procs_per_node`, `stop` with several runs, and `distgl ssh`.

use crate::cluster::Cluster;
use crate::support::{DISTGL, WORKSPACE, eventually};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_days_work_needs_no_inventory_flag() {
    let cluster = Cluster::new(2);
    cluster.write("hosts", "[master]\nhost1 procs_per_node=2\n[worker]\nhost2\n");
    let launch = |flags: &str| {
        cluster.distgl(&format!("launch torch {flags} -- 'echo of $WORLD_SIZE; sleep 9999'"))
    };
    launch("--dry-run").success().says("[host1 rank 1]").says("[host2 rank 2]");
    launch("--dry-run --procs-per-node 1").success().says("[host2 rank 1]");
    launch("-e procs_per_node=many").exits(1).says("host2: procs_per_node is `many`");
    cluster
        .distgl("launch dgl --part-config g.json -- true")
        .exits(1)
        .says("host1 has 2, host2 has 1");
    for _ in 1..=3 {
        launch("--detach").success();
    }
    let stopped = cluster.distgl("stop 3 1 7 1").exits(1).says("there is no run 7");
    stopped.says("stopped run 1").says("stopped run 3");
    cluster.distgl("logs 2").says("[host2 rank 2] of 3");
    cluster.distgl("stop").success().says("stopped run 2");
    cluster.assert_nothing_is_left();

    let show = r#"echo "at $HOSTNAME:$PWD $(command -v python)"; exit 7"#;
    let expected = format!("at host2:{WORKSPACE} /home/ubuntu/venvs/dgl/bin/python");
    cluster.write("typed", format!("{show}\n"));
    cluster.distgl(&format!("ssh host2 -- '{show}'")).exits(7).says(&expected);
    cluster.in_hub(&format!("{DISTGL} ssh host2 <typed")).exits(7).says(&expected);
    let on_terminal = format!("script -qec '{DISTGL} ssh host2' /dev/null <typed");
    cluster.in_hub(&on_terminal).exits(7).says(&expected).says("(dgl) ");
    cluster.distgl("ssh host3").exits(1).says("the nodes are host1, host2");
    cluster.distgl("ssh --venv none").exits(1).says("has no bin/python");
    cluster.on(2, "! ls /tmp/distgl-shell-*").success();

    cluster.write_shared("board.txt", "loss 0.1");
    let _server = cluster
        .spawn_on(2, &format!("cd {WORKSPACE}; exec python3 -m http.server -b 127.0.0.1 6006"));
    let mut forwarding = cluster.spawn("ssh host2 -L 7006:6006");
    forwarding.wait_for("Ctrl-C ends");
    let fetch =
        "import urllib.request as r; print(r.urlopen('http://127.0.0.1:7006/board.txt').read())";
    let fetch = || cluster.in_hub(&format!("no_proxy='*' python3 -c \"{fetch}\"")).output();
    eventually("the port is forwarded", || fetch().contains("loss 0.1"));
    cluster.distgl("ssh -L 7006").exits(1).says("Address already in use");
    forwarding.ctrl_c();
    forwarding.wait().exits(99);
    assert!(fetch().contains("refused"));
}
