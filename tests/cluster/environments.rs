//! Changing versions, failing at it, and installing without an index.

use crate::site::{self, on_all, version_on};
use crate::support::{Signal, eventually};

const NEWER: &str = "-e dgl_version=1.1.3 -e pytorch_version=2.1.1";
const STORE: &str = "/home/ubuntu/venvs/.dgl.distgl";

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn update_switches_all_nodes_or_none() {
    let lab = site::with_stand_ins(3);
    let versions = || (1..=3).map(|host| version_on(&lab, host, "dgl")).collect::<Vec<_>>();
    lab.distgl("setup -i hosts").success();

    lab.distgl("update -i hosts -e dgl_version=0.9.7").exits(2).says("no version of dgl==0.9.7");
    lab.distgl("update -i hosts -e dgl_version=0.9.1")
        .exits(2)
        .says("Illegal instruction on host3")
        .says("the old one stays in use");
    assert_eq!(versions(), ["0.9.0"; 3]);

    let killed = lab.spawn(&format!("update -i hosts {NEWER}"));
    let is_building = format!("ls {STORE}/inbox-1/dgl-1.1.3*");
    eventually("the new wheels arrive", || lab.on(2, &is_building).code == 0);
    killed.signal(Signal::KILL);
    killed.wait();
    assert_eq!(versions(), ["0.9.0"; 3]);

    lab.write_shared("old/g.json", r#"{"graph_name": "g", "num_parts": 3, "etypes": {"_E": 0}}"#);
    lab.write_shared(
        "new/g.json",
        r#"{"graph_name": "g", "num_parts": 3, "etypes": {"_N:_E:_N": 0}}"#,
    );
    lab.distgl(&format!("update -i hosts {NEWER}"))
        .success()
        .says("old/g.json were written by another DGL")
        .never_says("new/g.json");
    assert_eq!(versions(), ["1.1.3"; 3]);
    lab.on(1, "cat /home/ubuntu/workspace/launch.py").says("launcher of 1.1.3");
    assert_eq!(on_all(&lab, 3, &format!("ls {STORE} | grep -cvxE 'lock|wheels'")), ["1\n"; 3]);
    assert_eq!(lab.requests().matches("/networkx-3.2.1-py3-none-any.whl ").count(), 1);

    // Neither a run without the flags nor a newer release on the index moves anything.
    site::publish(&lab, "networkx 3.3");
    lab.distgl("update -i hosts").unchanged();

    lab.on(2, "rm /home/ubuntu/venvs/dgl/lib/*/site-packages/dgl/nn.py").success();
    lab.distgl("setup -i hosts").success().says("needs rebuilding");
    lab.in_hub("ssh host2 'python -c \"import dgl.nn\"'").success();
    assert_eq!(version_on(&lab, 2, "networkx"), "3.2.1");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_wheelhouse_serves_nodes_that_reach_no_index() {
    let lab = site::with_stand_ins(2);
    // This hub offers no Python, and these nodes need none.
    site::fill_wheelhouse(&lab, "")
        .success()
        .says("serves only nodes whose apt has python3.9-venv");
    // ogb's stand-in needs this only under the nodes' Python.
    assert!(lab.work("wheels/backport-1.0-py3-none-any.whl").exists());

    let before = lab.requests().len();
    lab.distgl("setup -i hosts -e wheelhouse=wheels -e dgl_version=0.9.1")
        .exits(2)
        .says("fill the wheelhouse");
    lab.distgl("setup -i hosts -e wheelhouse=wheels").success();
    assert_eq!(version_on(&lab, 2, "dgl"), "0.9.0");
    lab.on(2, "cat /home/ubuntu/workspace/launch.py").says("launcher of 0.9.0");
    let requests = lab.requests();
    assert!(requests[before..].lines().all(|line| !line.contains("GET") || line.contains("/apt")));
    lab.distgl("setup -i hosts -e wheelhouse=wheels").unchanged();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_master_downloads_while_apt_works_and_not_after_the_run() {
    let lab = site::with_stand_ins(2);
    let hook = r#"DPkg::Pre-Invoke {"until [ -e /tmp/go ]; do sleep 0.1; done";};"#;
    lab.on(1, &format!("echo '{hook}' >/etc/apt/apt.conf.d/99slow")).success();
    let has_resolved = || lab.on(1, &format!("ls {STORE}/wheels/pylock-*")).code == 0;
    let has_head_start = || lab.on(1, "ls -l /proc/*/fd 2>&1 | grep head-start").code == 0;

    let killed = lab.spawn("setup -i hosts");
    eventually("the master has resolved", has_resolved);
    assert!(has_head_start());
    killed.signal(Signal::KILL);
    killed.wait();
    eventually("its process has ended", || !has_head_start());

    lab.on(1, &format!("rm {STORE}/wheels/*")).success();
    let before = lab.requests().len();
    let setup = lab.spawn("setup -i hosts");
    eventually("the master has resolved again", has_resolved);
    lab.on(1, "touch /tmp/go").success();
    setup.wait().success();
    assert_eq!(lab.requests()[before..].matches("GET /simple/networkx/ ").count(), 1);
    assert_eq!(version_on(&lab, 2, "networkx"), "3.2.1");
    assert!(!has_head_start());
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn workers_pass_the_wheels_on_and_ssh_serves_those_behind_a_broken_link() {
    let lab = site::with_stand_ins(3);
    let number = |script: &str| lab.on(1, script).success().stdout.trim().parse::<f64>().unwrap();
    let copies_sent = || {
        number("cat /sys/class/net/eth0/statistics/tx_bytes")
            / number(&format!("cat {STORE}/wheels/* | wc -c"))
    };
    lab.on(2, "sed -i '1i echo hello' /home/ubuntu/.bashrc").success();
    lab.distgl("setup -i hosts").success();
    assert_eq!(copies_sent().round(), 1.0);

    lab.on(2, "ip route add prohibit 10.77.0.3").success();
    lab.distgl(&format!("update -i hosts {NEWER}")).success().never_says("cannot send");
    assert_eq!(copies_sent().round(), 3.0);
    assert_eq!(version_on(&lab, 3, "dgl"), "1.1.3");
    let by_workers = |line: &&str| line.starts_with("10.77.0.") && !line.starts_with("10.77.0.1 ");
    assert!(!lab.requests().lines().filter(by_workers).any(|line| line.contains("/simple")));
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn workers_download_the_masters_versions_if_it_cannot_log_in() {
    let lab = site::with_stand_ins(2);
    lab.distgl("setup -i hosts --tags python -e extra_pip_packages=networkx>=3,<4,ogb")
        .success()
        .says("cannot send wheels to 10.77.0.2");
    assert_eq!(version_on(&lab, 2, "networkx"), "3.2.1");
    assert_eq!(version_on(&lab, 2, "ogb"), "1.3.6");

    // The same name and version, with other content.
    lab.on(2, &format!("rm -r {STORE}/env-*")).success();
    lab.in_hub("echo >>../www/simple/ogb/ogb-1.3.6-py3-none-any.whl").success();
    lab.distgl("setup -i hosts --tags python").exits(2).says("do not have the master's ogb-1.3.6");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_master_builds_source_packages_and_each_package_must_import() {
    let lab = site::with_stand_ins(2);
    lab.in_hub("rm ../www/simple/setuptools/setuptools-79*").success();
    let setup = "import setuptools, torch\n\
                 setuptools.setup(name='add-on', version='1.0', py_modules=['plugin'])";
    for (name, script) in [("add-on", setup), ("unbuilt", "raise SystemExit('gcc is missing')")] {
        lab.write(&format!("{name}-1.0/setup.py"), script);
        lab.write(&format!("{name}-1.0/plugin.py"), "__version__ = 'built'");
        let folder = format!("../www/simple/{name}");
        lab.in_hub(&format!("mkdir {folder}; tar czf {folder}/{name}-1.0.tar.gz {name}-1.0"))
            .success();
    }
    lab.distgl("setup -i hosts -e extra_pip_packages=add-on").success();
    assert_eq!(version_on(&lab, 2, "plugin"), "built");
    assert!(
        !lab.requests().lines().any(|it| it.starts_with("10.77.0.2 ") && it.contains("/simple"))
    );
    lab.in_hub("ssh host2 pip freeze").says("torch==1.12.1").never_says("file:").never_says("uv=");

    lab.distgl("update -i hosts -e extra_pip_packages=unbuilt").exits(2).says("gcc is missing");
    lab.distgl("update -i hosts -e extra_pip_packages=broken")
        .exits(2)
        .says("`import broken` fails: OSError: libmissing.so")
        .says("the old one stays in use");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_requirements_file_adds_to_the_venv_and_is_remembered() {
    let lab = site::with_stand_ins(2);
    lab.in_hub("rm ../www/simple/setuptools/setuptools-79*").success();
    site::publish(&lab, "einops 0.8");
    lab.write(
        "own/setup.py",
        "import setuptools; setuptools.setup(name='own', py_modules=['own'])",
    );
    lab.write("own/own.py", "__version__ = 'local'");
    lab.write("base.txt", "torch==2.1.1\ndgl==1.1.3\neinops\n");
    lab.write("needs.txt", "-r base.txt\n./own\n");
    lab.distgl("setup -i hosts -e requirements=absent.txt").exits(2).says("absent.txt");
    lab.distgl("setup -i hosts -e requirements=needs.txt").success();
    assert_eq!(version_on(&lab, 2, "torch"), "2.1.1");
    assert_eq!(version_on(&lab, 2, "own"), "local");
    lab.distgl("update -i hosts").unchanged();
    lab.distgl("env sync dgl -i hosts -r needs.txt").exits(1).says("is the venv of `distgl setup`");
    lab.distgl("env export dgl -i hosts").success().says("name = \"einops\"");
    lab.write("gnn.txt", "torch\nnumpy");
    lab.distgl("env sync gnn -i hosts -r gnn.txt").success();
    lab.distgl("doctor -i hosts --venv gnn --json").says("took a training step for torch");
    lab.distgl("doctor -i hosts --venv absent").says("distgl env sync -i hosts absent");

    lab.distgl("eject ejected").success();
    lab.write("own/own.py", "__version__ = 'edited'");
    let flags = "-i hosts ejected/setup.yml --tags python -e requirements=needs.txt";
    site::ansible_playbook(&lab, flags).success();
    lab.distgl("update -i hosts -e extra_pip_packages=").success();
    assert_eq!(version_on(&lab, 2, "own"), "edited");

    lab.distgl("update -i hosts -e requirements=").success();
    lab.in_hub("ssh host2 pip freeze").says("dgl==1.1.3").never_says("einops");
    site::fill_wheelhouse(&lab, "-e requirements=base.txt").success();
    lab.distgl("update -i hosts -e requirements=base.txt -e wheelhouse=wheels").success();
    assert_eq!(version_on(&lab, 2, "einops"), "0.8");
}
