//! Settings are remembered for each user and venv.

use crate::site;
use crate::support::HUB;

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn each_user_and_venv_keeps_its_settings_and_a_newcomer_gets_the_clusters() {
    let lab = site::with_stand_ins(1);
    lab.add_user(1, "ada");
    let setup = |flags: &str| lab.distgl(&format!("setup -i hosts --tags python {flags}"));
    let torch_in = |venv: &str| lab.on(1, &format!("ls -d {venv}/lib/*/site-packages/torch-*"));
    let (newer, older) = (
        "-e dgl_version=1.1.3 -e pytorch_version=2.1.1",
        "-e dgl_version=0.9.0 -e pytorch_version=1.12.1",
    );

    let secret = format!(
        "-e pip_index_url=http://me:ZEBRA22@{HUB}/simple \
         -e dgl_launch_script_url=http://{HUB}/launch.py?token=ZEBRA23"
    );
    setup(&format!("{newer} {secret}")).success();
    setup("-u ada").success();
    torch_in("~ada/venvs/dgl").says("torch-2.1.1");
    lab.on(1, "su ada -c 'grep -rs ZEBRA /var/lib/distgl'").never_says("ZEBRA");
    setup(&format!("-u ada {older}")).success();
    setup(&secret).unchanged();
    setup("-u ada -e virtualenv_path=/home/ubuntu/venvs/dgl").exits(2).says("is ubuntu's venv");

    setup(&format!("-e virtualenv_path=~/venvs/b {older}")).success();
    setup("").unchanged();
    setup("-e virtualenv_path=/home/ubuntu/venvs/dgl/").success();
    torch_in("~ubuntu/venvs/dgl").says("torch-2.1.1");
    torch_in("~ubuntu/venvs/b").says("torch-1.12.1");
}
