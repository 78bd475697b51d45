//! `lookup()`, `query()` and `with_*`: finds a lookup by name and shapes its result.

mod effects;
mod files;
mod lists;
mod tables;
mod variables;

use super::arguments::Arguments;
use super::error::{Result, fail};
use super::plugins::{Lookup, Named, short_name};
use super::python::{self, Failed, Python};
use super::{Templar, Val, limits};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;

type Table =
    &'static [(&'static str, fn(&Templar, Vec<Val>, &mut Arguments) -> Result<Vec<Val>>)];

pub fn register(lookups: &mut Named<Lookup>) {
    let tables =
        [lists::LOOKUPS, files::LOOKUPS, variables::LOOKUPS, tables::LOOKUPS, effects::LOOKUPS];
    for &(name, lookup) in tables.into_iter().flatten() {
        lookups.add(name, Box::new(lookup));
    }
}

fn find<'a>(templar: &'a Templar, name: &str) -> Result<&'a Lookup> {
    let lookups = &templar.plugins.lookups;
    lookups.get(name).ok_or_else(|| lookups.unknown(name))
}

fn run(templar: &Templar, name: &str, terms: Vec<Val>, mut options: Arguments) -> Result<Vec<Val>> {
    let lookup = find(templar, name)?;
    if short_name(name) != "first_found" {
        terms.iter().try_for_each(|term| term.checked().map(drop))?;
    }
    limits::spend(limits::STEPS_PER_FILE)?;
    let results =
        lookup(templar, terms, &mut options).and_then(|results| options.finish().map(|()| results));
    results.map_err(|error| error.within("lookup", name))
}

pub(super) fn for_loop(templar: &Templar, name: &str, terms: &Value) -> Result<Val> {
    let terms = templar.import(terms);
    let terms = if short_name(name) == "first_found" && terms.as_list().is_none() {
        vec![terms]
    } else {
        terms.one_or_many()?
    };
    Ok(python::list(run(templar, name, terms, Arguments::default())?))
}

pub(super) fn call(templar: &Templar, mut given: Arguments, always_list: bool) -> Result<Val> {
    let name = given.text("name")?;
    let terms = given.rest();
    let want_list = given.flag_or("wantlist", false)? || always_list;
    let on_error = given.text_or("errors", "strict")?;
    // It would make a result templatable, which nothing that was read from elsewhere ever is.
    given.keyword("allow_unsafe");
    if !["strict", "warn", "ignore"].contains(&on_error.as_str()) {
        fail!("`errors` must be strict, warn or ignore");
    }
    find(templar, &name)?;
    // Only `with_first_found` goes by the task's module.
    let results = match run(&templar.clone().with_lookup_subfolder("files"), &name, terms, given) {
        Ok(results) => results,
        Err(error) if error.undefined => return Ok(Failed::deferred(Err(error))),
        // While reading ahead, an ignored refusal would pass for the lookup's real result.
        Err(error) if on_error == "strict" || !templar.effects_allowed => return Err(error),
        Err(error) if crate::base::waiting::is_abandoned() => return Err(error),
        Err(error) => {
            if on_error == "warn" {
                limits::warn(Diagnostic::from(error));
            }
            return Ok(if want_list { python::list::<Val>([]) } else { ().into() });
        }
    };
    let texts: Option<Vec<&str>> = results.iter().map(Val::as_str).collect();
    Ok(match (&results[..], texts) {
        ([only], _) if !want_list => only.clone(),
        ([_, ..], Some(texts)) if !want_list => texts.join(",").into(),
        _ => python::list(results),
    })
}

fn each(terms: &[Val], look_up: impl Fn(&str) -> Result<Val>) -> Result<Vec<Val>> {
    terms.iter().map(|term| look_up(term.string()?)).collect()
}

/// Splits a term such as `port section=db` into its text and its options, which win over `options`.
fn settings(term: &str, options: &Arguments) -> Result<(String, Arguments)> {
    let (pairs, text) = crate::input::keyvalue::parse(&term.into(), |_| true)?;
    let pairs = pairs.iter().map(|(name, value)| (python::data(name), python::data(value)));
    Ok((text.map(|text| text.to_string()).unwrap_or_default(), options.overridden(pairs)))
}
