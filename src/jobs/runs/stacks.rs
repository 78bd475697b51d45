//! Where a job's Pythons are, folded so that the odd one stands out.

use indexmap::IndexMap;
use serde::Deserialize;

use super::queue;
use super::record::Run;
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::join_all;
use crate::jobs::supervisor::Inquire;
use crate::nodes::{Node, Refusal};

const NAMED_PROCESSES: usize = 8;

#[derive(Debug, Deserialize)]
pub struct Stack {
    pub process: usize,
    /// Counts the Pythons below the process's outermost one, which is 0.
    child: usize,
    /// The main thread's frames, the innermost last, or why there are none.
    text: String,
}

/// What these nodes' supervisors answer, and what kept the others from it.
pub async fn collect(nodes: &[Node], run: &Run) -> (Vec<Stack>, Vec<Refusal>) {
    if run.via.is_some() {
        return through_driver(&nodes[0], run).await;
    }
    let inquire = || Inquire { number: run.number, job: &run.id, question: "stacks" };
    let (mut stacks, mut refusals) = (Vec::new(), Vec::new());
    for answer in join_all(nodes.iter().map(|node| node.ask(inquire()))).await {
        match answer {
            Ok(answer) => stacks.extend(Vec::<Stack>::deserialize(answer).unwrap_or_default()),
            Err(refusal) => refusals.push(refusal),
        }
    }
    (stacks, refusals)
}

async fn through_driver(node: &Node, run: &Run) -> (Vec<Stack>, Vec<Refusal>) {
    let inquire =
        queue::Inquire { workspace: node.workspace(), number: run.number, question: "stacks" };
    let answers = match node.ask(inquire).await {
        Ok(answers) => answers,
        Err(refusal) => return (Vec::new(), vec![refusal]),
    };
    let (silent, all) = (run.nodes.len().saturating_sub(answers.len()), run.nodes.len());
    let problem = Diagnostic::new(format!("{silent} of the run's {all} nodes gave no answer"));
    let stacks = answers.into_iter().flat_map(Vec::<Stack>::deserialize).flatten();
    (stacks.collect(), Vec::from_iter((silent > 0).then(|| problem.into())))
}

/// Equal stacks stand once, and the rarest first.
pub fn fold(run: &Run, stacks: &[Stack]) -> String {
    let mut sorted = Vec::from_iter(stacks);
    sorted.sort_by_key(|stack| (stack.child, stack.process));
    let mut folded: IndexMap<&str, Vec<String>> = IndexMap::new();
    for Stack { process, child, text } in sorted {
        let label = run.label(*process);
        let label = if *child > 0 { format!("{label} (child {child})") } else { label };
        folded.entry(text).or_default().push(label);
    }
    folded.sort_by_cached_key(|_, labels| labels.len());
    let group = |(text, labels): (&&str, &Vec<String>)| {
        let (named, rest) = labels.split_at(labels.len().min(NAMED_PROCESSES));
        let rest =
            if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
        format!("== {}{rest}\n    {}", named.join(", "), text.replace('\n', "\n    "))
    };
    Vec::from_iter(folded.iter().map(group)).join("\n")
}

#[cfg(test)]
mod tests {
    use super::super::record::{RunProcess, samples};
    use super::*;

    #[test]
    fn the_odd_rank_comes_first_and_a_crowd_is_counted() {
        let mut run = samples::record().run;
        let rank = |number| RunProcess {
            node: Some(number / 6),
            role: "rank".into(),
            number,
            ..RunProcess::default()
        };
        run.processes = (0..12).map(rank).collect();
        let text = |process| if process == 7 { "main\nload" } else { "barrier" };
        let stack = |process| Stack { process, child: 0, text: text(process).into() };
        let folded = fold(&run, &Vec::from_iter((0..12).map(stack)));
        assert!(folded.starts_with("== b rank 7\n    main\n    load\n== a rank 0, a rank 1,"));
        assert!(folded.ends_with("b rank 6, b rank 8 and 3 more\n    barrier"), "{folded}");
    }
}
