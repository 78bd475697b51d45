//! Debian 13, which stands for the newest Ubuntu: no Python 3.9 in apt, glibc 2.41, sudo-rs, no apt-key.

use crate::site::{self, on_all, version_on};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn debian_13_gets_uvs_python_and_the_nearest_versions_also_from_a_wheelhouse() {
    let lab = site::with_options(2, "--release trixie --python 3.9 --wheels tools --wheels uv");
    site::publish(&lab, "");
    lab.on(1, "sudo --version; command -v apt-key").says("sudo-rs").never_says("apt-key");
    lab.distgl("setup -i hosts -e pytorch_version=1.12.1 -e dgl_version=0.9.0")
        .exits(2)
        .says("set dgl_version=1.1.3 and pytorch_version=2.1.1");

    lab.distgl("setup -i hosts").success().says("glibc 2.41; taking torch==2.1.1, dgl==1.1.3");
    assert_eq!(version_on(&lab, 2, "dgl"), "1.1.3");
    lab.in_hub("ssh host2 python -V").says("Python 3.9.");
    assert_eq!(lab.requests().matches("/python.tar.gz").count(), 1);
    lab.distgl("setup -i hosts").unchanged().never_says("WARNING");

    site::fill_wheelhouse(&lab, "").success();
    on_all(&lab, 2, "rm -r /home/ubuntu/venvs /var/lib/distgl");
    let before = lab.requests().len();
    lab.distgl("setup -i hosts -e wheelhouse=wheels").success();
    assert_eq!(version_on(&lab, 2, "torch"), "2.1.1");
    let requests = lab.requests();
    assert!(requests[before..].lines().all(|line| !line.contains("GET") || line.contains("/apt")));
}
