//! Three VMs, from the first `setup` to the teardown.

use crate::support::Lab;
use crate::{PATIENCE, distgl};

/// Three hosts, and then two people, write to one file: the master on its disk, the workers over NFS.
#[test]
#[ignore = "needs the lab's VMs: run scripts/test --all"]
fn hosts_and_people_share_files_on_nfs_until_teardown() {
    let lab = Lab::up("vm 3");
    let (server, client) = ("nfs-kernel-server", "nfs-common");
    lab.install_on_each(&[server, client, server]);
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
    move_master_to_host3(&lab);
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
