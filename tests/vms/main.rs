//! What needs a kernel of its own: NFS, CIFS and real reboots. Few scenarios, as VMs are slow.

#[path = "../support/mod.rs"]
mod support;

mod jobs;

use std::time::Duration;

use support::{HUB, Lab, Outcome};

/// A second worker would slow every step, and show nothing that one does not.
const VMS: &str = "vm 2 --samba";
const PATIENCE: Duration = Duration::from_secs(2400);

fn distgl(lab: &Lab, arguments: &str) -> Outcome {
    let arguments = format!("{arguments} -i hosts -T 120 --skip-tags python,dgl");
    lab.spawn(&arguments).wait_up_to(PATIENCE)
}

/// A file written on each node is read on the other, over a mount of this `kind`.
#[track_caller]
fn assert_shared(lab: &Lab, kind: &str, word: &str) {
    let path = "'work space'";
    let script = format!(
        r#"ssh host1 "echo {word} from master >{path}/there"
           ssh host2 "cat {path}/there && echo {word} from worker >{path}/back && stat -fc %T {path}/"
           ssh host1 "cat {path}/back && rm {path}/there {path}/back""#
    );
    let said = lab.in_hub(&script).success();
    said.says(&format!("{word} from master")).says(&format!("{word} from worker")).says(kind);
}

fn boot_ids(lab: &Lab) -> [String; 2] {
    [1, 2].map(|host| lab.on(host, "cat /proc/sys/kernel/random/boot_id").success().stdout)
}

#[track_caller]
fn restart(lab: &Lab, arguments: &str) -> Outcome {
    let before = boot_ids(lab);
    let outcome = distgl(lab, &format!("restart {arguments}")).success();
    assert!(before.iter().zip(boot_ids(lab)).all(|(old, new)| *old != new));
    outcome
}

#[test]
#[ignore = "needs the lab's VMs: run scripts/test"]
fn nfs_then_cifs_survive_restarts() {
    let lab = Lab::up(VMS);
    lab.write("place.yml", "workspace: ~/work space\n");

    let hosts = std::fs::read_to_string(lab.work("hosts")).unwrap();
    lab.write("hosts", format!("{hosts}10.77.0.3\n"));
    distgl(&lab, "setup -e place.yml -l !10.77.0.3").success();
    assert_shared(&lab, "nfs", "first");
    lab.on(1, "exportfs -v").says("10.77.0.3(").says(",root_squash").never_says("no_root_squash");

    lab.write("hosts", hosts);
    distgl(&lab, "setup").success();
    lab.on(1, "exportfs -v").says("10.77.0.2(").never_says("10.77.0.3");
    distgl(&lab, "update").unchanged();
    restart(&lab, "");
    assert_shared(&lab, "nfs", "second");
    jobs::assert_a_kill_for_memory_is_named(&lab);

    let password = std::fs::read_to_string(lab.path("smb_password")).unwrap();
    let secrets = serde_json::json!({
        "use_cifs": true,
        "mount_src": format!("//{HUB}/share"),
        "mount_username": "smbuser",
        "mount_password": password,
    });
    lab.write(".secrets.yml", serde_yaml::to_string(&secrets).unwrap());
    // Its start is what all ways of quoting it have in common.
    let trace = "p,a";
    distgl(&lab, "setup -e .secrets.yml -vvv --diff").success().never_says(trace);
    assert_shared(&lab, "smb", "third");
    assert_eq!(lab.on(1, "exportfs").success().stdout, "");

    let boots = boot_ids(&lab);
    distgl(&lab, "restart").exits(2).says("without mount_username, mount_password");
    assert_eq!(boot_ids(&lab), boots);
    restart(&lab, "-e .secrets.yml").never_says(trace);
    assert_shared(&lab, "smb", "fourth");

    lab.on(2, "umount '/home/ubuntu/work space'").success();
    distgl(&lab, "update -e .secrets.yml -e mount_password=mistyped")
        .exits(2)
        .says("Permission denied")
        .never_says("mistyped");
    distgl(&lab, "update -e .secrets.yml").success();
    assert_shared(&lab, "smb", "fifth");
    distgl(&lab, "update -e .secrets.yml").unchanged();

    lab.on(2, "cat /etc/fstab").never_says("work");
    let search = "grep -rlsD skip 's \\$HOM[E]' /etc /home/*/.[a-z]* /root /tmp /var/lib/distgl /var/log /run";
    for host in [1, 2] {
        assert_eq!(lab.on(host, search).stdout, "");
    }
}

/// Three hosts, and then two people, write to one file: the master on its disk, the workers over NFS.
#[test]
#[ignore = "needs the lab's VMs: run scripts/test"]
fn hosts_and_people_share_files_on_nfs_until_teardown() {
    let lab = Lab::up("vm 3");
    let moves_master = std::env::var_os("DISTGL_TEST_NEW_MASTER").is_some();
    let (server, client) = ("nfs-kernel-server", "nfs-common");
    lab.install_on_each(&[server, client, if moves_master { server } else { client }]);
    let before = lab.traces(3);
    lab.list_people(&["name: ada", "name: bob"]);
    distgl(&lab, "setup -e people.yml -e apt_upgrade=false").success();
    lab.on(3, "stat -fc %T ~ubuntu/workspace/").says("nfs");
    let play = "
- hosts: all
  gather_facts: false
  tasks:
    - ping:
    - lineinfile: {path: ~/workspace/list, line: '{{ inventory_hostname }} {{ item }}', create: true}
      loop: '{{ range(20) | list }}'
    - lineinfile: {path: ~/workspace/list, line: from all}";
    lab.write("edit.yml", play);
    distgl(&lab, "play edit.yml").success();
    let counted = "cd ~ubuntu/workspace; wc -l <list; sort -u list | wc -l; ls -A | grep -e '^.distgl-' -e '^.nfs'";
    assert_eq!(lab.on(1, counted).stdout, "61\n61\n");
    assert_people_share(&lab, "first");

    undo(&lab, "remove 10.77.0.3 -i hosts");
    lab.on(1, "exportfs -v").says("10.77.0.2(").never_says("10.77.0.3");
    if moves_master {
        move_master_to_host3(&lab);
    }
    undo(&lab, "teardown --yes -i hosts");
    lab.assert_traces_are(3, &before);
    lab.on(2, "test ! -e ~ubuntu/workspace").success();
    lab.on(1, "cat ~ubuntu/workspace/first/notes").says("ada\nbob\nubuntu\n");
}

fn undo(lab: &Lab, arguments: &str) {
    lab.spawn(&format!("{arguments} -T 120")).wait_up_to(PATIENCE).success();
}

#[track_caller]
fn assert_people_share(lab: &Lab, folder: &str) {
    let script = format!(
        r#"ssh ada@host2 "mkdir workspace/{folder} && echo ada >workspace/{folder}/notes"
           ssh bob@host3 "echo bob >>workspace/{folder}/notes"
           ssh host2 "echo ubuntu >>workspace/{folder}/notes; cat workspace/{folder}/notes""#
    );
    lab.in_hub(&script).success().says("ada\nbob\nubuntu\n");
}

/// The guide's recipe.
fn move_master_to_host3(lab: &Lab) {
    undo(lab, "pull . saved -i hosts -l master");
    std::fs::rename(lab.work("hosts"), lab.work("hosts.old")).unwrap();
    lab.write("hosts", "[master]\n10.77.0.3\n[worker]\n10.77.0.2\n");
    distgl(lab, "setup -e apt_upgrade=false").success();
    undo(lab, "push saved . -i hosts");
    undo(lab, "teardown --yes -i hosts.old -l master");
    lab.on(2, "cat ~ubuntu/workspace/first/notes; grep workspace /proc/mounts")
        .says("bob")
        .says("10.77.0.3:/home/ubuntu/workspace");
    assert_people_share(lab, "second");
}
