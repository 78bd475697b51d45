//! Runs compiled programs, and supplies the filters that `compile` rewrites operations into.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use minijinja::value::{Rest, ValueOrKwargs};
use minijinja::{AutoEscape, Environment, Error, State};

use super::arguments::Arguments;
use super::compile::{self, Form, Program};
use super::condition::older_form;
use super::error::{Result, TemplateError, innermost};
use super::globals::{self, Globals};
use super::macros::{Macro, Module};
use super::python::{self, Failed, Python, access, methods, operators};
use super::{Templar, Val, filters, limits, predicates};
use crate::base::diagnostic::Diagnostic;

type Outcome = std::result::Result<Val, Error>;
type Apply = fn(&Templar, &str, &Val, Arguments) -> Result<Val>;

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::empty();
    environment.set_debug(false);
    environment.set_auto_reload(false);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_loader(|name| Ok(Some(compile::path_and_source(name).1.to_owned())));
    environment.add_function("namespace", minijinja::functions::namespace);

    let mut add = |name: &'static str, operation: fn(&Val, &[Val]) -> Result<Val>| {
        environment.add_filter(name, move |value: &Val, rest: Rest<ValueOrKwargs>| -> Outcome {
            limits::spend(1)?;
            Ok(operation(value, &rest.into_values())?)
        });
    };
    // The rewriter writes these calls, so each has the arguments that it indexes.
    add("item", |value, rest| Ok(access::item(value, &rest[0])));
    add("slice", |value, rest| access::slice(value, &rest[0], &rest[1], &rest[2]));
    add("binary", |value, rest| operators::binary(value, name(rest), &rest[1]));
    add("chain", chain);
    add("negative", |value, _| operators::binary(&Val::from(-1), "*", &value.number()?.into()));
    add("truth", |value, _| Ok(truth(value)?.into()));
    add("untrue", |value, _| Ok((!truth(value)?).into()));
    add("operand", |value, _| truth(value).map(|_| value.clone()));
    add("counted", |value, _| Ok(value.clone()));
    add("missing", |value, _| Ok(value.is_undefined().into()));
    add("macro", Macro::wrap);
    add("module", Module::wrap);
    // minijinja unpacks no text.
    add("rows", |rows, _| {
        let unpackable =
            |row: Val| Ok(if row.as_str().is_some() { row.items()?.into() } else { row });
        Ok(rows.try_iter()?.map(unpackable).collect::<Result<Vec<_>>>()?.into())
    });
    add("no_else", |_, _| Ok(Failed::missing_else()));
    add("list", |items, _| Ok(python::list(items.try_iter()?)));
    add("tuple", |items, _| Ok(python::tuple(items.try_iter()?)));
    add("dict", |keys, rest| python::checked_dict(keys.try_iter()?.zip(rest[0].try_iter()?)));
    add("authored", |text, _| Ok(Val::from_safe_string(text.to_string())));

    add("iterate", |value, _| {
        let items = value.items()?;
        limits::spend(items.len())?;
        Ok(items.into())
    });
    for (kind, apply) in [("filter", filters::apply as Apply), ("test", predicates::apply)] {
        let operation =
            move |state: &mut State<'_, '_>, value: &Val, rest: Rest<ValueOrKwargs>| -> Outcome {
                limits::spend(1)?;
                let rest = rest.into_values();
                Ok(globals::with_templar(state, |templar| {
                    apply(templar, name(&rest), value, Arguments::new(&rest[1..]))
                })?)
            };
        environment.add_filter(kind, operation);
    }
    environment.add_filter("method", method);
    environment.add_filter("sifted", sifted);
    environment
});

fn name(arguments: &[Val]) -> &str {
    arguments.first().and_then(Val::as_str).unwrap_or_default()
}

fn method(state: &mut State<'_, '_>, owner: &Val, rest: Rest<ValueOrKwargs>) -> Outcome {
    limits::spend(1)?;
    if owner.checked().is_err() {
        return Ok(owner.clone());
    }
    let rest = &rest.into_values()[..];
    match methods::call(owner, name(rest), Arguments::new(&rest[1..]))? {
        Some(result) => Ok(result),
        // minijinja would divide by zero.
        None if name(rest) == "cycle" && rest.len() == 1 => {
            Err(TemplateError::new("cycle() needs at least one item").into())
        }
        None if owner.is_foreign() => owner.call_method(state, name(rest), &rest[1..]),
        None => access::item(owner, &rest[0]).checked()?.call(state, &rest[1..]),
    }
}

fn sifted(state: &mut State<'_, '_>, items: &Val, sieve: &Val) -> Outcome {
    if sieve.checked().is_err() {
        return Err(TemplateError::new("`loop()` needs a loop that is marked `recursive`").into());
    }
    let kept = python::list(Vec::<Val>::new());
    sieve.call(state, &[items.clone(), kept.clone()])?;
    Ok(kept.items()?.into())
}

/// `a < b < c`, given as `a` and `["<", b, "<", c]`.
fn chain(first: &Val, links: &[Val]) -> Result<Val> {
    let mut left = first;
    for link in links.chunks_exact(2) {
        if !operators::binary(left, name(link), &link[1])?.is_true() {
            return Ok(false.into());
        }
        left = &link[1];
    }
    Ok(true.into())
}

/// Python's truth, with a warning where it is surely not what the author meant.
pub fn truth(value: &Val) -> Result<bool> {
    if value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("false")) {
        let warning = Diagnostic::new("the text \"false\" counts as true, because it is not empty");
        limits::warn(warning.hint("add `| bool` to read it as a boolean"));
    }
    value.truth()
}

/// What `{{ value }}` adds to a text.
pub fn output_text(value: &Val) -> Result<String> {
    let text = match value.as_str() {
        Some(text) => text.to_owned(),
        None if value.is_none() || value.is_omit() || Failed::is_missing_else(value) => {
            String::new()
        }
        None => {
            let value = value.export()?;
            limits::Extent::of(&value)?.allow_writing(8)?;
            value.to_string()
        }
    };
    limits::allow_output(text.len())?;
    Ok(text)
}

/// Has minijinja compile and keep a program, which takes more stack than running it.
pub fn prepare(name: &str) -> Result<()> {
    Ok(ENVIRONMENT.get_template(name).map(drop)?)
}

/// The names that a program takes from outside itself.
pub fn variables_read(program: &Program) -> Result<HashSet<String>> {
    limits::on_large_stack(|| {
        Ok(ENVIRONMENT.get_template(&program.name)?.undeclared_variables(false))
    })
}

/// The pieces of a program's output, each with its own type.
pub fn pieces(templar: &Templar, program: &Arc<Program>) -> Result<Vec<Val>> {
    let globals = Arc::new(Globals::new(templar, program));
    let render = || {
        let template = ENVIRONMENT.get_template(&program.name);
        let text = template
            .and_then(|template| template.render(Val::from_dyn_object(Arc::clone(&globals))));
        text.map_err(|error| locate(templar, error))
    };
    if program.may_recurse { limits::on_large_stack(render) } else { render() }?;
    Ok(globals.take_output())
}

/// A single piece keeps its type. Several make a text.
pub fn join(mut pieces: Vec<Val>) -> Result<Val> {
    Ok(match pieces.len() {
        0 => ().into(),
        1 => pieces.swap_remove(0),
        _ => pieces.iter().map(output_text).collect::<Result<String>>()?.into(),
    })
}

pub fn run(templar: &Templar, program: &Arc<Program>) -> Result<Val> {
    let mut result = join(pieces(templar, program)?)?;
    if Failed::is_missing_else(&result) {
        limits::warn(older_form("an inline `if` without `else` gives empty text", "add `else ''`"));
        result = "".into();
    }
    let Some(text) = result.as_str().filter(|_| program.trailing_newlines > 0) else {
        return Ok(result);
    };
    let newline = &program.syntax.newline;
    let present = (text.len() - text.trim_end_matches(newline.as_str()).len()) / newline.len();
    Ok((text.to_owned() + &newline.repeat(program.trailing_newlines.saturating_sub(present)))
        .into())
}

pub fn run_text(templar: &Templar, text: &str) -> Result<Val> {
    run(templar, &compile::inline(text, Form::Template)?)
}

fn locate(templar: &Templar, error: Error) -> TemplateError {
    let inner = innermost(&error);
    let path = compile::path_and_source(inner.name().unwrap_or_default()).0.to_owned();
    let line = inner.line().unwrap_or(1);
    if path.is_empty() { error.into() } else { templar.place_in_file(error.into(), &path, line) }
}
