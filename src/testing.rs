//! What the unit tests of several folders share.

use std::cell::RefCell;
use std::path::PathBuf;

use crate::base::diagnostic::Diagnostic;
use crate::base::origin::SourceFile;
use crate::base::value::{Map, Value};
use crate::input::yaml::Loader;
use crate::inventory::Inventory;

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn inventory(&self, content: impl AsRef<[u8]>) -> Result<Inventory, Diagnostic> {
        Inventory::load(&[self.write("hosts", content).display().to_string()], &Loader::default())
    }
}

pub fn inventory(content: &str) -> Result<Inventory, Diagnostic> {
    Folder::new().inventory(content)
}

pub fn yaml(text: &str) -> Result<Value, Diagnostic> {
    crate::input::yaml::parse(&SourceFile::new("vars.yml", text))
}

/// A host's variables, without the two that hold this machine's paths.
pub fn variables(inventory: &Inventory, host: &str) -> Map {
    let mut all: Map = inventory.layers(host).iter().flat_map(|layer| Map::clone(layer)).collect();
    all.retain(|name, _| !name.to_string().starts_with("inventory_"));
    all
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, Diagnostic>, expected: &str) {
    let Err(error) = result else { panic!("accepted; expected `{expected}`") };
    assert!(error.to_string().contains(expected), "expected `{expected}` in: {error}");
}

/// The warnings that `action` gives.
pub fn warnings<T>(action: impl FnOnce() -> T) -> String {
    thread_local!(static WRITTEN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    struct PerThread;
    impl std::io::Write for PerThread {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            WRITTEN.with_borrow_mut(|written| written.write(bytes))
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    static INSTALL: std::sync::Once = std::sync::Once::new();
    INSTALL.call_once(|| tracing_subscriber::fmt().with_writer(|| PerThread).init());
    WRITTEN.take();
    action();
    String::from_utf8(WRITTEN.take()).unwrap()
}

#[track_caller]
pub fn assert_warns<T>(action: impl FnOnce() -> Result<T, Diagnostic>, expected: &str) {
    let given = warnings(|| action().unwrap());
    assert!(given.contains(expected), "expected `{expected}` in: {given}");
}
