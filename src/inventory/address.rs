//! Host entries: ranges such as `node[01:16]`, ports, and names that cannot be a host's.

use std::net::Ipv6Addr;

use super::{HOST_LIMIT, Result};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;
use crate::input::text::CURLY_QUOTES;

/// As in DNS.
const NAME_LIMIT: usize = 255;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The names that `entry` stands for, and its port.
pub fn expand(entry: &str) -> Result<(Vec<String>, Option<u16>)> {
    if entry.len() > NAME_LIMIT {
        return Err(too_long());
    }
    let (mut rest, port) = split_port(entry)?;
    let mut names = vec![String::new()];
    while let Some((before, after)) = rest.split_once('[') {
        let (range, after) = after
            .split_once(']')
            .ok_or_else(|| Diagnostic::new(format!("the `[` in `{entry}` is never closed")))?;
        let items = range_items(range)?;
        if names.len() * items.len() > HOST_LIMIT {
            return Err(too_many_hosts());
        }
        let extend = |name| items.iter().map(move |item| format!("{name}{before}{item}"));
        names = names.iter().flat_map(extend).collect();
        rest = after;
    }
    names.iter_mut().for_each(|name| name.push_str(rest));
    Ok((names, port))
}

/// Splits `host:22` and `[2001:db8::1]:22`. A bare IPv6 address has no port.
pub fn split_port(entry: &str) -> Result<(&str, Option<u16>)> {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    let Some((host, port)) = entry.rsplit_once(':').filter(|(_, port)| is_number(port)) else {
        return Ok((entry, None));
    };
    let mut outside_ranges = host.split('[').map(|part| part.rsplit(']').next().unwrap_or(part));
    let host = match host.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')) {
        Some(inner) if inner.find('[') <= inner.find(']') => inner,
        _ if outside_ranges.any(|part| part.contains(':')) => return Ok((entry, None)),
        _ => host,
    };
    let port = port.parse().map_err(|_| Diagnostic::new(format!("{port} is not a TCP port")))?;
    Ok((host, Some(port)))
}

fn range_items(range: &str) -> Result<Vec<String>> {
    let invalid = |cause: &str| Diagnostic::new(format!("the host range `[{range}]` {cause}"));
    let malformed = || invalid("is malformed").hint("write `[1:9]`, `[01:20:2]` or `[a:f]`");
    let (first, last, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [first, last] => (first, last, 1),
        [first, last, step] => (first, last, step.parse().unwrap_or(0)),
        _ => return Err(malformed()),
    };
    let first = if first.is_empty() { "0" } else { first };
    let letter = |bound: &str| LETTERS.find(bound).filter(|_| bound.len() == 1);
    let letters = letter(first).zip(letter(last));
    let bounds = letters.or_else(|| first.parse().ok().zip(last.parse().ok()));
    let (start, end) = bounds.filter(|_| step > 0).ok_or_else(malformed)?;
    let width = if first.len() > 1 && first.starts_with('0') { first.len() } else { 0 };
    if width > 0 && last.len() != width {
        return Err(invalid("has a leading zero, so both ends need the same number of digits"));
    }
    if end.checked_sub(start).ok_or_else(|| invalid("runs backwards"))? / step >= HOST_LIMIT {
        return Err(too_many_hosts());
    }
    let item = |index: usize| match letters {
        Some(_) => LETTERS[index..=index].to_owned(),
        None => format!("{index:0width$}"),
    };
    Ok((start..=end).step_by(step).map(item).collect())
}

pub fn too_many_hosts() -> Diagnostic {
    Diagnostic::new(format!("the inventory is over the limit of {HOST_LIMIT} hosts"))
}

fn too_long() -> Diagnostic {
    Diagnostic::new(format!("a host name is longer than the limit of {NAME_LIMIT} bytes"))
}

pub fn check_name(name: &str) -> Result<()> {
    let is_invisible =
        |c: char| c.is_control() || matches!(c, '\u{a0}' | '\u{200b}'..='\u{200f}' | '\u{feff}');
    let (cause, hint) = match name {
        "" => return Err(Diagnostic::new("a host name is empty")),
        _ if name.len() > NAME_LIMIT => return Err(too_long()),
        _ if name.contains('=') => {
            // Not repeated, as it may set a password.
            return Err(Diagnostic::new("found `name=value` where a host's name belongs")
                .hint("put it after a host on the same line, or under `[GROUP:vars]`"));
        }
        _ if name.contains(['<', '>']) => ("is a placeholder", "put the machine's address there"),
        _ if name.contains(CURLY_QUOTES) => ("has curly quotes", "remove them"),
        _ if name.starts_with('-') => {
            ("starts with `-`", "ssh would take it for an option; remove the dash")
        }
        _ if name.contains(is_invisible) => ("has an invisible character", "retype the line"),
        _ if name.ends_with(':') && name.parse::<Ipv6Addr>().is_err() => {
            ("ends with `:`", "add the port, or remove the colon")
        }
        _ if name.contains(',') => ("has a comma", "write one host per line"),
        _ => return Ok(()),
    };
    Err(Diagnostic::new(format!("the host name `{}` {cause}", name.escape_debug())).hint(hint))
}

/// Refuses an address that cannot be one, and warns of a placeholder.
pub fn check_variable(name: &Value, value: &Value) -> Result<()> {
    let Some(text) = value.as_str().filter(|_| !value.has_template()) else { return Ok(()) };
    if matches!(name.as_str(), Some("ansible_host" | "ansible_ssh_host")) && !text.is_empty() {
        return check_name(text).map_err(|error| error.at(value.origin()));
    }
    let inside = text.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
    if inside.is_some_and(|word| word.chars().all(|c| c.is_alphabetic() || "_- ".contains(c))) {
        Diagnostic::about(value, format!("`{name}` looks like a placeholder"))
            .hint("put the real value there")
            .warn();
    }
    Ok(())
}
