//! Lists and dictionaries that read from their source on demand, and can be changed in place.
//!
//! No lock is held while an item is rendered, since its template may read this container again.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ObjectRepr};

use super::{Python, data, positions};
use crate::base::sync::lock;
use crate::base::value::{self, Kind, Value};
use crate::template::error::{Result, fail};
use crate::template::{Templar, Val};

/// A shorter list is as quickly copied as shared.
const SHORTEST_EXTENDED: usize = 64;

pub fn list<T: Into<Val>>(items: impl IntoIterator<Item = T>) -> Val {
    Val::from_object(List::new(items.into_iter().map(Into::into).collect(), false))
}

pub fn tuple<T: Into<Val>>(items: impl IntoIterator<Item = T>) -> Val {
    Val::from_object(List::new(items.into_iter().map(Into::into).collect(), true))
}

pub fn dict<K: Into<Val>>(entries: impl IntoIterator<Item = (K, Val)>) -> Val {
    let known = entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
    Val::from_object(Dict(Mutex::new(Entries { source: None, known })))
}

/// For keys that a template computed.
pub fn checked_dict(entries: impl IntoIterator<Item = (Val, Val)>) -> Result<Val> {
    let entries = entries.into_iter().map(|(key, value)| Ok((Dict::key(&key)?, value)));
    Ok(dict(entries.collect::<Result<Vec<_>>>()?))
}

/// A shallow copy of a container that a template has built, and may yet change.
pub fn snapshot(value: Val) -> Val {
    match (value.as_list(), value.as_dict()) {
        (Some(built), _) if !built.is_tuple && lock(&built.state).is_built() => {
            built.extended(&[]).unwrap_or_else(|| list(built.items()))
        }
        (_, Some(built)) if built.source().is_none() => dict(built.entries()),
        _ => value,
    }
}

pub struct List {
    pub is_tuple: bool,
    state: Mutex<Items>,
}

#[derive(Default)]
struct Items {
    /// Set until every item has been read into `all`.
    source: Option<Arc<(Value, Templar)>>,
    /// Set from then on, until the list is changed.
    unchanged_source: Option<Arc<(Value, Templar)>>,
    read: HashMap<usize, Val>,
    /// While there is a source, these follow its items.
    all: Vec<Val>,
}

impl Items {
    fn is_built(&self) -> bool {
        self.source.is_none() || !self.all.is_empty()
    }

    fn source_length(&self) -> usize {
        match self.source.as_ref().map(|source| source.0.kind()) {
            Some(Kind::List(items)) => items.length(),
            _ => 0,
        }
    }

    /// The source, if no item of it has been read, and none needs rendering.
    fn plain_source(&self) -> Option<&Value> {
        let source = &self.source.as_ref()?.0;
        (self.read.is_empty() && !source.has_template()).then_some(source)
    }
}

impl List {
    fn new(all: Vec<Val>, is_tuple: bool) -> Self {
        Self { is_tuple, state: Mutex::new(Items { all, ..Items::default() }) }
    }

    pub fn lazy(source: &Value, templar: &Templar) -> Self {
        let source = Some(Arc::new((source.clone(), templar.clone())));
        Self { is_tuple: false, state: Mutex::new(Items { source, ..Items::default() }) }
    }

    /// The source, if it is still the whole truth and needs no rendering.
    pub fn untouched(&self) -> Option<Value> {
        let state = lock(&self.state);
        state.plain_source().filter(|_| state.all.is_empty()).cloned()
    }

    /// A new list with `added` at its end, if that can be made without reading this one.
    pub fn extended(&self, added: &[Val]) -> Option<Val> {
        let state = lock(&self.state);
        state.plain_source().filter(|_| state.source_length() >= SHORTEST_EXTENDED)?;
        let (source, all) = (state.source.clone(), [&state.all, added].concat());
        let state = Mutex::new(Items { source, all, ..Items::default() });
        Some(Val::from_object(Self { is_tuple: false, state }))
    }

    /// The two parts of such a list, if its first is still unread.
    pub fn parts(&self) -> Option<(Arc<value::List>, Vec<Val>)> {
        let state = lock(&self.state);
        let Kind::List(older) = state.plain_source()?.kind() else { return None };
        Some((Arc::clone(older), state.all.clone()))
    }

    pub fn len(&self) -> usize {
        let state = lock(&self.state);
        state.source_length() + state.all.len()
    }

    pub fn get(&self, index: usize) -> Option<Val> {
        let source = {
            let state = lock(&self.state);
            match (&state.source, state.read.get(&index)) {
                (_, Some(item)) => return Some(item.clone()),
                (Some(source), None) if index < state.source_length() => Arc::clone(source),
                _ => return state.all.get(index - state.source_length()).cloned(),
            }
        };
        let item = source.1.import(source.0.one_or_many().get(index)?);
        lock(&self.state).read.insert(index, item.clone());
        Some(item)
    }

    /// The first position of `wanted`, if that can be told without a search.
    pub fn indexed_position(&self, wanted: &Val) -> Option<Option<usize>> {
        let state = lock(&self.state);
        let source = if state.is_built() { &state.unchanged_source } else { &state.source };
        positions::find(&source.as_ref()?.0, wanted.as_str()?)
    }

    pub fn items(&self) -> Vec<Val> {
        self.read_all();
        lock(&self.state).all.clone()
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut Vec<Val>) -> T) -> T {
        self.read_all();
        let mut state = lock(&self.state);
        state.unchanged_source = None;
        change(&mut state.all)
    }

    fn read_all(&self) {
        let source = lock(&self.state).source.clone();
        if let Some(source) = source {
            let mut read = std::mem::take(&mut lock(&self.state).read);
            let items = source.0.one_or_many().iter().enumerate();
            let all = items
                .map(|(index, item)| read.remove(&index).unwrap_or_else(|| source.1.import(item)));
            let mut all = Vec::from_iter(all);
            let mut state = lock(&self.state);
            // An item's template may have read this list to its end meanwhile.
            let added = if state.source.is_some() { &state.all[..] } else { &[] };
            let unchanged_source = added.is_empty().then_some(source);
            all.extend_from_slice(added);
            *state = Items { all, unchanged_source, ..Items::default() };
        }
    }
}

impl Object for List {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, index: &Val) -> Option<Val> {
        self.get(index.as_usize()?)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.len())
    }
}

pub struct Dict(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    /// Set until every entry has been read into `known`.
    source: Option<Arc<(Source, Templar)>>,
    known: IndexMap<Val, Val>,
}

enum Source {
    Mapping(Value),
    Variables,
    Hosts,
}

impl Dict {
    fn reading(source: Source, templar: &Templar) -> Self {
        Self(Mutex::new(Entries {
            source: Some(Arc::new((source, templar.clone()))),
            known: IndexMap::new(),
        }))
    }

    pub fn lazy(source: &Value, templar: &Templar) -> Self {
        Self::reading(Source::Mapping(source.clone()), templar)
    }

    pub fn of_variables(templar: &Templar) -> Self {
        Self::reading(Source::Variables, templar)
    }

    pub fn of_hosts(templar: &Templar) -> Self {
        Self::reading(Source::Hosts, templar)
    }

    /// Refuses a key that Python could not hash.
    pub fn key(key: &Val) -> Result<Val> {
        let is_flat_tuple = |list: &List| {
            list.is_tuple && list.items().iter().all(|item| item.as_object().is_none())
        };
        if key.checked()?.as_dict().is_some()
            || key.as_list().is_some_and(|list| !is_flat_tuple(list))
        {
            fail!("a {} cannot be a dictionary's key", key.python_type());
        }
        Ok(key.clone())
    }

    fn source(&self) -> Option<Arc<(Source, Templar)>> {
        lock(&self.0).source.clone()
    }

    /// The source, if it is still the whole truth and needs no rendering.
    pub fn untouched(&self) -> Option<Value> {
        let Source::Mapping(source) = &self.source()?.0 else { return None };
        (lock(&self.0).known.is_empty() && !source.has_template()).then(|| source.clone())
    }

    /// The host, if this is `hostvars[host]`, and null if it is `hostvars`.
    pub fn host(&self) -> Option<Value> {
        match &*self.source()? {
            (Source::Hosts, _) => Some(Value::default()),
            (Source::Variables, templar) => templar.host.clone().map(Value::from),
            (Source::Mapping(_), _) => None,
        }
    }

    pub fn len(&self) -> usize {
        match self.source().as_deref() {
            None => lock(&self.0).known.len(),
            Some((Source::Mapping(source), _)) => source.as_map().map_or(0, |map| map.len()),
            Some(_) => self.keys().len(),
        }
    }

    pub fn keys(&self) -> Vec<Val> {
        match self.source().as_deref() {
            None => lock(&self.0).known.keys().cloned().collect(),
            Some((Source::Mapping(source), _)) => {
                let key = |key: &Value| match key.as_str() {
                    Some(text) if key.is_templatable() => Val::from_safe_string(text.to_owned()),
                    _ => data(key),
                };
                source.as_map().into_iter().flat_map(|map| map.keys().map(key)).collect()
            }
            Some((Source::Variables, templar)) => {
                let names: indexmap::IndexSet<_> = templar.scope.names().into_iter().collect();
                names.into_iter().map(Val::from).collect()
            }
            Some((Source::Hosts, templar)) => {
                templar.scope.host_names().into_iter().map(Val::from).collect()
            }
        }
    }

    pub fn get(&self, key: &Val) -> Option<Val> {
        if key.as_object().is_some() && Self::key(key).is_err() {
            return None;
        }
        if let Some(value) = lock(&self.0).known.get(key) {
            return Some(value.clone());
        }
        let value = match &*self.source()? {
            (Source::Mapping(source), templar) => templar.import(match key.as_str() {
                Some(name) => source.get(name)?,
                None => source.as_map()?.get(&key.export().ok()?)?,
            }),
            (Source::Variables, templar) => match key.as_str()? {
                "hostvars" if templar.host.is_none() => Val::from_object(Self::of_hosts(templar)),
                name => templar.import(&templar.scope.get(name)?),
            },
            (Source::Hosts, templar) => {
                Val::from_object(Self::of_variables(&templar.for_host(key.as_str()?)?))
            }
        };
        lock(&self.0).known.insert(key.clone(), value.clone());
        Some(value)
    }

    pub fn field(&self, name: &str) -> Option<Val> {
        self.get(&name.into())
    }

    pub fn entries(&self) -> Vec<(Val, Val)> {
        self.change(|known| known.iter().map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut IndexMap<Val, Val>) -> T) -> T {
        if self.source().is_some() {
            let known =
                self.keys().into_iter().filter_map(|key| self.get(&key).map(|value| (key, value)));
            let known = known.collect();
            *lock(&self.0) = Entries { source: None, known };
        }
        change(&mut lock(&self.0).known)
    }
}

impl Object for Dict {
    fn get_value(self: &Arc<Self>, key: &Val) -> Option<Val> {
        self.get(key)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.keys())
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.len())
    }
}

/// A template can nest containers a million deep. Leaking those beats overflowing the stack.
fn drop_within_stack<T>(contents: T) {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let depth = DEPTH.get();
    if depth > 200 {
        return std::mem::forget(contents);
    }
    DEPTH.set(depth + 1);
    drop(contents);
    DEPTH.set(depth);
}

impl Drop for List {
    fn drop(&mut self) {
        drop_within_stack(std::mem::take(&mut *lock(&self.state)));
    }
}

impl Drop for Dict {
    fn drop(&mut self) {
        drop_within_stack(std::mem::take(&mut *lock(&self.0)));
    }
}

impl fmt::Debug for List {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<list>")
    }
}

impl fmt::Debug for Dict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<dict>")
    }
}
