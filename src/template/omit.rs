//! Whether a value may render to `omit`, told without rendering it.

use std::collections::HashSet;

use super::compile::{self, Form};
use super::{Templar, runtime};
use crate::base::value::{Kind, Value};

impl Templar {
    /// True for a template that reads `omit`, itself or through the variables that it reads.
    pub fn may_omit(&self, value: &Value) -> bool {
        let mut pending = Vec::from_iter(value.as_str().map(|_| value.clone()));
        let mut seen = HashSet::new();
        while let Some(value) = pending.pop() {
            match value.kind() {
                Kind::List(items) => pending.extend(items.iter().cloned()),
                Kind::Map(map) => pending.extend(map.values().cloned()),
                Kind::Text(text) if value.has_template() => {
                    let names = compile::inline(text, Form::Template)
                        .and_then(|program| runtime::variables_read(&program));
                    for name in names.into_iter().flatten() {
                        if name == "omit" {
                            return true;
                        }
                        if seen.insert(name.clone()) {
                            pending.extend(self.scope.get(&name));
                        }
                    }
                }
                _ => {}
            }
        }
        false
    }
}
