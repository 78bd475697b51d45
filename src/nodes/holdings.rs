//! What a node has in a venv.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::SYSTEM;
use crate::remote::Script;
use crate::{request, script};

pub static HOLDINGS: Script = script!("distgl_holdings", &SYSTEM);

request! {
    /// `None` if it has no bin/python.
    pub ListVirtualenv<'a> = HOLDINGS.virtualenv(path: &'a str) -> Option<Virtualenv>;
}

#[derive(Deserialize)]
pub struct Virtualenv {
    /// Such as `3.9`.
    pub pythons: Vec<String>,
    /// Versions by name.
    pub packages: BTreeMap<String, String>,
}
