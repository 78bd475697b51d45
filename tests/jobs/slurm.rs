//! `--via slurm`, against the Slurm that `setup` installs. host1 takes no job, as a site's login node.

use std::time::Instant;

use serde_json::Value as Json;

use crate::cluster::Cluster;
use crate::support::{Outcome, Running, WORKSPACE, eventually};

const SECRET: &str = "okapi-0123456789";
const DGL: &str = "dgl --part-config data/synthetic.json";

fn cluster_with_slurm() -> Cluster {
    let lab = Cluster::of("container", 3, "dgl090");
    let settings = "-e slurm=true -e shared_workspace=true -e apt_upgrade=false";
    lab.distgl(&format!("setup -i hosts {settings} --skip-tags python,dgl")).success();
    lab.on(1, "scontrol update nodename=host1 state=drain reason=login").success();
    lab
}

struct User<'a> {
    cluster: &'a Cluster,
    /// What names the hosts, the user and the workspace.
    flags: String,
    /// Below the shared folder.
    folder: &'static str,
}

impl<'a> User<'a> {
    fn owner(cluster: &'a Cluster) -> Self {
        Self { cluster, flags: "-i hosts".into(), folder: "." }
    }

    /// She has no sudo, can log in only to host1, and has a workspace whose name Slurm could misread.
    fn guest(cluster: &'a Cluster) -> Self {
        for host in 1..=3 {
            cluster.add_user(host, "ada");
            let key = if host == 1 { "" } else { "~ada/.ssh" };
            cluster
                .on(host, &format!("rm -r /etc/sudoers.d/ada {key}; chmod o+x ~ubuntu"))
                .success();
        }
        let folder = "ada's %j";
        let make = format!("cd {WORKSPACE}; mkdir \"{folder}\"; cp -r *.py data \"{folder}\"");
        cluster.on(1, &format!("{make}; chown -R ada: \"{folder}\"; chmod o+x .")).success();
        let variables =
            format!("workspace=\"{WORKSPACE}/{folder}\" virtualenv_path=/home/ubuntu/venvs/dgl");
        cluster.write("login", format!("host1 ansible_user=ada {variables}\n"));
        Self { cluster, flags: "-i login".into(), folder }
    }

    fn start(&self, arguments: &str) -> Running {
        let (kind, rest) = arguments.split_once(' ').unwrap();
        self.cluster.spawn(&format!("launch {kind} {} --via slurm --nodes 2 {rest}", self.flags))
    }

    fn launch(&self, arguments: &str) -> Outcome {
        self.start(arguments).wait()
    }

    /// Returns the run's number.
    fn queue(&self, arguments: &str) -> u64 {
        self.launch(&arguments.replacen(' ', " --detach ", 1)).success();
        self.records().last().unwrap()["number"].as_u64().unwrap()
    }

    fn manage(&self, arguments: &str) -> Outcome {
        self.cluster.distgl(&format!("{arguments} {}", self.flags))
    }

    fn records(&self) -> Vec<Json> {
        serde_json::from_str(&self.manage("jobs --json").success().stdout).unwrap()
    }

    fn record(&self, run: u64) -> Json {
        self.records().into_iter().find(|record| record["number"] == run).unwrap()
    }

    fn job(&self, run: u64) -> String {
        self.record(run)["queue"]["job"].as_str().unwrap().to_owned()
    }

    fn path(&self, path: &str) -> std::path::PathBuf {
        self.cluster.path("share").join(self.folder).join(path)
    }

    fn queue_stubborn(&self, flags: &str) -> u64 {
        let run = self.queue(&format!("torch --stop-grace 1 {flags} -- python stubborn.py"));
        let log = |rank| self.path(&format!(".distgl/runs/{run}/logs/rank-{rank}.log"));
        let has_settled =
            |rank| std::fs::read_to_string(log(rank)).is_ok_and(|it| it.contains("settled"));
        eventually("both ranks have settled", || (0..2).all(has_settled));
        run
    }

    fn wait_for_empty_queue(&self) {
        eventually("Slurm has no job", || self.cluster.on(1, "squeue -h").stdout.is_empty());
    }

    /// Slurm's own daemons listen on 6817 and 6818.
    #[track_caller]
    fn assert_nothing_is_left(&self) {
        self.wait_for_empty_queue();
        for host in 1..=3 {
            let mut left = Vec::from_iter(self.cluster.leftovers(host).lines().map(str::to_owned));
            left.retain(|line| !line.contains(":1AA1 ") && !line.contains(":1AA2 "));
            assert_eq!(left, [""; 0], "left on host{host}");
        }
    }

    /// The modes of the files that hold the secret, anywhere that Slurm or distgl writes.
    fn copies_of_secret(&self) -> String {
        let places = format!(
            "{WORKSPACE}/ /var/spool /var/log /tmp /proc/[0-9]*/cmdline /proc/[0-9]*/environ"
        );
        let pattern = SECRET.replace('-', "[-]");
        let script = format!("grep -rlsa '{pattern}' {places} | xargs -rd '\\n' stat -c %a");
        self.cluster.on(1, &script).stdout
    }
}

fn jobs_wait_their_turn_with_no_controller(user: &User) {
    let blocker = user.queue_stubborn("");
    let training = user.queue(&format!("{DGL} --sbatch=-c1 -- python train.py --epochs 2"));
    let text = "\"a b\" '$(id) `id` %j;\\'";
    let sweep = format!("--after {training} --sweep lr=0.1,0.01 --env API_TOKEN={SECRET}");
    let last = user.queue(&format!("torch {sweep} -- python show.py --lr={{lr}} {text}"));
    (user.manage("jobs").success())
        .says(&format!("run {training} waits: "))
        .says(&format!("run {last} waits: run {training} must succeed first"));
    assert_eq!(user.record(last)["state"], "queued");
    assert_eq!(user.copies_of_secret(), "600\n600\n");
    user.cluster
        .on(1, &format!("scontrol show job {}", user.job(training)))
        .says("OverSubscribe=NO");

    std::fs::write(user.path("fail-1"), "").unwrap();
    let (crash, running) = (Instant::now(), format!("squeue -hj {}", user.job(blocker)));
    eventually("the nodes are free", || user.cluster.on(1, &running).stdout.is_empty());
    println!("a crash freed the nodes after {:.1?}", crash.elapsed());
    std::fs::remove_file(user.path("fail-1")).unwrap();
    user.wait_for_empty_queue();

    user.manage(&format!("logs -f {blocker}")).exits(1).says("rank 1 on host3 exited with code 1");
    let trained = user.manage(&format!("logs -f {training}")).success();
    assert_eq!(trained.stdout.matches("hold the same weights").count(), 2, "{trained}");
    let shown =
        r#"[host3 rank 1] arguments ["--local_rank=0", "--lr=0.01", "a b", "$(id) `id` %j;\\"]"#;
    user.manage(&format!("logs -f {last}")).success().says(shown);
    let mut records = Vec::from_iter(
        user.records().into_iter().filter(|it| it["number"].as_u64() >= Some(blocker)),
    );
    assert_eq!(records[2]["label"], format!("sweep-{}", last - 1));
    assert_eq!(records[2]["label"], records[3]["label"]);
    records.sort_by(|a, b| a["started"].as_f64().partial_cmp(&b["started"].as_f64()).unwrap());
    for pair in records.windows(2) {
        assert!(
            pair[0]["ends"][0]["ended"].as_f64().unwrap() < pair[1]["started"].as_f64().unwrap()
        );
    }
    assert_eq!(user.copies_of_secret(), "");
    user.assert_nothing_is_left();
}

fn cancelled_jobs_leave_nothing(user: &User) {
    let running = user.queue_stubborn("");
    let with_secret = format!("--env API_TOKEN={SECRET} -- true");
    let cancelled = user.queue(&format!("torch {with_secret}"));
    let stopped = user.queue(&format!("torch {with_secret}"));
    let dependent = user.queue(&format!("torch --after {running} {with_secret}"));
    user.manage(&format!("stop {stopped}")).success().says(&format!("stopped run {stopped}"));
    user.cluster.on(1, &format!("scancel {} {}", user.job(cancelled), user.job(running))).success();
    user.assert_nothing_is_left();
    // No command of distgl's is needed for this.
    eventually("the secrets are gone", || user.copies_of_secret().is_empty());

    user.manage(&format!("logs -f {running}")).exits(99).says("was cancelled");
    user.manage(&format!("logs -f {cancelled}")).exits(99).says("was cancelled");
    user.manage(&format!("logs -f {stopped}")).exits(99).says("ended by `distgl stop`");
    user.manage(&format!("logs -f {dependent}"))
        .exits(1)
        .says(&format!("waited for run {running}"));
    user.launch(&format!("torch --after {running} -- true"))
        .exits(1)
        .says("its state is `stopped`");
}

fn what_cannot_run_is_refused(user: &User) {
    let before = user.records().len();
    user.launch("torch --sbatch=--partition=none -- true")
        .exits(1)
        .says("Invalid partition name specified");
    user.launch("torch -- python none.py").exits(1).says("none.py is missing");
    user.launch("dorylus --bin-dir a --dataset b --layers 2,2")
        .exits(1)
        .says("`launch dorylus` cannot");
    std::fs::write(user.path("ip"), "10.77.0.2\n10.77.0.3\n").unwrap();
    user.launch(&format!("{DGL} --ip-config ip -- python train.py"))
        .exits(1)
        .says("ip names its nodes");
    assert_eq!(user.records().len(), before);
}

fn a_run_is_watched_and_stopped_through_the_login_node(user: &User) {
    std::fs::write(user.path("fail-1-1"), "").unwrap();
    let mut job = user.start("torch --restarts 1 -- python steady.py");
    job.wait_for("[host2 rank 0] attempt 2");
    job.wait_for("[host3 rank 1] attempt 2");
    user.manage("stacks").success().says("host2 rank 0, host3 rank 1").says("steady.py");
    user.manage("top").success().says("host2").says("host3");
    job.ctrl_c();
    job.wait().exits(99).says("interrupted by Ctrl-C");

    user.cluster.write("code/saver.py", std::fs::read(user.path("saver.py")).unwrap());
    let mut job = user.start("torch --push code -- python saver.py 2");
    for way in ["stop", "scancel"] {
        job.wait_for("[host2 rank 0] working");
        job.wait_for("[host3 rank 1] working");
        let run = user.records().last().unwrap()["number"].as_u64().unwrap();
        match way {
            "stop" => user.manage("stop").success(),
            _ => user.cluster.on(1, &format!("scancel {}", user.job(run))).success(),
        };
        job.wait().exits(99);
        for rank in 0..2 {
            let checkpoint = user.path(&format!(".distgl/runs/{run}/code/checkpoint-{run}-{rank}"));
            std::fs::remove_file(checkpoint).unwrap();
        }
        let detach = if way == "stop" { "" } else { "--dry-run" };
        job = user.cluster.spawn(&format!("rerun {run} {detach} {}", user.flags));
    }
    job.wait().success().says("sbatch --no-requeue --nodes=2");
    user.assert_nothing_is_left();
    user.manage("clean --keep 0").success().never_says("kept .distgl");
    assert_eq!(user.records().len(), 0);
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn slurm_runs_the_jobs_of_the_owner_and_of_a_guest() {
    let cluster = cluster_with_slurm();
    cluster.launch("torch --nodes 1 -- python partition.py --parts 2").success().says("on 1 node");
    let (owner, guest) = (User::owner(&cluster), User::guest(&cluster));
    for user in [&owner, &guest] {
        jobs_wait_their_turn_with_no_controller(user);
        cancelled_jobs_leave_nothing(user);
    }
    what_cannot_run_is_refused(&owner);
    a_run_is_watched_and_stopped_through_the_login_node(&guest);
}

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs the lab: run scripts/test --all"]
    fn the_record_says_why_slurm_ended_a_job() {
        let cluster = cluster_with_slurm();
        let settings = "sed -i 's/^SlurmdTimeout=.*/SlurmdTimeout=15/; s/^MinJobAge=.*/MinJobAge=2/' /etc/slurm/slurm.conf
            printf 'PreemptType=preempt/partition_prio\\nPreemptMode=REQUEUE\\nPartitionName=urgent Nodes=ALL PriorityTier=9\\n' >>/etc/slurm/slurm.conf
            systemctl try-restart 'slurm*.service'";
        (1..=3).for_each(|host| drop(cluster.on(host, settings).success()));
        let user = User::owner(&cluster);
        let ending = |run: u64| user.manage(&format!("logs -f {run}"));

        let run = user.queue_stubborn("--sbatch=--time=10");
        cluster.on(1, &format!("scontrol update job={} endtime=now", user.job(run))).success();
        ending(run).exits(124).says("reached its time limit");
        user.assert_nothing_is_left();

        let run = user.queue_stubborn("");
        user.launch("torch --sbatch=--partition=urgent -- true").success();
        ending(run).exits(4).says("was preempted");
        user.assert_nothing_is_left();

        // The first node also has the run's driver.
        for host in [3, 2] {
            let run = user.queue_stubborn("");
            cluster.kill(host);
            let outcome = ending(run).exits(4);
            let causes = ["lost a node", "lost contact", "its first node left no verdict"];
            assert!(causes.iter().any(|it| outcome.output().contains(it)), "{outcome}");
            cluster.start(host);
            user.assert_nothing_is_left();
        }
    }
}
