//! What the families of modules share. No family imports another.

mod attributes;
pub mod http;
mod mode;
pub mod options;
mod path_result;
pub mod paths;
mod retired;
mod saving;
mod words;

pub use attributes::{FileAttributes, refuse_selinux};
pub use mode::Mode;
pub use path_result::{path_result, state_of, with_path_result};
pub use retired::{Retired, Unsupported};
pub use saving::{HostFile, Saving, backup_suffix};
pub use words::split_words;

/// For `#[serde(default = …)]`.
pub fn yes() -> bool {
    true
}
