//! Why a template failed, and how that travels through minijinja.

use std::fmt;

use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;

pub(super) type Result<T> = std::result::Result<T, TemplateError>;

#[derive(Clone, Debug)]
pub struct TemplateError {
    pub diagnostic: Diagnostic,
    /// Set when the cause is an undefined variable, which some callers tolerate.
    pub undefined: bool,
}

/// Returns a `TemplateError` with a formatted message.
macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::template::TemplateError::new(format!($($message)*)))
    };
}
pub(super) use fail;

impl TemplateError {
    pub(super) fn new(message: impl ToString) -> Self {
        Diagnostic::new(message.to_string()).into()
    }

    pub(super) fn undefined(message: impl ToString) -> Self {
        Self { undefined: true, ..Self::new(message) }
    }

    pub(super) fn at(self, value: &Value) -> Self {
        let is_own = self.diagnostic.origin.is_none();
        let explained =
            is_own.then(|| crate::input::credentials::explain_template_error(value)).flatten();
        Self { diagnostic: explained.unwrap_or(self.diagnostic).at(value.origin()), ..self }
    }

    pub(super) fn hint(self, hint: &str) -> Self {
        Self { diagnostic: self.diagnostic.hint(hint), ..self }
    }

    /// Names the filter or lookup that failed, unless the fault lies in some other template.
    pub(super) fn within(mut self, kind: &str, name: &str) -> Self {
        if !self.undefined && self.diagnostic.origin.is_none() {
            self.diagnostic.message =
                format!("the {kind} `{name}` failed: {}", self.diagnostic.message);
        }
        self
    }
}

impl From<Diagnostic> for TemplateError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, undefined: false }
    }
}

impl From<TemplateError> for Diagnostic {
    fn from(error: TemplateError) -> Self {
        error.diagnostic
    }
}

impl From<TemplateError> for minijinja::Error {
    fn from(error: TemplateError) -> Self {
        Self::from(minijinja::ErrorKind::InvalidOperation).with_source(error)
    }
}

impl From<minijinja::Error> for TemplateError {
    fn from(error: minijinja::Error) -> Self {
        let error = innermost(&error);
        match std::error::Error::source(error).and_then(|source| source.downcast_ref::<Self>()) {
            Some(ours) => ours.clone(),
            None => match error.detail() {
                Some(detail) => Self::new(format!("{}: {detail}", error.kind())),
                None => Self::new(error.kind()),
            },
        }
    }
}

/// Each include wraps the error of the file that it read.
pub(super) fn innermost(mut error: &minijinja::Error) -> &minijinja::Error {
    while let Some(inner) =
        std::error::Error::source(error).and_then(|source| source.downcast_ref())
    {
        error = inner;
    }
    error
}

impl fmt::Display for TemplateError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(f)
    }
}

impl std::error::Error for TemplateError {}
