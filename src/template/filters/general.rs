//! Filters that choose between values or change a value's type.

use super::Table;
use crate::base::diagnostic::Diagnostic;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, fail};
use crate::template::python::{self, Python};
use crate::template::{Val, limits, runtime};

pub const FILTERS: Table = &[
    ("default", default),
    ("d", default),
    ("mandatory", mandatory),
    ("ternary", ternary),
    ("bool", boolean),
    ("type_debug", |input, _| Ok(input.python_type().to_string().into())),
    ("string", |input, _| Ok(input.text()?.into())),
    ("list", |input, _| Ok(python::list(input.items()?))),
    ("length", |input, _| Ok(input.length()?.into())),
    ("count", |input, _| Ok(input.length()?.into())),
    ("safe", |input, _| Ok(input.clone())),
    ("attr", |input, given| Ok(python::access::item(input, &given.required("name")?))),
];

fn default(input: &Val, given: &mut Arguments) -> Result<Val> {
    let fallback = given.next("default_value").unwrap_or_else(|| "".into());
    let replaces_false = given.flag_or("boolean", false)?;
    let keep = input.is_defined()? && (!replaces_false || input.truth()?);
    Ok(if keep { input.clone() } else { fallback })
}

fn mandatory(input: &Val, given: &mut Arguments) -> Result<Val> {
    match (given.optional_text("msg")?, input.checked()) {
        (Some(message), Err(error)) if error.undefined => fail!("{message}"),
        (None, Err(error)) if error.undefined => {
            fail!("a mandatory variable is not defined: {}", error.diagnostic.message)
        }
        (_, other) => other.cloned(),
    }
}

fn ternary(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (if_true, if_false) = (given.required("true_val")?, given.required("false_val")?);
    Ok(match given.optional("none_val") {
        _ if input.checked().is_err() => input.clone(),
        Some(if_none) if input.is_none() => if_none,
        _ if runtime::truth(input)? => if_true,
        _ => if_false,
    })
}

fn boolean(input: &Val, _: &mut Arguments) -> Result<Val> {
    Ok(match input.text()?.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => true,
        "false" | "no" | "off" | "0" => false,
        "1.0" if input.is_number() => true,
        _ => {
            let warning =
                format!("`bool` counts a {} that spells no boolean as false", input.python_type());
            limits::warn(
                Diagnostic::new(warning).hint("use `is truthy` to ask whether it is empty"),
            );
            false
        }
    }
    .into())
}
