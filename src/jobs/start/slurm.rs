//! What sbatch is told. runs/node/distgl_slurm.py calls it, and adds the paths.

use crate::base::diagnostic::Diagnostic;

/// Options of sbatch that would break the run, each with its letter, and what to do instead.
const OWN: [(&str, &str, &str); 17] = [
    ("nodes", "N", "give distgl's own --nodes"),
    ("ntasks", "n", ONE_TASK),
    ("ntasks-per-node", "", ONE_TASK),
    ("tasks-per-node", "", ONE_TASK),
    ("ntasks-per-gpu", "", ONE_TASK),
    ("array", "a", "use --sweep"),
    ("output", "o", LOGS),
    ("error", "e", LOGS),
    ("input", "i", "a job has no standard input"),
    ("open-mode", "", LOGS),
    ("chdir", "D", "a job runs in the workspace; name that with --workspace"),
    ("wrap", "", "put the command after `--`"),
    ("wait", "W", "launch waits unless it has --detach"),
    ("test-only", "", "use --dry-run"),
    ("requeue", "", "use --restarts, or launch it again"),
    ("clusters", "M", "name that cluster's login node in the inventory"),
    ("quiet", "Q", "distgl needs the job's id"),
];
const ONE_TASK: &str =
    "each node has one task, which starts as many processes as the launcher's flags say";
const LOGS: &str = "the output goes to the run's folder, and `distgl logs` shows it";
/// With one of these, the user has said how much of a node the job takes.
const SHARES: [(&str, &str); 9] = [
    ("cpus-per-task", "c"),
    ("cpus-per-gpu", ""),
    ("mincpus", ""),
    ("gres", ""),
    ("gpus", "G"),
    ("gpus-per-node", ""),
    ("gpus-per-task", ""),
    ("oversubscribe", "s"),
    ("exclusive", ""),
];

/// The value of the last option of this name or letter, which is empty if it has none.
fn value_of<'a>(arguments: &'a [String], name: &str, letter: &str) -> Option<&'a str> {
    arguments.iter().rev().find_map(|argument| match argument.strip_prefix("--") {
        Some(long) => Some(long.split_once('=').unwrap_or((long, "")))
            .filter(|(given, _)| *given == name)
            .map(|(_, value)| value),
        None => argument.strip_prefix('-')?.strip_prefix(letter).filter(|_| !letter.is_empty()),
    })
}

pub(super) fn check(arguments: &[String], has_after: bool) -> Result<(), Diagnostic> {
    // sbatch would run a word that is no option as its script.
    let is_option = |it: &&String| it.starts_with('-') && !it.trim_matches('-').is_empty();
    let is_spaced = |it: &&String| it.split('=').next().is_some_and(|name| name.contains(' '));
    if let Some(word) = arguments.iter().find(|it| !is_option(it) || is_spaced(it)) {
        return Err(Diagnostic::new(format!("--sbatch takes one option, and `{word}` is none"))
            .hint("join an option to its value, as in --sbatch=--partition=gpu"));
    }
    let dependency = has_after.then_some(("dependency", "d", "use either that or --after"));
    let mut own = OWN.into_iter().chain(dependency);
    match own.find(|(name, letter, _)| value_of(arguments, name, letter).is_some()) {
        Some((name, _, hint)) => {
            Err(Diagnostic::new(format!("--sbatch cannot pass on --{name}")).hint(hint))
        }
        None => Ok(()),
    }
}

/// How many cards these arguments ask for on each node.
pub(super) fn cards(arguments: &[String]) -> Option<usize> {
    let count = |text: &str| text.rsplit(':').next()?.parse::<usize>().ok();
    let direct = ["gpus-per-node", "gpus-per-task"].map(|name| value_of(arguments, name, ""));
    let total = match direct.into_iter().flatten().next() {
        Some(list) => list.split(',').map(count).sum(),
        None => {
            let list = value_of(arguments, "gres", "")?.split(',');
            let gpus = list.filter(|it| it.split(':').next() == Some("gpu"));
            Some(gpus.map(|it| count(it).unwrap_or(1)).sum())
        }
    };
    total.filter(|&total| total > 0)
}

/// The user's arguments come first, so that distgl's own win.
pub(super) fn arguments(
    given: &[String],
    slots: usize,
    must_be_alone: bool,
    after: &[String],
) -> Vec<String> {
    let mut all = given.to_vec();
    all.extend(["--no-requeue".into(), format!("--nodes={slots}"), "--ntasks-per-node=1".into()]);
    if must_be_alone || SHARES.iter().all(|(name, letter)| value_of(given, name, letter).is_none())
    {
        all.push("--exclusive".into());
    }
    if !after.is_empty() {
        all.push(format!("--dependency=afterok:{}", after.join(":")));
        all.push("--kill-on-invalid-dep=yes".into());
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        shlex::split(line).unwrap()
    }

    #[test]
    fn what_would_break_the_run_is_refused() {
        for (line, problem) in [
            ("-p gpu", "`gpu` is none"),
            ("--", "`--` is none"),
            ("'--partition gpu'", "`--partition gpu` is none"),
            ("-N4", "--nodes"),
            ("--array=1-3", "--array"),
            ("-dsingleton", "--dependency"),
        ] {
            assert!(check(&words(line), true).unwrap_err().message.ends_with(problem), "{line}");
        }
        assert!(check(&words("--nodelist=a -pgpu '--comment=a b' -dsingleton"), false).is_ok());
    }

    #[test]
    fn cards_are_counted_as_slurm_spells_them() {
        for (line, count) in [
            ("--gpus-per-node=4", Some(4)),
            ("--gpus-per-node=a100:2,v100:1", Some(3)),
            ("--gres=gpu:a100:2,nvme:100", Some(2)),
            ("--gres=gpu", Some(1)),
            ("--gres=nvme:1", None),
            ("--gpus=8", None),
        ] {
            assert_eq!(cards(&words(line)), count, "{line}");
        }
    }

    #[test]
    fn a_job_has_whole_nodes_unless_it_asks_for_less_and_can_share() {
        let is_exclusive = |line, must_be_alone| {
            arguments(&words(line), 2, must_be_alone, &[]).contains(&"--exclusive".into())
        };
        assert!(is_exclusive("--time=5", false) && is_exclusive("-c2", true));
        assert!(!is_exclusive("-c2", false) && !is_exclusive("--gres=gpu:1", false));
    }
}
