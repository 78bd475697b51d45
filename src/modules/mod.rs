//! Task modules. A module looks at a host through a `Probe` and returns a `Plan`; only the
//! engine applies it. So check mode, diffs and `changed` come from the plan.

#[cfg(test)]
mod canned;
mod commands;
pub mod files;
mod guesses;
mod packages;
mod plan;
mod probe;
mod question;
mod readings;
pub mod registry;
mod sightings;
mod support;
mod system;

pub use guesses::Premise;
pub use plan::{Change, Content, Diff, Plan, Write, command_result};
pub use probe::{Probe, Surroundings};
pub use readings::{Occasion, Readings};
pub use sightings::Sightings;

pub use crate::remote::files::Attributes;
pub use crate::remote::{Group, Status, User};

/// The implementing struct is the module's arguments, read by `value::from_value`. Its doc
/// comments are the module's reference page.
#[expect(async_fn_in_trait, reason = "plans run on one thread, so they need not be Send")]
pub trait Module: serde::de::DeserializeOwned + 'static {
    /// The argument that takes the text of `module: some text`.
    const FREE_FORM: Option<&'static str> = None;

    /// Set for a module that runs the user's commands or waits, instead of editing state. It is
    /// planned ahead only for its `creates` or `removes`, and tasks delegated to one host run
    /// it side by side.
    const ACTS: bool = false;

    /// Must have no effect on the host or the controller: it may be called early and thrown away.
    async fn plan<'a>(&'a self, host: &'a Probe) -> anyhow::Result<Plan<'a>>;
}
