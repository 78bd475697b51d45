//! Python's types, as far as a template can tell them apart.

use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    None,
    Bool,
    Int,
    Float,
    Str,
    List,
    Tuple,
    Dict,
    DateTime,
    TimeDelta,
    Omit,
    Undefined,
    /// One of minijinja's own, such as `loop`, a namespace or a macro.
    Object,
}

/// The name that `type_debug` gives.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "NoneType",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Float => "float",
            Self::Str => "str",
            Self::List => "list",
            Self::Tuple => "tuple",
            Self::Dict => "dict",
            Self::DateTime => "datetime",
            Self::TimeDelta => "timedelta",
            Self::Omit => "_OmitType",
            Self::Undefined => "UndefinedMarker",
            Self::Object => "object",
        })
    }
}
