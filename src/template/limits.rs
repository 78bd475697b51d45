//! Bounds on what one template may cost, the variables and files that it uses included.
//!
//! A step is about 100 ns of work. What is allocated counts by itself, as work and as memory, at
//! the next `spend`. So code reports only work that allocates nothing, and asks before it makes
//! something much larger than its input.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use corosensei::stack::DefaultStack;

use super::error::{Result, TemplateError, fail};
use super::heap::Usage;
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::Origin;
use crate::base::value::{Kind, Value};

const MAX_STEPS: usize = 5_000_000;
const MAX_MEMORY_BYTES: usize = 96 << 20;
pub const MAX_TEXT_BYTES: usize = 32 << 20;
const MAX_ITEMS: usize = 1_000_000;
const MAX_DEPTH: usize = 200;
const ALLOCATIONS_PER_STEP: usize = 3;
/// Bytes that are copied, compared or searched.
const BYTES_PER_STEP: usize = 256;
/// Bytes that are looked at one by one.
const PARSED_BYTES_PER_STEP: usize = 24;
const ITEMS_PER_STEP: usize = 8;
/// The least that an item of a list takes.
const BYTES_PER_ITEM: usize = size_of::<super::Val>();
const STEPS_PER_STACK: usize = 300;
/// Rendering a variable's own template costs about as much as this many steps.
const STEPS_PER_TEMPLATE: usize = 32;
pub const STEPS_PER_CALL: usize = 3;
pub const STEPS_PER_FILE: usize = 100;
/// Work nested deeper than this moves to a large stack.
const DEPTH_ON_ANY_STACK: usize = 12;
const LARGE_STACK_BYTES: usize = 256 << 20;

#[derive(Default)]
struct Meter {
    running: bool,
    steps: usize,
    /// The thread's heap usage, less what this template has caused.
    start: Usage,
    output_bytes: usize,
    depth: usize,
    on_large_stack: bool,
    /// The templates being rendered, outermost first, each with the host that it is rendered for.
    active: Vec<(Value, Option<Arc<str>>)>,
}

thread_local! {
    static METER: RefCell<Meter> = RefCell::default();
}

/// Gives `work` a fresh allowance, unless it is a part of work that already has one.
pub fn metered<T>(work: impl FnOnce() -> T) -> T {
    if METER.with_borrow(|meter| meter.running) {
        return work();
    }
    METER.with_borrow_mut(|meter| (meter.running, meter.start) = (true, Usage::now()));
    let result = work();
    METER.take();
    result
}

/// For work that is done once in a process, and so must not count against whoever needs it first.
pub fn unmetered<T>(work: impl FnOnce() -> T) -> T {
    let (steps, used) = METER.with_borrow(|meter| (meter.steps, Usage::since(meter.start)));
    let result = work();
    METER.with_borrow_mut(|meter| (meter.steps, meter.start) = (steps, Usage::now().without(used)));
    result
}

/// Outside a template, as for a module's regular expression, everything is free.
fn charge(steps: usize, coming_bytes: usize) -> Result<()> {
    let Some((steps, used)) = METER.with_borrow_mut(|meter| {
        meter.running.then(|| {
            meter.steps = meter.steps.saturating_add(steps);
            (meter.steps, Usage::since(meter.start))
        })
    }) else {
        return Ok(());
    };
    if steps.saturating_add(used.blocks / ALLOCATIONS_PER_STEP + used.bytes / BYTES_PER_STEP)
        > MAX_STEPS
    {
        fail!("the template takes more than the limit of {MAX_STEPS} steps");
    }
    if used.held().saturating_add(coming_bytes) > MAX_MEMORY_BYTES {
        fail!("the template needs more than the limit of {} MiB of memory", MAX_MEMORY_BYTES >> 20);
    }
    Ok(())
}

pub fn spend(steps: usize) -> Result<()> {
    charge(steps, 0)
}

/// Call before work that takes this much memory at once.
pub fn reserve(bytes: usize) -> Result<()> {
    charge(0, bytes)
}

/// Call for copying, comparing or searching this much text.
pub fn scan(bytes: usize) -> Result<()> {
    if bytes < BYTES_PER_STEP { Ok(()) } else { spend(bytes / BYTES_PER_STEP) }
}

/// Call for going through this much text character by character.
pub fn parse(bytes: usize) -> Result<()> {
    spend(bytes / PARSED_BYTES_PER_STEP)
}

/// Call while a text grows.
pub fn check_text(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        fail!("the template makes text larger than the limit of {} MiB", MAX_TEXT_BYTES >> 20);
    }
    spend(0)
}

/// Call before making a text of this size.
pub fn allow_text(bytes: usize) -> Result<()> {
    check_text(bytes)?;
    reserve(bytes)
}

/// Call before quoting a text.
pub fn allow_quoting(text: &str) -> Result<()> {
    charge(text.len() / PARSED_BYTES_PER_STEP, escape_bytes(text))
}

/// A control character becomes up to six bytes, in each of two copies.
fn escape_bytes(text: &str) -> usize {
    12 * text.bytes().filter(|byte| byte.is_ascii_control() && *byte != b'\n').count()
}

/// Call while a list grows.
pub fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        fail!("the template makes a list longer than the limit of {MAX_ITEMS} items");
    }
    spend(0)
}

/// Call before making a list of this length.
pub fn allow_items(count: usize) -> Result<()> {
    check_items(count)?;
    charge(count / ITEMS_PER_STEP, count * BYTES_PER_ITEM)
}

/// A value's size when it is written out. Its parts may be shared, so its memory does not tell.
#[derive(Default)]
pub struct Extent {
    pub values: usize,
    pub text_bytes: usize,
    escape_bytes: usize,
    /// The depths of all values, added up.
    pub levels: usize,
}

impl Extent {
    /// Pays for the walk, which bounds any later one.
    pub fn of(value: &Value) -> Result<Self> {
        let mut extent = Self::default();
        extent.add(value, 0)?;
        Ok(extent)
    }

    fn add(&mut self, value: &Value, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return too_deep();
        }
        (self.values, self.levels) = (self.values + 1, self.levels + depth);
        match value.kind() {
            Kind::Text(text) | Kind::Sealed(text) => {
                self.text_bytes += text.len();
                self.escape_bytes += escape_bytes(text);
                scan(text.len())
            }
            Kind::List(items) => {
                spend(1 + items.len() / 4)?;
                items.iter().try_for_each(|item| self.add(item, depth + 1))
            }
            Kind::Map(map) => {
                spend(1 + map.len() / 2)?;
                map.iter().flat_map(<[_; 2]>::from).try_for_each(|part| self.add(part, depth + 1))
            }
            _ => Ok(()),
        }
    }

    /// Call before turning the value into text, which takes this much for each value on the way.
    pub fn allow_writing(&self, bytes_per_value: usize) -> Result<()> {
        check_text(self.text_bytes + self.values)?;
        parse(self.text_bytes)?;
        let text_bytes = self.text_bytes + self.escape_bytes;
        charge(self.values, text_bytes + self.values.saturating_mul(bytes_per_value))
    }
}

/// Pays for sharing a list, as `Extent::of` does, and returns the steps that this took. A grown
/// list keeps that number, and is not walked again.
pub fn weigh(list: &Value) -> Result<usize> {
    if let Kind::List(items) = list.kind()
        && let Some(weight) = items.weight()
    {
        return spend(weight).map(|()| weight);
    }
    Extent::of(list).map(|extent| extent.values / 4 + extent.text_bytes / BYTES_PER_STEP)
}

pub fn allow_output(bytes: usize) -> Result<()> {
    let total = METER.with_borrow_mut(|meter| {
        meter.output_bytes += bytes;
        meter.output_bytes
    });
    check_text(total)
}

fn too_deep<T>() -> Result<T> {
    fail!("values or templates nest deeper than the limit of {MAX_DEPTH}, or contain themselves")
}

/// Runs one level of a recursion.
pub fn nested<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let depth = METER.with_borrow(|meter| meter.depth);
    if depth >= MAX_DEPTH {
        return too_deep();
    }
    spend(1)?;
    METER.with_borrow_mut(|meter| meter.depth += 1);
    let result = if depth < DEPTH_ON_ANY_STACK { work() } else { on_large_stack(work) };
    METER.with_borrow_mut(|meter| meter.depth = depth);
    result
}

pub fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if METER.with_borrow(|meter| meter.on_large_stack) {
        return work();
    }
    let (mut work, mut result) = (Some(work), None);
    on_new_stack(&mut || result = work.take().map(|work| work()))?;
    result.unwrap_or_else(|| unreachable!("the work has run"))
}

/// Not generic, because the code that changes stacks is large.
fn on_new_stack(work: &mut dyn FnMut()) -> Result<()> {
    spend(STEPS_PER_STACK)?;
    let stack = DefaultStack::new(LARGE_STACK_BYTES).map_err(TemplateError::new)?;
    METER.with_borrow_mut(|meter| meter.on_large_stack = true);
    let ended = catch_unwind(AssertUnwindSafe(|| corosensei::on_stack(stack, work)));
    METER.with_borrow_mut(|meter| meter.on_large_stack = false);
    ended.map_err(|_| TemplateError::new("the template engine crashed"))
}

/// Runs `work`, during which other templates may use this thread.
pub fn paused<T>(work: impl FnOnce() -> T) -> T {
    let meter = METER.take();
    let used = Usage::since(meter.start);
    let result = work();
    METER.set(Meter { start: Usage::now().without(used), ..meter });
    result
}

/// Runs `work` as the rendering of `template`, and refuses a template that needs its own result.
pub fn rendering<T: Send>(
    template: &Value,
    host: Option<&Arc<str>>,
    work: impl FnOnce() -> Result<T> + Send,
) -> Result<T> {
    let address = |value: &Value| value.as_str().map(str::as_ptr);
    let is_active = METER.with_borrow(|meter| {
        (meter.active.iter()).any(|(other, its_host)| {
            address(other) == address(template) && its_host.as_ref() == host
        })
    });
    if is_active {
        fail!("recursive loop detected in template: a variable is defined in terms of itself");
    }
    spend(STEPS_PER_TEMPLATE)?;
    METER.with_borrow_mut(|meter| meter.active.push((template.clone(), host.cloned())));
    let result = nested(work);
    METER.with_borrow_mut(|meter| meter.active.pop());
    result
}

/// Warns at the place of the template that is being rendered.
pub fn warn(warning: Diagnostic) {
    let origin: Option<Origin> = METER
        .with_borrow(|meter| meter.active.last().and_then(|(value, _)| value.origin().cloned()));
    warning.at(origin.as_ref()).warn();
}
