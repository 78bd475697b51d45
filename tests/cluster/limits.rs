//! Under `-l`, names, addresses and versions still come from the whole inventory.

use crate::site::{self, version_on};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_worker_joins_later_and_another_may_be_down() {
    let lab = site::with_stand_ins(3);
    let knows_all = "grep -c '^10.77.0.[123] host[123] ' /etc/hosts | grep -x 3";
    let untouched = "test ! -e /var/lib/distgl";
    lab.distgl(
        "setup -i hosts -l 10.77.0.1,10.77.0.2 -e dgl_version=1.1.3 -e pytorch_version=2.1.1",
    )
    .success();
    lab.on(2, knows_all).success();
    lab.on(3, untouched).success();

    lab.kill(2);
    site::publish(&lab, "networkx 3.3");
    lab.distgl("setup -i hosts -l 10.77.0.3 -e dgl_version=0.9.0")
        .exits(2)
        .says("all nodes must agree");
    lab.on(3, untouched).success();
    lab.distgl("setup -i hosts -l 10.77.0.3").success();
    lab.on(3, knows_all).success();
    assert_eq!(version_on(&lab, 3, "dgl"), "1.1.3");
    assert_eq!(version_on(&lab, 3, "networkx"), "3.2.1");
    lab.distgl("setup -i hosts -l master").unchanged();
    lab.distgl("setup -i hosts -T 3").exits(4);

    lab.start(2);
    lab.distgl("setup -i hosts").unchanged();

    lab.write("hosts", "[master]\n10.77.0.1\n[worker]\n10.77.0.3\n");
    lab.distgl("setup -i hosts").success();
    lab.on(1, "cat /etc/hosts /etc/ssh/ssh_known_hosts ~ubuntu/workspace/ip_config.txt")
        .never_says("10.77.0.2");
}
