//! Reaching hosts: SSH, sudo, the wire protocol and the executor that runs on each node.

mod askpass;
#[cfg(test)]
mod canned;
mod channel;
mod command;
mod connection;
pub mod edits;
mod executor;
pub mod files;
mod frame;
mod pool;
mod request;
pub mod scripts;
mod sender;
mod sessions;
mod ssh;
mod startup;
mod status;
mod target;

use crate::base::sync::lock;
pub use askpass::{Prompter, run_as_askpass_helper};
pub use command::{Command, KEPT_OUTPUT, Output, quote};
pub use connection::Connection;
pub use executor::{CHUNK, Call, Executor, Pending, Reply, Stream, decode};
pub use pool::{Pool, PoolOptions, socket_folder};
#[cfg(test)]
pub use request::Declaration;
pub use request::{Invocation, Request};
pub use scripts::Script;
pub use sender::{OpenFile, Sender};
pub use sessions::Session;
pub use status::{Group, Status, User};
pub use target::{Escalation, HostKeyPolicy, Runner, SshTarget, Target};

#[derive(Clone, Debug)]
pub enum RemoteError {
    /// The login failed or the link broke.
    Unreachable(String),
    /// The host answered, and the request failed.
    Failed { message: String, errno: Option<i32> },
}

pub type Result<T> = std::result::Result<T, RemoteError>;

impl RemoteError {
    pub fn failed(message: impl Into<String>) -> Self {
        Self::Failed { message: message.into(), errno: None }
    }

    /// Names the controller's file in an error.
    pub fn about_local(path: &std::path::Path) -> impl Fn(std::io::Error) -> Self {
        move |error| Self::failed(format!("on the controller, {}: {error}", path.display()))
    }
}

impl std::fmt::Display for RemoteError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Unreachable(message) | Self::Failed { message, .. }) = self;
        f.write_str(message)
    }
}

impl std::error::Error for RemoteError {}

impl From<std::io::Error> for RemoteError {
    fn from(error: std::io::Error) -> Self {
        Self::failed(format!("on the controller: {error}"))
    }
}
