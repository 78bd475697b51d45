//! The only way out to the user. Text passes here to have secrets masked and to lose the control
//! characters with which a host could drive the terminal.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::Write as _;
use std::io::{IsTerminal, Write};
use std::sync::{LazyLock, Mutex};

use console::Style;
use indicatif::{MultiProgress, ProgressDrawTarget};
use secrecy::SecretString;
use tracing::Level;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::base::sync::lock;
use crate::remote::Prompter;

/// The live lines at the bottom of the terminal. Printing goes above them.
pub fn bars() -> &'static MultiProgress {
    static BARS: LazyLock<MultiProgress> =
        LazyLock::new(|| MultiProgress::with_draw_target(screen()));
    &BARS
}

fn screen() -> ProgressDrawTarget {
    if is_terminal() { ProgressDrawTarget::stdout() } else { ProgressDrawTarget::hidden() }
}

pub fn is_terminal() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Starts showing warnings, and with `-vvv` the debug log.
pub fn init(verbosity: u8) {
    let most = if verbosity >= 3 { Level::DEBUG } else { Level::WARN };
    let log = Log { most, seen: Mutex::default() };
    // This fails only if it was done before.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(log));
}

/// Masks secrets, and spells out control characters other than newline and tab.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_risky = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let masked = secrets::mask(text);
    if !masked.contains(is_risky) {
        return masked;
    }
    masked
        .chars()
        .map(|c| if is_risky(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() })
        .collect()
}

/// Prints a line to standard output.
pub fn print(text: &str) {
    print_unmasked(&printable(text));
}

/// Prints rows with their cells lined up.
pub fn print_columns(rows: &[impl AsRef<[String]>]) {
    columns(&Vec::from_iter(rows.iter().map(AsRef::as_ref))).iter().for_each(|line| print(line));
}

/// The lines that `print_columns` prints.
pub fn columns(rows: &[&[String]]) -> Vec<String> {
    let width = |column: usize| {
        rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0)
    };
    let widths = Vec::from_iter((0..rows.first().map_or(0, |row| row.len())).map(width));
    let line = |row: &&[String]| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  "));
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

pub(super) fn print_styled(style: &Style, text: &str) {
    print_unmasked(&style.apply_to(printable(text)).to_string());
}

/// For text that is already `printable`, or that the user asked to see as it is.
/// A reader that has gone away, such as `head`, must not stop a run halfway.
pub fn print_unmasked(text: &str) {
    bars().suspend(|| drop(std::io::stdout().write_all(format!("{text}\n").as_bytes())));
}

/// Writes a command's result byte for byte. A full disk is an error; a closed pipe is not.
pub fn write_exactly(bytes: &[u8]) -> anyhow::Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            anyhow::bail!("cannot write to standard output: {error}")
        }
        _ => Ok(()),
    }
}

/// Prints a line to standard error.
pub fn eprint(text: &str) {
    bars()
        .suspend(|| drop(std::io::stderr().write_all(format!("{}\n", printable(text)).as_bytes())));
}

pub fn error(error: &anyhow::Error) {
    match error.downcast_ref::<Diagnostic>() {
        Some(diagnostic) => eprint(&diagnostic.render()),
        None => eprint(&format!("error: {error:#}")),
    }
}

struct Log {
    most: Level,
    /// Each host and loop item meets the same warning, which is shown once.
    seen: Mutex<HashSet<String>>,
}

impl<S: tracing::Subscriber> Layer<S> for Log {
    fn enabled(&self, metadata: &tracing::Metadata<'_>, _: Context<'_, S>) -> bool {
        *metadata.level() <= self.most
    }

    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            let _ = write!(text, "{value:?}");
        });
        let is_warning = *event.metadata().level() == Level::WARN;
        if !is_warning || lock(&self.seen).insert(text.clone()) {
            eprint(&text);
        }
    }
}

/// The person at the keyboard.
pub struct Terminal(());

impl Terminal {
    pub fn attached() -> Option<Self> {
        std::io::stdin().is_terminal().then_some(Self(()))
    }

    pub fn ask(&self, prompt: &str, hidden: bool) -> Option<String> {
        let read = || {
            if hidden {
                return rpassword::prompt_password(printable(prompt)).ok();
            }
            std::io::stderr().write_all(printable(prompt).as_bytes()).ok()?;
            std::io::stdin().lines().next()?.ok()
        };
        // Not `suspend`, whose lock would stop the thread that draws for as long as the user thinks.
        let _ = bars().clear();
        bars().set_draw_target(ProgressDrawTarget::hidden());
        let answer = read();
        bars().set_draw_target(screen());
        answer
    }

    /// Asks at the terminal. With none, reads a line from standard input, as Ansible does.
    pub fn password(prompt: &str) -> Option<SecretString> {
        let typed = match Self::attached() {
            Some(terminal) => terminal.ask(prompt, true),
            None => std::io::stdin().lines().next()?.ok(),
        };
        typed.inspect(|typed| secrets::register(typed)).map(SecretString::from)
    }
}

impl Prompter for Terminal {
    fn confirm(&self, question: &str) -> bool {
        let answer = self.ask(&format!("{question} [y/N] "), false).unwrap_or_default();
        ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
    }

    fn secret(&self, prompt: &str) -> Option<SecretString> {
        Self::password(prompt)
    }
}
