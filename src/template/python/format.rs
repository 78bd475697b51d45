//! `text % values` and `text.format(values)`.

use minijinja::formatting::{FormatStyle, format};
use minijinja::value::Kwargs;

use super::Python;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, fail};
use crate::template::{Val, limits};

pub fn percent(pattern: &str, values: &Val) -> Result<Val> {
    check_widths(pattern, '%')?;
    if values.as_dict().is_some() && pattern.contains("%(") {
        let named =
            values.pairs()?.into_iter().filter(|(key, _)| pattern.contains(&format!("%({key})")));
        let named =
            named.map(|(key, value)| Ok((key, printable(&value)?))).collect::<Result<Vec<_>>>()?;
        return Ok(format(FormatStyle::Printf, pattern, &[super::dict(named)])?.into());
    }
    let is_tuple = values.type_name() == "tuple";
    let mut values = if is_tuple { values.items()? } else { vec![values.clone()] }.into_iter();
    let mut text = String::new();
    let mut rest = pattern;
    while let Some(start) = rest.find('%') {
        text += &rest[..start];
        let Some(length) =
            rest[start + 1..].find(|kind: char| kind.is_ascii_alphabetic() || kind == '%')
        else {
            fail!("the format ends in an incomplete `%`");
        };
        let (flags, kind) = rest[start..start + length + 2].split_at(length + 1);
        rest = &rest[start + length + 2..];
        if kind == "%" {
            text.push('%');
            continue;
        }
        let Some(value) = values.next() else { fail!("not enough arguments for the format") };
        let (kind, value) = match kind {
            "s" => (kind, value.text()?.into()),
            "r" | "a" => ("s", value.repr()?.into()),
            "d" | "i" | "u" if value.is_integer() => ("d", value),
            "d" | "i" | "u" => ("d", (value.number()?.float() as i128).into()),
            "c" => (kind, printable(&value)?),
            _ => (kind, value.number()?.into()),
        };
        text += &format(FormatStyle::Printf, &[flags, kind].concat(), &[value])?;
        limits::check_text(text.len())?;
    }
    if values.next().is_some() {
        fail!("the format does not use all of its arguments");
    }
    Ok((text + rest).into())
}

pub fn braces(pattern: &str, given: &mut Arguments) -> Result<Val> {
    check_widths(pattern, ':')?;
    // A field such as `{0[a]}` or `{user.name}` needs the container itself.
    let has_path = pattern
        .split('{')
        .skip(1)
        .any(|field| field.split([':', '}']).next().is_some_and(|name| name.contains(['.', '['])));
    let convert = |value: &Val| if has_path { value.checked().cloned() } else { printable(value) };
    let mut values = given.rest().iter().map(convert).collect::<Result<Vec<_>>>()?;
    let named =
        given.keywords().into_iter().map(|(name, value)| Ok((name.to_string(), convert(&value)?)));
    let named = named.collect::<Result<Vec<_>>>()?;
    let longest = values
        .iter()
        .chain(named.iter().map(|(_, value)| value))
        .filter_map(Val::as_str)
        .map(str::len)
        .max();
    limits::check_text(longest.unwrap_or(0).saturating_mul(pattern.matches('{').count()))?;
    values.extend((!named.is_empty()).then(|| Kwargs::from_iter(named).into()));
    Ok(format(FormatStyle::StrFormat, &pattern.replace("!s}", "}"), &values)?.into())
}

/// Numbers stay numbers, for the sake of `%d` and `{:.2f}`. All else becomes Python's text for it.
fn printable(value: &Val) -> Result<Val> {
    Ok(if value.is_number() { value.clone() } else { value.text()?.into() })
}

fn check_widths(pattern: &str, marker: char) -> Result<()> {
    let specifications = pattern.split(marker).skip(1);
    let specifications = specifications.filter_map(|rest| {
        rest.split(|end: char| end == '}' || (marker == '%' && end.is_alphabetic())).next()
    });
    let numbers =
        specifications.flat_map(|flags| flags.split(|digit: char| !digit.is_ascii_digit()));
    limits::check_text(
        numbers.filter_map(|number| number.parse::<usize>().ok()).fold(0, usize::saturating_add),
    )
}
