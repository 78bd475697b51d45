//! Jinja's and Ansible's tests, as in `a is defined`.

use super::Val;
use super::arguments::Arguments;
use super::error::Result;
use super::filters::unknown;
use super::python::Python;

pub fn apply(name: &str, input: &Val, _: Arguments) -> Result<Val> {
    match name {
        "defined" => Ok(input.is_defined()?.into()),
        "undefined" => Ok((!input.is_defined()?).into()),
        _ => Err(unknown("test", name, [])),
    }
}
