//! Failures that a shell, or another launcher, would pass off as a success.

use crate::cluster::Cluster;

/// Rank 1 raises, and rank 0 waits for it for ever, as at a barrier.
const ONE_CRASHES: &str = "import os, time
if os.environ['RANK'] == '0':
    time.sleep(9999)
raise ValueError('out of luck')
";

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_crash_in_a_pipeline_fails_the_job() {
    let cluster = Cluster::new(2);
    cluster.write_shared("t.py", ONE_CRASHES);
    cluster.write_shared("run.sh", "set -e\npython t.py 2>&1 | tee -a log\necho finished\n");
    for command in [
        "'python t.py 2>&1 | tee -a log'",
        "sh -c 'cd . && python t.py 2>&1 | grep -v x | tee -a log && echo finished'",
        "'python t.py 2>/dev/null | head -n 5'",
        "bash run.sh",
    ] {
        let outcome = cluster.launch(&format!("torch -- {command}")).exits(1);
        outcome.says("first failure, host2 rank 1").says("    ValueError: out of luck");
    }
    cluster.launch("torch -- \"sh -c 'exit 7' | cat\"").exits(7);
    // The orphan keeps the pipeline open.
    let killed = r#"torch -- "sh -c 'sleep 9999 & kill -9 \$\$' | tee log""#;
    cluster.launch(killed).exits(137).says("someone killed it").never_says("write error");
    cluster.manage("jobs --json").success().never_says("distgl_stage");
    cluster.assert_nothing_is_left();
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_failure_that_the_command_expects_is_none() {
    let cluster = Cluster::new(1);
    cluster.write_shared("yes.py", "while True: print('y')");
    cluster.write_shared("parent.py", "import subprocess; subprocess.run(['python', '-c', '1/0'])");
    for command in [
        "'yes | head -n 1'",
        "'python yes.py | head -n 1'",
        "'python yes.py | head -n 1; true'",
        "'python -c 1/0 | cat || echo handled'",
        "'if python -c 1/0; then false; fi'",
        "'true; python parent.py; true'",
    ] {
        cluster.launch(&format!("torch -- {command}")).success().never_says("went on");
    }
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_crash_after_which_the_command_goes_on_is_warned_of() {
    let cluster = Cluster::new(2);
    cluster.write_shared("t.py", "import os; raise ValueError('bad key ' + os.environ['API_KEY'])");
    cluster
        .launch("torch --env API_KEY=marker-secret -- 'python t.py 2>/dev/null; echo done'")
        .success()
        .says("    ValueError: bad key ********")
        .says("warning: in host1 rank 0 and 1 process more, t.py exited with code 1");
    cluster.on(1, "! grep -r 'marker-[s]' /home/ubuntu/workspace /var/tmp").success();
    cluster
        .launch("torch -- \"python -c 'import os; os.abort()'; echo done\"")
        .success()
        .says("exited with code 134, and the command went on");
    // While other ranks wait for it, the output must say so.
    cluster.write_shared("t.py", ONE_CRASHES);
    let mut job = cluster.start_job("torch -- 'python t.py; sleep 9999'");
    job.wait_for("[host2 rank 1] distgl: warning: t.py exited with code 1");
    job.ctrl_c();
    job.wait().exits(99);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn a_launcher_inside_a_script_is_named_with_the_line_to_type() {
    let cluster = Cluster::new(1);
    cluster.write_shared("run.sh", "exec torchrun --nproc-per-node=4 show.py --lr 1\n");
    cluster
        .launch("torch --dry-run -- bash run.sh")
        .says("warning: torchrun is a launcher too")
        .says("distgl launch torch -i inventory.ini --procs-per-node 4 -- python show.py --lr 1");
}
