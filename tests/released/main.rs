//! The two promises: what 0.1.0 offered still works, and what it stored still opens. See docs/testing.md.

#[path = "../support/mod.rs"]
mod support;

mod environments;
mod interface;
mod json;
mod records;

use std::path::PathBuf;

use support::{Lab, repository};

/// The workspace that `0.1.0/settings.yml` chose.
const WORKSPACE: &str = "/home/ubuntu/graphs";

fn fixture(path: &str) -> PathBuf {
    repository("tests/released/0.1.0").join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(fixture(path)).unwrap()
}

/// Two hosts that see the fixtures in /mnt/released, and can be given `options` of `lab up`.
fn bare_lab(options: &str) -> Lab {
    let fixtures = shlex::try_quote(fixture("").to_str().unwrap()).unwrap().into_owned();
    let lab =
        Lab::up(&format!("light 2 --share {WORKSPACE} --bind {fixtures}:/mnt/released {options}"));
    lab.write("ansible.cfg", "[defaults]\ninventory = inventory.ini\n");
    lab
}

/// The same, as 0.1.0's `setup` left them. The venv is put together around its stored `distgl.json`.
fn lab_after_setup(options: &str) -> Lab {
    let lab = bare_lab(options);
    let restore = "
        cp -r /mnt/released/state /var/lib/distgl
        chown ubuntu /var/lib/distgl/python.json
        chmod 600 /var/lib/distgl/python.json
        store=/home/ubuntu/venvs/.research.distgl
        venv=$store/env-released
        /usr/bin/python3.9 -m venv --without-pip $venv
        mkdir $store/wheels
        cp /mnt/released/wheelhouse/*.whl $store/wheels/
        for wheel in $store/wheels/*; do python3 -m zipfile -e $wheel $venv/lib/python3.9/site-packages; done
        cp /mnt/released/distgl.json $venv/
        touch $store/lock
        ln -s $venv /home/ubuntu/venvs/research
        chown -hR ubuntu: /home/ubuntu/venvs";
    for host in [1, 2] {
        lab.on(host, restore).success();
    }
    lab
}
