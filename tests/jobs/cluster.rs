//! A lab with a shared workspace that holds the test programs, and the check that a job left nothing.

use std::fs;
use std::ops::Deref;

use crate::support::{Lab, Outcome, Running, WORKSPACE, eventually, repository};

/// Prints what a job could leave: processes outside a login, sockets, shared memory and ledgers.
const LEFTOVERS: &str = r#"
    for process in /proc/[0-9]*; do
        if grep -qsa DISTGL_JOB_ID= $process/environ || grep -qsx distgl-job $process/comm ||
            grep -qsa '^sleep.9999' $process/cmdline; then tr '\0' ' ' <$process/cmdline | tail -c 200; echo; fi
    done
    grep -E '@distgl-(job|claim)/' /proc/net/unix || true
    awk '$4 == "0A" && $2 !~ /:0016$/' /proc/net/tcp /proc/net/tcp6
    tail -n +2 /proc/sysvipc/shm
    find /dev/shm /tmp/distgl-jobs-* -mindepth 1 2>/dev/null || true
"#;

pub struct Cluster {
    lab: Lab,
    hosts: usize,
}

impl Deref for Cluster {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.lab
    }
}

impl Cluster {
    pub fn new(hosts: usize) -> Self {
        Self::with_venv(hosts, "dgl090")
    }

    pub fn with_venv(hosts: usize, wheels: &str) -> Self {
        Self::of("light", hosts, wheels)
    }

    pub fn of(kind: &str, hosts: usize, wheels: &str) -> Self {
        Self::in_lab(Lab::up(&format!("{kind} {hosts} --share {WORKSPACE} --venv {wheels}")), hosts)
    }

    pub fn in_lab(lab: Lab, hosts: usize) -> Self {
        for folder in ["tests/jobs/programs", "examples/graphsage"] {
            for file in fs::read_dir(repository(folder)).unwrap().map(Result::unwrap) {
                if file.path().is_file() {
                    let name = file.file_name().into_string().unwrap();
                    lab.write_shared(&name, fs::read(file.path()).unwrap());
                }
            }
        }
        Self { lab, hosts }
    }

    /// Starts `distgl launch KIND REST`.
    pub fn start_job(&self, arguments: &str) -> Running {
        let (kind, rest) = arguments.split_once(' ').unwrap();
        self.spawn(&format!("launch {kind} -i inventory.ini {rest}"))
    }

    #[track_caller]
    pub fn launch(&self, arguments: &str) -> Outcome {
        self.start_job(arguments).wait()
    }

    /// Runs `jobs`, `logs`, `stop` or `clean`.
    #[track_caller]
    pub fn manage(&self, arguments: &str) -> Outcome {
        self.distgl(&format!("{arguments} -i inventory.ini"))
    }

    /// Starts stubborn.py on all hosts, and waits until it has made its mess.
    pub fn start_stubborn_job(&self) -> Running {
        let mut job = self.start_job("torch --stop-grace 1 --patience 5 -- python stubborn.py");
        for rank in 0..self.hosts {
            job.wait_for(&format!("[host{} rank {rank}] settled", rank + 1));
        }
        job
    }

    pub fn kill_process(&self, host: usize, variable: &str) {
        self.signal_process(host, variable, "KILL");
    }

    pub fn signal_process(&self, host: usize, variable: &str, signal: &str) {
        self.try_signal_process(host, variable, signal).success();
    }

    /// Signals the process on `host` that has this variable and the supervisor as its parent.
    pub fn try_signal_process(&self, host: usize, variable: &str, signal: &str) -> Outcome {
        let script = format!(
            r#"su ubuntu -c 'for file in $(grep -lsaz "^{variable}$" /proc/[0-9]*/environ); do
                parent=$(grep -az ^DISTGL_SUPERVISOR= $file | tr -dc 0-9); process=${{file%/*}}
                if grep -q "^PPid:.$parent$" $process/status; then kill -{signal} ${{process##*/}}; exit; fi
            done; exit 1'"#
        );
        self.on(host, &script)
    }

    pub fn signal_guards(&self, host: usize, signal: &str, guards: &str) {
        self.try_signal_guards(host, signal, guards).success();
    }

    /// Signals the keeper (0) or the supervisor (1) on `host`, or both (`0 1`), as its ledger names them.
    pub fn try_signal_guards(&self, host: usize, signal: &str, guards: &str) -> Outcome {
        let pids = format!(
            "import glob, json; [ledger] = glob.glob('/tmp/distgl-jobs-*/*/ledger.json'); \
             print(*(json.load(open(ledger))['guards'][int(n)][0] for n in '{guards}'.split()))"
        );
        // A ledger from before a power cut names ids that other processes may have by now.
        let script = format!(
            r#"for pid in $(python3 -c "{pids}"); do
                grep -qx distgl-job /proc/$pid/comm && kill -{signal} $pid; done"#
        );
        self.on(host, &script)
    }

    pub fn leftovers(&self, host: usize) -> String {
        self.on(host, LEFTOVERS).success().stdout
    }

    #[track_caller]
    pub fn assert_nothing_is_left(&self) {
        for host in 1..=self.hosts {
            assert_eq!(self.leftovers(host), "", "left on host{host}");
        }
    }

    #[track_caller]
    pub fn wait_until_nothing_is_left(&self, host: usize) {
        eventually(&format!("nothing is left on host{host}"), || self.leftovers(host).is_empty());
    }

    pub fn shared_file(&self, path: &str) -> String {
        fs::read_to_string(self.path("share").join(path)).unwrap()
    }
}
