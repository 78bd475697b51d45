//! Tests of everything that reads the user's files. `record.py` records Ansible's answers.

mod commands;
mod excess;
mod fuzz;
mod recorded;
mod saved;
mod secrets;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};

use distgl::internals::{Diagnostic, Inventory, Loader, Map, SourceFile, Value};

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs").join(path)
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    fn inventory(&self, content: impl AsRef<[u8]>) -> Result<Inventory, Diagnostic> {
        Inventory::load(&[self.write("hosts", content).display().to_string()], &Loader::default())
    }
}

fn inventory(content: &str) -> Result<Inventory, Diagnostic> {
    Folder::new().inventory(content)
}

fn yaml(text: &str) -> Result<Value, Diagnostic> {
    distgl::internals::parse_yaml(&SourceFile::new("vars.yml", text))
}

/// A host's variables, without the two that hold this machine's paths.
fn variables(inventory: &Inventory, host: &str) -> Map {
    let mut all: Map = inventory.layers(host).iter().flat_map(|layer| Map::clone(layer)).collect();
    all.retain(|name, _| !name.to_string().starts_with("inventory_"));
    all
}
