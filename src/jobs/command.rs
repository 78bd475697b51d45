//! The user's command. It runs as given; it is read only to find the Python script in it.

use super::model::Need;
use super::site::{Site, join};
use crate::remote::quote;

#[derive(Clone, Debug)]
pub struct UserCommand {
    argv: Vec<String>,
    /// The place in `argv` of a command line for a shell.
    shell_line: Option<usize>,
    /// The words of that line, or else `argv`.
    words: Vec<String>,
    script: Option<PythonScript>,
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
        let shell_line = match argv.as_slice() {
            [shell, flags, _, ..]
                if matches!(base_name(shell), "sh" | "bash" | "dash" | "zsh")
                    && flags.starts_with('-')
                    && flags.ends_with('c') =>
            {
                Some(2)
            }
            _ => None,
        };
        let words = match shell_line {
            Some(line) => shlex::split(&argv[line]).unwrap_or_default(),
            None => argv.clone(),
        };
        let script = find_script(&words, shell_line.is_some());
        Self { argv, shell_line, words, script }
    }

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
    pub fn declares(&self, site: &Site, option: &str) -> bool {
        let Some(source) = self.script.as_ref().and_then(|script| site.files.get(&script.path))
        else {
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
        (self.shell_line.is_none() || is_literal(&path)).then_some(path)
    }

    /// Adds arguments right behind the script, where torch's launcher puts them, or else at the end.
    pub fn argv_with(&self, extra: &[String]) -> Vec<String> {
        let mut argv = self.argv();
        let script = self.script.as_ref().map(|script| script.word);
        if let Some(line) = self.shell_line.map(|line| &mut argv[line]) {
            let end = script.and_then(|word| end_of_words(line, &self.words[..=word]));
            let quoted: String = extra.iter().map(|word| format!(" {}", quote(word))).collect();
            line.insert_str(end.unwrap_or(line.trim_end().len()), &quoted);
        } else {
            let place = script.map_or(argv.len(), |word| word + 1);
            argv.splice(place..place, extra.iter().cloned());
        }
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
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_python(word: &str) -> bool {
    let version = base_name(word).strip_prefix("python");
    version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'))
}

fn is_literal(word: &str) -> bool {
    !word.contains(['$', '`', '~', '*', '?', '{', '(', ')', '<', '>', '|', '&', ';'])
}

/// Where the `cd`s among `words` lead.
fn folder_after(words: &[String]) -> String {
    let targets = words.windows(2).filter(|pair| pair[0] == "cd");
    targets.fold(String::new(), |folder, pair| join(&folder, pair[1].trim_end_matches(';')))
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

/// The place in a shell line up to which it reads as `words`.
fn end_of_words(line: &str, words: &[String]) -> Option<usize> {
    let mut ends = line.match_indices(char::is_whitespace).map(|(end, _)| end).chain([line.len()]);
    ends.find(|&end| shlex::split(&line[..end]).is_some_and(|start| start == words))
}
