//! YAML syntax errors: gets past those that Ansible allows, and explains the others.

use std::sync::Arc;

use granit_parser::{ErrorKind, ScanError};

use crate::base::diagnostic::Diagnostic;
use crate::base::origin::{Origin, SourceFile};
use crate::input::text::{self, CURLY_QUOTES, STRAIGHTEN_QUOTES};

pub const QUOTE_TEMPLATE: &str = "a value that starts with `{{` needs quotes around all of it";

/// Rewrites two forms that YAML 1.2 forbids and Ansible reads: `"a"#comment` and `[cat, -]`.
pub fn respell(text: &str, error: &ScanError) -> Option<String> {
    let (before, after) = text.split_at_checked(error.marker().byte_offset()?)?;
    match error.kind() {
        ErrorKind::CommentNotSeparated if after.starts_with('#') => {
            Some(format!("{before} {after}"))
        }
        ErrorKind::PlainScalarStartsWithDashFlowIndicator
            if before.trim_end().ends_with(['[', ',', ':']) =>
        {
            Some(format!("{before}'-'{}", after.strip_prefix('-')?))
        }
        _ => None,
    }
}

pub fn explain(file: &Arc<SourceFile>, error: &ScanError) -> Diagnostic {
    let marker = error.marker();
    let origin = Origin::new(file, marker.line() as u32, marker.col() as u32 + 1);
    let line = |number: usize| file.line(number).unwrap_or_default();
    let message = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return too_deep().at(Some(&origin)),
        // The parser's own words repeat the character, which may be a password's first.
        ErrorKind::UnexpectedCharacter { .. } => "invalid YAML: unexpected character".to_owned(),
        _ => format!("invalid YAML: {}", error.info()),
    };
    // These faults make their own line plain text, so that the parser blames another one.
    let hint = if line(marker.line().saturating_sub(1)).contains(":\u{a0}") {
        Some("the line above has a no-break space; retype it as a space")
    } else if error.info().contains("tab")
        && line(marker.line() + 1).trim_start_matches(' ').starts_with('\t')
    {
        Some("the line below is indented with a tab; use spaces")
    } else {
        text::foreign_line(line(1)).or_else(|| likely_cause(line(marker.line()), error.kind()))
    };
    Diagnostic { message, origin: Some(origin), hint: hint.map(str::to_owned) }
}

pub fn too_deep() -> Diagnostic {
    Diagnostic::new(format!("values nest deeper than the limit of {}", super::DEPTH_LIMIT))
}

fn likely_cause(line: &str, kind: &ErrorKind) -> Option<&'static str> {
    let indentation = &line[..line.len() - line.trim_start().len()];
    let entry = line.trim_start().trim_start_matches("- ");
    let value = entry.split_once(": ").map_or(entry, |(_, value)| value).trim_start();
    Some(match kind {
        _ if indentation.contains('\t') => "this line is indented with a tab; use spaces",
        _ if line.contains('\u{a0}') => "this line has no-break spaces; retype them as spaces",
        _ if let Some(hint) = text::foreign_line(line) => hint,
        _ if value.starts_with("{{") => QUOTE_TEMPLATE,
        _ if line.contains(CURLY_QUOTES) => STRAIGHTEN_QUOTES,
        ErrorKind::UnknownQuotedScalarEscape => {
            "inside double quotes a backslash starts an escape; double it, or use single quotes"
        }
        ErrorKind::InvalidTrailingDoubleQuotedScalar
        | ErrorKind::InvalidTrailingSingleQuotedScalar => {
            "a value that starts with a quote must end with it; put other quotes around all of it"
        }
        ErrorKind::UnknownAnchor | ErrorKind::UnexpectedCharacter { .. } => {
            "a value that starts with `*`, `@`, `%` or a backtick needs quotes"
        }
        ErrorKind::MappingValueNotAllowed if value.contains(": ") || value.ends_with(':') => {
            "a value that holds `: ` needs quotes around all of it"
        }
        ErrorKind::MappingValueNotAllowed
        | ErrorKind::ExpectedBlockMappingKey
        | ErrorKind::ExpectedBlockSequenceEntry => "check the indentation here and just above",
        _ => return None,
    })
}
