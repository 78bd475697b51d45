//! A lab that looks like a user's site: pip finds an index, and DGL's launch.py can be downloaded.

use std::process::Command;

use crate::support::{DISTGL, HUB, Lab, Outcome, Running, WORKSPACE, repository, tools};

/// Containers that already share a workspace, with stand-in wheels on the hub.
pub fn with_stand_ins(hosts: usize) -> Lab {
    let lab = with_wheels(hosts, "tools uv");
    publish(&lab, "");
    lab
}

pub fn with_wheels(hosts: usize, sets: &str) -> Lab {
    let sets: String = sets.split(' ').map(|set| format!(" --wheels {set}")).collect();
    with_options(hosts, &sets)
}

/// `options` are those of `lab up`.
pub fn with_options(hosts: usize, options: &str) -> Lab {
    let lab = Lab::up(&format!("container {hosts} --share {WORKSPACE} {options}"));
    let pip_settings = format!("[global]\nindex-url=http://{HUB}/simple/\ntrusted-host={HUB}");
    lab.write("pip.conf", &pip_settings);
    on_all(&lab, hosts, &format!("echo '{pip_settings}' >/etc/pip.conf"));
    lab.serve("0.9.0/launch.py", "# launcher of 0.9.0\n");
    lab.serve("v1.1.3/launch.py", "# launcher of 1.1.3\n");
    let variables = format!(
        "shared_workspace: true\n\
         pytorch_index_url: ''\n\
         dgl_find_links_url: ''\n\
         dgl_launch_script_url: http://{HUB}/files/{{version}}/launch.py\n"
    );
    lab.write("group_vars/all.yml", variables);
    lab
}

/// Adds the stand-in `"NAME VERSION"` to the index, or the usual ones.
pub fn publish(lab: &Lab, release: &str) {
    publish_in(lab, "simple", release);
}

/// The same for the index at `folder` of the hub.
pub fn publish_in(lab: &Lab, folder: &str, release: &str) {
    write_stand_ins(lab, folder, &Vec::from_iter(release.split_whitespace()));
}

/// Adds a stand-in that runs `code` when it is imported.
pub fn publish_code(lab: &Lab, name: &str, version: &str, code: &str) {
    write_stand_ins(lab, "simple", &[name, version, "", code]);
}

fn write_stand_ins(lab: &Lab, folder: &str, arguments: &[&str]) {
    let mut command = Command::new("python3");
    command.arg(repository("tests/cluster/stand_ins.py")).arg(lab.path("www").join(folder));
    Running::start(command.args(arguments)).wait().success();
}

#[track_caller]
pub fn on_all(lab: &Lab, hosts: usize, script: &str) -> Vec<String> {
    (1..=hosts).map(|host| lab.on(host, script).success().stdout).collect()
}

/// Runs `distgl wheelhouse` with the site's pip settings, and Pythons from the hub alone.
pub fn fill_wheelhouse(lab: &Lab, arguments: &str) -> Outcome {
    let pythons = format!("UV_PYTHON_DOWNLOADS_JSON_URL=http://{HUB}/python/downloads.json");
    let pip = "PIP_FIND_LINKS= PIP_CONFIG_FILE=$PWD/pip.conf";
    lab.in_hub(&format!("{pythons} {pip} {DISTGL} wheelhouse wheels -i hosts {arguments}"))
}

/// What `ssh node python` sees.
#[track_caller]
pub fn version_on(lab: &Lab, host: usize, package: &str) -> String {
    let python = format!("python -c 'import {package}; print({package}.__version__)'");
    lab.in_hub(&format!("ssh host{host} \"{python}\"")).success().stdout.trim().to_owned()
}

/// Every file that a run could touch, with its time of last change.
pub fn snapshot(lab: &Lab, hosts: usize) -> Vec<String> {
    let folders =
        "/etc /home /opt /root /tmp /usr/local /var/lib/apt /var/lib/dpkg /var/lib/distgl*";
    let script =
        format!("shopt -s nullglob; find {folders} ! -type d -printf '%p %C@\\n' -o -print | sort");
    on_all(lab, hosts, &script)
}

pub fn boot_ids(lab: &Lab, hosts: usize) -> Vec<String> {
    on_all(lab, hosts, "cat /proc/sys/kernel/random/boot_id")
}

/// Runs the real `ansible-playbook` in the hub.
pub fn ansible_playbook(lab: &Lab, arguments: &str) -> Outcome {
    lab.in_hub(&format!("{}/ansible-playbook {arguments}", tools::newest_ansible().display()))
}
