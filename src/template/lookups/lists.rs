//! The lookups that make a loop's items from lists, dictionaries and ranges.

use super::{Table, settings};
use crate::template::arguments::Arguments;
use crate::template::error::{Result, fail};
use crate::template::filters::random::Dice;
use crate::template::filters::{arrangements, lists, mappings};
use crate::template::pattern::{self, Flags};
use crate::template::python::{self, Python, format};
use crate::template::{Templar, Val, limits};

pub const LOOKUPS: Table = &[
    ("list", |_, terms, _| Ok(terms)),
    ("items", |_, terms, _| lists::flatten(terms, 1, false)),
    ("flattened", |_, terms, _| lists::flatten(terms, i64::MAX, false)),
    ("indexed_items", |_, terms, _| {
        let items = lists::flatten(terms, 1, false)?.into_iter().enumerate();
        Ok(items.map(|(index, item)| python::list([index.into(), item])).collect())
    }),
    ("dict", |_, terms, _| {
        let items = terms.iter().map(|term| mappings::to_items(term, &mut Arguments::default()));
        Ok(items.collect::<Result<Vec<_>>>()?.concat())
    }),
    ("nested", |_, terms, _| flat_rows(arrangements::product(&columns(&terms)?)?)),
    ("cartesian", |_, terms, _| flat_rows(arrangements::product(&columns(&terms)?)?)),
    ("together", |_, terms, _| flat_rows(arrangements::zip_longest(&columns(&terms)?, &().into()))),
    ("subelements", subelements),
    ("sequence", sequence),
    ("random_choice", |_, terms, _| {
        if terms.is_empty() { Ok(terms) } else { Ok(vec![Dice::System.choose(&terms)?]) }
    }),
];

fn columns(terms: &[Val]) -> Result<Vec<Vec<Val>>> {
    if terms.is_empty() {
        fail!("it needs at least one list");
    }
    terms.iter().map(Python::items).collect()
}

fn flat_rows(rows: impl IntoIterator<Item = Vec<Val>>) -> Result<Vec<Val>> {
    rows.into_iter().map(|row| lists::flatten(row, 1, false).map(python::list)).collect()
}

fn subelements(_: &Templar, terms: Vec<Val>, _: &mut Arguments) -> Result<Vec<Val>> {
    let (records, path, skip_missing) = match &terms[..] {
        [records, path] => (records, path, false),
        [records, path, flags] => {
            let mut flags = Arguments::named(flags.pairs()?);
            let skip_missing = flags.switch_or("skip_missing", false)?;
            flags.finish()?;
            (records, path, skip_missing)
        }
        _ => fail!("it needs a list, the key of a list in each item, and perhaps flags"),
    };
    let is_skipped = |result: &Val| {
        result.as_dict().and_then(|dict| dict.field("skipped")).is_some_and(|flag| flag.is_true())
    };
    if is_skipped(records) {
        return Ok(Vec::new());
    }
    let keys: Vec<Val> = path.string()?.split('.').map(Val::from).collect();
    let mut pairs = Vec::new();
    for record in mappings::records(records)?.iter().filter(|record| !is_skipped(record)) {
        let items = mappings::sublist(record, &keys, skip_missing)?;
        if items.is_empty() {
            continue;
        }
        let rest = without(record, &keys)?;
        pairs.extend(items.into_iter().map(|item| python::list([rest.clone(), item])));
        limits::check_items(pairs.len())?;
    }
    Ok(pairs)
}

/// A copy of `record` without the entry that `keys` lead to.
fn without(record: &Val, keys: &[Val]) -> Result<Val> {
    let mut kept = Vec::new();
    for (key, value) in record.pairs()? {
        match keys {
            [last] if *last == key => {}
            [first, rest @ ..] if *first == key => {
                kept.push((key, limits::nested(|| without(&value, rest))?))
            }
            _ => kept.push((key, value)),
        }
    }
    Ok(python::dict(kept))
}

fn sequence(_: &Templar, mut terms: Vec<Val>, options: &mut Arguments) -> Result<Vec<Val>> {
    let shortcut = pattern::compile(
        r"^(?:(?P<start>\d+)-)?(?P<end>\d+)(?:/(?P<stride>\d+))?(?::(?P<format>.+))?$",
        Flags::NONE,
    )?;
    let options = std::mem::take(options);
    terms.extend(terms.is_empty().then(|| "".into()));
    let mut items = Vec::new();
    for term in terms {
        let term = term.text()?;
        let mut settings = match shortcut.search(&term)? {
            Some(found) => {
                let parts = ["start", "end", "stride", "format"].into_iter();
                options.overridden(
                    parts.filter_map(|name| Some((name.into(), found.named(name)?.into()))),
                )
            }
            None => match settings(&term, &options)? {
                (rest, settings) if rest.is_empty() => settings,
                (rest, _) => {
                    fail!("expected start=, end=, count=, stride= or format=, found `{rest}`")
                }
            },
        };
        items.extend(numbers(&mut settings)?);
        settings.finish()?;
    }
    Ok(items)
}

fn numbers(settings: &mut Arguments) -> Result<Vec<Val>> {
    let mut number =
        |name: &str| settings.setting::<i64>(name).map(|number| number.map(i128::from));
    let (start, stride) = (number("start")?.unwrap_or(1), number("stride")?.unwrap_or(1));
    let count = match (number("end")?, number("count")?) {
        (Some(_), None) | (None, Some(_)) if stride == 0 => 0,
        (None, Some(count)) if count >= 0 => count,
        (Some(end), None) if (end - start).signum() == -stride.signum() => {
            fail!("a stride of {stride} never leads from {start} to {end}");
        }
        (Some(end), None) => (end - start) / stride + 1,
        _ => fail!("it needs either `end`, or a `count` of 0 or more"),
    };
    limits::allow_items(count.try_into().unwrap_or(usize::MAX))?;
    let format = settings.text_or("format", "%d")?;
    (0..count)
        .map(|index| format::percent(&format, &python::Number::Int(start + index * stride).into()))
        .collect()
}
