//! The `template` module.

use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::placing::Placing;
use super::source::{Source, is_vault, unreadable};
use super::text_file;
use crate::base::diagnostic::Diagnostic;
use crate::map;
use crate::modules::support::paths;
use crate::modules::{Module, Plan, Probe};
use crate::template::FileOptions;

/// Renders a Jinja template on the controller, and writes it on the host. Returns what `copy` does.
#[derive(Deserialize)]
pub struct Template {
    /// The template, looked for in `templates/`.
    src: String,
    /// Drop the first newline after a block tag. Default: true.
    trim_blocks: Option<bool>,
    /// Drop the spaces and tabs between the start of a line and a block tag.
    lstrip_blocks: Option<bool>,
    /// `\n` (the default), `\r` or `\r\n`.
    newline_sequence: Option<String>,
    /// The encoding of the written file, by Python's name. Default: `utf-8`.
    output_encoding: Option<String>,
    /// Stands for `{%`.
    block_start_string: Option<String>,
    /// Stands for `%}`.
    block_end_string: Option<String>,
    /// Stands for `{{`.
    variable_start_string: Option<String>,
    /// Stands for `}}`.
    variable_end_string: Option<String>,
    /// Stands for `{#`.
    comment_start_string: Option<String>,
    /// Stands for `#}`.
    comment_end_string: Option<String>,
    #[serde(rename = "..")]
    placing: Placing,
}

impl Module for Template {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let templar = &host.task.templar;
        let path = templar.find("templates", &self.src)?;
        let text = templar.render_file(&path, &self.options()).map_err(Diagnostic::from)?;
        let bytes = match self.output_encoding.as_deref().filter(|name| !name.is_empty()) {
            Some(encoding) => text_file::encode(host, &text, encoding).await?,
            None => text.into_bytes(),
        };
        let source = Source {
            permissions: Some(path.metadata().with_context(|| unreadable(&path))?.mode() & 0o7777),
            confidential: is_vault(&path)?,
            ..Source::bytes(bytes)
        };
        let plan = self.placing.place(host, source, Some(paths::base_name(&self.src))).await?;
        Ok(plan.with(map! { "src" => &*path.to_string_lossy() }))
    }
}

impl Template {
    fn options(&self) -> FileOptions {
        let usual = FileOptions::default();
        let or = |given: &Option<String>, usual| given.clone().unwrap_or(usual);
        FileOptions {
            trim_blocks: self.trim_blocks.unwrap_or(usual.trim_blocks),
            lstrip_blocks: self.lstrip_blocks.unwrap_or(usual.lstrip_blocks),
            newline_sequence: or(&self.newline_sequence, usual.newline_sequence),
            block_start_string: or(&self.block_start_string, usual.block_start_string),
            block_end_string: or(&self.block_end_string, usual.block_end_string),
            variable_start_string: or(&self.variable_start_string, usual.variable_start_string),
            variable_end_string: or(&self.variable_end_string, usual.variable_end_string),
            comment_start_string: or(&self.comment_start_string, usual.comment_start_string),
            comment_end_string: or(&self.comment_end_string, usual.comment_end_string),
            variables: map! { "template_destpath" => &self.placing.dest },
        }
    }
}
