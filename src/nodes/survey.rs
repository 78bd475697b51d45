//! What a node tells at login. None of it needs a mount or a name server, so it always comes.

use serde::Deserialize;

use super::STATE;
use crate::base::diagnostic::Diagnostic;
use crate::remote::Script;
use crate::{request, script};

static SURVEY: Script = script!("distgl_survey", &STATE);

request! {
    pub(super) TakeSurvey<'a> =
        SURVEY.survey(workspace: Option<&'a str>, virtualenv: Option<&'a str>) -> Survey;
}

#[derive(Clone, Debug, Deserialize)]
pub struct Survey {
    pub user: String,
    pub host_name: String,
    pub cpus: usize,
    pub workspace: Folder,
    pub virtualenv: Folder,
    /// Those of all users and all workspaces.
    pub jobs: Vec<RunningJob>,
}

/// Where a folder should be. Nobody has looked there yet.
#[derive(Clone, Debug, Deserialize)]
pub struct Folder {
    pub path: String,
    /// Neither the user nor `setup` named one.
    pub is_default: bool,
    /// What is wrong with the file in which `setup` recorded it. The path is then the default.
    damage: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct RunningJob {
    pub user: String,
    /// Whether it is the login user's.
    pub is_own: bool,
    pub number: u32,
    pub id: String,
    /// A scheduler has it, and the workspace told of it.
    #[serde(default)]
    pub is_queued: bool,
}

impl Folder {
    /// Why `path` may not be the folder that the user means. `variable` is the one that names it.
    pub fn doubt(&self, node: &str, variable: &str) -> Option<Diagnostic> {
        let (damage, path) = (self.damage.as_ref()?, &self.path);
        let problem = format!("{node}: {damage}, so its {variable} may not be the default {path}");
        let hint =
            format!("name it with -e {variable}=PATH, or remove the file and run `distgl setup`");
        Some(Diagnostic::new(problem).hint(hint))
    }
}
