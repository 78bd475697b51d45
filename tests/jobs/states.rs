//! What `jobs`, `stop` and `clean` say is true: on a full disk, with damaged files, and for other users.

use std::collections::BTreeSet;
use std::fs;

use crate::cluster::Cluster;
use crate::support::{WORKSPACE, eventually};

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn launches_at_once_get_their_own_numbers_and_ports() {
    let cluster = Cluster::new(2);
    let script = "'echo got $DISTGL_RUN $MASTER_PORT; until [ -e go ]; do sleep 0.1; done'";
    let mut jobs: Vec<_> =
        (0..8).map(|_| cluster.start_job(&format!("torch -- {script}"))).collect();
    jobs.iter_mut().for_each(|job| job.wait_for("rank 1] got"));
    cluster.write_shared("go", "");
    let (mut numbers, mut ports) = (BTreeSet::new(), BTreeSet::new());
    for job in jobs {
        let output = job.wait().success().stdout;
        let words: Vec<_> = output.split_whitespace().map(str::to_owned).collect();
        numbers.insert(words[4].clone());
        ports.insert(words[5].clone());
    }
    assert_eq!((numbers.len(), ports.len()), (8, 8));
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn stop_finds_jobs_through_a_link_and_with_no_ledger_and_says_what_it_leaves() {
    let cluster = Cluster::new(2);
    for host in 1..=2 {
        cluster
            .on(host, &format!("ln -s {WORKSPACE} /link; install -d -o ubuntu /other"))
            .success();
    }
    cluster.launch("torch --workspace /link --detach -- sleep 9999").success();
    cluster.launch("torch --workspace /other -l host2 --detach -- sleep 9999").success();
    cluster.manage("stop --all").success().says("stopped run 1").says("run 1 in /other goes on");
    cluster.manage("stop").success().never_says("no job is running");
    cluster.manage("stop -l host1").success().says("the others may");
    cluster.manage("stop -e ansible_user=root").success().says("run 1 of ubuntu goes on");

    // A suspended supervisor cannot put its ledger back. Its keeper would wake it.
    cluster.signal_guards(2, "STOP", "0 1");
    cluster.on(2, "rm -rf /tmp/*").success();
    cluster.manage("stop -l host2 --workspace /nowhere").exits(1).says("nothing says whether");
    cluster.on(2, "kill -CONT $(grep -lx distgl-job /proc/[0-9]*/comm | cut -d/ -f3)").success();
    eventually("the ledger is back", || {
        cluster.on(2, "ls /tmp/distgl-jobs-*/*/ledger.json").code == 0
    });

    cluster.signal_guards(2, "KILL", "0 1");
    cluster.on(2, "rm -rf /tmp/*").success();
    cluster.manage("stop").success().says("host2: ended 1 process");
    cluster.manage("clean -l host2 --workspace /other --keep 0").success();
    cluster.assert_nothing_is_left();
    cluster.kill(2);
    cluster.manage("stop").exits(4).never_says("no job is running");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_full_workspace_keeps_the_outcome_and_can_be_cleaned() {
    let cluster = Cluster::new(1);
    cluster.on(1, "mkdir /small; mount -t tmpfs -o size=256k,uid=1000 tmpfs /small").success();
    let small = |command: &str| cluster.manage(&format!("{command} --workspace /small"));
    cluster.launch("torch --workspace /small -- 'cat /dev/zero >data; exit 5'").exits(5);
    small("jobs").success().says("failed  5");
    small("jobs -e ansible_user=root").success().says("failed  5");
    small("logs -f").exits(5).says("a process failed");
    cluster.launch("torch --workspace /small -- true").exits(1).says("No space left");
    small("jobs").success().never_says("\n2 ");

    // With these links, removing the record frees no room for the note of its number.
    cluster.on(1, "for file in /small/.distgl/runs/1/*.json; do ln $file /small/; done").success();
    small("clean --keep 0").success().says("removed 1 record");
    cluster.on(1, "rm /small/data").success();
    cluster.launch("torch --workspace /small -- true").success().says("run 2 succeeded");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn another_user_sees_a_run_to_its_end_and_records_are_as_open_as_the_workspace() {
    let cluster = Cluster::new(2);
    cluster.on(1, &format!("chmod 750 {WORKSPACE}")).success();
    cluster
        .launch("torch --detach -- 'echo on; until [ -e go ]; do sleep 0.1; done; exit 6'")
        .success();
    let mut watcher = cluster
        .spawn(&format!("logs -f -i inventory.ini -e ansible_user=root --workspace {WORKSPACE}"));
    watcher.wait_for("rank 1] on");
    cluster.write_shared("go", "");
    watcher.wait().exits(6).never_says("died");
    let modes =
        cluster.on(1, &format!("find {WORKSPACE}/.distgl -printf '%y%m\\n' | sort -u | xargs"));
    assert_eq!(modes.stdout, "d750 f640\n");
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn damaged_files_are_named_and_nothing_stands_in_for_them() {
    let cluster = Cluster::new(2);
    for word in ["first", "second"] {
        cluster.launch(&format!("torch -- echo {word}")).success();
    }
    let damage = |path: &str, content: &str| {
        fs::write(cluster.path("share/.distgl/runs").join(path), content).unwrap()
    };
    fs::remove_file(cluster.path("share/.distgl/runs/1/logs/rank-0.log")).unwrap();
    cluster.manage("logs 1").success().says("rank-0.log is missing").says("rank 1] first");
    damage("2/node-0.json", "{\"version\": 1");
    cluster.manage("jobs").success().says("2/node-0.json is damaged").says("2    succeeded");
    damage("2/node-1.json", "");
    cluster.manage("jobs").success().says("2    unknown").never_says("died");
    cluster.manage("logs -f").exits(1).says("rank 1] second").says("not known");
    damage("2/run.json", "\0\0\0");
    cluster.manage("logs --rank 1").success().says("2/run.json is damaged").says("rank 1] second");
    damage("2/run.json", "{\"version\": 2}");
    cluster.manage("logs").exits(1).says("its version is 2").never_says("first");
    damage("2/run.json", "");
    cluster.manage("clean --keep 0").success().says("removed 2 records").never_says("kept .distgl");
    damage("highest-removed", "two");
    cluster.launch("torch -- true").exits(1).says("highest-removed is damaged");
    damage("highest-removed", "2");

    cluster
        .on(2, "mkdir -p /var/lib/distgl; echo '{\"sett' >/var/lib/distgl/workspace.json")
        .success();
    let named = "host2: /var/lib/distgl/workspace.json is damaged";
    cluster.launch("torch -- true").exits(1).says(named);
    cluster.manage("jobs").success().says(named);
    cluster.manage("doctor --no-graph").exits(2).says(named);
    cluster.launch(&format!("torch --workspace {WORKSPACE} -- true")).success().says("run 3 ");
}
