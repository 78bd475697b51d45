//! Python's arithmetic, comparison and membership.

use std::cmp::Ordering;

use super::{Failed, Number, Python, Type, format, time};
use crate::template::error::{Result, TemplateError, fail};
use crate::template::{Val, limits};

pub fn binary(left: &Val, symbol: &str, right: &Val) -> Result<Val> {
    let ordered = |accept: fn(Ordering) -> bool| Ok(order(left, right)?.is_some_and(accept).into());
    match symbol {
        "==" => Ok(equal(left, right)?.into()),
        "!=" => Ok((!equal(left, right)?).into()),
        "<" => ordered(Ordering::is_lt),
        "<=" => ordered(Ordering::is_le),
        ">" => ordered(Ordering::is_gt),
        ">=" => ordered(Ordering::is_ge),
        "in" => Ok(contains(right, left)?.into()),
        "not in" => Ok((!contains(right, left)?).into()),
        "~" => match (left.as_str(), right.as_str()) {
            (Some(left), Some(right)) => concatenate(left, right),
            _ => concatenate(&left.text()?, &right.text()?),
        },
        _ => arithmetic(left.checked()?, symbol, right.checked()?),
    }
}

fn concatenate(left: &str, right: &str) -> Result<Val> {
    limits::allow_text(left.len() + right.len())?;
    Ok([left, right].concat().into())
}

fn arithmetic(left: &Val, symbol: &str, right: &Val) -> Result<Val> {
    if let (Some(left), Some(right)) = (left.as_number(), right.as_number()) {
        return calculate(left, symbol, right).map(Val::from);
    }
    match (left.python_type(), symbol, right.python_type()) {
        (Type::Str, "+", Type::Str) => concatenate(left.string()?, right.string()?),
        (Type::Str, "%", _) => format::percent(left.string()?, right),
        (Type::List | Type::Tuple, "+", Type::List | Type::Tuple) => {
            limits::check_items(left.length()? + right.length()?)?;
            let added = right.items()?;
            if let Some(longer) = left.as_list().and_then(|list| list.extended(&added)) {
                return Ok(longer);
            }
            let items = left.items()?.into_iter().chain(added);
            Ok(if left.python_type() == Type::Tuple {
                super::tuple(items)
            } else {
                super::list(items)
            })
        }
        (Type::Str | Type::List | Type::Tuple, "*", Type::Int | Type::Bool) => repeat(left, right),
        (Type::Int | Type::Bool, "*", Type::Str | Type::List | Type::Tuple) => repeat(right, left),
        (left_type, _, right_type) => time::arithmetic(left, symbol, right)?.ok_or_else(|| {
            TemplateError::new(format!(
                "`{symbol}` does not work between {left_type} and {right_type}"
            ))
        }),
    }
}

fn repeat(sequence: &Val, times: &Val) -> Result<Val> {
    let times = times.integer()?.max(0) as usize;
    if let Some(text) = sequence.as_str() {
        limits::allow_text(text.len().saturating_mul(times))?;
        return Ok(text.repeat(times).into());
    }
    let items = sequence.items()?;
    let count = items.len().saturating_mul(times);
    limits::allow_items(count)?;
    Ok(super::list(items.into_iter().cycle().take(count)))
}

fn calculate(left: Number, symbol: &str, right: Number) -> Result<Number> {
    if matches!(symbol, "/" | "//" | "%") && right.float() == 0.0 {
        fail!("division by zero");
    }
    if let (Number::Int(a), Number::Int(b)) = (left, right)
        && symbol != "/"
        && (symbol != "**" || b >= 0)
    {
        // Python rounds a quotient down, where Rust rounds it toward zero.
        let rounds_down =
            || a.checked_rem(b).is_some_and(|rest| rest != 0 && (rest < 0) != (b < 0));
        let result = match symbol {
            "+" => a.checked_add(b),
            "-" => a.checked_sub(b),
            "*" => a.checked_mul(b),
            "//" => a.checked_div(b).map(|quotient| quotient - i128::from(rounds_down())),
            "%" => a.checked_rem(b).map(|rest| if rounds_down() { rest + b } else { rest }),
            _ => u32::try_from(b).ok().and_then(|exponent| a.checked_pow(exponent)),
        };
        return result
            .map(Number::Int)
            .ok_or_else(|| TemplateError::new("the number is too large for 128 bits"));
    }
    let (a, b) = (left.float(), right.float());
    let remainder = || if a % b != 0.0 && (a % b < 0.0) != (b < 0.0) { a % b + b } else { a % b };
    Ok(Number::Float(match symbol {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "//" => ((a - remainder()) / b).round(),
        "%" => remainder(),
        _ => a.powf(b),
    }))
}

fn order_numbers(left: Number, right: Number) -> Option<Ordering> {
    match (left, right) {
        (Number::Int(left), Number::Int(right)) => Some(left.cmp(&right)),
        _ => left.float().partial_cmp(&right.float()),
    }
}

pub fn equal(left: &Val, right: &Val) -> Result<bool> {
    if let (Some(left), Some(right)) = (left.as_str(), right.as_str()) {
        limits::scan(left.len().min(right.len()))?;
        return Ok(left == right);
    }
    if let (Some(left), Some(right)) = (left.as_number(), right.as_number()) {
        return Ok(order_numbers(left, right) == Some(Ordering::Equal));
    }
    if Failed::is_missing_else(left) || Failed::is_missing_else(right) {
        return Ok(false);
    }
    let all_equal = |pairs: &mut dyn Iterator<Item = (Val, Option<Val>)>| {
        for (left, right) in pairs {
            if !right.map_or(Ok(false), |right| equal(&left, &right))? {
                return Ok(false);
            }
        }
        Ok(true)
    };
    match (left.checked()?.python_type(), right.checked()?.python_type()) {
        (left, right) if left != right => Ok(false),
        (Type::List | Type::Tuple | Type::Dict, _) if left.length()? != right.length()? => {
            Ok(false)
        }
        (Type::List | Type::Tuple, _) => limits::nested(|| {
            all_equal(&mut left.items()?.into_iter().zip(right.items()?.into_iter().map(Some)))
        }),
        (Type::Dict, _) => limits::nested(|| {
            let other = right.mapping()?;
            all_equal(&mut left.pairs()?.into_iter().map(|(key, value)| (value, other.get(&key))))
        }),
        (Type::None | Type::Omit, _) => Ok(true),
        _ => Ok(time::order(left, right) == Some(Ordering::Equal)),
    }
}

/// `None` where a float is not a number.
pub fn order(left: &Val, right: &Val) -> Result<Option<Ordering>> {
    if let (Some(left), Some(right)) = (left.as_str(), right.as_str()) {
        limits::scan(left.len().min(right.len()))?;
        return Ok(Some(left.cmp(right)));
    }
    if let (Some(left), Some(right)) = (left.as_number(), right.as_number()) {
        return Ok(order_numbers(left, right));
    }
    if let (Some(left), Some(right)) = (left.as_list(), right.as_list()) {
        return limits::nested(|| {
            for (left, right) in left.items().iter().zip(&right.items()) {
                if !equal(left, right)? {
                    return order(left, right);
                }
            }
            Ok(Some(left.len().cmp(&right.len())))
        });
    }
    match time::order(left.checked()?, right.checked()?) {
        None => fail!("cannot compare {} with {}", left.python_type(), right.python_type()),
        ordering => Ok(ordering),
    }
}

/// A stable merge sort by the first of each pair. The standard sort may panic when comparisons
/// fail or contradict each other.
pub fn sort<T>(mut keyed: Vec<(Val, T)>, reverse: bool) -> Result<Vec<(Val, T)>> {
    if keyed.len() < 2 {
        return Ok(keyed);
    }
    limits::allow_items(keyed.len())?;
    let mut merged = Vec::with_capacity(keyed.len());
    let mut right = sort(keyed.split_off(keyed.len() / 2), reverse)?.into_iter().peekable();
    let overtakes = Some(if reverse { Ordering::Greater } else { Ordering::Less });
    for left in sort(keyed, reverse)? {
        while let Some(next) = right.peek()
            && order(&next.0, &left.0)? == overtakes
        {
            merged.extend(right.next());
        }
        merged.push(left);
    }
    merged.extend(right);
    Ok(merged)
}

pub fn position(items: &Val, wanted: &Val) -> Result<Option<usize>> {
    if let Some(position) = items.as_list().and_then(|list| list.indexed_position(wanted)) {
        return Ok(position);
    }
    for (index, item) in items.items()?.iter().enumerate() {
        if equal(item, wanted)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

pub fn contains(container: &Val, wanted: &Val) -> Result<bool> {
    wanted.checked()?;
    if let Some(text) = container.as_str() {
        limits::scan(2 * text.len())?;
        return Ok(text.contains(wanted.string()?));
    }
    match container.as_dict() {
        Some(dict) => Ok(dict.get(wanted).is_some()),
        None => Ok(position(container, wanted)?.is_some()),
    }
}
