//! The arguments of a filter, test, method or lookup, bound as Python binds them.
//!
//! Read parameters in their declared order: each takes the next positional argument, or else the
//! keyword of its name.

use std::collections::VecDeque;

use super::Val;
use super::error::{Result, TemplateError, fail};
use super::python::{Failed, Python};

#[derive(Clone, Default)]
pub struct Arguments {
    positional: VecDeque<Val>,
    keywords: Vec<(Val, Val)>,
}

impl Arguments {
    pub fn new(given: &[Val]) -> Self {
        let (keywords, positional) = match given.split_last() {
            Some((last, positional)) if last.is_kwargs() => {
                let pairs = last.as_object().and_then(|keywords| keywords.try_iter_pairs());
                (pairs.into_iter().flatten().collect(), positional)
            }
            _ => (Vec::new(), given),
        };
        Self { positional: positional.iter().cloned().collect(), keywords }
    }

    pub fn named(keywords: Vec<(Val, Val)>) -> Self {
        Self { keywords, ..Self::default() }
    }

    pub fn overridden(&self, keywords: impl Iterator<Item = (Val, Val)>) -> Self {
        let merged: indexmap::IndexMap<_, _> =
            self.keywords.iter().cloned().chain(keywords).collect();
        Self::named(merged.into_iter().collect())
    }

    pub fn has_positional(&self) -> bool {
        !self.positional.is_empty()
    }

    /// The first of `input` and the arguments that is undefined or failed to render.
    pub fn first_failed<'a>(&'a self, input: &'a Val) -> Option<&'a Val> {
        let keywords = self.keywords.iter().map(|(_, value)| value);
        let mut all = [input].into_iter().chain(&self.positional).chain(keywords);
        all.find(|value| value.checked().is_err() && !Failed::is_missing_else(value))
    }

    pub fn keyword(&mut self, name: &str) -> Option<Val> {
        let index = self.keywords.iter().position(|(key, _)| key.as_str() == Some(name))?;
        Some(self.keywords.remove(index).1)
    }

    pub fn next(&mut self, name: &str) -> Option<Val> {
        self.positional.pop_front().or_else(|| self.keyword(name))
    }

    /// Like `next`, for a parameter where `None` means "not given".
    pub fn optional(&mut self, name: &str) -> Option<Val> {
        self.next(name).filter(|value| !value.is_none())
    }

    pub fn required(&mut self, name: &str) -> Result<Val> {
        self.next(name)
            .ok_or_else(|| TemplateError::new(format!("missing required argument `{name}`")))
    }

    pub fn text(&mut self, name: &str) -> Result<String> {
        self.required(name)?.text()
    }

    pub fn optional_text(&mut self, name: &str) -> Result<Option<String>> {
        self.optional(name).map(|value| value.text()).transpose()
    }

    pub fn text_or(&mut self, name: &str, default: &str) -> Result<String> {
        Ok(self.optional_text(name)?.unwrap_or_else(|| default.to_owned()))
    }

    pub fn integer_or(&mut self, name: &str, default: i64) -> Result<i64> {
        self.optional(name).map_or(Ok(default), |value| value.integer())
    }

    /// A count or a width, where less than zero means zero.
    pub fn size_or(&mut self, name: &str, default: usize) -> Result<usize> {
        Ok(self.integer_or(name, default as i64)?.max(0) as usize)
    }

    pub fn flag_or(&mut self, name: &str, default: bool) -> Result<bool> {
        self.next(name).map_or(Ok(default), |value| value.truth())
    }

    /// A lookup's option, which is coerced as a module's argument is.
    pub fn setting<T: serde::de::DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let Some(value) = self.optional(name) else { return Ok(None) };
        let coerced = crate::base::value::from_value(&value.export()?, name);
        coerced.map_err(|error| TemplateError::new(format!("`{name}`: {}", error.message)))
    }

    pub fn switch_or(&mut self, name: &str, default: bool) -> Result<bool> {
        Ok(self.setting(name)?.unwrap_or(default))
    }

    pub fn rest(&mut self) -> Vec<Val> {
        std::mem::take(&mut self.positional).into()
    }

    pub fn keywords(&mut self) -> Vec<(Val, Val)> {
        std::mem::take(&mut self.keywords)
    }

    /// The arguments of Python's `dict()`: a mapping or a list of pairs, then keywords.
    pub fn entries(&mut self) -> Result<Vec<(Val, Val)>> {
        let mut entries =
            self.positional.pop_front().map_or(Ok(Vec::new()), |pairs| pairs.pairs())?;
        entries.extend(self.keywords());
        self.finish()?;
        Ok(entries)
    }

    /// Refuses whatever no parameter took.
    pub fn finish(&self) -> Result<()> {
        if let Some((name, _)) = self.keywords.first() {
            fail!("unexpected argument `{name}`");
        }
        if !self.positional.is_empty() {
            fail!("too many arguments");
        }
        Ok(())
    }
}
