//! Parses playbooks that unit tests give as text.

use std::sync::Arc;

use super::{Catalogue, Intent, Parser, Play, Result};
use crate::inventory::Inventory;
use crate::vars::Store;

pub fn parser() -> Parser {
    Parser {
        catalogue: Arc::new(Catalogue::built_in()),
        loader: Arc::default(),
        store: Store::new(Inventory::default(), false, true),
        roles_path: Vec::new(),
        default_keywords: Default::default(),
        has_private_roles: None,
        allowance: Default::default(),
    }
}

/// `fields` are those of a play in flow style, and `files` lie beside its playbook.
pub fn play(parser: &Parser, fields: &str, files: &[(&str, &str)]) -> Result<Play> {
    intended_play(parser, &Intent::default(), fields, files)
}

pub fn intended_play(
    parser: &Parser,
    intent: &Intent,
    fields: &str,
    files: &[(&str, &str)],
) -> Result<Play> {
    let folder = tempfile::tempdir().unwrap();
    let playbook = format!("- {{hosts: all, {fields}}}");
    for (name, text) in [files, &[("site.yml", &playbook)]].concat() {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let play = parser.playbook(&folder.path().join("site.yml"))?.remove(0);
    parser.preflight(&[&play], intent)?;
    Ok(play)
}
