//! Filters for URLs.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Table;
use crate::template::Val;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError};
use crate::template::python::{self, Python, strings};

pub const FILTERS: Table = &[
    ("urlencode", encode),
    ("urldecode", |input, _| {
        Ok(percent_decode_str(&input.string()?.replace('+', " "))
            .decode_utf8_lossy()
            .into_owned()
            .into())
    }),
    ("urlsplit", |input, given| {
        let parts = split(input.string()?);
        match given.text_or("query", "")?.as_str() {
            "" => Ok(parts),
            name => parts
                .mapping()?
                .field(name)
                .ok_or_else(|| TemplateError::new(format!("a URL has no part `{name}`"))),
        }
    }),
];

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

fn encode(input: &Val, _: &mut Arguments) -> Result<Val> {
    if input.as_object().is_none() {
        return Ok(utf8_percent_encode(&input.text()?, IN_PATH).to_string().into());
    }
    let part = |value: Val| {
        value
            .text()
            .map(|text| utf8_percent_encode(&text, IN_QUERY).to_string().replace("%20", "+"))
    };
    let pairs = input
        .pairs()?
        .into_iter()
        .map(|(key, value)| Ok(format!("{}={}", part(key)?, part(value)?)));
    Ok(strings::join(pairs, "&")?.into())
}

/// Python's `urlsplit`, which cuts text apart where a URL parser would refuse or normalise it.
pub fn split(url: &str) -> Val {
    let is_scheme = |scheme: &str| {
        scheme.starts_with(|first: char| first.is_ascii_alphabetic())
            && scheme
                .chars()
                .all(|character| character.is_ascii_alphanumeric() || "+-.".contains(character))
    };
    let (rest, fragment) = url.split_once('#').unwrap_or((url, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (scheme, rest) =
        rest.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", rest));
    let (location, path) = rest
        .strip_prefix("//")
        .map_or(("", rest), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
    let (login, address) = location
        .rsplit_once('@')
        .map_or((None, location), |(login, address)| (Some(login), address));
    let (host, port) =
        address.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((address, ""));
    let host = host.trim_matches(['[', ']']).to_lowercase();
    python::dict([
        ("fragment", fragment.into()),
        ("hostname", (!host.is_empty()).then_some(host).into()),
        ("netloc", location.into()),
        ("password", login.and_then(|login| Some(login.split_once(':')?.1)).into()),
        ("path", path.into()),
        ("port", port.parse::<u16>().ok().into()),
        ("query", query.into()),
        ("scheme", scheme.to_lowercase().into()),
        ("username", login.and_then(|login| login.split(':').next()).into()),
    ])
}
