//! The names that a running template sees: its variables, and Ansible's and Jinja's functions.

use std::fmt;
use std::sync::{Arc, Mutex};

use minijinja::value::{Object, ObjectRepr};
use minijinja::{Error, State};

use super::arguments::Arguments;
use super::compile::{Program, scopes};
use super::error::{Result, TemplateError, fail};
use super::python::{self, Dict, Failed, Omit, Python};
use super::{Templar, Val, limits, lookups, runtime};
use crate::base::sync::lock;
use crate::base::value::{Kind, Value};

pub struct Globals {
    context: Arc<Context>,
    /// Remembers what was read, so that a variable is rendered once and can be changed in place.
    variables: Dict,
    hostvars: Mutex<Option<Val>>,
}

struct Context {
    templar: Templar,
    program: Arc<Program>,
    output: Mutex<Vec<Val>>,
    /// The output so far of whatever encloses the running macro or block, outermost first.
    suspended: Mutex<Vec<Vec<Val>>>,
}

/// The name under which `with_templar` finds the context.
const CONTEXT: &str = "__distgl_context";

impl Object for Context {}

/// minijinja's environment serves the whole process, so its filters find their templar this way.
pub fn with_templar(
    state: &State<'_, '_>,
    work: impl FnOnce(&Templar) -> Result<Val>,
) -> Result<Val> {
    work(&context_of(state)?.templar)
}

fn context_of(state: &State<'_, '_>) -> Result<Arc<Context>> {
    match state.lookup(CONTEXT).and_then(|context| context.downcast_object()) {
        Some(context) => Ok(context),
        None => fail!("the name `{CONTEXT}` is reserved"),
    }
}

/// The output of `run`, which then adds nothing to the template's.
pub fn output_of(
    state: &mut State<'_, '_>,
    run: &dyn Fn(&mut State<'_, '_>) -> std::result::Result<Val, Error>,
) -> std::result::Result<Val, Error> {
    limits::spend(limits::STEPS_PER_CALL)?;
    let context = context_of(state)?;
    open(&context, Arguments::default())?;
    let result = run(state)?;
    Ok(close(&context, Arguments::new(&[result]))?)
}

type Body = fn(&Context, Arguments) -> Result<Val>;

impl Globals {
    pub fn new(templar: &Templar, program: &Arc<Program>) -> Self {
        let context = Context {
            templar: templar.clone(),
            program: Arc::clone(program),
            output: Mutex::default(),
            suspended: Mutex::default(),
        };
        Self {
            context: Arc::new(context),
            variables: Dict::of_variables(templar),
            hostvars: Mutex::default(),
        }
    }

    pub fn take_output(&self) -> Vec<Val> {
        std::mem::take(&mut lock(&self.context.output))
    }

    fn function(&self, body: Body) -> Val {
        Val::from_object(Function { context: Arc::clone(&self.context), body })
    }
}

impl Object for Globals {
    fn get_value(self: &Arc<Self>, key: &Val) -> Option<Val> {
        let (name, templar) = (key.as_str()?, &self.context.templar);
        // What `compile` writes calls to. Roles often start their own variables with `__`.
        match name {
            CONTEXT => return Some(Val::from_dyn_object(Arc::clone(&self.context))),
            "__distgl_emit" => return Some(self.function(emit)),
            "__distgl_open" => return Some(self.function(open)),
            "__distgl_close" => return Some(self.function(close)),
            "__distgl_load" => return Some(self.function(load)),
            "__distgl_embedded" => return Some(self.function(embedded)),
            "hostvars" => {
                let all_hosts = || Val::from_object(Dict::of_hosts(templar));
                return Some(lock(&self.hostvars).get_or_insert_with(all_hosts).clone());
            }
            _ => {}
        }
        let isolated = scopes::isolated_name(name);
        if let Some(value) = self.variables.get(key) {
            return Some(value);
        }
        let name = isolated.unwrap_or(name);
        Some(match name {
            "namespace" => return None,
            "omit" => Val::from_object(Omit),
            "vars" if isolated.is_none() => Val::from_object(Dict::of_variables(templar)),
            "lookup" => {
                self.function(|context, given| lookups::call(&context.templar, given, false))
            }
            "query" | "q" => {
                self.function(|context, given| lookups::call(&context.templar, given, true))
            }
            "now" => self.function(|_, given| python::time::now(given)),
            "range" => self.function(range),
            "dict" => self.function(|_, mut given| python::checked_dict(given.entries()?)),
            "undef" => self.function(undef),
            "cycler" => self.function(|_, mut given| Rotation::cycler(given.rest())),
            "joiner" => {
                self.function(|_, mut given| Ok(Rotation::joiner(given.text_or("sep", ", ")?)))
            }
            _ if isolated.is_some() => Failed::undefined(format!(
                "'{name}' is undefined; a file sees no variables unless it is loaded `with context`"
            )),
            _ => Failed::undefined(format!("'{name}' is undefined")),
        })
    }
}

fn emit(context: &Context, mut given: Arguments) -> Result<Val> {
    let piece = given.required("value")?;
    if !Failed::is_missing_else(&piece) {
        piece.checked()?;
    }
    if piece.is_none() {
        return Ok("".into());
    }
    // A second piece makes the result text. A container is written out as it is at this point.
    let is_text = piece.as_object().is_some() && !lock(&context.output).is_empty();
    let piece = if is_text { written_out(&piece)? } else { python::snapshot(piece) };
    lock(&context.output).push(piece);
    Ok("".into())
}

/// A container's text counts as authored if all the text in it does.
fn written_out(container: &Val) -> Result<Val> {
    fn is_authored(value: &Value) -> bool {
        match value.kind() {
            Kind::Text(_) => value.is_templatable(),
            Kind::List(items) => items.iter().all(is_authored),
            Kind::Map(map) => map.iter().all(|(key, value)| is_authored(key) && is_authored(value)),
            _ => true,
        }
    }
    let text = runtime::output_text(container)?;
    Ok(if is_authored(&container.export()?) { Val::from_safe_string(text) } else { text.into() })
}

fn open(context: &Context, _: Arguments) -> Result<Val> {
    lock(&context.suspended).push(std::mem::take(&mut lock(&context.output)));
    Ok(().into())
}

/// The output since `open`, or without any, the last argument.
fn close(context: &Context, mut given: Arguments) -> Result<Val> {
    let outer = lock(&context.suspended).pop().unwrap_or_default();
    let pieces = std::mem::replace(&mut *lock(&context.output), outer);
    if pieces.is_empty() {
        Ok(given.rest().pop().unwrap_or_default())
    } else {
        runtime::join(pieces)
    }
}

fn load(context: &Context, mut given: Arguments) -> Result<Val> {
    let names = given.required("name")?;
    let optional = given.flag_or("optional", false)?;
    let level = given.size_or("level", 0)? as u32;
    context.templar.load_part(&names, optional, level, &context.program)
}

/// A template inside quoted text, as in `lookup('file', '{{ name }}.txt')`.
fn embedded(context: &Context, mut given: Arguments) -> Result<Val> {
    let text = given.text("text")?;
    Ok(context.templar.import(&Value::authored(text)))
}

fn range(_: &Context, mut given: Arguments) -> Result<Val> {
    let bounds = given.rest().iter().map(Python::integer).collect::<Result<Vec<_>>>()?;
    given.finish()?;
    let (start, stop, step) = match bounds[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [start, stop, step] if step != 0 => (start, stop, step),
        _ => fail!("range() takes one to three whole numbers, and its step cannot be 0"),
    };
    let (start, stop, step) = (i128::from(start), i128::from(stop), i128::from(step));
    let count = ((stop - start + step - step.signum()) / step).max(0);
    limits::allow_items(usize::try_from(count).unwrap_or(usize::MAX))?;
    Ok(python::list((0..count).map(|index| (start + index * step) as i64)))
}

fn undef(_: &Context, mut given: Arguments) -> Result<Val> {
    Ok(Failed::undefined(given.text_or("hint", "Mandatory variable has not been overridden")?))
}

struct Function {
    context: Arc<Context>,
    body: Body,
}

impl Object for Function {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(
        self: &Arc<Self>,
        _: &mut State<'_, '_>,
        given: &[Val],
    ) -> std::result::Result<Val, Error> {
        limits::spend(limits::STEPS_PER_CALL)?;
        Ok((self.body)(&self.context, Arguments::new(given))?)
    }
}

/// Jinja's `cycler` and `joiner`: each call gives the next item.
#[derive(Debug)]
struct Rotation {
    items: Vec<Val>,
    restart_at: usize,
    position: Mutex<usize>,
}

impl Rotation {
    fn cycler(items: Vec<Val>) -> Result<Val> {
        if items.is_empty() {
            fail!("cycler() needs at least one item");
        }
        Ok(Val::from_object(Self { items, restart_at: 0, position: Mutex::new(0) }))
    }

    fn joiner(separator: String) -> Val {
        let items = vec!["".into(), separator.into()];
        Val::from_object(Self { items, restart_at: 1, position: Mutex::new(0) })
    }

    fn advance(&self) -> Val {
        let mut position = lock(&self.position);
        let item = self.items[*position].clone();
        *position = if *position + 1 < self.items.len() { *position + 1 } else { self.restart_at };
        item
    }
}

impl Object for Rotation {
    fn get_value(self: &Arc<Self>, key: &Val) -> Option<Val> {
        (key.as_str()? == "current").then(|| self.items[*lock(&self.position)].clone())
    }

    fn call(self: &Arc<Self>, _: &mut State<'_, '_>, _: &[Val]) -> std::result::Result<Val, Error> {
        Ok(self.advance())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State<'_, '_>,
        name: &str,
        _: &[Val],
    ) -> std::result::Result<Val, Error> {
        match name {
            "next" => return Ok(self.advance()),
            "reset" => *lock(&self.position) = 0,
            _ => return Err(TemplateError::new(format!("a cycler has no method `{name}`")).into()),
        }
        Ok(().into())
    }
}

impl fmt::Debug for Globals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<variables>")
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<context>")
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<function>")
    }
}
