//! The pieces of text that the plain and the live view share.

use console::Style;

use super::console::{print, print_styled};
use crate::base::value::{Kind, Map, Value};
use crate::engine::{Counts, Outcome, Recap, Stats, Status};
use crate::modules::Diff;

const BANNER_WIDTH: usize = 79;

pub fn style(outcome: &Outcome) -> Style {
    match outcome.status {
        Status::Ok if outcome.changed => Style::new().yellow(),
        Status::Ok => Style::new().green(),
        Status::Skipped => Style::new().cyan(),
        Status::Failed | Status::Unreachable => Style::new().red(),
    }
}

pub fn word(outcome: &Outcome) -> &'static str {
    match outcome.status {
        Status::Ok if outcome.changed => "changed",
        Status::Ok => "ok",
        Status::Skipped => "skipped",
        Status::Failed => "failed",
        Status::Unreachable => "unreachable",
    }
}

/// Such as `1 file` or `2 processes`.
pub fn counted(count: usize, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ if noun.ends_with('s') => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}

pub fn has_failed(outcome: &Outcome) -> bool {
    matches!(outcome.status, Status::Failed | Status::Unreachable)
}

/// The host, and the one that it delegated to.
pub fn place(host: &str, outcome: &Outcome) -> String {
    match &outcome.delegate {
        Some(delegate) if delegate != host => format!("{host} -> {delegate}"),
        _ => host.to_owned(),
    }
}

pub fn banner(title: &str) {
    // Masked first, or the stars would give a secret's length away.
    let title = crate::base::secrets::mask(title);
    let stars = BANNER_WIDTH.saturating_sub(title.chars().count()).max(3);
    print(&format!("\n{title} {}", "*".repeat(stars)));
}

/// A copy with secrets masked, since quoting could hide them from a mask on the printed text.
pub fn masked(value: &Value) -> Value {
    match value.kind() {
        Kind::List(items) => items.iter().map(masked).collect(),
        Kind::Map(map) => map
            .iter()
            .map(|(key, value)| (masked(key), masked(value)))
            .collect::<crate::base::value::Map>()
            .into(),
        Kind::Text(_) | Kind::Int(_) | Kind::Float(_) => {
            match crate::base::secrets::mask(&value.to_string()) {
                std::borrow::Cow::Owned(text) => text.into(),
                std::borrow::Cow::Borrowed(_) => value.clone(),
            }
        }
        _ => value.clone(),
    }
}

pub fn print_diffs(diffs: &[Diff]) {
    for Diff { subject, before, after } in diffs.iter().filter(|diff| diff.before != diff.after) {
        for line in super::unified::diff(subject, before, after).lines() {
            let style = match line.chars().next() {
                Some('+') => Style::new().green(),
                Some('-') => Style::new().red(),
                _ => Style::new(),
            };
            print_styled(&style, line);
        }
    }
}

pub fn print_stats(stats: &Stats) {
    let line = |owner: &str, values: &Map| {
        let json = crate::template::to_json(&masked(&values.clone().into()), Some(1), true);
        format!("\t{owner}: {}", json.replace('\n', ""))
    };
    banner("CUSTOM STATS:");
    for (host, values) in stats {
        host.iter().for_each(|host| print(&line(host, values)));
    }
    stats.get(&None).iter().for_each(|values| print(&format!("\n{}", line("RUN", values))));
}

/// In Ansible's layout, which users' scripts search.
pub fn print_recap(recap: &Recap, interrupted: bool) {
    if interrupted {
        print("\nInterrupted. Commands on the hosts are being ended; a dpkg at work may finish.");
    }
    banner("PLAY RECAP");
    for (host, &Counts { ok, changed, unreachable, failed, skipped, rescued, ignored }) in recap {
        let style = match (unreachable + failed, changed) {
            (0, 0) => Style::new().green(),
            (0, _) => Style::new().yellow(),
            _ => Style::new().red(),
        };
        print_styled(
            &style,
            &format!(
                "{host:<26} : ok={ok:<4} changed={changed:<4} unreachable={unreachable:<4} failed={failed:<4} \
             skipped={skipped:<4} rescued={rescued:<4} ignored={ignored:<4}"
            ),
        );
    }
}
