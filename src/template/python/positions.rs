//! Finds text in a long list without a search, as in `inventory_hostname in groups.workers`.
//! Every host asks that of the same list, so a search would cost the square of their number.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, Weak};

use crate::base::sync::lock;
use crate::base::value::{Kind, List, Value};

const LENGTHS: std::ops::RangeInclusive<usize> = 32..=200_000;
const REMEMBERED_LISTS: usize = 32;

/// Each text's first position. `None` for a list that holds anything but plain text.
type Index = Option<HashMap<Arc<str>, usize>>;

static RECENT: Mutex<VecDeque<(Weak<List>, Index)>> = Mutex::new(VecDeque::new());

/// `None` if `list` has no index, and must be searched.
pub fn find(list: &Value, wanted: &str) -> Option<Option<usize>> {
    let Kind::List(items) = list.kind() else { return None };
    if !LENGTHS.contains(&items.len()) {
        return None;
    }
    let mut recent = lock(&RECENT);
    recent.retain(|(list, _)| list.strong_count() > 0);
    if let Some((_, index)) = recent.iter().find(|(list, _)| list.as_ptr() == Arc::as_ptr(items)) {
        return Some(index.as_ref()?.get(wanted).copied());
    }
    let entry = |(position, item): (usize, &Value)| match item.kind() {
        Kind::Text(text) if !item.has_template() => Some((Arc::clone(text), position)),
        _ => None,
    };
    let index: Index = items.iter().enumerate().rev().map(entry).collect();
    let found = index.as_ref().map(|index| index.get(wanted).copied());
    recent.truncate(REMEMBERED_LISTS - 1);
    recent.push_front((Arc::downgrade(items), index));
    found
}
