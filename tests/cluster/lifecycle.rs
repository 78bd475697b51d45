//! The three commands on an ordinary cluster, and the same playbooks under real Ansible.

use crate::site::{self, boot_ids, on_all, snapshot, version_on};
use crate::support::Lab;

/// By the index's log, and to the master: neither to a worker nor to the controller.
#[track_caller]
fn assert_each_wheel_came_once(lab: &Lab) {
    let requests = lab.requests();
    let downloads: Vec<_> = requests.lines().filter(|line| line.contains(".whl ")).collect();
    assert!(downloads.iter().all(|line| line.starts_with("10.77.0.1 ")), "{downloads:#?}");
    let paths = downloads.iter().flat_map(|line| line.split(' ').find(|it| it.ends_with(".whl")));
    let mut projects: Vec<_> = paths.flat_map(|path| path.split('/').nth(2)).collect();
    projects.sort_unstable();
    let wanted =
        ["backport", "dgl", "networkx", "numpy", "ogb", "pip", "setuptools", "torch", "uv"];
    assert_eq!(projects, wanted, "{downloads:#?}");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn four_nodes_download_no_more_than_one() {
    let lab = site::with_stand_ins(4);
    lab.distgl("setup -i hosts").success();
    assert_eq!(version_on(&lab, 4, "torch"), "1.12.1");
    assert_each_wheel_came_once(&lab);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn setup_converges_and_restart_and_update_keep_it() {
    let lab = site::with_stand_ins(3);
    let fresh = snapshot(&lab, 3);
    let checked = lab.distgl("setup -i hosts --check --diff").success();
    assert!(checked.recap().values().all(|host| host.changed > 0), "{checked}");
    lab.distgl("setup -i hosts --check -e shared_workspace=false -e workspace=~/nfs").success();
    lab.distgl("restart -i hosts --check").success();
    assert_eq!(snapshot(&lab, 3), fresh);

    let boots = boot_ids(&lab, 3);
    lab.on(2, "apt-get update; apt-get install -y lab-hello=1.0; touch /run/reboot-required")
        .success();
    lab.distgl("setup -i hosts")
        .success()
        .says("The cluster is ready")
        .says("distgl launch dgl -i hosts");
    let rebooted: Vec<_> = boots.iter().zip(boot_ids(&lab, 3)).map(|(a, b)| *a != b).collect();
    assert_eq!(rebooted, [false, true, false]);
    lab.on(2, "dpkg-query -W lab-hello").says("2.0");

    for host in 1..=3 {
        assert_eq!(version_on(&lab, host, "dgl"), "0.9.0");
        assert_eq!(version_on(&lab, host, "numpy"), "1.26.4");
        let addresses = "for n in 1 2 3; do getent ahostsv4 host$n; done | cut -d' ' -f1 | uniq";
        assert_eq!(lab.on(host, addresses).stdout, "10.77.0.1\n10.77.0.2\n10.77.0.3\n");
        let hop = format!("ssh -oBatchMode=yes host{host} true && ssh 10.77.0.{host} hostname");
        lab.in_hub(&format!("ssh host1 '{hop}'")).success().says(&format!("host{host}"));
    }
    on_all(&lab, 3, "test $(readlink /usr/bin/python3) = python3.9");
    on_all(&lab, 3, "test -e /var/lib/systemd/linger/ubuntu");
    let shared = |name: &str| std::fs::read_to_string(lab.path("share").join(name)).unwrap();
    assert_eq!(shared("ip_config.txt"), "10.77.0.1\n10.77.0.2\n10.77.0.3\n");
    assert_eq!(shared("launch.py"), "# launcher of 0.9.0\n");
    assert_each_wheel_came_once(&lab);

    lab.distgl("setup -i hosts").unchanged();
    lab.distgl("setup -i hosts --check").unchanged();
    lab.distgl("update -i hosts").unchanged();
    lab.distgl("eject ejected").success();
    site::ansible_playbook(&lab, "-i hosts ejected/setup.yml").unchanged();

    let boots = boot_ids(&lab, 3);
    lab.distgl("restart -i hosts").success();
    assert!(boots.iter().zip(boot_ids(&lab, 3)).all(|(old, new)| *old != new));
    lab.distgl("update -i hosts").unchanged();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_lone_master_is_a_cluster_and_needs_no_launch_script() {
    let lab = site::with_stand_ins(1);
    lab.write("group_vars/all.yml", "apt_upgrade: false\n");
    lab.on(1, "apt-get update; apt-get install -y lab-hello=1.0").success();
    lab.distgl("setup -i hosts -e dgl_launch_script_url=http://10.77.0.254:9/launch.py")
        .success()
        .says("could not download launch.py");
    assert_eq!(version_on(&lab, 1, "torch"), "1.12.1");
    assert_each_wheel_came_once(&lab);
    lab.on(1, "dpkg-query -W lab-hello").says("1.0");
    lab.on(1, "test ! -e /usr/sbin/exportfs").success();

    lab.distgl("update -i hosts -e framework=pbg").success();
    assert_eq!(version_on(&lab, 1, "torchbiggraph"), "1.0.0");
    lab.in_hub("ssh host1 'python -c \"import dgl\"'").failure();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_machine_that_distgl_runs_on_is_not_rebooted() {
    // Without the boot id that the lab gives it, a light host shows the kernel's own.
    let lab = Lab::light(1);
    lab.on(1, "umount /proc/sys/kernel/random/boot_id").success();
    lab.distgl("restart -i hosts").unchanged().says("is the machine that distgl runs on");
}
