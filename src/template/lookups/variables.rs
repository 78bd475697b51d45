//! The lookups that read variables and the controller's environment.

use super::{Table, each};
use crate::template::Val;
use crate::template::pattern::{self, Flags};
use crate::template::python::{Dict, Failed, Python};

pub const LOOKUPS: Table = &[
    ("env", |_, terms, options| {
        let default = options.next("default").unwrap_or("".into());
        let value = |name: &str| std::env::var(name.split_whitespace().next().unwrap_or_default());
        each(&terms, |name| Ok(value(name).map_or_else(|_| default.clone(), Val::from)))
    }),
    ("vars", |templar, terms, options| {
        let (variables, default) = (Dict::of_variables(templar), options.next("default"));
        let missing = |name: &str| Failed::undefined(format!("'{name}' is undefined"));
        each(&terms, |name| {
            Ok(variables.field(name).or(default.clone()).unwrap_or_else(|| missing(name)))
        })
    }),
    ("varnames", |templar, terms, _| {
        let mut names = Vec::new();
        for term in terms {
            let regex = pattern::compile(term.string()?, Flags::NONE)?;
            for name in Dict::of_variables(templar).keys() {
                names.extend(regex.is_match(name.string()?)?.then_some(name));
            }
        }
        Ok(names)
    }),
];
