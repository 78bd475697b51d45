//! Run records and an `async` task's file that 0.1.0 wrote.

use std::fs;

use serde_json::Value;

use crate::json::{assert_keeps_fields, assert_keeps_values, parse};
use crate::support::Lab;
use crate::{WORKSPACE, bare_lab, fixture, lab_after_setup, read};

fn runs(lab: &Lab) -> Vec<Value> {
    let outcome = lab.distgl("jobs --json").success();
    assert_eq!(outcome.stderr, "");
    listed(&outcome.stdout)
}

fn listed(json: &str) -> Vec<Value> {
    parse(json).as_array().unwrap().clone()
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn old_runs_open_whole_and_new_ones_follow_them() {
    let lab = lab_after_setup("");
    let records = format!("{WORKSPACE}/.distgl");
    lab.on(1, &format!("cp -r /mnt/released/records {records}; chown -R ubuntu: {records}"))
        .success();
    let released = listed(&read("jobs.json"));
    assert_keeps_values("runs", &released.clone().into(), &runs(&lab).into());
    let table = lab.distgl("jobs").success().stdout;
    let rows: Vec<_> = table.lines().skip(1).collect();
    let states = ["succeeded", "failed", "stopped", "timed out", "failed", "failed", "died"];
    assert_eq!(rows.len(), states.len(), "{table}");
    assert!(rows.iter().zip(states).all(|(row, state)| row.contains(state)), "{table}");
    lab.distgl("logs 1").success().says("rank 0 likes green").says("rank 1 likes green");
    lab.distgl("logs 2 --rank 1").success().says("out of luck");
    lab.distgl("logs").success().says("[host2 rank 1] waiting");
    for (run, code, cause) in [
        (1, 0, "succeeded"),
        (2, 7, "rank 1 on host2 exited with code 7"),
        (3, 99, "stopped"),
        (4, 124, "time limit"),
        // In this one host1 lost contact too, but host2 knew why.
        (5, 4, "its supervisor on host2 was killed by SIGKILL"),
        (6, 4, "host1 lost contact with host2"),
    ] {
        lab.distgl(&format!("logs -f {run}")).exits(code).says(cause);
    }

    // The first three jobs again: their records, and their processes' variables, lose no field.
    lab.distgl("launch torch --env COLOUR=green -- python -c 'import dgl; print(dgl.__version__)'")
        .success()
        .says("run 8 ")
        .says("[host2 rank 1] 1.1.3");
    lab.distgl("launch torch -- 'test $RANK = 0 && exec sleep 9999; echo no >&2; exit 7'").exits(7);
    let mut waiting = lab.spawn("launch torch -- 'echo waiting; exec sleep 9999'");
    waiting.wait_for("[host1 rank 0] waiting");
    waiting.wait_for("[host2 rank 1] waiting");
    lab.distgl("stop").success();
    waiting.wait().exits(99);
    let today = runs(&lab);
    for (mut old, new) in released.into_iter().zip(&today[7..]) {
        // The restored venv lacks pip and what comes with it.
        for node in old["nodes"].as_array_mut().unwrap() {
            node["packages"].as_object_mut().unwrap().retain(|name, _| name == "dgl");
        }
        assert_keeps_fields(&old, new);
    }
    lab.distgl("launch torch --timeout 1 -- sleep 9999").exits(124);

    lab.distgl("clean --keep 5").success();
    let numbers: Vec<_> = runs(&lab).iter().map(|run| run["number"].clone()).collect();
    assert_eq!(numbers, [7, 8, 9, 10, 11]);
    assert!(!lab.path("share/.distgl/runs/2").exists());

    lab.on(2, "rm /home/ubuntu/.ssh/authorized_keys").success();
    lab.distgl("exec -- true").exits(4);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn async_status_reads_a_finished_job() {
    let lab = bare_lab("");
    let folder = "/home/ubuntu/.ansible_async";
    lab.on(1, &format!("cp -r /mnt/released/async {folder}; chown -R ubuntu: {folder}")).success();
    let job = fs::read_dir(fixture("async")).unwrap().next().unwrap().unwrap().file_name();
    let playbook = "
- hosts: host1
  gather_facts: false
  tasks:
    - { async_status: { jid: '{{ job }}' }, register: found, ignore_errors: true }
    - assert:
        that: [found.finished, found is failed, found.rc == 3, found.stdout == 'out', found.stderr == 'err']";
    lab.play(playbook, &format!("-e job={}", job.display())).success();
}
