//! The user's command. It is read to find its Python script, and the failures that it would hide.

use std::collections::BTreeMap;

use super::shell::{self, Pipeline, Stake};
use super::tokens::{self, Kind, Token};
use super::{Files, Need, Process, Text, nested, pipelines};
use crate::base::diagnostic::Diagnostic;
use crate::nodes::join;

const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];
/// These run the command behind them, and pass on its exit code.
const WRAPPERS: [&str; 4] = ["exec", "env", "time", "nohup"];

#[derive(Clone, Debug)]
pub struct UserCommand {
    argv: Vec<String>,
    line: Option<ShellLine>,
    /// The words and operators of that line, or else `argv`.
    words: Vec<String>,
    script: Option<PythonScript>,
}

#[derive(Clone, Debug)]
struct ShellLine {
    /// Its place in `argv`.
    place: usize,
    tokens: Vec<Token>,
    /// Empty if the line has a form that is not read.
    pipelines: Vec<Pipeline>,
}

#[derive(Clone, Debug)]
struct PythonScript {
    /// Its place in `words`.
    word: usize,
    /// Relative to the workspace.
    path: String,
    /// False for `-m`, which may name an installed module, and where a shell may make or find it.
    must_exist: bool,
}

impl UserCommand {
    /// A single argument with spaces is a line for the shell, as for launch.py and ssh.
    pub fn new(given: &[String]) -> Self {
        let argv = match given {
            [line] if line.contains(char::is_whitespace) => {
                vec!["bash".to_owned(), "-c".to_owned(), line.clone()]
            }
            _ => given.to_vec(),
        };
        let line = ShellLine::find(&argv);
        let words = match &line {
            Some(line) => line.tokens.iter().map(|token| token.text.clone()).collect(),
            None => argv.clone(),
        };
        let is_word =
            |place: usize| line.as_ref().is_none_or(|it| it.tokens[place].kind == Kind::Word);
        let script = find_script(&words, line.is_some()).filter(|script| is_word(script.word));
        Self { argv, line, words, script }
    }

    /// As it was typed.
    pub fn argv(&self) -> Vec<String> {
        self.argv.clone()
    }

    /// The file that `declares` looks at.
    pub fn script_path(&self) -> Option<String> {
        self.script.as_ref().map(|script| script.path.clone())
    }

    pub fn needs(&self, node: usize) -> Option<Need> {
        let script = self.script.as_ref().filter(|script| script.must_exist)?;
        Some(Need::new(node, &script.path, "the script"))
    }

    /// Whether the script's code holds `option` as a string, as it does to declare it.
    pub fn declares(&self, files: &Files, option: &str) -> bool {
        let Some(source) = self.script.as_ref().and_then(|script| files.get(&script.path)) else {
            return false;
        };
        let spellings = [format!("'{option}'"), format!("\"{option}\"")];
        let mut code = source.lines().filter(|line| !line.trim_start().starts_with('#'));
        code.any(|line| spellings.iter().any(|spelling| line.contains(spelling)))
    }

    /// The value that the user gave to `option`.
    pub fn value_of(&self, option: &str) -> Option<&str> {
        self.words.iter().enumerate().rev().find_map(|(place, word)| {
            match word.strip_prefix(option)? {
                "" => self.words.get(place + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        })
    }

    /// The same for a path, made relative to the workspace. None if only the shell knows it.
    pub fn path_of(&self, option: &str) -> Option<String> {
        let path = join(&folder_after(&self.words), self.value_of(option)?);
        (self.line.is_none() || is_literal(&path)).then_some(path)
    }

    /// A process that runs the command with `extra` arguments. `files` has its `shell_scripts`.
    pub fn process(
        &self,
        node: usize,
        role: &'static str,
        number: usize,
        extra: &[Text],
        files: &Files,
    ) -> Process {
        Process {
            stakes: self.stakes(files),
            ..Process::new(node, role, number, self.argv_with(extra))
        }
    }

    /// Adds arguments right behind the script, where torch's launcher puts them, or else at the end.
    pub(super) fn argv_with(&self, extra: &[Text]) -> Vec<Text> {
        let mut argv: Vec<_> = self.argv.iter().map(Text::from).collect();
        let script = self.script.as_ref().map(|script| script.word);
        let Some(ShellLine { place, tokens, pipelines }) = &self.line else {
            let place = script.map_or(argv.len(), |word| word + 1);
            argv.splice(place..place, extra.iter().cloned());
            return argv;
        };
        let line = &self.argv[*place];
        let end = script.map_or(line.trim_end().len(), |word| tokens[word].span.end);
        let arguments = extra.iter().map(|word| Text::from(" ") + word.clone().quoted()).collect();
        let guards = pipelines::guards(line, pipelines);
        let functions = (!guards.is_empty()).then(|| (0, Text::unshown(pipelines::FUNCTIONS)));
        let guards = guards.into_iter().map(|(place, text)| (place, Text::unshown(text)));
        let mut insertions: Vec<_> =
            functions.into_iter().chain([(end, arguments)]).chain(guards).collect();
        insertions.sort_by_key(|(place, _)| *place);
        let (mut text, mut done) = (Text::default(), 0);
        for (place, insertion) in insertions {
            text = text + &line[done..place] + insertion;
            done = place;
        }
        argv[*place] = text + &line[done..];
        argv
    }

    /// Whether Python would not load the hook that reports a failure ahead of exit handlers.
    pub fn hides_hook(&self) -> bool {
        let before_script = &self.words[..self.script.as_ref().map_or(0, |script| script.word)];
        before_script.iter().any(|word| match word.strip_prefix("PYTHONPATH=") {
            Some(value) => !value.contains("PYTHONPATH"),
            None => matches!(word.as_str(), "-I" | "-E" | "-S"),
        })
    }

    /// The shell scripts that it runs, relative to the workspace.
    pub fn shell_scripts(&self) -> Vec<String> {
        self.commands().iter().filter_map(|(words, _)| self.shell_script_in(words)).collect()
    }

    /// `launch` is the start of the line to type instead.
    pub fn nested_launcher(&self, files: &Files, launch: &str) -> Option<Diagnostic> {
        let own = match &self.line {
            Some(line) => simple_commands(&line.tokens),
            None => vec![self.argv.clone()],
        };
        let scripts = self.shell_scripts().into_iter();
        let scripts = scripts.filter_map(|path| tokens::split(files.get(&path)?));
        let mut commands =
            own.into_iter().chain(scripts.flat_map(|tokens| simple_commands(&tokens)));
        commands.find_map(|words| nested::warning(&words, launch))
    }

    fn commands(&self) -> Vec<(&[String], Stake)> {
        match &self.line {
            Some(line) => with_stakes(&line.pipelines).collect(),
            None => vec![(&self.argv, Stake::Decisive)],
        }
    }

    fn shell_script_in(&self, words: &[String]) -> Option<String> {
        let script = match program_words(words) {
            [shell, rest @ ..]
                if SHELLS.contains(&base_name(shell)) || shell == "source" || shell == "." =>
            {
                rest.iter().find(|word| !word.starts_with('-'))?
            }
            words => words.first()?,
        };
        (script.ends_with(".sh") && is_literal(script))
            .then(|| join(&folder_after(&self.words), script))
    }

    /// By the name that a failing Python reports. One whose stake is in doubt is left out, and is
    /// then overlooked: it costs a warning, and never the job.
    fn stakes(&self, files: &Files) -> Vec<(String, Stake)> {
        let (mut stakes, mut substitutions) = (BTreeMap::new(), Vec::new());
        let mut note = |words: &[String], stake: Stake| {
            substitutions
                .extend(words.iter().filter(|it| it.contains("$(") || it.contains('`')).cloned());
            if let Some(name) = program_name(words) {
                let known = stakes.entry(name.to_owned()).or_insert(stake);
                *known = if *known == stake { stake } else { Stake::Overlooked };
            }
        };
        for (words, stake) in self.commands() {
            note(words, stake);
            let source = self.shell_script_in(words).and_then(|path| files.get(&path));
            let inner = source.and_then(|source| shell::pipelines(&tokens::split(source)?));
            for (words, inner_stake) in with_stakes(&inner.unwrap_or_default()) {
                note(words, inner_stake.max(stake));
            }
        }
        let is_substituted = |name: &str| substitutions.iter().any(|word| word.contains(name));
        stakes.retain(|name, stake| *stake != Stake::Overlooked && !is_substituted(name));
        stakes.into_iter().collect()
    }
}

impl ShellLine {
    fn find(argv: &[String]) -> Option<Self> {
        let (shell, rest) = argv.split_first()?;
        let mut flags = rest.iter().take_while(|word| word.starts_with('-'));
        let place = flags.position(|flags| !flags.starts_with("--") && flags.ends_with('c'))? + 2;
        let line = argv.get(place).filter(|_| SHELLS.contains(&base_name(shell)))?;
        let tokens = tokens::split(line).unwrap_or_default();
        // zsh runs the last stage of a pipeline in its own process, which a guard would change.
        let pipelines = shell::pipelines(&tokens).filter(|_| base_name(shell) != "zsh");
        Some(Self { place, tokens, pipelines: pipelines.unwrap_or_default() })
    }
}

fn with_stakes(pipelines: &[Pipeline]) -> impl Iterator<Item = (&[String], Stake)> {
    pipelines.iter().flat_map(|it| it.stages.iter().map(|stage| (&*stage.words, it.stake)))
}

/// The words up to each operator or redirection, whatever form the text has.
fn simple_commands(tokens: &[Token]) -> Vec<Vec<String>> {
    let commands = tokens.split(|token| token.kind != Kind::Word);
    commands.map(|words| words.iter().map(|token| token.text.clone()).collect()).collect()
}

/// A simple command from its program on, without the variables and wrappers in front of that.
pub(super) fn program_words(words: &[String]) -> &[String] {
    let is_prefix = |word: &&String| word.contains('=') || WRAPPERS.contains(&word.as_str());
    &words[words.iter().take_while(is_prefix).count()..]
}

/// What distgl_hook.py calls the program, should it be Python: its module, or its file's name.
pub(super) fn program_name(words: &[String]) -> Option<&str> {
    let words = program_words(words);
    if !is_python(words.first()?) {
        return Some(base_name(&words[0]));
    }
    Some(script_after(words, 0).map_or("-c", |(place, _)| base_name(&words[place])))
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(super) fn is_python(word: &str) -> bool {
    let version = base_name(word).strip_prefix("python");
    version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

fn is_literal(word: &str) -> bool {
    !word.contains(['$', '`', '~', '*', '?', '{', '(', ')', '<', '>', '|', '&', ';'])
}

/// Where the `cd`s among `words` lead.
fn folder_after(words: &[String]) -> String {
    let targets = words.windows(2).filter(|pair| pair[0] == "cd");
    targets.fold(String::new(), |folder, pair| join(&folder, &pair[1]))
}

/// In a shell line, the last Python is taken to be the one that trains.
fn find_script(words: &[String], in_shell: bool) -> Option<PythonScript> {
    let mut pythons = (0..words.len()).filter(|&place| is_python(&words[place]));
    let python = if in_shell { pythons.next_back() } else { pythons.next() };
    let (word, is_module) = match python {
        _ if words.first()?.ends_with(".py") => (0, false),
        Some(python) => script_after(words, python)?,
        None => return None,
    };
    let name = match is_module {
        true => format!("{}.py", words[word].replace('.', "/")),
        false => words[word].clone(),
    };
    let before = &words[..python.unwrap_or(0).min(word)];
    let path = if in_shell { join(&folder_after(before), &name) } else { name };
    let only_moves = |step: &[String]| matches!(step, [cd, _, and] if cd == "cd" && and == "&&");
    let is_plain = match in_shell {
        true => is_literal(&path) && before.chunks(3).all(only_moves),
        false => python == Some(0),
    };
    Some(PythonScript { word, path, must_exist: is_plain && !is_module })
}

/// Skips the interpreter's own options. Says where the script is, and whether it is a module.
fn script_after(words: &[String], python: usize) -> Option<(usize, bool)> {
    let mut place = python + 1;
    loop {
        let word = words.get(place)?;
        let Some(flags) = word.strip_prefix('-') else { return Some((place, false)) };
        match flags.find(['c', 'm', 'W', 'X']).map(|start| &flags[start..]) {
            Some("m") => return words.get(place + 1).map(|_| (place + 1, true)),
            Some("W" | "X") => place += 2,
            Some(rest) if rest.starts_with(['c', 'm']) => return None,
            _ if flags.is_empty() => return None,
            _ => place += 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn typed(command: &str) -> UserCommand {
        UserCommand::new(&shlex::split(command).unwrap())
    }

    /// The command as typed, its script, whether that must exist, and the command with `+` added.
    const CASES: &[(&str, Option<&str>, bool, &[&str])] = &[
        ("python t.py a", Some("t.py"), true, &["python", "t.py", "+", "a"]),
        ("python3 -uW ignore t.py", Some("t.py"), true, &["python3", "-uW", "ignore", "t.py", "+"]),
        ("python -m a.b c", Some("a/b.py"), false, &["python", "-m", "a.b", "+", "c"]),
        ("python -c t.py", None, false, &["python", "-c", "t.py", "+"]),
        ("./t.py a", Some("./t.py"), false, &["./t.py", "+", "a"]),
        ("env A=1 python t.py", Some("t.py"), false, &["env", "A=1", "python", "t.py", "+"]),
        ("./run.sh a", None, false, &["./run.sh", "a", "+"]),
        ("python", None, false, &["python", "+"]),
        (
            r#"'cd x && python t.py "a b" | tee t.py'"#,
            Some("x/t.py"),
            true,
            &["bash", "-c", r#"cd x && python t.py + "a b" | tee t.py"#],
        ),
        ("sh -c 'make; python t.py'", Some("t.py"), false, &["sh", "-c", "make; python t.py +"]),
        ("'python $HOME/t.py'", Some("$HOME/t.py"), false, &["bash", "-c", "python $HOME/t.py +"]),
        (r#"'echo "open'"#, None, false, &["bash", "-c", r#"echo "open +"#]),
        ("'python t.py;echo done'", Some("t.py"), true, &["bash", "-c", "python t.py +;echo done"]),
        (
            "bash -e -c 'python t.py>log'",
            Some("t.py"),
            true,
            &["bash", "-e", "-c", "python t.py +>log"],
        ),
        ("'python <t.py'", None, false, &["bash", "-c", "python <t.py +"]),
    ];

    #[test]
    fn the_script_is_found_and_the_rest_stays_as_typed() {
        for &(line, script, must_exist, extended) in CASES {
            let command = typed(line);
            assert_eq!(command.script_path().as_deref(), script, "{line}");
            assert_eq!(command.needs(0).is_some(), must_exist, "{line}");
            let argv = command.argv_with(&["+".into()]);
            assert_eq!(
                Vec::from_iter(argv.iter().map(|word| word.sketch(false))),
                extended,
                "{line}"
            );
        }
    }

    fn stake_of(name: &str, command: &str, script: &str) -> Option<Stake> {
        let files = [("run.sh".to_owned(), script.to_owned())].into();
        typed(command).stakes(&files).into_iter().find(|(other, _)| other == name).map(|it| it.1)
    }

    #[test]
    fn a_python_in_a_shell_script_has_the_weaker_of_both_stakes() {
        let script = "#!/bin/sh\nA=1 python -u src/t.py 2>&1 | tee log\n";
        assert_eq!(stake_of("t.py", "bash run.sh", script), Some(Stake::Decisive));
        assert_eq!(stake_of("t.py", "'sh run.sh || true'", script), Some(Stake::Handled));
        assert_eq!(stake_of("t.py", "'sh run.sh; echo done'", script), None);
    }

    #[test]
    fn a_name_that_stands_in_two_ways_decides_nothing() {
        assert_eq!(stake_of("a.b", "'python -m a.b'", ""), Some(Stake::Decisive));
        assert_eq!(stake_of("t.py", "'python t.py || python t.py --again'", ""), None);
        assert_eq!(stake_of("-c", "'N=$(python -c x || echo 1); python -c y'", ""), None);
    }

    #[test]
    fn a_launcher_is_found_in_a_line_and_in_a_script() {
        let files =
            [("x/run.sh".to_owned(), "f() {\n torchrun \\\n t.py >log\n}".to_owned())].into();
        for command in ["'cd x && torchrun t.py | tee log'", "'cd x; bash run.sh'"] {
            let hint = typed(command).nested_launcher(&files, "L").unwrap().hint.unwrap();
            assert!(hint.ends_with("-- python t.py"), "{hint}");
        }
    }
}
