//! A macro that takes its arguments as Jinja's do, and the file that an `import` gives.

use std::sync::Arc;

use minijinja::value::{Object, ObjectRepr};
use minijinja::{Error, State};

use super::arguments::Arguments;
use super::compile::scopes;
use super::error::{Result, fail};
use super::python::{self, Failed, Python};
use super::{Val, globals};

#[derive(Debug)]
pub struct Macro {
    /// minijinja's, which takes all parameters by position, and then the special ones.
    body: Val,
    name: Val,
    parameters: Vec<Val>,
    required: usize,
    takes_varargs: bool,
    takes_kwargs: bool,
    takes_caller: bool,
}

impl Macro {
    /// `about` is what `compile::scopes` writes.
    pub fn wrap(body: &Val, about: &[Val]) -> Result<Val> {
        let takes = about[3].items()?;
        Ok(Val::from_object(Self {
            body: body.clone(),
            name: about[0].clone(),
            parameters: about[1].items()?,
            required: about[2].integer()? as usize,
            takes_varargs: takes[0].is_true(),
            takes_kwargs: takes[1].is_true(),
            takes_caller: takes[2].is_true(),
        }))
    }

    fn bind(&self, mut given: Arguments) -> Result<Vec<Val>> {
        let (name, mut values) = (&self.name, Vec::new());
        let absent = |what: &str| Failed::undefined(format!("the macro `{name}` got no `{what}`"));
        for (index, parameter) in self.parameters.iter().enumerate() {
            let parameter = parameter.string()?;
            let missing = || if index < self.required { absent(parameter) } else { Val::UNDEFINED };
            values.push(given.next(parameter).unwrap_or_else(missing));
        }
        let caller =
            self.takes_caller.then(|| given.keyword("caller").unwrap_or_else(|| absent("caller")));
        if self.takes_varargs {
            values.push(python::tuple(given.rest()));
        }
        if self.takes_kwargs {
            values.push(python::dict(given.keywords()));
        }
        if let Err(error) = given.finish() {
            fail!("the macro `{name}`: {}", error.diagnostic.message);
        }
        values.extend(caller);
        Ok(values)
    }
}

impl Object for Macro {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn get_value(self: &Arc<Self>, key: &Val) -> Option<Val> {
        Some(match key.as_str()? {
            "name" => self.name.clone(),
            "arguments" => python::tuple(self.parameters.clone()),
            "catch_varargs" => self.takes_varargs.into(),
            "catch_kwargs" => self.takes_kwargs.into(),
            "caller" => self.takes_caller.into(),
            _ => return None,
        })
    }

    fn call(
        self: &Arc<Self>,
        state: &mut State<'_, '_>,
        given: &[Val],
    ) -> std::result::Result<Val, Error> {
        let values = self.bind(Arguments::new(given))?;
        globals::output_of(state, &|state| self.body.call(state, &values))
    }
}

/// What an imported file has set and defined, under the names that it wrote.
#[derive(Debug)]
pub struct Module {
    exports: Val,
    level: u32,
}

impl Module {
    pub fn wrap(exports: &Val, about: &[Val]) -> Result<Val> {
        Ok(Val::from_object(Self { exports: exports.clone(), level: about[0].integer()? as u32 }))
    }
}

impl Object for Module {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }

    fn get_value(self: &Arc<Self>, key: &Val) -> Option<Val> {
        let name = key.as_str().filter(|name| !name.starts_with('_'))?;
        self.exports
            .get_attr(&scopes::name_at(self.level, name))
            .ok()
            .filter(|it| !it.is_undefined())
    }
}
