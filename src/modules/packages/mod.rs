//! Modules that manage packages and their sources.

mod alternatives;
mod apt;
mod apt_key;
mod apt_repository;
mod deb822_repository;
mod debconf;
mod dpkg;
mod dpkg_selections;
mod locking;
mod openpgp;
mod package;
mod package_facts;
mod pip;
mod refresh;

pub use alternatives::Alternatives;
pub use apt::Apt;
pub use apt_key::AptKey;
pub use apt_repository::AptRepository;
pub use deb822_repository::Deb822Repository;
pub use debconf::Debconf;
pub use dpkg_selections::DpkgSelections;
pub use package::Package;
pub use package_facts::PackageFacts;
pub use pip::Pip;
