//! Notices SSH, sudo and mount passwords as their files are read, before anything can print them.

use crate::diagnostic::Diagnostic;
use crate::secrets;
use crate::value::{Kind, Value};

/// Whether distgl itself uses the variable `name` as a password.
pub fn is_password(name: &str) -> bool {
    let ends_so = ["_pass", "_password", "_passphrase"].iter().any(|end| name.ends_with(end));
    name == "mount_password" || (name.starts_with("ansible_") && ends_so)
}

/// Registers `value` as a secret if `name` is a password, and warns if it was not read as text.
pub fn notice(name: &Value, value: &Value) {
    if !name.as_str().is_some_and(is_password) || value.has_template() {
        return;
    }
    match value.kind() {
        Kind::Text(password) => secrets::register(password),
        Kind::Bool(_) | Kind::Int(_) | Kind::Float(_) => {
            register_scalars(value);
            let message = format!("`{name}` is read as {}, not as text", value.describe_type());
            Diagnostic::about(value, message)
                .hint("put the password in quotes, so that it stays as typed")
                .warn();
        }
        _ => {}
    }
}

/// Registers all text and numbers in `value`. Masking `true` would hide nothing and garble much.
pub fn register_scalars(value: &Value) {
    match value.kind() {
        Kind::Text(text) => secrets::register(text),
        Kind::Int(_) | Kind::Float(_) => {
            secrets::register(&value.as_typed());
            secrets::register(&value.to_string());
        }
        Kind::List(items) => items.iter().for_each(register_scalars),
        Kind::Map(map) => map.values().for_each(register_scalars),
        Kind::Null | Kind::Bool(_) | Kind::Sealed(_) | Kind::Omit => {}
    }
}
