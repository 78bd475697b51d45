//! Modules that manage accounts, services, mounts and the kernel, and that gather facts.

mod group;
mod keygen;
mod mount_table;
pub mod options;
mod service;
mod setup;
mod systemd;
mod user;

pub use group::Group;
pub use service::Service;
pub use setup::Setup;
pub use systemd::Systemd;
pub use user::User;
