//! The `ipaddr` family of filters, from the collection `ansible.utils`.

mod hardware;
mod queries;
mod subnet;

use self::subnet::Subnet;
use super::Table;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::python::{self, Number, Python, Type};
use crate::template::{Val, limits};

/// They were built into Ansible, and then in the first of these collections.
pub const PREFIXES: [&str; 3] = ["", "ansible.netcommon.", "ansible.utils."];

pub const FILTERS: Table = &[
    ("ipaddr", |input, given| {
        let (query, version) = (given.text_or("query", "")?, given.integer_or("version", 0)?);
        given.next("alias");
        ipaddr(input, &query, version)
    }),
    ("ipv4", |input, given| ipaddr(input, &given.text_or("query", "")?, 4)),
    ("ipv6", |input, given| ipaddr(input, &given.text_or("query", "")?, 6)),
    ("ipwrap", wrap),
    ("ipsubnet", divide),
    ("ipmath", |input, given| {
        let (subnet, amount) = (valid(input)?, number(given, "amount")?);
        match subnet.address.checked_add_signed(amount).filter(|it| *it <= subnet.highest()) {
            Some(address) => Ok(subnet.text(address).into()),
            None => fail!("the result is outside the range of addresses"),
        }
    }),
    ("nthhost", |input, given| {
        let found = subnet_of(input)?.zip(given.text_or("query", "")?.parse().ok());
        let host = found.and_then(|(subnet, index)| Some(subnet.text(subnet.nth(index)?)));
        Ok(host.map_or(false.into(), Val::from))
    }),
    ("next_nth_usable", |input, given| neighbour(input, number(given, "offset")?)),
    ("previous_nth_usable", |input, given| {
        neighbour(input, number(given, "offset")?.saturating_neg())
    }),
    ("network_in_network", |input, given| {
        let both = subnet_of(input)?.zip(subnet_of(&given.required("test")?)?);
        Ok(both.is_some_and(|(outer, inner)| outer.contains(inner)).into())
    }),
    ("network_in_usable", |input, given| {
        let both = subnet_of(input)?.zip(subnet_of(&given.required("test")?)?);
        let holds = |(outer, inner): (Subnet, Subnet)| {
            let avoids_edges = |(first, last)| first <= inner.first() && inner.last() <= last;
            outer.contains(inner) && outer.usable().is_none_or(avoids_edges)
        };
        Ok(both.is_some_and(holds).into())
    }),
    ("reduce_on_network", |input, given| {
        let (range, mut inside) = (valid(&given.required("network")?)?, Vec::new());
        for item in input.one_or_many()? {
            inside.extend(subnet_of(&item)?.filter(|it| range.contains(*it)).map(|_| item));
        }
        Ok(python::list(inside))
    }),
    ("cidr_merge", merge),
    ("usable_range", |input, _| {
        let subnet = valid(input)?;
        if subnet != subnet.network() {
            fail!("`{subnet}` is not a network's own address");
        }
        let count = usize::try_from(subnet.hostmask()).unwrap_or(usize::MAX).saturating_add(1);
        limits::allow_items(count)?;
        let all = python::list((subnet.first()..=subnet.last()).map(|it| subnet.text(it)));
        Ok(python::dict([("usable_ips", all), ("number_of_ips", count.into())]))
    }),
    ("ip4_hex", |input, given| {
        let address: std::net::Ipv4Addr = input.string()?.parse().map_err(TemplateError::new)?;
        let bytes = address.octets().map(|byte| format!("{byte:02x}"));
        Ok(bytes.join(&given.text_or("delimiter", "")?).into())
    }),
    ("slaac", hardware::slaac),
    ("hwaddr", hardware::convert),
    ("macaddr", hardware::convert),
];

/// The text of a value that could be an address.
fn written(value: &Val) -> Result<Option<String>> {
    limits::spend(10)?;
    match value.checked()?.python_type() {
        Type::Str => value.text().map(Some),
        Type::Int if value.is_true() => value.text().map(Some),
        _ => Ok(None),
    }
}

fn subnet_of(value: &Val) -> Result<Option<Subnet>> {
    Ok(written(value)?.and_then(|text| Subnet::parse(&text)))
}

fn valid(value: &Val) -> Result<Subnet> {
    match subnet_of(value)? {
        Some(subnet) => Ok(subnet),
        None => fail!("{} is no IP address", value.repr()?),
    }
}

fn number(given: &mut Arguments, name: &str) -> Result<i128> {
    let text = given.text(name)?;
    text.parse()
        .map_err(|_| TemplateError::new(format!("`{name}` must be a whole number, not `{text}`")))
}

fn whole_number(number: u128) -> Val {
    i128::try_from(number).map_or_else(|_| number.to_string().into(), |it| Number::Int(it).into())
}

fn ipaddr(input: &Val, query: &str, version: i64) -> Result<Val> {
    if matches!(input.python_type(), Type::None | Type::Float | Type::Dict) {
        return Err(input.mismatch("an address or a list of addresses"));
    }
    ask(input, query, version)
}

/// A list keeps only the answers that are true.
fn ask(input: &Val, query: &str, version: i64) -> Result<Val> {
    if let Some(list) = input.as_list() {
        let mut answers = Vec::new();
        for item in list.items() {
            answers
                .extend(Some(limits::nested(|| ask(&item, query, version))?).filter(Val::is_true));
        }
        return Ok(python::list(answers));
    }
    let Some(text) = written(input)? else { return Ok(false.into()) };
    let subnet = match version {
        4 => Subnet::parse_as(&text, 32),
        // With a prefix, a small whole number is always an IPv4 address.
        6 if text.contains('/') => Subnet::parse(&text).filter(|it| it.version() == 6),
        6 => Subnet::parse_as(&text, 128),
        _ => Subnet::parse(&text),
    };
    subnet.map_or(Ok(false.into()), |subnet| queries::answer(subnet, &text, query))
}

/// Puts IPv6 addresses in brackets, and leaves all else.
fn wrap(input: &Val, given: &mut Arguments) -> Result<Val> {
    let query = given.text_or("query", "")?;
    let one = |item: &Val| match item.as_list().is_none() && ask(item, &query, 0)?.is_true() {
        true => ask(item, "wrap", 0),
        false => Ok(item.clone()),
    };
    match input.as_list() {
        Some(list) => Ok(python::list(list.items().iter().map(one).collect::<Result<Vec<_>>>()?)),
        None => input.string().and_then(|_| one(input)),
    }
}

fn neighbour(input: &Val, offset: i128) -> Result<Val> {
    Ok(subnet_of(input)?.map_or(false.into(), |subnet| queries::usable_neighbour(subnet, offset)))
}

/// `ipsubnet`: the networks around an address, or those within a network. Counts are text.
fn divide(input: &Val, given: &mut Arguments) -> Result<Val> {
    let query = given.text_or("query", "")?;
    let index = given.optional_text("index")?.and_then(|index| index.parse::<i128>().ok());
    let Some(subnet) = subnet_of(input)?.map(Subnet::network) else { return Ok(false.into()) };
    if query.is_empty() {
        return Ok(subnet.to_string().into());
    }
    let Ok(prefix) = query.parse::<u32>() else {
        let Some(outer) = Subnet::parse(&query).filter(|outer| outer.contains(subnet)) else {
            fail!("{subnet} is not in the network `{query}`");
        };
        let before = (subnet.first() - outer.first()).checked_shr(subnet.bits - subnet.prefix);
        return Ok(before.unwrap_or(0).saturating_add(1).to_string().into());
    };
    let found = match index {
        _ if prefix > subnet.bits => None,
        _ if subnet.is_single() => {
            let index = index.unwrap_or(0);
            let chosen = index.saturating_add(if index < 0 { subnet.bits } else { prefix }.into());
            let chosen = u32::try_from(chosen).ok().filter(|it| (prefix..subnet.bits).contains(it));
            chosen.map(|prefix| subnet.with_prefix(prefix).network().to_string())
        }
        None if prefix < subnet.prefix => fail!("a /{prefix} is larger than {subnet}"),
        None => 1u128.checked_shl(prefix - subnet.prefix).map(|count| count.to_string()),
        Some(index) => {
            let part = subnet.with_prefix(prefix);
            let size = i128::try_from(part.hostmask()).ok().and_then(|it| it.checked_add(1));
            let offset =
                if index == 0 { Some(0) } else { size.and_then(|it| it.checked_mul(index)) };
            offset.and_then(|offset| subnet.nth(offset)).map(|first| part.at(first).to_string())
        }
    };
    Ok(found.map_or(false.into(), Val::from))
}

/// `cidr_merge`: the fewest subnets that cover the same addresses, or the one that spans them.
fn merge(input: &Val, given: &mut Arguments) -> Result<Val> {
    let mut subnets = input.one_or_many()?.iter().map(valid).collect::<Result<Vec<_>>>()?;
    subnets.sort_by_key(|it| (it.bits, it.first(), it.prefix));
    match (given.text_or("action", "merge")?.as_str(), &subnets[..]) {
        ("merge", _) => Ok(python::list(merged(subnets).iter().map(Subnet::to_string))),
        ("span", []) => Ok(().into()),
        ("span", [only]) => Ok(only.to_string().into()),
        ("span", [first, .., last]) if first.bits == last.bits => {
            let mut wider = (0..=first.prefix).rev().map(|it| first.with_prefix(it).network());
            Ok(wider.find(|it| it.contains(*last)).map(|it| it.to_string()).into())
        }
        ("span", _) => fail!("no subnet spans both IPv4 and IPv6"),
        (other, _) => fail!("`{other}` is not one of: merge, span"),
    }
}

/// A subnet that touches no other keeps the address that it was written with.
fn merged(sorted: Vec<Subnet>) -> Vec<Subnet> {
    let mut merged: Vec<Subnet> = Vec::new();
    for mut subnet in sorted {
        if let Some(before) = merged.last_mut().filter(|before| {
            before.bits == subnet.bits && subnet.first() <= before.last().saturating_add(1)
        }) {
            (*before, subnet) = (before.network(), subnet.network());
            if before.contains(subnet) {
                continue;
            }
        }
        while let Some(half) = merged.pop_if(|before| {
            before.prefix == subnet.prefix
                && before.with_prefix(before.prefix.saturating_sub(1)).contains(subnet)
        }) {
            subnet = half.with_prefix(half.prefix - 1);
        }
        merged.push(subnet);
    }
    merged
}
