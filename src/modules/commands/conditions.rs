//! The arguments that decide whether and where a command runs.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::map;
use crate::modules::support::paths;
use crate::modules::{Plan, Probe};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Conditions {
    /// The folder to run in.
    chdir: Option<String>,
    /// A path or shell pattern. If it exists, nothing is run.
    creates: Option<String>,
    /// A path or shell pattern. Unless it exists, nothing is run.
    removes: Option<String>,
}

fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().filter(|text| !text.is_empty())
}

impl Conditions {
    /// Whether check mode can tell if the command would run.
    pub fn predict(&self) -> bool {
        given(&self.creates).or(given(&self.removes)).is_some()
    }

    pub async fn directory(&self, host: &Probe) -> Result<Option<String>> {
        host.optional_path(&self.chdir).await
    }

    /// Why the command need not run, such as "`path` exists".
    pub async fn obstacle(&self, host: &Probe) -> Result<Option<(String, &'static str)>> {
        let directory = self.directory(host).await?;
        let look = async |pattern: Option<&str>| {
            let Some(pattern) = pattern else { return anyhow::Ok(None) };
            let pattern = host.path(pattern).await?;
            let folder = glob::Pattern::escape(directory.as_deref().unwrap_or_default());
            let found = !host.glob(&paths::join(&folder, &pattern)).await?.is_empty();
            Ok(Some((pattern, found)))
        };
        // A command that runs finds a missing folder by itself, with no round trip.
        let check_directory = async {
            if let Some(path) =
                directory.as_ref().filter(|_| self.predict() || host.task.check_mode)
            {
                let found = host.status(path, true).await?.is_some_and(|it| it.is_directory());
                ensure!(found, "Unable to change directory before execution: {path}");
            }
            Ok(())
        };
        let (creates, removes) = (look(given(&self.creates)), look(given(&self.removes)));
        Ok(match tokio::try_join!(creates, removes, check_directory)? {
            (Some((path, true)), ..) => Some((path, "exists")),
            (_, Some((path, false)), _) => Some((path, "does not exist")),
            _ => None,
        })
    }

    /// The result of a `command` or `shell` that need not run.
    pub async fn skip<'a>(&self, host: &Probe) -> Result<Option<Plan<'a>>> {
        let verb = if host.task.check_mode { "Would" } else { "Did" };
        Ok(self.obstacle(host).await?.map(|(path, state)| {
            Plan::new().with(map! {
                "rc" => 0,
                "stdout" => format!("skipped, since {path} {state}"),
                "msg" => format!("{verb} not run command since '{path}' {state}"),
            })
        }))
    }
}
