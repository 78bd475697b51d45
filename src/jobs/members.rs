//! The inventory's hosts as jobs see them, and calls to them that fail with the host's name.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::{Refusal, Result};
use crate::diagnostic::Diagnostic;
use crate::exit::Exit;
use crate::remote::{Executor, Pool, RemoteError, Runner, Script, Target};

/// A node that takes longer to answer has a dead mount.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// For a call that waits for another program or another server.
pub const LONG_PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub groups: Vec<String>,
    pub target: Target,
    pub runner: Runner,
    /// The variables of these names. What is unset is decided on the node.
    pub workspace: Option<String>,
    pub virtualenv_path: Option<String>,
    pub cluster_address: Option<String>,
}

/// A member that is logged in to.
#[derive(Clone)]
pub struct Contact {
    pub member: Member,
    pub executor: Arc<Executor>,
}

impl Member {
    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }

    pub async fn contact(self, pool: &Pool) -> Result<Contact> {
        match pool.connection(&self.target).executor(&self.runner).await {
            Ok(executor) => Ok(Contact { member: self, executor }),
            Err(error) => Err(self.blame(&error)),
        }
    }

    pub fn blame(&self, error: &RemoteError) -> Refusal {
        let (code, state) = match error {
            RemoteError::Unreachable(_) => (Exit::UNREACHABLE, " is unreachable"),
            RemoteError::Failed { .. } => (Exit::ERROR, ""),
        };
        Refusal { causes: vec![Diagnostic::new(format!("{}{state}: {error}", self.name))], code }
    }
}

impl Contact {
    pub fn name(&self) -> &str {
        &self.member.name
    }

    /// Calls a primitive, and gives up on one that hangs.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        script: &Script,
        function: &str,
        arguments: Json,
    ) -> Result<T> {
        self.patiently(self.executor.call(script, function, arguments)).await
    }

    pub async fn patiently<T>(
        &self,
        work: impl Future<Output = crate::remote::Result<T>>,
    ) -> Result<T> {
        self.within(PATIENCE, work).await
    }

    pub async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = crate::remote::Result<T>>,
    ) -> Result<T> {
        match tokio::time::timeout(limit, work).await {
            Ok(result) => result.map_err(|error| self.member.blame(&error)),
            Err(_) => {
                let (name, seconds) = (self.name(), limit.as_secs());
                Err(Diagnostic::new(format!("{name} gave no answer in {seconds} s"))
                    .hint("its workspace may be a dead mount; `distgl doctor` tells")
                    .into())
            }
        }
    }
}

/// Does `work` for all items at once, and returns all values or all causes.
pub async fn on_all<I, T>(
    items: impl IntoIterator<Item = I>,
    work: impl AsyncFn(I) -> Result<T>,
) -> Result<Vec<T>> {
    super::gather(join_all(items.into_iter().map(|item| work(item))).await)
}
