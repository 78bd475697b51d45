//! Phases, waves and success rules, through a launcher that exists only here.

use std::time::Duration;

use distgl::internals::{
    Diagnostic, Duty, Evidence, HostKeyPolicy, JobSpec, LaunchOptions, Launcher, Login, Phase,
    Placement, Pool, PoolOptions, Process, Ready, Record, Runner, SshTarget, Target, UserCommand,
    follow, prepare,
};

use crate::cluster::Cluster;
use crate::support::Running;

/// Set when this test binary runs again inside the hub, from where the hosts can be reached.
const IN_HUB: &str = "DISTGL_TEST_IN_HUB";

struct Given(Vec<Process>);

impl Launcher for Given {
    fn kind(&self) -> &'static str {
        "given"
    }

    fn command(&self) -> UserCommand {
        UserCommand::new(&[])
    }

    fn plan(&self, _: &mut Placement) -> Result<JobSpec, Diagnostic> {
        Ok(JobSpec { processes: self.0.clone(), ..JobSpec::default() })
    }
}

fn shell(node: usize, role: &'static str, script: &str) -> Process {
    Process::new(node, role, 0, ["bash", "-ec", script].map(Into::into).into())
}

fn login(name: &str) -> Login {
    Login {
        name: name.to_owned(),
        groups: Vec::new(),
        target: Target::Ssh(SshTarget {
            address: name.to_owned(),
            port: None,
            user: Some("ubuntu".to_owned()),
            private_key: None,
            password: None,
            program: "ssh".to_owned(),
            arguments: Vec::new(),
            timeout_seconds: 60,
            host_keys: HostKeyPolicy::Configured,
        }),
        runner: Runner::default(),
        workspace: None,
        virtualenv_path: None,
        cluster_address: None,
        procs_per_node: None,
    }
}

async fn run(processes: Vec<Process>) -> Record {
    let pool = Pool::new(PoolOptions::default()).unwrap();
    let logins = vec![login("host1"), login("host2")];
    let options = LaunchOptions { grace: Duration::from_secs(1), ..LaunchOptions::default() };
    let job = prepare(&pool, logins, &Given(processes), &options).await.unwrap();
    let launch = job.record().await.unwrap();
    launch.start().await.unwrap();
    follow(&launch.nodes, &launch.run, &[]).await.unwrap()
}

#[tokio::test]
#[ignore = "needs the lab: run scripts/test"]
async fn steps_run_in_order_and_evidence_outranks_an_exit_code() {
    if std::env::var_os(IN_HUB).is_none() {
        let cluster = Cluster::new(2);
        let mut again = cluster.command("env");
        again.arg(format!("{IN_HUB}=1")).arg(std::env::current_exe().unwrap());
        Running::start(again.args(["--ignored", "model::"])).wait().success().says("1 passed");
        assert_eq!(cluster.shared_file("order"), "before\nserver\nhelper\nworker\nafter\n");
        return cluster.assert_nothing_is_left();
    }
    let evidence = Some(Evidence { pattern: "^done$".into(), files: vec!["result".into()] });
    let after = Process { phase: Phase::After, ..shell(0, "after", "echo after >>order") };
    let record = run(vec![
        after.clone(),
        Process { phase: Phase::Before, ..shell(0, "before", "sleep 1; echo before >>order") },
        Process {
            duty: Duty::Service,
            ready: Ready::Listening { port: 5000.into() },
            ..shell(1, "server", "sleep 1; echo server >>order; python -m http.server 5000")
        },
        Process {
            wave: 1,
            duty: Duty::Expendable,
            ready: Ready::Listening { port: 5001.into() },
            ..shell(0, "helper", "echo helper >>order; python -m http.server 5001")
        },
        Process {
            wave: 2,
            evidence: evidence.clone(),
            ..shell(1, "worker", "echo worker >>order; touch result; echo done; kill -ABRT $$")
        },
    ])
    .await;
    assert_eq!(record.verdict().unwrap().code.0, 0, "{record:?}");
    let note = |index| record.process_ends().find(|end| end.process == index)?.note.clone();
    assert!(note(2).unwrap().contains("still ran 1 s after"));
    assert!(note(4).unwrap().contains("SIGABRT after it had finished"));

    let record =
        run(vec![after, Process { evidence, ..shell(1, "worker", "rm result; echo done") }]).await;
    assert!(record.verdict().unwrap().reason.ends_with("/result"), "{record:?}");
}
