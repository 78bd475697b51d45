//! torch.distributed: equal ranks on every node, as under torchrun.

use super::ranks::Ranks;
use super::{Launcher, Placement};
use crate::base::diagnostic::Diagnostic;
use crate::jobs::spec::{JobSpec, UserCommand};

pub struct Torch {
    pub procs_per_node: u16,
    pub ranks: Ranks,
}

impl Launcher for Torch {
    fn kind(&self) -> &'static str {
        "torch"
    }

    fn command(&self) -> UserCommand {
        self.ranks.command.clone()
    }

    fn files_to_read(&self) -> Vec<String> {
        self.ranks.command.script_path().into_iter().collect()
    }

    fn plan(&self, placement: &mut Placement) -> Result<JobSpec, Diagnostic> {
        let mut job = JobSpec::default();
        job.processes =
            self.ranks.plan(placement, &mut job, self.procs_per_node.into(), |_| Vec::new());
        let needs = (0..placement.slots.len()).filter_map(|node| self.ranks.command.needs(node));
        job.requirements.needs.extend(needs);
        Ok(job)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(script: &str) -> JobSpec {
        let torch =
            Torch { procs_per_node: 2, ranks: Ranks::new(&["python".into(), "t.py".into()]) };
        torch.plan(&mut Placement::of(&["master", "worker"], &[("t.py", script)])).unwrap()
    }

    #[test]
    fn ranks_are_numbered_node_by_node() {
        let last = &plan("add_argument('--local-rank')").processes[3];
        let variable = |name: &str| last.environment[name].sketch(true);
        assert_eq!(
            ["RANK", "LOCAL_RANK", "GROUP_RANK", "WORLD_SIZE"].map(variable),
            ["3", "1", "1", "4"]
        );
        assert_eq!(last.argv[2].literal(), Some("--local-rank=1"));
        assert_eq!(plan("# add_argument('--local-rank')").processes[3].argv.len(), 2);
    }

    #[test]
    fn the_spec_names_no_node_address_or_folder() {
        let stored = plan("").stored().to_string();
        assert!(
            ["host1", "10.0.0", "eth0", "/w"].iter().all(|it| !stored.contains(it)),
            "{stored}"
        );
    }
}
