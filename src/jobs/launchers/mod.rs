//! A launcher turns the nodes and its flags into a `Job`. It starts nothing and supervises nothing.

pub mod dgl;
pub mod dorylus;
pub mod gigl;
mod groups;
mod ip_config;
pub mod pbg;
pub mod ranks;
pub mod torch;

use super::command::UserCommand;
use super::inquiry::Inquiry;
use super::members::Member;
use super::model::Job;
use super::site::Site;
use crate::diagnostic::Diagnostic;

pub trait Launcher {
    /// The word after `distgl launch`.
    fn kind(&self) -> &'static str;

    /// What the record shows as the job's command.
    fn command(&self) -> UserCommand;

    /// Picks, orders or adjusts the hosts before anything logs in.
    fn choose(&self, members: Vec<Member>) -> Result<Vec<Member>, Diagnostic> {
        Ok(members)
    }

    /// Text files that `plan` wants in `Site::files`, relative to the workspace.
    fn files_to_read(&self) -> Vec<String>;

    /// `--env` values that come from the launcher's own flags.
    fn variables(&self) -> &[String] {
        &[]
    }

    /// What `plan` wants answered, on the first node, in `Site::answer`.
    fn inquiry(&self, _site: &Site) -> Result<Option<Inquiry>, Diagnostic> {
        Ok(None)
    }

    /// May reorder `site.nodes`.
    fn plan(&self, site: &mut Site) -> Result<Job, Diagnostic>;
}

/// A number of processes on each node.
fn count(least: i64) -> clap::builder::RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(least..=1024)
}
