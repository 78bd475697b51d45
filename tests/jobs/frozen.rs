//! `launch --push` and `distgl rerun`.

use serde_json::Value as Json;

use crate::cluster::Cluster;
use crate::support::WORKSPACE;

/// Waits for a file of the workspace, and only then imports the rest of its code.
const WAITS: &str = r#"
import argparse, os, time
parser = argparse.ArgumentParser()
parser.add_argument("--local_rank", required=True)
parser.parse_args()
print("waiting", flush=True)
while not os.path.exists(os.environ["DISTGL_WORKSPACE"] + "/go"):
    time.sleep(0.05)
import model
print("version", model.VERSION, "rate", os.environ.get("RATE"), "token", len(os.environ.get("HF_TOKEN", "")))
open("result-" + os.environ["RANK"], "w").write(str(model.VERSION))
open("notes.txt", "w").write("changed by the job")
"#;

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn two_frozen_copies_run_at_once_and_each_can_be_repeated() {
    let cluster = Cluster::new(2);
    for (name, text) in [
        ("train.py", WAITS),
        ("model.py", "VERSION = 1"),
        ("notes.txt", ""),
        (".gitignore", "*.ckpt\r\n"),
        ("old.ckpt", ""),
        (".secrets.yml", "a: b"),
        ("hosts", "host1 api_token=marker-secret\nhost2"),
        ("group_vars/all/db.yml", "db_password: marker-secret"),
    ] {
        cluster.write(&format!("project/{name}"), text);
    }
    let commit =
        "cd project; git init -q; git add .; git -c user.name=a -c user.email=a@b commit -qm x";
    let commit = cluster.in_hub(&format!("{commit}; git rev-parse HEAD")).success().stdout;
    let push = "torch -i project/hosts --push project";
    cluster
        .launch(&format!("{push} --dry-run -- python train.py"))
        .success()
        .says("--local_rank=0");
    cluster
        .launch(&format!("{push} -- python ddp.py"))
        .exits(1)
        .says("ddp.py is not in the frozen copy");
    assert!(!cluster.path("share/.distgl/code").exists());

    let variables =
        "--env RATE=0.1 --env HF_TOKEN=marker-secret -e ansible_become_password=marker-sudo";
    let mut first =
        cluster.start_job(&format!("{push} --label one {variables} -- python train.py"));
    first.wait_for("[host2 rank 1] waiting");
    cluster.write("project/model.py", "VERSION = 2");
    let mut second = cluster.start_job(&format!("{push} -- python train.py"));
    second.wait_for("[host2 rank 1] waiting");
    cluster.write_shared("go", "");
    first.wait().success().says("4 files, sent 4").says("[host2 rank 1] version 1 rate 0.1");
    second.wait().success().says("with changes: 4 files, sent 1").says("[host2 rank 1] version 2");
    cluster.assert_nothing_is_left();
    let runs: Json = serde_json::from_str(&cluster.manage("jobs --json").stdout).unwrap();
    assert_eq!(runs[0]["code"]["commit"], commit.trim());
    cluster.on(1, &format!("! grep -r 'marker-[s]' {WORKSPACE}/.distgl")).success();

    cluster.in_hub("rm -r project").success();
    cluster.manage("rerun 1").exits(1).says("no record holds the secret in HF_TOKEN");
    let rerun =
        format!("HF_TOKEN=other-secret {} rerun 1 -i inventory.ini", crate::support::DISTGL);
    let again = cluster.in_hub(&rerun).success().says("the same code, flags, packages and nodes");
    again.says("[host2 rank 1] version 1 rate 0.1 token 12");
    cluster.manage("jobs").says("3    succeeded").says("one    python train.py");
    cluster
        .manage("rerun 2 -l host1 --dry-run")
        .success()
        .says("the nodes changed from host1, host2 to host1");
    cluster.manage("pull .distgl/runs/2/code results").success();
    assert_eq!(std::fs::read_to_string(cluster.work("results/result-1")).unwrap(), "2");

    let left = |folder: &str| {
        cluster.on(1, &format!("cd {WORKSPACE}/.distgl; find {folder} ! -type d | sort")).stdout
    };
    cluster.manage("clean --keep 1").success().says("kept .distgl/runs/1");
    assert_eq!(
        left("runs/2"),
        "runs/2/code/notes.txt\nruns/2/code/result-0\nruns/2/code/result-1\n"
    );
    assert_eq!(left("code").matches("model.py").count(), 1);
    cluster
        .on(1, &format!("echo 'VERSION = 9' >$(find {WORKSPACE}/.distgl/code -name model.py)"))
        .success();
    cluster
        .in_hub(&rerun.replace("rerun 1", "rerun 3"))
        .exits(1)
        .says("model.py is gone, or has changed");
    cluster.manage("clean --keep 0").success();
    assert_eq!(left("code"), "");

    cluster.write_shared("plain.py", "print('before')");
    cluster.launch("torch -l host2 -- python plain.py").success();
    cluster.write_shared("plain.py", "print('after')");
    cluster
        .manage("rerun 4")
        .success()
        .says("since run 4, plain.py has changed")
        .says("[host2 rank 0] after");
    cluster.launch("torch -- true --api-key marker-secret").success();
    cluster.manage("rerun 6").exits(1).says("it was given a secret").never_says("marker-secret");
    cluster.assert_nothing_is_left();
}
