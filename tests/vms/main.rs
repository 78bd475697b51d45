//! What needs a kernel of its own: NFS, CIFS and real reboots. Few scenarios, as VMs are slow.

#[path = "../support/mod.rs"]
mod support;

mod jobs;
mod slow;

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
