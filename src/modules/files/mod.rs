//! Modules that manage files, and the parts that they share with other modules.

mod attributes;
mod mode;
mod path_result;
pub mod paths;
mod retired;
mod saving;

pub use attributes::FileAttributes;
pub use mode::Mode;
pub use path_result::{path_result, with_path_result};
pub use retired::{Retired, Unsupported};
pub use saving::{HostFile, Saving};
