//! Filters that regroup the items of one or more lists.

use super::Table;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, fail};
use crate::template::python::{self, Python};
use crate::template::{Val, limits};

pub const FILTERS: Table = &[
    ("batch", batch),
    ("slice", slice),
    ("zip", |input, given| {
        let lists = all_lists(input, given)?;
        let shortest = lists.iter().map(Vec::len).min().unwrap_or(0);
        if given.flag_or("strict", false)? && lists.iter().any(|list| list.len() != shortest) {
            fail!("the lists differ in length");
        }
        tuples(zip_longest(&lists, &().into()).take(shortest))
    }),
    ("zip_longest", |input, given| {
        let lists = all_lists(input, given)?;
        tuples(zip_longest(&lists, &given.next("fillvalue").unwrap_or(().into())))
    }),
    ("product", |input, given| {
        let (lists, repeat) = (all_lists(input, given)?, given.size_or("repeat", 1)?);
        limits::allow_items(
            lists.iter().map(|list| list.len() + 1).sum::<usize>().saturating_mul(repeat),
        )?;
        tuples(product(&vec![lists; repeat].concat())?)
    }),
    ("permutations", |input, given| choose(input, given, |chosen, next| !chosen.contains(&next))),
    ("combinations", |input, given| {
        choose(input, given, |chosen, next| chosen.last() < Some(&next))
    }),
];

fn tuples(rows: impl IntoIterator<Item = Vec<Val>>) -> Result<Val> {
    all_rows(rows.into_iter().map(python::tuple))
}

/// Many short rows take far more memory than their items did.
fn all_rows(rows: impl Iterator<Item = Val>) -> Result<Val> {
    let rows = rows.map(|row| limits::spend(0).map(|()| row));
    Ok(python::list(rows.collect::<Result<Vec<_>>>()?))
}

fn all_lists(first: &Val, given: &mut Arguments) -> Result<Vec<Vec<Val>>> {
    [first].into_iter().chain(&given.rest()).map(Python::items).collect()
}

pub fn zip_longest(lists: &[Vec<Val>], filler: &Val) -> impl Iterator<Item = Vec<Val>> {
    let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
    (0..longest)
        .map(|index| lists.iter().map(|list| list.get(index).unwrap_or(filler).clone()).collect())
}

pub fn product(lists: &[Vec<Val>]) -> Result<Vec<Vec<Val>>> {
    limits::allow_items(lists.iter().map(Vec::len).fold(lists.len(), usize::saturating_mul))?;
    let count: usize = lists.iter().map(Vec::len).fold(1, usize::saturating_mul);
    let row = |number: usize| {
        let mut period = count;
        let item = |list: &Vec<Val>| {
            period /= list.len();
            list[number / period % list.len()].clone()
        };
        lists.iter().map(item).collect()
    };
    Ok((0..count).map(row).collect())
}

fn choose(
    input: &Val,
    given: &mut Arguments,
    may_follow: fn(&[usize], usize) -> bool,
) -> Result<Val> {
    let items = input.items()?;
    let mut rows = vec![Vec::new()];
    for length in 1..=given.size_or("r", items.len())?.min(items.len() + 1) {
        let mut longer = Vec::new();
        for row in &rows {
            limits::spend(items.len())?;
            longer.extend(
                (0..items.len())
                    .filter(|next| may_follow(row, *next))
                    .map(|next| [row, &[next][..]].concat()),
            );
            limits::check_items(longer.len() * length)?;
        }
        rows = longer;
    }
    tuples(rows.iter().map(|row| row.iter().map(|index| items[*index].clone()).collect()))
}

fn positive(given: &mut Arguments, name: &str) -> Result<usize> {
    match given.size_or(name, 0)? {
        0 => fail!("`{name}` must be at least 1"),
        count => limits::allow_items(count).map(|()| count),
    }
}

fn filled(items: &[Val], length: usize, filler: Option<&Val>) -> Val {
    python::list(items.iter().chain(filler.into_iter().cycle()).take(length).cloned())
}

fn batch(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (length, filler) = (positive(given, "linecount")?, given.optional("fill_with"));
    all_rows(input.items()?.chunks(length).map(|row| filled(row, length, filler.as_ref())))
}

fn slice(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (count, filler) = (positive(given, "slices")?, given.optional("fill_with"));
    let items = input.items()?;
    let (length, longer) = (items.len() / count, items.len() % count);
    let start = |column: usize| column * length + column.min(longer);
    all_rows((0..count).map(|column| {
        filled(&items[start(column)..start(column + 1)], length + 1, filler.as_ref())
    }))
}
