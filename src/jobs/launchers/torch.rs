//! torch.distributed: ranks on every node, as under torchrun.

use super::ranks::Ranks;
use super::{Launcher, PerNode, Placement};
use crate::base::diagnostic::Diagnostic;
use crate::jobs::spec::{JobSpec, UserCommand};
use crate::nodes::Login;

pub struct Torch {
    pub procs_per_node: PerNode,
    pub ranks: Ranks,
}

impl Launcher for Torch {
    fn kind(&self) -> &'static str {
        "torch"
    }

    fn command(&self) -> UserCommand {
        self.ranks.command.clone()
    }

    fn counts_cards(&self, login: &Login) -> bool {
        self.procs_per_node.counts_cards(login)
    }

    fn files_to_read(&self) -> Vec<String> {
        self.ranks.command.script_path().into_iter().collect()
    }

    fn plan(&self, placement: &mut Placement) -> Result<JobSpec, Diagnostic> {
        let mut job = JobSpec::default();
        job.processes = self.ranks.plan(placement, &mut job, self.procs_per_node, |_| Vec::new());
        let needs = (0..placement.slots.len()).filter_map(|node| self.ranks.command.needs(node));
        job.requirements.needs.extend(needs);
        Ok(job)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(script: &str) -> JobSpec {
        let torch = Torch {
            procs_per_node: PerNode::Count(2),
            ranks: Ranks::new(&["python".into(), "t.py".into()]),
        };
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

    fn by_cards(placement: &mut Placement) -> JobSpec {
        let ranks = Ranks::new(&["train".into()]);
        Torch { procs_per_node: PerNode::Cards, ranks }.plan(placement).unwrap()
    }

    #[test]
    fn nodes_with_more_cards_run_more_ranks() {
        let job = by_cards(&mut Placement::of(&["master", "worker"], &[]));
        let names = ["RANK", "GROUP_RANK", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "WORLD_SIZE"];
        let rows = (job.processes.iter())
            .map(|rank| names.map(|name| rank.environment[name].sketch(true)).join(" "));
        assert_eq!(Vec::from_iter(rows), ["0 0 0 1 3", "1 1 0 2 3", "2 1 1 2 3"]);
    }

    #[test]
    fn a_hosts_own_count_holds_unless_the_flag_is_given() {
        let nodes = |procs_per_node| {
            let mut placement = Placement::of(&["worker"; 3], &[]);
            placement.slots[0].per_node = PerNode::Count(3);
            placement.slots[1].per_node = PerNode::Cards;
            let torch = Torch { procs_per_node, ranks: Ranks::new(&["train".into()]) };
            Vec::from_iter(torch.plan(&mut placement).unwrap().processes.iter().map(|it| it.node))
        };
        assert_eq!(nodes(PerNode::OfHost), [0, 0, 0, 1, 1, 2]);
        assert_eq!(nodes(PerNode::Count(1)), [0, 1, 2]);
    }

    #[test]
    fn nccl_gets_the_variable_that_its_torch_reads_unless_the_login_has_it() {
        let set = |torch: &str, inherited: &str| {
            let mut placement = Placement::of(&["master"], &[]);
            placement.slots[0].torch = Some(torch.into());
            placement.slots[0].inherited.insert(inherited.into());
            let names = by_cards(&mut placement).processes.remove(0).environment.into_keys();
            Vec::from_iter(names.filter(|name| name.contains("ASYNC")))
        };
        assert_eq!(set("2.1.1+cu121", "HOME"), ["NCCL_ASYNC_ERROR_HANDLING"]);
        assert_eq!(set("2.10.0", "HOME"), ["TORCH_NCCL_ASYNC_ERROR_HANDLING"]);
        assert!(set("2.10.0", "NCCL_ASYNC_ERROR_HANDLING").is_empty());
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
