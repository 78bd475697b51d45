//! The `slurp` module.

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use crate::map;
use crate::modules::{Module, Plan, Probe};
use crate::remote::RemoteError;

const EACCES: i32 = 13;
const EISDIR: i32 = 21;

/// Reads a file of the host. Returns `content`, `encoding` and `source`.
#[derive(Deserialize)]
pub struct Slurp {
    /// The file.
    #[serde(alias = "path")]
    src: String,
    /// Return the content in base64. If false, it comes as text. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    armor: bool,
}

impl Module for Slurp {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let path = host.path(&self.src).await?;
        let bytes = match host.read(&path).await {
            Ok(Some(bytes)) => bytes,
            Ok(None) => bail!("file not found: {path}"),
            Err(error) => {
                let Some(RemoteError::Failed { errno: Some(errno), .. }) = error.downcast_ref()
                else {
                    return Err(error);
                };
                match *errno {
                    EACCES => bail!("file is not readable: {path}"),
                    EISDIR => bail!("source is a directory and must be a file: {path}"),
                    _ => bail!("unable to slurp file: {error}"),
                }
            }
        };
        let (content, encoding) = match self.armor {
            true => (BASE64_STANDARD.encode(bytes), "base64"),
            false => (String::from_utf8_lossy(&bytes).into_owned(), "utf-8"),
        };
        Ok(Plan::new()
            .with(map! { "content" => content, "encoding" => encoding, "source" => path }))
    }
}
