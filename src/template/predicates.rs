//! Jinja's and Ansible's tests, as in `a is defined`.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::arguments::Arguments;
use super::error::{Result, TemplateError, fail};
use super::filters::{regex, sets, urls, versions};
use super::pattern;
use super::plugins::{Named, Test, short_name};
use super::python::{Failed, Python, Type, operators, strings};
use super::{Templar, Val};

type Predicate = fn(&Val, &mut Arguments) -> Result<bool>;

/// Each test with all of its names.
const TESTS: &[(&[&str], Predicate)] = &[
    (&["defined"], |input, _| input.is_defined()),
    (&["undefined"], |input, _| Ok(!input.is_defined()?)),
    (&["none"], |input, _| Ok(input.is_none())),
    (&["boolean"], |input, _| Ok(input.as_bool().is_some())),
    (&["true"], |input, _| Ok(input.as_bool() == Some(true))),
    (&["false"], |input, _| Ok(input.as_bool() == Some(false))),
    (&["integer"], |input, _| Ok(input.python_type() == Type::Int)),
    (&["float"], |input, _| Ok(input.python_type() == Type::Float)),
    (&["number"], |input, _| Ok(input.as_number().is_some())),
    (&["string"], |input, _| Ok(input.python_type() == Type::Str)),
    (&["mapping"], |input, _| Ok(input.python_type() == Type::Dict)),
    (&["iterable", "sequence"], |input, _| {
        Ok(matches!(input.python_type(), Type::Str | Type::List | Type::Tuple | Type::Dict))
    }),
    (&["callable"], |input, _| Ok(input.is_foreign())),
    (&["odd"], |input, _| Ok(!divides(&2.into(), input)?)),
    (&["even"], |input, _| divides(&2.into(), input)),
    (&["divisibleby"], |input, given| divides(&given.required("num")?, input)),
    (&["nan", "isnan"], |input, _| {
        Ok(input.as_number().is_some_and(|number| number.float().is_nan()))
    }),
    (&["lower"], |input, _| Ok(strings::classify(&input.text()?, "islower") == Some(true))),
    (&["upper"], |input, _| Ok(strings::classify(&input.text()?, "isupper") == Some(true))),
    (&["sameas"], |input, given| {
        let other = given.required("other")?;
        Ok(input.python_type() == other.python_type() && operators::equal(input, &other)?)
    }),
    (&["==", "eq", "equalto"], |input, given| compare(input, "==", given)),
    (&["!=", "ne"], |input, given| compare(input, "!=", given)),
    (&["<", "lt", "lessthan"], |input, given| compare(input, "<", given)),
    (&["<=", "le"], |input, given| compare(input, "<=", given)),
    (&[">", "gt", "greaterthan"], |input, given| compare(input, ">", given)),
    (&[">=", "ge"], |input, given| compare(input, ">=", given)),
    (&["in"], |input, given| operators::contains(&given.required("seq")?, input)),
    (&["contains"], |input, given| operators::contains(input, &given.required("value")?)),
    (&["subset", "issubset"], |input, given| {
        Ok(sets::members(input)?.is_subset(&sets::members(&given.required("b")?)?))
    }),
    (&["superset", "issuperset"], |input, given| {
        Ok(sets::members(input)?.is_superset(&sets::members(&given.required("b")?)?))
    }),
    (&["any"], |input, _| {
        input.items()?.iter().try_fold(false, |any, item| Ok(any || item.truth()?))
    }),
    (&["all"], |input, _| {
        input.items()?.iter().try_fold(true, |all, item| Ok(all && item.truth()?))
    }),
    (&["truthy"], truthy),
    (&["falsy"], |input, given| Ok(!truthy(input, given)?)),
    (&["match"], |input, given| matches(input, given, "match")),
    (&["search", "regex"], |input, given| matches(input, given, "search")),
    (&["version", "version_compare"], versions::compare),
    (&["failed", "failure"], |result, _| reports(result, "failed", false)),
    (&["succeeded", "success", "successful"], |result, _| Ok(!reports(result, "failed", false)?)),
    (&["changed", "change"], changed),
    (&["skipped", "skip"], |result, _| reports(result, "skipped", false)),
    (&["unreachable"], |result, _| reports(result, "unreachable", false)),
    (&["reachable"], |result, _| Ok(!reports(result, "unreachable", false)?)),
    (&["timedout"], |result, _| reports(result, "timedout", false)),
    (&["started"], |result, _| reports(result, "started", true)),
    (&["finished"], |result, _| reports(result, "finished", true)),
    (&["directory", "is_dir"], |input, _| Ok(path(input)?.is_dir())),
    (&["file", "is_file"], |input, _| Ok(path(input)?.is_file())),
    (&["link", "is_link"], |input, _| Ok(path(input)?.is_symlink())),
    (&["exists"], |input, _| Ok(path(input)?.exists())),
    (&["link_exists"], |input, _| Ok(path(input)?.symlink_metadata().is_ok())),
    (&["abs", "is_abs"], |input, _| Ok(path(input)?.is_absolute())),
    (&["same_file", "is_same_file"], |input, given| {
        Ok(inode(path(input)?)? == inode(path(&given.required("f2")?)?)?)
    }),
    (&["mount", "is_mount"], |input, _| {
        let (own, parent) = (inode(path(input)?).ok(), inode(&path(input)?.join("..")).ok());
        Ok(own.zip(parent).is_some_and(|(own, parent)| own.0 != parent.0 || own == parent))
    }),
    (&["uri"], |input, given| has_scheme(input, given.optional("schemes"))),
    (&["urn"], |input, _| has_scheme(input, Some("urn".into()))),
    (&["url"], |input, given| {
        let is_located = reports(&urls::split(input.string()?), "netloc", false)?;
        Ok(has_scheme(input, given.optional("schemes"))?
            && (is_located || input.string()?.starts_with("file:")))
    }),
    (&["vaulted_file"], |input, _| {
        Ok(crate::input::vault::is_sealed(
            &std::fs::read(path(input)?).map_err(TemplateError::new)?,
        ))
    }),
];

pub fn register(tests: &mut Named<Test>) {
    for &(names, test) in TESTS {
        for &name in names {
            tests.add(name, Box::new(move |_, input, given| test(input, given)));
        }
    }
    tests.add(
        "filter",
        Box::new(|templar, name, _| Ok(templar.plugins.filters.has(name.string()?))),
    );
    tests.add("test", Box::new(|templar, name, _| Ok(templar.plugins.tests.has(name.string()?))));
}

pub fn apply(templar: &Templar, name: &str, input: &Val, mut given: Arguments) -> Result<Val> {
    let tests = &templar.plugins.tests;
    let test = tests.get(name).ok_or_else(|| tests.unknown(name))?;
    if !matches!(short_name(name), "defined" | "undefined")
        && let Some(failed) = given.first_failed(input)
    {
        return Ok(failed.clone());
    }
    match test(templar, input, &mut given)
        .and_then(|verdict| given.finish().map(|()| verdict.into()))
    {
        Err(error) if error.undefined => Ok(Failed::deferred(Err(error))),
        other => other.map_err(|error| error.within("test", name)),
    }
}

fn compare(left: &Val, symbol: &str, given: &mut Arguments) -> Result<bool> {
    operators::binary(left, symbol, &given.required("other")?)?.truth()
}

fn divides(divisor: &Val, number: &Val) -> Result<bool> {
    Ok(!operators::binary(&number.number()?.into(), "%", divisor)?.truth()?)
}

fn truthy(input: &Val, given: &mut Arguments) -> Result<bool> {
    let spelled =
        if given.flag_or("convert_bool", false)? { input.export()?.to_flag() } else { None };
    spelled.map_or_else(|| input.truth(), Ok)
}

fn matches(input: &Val, given: &mut Arguments, default_kind: &str) -> Result<bool> {
    let (source, flags, text) =
        (given.text_or("pattern", "")?, regex::flags(given)?, input.text()?);
    Ok(match given.text_or("match_type", default_kind)?.as_str() {
        "search" => pattern::compile(&source, flags)?.is_match(&text)?,
        "match" => pattern::compile(&source, flags)?.match_start(&text)?.is_some(),
        "fullmatch" => pattern::compile(&format!(r"\A(?:{source})\Z"), flags)?.is_match(&text)?,
        other => fail!("`{other}` is not one of: search, match, fullmatch"),
    })
}

fn reports(result: &Val, key: &str, default: bool) -> Result<bool> {
    result.mapping()?.field(key).map_or(Ok(default), |value| value.truth())
}

fn changed(result: &Val, _: &mut Arguments) -> Result<bool> {
    match (result.mapping()?.field("changed"), result.mapping()?.field("results")) {
        (None, Some(items)) => {
            let items = items.one_or_many()?;
            Ok(items.iter().any(|item| reports(item, "changed", false).unwrap_or(false)))
        }
        _ => reports(result, "changed", false),
    }
}

fn path(value: &Val) -> Result<&Path> {
    value.string().map(Path::new)
}

fn inode(path: &Path) -> Result<(u64, u64)> {
    let metadata = path.metadata().map_err(|error| crate::input::text::unreadable(path, &error))?;
    Ok((metadata.dev(), metadata.ino()))
}

fn has_scheme(url: &Val, allowed: Option<Val>) -> Result<bool> {
    let scheme = urls::split(url.string()?).get_attr("scheme")?;
    Ok(scheme.truth()?
        && allowed.map_or(Ok(true), |allowed| operators::contains(&allowed, &scheme))?)
}
