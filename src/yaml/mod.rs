//! YAML 1.1 and JSON as Ansible reads them, into values that know their place.

mod compose;
mod loader;
mod scalar;
mod syntax;

use std::sync::Arc;

use compose::Trust;
pub use loader::{Loader, into_variables};
pub use scalar::resolve;

use crate::diagnostic::Diagnostic;
use crate::origin::SourceFile;
use crate::value::Value;

type Result<T> = std::result::Result<T, Diagnostic>;

/// How deep lists and mappings may nest, through aliases too.
pub const DEPTH_LIMIT: usize = 100;

/// How many values a file may hold once its aliases are expanded.
pub const VALUE_LIMIT: usize = 500_000;

/// Reads a file that the user wrote. An empty one is null.
pub fn parse(file: &Arc<SourceFile>) -> Result<Value> {
    let value = only_document(file, Trust::Authored)?;
    if file.confidential {
        crate::credentials::register_scalars(&value);
    }
    Ok(value)
}

/// Reads text that may have come from a host: nothing in it is ever templated.
pub fn parse_data(text: &str) -> Result<Value> {
    only_document(&data_file(text), Trust::Data)
}

/// As `parse_data`, for a stream of documents.
pub fn parse_data_documents(text: &str) -> Result<Vec<Value>> {
    compose::documents(&data_file(text), Trust::Data)
}

fn data_file(text: &str) -> Arc<SourceFile> {
    SourceFile::secret("YAML text", text)
}

fn only_document(file: &Arc<SourceFile>, trust: Trust) -> Result<Value> {
    let mut documents = compose::documents(file, trust)?.into_iter();
    let first = documents.next().unwrap_or_default();
    match documents.next() {
        None => Ok(first),
        Some(second) => Err(Diagnostic::about(&second, "found a second YAML document")
            .hint("`---` may stand only at the top of the file")),
    }
}
