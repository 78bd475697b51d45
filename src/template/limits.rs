//! Bounds on what one template may cost, the variables and files that it uses included.

use std::cell::RefCell;
use std::sync::Arc;

use super::error::{Result, TemplateError, fail};
use crate::diagnostic::Diagnostic;
use crate::origin::Origin;
use crate::value::Value;

const MAX_STEPS: usize = 5_000_000;
pub const MAX_TEXT_BYTES: usize = 64 << 20;
const MAX_ITEMS: usize = 1_000_000;
const MAX_DEPTH: usize = 200;
const BYTES_PER_STEP: usize = 128;
const ITEMS_PER_STEP: usize = 8;
/// Rendering a variable's own template costs about as much as this many steps.
const STEPS_PER_TEMPLATE: usize = 16;
pub const STEPS_PER_FILE: usize = 100;
/// Work nested deeper than this moves to a thread with a large stack.
const DEPTH_ON_ANY_STACK: usize = 12;
const LARGE_STACK_BYTES: usize = 256 << 20;

#[derive(Default)]
struct Meter {
    running: bool,
    steps: usize,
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
    if METER.with_borrow_mut(|meter| std::mem::replace(&mut meter.running, true)) {
        return work();
    }
    let result = work();
    METER.take();
    result
}

pub fn spend(steps: usize) -> Result<()> {
    let spent = METER.with_borrow_mut(|meter| {
        meter.steps = meter.steps.saturating_add(steps);
        meter.steps
    });
    if spent > MAX_STEPS {
        fail!("the template takes more than the limit of {MAX_STEPS} steps");
    }
    Ok(())
}

pub fn check_text(bytes: usize) -> Result<()> {
    if bytes > MAX_TEXT_BYTES {
        fail!("the template makes text larger than the limit of {} MiB", MAX_TEXT_BYTES >> 20);
    }
    Ok(())
}

/// Call before making a text of this size.
pub fn allow_text(bytes: usize) -> Result<()> {
    check_text(bytes)?;
    spend(bytes / BYTES_PER_STEP)
}

pub fn check_items(count: usize) -> Result<()> {
    if count > MAX_ITEMS {
        fail!("the template makes a list longer than the limit of {MAX_ITEMS} items");
    }
    Ok(())
}

/// Call before making a list of this length.
pub fn allow_items(count: usize) -> Result<()> {
    check_items(count)?;
    spend(count / ITEMS_PER_STEP)
}

pub fn allow_output(bytes: usize) -> Result<()> {
    let total = METER.with_borrow_mut(|meter| {
        meter.output_bytes += bytes;
        meter.output_bytes
    });
    check_text(total)
}

/// Runs one level of a recursion.
pub fn nested<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let depth = METER.with_borrow(|meter| meter.depth);
    if depth >= MAX_DEPTH {
        fail!(
            "values or templates nest deeper than the limit of {MAX_DEPTH}, or contain themselves"
        );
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
    let meter = Meter { on_large_stack: true, ..METER.take() };
    let (result, meter) = std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(LARGE_STACK_BYTES);
        let thread = builder.spawn_scoped(scope, || {
            METER.set(meter);
            (work(), METER.take())
        });
        let thread = thread.map_err(TemplateError::new)?;
        thread.join().map_err(|_| TemplateError::new("the template engine crashed"))
    })?;
    METER.set(Meter { on_large_stack: false, ..meter });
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
