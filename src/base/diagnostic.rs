//! Errors and warnings that say what, where, and what to do next.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::base::origin::Origin;
use crate::base::secrets;
use crate::base::value::Value;

tokio::task_local! {
    /// What is shown in place of a `no_log` task's warnings, which may repeat its arguments.
    static STAND_IN: Option<Diagnostic>;
    static QUIET: ();
}

/// `Display` gives one line, for task results. `render` also quotes the source.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub message: String,
    pub origin: Option<Origin>,
    pub hint: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), origin: None, hint: None }
    }

    /// An error about `value`, placed where that was written.
    pub fn about(value: &Value, message: impl Into<String>) -> Self {
        Self::new(message).at(value.origin())
    }

    /// Keeps a place that is already set, since the innermost one is the most exact.
    pub fn at(mut self, origin: Option<&Origin>) -> Self {
        self.origin = self.origin.or_else(|| origin.cloned());
        self
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Adds "did you mean" if one of `known` is close to `typed`.
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        match near_miss(typed, known) {
            Some(name) => self.hint(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Shows this as a warning. The reporter prints equal warnings once.
    pub fn warn(&self) {
        let stand_in = STAND_IN.try_with(Clone::clone).ok().flatten();
        stand_in.as_ref().unwrap_or(self).warn_despite_no_log();
    }

    /// For a warning that holds nothing from a task.
    pub fn warn_despite_no_log(&self) {
        if QUIET.try_with(|()| ()).is_err() {
            tracing::warn!("{}", self.render_as(Level::WARNING));
        }
    }

    pub fn render(&self) -> String {
        self.render_as(Level::ERROR)
    }

    /// The message and the hint, without what they quote from a secret at `origin`.
    pub fn wording(&self) -> (String, Option<String>) {
        let safe = |text: &String| match &self.origin {
            Some(origin) => secrets::without_quoted_secrets(text, origin),
            None => text.clone(),
        };
        (safe(&self.message), self.hint.as_ref().map(safe))
    }

    fn render_as(&self, level: Level<'_>) -> String {
        let (message, hint) = self.wording();
        let mut group = Group::with_title(level.primary_title(message.as_str()));
        let mut hint = hint.as_deref();
        if let Some(origin) = &self.origin {
            let path = origin.path().to_string_lossy();
            group = match secrets::quotable_line(origin) {
                Some(line) => {
                    let word = AnnotationKind::Primary.span(word_at(line, origin.column));
                    let snippet = Snippet::source(line).line_start(origin.line as usize).path(path);
                    group.element(snippet.annotation(word.label(hint.take())))
                }
                None => group.element(
                    annotate_snippets::Origin::path(path)
                        .line(origin.line as usize)
                        .char_column(origin.column as usize),
                ),
            };
        }
        if let Some(hint) = hint {
            group = group.element(Level::HELP.message(hint));
        }
        Renderer::plain().render(&[group])
    }
}

/// Runs `work`, with `stand_in` shown in place of any warning that it gives.
pub fn replacing_warnings<F: Future>(
    stand_in: Option<Diagnostic>,
    work: F,
) -> impl Future<Output = F::Output> {
    STAND_IN.scope(stand_in, work)
}

/// Runs `work` with no warnings. For a trial of what the run will do again.
pub fn quietly<T>(work: impl FnOnce() -> T) -> T {
    QUIET.sync_scope((), work)
}

/// For a task that lets others run without returning from its `poll`.
pub fn without_stand_in(work: impl FnOnce()) {
    STAND_IN.sync_scope(None, work)
}

fn word_at(line: &str, column: u32) -> std::ops::Range<usize> {
    let start = line.char_indices().nth(column.saturating_sub(1) as usize);
    let start = start.map_or(line.len(), |(index, _)| index);
    let length = line[start..].find([' ', ':', '=']).unwrap_or(line.len() - start);
    start..start + length
}

/// The name in `known` that `typed` is most likely a slip for.
pub fn near_miss<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = if typed.len() < 6 { 1 } else { 2 };
    known
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= allowed * char::MAX.len_utf8())
        .map(|name| (strsim::damerau_levenshtein(&typed, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, name)| name)
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (message, hint) = self.wording();
        f.write_str(&message)?;
        if let Some(origin) = &self.origin {
            write!(f, " (at {origin})")?;
        }
        match hint {
            Some(hint) => write!(f, "; {hint}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Diagnostic {}
