//! Filters that treat lists as sets. They keep the order of their input.

use std::collections::HashSet;

use super::{Table, lists};
use crate::base::value::Value;
use crate::template::arguments::Arguments;
use crate::template::error::Result;
use crate::template::python::{self, Number, Python};
use crate::template::{Val, limits};

pub const FILTERS: Table = &[
    ("unique", |input, given| distinct(lists::keyed(input, given)?)),
    ("union", |input, given| merge(input, given, |_, _| true)),
    ("intersect", |input, given| merge(input, given, |left, right| left && right)),
    ("difference", |input, given| merge(input, given, |_, right| !right)),
    ("symmetric_difference", |input, given| merge(input, given, |left, right| left != right)),
    ("counter", |input, _| {
        let mut counts = indexmap::IndexMap::new();
        for item in input.items()? {
            counts.entry(identity(&item)?).or_insert((item, 0)).1 += 1;
        }
        python::checked_dict(counts.into_values().map(|(item, count)| (item, count.into())))
    }),
];

/// Equal for items that Python counts as equal, such as 1, 1.0 and True.
fn identity(item: &Val) -> Result<Value> {
    limits::spend(2)?;
    match item.as_number() {
        Some(Number::Float(number)) if number.fract() == 0.0 && number.abs() < 1e18 => {
            Ok((number as i64).into())
        }
        Some(number) => Val::from(number).export(),
        None => item.export(),
    }
}

pub fn members(list: &Val) -> Result<HashSet<Value>> {
    list.items()?.iter().map(identity).collect()
}

fn distinct(keyed: Vec<(Val, Val)>) -> Result<Val> {
    let (mut seen, mut items) = (HashSet::new(), Vec::new());
    for (key, item) in keyed {
        items.extend(seen.insert(identity(&key)?).then_some(item));
    }
    Ok(python::list(items))
}

/// `keep` is told whether an item is in the left list, and whether in the right one.
fn merge(left: &Val, given: &mut Arguments, keep: fn(bool, bool) -> bool) -> Result<Val> {
    let right = given.required("b")?;
    let (in_left, in_right) = (members(left)?, members(&right)?);
    let mut kept = Vec::new();
    for item in left.items()?.into_iter().chain(right.items()?) {
        let key = identity(&item)?;
        if keep(in_left.contains(&key), in_right.contains(&key)) {
            kept.push((item.clone(), item));
        }
    }
    // Python's sets have no order, but small whole numbers come out of them sorted.
    let is_numeric = kept.iter().all(|(item, _)| item.is_integer());
    distinct(if is_numeric { python::operators::sort(kept, false)? } else { kept })
}
