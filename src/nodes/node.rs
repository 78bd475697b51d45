//! A node, the way to it, and calls to it that fail with its name.

use std::sync::Arc;
use std::time::Duration;

use super::survey::{Survey, TakeSurvey};
use super::{Refusal, Result};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::remote::{self, Connection, Executor, Pool, RemoteError, Request, Runner, Target};

/// A node that takes longer to answer has a dead mount.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// For a call that waits for another program or another server.
pub const LONG_PATIENCE: Duration = Duration::from_secs(300);

/// What the inventory and the flags say of a node.
#[derive(Clone, Debug)]
pub struct Login {
    pub name: String,
    pub groups: Vec<String>,
    pub target: Target,
    pub runner: Runner,
    /// The variables of these names. What is unset is decided on the node.
    pub workspace: Option<String>,
    pub virtualenv_path: Option<String>,
    pub cluster_address: Option<String>,
    pub procs_per_node: Option<String>,
}

#[derive(Clone)]
pub struct Node {
    pub login: Login,
    pub executor: Arc<Executor>,
    pub survey: Survey,
    connection: Arc<Connection>,
}

/// The way to a node, which outlasts any one login.
#[derive(Clone)]
pub struct Route {
    pub login: Login,
    connection: Arc<Connection>,
}

impl Route {
    /// Logs in, unless a login is open.
    pub async fn executor(&self) -> remote::Result<Arc<Executor>> {
        self.connection.executor(&self.login.runner).await
    }

    pub async fn log_in(&self) -> remote::Result<Node> {
        let (executor, Self { login, connection }) = (self.executor().await?, self.clone());
        let (workspace, virtualenv) =
            (login.workspace.as_deref(), login.virtualenv_path.as_deref());
        let survey = executor.ask(TakeSurvey { workspace, virtualenv }).await?;
        Ok(Node { login, executor, survey, connection })
    }
}

impl Login {
    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }

    pub fn route(&self, pool: &Pool) -> Route {
        Route { login: self.clone(), connection: pool.connection(&self.target) }
    }

    pub async fn log_in(&self, pool: &Pool) -> remote::Result<Node> {
        self.route(pool).log_in().await
    }

    /// As `log_in`, with the node's name in the error.
    pub async fn reach(&self, pool: &Pool) -> Result<Node> {
        self.log_in(pool).await.map_err(|error| self.blame(&error))
    }

    pub fn blame(&self, error: &RemoteError) -> Refusal {
        let (code, state) = match error {
            RemoteError::Unreachable(_) => (Exit::UNREACHABLE, " is unreachable"),
            RemoteError::Failed { .. } => (Exit::ERROR, ""),
        };
        Refusal { causes: vec![Diagnostic::new(format!("{}{state}: {error}", self.name))], code }
    }
}

impl Node {
    pub fn name(&self) -> &str {
        &self.login.name
    }

    pub fn route(&self) -> Route {
        Route { login: self.login.clone(), connection: Arc::clone(&self.connection) }
    }

    pub fn workspace(&self) -> &str {
        &self.survey.workspace.path
    }

    /// Makes a path that is relative to the workspace absolute.
    pub fn path(&self, path: &str) -> String {
        join(self.workspace(), path)
    }

    /// Why `workspace` may not be the one that `setup` made.
    pub fn workspace_doubt(&self) -> Option<Diagnostic> {
        self.survey.workspace.doubt(self.name(), "workspace")
    }

    pub fn virtualenv_doubt(&self) -> Option<Diagnostic> {
        self.survey.virtualenv.doubt(self.name(), "virtualenv_path")
    }

    /// Gives up on a call that hangs.
    pub async fn ask<R: Request>(&self, request: R) -> Result<R::Reply> {
        let reply = self.within(PATIENCE, self.executor.ask_for_json(request.invocation())).await?;
        remote::decode(reply).map_err(|error| self.login.blame(&error))
    }

    pub async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = remote::Result<T>>,
    ) -> Result<T> {
        match tokio::time::timeout(limit, work).await {
            Ok(result) => result.map_err(|error| self.login.blame(&error)),
            Err(_) => Err(self.silent_for(limit)),
        }
    }

    pub fn silent_for(&self, time: Duration) -> Refusal {
        Diagnostic::new(format!("{} gave no answer in {} s", self.name(), time.as_secs()))
            .hint("its workspace may be a dead mount; `distgl doctor` tells")
            .into()
    }
}

/// Joins two paths of a node. An absolute `path` stands alone.
pub fn join(folder: &str, path: &str) -> String {
    std::path::Path::new(folder).join(path).to_string_lossy().into_owned()
}
