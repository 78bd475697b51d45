//! Bad input that is refused before any login, and `eject`.

use std::fs;

use tempfile::TempDir;

use crate::support::{Outcome, distgl_in, repository};

const HOSTS: &str = "[master]\nnode1\n\n[worker]\nnode2\n";

/// `--list-tasks` runs every check that needs no node.
fn setup(inventory: &str, arguments: &str) -> Outcome {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("hosts"), inventory).unwrap();
    distgl_in(folder.path(), &format!("setup --list-tasks {arguments}"))
}

#[test]
fn an_inventory_of_the_wrong_shape_is_refused_with_its_fix() {
    for (inventory, cause, fix) in [
        ("", "no hosts", "[master]"),
        ("# nothing yet\n[master]\n[worker]\n", "no hosts", "[master]"),
        ("[worker]\na\n", "no master", "one host under [master]"),
        ("a\nb\n", "no master", "one host under [master]"),
        ("[master]\na\nb\n", "2 masters: a, b", "move the others to [worker]"),
        ("[Master]\na\n[worker]\nb\n", "`Master`", "did you mean `[master]`"),
        ("[master]\na\n[workers]\nb\n", "`workers`", "did you mean `[worker]`"),
        ("[master]\na\n[worker]\nb dgl_version=1.1.3\n", "differs between a and b", "[all:vars]"),
    ] {
        setup(inventory, "-i hosts").failure().says(cause).says(fix);
    }
}

#[test]
fn bad_arguments_are_refused_with_their_fix() {
    for (arguments, cause, fix) in [
        ("-i absent", "absent", "-i"),
        ("-i hosts -e .secrets.yml", "`.secrets.yml` does not exist", "YAML file"),
        ("-i hosts -e use_cifs=maybe", "not a boolean", "true or false"),
        ("-i hosts -e use_cifs=yes -e shared_workspace=yes", "both true", "keep `use_cifs`"),
        ("-i hosts -e mount_src=<YOUR_MOUNT_SOURCE>", "placeholder", "your own value"),
        ("-i hosts -e wheelhouse=wheels", "not a folder with wheels", "distgl wheelhouse wheels"),
        ("-i hosts -e python=3.9", "`python`", "`python_version`"),
        ("-i hosts -e reboot_timeout=5m", "not a number", "in seconds"),
        ("-i hosts --skip-tags pyhton", "`pyhton`", "did you mean `python`"),
    ] {
        setup(HOSTS, arguments).failure().says(cause).says(fix);
    }
}

/// The rules themselves are tested in tests/python. These cases show that each variable reaches them.
#[test]
fn settings_that_no_node_could_take_are_refused() {
    let cifs = "use_cifs=yes mount_username=me mount_password=hunter22";
    for (variables, cause) in [
        ("framework=jax", "framework is 'jax'"),
        ("dgl_version=2.1.0 pytorch_version=1.12.1", "set pytorch_version=2.2.1"),
        ("python_version=3.12 pytorch_version=1.12.1", "no build for Python 3.12"),
        ("dgl_version=2.4.0 pytorch_version=2.5.1", "set pytorch_version=2.4.0"),
        ("extra_pip_packages=--user", "holds '--user'"),
        ("workspace=work", "workspace is 'work'"),
        ("workspace_path=/{{base}} base=a:b", "workspace is '/a:b'"),
        ("workspace=/w virtualenv_path=/w/venv", "inside the workspace"),
        ("use_cifs=yes mount_src=//nas/a mount_username=me", "without mount_password;"),
        (&format!("{cifs} mount_src=nas"), "//server/share"),
        (&format!("{cifs} mount_ops=pass=x"), "mount_ops holds a user or password"),
        (&format!("{cifs} mount_domain=a,b"), "mount_domain holds a comma"),
    ] {
        setup(HOSTS, &format!("-i hosts -e '{variables}'"))
            .exits(2)
            .says(cause)
            .never_says("hunter22");
    }
}

#[test]
fn settings_that_the_nodes_may_make_right_are_left_to_them() {
    for arguments in [
        "-e dgl_version=2.1.0",
        "-e python_version=3.10 -e pytorch_version=1.12.1",
        "-e python_version=3.12 -e pytorch_version=1.12.1 -e python_executable=/opt/python",
        "-e use_cifs=yes -e shared_workspace={{later}}",
        "-e 'use_cifs=yes mount_username=me mount_password={{later}}'",
        "-e workspace={{workspace_path}}/deeper",
        "-e framework=jax --tags network",
    ] {
        setup(HOSTS, &format!("-i hosts {arguments}")).success();
    }
    setup(&format!("{HOSTS}odd workspace=work\n"), "-i hosts -l node1,node2").success();
}

#[test]
fn clusters_of_other_shapes_are_valid() {
    for inventory in [
        "[master]\na\n",
        "[master]\na\n[worker]\na\nb\n",
        "[compute]\na\nb\n[storage]\nc\n",
        "[graph]\na\n[weight]\nb\n",
        "[master]\na\n[workers]\nb\n[worker:children]\nworkers\n",
        &fs::read_to_string(repository("inventory.example")).unwrap(),
    ] {
        setup(inventory, "-i hosts").success().never_says("warning");
    }
}

#[test]
fn near_misses_get_a_warning() {
    setup(HOSTS, "-i hosts -e dgl_verison=1.1.3").success().says("did you mean `dgl_version`");
    let inventory = format!("{HOSTS}[all:vars]\nuse_cif=true\nmy_own_setting=1\n");
    setup(&inventory, "-i hosts").success().says("`use_cifs`").never_says("named `my_own");
    setup(&format!("stray\n{HOSTS}"), "-i hosts").success().says("stray is in no group");
}

#[test]
fn eject_writes_playbooks_that_run_and_keeps_edits() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("hosts"), HOSTS).unwrap();
    let distgl = |arguments: &str| distgl_in(folder.path(), arguments);
    distgl("eject out").success();
    distgl("eject out").success();
    for playbook in ["setup", "update", "restart"] {
        distgl(&format!("play -i hosts out/{playbook}.yml --list-tasks")).success().says("Survey");
    }

    let edited = folder.path().join("out/templates/hosts.j2");
    fs::write(&edited, "mine").unwrap();
    distgl("eject out").failure().says("hosts.j2 exists");
    assert_eq!(fs::read_to_string(edited).unwrap(), "mine");
}
