//! A list's items. One that grew from another shares that one until it is first read, so that a
//! fact which gains an item in each round of a loop is not copied in each.

use std::sync::{Arc, Mutex, OnceLock};

use super::Value;
use crate::base::sync::lock;

pub struct List {
    items: OnceLock<Vec<Value>>,
    growth: Option<Box<Growth>>,
}

struct Growth {
    /// The older list and what was added to it, until `items` has both.
    parts: Mutex<Option<(Arc<List>, Vec<Value>)>>,
    length: usize,
    weight: usize,
}

impl List {
    /// Neither part may hold a template. `weight` is the caller's measure of both, kept for it.
    pub fn grown(older: Arc<Self>, added: Vec<Value>, weight: usize) -> Self {
        let length = older.length() + added.len();
        let growth = Growth { parts: Some((older, added)).into(), length, weight };
        Self { items: OnceLock::new(), growth: Some(Box::new(growth)) }
    }

    /// Unlike `len`, it does not read the items.
    pub fn length(&self) -> usize {
        self.growth.as_ref().map_or_else(|| self.len(), |growth| growth.length)
    }

    /// Only a grown list has one.
    pub fn weight(&self) -> Option<usize> {
        Some(self.growth.as_ref()?.weight)
    }

    fn take_parts(&self) -> Option<(Arc<Self>, Vec<Value>)> {
        lock(&self.growth.as_ref()?.parts).take()
    }

    fn join_parts(&self) -> Vec<Value> {
        let Some((mut older, added)) = self.take_parts() else { return Vec::new() };
        let mut pieces = vec![added];
        while let Some((oldest, added)) =
            older.growth.as_ref().and_then(|it| lock(&it.parts).clone())
        {
            pieces.push(added);
            older = oldest;
        }
        older.iter().cloned().chain(pieces.into_iter().rev().flatten()).collect()
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self { items: items.into(), growth: None }
    }
}

impl std::ops::Deref for List {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        self.items.get_or_init(|| self.join_parts())
    }
}

impl std::fmt::Debug for List {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self[..].fmt(f)
    }
}

/// A long chain would otherwise be dropped by recursion, and overflow the stack.
impl Drop for List {
    fn drop(&mut self) {
        let mut parts = self.take_parts();
        while let Some((older, _)) = parts {
            parts = Arc::into_inner(older).and_then(|older| older.take_parts());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grow(list: &Arc<List>, item: i64) -> Arc<List> {
        Arc::new(List::grown(Arc::clone(list), vec![item.into()], 0))
    }

    fn numbers(list: &List) -> Vec<i64> {
        list.iter().filter_map(Value::as_int).collect()
    }

    #[test]
    fn lists_that_grew_from_one_are_independent_in_whatever_order_they_are_read() {
        let first = grow(&Arc::new(vec![0.into()].into()), 1);
        let (left, right) = (grow(&first, 2), grow(&grow(&first, 3), 4));
        assert_eq!((left.length(), right.length()), (3, 4));
        assert_eq!(numbers(&left), [0, 1, 2]);
        assert_eq!(numbers(&first), [0, 1]);
        assert_eq!(numbers(&right), [0, 1, 3, 4]);
    }

    #[test]
    fn a_long_chain_is_read_and_dropped_without_recursion() {
        let chain =
            || (0..200_000).fold(Arc::new(Vec::new().into()), |list, item| grow(&list, item));
        drop(chain());
        assert_eq!(numbers(&chain()), Vec::from_iter(0..200_000));
    }
}
