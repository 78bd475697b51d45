//! Filters for MAC addresses.

use super::subnet_of;
use crate::template::Val;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, fail};
use crate::template::python::Python;

/// The number and its length in bits, which is 48 or 64.
fn parse(text: &str) -> Option<(u64, usize)> {
    let separator = text.chars().find(|it| ":-.".contains(*it)).unwrap_or(':');
    let groups = Vec::from_iter(text.split(separator));
    let (digits, bits) = match (groups.len(), text.len()) {
        (1, 11 | 12) => (12, 48),
        (1, 16) => (16, 64),
        (1, _) => return text.parse::<u64>().ok().filter(|it| *it < 1 << 48).map(|it| (it, 48)),
        (count @ (2 | 3 | 6), _) if separator != '.' || count == 3 => (12 / count, 48),
        (count @ (4 | 8), _) if separator != '.' || count == 4 => (16 / count, 64),
        _ => return None,
    };
    let mut written = String::new();
    for group in groups {
        let is_valid =
            (1..=digits).contains(&group.len()) && group.chars().all(|it| it.is_ascii_hexdigit());
        written += &is_valid.then(|| format!("{group:0>digits$}"))?;
    }
    Some((u64::from_str_radix(&written, 16).ok()?, bits))
}

pub fn convert(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (written, query) = (input.text()?, given.text_or("query", "")?);
    given.next("alias");
    let number = match (parse(&written), query.as_str()) {
        (None, "" | "bool") => return Ok(().into()),
        (Some(_), "") => return Ok(written.into()),
        (Some(_), "bool") => return Ok(true.into()),
        (Some((number, _)), "int") => return Ok(number.into()),
        (Some((number, 48)), _) => number,
        _ => fail!("`{written}` is no MAC address"),
    };
    let grouped = |digits: usize, least: usize, separator: &str| {
        let group = |index: usize| (number >> (index * digits * 4)) & ((1 << (digits * 4)) - 1);
        Vec::from_iter((0..12 / digits).rev().map(|it| format!("{:0least$x}", group(it))))
            .join(separator)
    };
    Ok(Val::from(match query.as_str() {
        "bare" => format!("{number:012X}"),
        "cisco" => grouped(4, 4, "."),
        "eui48" | "win" => grouped(2, 2, "-").to_uppercase(),
        "linux" => grouped(2, 2, ":"),
        "pgsql" | "postgresql" | "psql" => grouped(6, 6, ":"),
        "unix" => grouped(2, 1, ":"),
        _ => {
            fail!("`{query}` is not one of: bare, bool, cisco, eui48, int, linux, pgsql, unix, win")
        }
    }))
}

/// The address that a card gives itself in an IPv6 network.
pub fn slaac(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (subnet, card) = (subnet_of(input)?, parse(&given.text_or("query", "")?));
    let (Some(subnet), Some((card, 48))) = (subnet.filter(|it| it.version() == 6), card) else {
        return Ok(false.into());
    };
    let interface = (card >> 24 << 40 | 0xfffe << 24 | card & 0xff_ffff) ^ (1 << 57);
    Ok(subnet.text(subnet.first().wrapping_add(interface.into())).into())
}
