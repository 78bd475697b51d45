//! Modules that manage files.

pub mod assemble;
pub mod blockinfile;
pub mod copy;
pub mod fetch;
pub mod file;
pub mod find;
pub mod get_url;
pub mod git;
pub mod ini_file;
pub mod lineinfile;
pub mod replace;
pub mod slurp;
pub mod stat;
pub mod synchronize;
pub mod tempfile;
pub mod template;
pub mod unarchive;
pub mod uri;

mod anchor;
mod copy_folder;
mod git_client;
mod git_extras;
mod links;
mod placing;
mod request_body;
mod rsync_options;
mod source;
mod text_file;
mod times;
mod tree;
mod unpacking;

pub use self::tree::Tree;
use std::path::PathBuf;

pub(crate) use source::checksum;

use super::Probe;
use crate::base::diagnostic::Diagnostic;
use crate::remote::{Script, scripts};
use crate::script;

static FILES: Script = script!("distgl_files", &scripts::READ, &scripts::PROCESSES);

/// A path to write on the controller. A relative one starts from the playbook's folder.
fn controller_path(host: &Probe, path: &str) -> anyhow::Result<PathBuf> {
    let folder = host.task.templar.variable("playbook_dir").map_err(Diagnostic::from)?;
    let folder = PathBuf::from(folder.map(|folder| folder.to_string()).unwrap_or_default());
    Ok(folder.join(crate::input::text::expand_home(path)))
}
