//! The methods of Python's strings.

use crate::template::{Val, arguments::Arguments, error::Result};

pub fn method(text: &str, name: &str, given: &mut Arguments) -> Result<Option<Val>> {
    (name == "format").then(|| super::format::braces(text, given)).transpose()
}
