//! The `gpu` check: the cards, their driver against the venv's torch, and who uses them.

use indexmap::IndexMap;
use tokio::time::timeout;

use super::Examination;
use super::findings::{Check, Finding};
use super::software::run_python;
use super::visit::{MOUNT_PATIENCE, Visit};
use crate::base::sync::join_all;
use crate::nodes::gpus::{
    self, Card, CardUser, Gpus, Problem, ProblemKind, ReadGpus, ReadTorchBuild, TorchBuild,
    VISIBLE_DEVICES, major_minor,
};
use crate::remote::RemoteError;

const STEP: &str = include_str!("node/gpu_step.py");

type Version = (u32, u32);

/// The least driver for each major version of CUDA.
const LEAST_DRIVERS: [(u32, Version); 4] =
    [(13, (580, 0)), (12, (525, 60)), (11, (450, 80)), (10, (440, 33))];
/// The least CUDA that has code for a compute capability and those above it.
const LEAST_CUDAS: [(Version, Version); 3] =
    [((10, 0), (12, 8)), ((9, 0), (11, 8)), ((8, 0), (11, 0))];
/// CUDA 13 has no code for the cards before this.
const TURING: Version = (7, 5);

/// The nodes that have cards, or a problem with them. The others have no part in this check.
pub async fn find<'a>(visits: &'a [Visit<'a>]) -> Vec<(&'a Visit<'a>, Gpus)> {
    let read = async |visit: &'a Visit<'a>| {
        let asking = visit.node.executor.ask(ReadGpus { with_users: true });
        let answer = timeout(gpus::PATIENCE, asking).await;
        let silence = |_| Err(RemoteError::failed("a folder of PATH may be on a dead mount"));
        let gpus = visit.or_fail(Check::Gpu, answer.unwrap_or_else(silence))?;
        (gpus.problem.is_some() || !gpus.cards.is_empty()).then_some((visit, gpus))
    };
    join_all(visits.iter().map(read)).await.into_iter().flatten().collect()
}

pub async fn check(found: &[(&Visit<'_>, Gpus)], framework: &str, examination: &Examination) {
    join_all(found.iter().map(async |(visit, gpus)| {
        let finding = match &gpus.problem {
            Some(Problem { kind: ProblemKind::NoDriver, detail, fix }) => {
                Finding::warning(detail, fix)
            }
            Some(Problem { detail, fix, .. }) => Finding::failed(detail, fix),
            None => examine(visit, gpus, framework, examination).await,
        };
        visit.note(Check::Gpu, finding.with_gpus(gpus));
    }))
    .await;
}

async fn examine(
    visit: &Visit<'_>,
    gpus: &Gpus,
    framework: &str,
    examination: &Examination,
) -> Finding {
    let virtualenv = &visit.node.survey.virtualenv.path;
    // The `packages` check reports a venv that does not answer.
    let asking = visit.ask(Check::Gpu, ReadTorchBuild { virtualenv });
    let torch = timeout(MOUNT_PATIENCE, asking).await.ok().flatten().flatten();
    let mut finding = Finding::ok(describe(gpus, torch.as_ref()));

    let selection = gpus::login_selection(&visit.node);
    let mut idle = gpus.visible(selection);
    if idle.is_empty() {
        let detail = format!("the login's {VISIBLE_DEVICES} hides every card");
        finding = finding.and(Finding::warning(detail, "unset it, or give the job one with --env"));
    }
    // A step on a busy card could take the memory that someone's job is about to need.
    idle.retain(|card| gpus.users.iter().all(|user| user.card != card.uuid));
    let may_step = examination.graph && !visit.chart.has_failed(Check::Graph) && !idle.is_empty();
    if let Some(torch) = &torch {
        if let Some(misfit) = misfit(gpus, torch) {
            finding = finding.and(misfit);
        } else if may_step {
            finding = finding.and(step(visit, &idle, framework).await);
        }
    }
    if !gpus.users.is_empty() {
        let users = Vec::from_iter(gpus.users.iter().map(|user| describe_user(gpus, user)));
        let fix =
            "wait for those processes or end them, or choose other cards with CUDA_VISIBLE_DEVICES";
        finding = finding.and(Finding::warning(users.join(", "), fix));
    }
    finding
}

fn describe(gpus: &Gpus, torch: Option<&TorchBuild>) -> String {
    let mut kinds = IndexMap::<_, usize>::new();
    for card in &gpus.cards {
        let memory = card.memory_mib.map(|size| format!(" ({size} MiB)")).unwrap_or_default();
        *kinds.entry(format!("{}{memory}", card.name)).or_default() += 1;
    }
    let cards = Vec::from_iter(kinds.iter().map(|(kind, count)| format!("{count} x {kind}")));
    let torch = match torch {
        Some(TorchBuild { version, cuda: Some(cuda) }) => {
            format!("torch {version} for CUDA {cuda}")
        }
        Some(TorchBuild { version, cuda: None }) => format!("torch {version}"),
        None => "no torch in the venv".to_owned(),
    };
    format!("{}, driver {}, {torch}", cards.join(", "), gpus.driver.as_deref().unwrap_or_default())
}

fn describe_user(gpus: &Gpus, user: &CardUser) -> String {
    let card = gpus.cards.iter().find(|card| card.uuid == user.card);
    let card = card.map_or(user.card.clone(), |card| card.index.to_string());
    let program = user.program.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
    let owner = user.user.as_ref().map(|name| format!(" of {name}")).unwrap_or_default();
    let memory = user.memory_mib.map(|size| format!("{size} MiB of ")).unwrap_or_default();
    format!("process {}{program}{owner} uses {memory}card {card}", user.pid)
}

/// Why this torch cannot use these cards, as far as the versions tell.
fn misfit(gpus: &Gpus, torch: &TorchBuild) -> Option<Finding> {
    let driver = major_minor(gpus.driver.as_deref()?);
    let newest = LEAST_DRIVERS.iter().find(|(_, least)| driver >= *least).map_or(9, |row| row.0);
    let Some(cuda) = torch.cuda.as_deref().map(major_minor) else {
        return Some(Finding::warning(
            "that torch is a CPU build, so jobs cannot use the cards",
            format!(
                "`distgl setup -e cuda=auto` installs CUDA builds; this driver runs CUDA {newest}"
            ),
        ));
    };
    let needed = LEAST_DRIVERS.iter().find(|(major, _)| cuda.0 >= *major);
    if let Some((_, (least, _))) = needed.filter(|(_, least)| driver < *least) {
        return Some(Finding::failed(
            format!("the driver is too old for CUDA {}", cuda.0),
            format!("install driver {least} or later, or a torch for CUDA {newest}"),
        ));
    }
    gpus.cards.iter().find_map(|card| {
        let capability = major_minor(card.compute_capability.as_deref()?);
        let wanted = match LEAST_CUDAS.iter().find(|(from, _)| capability >= *from) {
            Some((_, least)) if cuda < *least => format!("{}.{} or later", least.0, least.1),
            None if capability < TURING && cuda.0 >= 13 => "12.6 or earlier".to_owned(),
            _ => return None,
        };
        let detail = format!("that torch has no code for the {}", card.name);
        Some(Finding::warning(detail, format!("install a torch for CUDA {wanted}")))
    })
}

async fn step(visit: &Visit<'_>, cards: &[&Card], framework: &str) -> Finding {
    let uuids = Vec::from_iter(cards.iter().map(|card| card.uuid.as_str())).join(",");
    match run_python(visit, &["-c", STEP, framework, &uuids]).await {
        Ok(()) => Finding::ok(format!("computed on {} card(s)", cards.len())),
        Err(why) => {
            let fix = gpus::fix_for(&why).unwrap_or("`sudo dmesg | grep -i nvrm` may tell more");
            // As with a CPU build of torch, the cluster still trains without its cards.
            let finding = if why.contains("cuda version of dgl") {
                Finding::warning
            } else {
                Finding::failed
            };
            finding(format!("computing fails on {why}"), fix)
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn torch_is_held_against_the_driver_and_each_card() {
        for (driver, capabilities, cuda, expected) in [
            ("580.178.04", &["6.0", "9.0"][..], Some("12.1"), None),
            ("525.60.13", &["8.9"], Some("11.3"), None),
            ("595.91.07", &["8.9"], None, Some(("warning", "runs CUDA 13"))),
            ("470.256.02", &["7.5"], Some("12.1"), Some(("failed", "driver 525 or later"))),
            ("570.86.10", &["7.5"], Some("13.0"), Some(("failed", "a torch for CUDA 12"))),
            ("580.178.04", &["7.0", "8.0"], Some("10.2"), Some(("warning", "11.0 or later"))),
            ("580.178.04", &["12.0"], Some("12.4"), Some(("warning", "12.8 or later"))),
            ("580.178.04", &["6.0"], Some("13.0"), Some(("warning", "12.6 or earlier"))),
        ] {
            let torch = TorchBuild { version: "2".into(), cuda: cuda.map(Into::into) };
            let found = json!(misfit(&Gpus::of(driver, capabilities), &torch));
            let is_right = expected.map_or(found.is_null(), |(status, fix)| {
                found["status"] == status && found["fix"].as_str().unwrap().contains(fix)
            });
            assert!(is_right, "{driver} with {cuda:?}: {found}");
        }
    }
}
