//! `text % values` and `text.format(values)`, one field at a time. minijinja formats the numbers.

use minijinja::formatting::{FormatStyle, format};

use super::{Python, Type, access, strings};
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::{Val, limits};

pub fn percent(pattern: &str, values: &Val) -> Result<Val> {
    limits::parse(pattern.len())?;
    let is_tuple = values.python_type() == Type::Tuple;
    let mut positional = if is_tuple { values.items()? } else { vec![values.clone()] }.into_iter();
    let (mut text, mut rest) = (String::new(), pattern);
    while let Some((before, field)) = rest.split_once('%') {
        text += before;
        let named = field.strip_prefix('(').and_then(|field| field.split_once(')'));
        let field = named.map_or(field, |(_, after)| after);
        let Some(end) = field.find(|kind: char| kind.is_ascii_alphabetic() || kind == '%') else {
            fail!("the format ends in an incomplete `%`");
        };
        let (flags, kind) = field[..=end].split_at(end);
        rest = &field[end + 1..];
        if kind == "%" {
            text.push('%');
            continue;
        }
        let value = match named {
            Some((name, _)) => values.mapping()?.field(name),
            None => positional.next(),
        };
        text += &percent_field(&value.ok_or_else(too_few)?, flags, kind)?;
        limits::check_text(text.len())?;
    }
    if positional.next().is_some() && values.as_dict().is_none() {
        fail!("the format does not use all of its arguments");
    }
    Ok((text + rest).into())
}

fn percent_field(value: &Val, flags: &str, kind: &str) -> Result<String> {
    let align = if flags.contains('-') { "ljust" } else { "rjust" };
    let size = flags.trim_start_matches(['-', '+', ' ', '#']);
    let (kind, number) = match kind {
        "s" => return fit(&value.text()?, size, align, " "),
        "r" | "a" => return fit(&value.repr()?, size, align, " "),
        "d" | "i" | "u" if value.is_integer() => ("d", value.clone()),
        "d" | "i" | "u" => ("d", (value.number()?.float() as i128).into()),
        "c" => (kind, value.checked()?.clone()),
        _ => (kind, value.number()?.into()),
    };
    check_size(flags)?;
    Ok(format(FormatStyle::Printf, &format!("%{flags}{kind}"), &[number])?)
}

pub fn braces(pattern: &str, given: &mut Arguments) -> Result<Val> {
    let (positional, named) = (super::list(given.rest()), super::dict(given.keywords()));
    let (mut text, mut rest, mut automatic) = (String::new(), pattern, 0..);
    while let Some(start) = rest.find(['{', '}']) {
        text += &rest[..start];
        let (brace, after) = rest[start..].split_at(1);
        if let Some(after) = after.strip_prefix(brace) {
            text += brace;
            rest = after;
            continue;
        }
        let Some((field, after)) =
            after.split_once('}').filter(|(field, _)| brace == "{" && !field.contains('{'))
        else {
            fail!("the format has an unpaired or nested `{brace}`");
        };
        rest = after;
        let (name, specification) = field.split_once(':').unwrap_or((field, ""));
        let (name, conversion) = name.split_once('!').unwrap_or((name, ""));
        let path = name.replace('[', ".").replace(']', "");
        let value = match path.chars().next() {
            None | Some('.') => access::path(
                &positional,
                &format!("{}{path}", automatic.next().unwrap_or(0)).into(),
            ),
            Some('0'..='9') => access::path(&positional, &path.into()),
            Some(_) => access::path(&named, &path.into()),
        };
        let value = match conversion {
            "" => value,
            "s" => value.text()?.into(),
            _ => value.repr()?.into(),
        };
        text += &brace_field(&value, specification)?;
        limits::check_text(text.len())?;
    }
    Ok((text + rest).into())
}

fn brace_field(value: &Val, specification: &str) -> Result<String> {
    if !value.is_number() || specification.is_empty() {
        let (fill, align, size) = match specification.rfind(['<', '>', '^']) {
            Some(at) => (&specification[..at], &specification[at..=at], &specification[at + 1..]),
            None => ("", "<", specification),
        };
        let (text, size, fill) =
            (value.text()?, size.trim_end_matches('s'), if fill.is_empty() { " " } else { fill });
        return fit(
            &text,
            size,
            if align == "<" {
                "ljust"
            } else if align == ">" {
                "rjust"
            } else {
                "middle"
            },
            fill,
        );
    }
    check_size(specification)?;
    let number = |specification: &str, value: Val| {
        format(FormatStyle::StrFormat, &format!("{{:{specification}}}"), &[value])
    };
    Ok(match specification.strip_suffix('%') {
        Some(precision) if precision.is_empty() || precision.starts_with('.') => {
            number(&format!("{precision}f"), (value.number()?.float() * 100.0).into())? + "%"
        }
        _ => number(specification, value.clone())?,
    })
}

/// Cuts and pads text to a size such as `10.3`, in characters.
fn fit(text: &str, size: &str, align: &str, fill: &str) -> Result<String> {
    let (width, precision) = size.split_once('.').unwrap_or((size, ""));
    let number = |digits: &str, default: usize| match digits {
        "" => Ok(default),
        _ => digits
            .parse()
            .map_err(|_| TemplateError::new(format!("`{size}` is not a format for text"))),
    };
    let text: String = text.chars().take(number(precision, usize::MAX)?).collect();
    strings::pad(&text, align, number(width, 0)?, fill)
}

fn check_size(flags: &str) -> Result<()> {
    const WIDEST_NUMBER: u32 = 10_000;
    let mut numbers =
        flags.split(|digit: char| !digit.is_ascii_digit()).filter(|digits| !digits.is_empty());
    if !numbers.all(|digits| digits.parse::<u32>().is_ok_and(|size| size <= WIDEST_NUMBER)) {
        fail!("a number's width and precision have a limit of {WIDEST_NUMBER}");
    }
    Ok(())
}

fn too_few() -> TemplateError {
    TemplateError::new("not enough arguments for the format")
}
