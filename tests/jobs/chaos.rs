//! Jobs under seeded random faults. DISTGL_FAULTS says how many, and DISTGL_SEED which.

use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use serde_json::Value;

use crate::cluster::Cluster;
use crate::support::Running;

const HOSTS: usize = 3;
const SHORT_PATIENCE: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    ShortCut,
    SuspendRank,
    SuspendSupervisor,
    LoseController,
    KillKeeper,
    KillRank,
    KillSupervisor,
    KillBothGuards,
    LongCut,
    PowerCut,
}

use Fault::*;

/// A job must succeed in spite of these.
const HARMLESS: [Fault; 5] = [ShortCut, SuspendRank, SuspendSupervisor, LoseController, KillKeeper];
const HARMFUL: [Fault; 5] = [KillRank, KillSupervisor, KillBothGuards, LongCut, PowerCut];

struct Trial<'a> {
    cluster: &'a Cluster,
    run: usize,
    controller: Option<Running>,
}

impl Trial<'_> {
    /// The target may be gone already, as between two attempts.
    fn strike(&mut self, fault: Fault, host: usize, pause: Duration) {
        let cluster = self.cluster;
        let rank = |signal| cluster.try_signal_process(host, &format!("RANK={}", host - 1), signal);
        match fault {
            ShortCut | LongCut => {
                cluster.cut(host);
                sleep(if fault == LongCut {
                    Duration::from_secs(SHORT_PATIENCE + 7)
                } else {
                    pause
                });
                cluster.mend(host);
            }
            SuspendRank => {
                rank("STOP");
                sleep(pause);
                rank("CONT");
            }
            SuspendSupervisor => {
                cluster.try_signal_guards(host, "STOP", "1");
                sleep(pause);
                cluster.try_signal_guards(host, "CONT", "1");
            }
            LoseController if self.controller.take().is_some() => {}
            LoseController => self.attach(),
            KillRank => drop(rank("KILL")),
            KillKeeper => drop(cluster.try_signal_guards(host, "KILL", "0")),
            KillSupervisor => drop(cluster.try_signal_guards(host, "KILL", "1")),
            KillBothGuards => drop(cluster.try_signal_guards(host, "KILL", "0 1")),
            PowerCut => {
                cluster.kill(host);
                cluster.start(host);
            }
        }
    }

    fn attach(&mut self) {
        let follow = || self.cluster.spawn(&format!("logs -i inventory.ini -f {}", self.run));
        self.controller.get_or_insert_with(follow);
    }
}

/// Strikes a job with a few of the faults that are `left`, while it runs. Says how it ended.
fn try_one_job(cluster: &Cluster, run: usize, left: &mut usize, draw: &mut Rng) -> String {
    let (restarts, is_harmless) = ([0, 1, 3, 50, 50][draw.usize(..5)], draw.usize(..4) == 0);
    let patience = if is_harmless || draw.bool() { 30 } else { SHORT_PATIENCE };
    let flags = format!("--restarts {restarts} --patience {patience}");
    let mut controller = cluster.start_job(&format!("torch {flags} -- python plodder.py"));
    controller.wait_for("working");
    let mut trial = Trial { cluster, run, controller: Some(controller) };
    let choices = if is_harmless { HARMLESS.to_vec() } else { [HARMLESS, HARMFUL].concat() };
    let (faults, finish) = (draw.usize(1..=6).min(*left), format!("finish-{run}"));
    for index in 1..=faults {
        let (fault, host) = (choices[draw.usize(..choices.len())], draw.usize(1..=HOSTS));
        let [pause, rest] = [3000, 1500].map(|most| Duration::from_millis(draw.u64(..most)));
        let comes_at_the_finish = draw.usize(..4) == 0 && index == faults;
        if cluster.path(&format!("share/.distgl/runs/{run}/node-0.json")).exists() {
            continue;
        } else if comes_at_the_finish {
            cluster.write_shared(&finish, "");
        }
        println!("run {run} ({flags}): {fault:?} on host{host}");
        trial.strike(fault, host, pause);
        *left -= 1;
        sleep(rest);
    }
    cluster.write_shared(&finish, "");
    trial.attach();
    let outcome = trial.controller.take().unwrap().wait();
    // A controller leaves once the outcome is known. Another waits for each node that is up by now.
    cluster.manage(&format!("logs -f {run}")).exits(outcome.code);
    cluster.assert_nothing_is_left();

    let records: Value = serde_json::from_str(&cluster.manage("jobs --json").stdout).unwrap();
    let (state, attempts) = (&records[run - 1]["state"], &records[run - 1]["attempts"]);
    let attempt = attempts.as_array().unwrap().len();
    let has_finished = |rank| cluster.path(&format!("share/done-{run}-{attempt}-{rank}")).exists();
    assert!(attempt <= restarts + 1 && (outcome.code == 0) == (state == "succeeded"), "{outcome}");
    assert!(outcome.code != 0 || (0..HOSTS).all(has_finished), "a false success: {outcome}");
    assert!(!is_harmless || (outcome.code, attempt) == (0, 1), "a needless failure: {outcome}");
    format!("{state} in attempt {attempt}: {}", outcome.stderr.lines().last().unwrap_or_default())
}

#[test]
#[ignore = "needs the lab: run scripts/test"]
fn no_fault_brings_a_false_success_a_hang_or_a_leftover() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (mut left, seed) = (setting("DISTGL_FAULTS", 5), setting("DISTGL_SEED", 1));
    let (cluster, mut draw) = (Cluster::new(HOSTS), Rng::with_seed(seed as u64));
    for run in 1.. {
        println!("run {run} ended {}", try_one_job(&cluster, run, &mut left, &mut draw));
        if left == 0 {
            break;
        }
    }
}
