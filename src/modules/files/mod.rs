//! Modules that manage files, and the parts that they share with other modules.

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
mod attributes;
mod copy_folder;
mod git_client;
mod git_extras;
pub mod http;
mod links;
mod mode;
mod path_result;
pub mod paths;
mod placing;
mod request_body;
mod retired;
mod rsync_options;
mod saving;
mod source;
mod text_file;
mod times;
mod tree;
mod unpacking;

use std::path::PathBuf;

pub use attributes::FileAttributes;
pub use mode::Mode;
pub use path_result::{path_result, with_path_result};
pub use retired::{Retired, Unsupported};
pub use saving::{HostFile, Saving};
pub(crate) use source::checksum;

use super::Probe;
use crate::diagnostic::Diagnostic;
use crate::remote::{Script, scripts};
use crate::script;

static FILES: Script = script!("distgl_files", &scripts::READ, &scripts::PROCESSES);

#[derive(Clone, Copy, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Presence {
    #[default]
    Present,
    Absent,
}

/// For `#[serde(default = …)]`.
pub fn yes() -> bool {
    true
}

/// A path to write on the controller. A relative one starts from the playbook's folder.
fn controller_path(host: &Probe, path: &str) -> anyhow::Result<PathBuf> {
    let folder = host.task.templar.variable("playbook_dir").map_err(Diagnostic::from)?;
    let folder = PathBuf::from(folder.map(|folder| folder.to_string()).unwrap_or_default());
    Ok(folder.join(crate::text::expand_home(path)))
}
