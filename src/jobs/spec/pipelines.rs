//! Makes a crash anywhere in a pipeline that pipeline's exit code, and tells the supervisor of it.
//!
//! `set -o pipefail` would not do: dash lacks it, and it fails `yes | head`. So each stage is
//! wrapped in a group that says how it ended, and one more stage picks the first real failure.

use super::command::program_name;
use super::shell::{Pipeline, Stage, Stake};

/// `distgl_stage` keeps `$?` for the stage. A stage does not count if the one that reads its output
/// ended first, or if its code is SIGPIPE's or the one that it was declared to have in good health.
pub const FUNCTIONS: &str = concat!(
    r#"distgl_stage() { distgl_code=$?; trap "echo $1 \$? $2 $3 >&7 2>/dev/null" EXIT; return $distgl_code; }; "#,
    r#"distgl_judge() { first=0 ended=; while IFS=' ' read -r place code harmless sigpipe; do "#,
    r#"ended="$ended:$place:"; case $ended in *:$((place + 1)):*) continue;; esac; "#,
    r#"case $first:$code in 0:0 | "0:$harmless" | "0:$sigpipe") ;; 0:*) first=$code; "#,
    r#"if [ -p "${DISTGL_FAILURES-}" ]; then "#,
    r#"printf '%s %s %s\000' "$1" "$code" 'a program' >>"$DISTGL_FAILURES"; fi;; "#,
    r#"esac; done; return $first; }; "#,
);

/// These exit with 1 to say that they found nothing, or found a difference.
const SEARCHERS: [&str; 8] = ["grep", "egrep", "fgrep", "zgrep", "pgrep", "rg", "diff", "cmp"];
const SIGPIPE_CODE: u8 = 141;

/// What to insert into `line`, by place. `FUNCTIONS` must come before it.
pub fn guards(line: &str, pipelines: &[Pipeline]) -> Vec<(usize, String)> {
    // The line sees to its pipelines itself, or uses the two descriptors that the guards need.
    let own_ways = ["pipefail", "PIPESTATUS", "lastpipe", "7>", "7<", "&7", "8>", "8<", "&8"];
    if own_ways.iter().any(|way| line.contains(way)) {
        return Vec::new();
    }
    let mut insertions = Vec::new();
    for Pipeline { stages, stake, .. } in pipelines.iter().filter(|it| wants_guard(it)) {
        let told = match stake {
            Stake::Decisive => "decisive",
            // A warning is worth it for a Python, and would be noise for `ls | wc -l; …`.
            Stake::Overlooked if stages.iter().any(runs_python) => "overlooked",
            _ => "handled",
        };
        for (place, stage) in stages.iter().enumerate() {
            let (is_first, is_last) = (place == 0, place + 1 == stages.len());
            let searches = program_name(&stage.words).is_some_and(|it| SEARCHERS.contains(&it));
            let harmless = if is_last {
                "0 0".into()
            } else {
                format!("{} {SIGPIPE_CODE}", u8::from(searches))
            };
            let opening = if is_first { "{ { " } else { "" };
            let closing = if is_last {
                format!("; }} 7>&1 >&8 | distgl_judge {told}; }} 8>&1")
            } else {
                String::new()
            };
            insertions.push((
                stage.span.start,
                format!("{opening}{{ distgl_stage {place} {harmless} && :; ( "),
            ));
            insertions.push((stage.span.end, format!(" ) 7>&- 8>&-; }}{closing}")));
        }
    }
    insertions
}

/// A lone Python is guarded too where its failure would be overlooked: a signal leaves its hook no word.
fn wants_guard(pipeline: &Pipeline) -> bool {
    match pipeline.stages.as_slice() {
        _ if pipeline.is_aside => false,
        [only] => {
            let replaces_shell = only.words.iter().any(|word| word == "exec");
            pipeline.stake == Stake::Overlooked && runs_python(only) && !replaces_shell
        }
        _ => true,
    }
}

fn runs_python(stage: &Stage) -> bool {
    super::command::program_words(&stage.words)
        .first()
        .is_some_and(|word| super::command::is_python(word))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::super::UserCommand;

    /// The exit code and the output, which must be the same under bash and under the system's sh.
    fn run(line: &str) -> (i32, String) {
        let [bash, sh] = ["bash", "sh"].map(|shell| {
            let command = UserCommand::new(&[shell, "-c", line].map(str::to_owned));
            let guarded = &command.argv_with(&[])[2];
            assert_eq!(guarded.sketch(false), line);
            let output = Command::new(shell).args(["-c", &guarded.sketch(true)]).output().unwrap();
            (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
        });
        assert_eq!(bash, sh, "{line}");
        bash
    }

    #[test]
    fn the_first_crash_is_the_pipelines_code() {
        assert_eq!(run("sh -c 'echo a; exit 3' 2>&1 | cat | cat"), (3, "a\n".into()));
        assert_eq!(run("sh -c 'exit 3' | grep loss").0, 3);
        assert_eq!(run("sh -c 'kill -9 $$' | cat && echo on"), (137, String::new()));
        assert_eq!(run("(echo a | sh -c 'cat; exit 5' | cat) | cat"), (5, "a\n".into()));
        assert_eq!(run("set -e; false | cat; echo on"), (1, String::new()));
    }

    #[test]
    fn a_reader_that_has_had_enough_is_no_crash() {
        assert_eq!(run("yes | head -n 1"), (0, "y\n".into()));
        assert_eq!(run("(trap '' PIPE; yes) | cat | head -n 1").0, 0);
        assert_eq!(run("echo a | grep b | wc -l"), (0, "0\n".into()));
    }

    #[test]
    fn the_rest_of_the_line_works_as_typed() {
        assert_eq!(run("false | cat || echo handled"), (0, "handled\n".into()));
        assert_eq!(run("if false | cat; then echo yes; fi"), (0, "yes\n".into()));
        assert_eq!(run("(exit 4); echo $? | cat # note"), (0, "4\n".into()));
        assert_eq!(run("first=mine; echo a |\n grep b; echo $? $first"), (0, "1 mine\n".into()));
        assert_eq!(
            run("set -u; IFS=:; echo 1 2 | while read x; do echo $x | cat; done").1,
            "1 2\n"
        );
        assert_eq!(run("exec 7>&1; echo a | cat >&7"), (0, "a\n".into()));
    }
}
