//! Python's data model for the values in a running template.

pub mod access;
mod bridge;
mod containers;
pub mod format;
pub mod methods;
pub mod operators;
mod positions;
pub mod strings;
pub mod time;
mod types;

use std::sync::Arc;

pub use bridge::{data, parsed};
pub use containers::{Dict, List, checked_dict, dict, list, snapshot, tuple};
use minijinja::value::{Object, ObjectRepr, ValueKind};
use minijinja::{Error, State};
pub use types::Type;

use super::error::{Result, TemplateError, fail};
use super::{Val, limits};
use crate::base::value::{Value, quote_as_python};

pub fn utf8(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes)
        .map_err(|_| TemplateError::new("the data is not UTF-8, and a template can hold only text"))
}

/// An undefined value, or a variable whose template failed. It is an error only once it is used.
#[derive(Debug)]
pub struct Failed {
    error: TemplateError,
    prints_as_nothing: bool,
}

impl Failed {
    pub fn deferred(result: Result<Val>) -> Val {
        result.unwrap_or_else(|error| Val::from_object(Self { error, prints_as_nothing: false }))
    }

    pub fn undefined(message: impl ToString) -> Val {
        Self::deferred(Err(TemplateError::undefined(message)))
    }

    /// The value of `a if false`.
    pub fn missing_else() -> Val {
        let error = TemplateError::undefined("an inline `if` was false and has no `else`");
        Val::from_object(Self { error, prints_as_nothing: true })
    }

    pub fn is_missing_else(value: &Val) -> bool {
        value.downcast_object_ref::<Self>().is_some_and(|failed| failed.prints_as_nothing)
    }
}

impl Object for Failed {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        false
    }

    fn call(self: &Arc<Self>, _: &mut State<'_, '_>, _: &[Val]) -> std::result::Result<Val, Error> {
        Err(self.error.clone().into())
    }
}

#[derive(Debug)]
pub struct Omit;

impl Object for Omit {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

#[derive(Clone, Copy)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn float(self) -> f64 {
        match self {
            Self::Int(number) => number as f64,
            Self::Float(number) => number,
        }
    }
}

impl From<Number> for Val {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(number) => i64::try_from(number).map_or(number.into(), Val::from),
            Number::Float(number) => number.into(),
        }
    }
}

/// What Python can do with any value. Each fallible method fails on an undefined one.
pub trait Python {
    fn checked(&self) -> Result<&Val>;
    /// False for an undefined value; an error for one that failed in another way.
    fn is_defined(&self) -> Result<bool>;
    fn is_omit(&self) -> bool;
    /// Whether this is one of minijinja's objects, such as `loop`, a namespace or a macro.
    fn is_foreign(&self) -> bool;
    fn as_bool(&self) -> Option<bool>;
    fn as_number(&self) -> Option<Number>;
    fn as_list(&self) -> Option<&List>;
    fn as_dict(&self) -> Option<&Dict>;
    fn python_type(&self) -> Type;
    fn mismatch(&self, expected: &str) -> TemplateError;
    fn truth(&self) -> Result<bool>;
    fn number(&self) -> Result<Number>;
    fn integer(&self) -> Result<i64>;
    /// The value itself, which must be text.
    fn string(&self) -> Result<&str>;
    fn mapping(&self) -> Result<&Dict>;
    /// `str(value)`.
    fn text(&self) -> Result<String>;
    fn repr(&self) -> Result<String>;
    fn length(&self) -> Result<usize>;
    /// `list(value)`.
    fn items(&self) -> Result<Vec<Val>>;
    fn one_or_many(&self) -> Result<Vec<Val>>;
    /// `dict(value).items()`.
    fn pairs(&self) -> Result<Vec<(Val, Val)>>;
    /// The finished value, with everything in it rendered.
    fn export(&self) -> Result<Value>;
}

impl Python for Val {
    fn checked(&self) -> Result<&Val> {
        match self.downcast_object_ref::<Failed>() {
            Some(failed) => Err(failed.error.clone()),
            None if self.is_undefined() => {
                Err(TemplateError::undefined("a macro's argument is undefined"))
            }
            None => Ok(self),
        }
    }

    fn is_defined(&self) -> Result<bool> {
        match self.checked() {
            Err(error) if error.undefined => Ok(false),
            other => other.map(|_| true),
        }
    }

    fn is_omit(&self) -> bool {
        self.downcast_object_ref::<Omit>().is_some()
    }

    fn is_foreign(&self) -> bool {
        self.python_type() == Type::Object
    }

    fn as_bool(&self) -> Option<bool> {
        (self.kind() == ValueKind::Bool).then(|| self.is_true())
    }

    fn as_number(&self) -> Option<Number> {
        match self.kind() {
            ValueKind::Bool => Some(Number::Int(self.is_true().into())),
            ValueKind::Number if self.is_integer() => self.clone().try_into().ok().map(Number::Int),
            ValueKind::Number => self.clone().try_into().ok().map(Number::Float),
            _ => None,
        }
    }

    fn as_list(&self) -> Option<&List> {
        self.downcast_object_ref()
    }

    fn as_dict(&self) -> Option<&Dict> {
        self.downcast_object_ref()
    }

    fn python_type(&self) -> Type {
        match self.kind() {
            ValueKind::None => Type::None,
            ValueKind::Bool => Type::Bool,
            ValueKind::Number if self.is_integer() => Type::Int,
            ValueKind::Number => Type::Float,
            ValueKind::String => Type::Str,
            _ if self.as_dict().is_some() => Type::Dict,
            _ if self.is_omit() => Type::Omit,
            _ if self.checked().is_err() => Type::Undefined,
            _ => match self.as_list() {
                Some(list) if list.is_tuple => Type::Tuple,
                Some(_) => Type::List,
                None => time::type_of(self).unwrap_or(Type::Object),
            },
        }
    }

    fn mismatch(&self, expected: &str) -> TemplateError {
        let mismatch =
            || TemplateError::new(format!("expected {expected}, found {}", self.python_type()));
        self.checked().err().unwrap_or_else(mismatch)
    }

    fn truth(&self) -> Result<bool> {
        Ok(!Failed::is_missing_else(self) && self.checked()?.is_true())
    }

    fn number(&self) -> Result<Number> {
        self.as_number().ok_or_else(|| self.mismatch("a number"))
    }

    fn integer(&self) -> Result<i64> {
        match self.as_number() {
            Some(Number::Int(number)) => {
                number.try_into().map_err(|_| TemplateError::new("the number is too large"))
            }
            _ => Err(self.mismatch("a whole number")),
        }
    }

    fn string(&self) -> Result<&str> {
        self.as_str().ok_or_else(|| self.mismatch("text"))
    }

    fn mapping(&self) -> Result<&Dict> {
        self.as_dict().ok_or_else(|| self.mismatch("a dictionary"))
    }

    fn text(&self) -> Result<String> {
        match self.as_str() {
            Some(text) => limits::reserve(text.len()).map(|()| text.to_owned()),
            None if Failed::is_missing_else(self) => Ok(String::new()),
            None => self.repr(),
        }
    }

    fn repr(&self) -> Result<String> {
        let enclose = |open: &str, parts: &mut dyn Iterator<Item = Result<String>>, close: &str| {
            let mut text = open.to_owned();
            for (index, part) in parts.enumerate() {
                text += if index > 0 { ", " } else { "" };
                text += &part?;
                limits::check_text(text.len())?;
            }
            Ok(text + close)
        };
        if let Some(list) = self.as_list() {
            let (open, close) = match (list.is_tuple, list.len()) {
                (true, 1) => ("(", ",)"),
                (true, _) => ("(", ")"),
                _ => ("[", "]"),
            };
            return limits::nested(|| {
                enclose(open, &mut list.items().iter().map(Val::repr), close)
            });
        }
        if let Some(dict) = self.as_dict() {
            let entry =
                |(key, value): &(Val, Val)| Ok(format!("{}: {}", key.repr()?, value.repr()?));
            return limits::nested(|| enclose("{", &mut dict.entries().iter().map(entry), "}"));
        }
        match self.as_str() {
            Some(text) => limits::allow_quoting(text).map(|()| quote_as_python(text)),
            None => Ok(self.export()?.to_string()),
        }
    }

    fn length(&self) -> Result<usize> {
        if Failed::is_missing_else(self) {
            return Ok(0);
        }
        limits::scan(self.as_str().map_or(0, str::len))?;
        self.checked()?.len().ok_or_else(|| self.mismatch("text, a list or a dictionary"))
    }

    fn items(&self) -> Result<Vec<Val>> {
        if Failed::is_missing_else(self) {
            return Ok(Vec::new());
        }
        limits::allow_items(self.length()?)?;
        match self.as_list() {
            Some(list) => Ok(list.items()),
            None => Ok(self.try_iter()?.collect()),
        }
    }

    fn one_or_many(&self) -> Result<Vec<Val>> {
        if self.checked()?.as_list().is_some() { self.items() } else { Ok(vec![self.clone()]) }
    }

    fn pairs(&self) -> Result<Vec<(Val, Val)>> {
        if let Some(dict) = self.as_dict() {
            limits::allow_items(dict.len())?;
            return Ok(dict.entries());
        }
        let pair = |item: &Val| match <[Val; 2]>::try_from(item.items()?) {
            Ok([key, value]) => Ok((key, value)),
            Err(other) => fail!("expected a key and a value, found {} items", other.len()),
        };
        self.items()?.iter().map(pair).collect()
    }

    fn export(&self) -> Result<Value> {
        bridge::export(self)
    }
}
