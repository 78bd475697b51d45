//! Templates: against answers recorded from Ansible, and where those cannot tell.

macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        Map::from_iter([$((Value::from($key), Value::from($value))),*])
    };
}

mod behaviour;
mod limits;
mod recorded;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use distgl::internals::{Catalogue, Loader, Map, Scope, Templar, TemplateError, Value};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/template").join(name)
}

fn templar_in(scope: impl Scope + 'static, folder: &Path) -> Templar {
    Templar::new(
        Arc::new(scope),
        Catalogue::built_in().plugins,
        Arc::default(),
        [folder.to_owned()].into(),
    )
}

fn variables() -> Map {
    Loader::default().load_vars(&fixture("variables.yml")).unwrap()
}

fn templar() -> Templar {
    templar_in(variables(), &fixture("playbook"))
}

fn render(template: &str) -> Result<Value, TemplateError> {
    templar().render(&Value::authored(template))
}
