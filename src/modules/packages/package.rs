//! The `package` module.

use anyhow::Result;
use serde::Deserialize;

use super::Apt;
use crate::modules::{Module, Plan, Probe};

/// Installs and removes packages with the host's package manager, which must be apt. It takes
/// all arguments of `apt`.
#[derive(Deserialize)]
pub struct Package {
    /// The package manager: `auto` or `apt`.
    #[serde(rename = "use")]
    _manager: Option<Manager>,
    #[serde(rename = "..")]
    apt: Apt,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Manager {
    Auto,
    #[serde(alias = "ansible.builtin.apt", alias = "ansible.legacy.apt")]
    Apt,
}

impl Module for Package {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        self.apt.plan(host).await
    }
}
