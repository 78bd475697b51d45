//! The built-in playbooks, and the checks that come before any login.

mod calls;
pub mod embedded;
pub mod environments;
pub mod rules;
pub mod settings;

use crate::nodes::default_user::given;

type Result<T> = std::result::Result<T, crate::base::diagnostic::Diagnostic>;
