//! Names a venv, and runs a command in it as a job would.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{JSON, SYSTEM};
use crate::remote::{Command, Script, scripts};
use crate::{request, script};

pub static ACTIVATION: Script = script!("distgl_activation", &SYSTEM, &JSON, &scripts::PROCESSES);

request! {
    /// `None` if it has no bin/python. The venv is not removed before the login ends.
    pub Activate<'a> = ACTIVATION.changes(path: &'a str) -> Option<Activation>;
}

#[derive(Default, Deserialize)]
pub struct Activation {
    set: BTreeMap<String, String>,
    unset: Vec<String>,
}

impl Activation {
    pub fn apply(self, mut command: Command) -> Command {
        command.environment.extend(self.set);
        if !self.unset.is_empty() {
            let unset = self.unset.into_iter().map(|name| format!("--unset={name}"));
            command.argv.splice(..0, ["/usr/bin/env".to_owned()].into_iter().chain(unset));
        }
        command
    }
}

/// A venv as the user names it: `gnn` for `~/venvs/gnn`, or by its path.
#[derive(Clone, Debug)]
pub struct VenvName {
    pub typed: String,
    pub path: String,
}

impl std::str::FromStr for VenvName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_name = text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        // A colon would split PATH.
        let is_path = (text.starts_with('/') || text.starts_with("~/"))
            && !text.contains(|c: char| c == ':' || c.is_control());
        match (is_name, is_path) {
            (true, _) => Ok(Self { typed: text.into(), path: format!("~/venvs/{text}") }),
            (_, true) => Ok(Self { typed: text.into(), path: text.into() }),
            _ => {
                Err("expected a name such as gnn, or a path on the nodes that starts with / or ~/")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_inside_the_folder_of_venvs() {
        let path = |text: &str| text.parse::<VenvName>().ok().map(|name| name.path);
        assert_eq!(path("gnn-2.1").as_deref(), Some("~/venvs/gnn-2.1"));
        assert_eq!(path("/opt/conda/envs/a b").as_deref(), Some("/opt/conda/envs/a b"));
        for refused in ["", ".", "..", "../x", "a/b", ".dgl.distgl", "a b", "/a:b", "~"] {
            assert_eq!(path(refused), None, "{refused}");
        }
    }
}
