//! What surrounds a task: the chain of play, roles, blocks and imports that it inherits from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{DEEPEST_NESTING, PlayVariables, Result, Role, keywords};
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::Origin;
use crate::base::value::{Map, Value};
use crate::map;
use crate::vars::{Layer, Level};

#[derive(Clone)]
pub struct Context {
    parent: Option<Arc<Context>>,
    depth: usize,
    /// As written at this level.
    pub keywords: Map,
    /// The variables of this level and those above, up to but without the play's.
    pub layers: Vec<Layer>,
    pub play: Arc<PlayVariables>,
    /// The roles that led here, outermost first.
    pub roles: Vec<Arc<Role>>,
    /// The folder of the file that this stands in.
    pub folder: PathBuf,
    /// Where files are looked for, best first. The playbook's folder is last.
    pub search_path: Arc<[PathBuf]>,
    /// Whether a failure here leads to a `rescue`.
    pub rescuable: bool,
    pub in_handlers: bool,
}

impl Context {
    pub fn root(play: Arc<PlayVariables>, keywords: Map) -> Self {
        let folder = play.folder.clone();
        Self {
            parent: None,
            depth: 0,
            keywords,
            layers: Vec::new(),
            play,
            roles: Vec::new(),
            search_path: [folder.clone()].into(),
            folder,
            rescuable: false,
            in_handlers: false,
        }
    }

    /// A level below this one. Its `vars` keyword counts at `level`.
    pub fn child(
        self: &Arc<Self>,
        keywords: Map,
        level: Level,
        origin: Option<&Origin>,
    ) -> Result<Self> {
        if self.depth >= DEEPEST_NESTING {
            let message =
                format!("blocks, roles and includes nest more than {DEEPEST_NESTING} levels deep");
            return Err(Diagnostic::new(message)
                .at(origin)
                .hint("does a file or a role include itself?"));
        }
        let variables = keywords::variables(&keywords)?;
        let mut child = Self {
            parent: Some(Arc::clone(self)),
            depth: self.depth + 1,
            keywords,
            layers: self.layers.clone(),
            play: Arc::clone(&self.play),
            roles: self.roles.clone(),
            folder: self.folder.clone(),
            search_path: Arc::clone(&self.search_path),
            ..**self
        };
        child.layers.extend((!variables.is_empty()).then_some((level, variables)));
        Ok(child)
    }

    pub fn in_file(mut self, file: &Path) -> Self {
        self.folder = file.parent().unwrap_or(Path::new("")).to_owned();
        let roles = self.roles.iter().rev().map(|role| role.path.clone());
        let folders: indexmap::IndexSet<_> = roles.chain([self.folder.clone()]).collect();
        let others = folders.into_iter().filter(|folder| *folder != self.play.folder);
        self.search_path = others.chain([self.play.folder.clone()]).collect();
        self
    }

    pub fn in_role(mut self, role: &Arc<Role>) -> Self {
        let mut names = map! {
            "role_name" => &role.short_name,
            "ansible_role_name" => &role.name,
            "role_path" => &*role.path.to_string_lossy(),
        };
        if !self.roles.is_empty() {
            let outer = || self.roles.iter().rev();
            names.extend(map! {
                "ansible_parent_role_names" => outer().map(|role| &role.name).collect::<Value>(),
                "ansible_parent_role_paths" => outer().map(|role| role.path.display().to_string()).collect::<Value>(),
            });
        }
        self.layers.extend(role.layers.iter().cloned().chain([(Level::Magic, Arc::new(names))]));
        self.roles.push(Arc::clone(role));
        self
    }

    /// The same, but that roles read below it show their variables to no other task of the play.
    pub(super) fn with_own_play(self) -> Self {
        Self { play: Arc::new(self.play.copy()), ..self }
    }

    pub fn parent(&self) -> Option<&Arc<Context>> {
        self.parent.as_ref()
    }

    /// The values that this level and those above give a keyword, nearest first.
    pub fn values<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a Value> {
        std::iter::successors(Some(self), |context| context.parent.as_deref())
            .filter_map(move |context| context.keywords.get(keyword))
            .filter(|value| !value.is_null())
    }

    /// The entries of a keyword that adds up, such as `when`, outermost first.
    pub fn entries<'a>(&'a self, keyword: &'a str) -> Vec<&'a Value> {
        let levels: Vec<_> = self.values(keyword).collect();
        levels.into_iter().rev().flat_map(Value::one_or_many).collect()
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.values(keyword).next().is_some()
    }
}
