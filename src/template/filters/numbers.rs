//! Filters for numbers and sizes.

use super::Table;
use crate::template::Val;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, fail};
use crate::template::python::{Number, Python};

pub const FILTERS: Table = &[
    ("int", integer),
    ("float", |input, given| {
        let default = given.next("default").unwrap_or(0.0.into());
        Ok(to_float(input).map_or(default, Val::from))
    }),
    ("abs", |input, _| {
        Ok(match input.number()? {
            Number::Int(number) => Number::Int(number.saturating_abs()).into(),
            Number::Float(number) => number.abs().into(),
        })
    }),
    ("round", round),
    ("pow", |input, given| {
        real(input.number()?.float().powf(given.required("y")?.number()?.float()))
    }),
    ("log", |input, given| {
        let number = input.number()?.float();
        real(
            match given.optional("base").map(|base| base.number()).transpose()?.map(Number::float) {
                Some(10.0) => number.log10(),
                Some(base) => number.ln() / base.ln(),
                None => number.ln(),
            },
        )
    }),
    ("root", |input, given| {
        let base =
            given.optional("base").map_or(Ok(2.0), |base| base.number().map(Number::float))?;
        real(input.number()?.float().powf(base.recip()))
    }),
    ("filesizeformat", file_size),
    ("human_readable", human_readable),
    ("human_to_bytes", human_to_bytes),
];

/// Each is 1024 times the one before, starting from bytes.
const PREFIXES: &str = "BKMGTPEZY";

fn real(number: f64) -> Result<Val> {
    if !number.is_finite() {
        fail!("the result is not a real number");
    }
    Ok(number.into())
}

pub fn to_float(value: &Val) -> Option<f64> {
    let parsed = || value.as_str()?.trim().replace('_', "").parse().ok();
    value.as_number().map(Number::float).or_else(parsed)
}

/// Python's `int(text, base)`, where base 0 goes by the prefix.
pub fn parse_integer(text: &str, base: i64) -> Option<i128> {
    let text = text.trim().to_lowercase().replace('_', "");
    let (sign, digits) = text.split_at(text.starts_with(['+', '-']).into());
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, radix)| {
        Some((digits.strip_prefix(prefix).filter(|_| base == radix || base == 0)?, radix))
    });
    let (digits, radix) = prefixed.unwrap_or((digits, if base == 0 { 10 } else { base }));
    i128::from_str_radix(
        &[sign, digits].concat(),
        (2..=36).contains(&radix).then_some(radix as u32)?,
    )
    .ok()
}

fn integer(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (default, base) =
        (given.next("default").unwrap_or(0.into()), given.integer_or("base", 10)?);
    let exact = match input.as_number() {
        Some(Number::Int(number)) => Some(number),
        _ => input.as_str().and_then(|text| parse_integer(text, base)),
    };
    let truncated =
        || to_float(input).filter(|number| number.is_finite()).map(|number| number as i128);
    Ok(exact.or_else(truncated).map_or(default, |number| Number::Int(number).into()))
}

fn round(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (number, precision) = (input.number()?, given.integer_or("precision", 0)?.clamp(-300, 300));
    let scale = 10f64.powi(precision as i32);
    let coarse =
        || (number.float() / scale.recip().round()).round_ties_even() * scale.recip().round();
    Ok(match (given.text_or("method", "common")?.as_str(), number) {
        ("ceil", _) => ((number.float() * scale).ceil() / scale).into(),
        ("floor", _) => ((number.float() * scale).floor() / scale).into(),
        ("common", Number::Int(_)) if precision >= 0 => number.into(),
        ("common", Number::Int(_)) => Number::Int(coarse() as i128).into(),
        ("common", Number::Float(_)) if precision < 0 => coarse().into(),
        // Printing rounds the exact value, as Python does. Scaling first would add an error.
        ("common", Number::Float(number)) => {
            format!("{number:.*}", precision as usize).parse().unwrap_or(number).into()
        }
        (other, _) => fail!("`{other}` is not one of: common, ceil, floor"),
    })
}

fn file_size(input: &Val, given: &mut Arguments) -> Result<Val> {
    let bytes = to_float(input).ok_or_else(|| input.mismatch("a number"))?;
    let binary = given.flag_or("binary", false)?;
    let base: f64 = if binary { 1024.0 } else { 1000.0 };
    let power = (1..PREFIXES.len()).rfind(|power| bytes >= base.powi(*power as i32));
    Ok(match power.map(|power| (bytes / base.powi(power as i32), &PREFIXES[power..=power])) {
        None if bytes == 1.0 => "1 Byte".to_owned(),
        None => format!("{} Bytes", bytes as i64),
        Some((size, prefix)) if binary => format!("{size:.1} {prefix}iB"),
        Some((size, prefix)) => format!("{size:.1} {}B", prefix.replace('K', "k")),
    }
    .into())
}

fn human_readable(input: &Val, given: &mut Arguments) -> Result<Val> {
    let size = input.number()?.float();
    let word = if given.flag_or("isbits", false)? { "bits" } else { "Bytes" };
    let power = match given.optional_text("unit")? {
        Some(unit) => unit.to_uppercase().get(..1).and_then(|prefix| PREFIXES.find(prefix)),
        None => (0..PREFIXES.len()).rfind(|power| size >= 1024f64.powi(*power as i32)),
    };
    Ok(match power.unwrap_or(0) {
        0 => format!("{size:.2} {word}"),
        power => format!(
            "{:.2} {}{}",
            size / 1024f64.powi(power as i32),
            &PREFIXES[power..=power],
            &word[..1]
        ),
    }
    .into())
}

fn human_to_bytes(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (text, default_unit) = (input.text()?, given.text_or("default_unit", "B")?);
    let (letter, word) = if given.flag_or("isbits", false)? { ("b", "bit") } else { ("B", "byte") };
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = if unit.is_empty() { &default_unit } else { unit.trim() };
    let size = number.trim().parse::<f64>().ok().filter(|size| *size >= 0.0);
    let power = unit.to_uppercase().get(..1).and_then(|prefix| PREFIXES.find(prefix));
    let is_right_kind =
        unit.len() == 1 || unit.get(1..) == Some(letter) || unit.to_lowercase().contains(word);
    match size.zip(power).filter(|_| is_right_kind) {
        Some((size, power)) => {
            Ok(Number::Int((size * 1024f64.powi(power as i32)).round_ties_even() as i128).into())
        }
        None => fail!("`{text}` is not a size such as 10M{letter}"),
    }
}
