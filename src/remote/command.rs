//! A command to run on a host, and what it printed.

use std::collections::BTreeMap;

use super::{Executor, Result, Stream, scripts};
use crate::request;

/// How much of the end of each output stream is kept.
pub const KEPT_OUTPUT: usize = 16 << 20;

request! {
    /// Sends what the command prints as output, and returns its exit code.
    pub Run<'a> = scripts::PROCESSES.run(
        argv: &'a [String],
        directory: Option<&'a str>,
        environment: &'a BTreeMap<String, String>,
    ) -> i32;
}

/// Runs with no shell, so its words stay text. Its environment and input travel in frames.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub argv: Vec<String>,
    pub directory: Option<String>,
    pub environment: BTreeMap<String, String>,
    pub stdin: Option<Vec<u8>>,
}

impl Command {
    pub fn new<S: Into<String>>(argv: impl IntoIterator<Item = S>) -> Self {
        Self { argv: argv.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A command whose output is parsed, so that it must not be translated.
    pub fn tool<S: Into<String>>(argv: impl IntoIterator<Item = S>) -> Self {
        Self::new(argv).env("LC_ALL", "C.UTF-8").env("LANGUAGE", "C")
    }

    pub fn arg(self, word: impl Into<String>) -> Self {
        self.args([word])
    }

    pub fn args<S: Into<String>>(mut self, words: impl IntoIterator<Item = S>) -> Self {
        self.argv.extend(words.into_iter().map(Into::into));
        self
    }

    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.environment.insert(name.into(), value.into());
        self
    }

    pub fn directory(mut self, path: impl Into<String>) -> Self {
        self.directory = Some(path.into());
        self
    }

    pub fn stdin(mut self, data: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(data.into());
        self
    }

    /// Leaves out the standard input, which travels as the call's input.
    pub fn request(&self) -> Run<'_> {
        let Self { argv, directory, environment, .. } = self;
        Run { argv, directory: directory.as_deref(), environment }
    }
}

/// As one would type it in a shell.
impl std::fmt::Display for Command {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.argv.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "))
    }
}

/// Quotes one word for a POSIX shell, and for fish and csh as far as they agree with it.
pub fn quote(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "@%+=:,./-_".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r#"'"'"'"#))
}

#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The exit code, or minus the signal that ended the command.
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// How many bytes were dropped from the streams' starts to stay within `KEPT_OUTPUT`.
    pub dropped: usize,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == 0
    }

    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    pub fn stderr_text(&self) -> String {
        String::from_utf8_lossy(&self.stderr).into_owned()
    }

    /// Drops the line breaks that end each stream.
    pub fn trim_line_ends(&mut self) {
        for stream in [&mut self.stdout, &mut self.stderr] {
            while stream.pop_if(|byte| b"\r\n".contains(byte)).is_some() {}
        }
    }

    pub fn append(&mut self, stream: Stream, data: &[u8]) {
        match stream {
            Stream::Stdout => self.stdout.extend(data),
            Stream::Stderr => self.stderr.extend(data),
        }
        // With slack, so that the bytes are not moved again for every chunk.
        self.trim(KEPT_OUTPUT / 2);
    }

    pub fn finished(mut self, code: i32) -> Self {
        self.trim(0);
        Self { code, ..self }
    }

    fn trim(&mut self, slack: usize) {
        for kept in [&mut self.stdout, &mut self.stderr] {
            if kept.len() > KEPT_OUTPUT + slack {
                self.dropped += kept.drain(..kept.len() - KEPT_OUTPUT).len();
            }
        }
    }
}

impl Executor {
    /// Runs a command to its end. `watch` sees all output as it comes.
    pub async fn run(
        &self,
        command: &Command,
        mut watch: impl FnMut(Stream, &[u8]),
    ) -> Result<Output> {
        let mut output = Output::default();
        let collect = |stream, data: &[u8]| {
            watch(stream, data);
            output.append(stream, data);
        };
        let code = match &command.stdin {
            None => self.begin(command.request()).finish(collect).await?,
            Some(input) => {
                let call = self.begin_with_input(command.request());
                let feed = async {
                    call.send(input).await;
                    Ok(())
                };
                call.finish_feeding(feed, collect).await?
            }
        };
        Ok(output.finished(code))
    }
}
