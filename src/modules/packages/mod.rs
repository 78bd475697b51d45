//! Modules that manage packages and their sources.

mod apt;
mod dpkg;
mod locking;
mod package;
mod refresh;

pub use apt::Apt;
pub use package::Package;
