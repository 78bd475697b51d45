//! Which source each package comes from.

use crate::site::{self, version_on};
use crate::support::HUB;

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_named_source_gives_torch_alone_and_never_falls_back() {
    let lab = site::with_stand_ins(1);
    let setup = |flags: &str| lab.distgl(&format!("setup -i hosts --tags python {flags}"));
    for build in ["cpu", "cu116"] {
        site::publish_in(&lab, &format!("files/{build}"), &format!("torch 1.12.1+{build}"));
        site::publish_in(&lab, &format!("files/{build}"), "networkx 99.0");
        setup(&format!("-e pytorch_index_url=http://ada:ZEBRA22@{HUB}/files/{build}"))
            .success()
            .never_says("ZEBRA");
        assert_eq!(version_on(&lab, 1, "torch"), format!("1.12.1+{build}"));
        assert_eq!(version_on(&lab, 1, "networkx"), "3.2.1");
    }
    let source = format!("-e pytorch_index_url=http://ada:ZEBRA22@{HUB}/files/cu116");
    setup(&source).unchanged();
    lab.on(1, "grep -r ZEBRA /home/ubuntu/venvs").exits(1);

    setup(&format!("{source} -e pytorch_version=2.1.1"))
        .exits(2)
        .says("does not give torch==2.1.1")
        .never_says("ZEBRA");
    setup(&format!("-e pytorch_index_url=http://{HUB}:9/cpu")).exits(2).says("Connection refused");
    setup(&format!("-e dgl_find_links_url=http://{HUB}/none")).exits(2).says("404");
    assert_eq!(version_on(&lab, 1, "torch"), "1.12.1+cu116");

    lab.in_hub("rm -r ../www/simple/uv").success();
    lab.on(1, "rm /home/ubuntu/venvs/.dgl.distgl/wheels/uv-*").success();
    setup("-e pytorch_index_url=").exits(2).says("cannot get uv").says("404");
}
