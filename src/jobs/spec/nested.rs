//! Notices another launcher inside the user's command. distgl would start it once on each node,
//! and each copy would start a job of its own.

use super::command::{base_name, is_python, program_words};
use crate::base::diagnostic::Diagnostic;
use crate::remote::quote;

const PROGRAMS: [&str; 4] = ["torchrun", "horovodrun", "mpirun", "mpiexec"];
const MODULES: [&str; 4] = [
    "torch.distributed.run",
    "torch.distributed.launch",
    "accelerate.commands.launch",
    "deepspeed.launcher.runner",
];
/// How each of them is told the processes for a node.
const COUNTS: [&str; 6] = [
    "--nproc_per_node",
    "--nproc-per-node",
    "--num_processes",
    "--num_gpus",
    "--num_trainers",
    "-npernode",
];

/// `words` are one simple command's. `launch` is the start of the line to type, up to its flags.
pub fn warning(words: &[String], launch: &str) -> Option<Diagnostic> {
    let (name, arguments) = find(words)?;
    let problem = format!(
        "{name} is a launcher too: distgl starts it on every node, and each node then trains a model of its own"
    );
    let is_target = |word: &String| word.ends_with(".py") || word == "-m" || is_python(word);
    let (flags, target) =
        arguments.split_at(arguments.iter().position(is_target).unwrap_or(arguments.len()));
    if name.ends_with("launch.py") {
        let hint = "give launch.py's flags and its command to `distgl launch dgl` instead";
        return Some(Diagnostic::new(problem).hint(hint));
    }
    let count = flags.iter().enumerate().find_map(|(place, flag)| match flag.split_once('=') {
        Some((flag, value)) => COUNTS.contains(&flag).then_some(value),
        None => {
            flags.get(place + 1).filter(|_| COUNTS.contains(&flag.as_str())).map(String::as_str)
        }
    });
    let count = match count.unwrap_or("1") {
        "gpu" | "auto" => "gpu",
        number if number.parse::<u16>().is_ok() => number,
        _ => "N",
    };
    let python = target.first().is_none_or(|word| !is_python(word)).then_some("python");
    let script = target.is_empty().then_some("SCRIPT");
    let command = python.into_iter().chain(script).chain(target.iter().map(String::as_str));
    let command = Vec::from_iter(command.map(quote)).join(" ");
    Some(
        Diagnostic::new(problem)
            .hint(format!("type instead: {launch} --procs-per-node {count} -- {command}")),
    )
}

/// The launcher's name, and its arguments.
fn find(words: &[String]) -> Option<(&str, &[String])> {
    let program = words.len() - program_words(words).len();
    let asks = |word: &str| matches!(word, "which" | "command" | "type" | "echo" | "pip" | "pkill");
    if words.get(program).is_some_and(|word| asks(word)) {
        return None;
    }
    (program..words.len()).find_map(|place| {
        let (name, rest) = (base_name(&words[place]), &words[place + 1..]);
        let is_launcher = match name {
            "accelerate" => rest.first().is_some_and(|word| word == "launch"),
            "deepspeed" => place == program,
            "launch.py" => rest.iter().any(|word| word.starts_with("--num_trainers")),
            _ if MODULES.contains(&name) => place > 0 && words[place - 1] == "-m",
            // After a script, the word is one of that script's arguments.
            _ => {
                PROGRAMS.contains(&name) && !words[..place].iter().any(|word| word.ends_with(".py"))
            }
        };
        is_launcher.then_some((name, rest))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hint(command: &str) -> Option<String> {
        warning(&shlex::split(command).unwrap(), "L")?.hint
    }

    #[test]
    fn the_line_to_type_keeps_the_count_and_the_arguments() {
        for (command, line) in [
            ("torchrun --nproc_per_node 4 t.py --lr 'a b'", "4 -- python t.py --lr 'a b'"),
            (
                "A=1 python -m torch.distributed.launch --nproc-per-node=2 -m pkg.t",
                "2 -- python -m pkg.t",
            ),
            ("uv run /v/bin/torchrun --nproc_per_node gpu t.py", "gpu -- python t.py"),
            ("torchrun --nproc-per-node=auto t.py", "gpu -- python t.py"),
            ("torchrun --nproc-per-node=cpu t.py", "N -- python t.py"),
            ("accelerate launch t.py", "1 -- python t.py"),
            ("deepspeed --num_gpus 8 t.py", "8 -- python t.py"),
            ("mpirun -npernode 2 python3 t.py", "2 -- python3 t.py"),
        ] {
            assert_eq!(hint(command).unwrap(), format!("type instead: L --procs-per-node {line}"));
        }
        assert!(
            hint("python tools/launch.py --num_trainers 1 'python t.py'")
                .unwrap()
                .contains("launch dgl")
        );
    }

    #[test]
    fn a_launchers_name_as_an_argument_is_none() {
        for command in [
            "python t.py --via torchrun",
            "python t.py deepspeed",
            "pip install accelerate",
            "which mpirun",
            "python launch.py",
        ] {
            assert_eq!(hint(command), None, "{command}");
        }
    }
}
