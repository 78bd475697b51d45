//! Template files: their options, their `#jinja2:` header, and the files that they include.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::compile::{self, Form, Program, Syntax};
use super::error::{Result, TemplateError, fail};
use super::python::{self, Python};
use super::{Scope, Templar, Val, limits, runtime};
use crate::base::origin::Origin;
use crate::base::value::{Map, Value};
use crate::map;

pub const HEADER: &str = "#jinja2:";

/// The template module's arguments of the same names.
#[derive(Clone)]
pub struct FileOptions {
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub newline_sequence: String,
    pub block_start_string: String,
    pub block_end_string: String,
    pub variable_start_string: String,
    pub variable_end_string: String,
    pub comment_start_string: String,
    pub comment_end_string: String,
    /// Variables that win over all others, such as `template_destpath`.
    pub variables: Map,
}

impl Default for FileOptions {
    fn default() -> Self {
        Self {
            trim_blocks: true,
            lstrip_blocks: false,
            newline_sequence: "\n".into(),
            block_start_string: "{%".into(),
            block_end_string: "%}".into(),
            variable_start_string: "{{".into(),
            variable_end_string: "}}".into(),
            comment_start_string: "{#".into(),
            comment_end_string: "#}".into(),
            variables: Map::default(),
        }
    }
}

impl FileOptions {
    /// By the names of the arguments that set them.
    pub fn delimiters(&mut self) -> [(&'static str, &mut String); 6] {
        [
            ("block_start_string", &mut self.block_start_string),
            ("block_end_string", &mut self.block_end_string),
            ("variable_start_string", &mut self.variable_start_string),
            ("variable_end_string", &mut self.variable_end_string),
            ("comment_start_string", &mut self.comment_start_string),
            ("comment_end_string", &mut self.comment_end_string),
        ]
    }

    pub(super) fn syntax(&self) -> Result<Syntax> {
        Ok(Syntax {
            trim_blocks: self.trim_blocks,
            lstrip_blocks: self.lstrip_blocks,
            keep_trailing_newline: false,
            newline: newline(&self.newline_sequence)?,
            block: [self.block_start_string.clone(), self.block_end_string.clone()],
            variable: [self.variable_start_string.clone(), self.variable_end_string.clone()],
            comment: [self.comment_start_string.clone(), self.comment_end_string.clone()],
            line: Default::default(),
        })
    }
}

fn newline(spelled: &str) -> Result<String> {
    let sequence = spelled.replace("\\n", "\n").replace("\\r", "\r");
    if !["\n", "\r", "\r\n"].contains(&sequence.as_str()) {
        fail!("newline_sequence must be \\n, \\r or \\r\\n");
    }
    Ok(sequence)
}

impl Syntax {
    /// Applies the `#jinja2:` line that `text` may start with, and returns what follows it.
    pub fn take_header<'a>(&mut self, text: &'a str) -> Result<&'a str> {
        let Some(rest) = text.strip_prefix(HEADER) else { return Ok(text) };
        let Some((header, body)) = rest.split_once('\n') else {
            fail!("the `{HEADER}` header needs a line of its own");
        };
        for setting in header.split(',').filter(|setting| !setting.trim().is_empty()) {
            let Some((name, value)) = setting.split_once(':') else {
                fail!(
                    "expected `name: value` in the `{HEADER}` header, found `{}`",
                    setting.trim()
                );
            };
            let (name, value) = (name.trim(), value.trim().trim_matches(['\'', '"']));
            let flag = || {
                let flag = Value::from(value).to_flag();
                flag.ok_or_else(|| TemplateError::new(format!("`{name}` must be True or False")))
            };
            let prefix = if value == "None" { "" } else { value };
            match name {
                "trim_blocks" => self.trim_blocks = flag()?,
                "lstrip_blocks" => self.lstrip_blocks = flag()?,
                "keep_trailing_newline" => self.keep_trailing_newline = flag()?,
                "newline_sequence" => self.newline = newline(value)?,
                "block_start_string" => self.block[0] = value.into(),
                "block_end_string" => self.block[1] = value.into(),
                "variable_start_string" => self.variable[0] = value.into(),
                "variable_end_string" => self.variable[1] = value.into(),
                "comment_start_string" => self.comment[0] = value.into(),
                "comment_end_string" => self.comment[1] = value.into(),
                "line_statement_prefix" => self.line[0] = prefix.into(),
                "line_comment_prefix" => self.line[1] = prefix.into(),
                _ => fail!("`{name}` is not supported in the `{HEADER}` header"),
            }
        }
        Ok(body)
    }
}

/// A template file's own variables, over those of the task.
struct FileScope {
    path: PathBuf,
    variables: Map,
    outer: Arc<dyn Scope>,
}

impl Scope for FileScope {
    fn get(&self, name: &str) -> Option<Value> {
        if let Some(value) = self.variables.get(name) {
            return Some(value.clone());
        }
        let metadata = || self.path.metadata().ok();
        match name {
            "ansible_managed" => self.outer.get(name).or_else(|| Some("Ansible managed".into())),
            "template_host" => {
                Some(rustix::system::uname().nodename().to_string_lossy().into_owned().into())
            }
            "template_uid" => metadata().map(|metadata| owner_name(metadata.uid())),
            "template_mtime" => Some(python::time::local_text(metadata()?.modified().ok()?).into()),
            "template_run_date" => {
                Some(python::time::local_text(std::time::SystemTime::now()).into())
            }
            "template_destpath" => Some(Value::default()),
            _ => self.outer.get(name),
        }
    }

    fn names(&self) -> Vec<String> {
        [self.outer.names(), self.variables.names()].concat()
    }

    fn host_names(&self) -> Vec<Arc<str>> {
        self.outer.host_names()
    }

    fn host(&self, name: &str) -> Option<Arc<dyn Scope>> {
        self.outer.host(name)
    }
}

fn owner_name(uid: u32) -> Value {
    let account = super::filters::paths::account(|fields| fields[2] == uid.to_string());
    account.map_or(uid.into(), |fields| fields[0].as_str().into())
}

impl Templar {
    pub fn render_file(&self, path: &Path, options: &FileOptions) -> Result<String> {
        limits::metered(|| {
            let result = self.run_file(path, options)?;
            result
                .as_str()
                .map_or_else(|| runtime::output_text(&result), |text| Ok(text.to_owned()))
        })
    }

    pub(super) fn run_file(&self, path: &Path, options: &FileOptions) -> Result<Val> {
        let program = self.compile_file(path, Form::File, &options.syntax()?)?;
        let absolute = std::path::absolute(path).map_err(TemplateError::new)?;
        let absolute = absolute.to_string_lossy();
        let mut variables =
            map! { "template_path" => &*absolute, "template_fullpath" => &*absolute };
        variables.extend(options.variables.clone());
        let scope = FileScope { path: path.to_owned(), variables, outer: Arc::clone(&self.scope) };
        let templar = Self { scope: Arc::new(scope), ..self.clone() };
        limits::nested(|| runtime::run(&templar, &program))
    }

    pub(super) fn compile_file(
        &self,
        path: &Path,
        form: Form,
        syntax: &Syntax,
    ) -> Result<Arc<Program>> {
        let file = self.loader.source(path)?;
        limits::scan(file.text.len())?;
        let name = path.to_string_lossy();
        compile::file(&name, &file.text, form, syntax)
            .map_err(|failure| self.place_in_file(failure.error, &name, failure.line))
    }

    /// The name of the program for an `include`, `import` or `extends` of the first of `names`.
    pub(super) fn load_part(
        &self,
        names: &Val,
        optional: bool,
        level: u32,
        parent: &Program,
    ) -> Result<Val> {
        let mut names = names.one_or_many()?;
        names.retain(|name| name.is_defined().unwrap_or(true));
        let names = names.iter().map(Python::text).collect::<Result<Vec<_>>>()?;
        for name in &names {
            if let Some(path) = &self.find_part(name, parent) {
                let program = self.compile_file(path, Form::Part { level }, &parent.syntax)?;
                limits::spend(limits::STEPS_PER_FILE)?;
                return Ok(program.name.as_str().into());
            }
        }
        if !optional {
            fail!("could not find the template `{}`", names.join("` or `"));
        }
        Ok("".into())
    }

    pub(super) fn find_part(&self, name: &str, parent: &Program) -> Option<PathBuf> {
        let beside = Path::new(compile::path_and_source(&parent.name).0).parent().into_iter();
        let beside = beside.flat_map(|it| [it.join("templates").join(name), it.join(name)]);
        self.candidates("templates", name).into_iter().chain(beside).find(|path| path.is_file())
    }

    pub(super) fn place_in_file(
        &self,
        mut error: TemplateError,
        path: &str,
        line: usize,
    ) -> TemplateError {
        let file = self.loader.source(Path::new(path)).ok();
        let origin = file.map(|file| Origin::new(&file, line as u32, 1));
        error.diagnostic = error.diagnostic.at(origin.as_ref());
        error
    }
}
