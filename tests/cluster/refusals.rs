//! Bad input that only the nodes reveal. It is refused before any of them changes.
//!
//! Here, each case needs something that the survey saw. The rules are tested in tests/python.

use crate::site::{boot_ids, snapshot};
use crate::support::{Lab, eventually};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn bad_settings_change_nothing() {
    let lab = Lab::containers(2);
    lab.on(2, "mkdir /opt/full /opt/mine; touch /opt/full/thesis.tex /opt/mine/pyvenv.cfg")
        .success();
    lab.on(2, "mkdir /opt/mounted; mount -t tmpfs scratch /opt/mounted").success();
    lab.write("half.yml", "use_cifs: true\nmount_username: me\nmount_password: hunter22\n");
    lab.write("twice", "[master]\nhost1\n[worker]\n10.77.0.1\n");
    let (before, boots) = (snapshot(&lab, 2), boot_ids(&lab, 2));

    for (command, cause, fix) in [
        ("setup -e workspace=/opt/full", "(thesis.tex) that the NFS mount would hide", "move them"),
        ("setup -e workspace_path=/opt/mounted", "already a mount of scratch", "shared_workspace"),
        ("setup -e workspace=/home", "holds the home folder", "a folder of its own"),
        ("setup -u root", "NFS does not let root write", "another user"),
        ("setup -e virtualenv_path=/opt/mine", "not made by distgl", "another virtualenv_path"),
        ("update -e dgl_version=2.1.0", "not work with PyTorch 1.12.1", "pytorch_version=2.2.1"),
        ("restart -e half.yml", "without mount_src", "-e .secrets.yml"),
        ("setup -e python_executable=/opt/python", "cannot make a venv", "install it there"),
        ("setup -e cluster_address=10.77.0.1", "does not own its cluster_address", "10.77.0.2"),
        ("setup -l 10.77.0.2", "does not share this workspace yet", "without -l"),
    ] {
        let outcome = lab.distgl(&format!("{command} -i hosts"));
        outcome.exits(2).says(cause).says(fix).never_says("hunter22");
    }
    lab.distgl("setup -i twice").exits(2).says("both have the address 10.77.0.1");
    assert_eq!((snapshot(&lab, 2), boot_ids(&lab, 2)), (before, boots));
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_damaged_record_is_named_with_its_fix() {
    let lab = Lab::light(1);
    lab.on(1, "mkdir /var/lib/distgl; touch /var/lib/distgl/python.json").success();
    lab.distgl("setup -i hosts --tags network")
        .exits(2)
        .says("/var/lib/distgl/python.json is damaged")
        .says("delete it")
        .never_says("from_json");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_python_that_neither_apt_nor_uv_has_is_named_as_typed() {
    let lab = crate::site::with_options(1, "--wheels uv --python 3.9");
    lab.write("python.yml", "python_version: 3.10\n");
    lab.distgl("setup -i hosts -e python.yml")
        .exits(2)
        .says("a node lacks Python 3.10, and uv cannot download Python 3.10")
        .says("python_executable");
    lab.on(1, "test ! -e /home/ubuntu/venvs/dgl -a ! -e /var/lib/distgl/python.json").success();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_workspace_that_is_said_to_be_shared_must_be() {
    let lab = Lab::containers(2);
    lab.distgl("setup -i hosts --tags nfs -e shared_workspace=true").exits(2).says("is not shared");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_running_job_stops_all_three_commands_unless_forced() {
    let lab = Lab::up("container 2 --share /home/ubuntu/workspace");
    lab.write_shared("wait.py", "import time\nopen('started', 'w')\ntime.sleep(3000)\n");
    crate::site::on_all(&lab, 2, "python3 -m venv --without-pip /opt/venv");
    lab.distgl("launch torch -i hosts -e virtualenv_path=/opt/venv --detach -- python wait.py")
        .success();
    eventually("the job runs", || lab.path("share/started").exists());

    let boots = boot_ids(&lab, 2);
    for command in ["setup", "update", "restart"] {
        lab.distgl(&format!("{command} -i hosts -e shared_workspace=true"))
            .exits(2)
            .says("job 1 is running")
            .says("--force");
    }
    lab.distgl("setup -i hosts --tags network").success();
    assert_eq!(boot_ids(&lab, 2), boots);
    lab.distgl("restart -i hosts --force").success();
    assert_ne!(boot_ids(&lab, 2), boots);
}
