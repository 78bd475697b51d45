//! The node code under the oldest Pythons that are promised: 3.8 for a cluster, and 3.6 for playbooks.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::support::tools::python;
use crate::support::{HUB, Lab, Running, WORKSPACE, repository};

/// The folders of `src/` whose scripts no playbook loads. Those of any other folder must suit 3.6.
const CLUSTER_FOLDERS: [&str; 5] = ["doctor", "jobs", "nodes", "provision", "transfer"];

/// Compiles each file, by the grammar of the minor version that comes first.
const COMPILE: &str = "
import ast, sys
minor = int(sys.argv[1])
for path in sys.argv[2:]:
    source = open(path, encoding='utf-8').read()
    compile(ast.parse(source, path, feature_version=(3, minor)), path, 'exec')
    assert minor > 6 or 'from __future__ import annotations' not in source, path";

fn scripts_under(folder: &str) -> Vec<PathBuf> {
    let found = glob::glob(repository(folder).join("**/*.py").to_str().unwrap()).unwrap();
    found.map(|path| path.unwrap().strip_prefix(repository("")).unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_compile(minor: &str, scripts: &[PathBuf]) {
    assert!(!scripts.is_empty());
    let mut command = Command::new(python("3.8").join("bin/python3.8"));
    command.args(["-I", "-c", COMPILE, minor]).args(scripts).current_dir(repository(""));
    Running::start(&mut command).wait().success();
}

/// Two hosts, each with this version as its `python3`. apt's own scripts keep Debian's Python.
fn lab_with(versions: [&str; 2], options: &str) -> Lab {
    let bind = |version| format!("--bind {}:/opt/python{version}", python(version).display());
    let binds: BTreeSet<_> = versions.into_iter().map(bind).collect();
    let binds = Vec::from_iter(binds).join(" ");
    let lab = Lab::up(&format!("light 2 --share {WORKSPACE} {binds} {options}"));
    for (host, version) in (1..).zip(versions) {
        let switch = format!(
            "sed -i '1s|/usr/bin/python3$|&.9|' /usr/bin/py3{{clean,compile,versions}}
             ln -sf /opt/python{version}/bin/python{version} /usr/bin/python3
             printf '127.0.0.1 localhost\n10.77.0.1 host1\n10.77.0.2 host2\n' >/etc/hosts"
        );
        lab.on(host, &switch).success();
        lab.write(&format!("host_vars/host{host}.yml"), format!("expected_python: '{version}'"));
    }
    lab.write("ansible.cfg", "[defaults]\ninventory = inventory.ini\n");
    lab
}

#[test]
#[ignore = "fetches a Python: run scripts/test"]
fn what_playbooks_load_has_the_syntax_of_3_6() {
    let mut scripts = scripts_under("src");
    scripts.retain(|path| !CLUSTER_FOLDERS.iter().any(|it| path.starts_with(format!("src/{it}"))));
    assert_compile("6", &scripts);
}

#[test]
#[ignore = "fetches a Python: run scripts/test"]
fn all_node_scripts_have_the_syntax_of_3_8() {
    assert_compile("8", &[scripts_under("src"), scripts_under("playbooks")].concat());
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn modules_run_under_the_oldest_pythons() {
    // Only micromamba can fetch a 3.6.
    let has_micromamba = Command::new("micromamba").arg("--version").output().is_ok();
    let lab = lab_with(["3.8", if has_micromamba { "3.6" } else { "3.8" }], "");
    lab.serve("page.txt", "served\n");
    let playbook = fs::read_to_string(repository("tests/older/modules.yml")).unwrap();
    lab.play(&playbook, "").success();
    for host in [1, 2] {
        lab.on(host, "cat /srv/unpacked/note /srv/page.txt").says("first\nsecond\nserved\n");
        lab.on(host, "dpkg-query -W lab-hello && id ada").success();
    }
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_cluster_is_set_up_and_runs_a_job_under_3_8() {
    let lab = lab_with(["3.8", "3.8"], "--wheels python38 --wheels uv");
    let mut publish = Command::new("python3");
    publish.arg(repository("tests/cluster/stand_ins.py")).arg(lab.path("www/simple"));
    Running::start(&mut publish).wait().success();
    let pip_settings = format!("[global]\nindex-url=http://{HUB}/simple/\ntrusted-host={HUB}");
    for host in [1, 2] {
        lab.on(host, &format!("echo '{pip_settings}' >/etc/pip.conf")).success();
    }
    let launcher = lab.serve("launch.py", "# launcher\n");
    let variables = format!(
        "{{shared_workspace: true, python_executable: /opt/python3.8/bin/python3.8, python_version: '3.8',
          pytorch_index_url: '', dgl_find_links_url: '', dgl_launch_script_url: '{launcher}'}}"
    );
    lab.write("group_vars/all.yml", variables);
    // The `system` step needs systemd.
    lab.distgl("setup --skip-tags system").success();
    lab.distgl("doctor").success();

    let report = "import dgl, os, sys\n\
                  open('result' + os.environ['RANK'], 'w').write(sys.version[:3] + ' ' + dgl.__version__)";
    lab.write("code/report.py", report);
    lab.distgl("push code code").success();
    lab.distgl("launch torch -- 'cd code && python report.py'").success();
    lab.distgl("pull code back").success();
    assert_eq!(fs::read_to_string(lab.work("back/result1")).unwrap(), "3.8 0.9.0");

    lab.distgl("launch torch -- python -c 1/0").exits(1).says("ZeroDivisionError");
    lab.distgl("launch torch --detach -- sleep 9999").success();
    lab.distgl("stop").success();
    lab.distgl("jobs").success().says("succeeded").says("failed").says("stopped");
    lab.distgl("logs 2").success().says("ZeroDivisionError");
    lab.distgl("clean --keep 0").success();
    assert!(!lab.path("share/.distgl/runs/1").exists());
}
