//! The `file` module's access and modification times.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value as Json;

use super::FILES;
use crate::modules::support::FileAttributes;
use crate::modules::{Change, Probe, Status};
use crate::request;

request! {
    ParseTime<'a> = FILES.parse_time(time_text: &'a str, time_format: &'a str) -> f64;
    Touch<'a> = FILES.touch(path: &'a str, access: &'a Json, modification: &'a Json) -> ();
}

#[derive(Deserialize)]
pub struct Stamping {
    /// `now`, `preserve`, or a time in the host's zone. Default: `now` for `touch`, else `preserve`.
    access_time: Option<String>,
    /// The form of `access_time`, as for strftime. Default: `%Y%m%d%H%M.%S`.
    access_time_format: Option<String>,
    /// As `access_time`.
    modification_time: Option<String>,
    /// As `access_time_format`.
    modification_time_format: Option<String>,
    #[serde(rename = "..")]
    attributes: FileAttributes,
}

/// All that `file` sets on a path. A time is null to keep it, `"now"`, or seconds since the epoch.
pub struct Stamp<'a> {
    pub attributes: &'a FileAttributes,
    access: Json,
    modification: Json,
}

impl Stamping {
    /// `usual` stands for a time that is not given.
    pub async fn resolve(&self, host: &Probe, usual: &str) -> Result<Stamp<'_>> {
        let time = async |text: &Option<String>, format: &Option<String>| {
            let format = format.as_deref().unwrap_or("%Y%m%d%H%M.%S");
            match text.as_deref().unwrap_or(usual) {
                "preserve" => Ok(Json::Null),
                "now" => Ok("now".into()),
                text => {
                    let seconds =
                        host.query(ParseTime { time_text: text, time_format: format }).await;
                    seconds.map(Json::from).with_context(|| format!("cannot read the time {text}"))
                }
            }
        };
        if self.access_time.as_deref().is_some_and(|text| !["preserve", "now"].contains(&text)) {
            // No other plan compares the access time, so a guess's is not checked.
            host.in_turn()?;
        }
        let (access, modification) = tokio::try_join!(
            time(&self.access_time, &self.access_time_format),
            time(&self.modification_time, &self.modification_time_format),
        )?;
        Ok(Stamp { attributes: &self.attributes, access, modification })
    }
}

impl Stamp<'_> {
    pub fn is_empty(&self) -> bool {
        self.attributes.is_empty() && self.access.is_null() && self.modification.is_null()
    }

    /// For a path that exists.
    pub async fn changes(&self, host: &Probe, path: &str, status: &Status) -> Result<Vec<Change>> {
        let holds = |wanted: &Json, now: f64| wanted.is_null() || wanted.as_f64() == Some(now);
        let right = holds(&self.access, status.atime) && holds(&self.modification, status.mtime);
        // Times come first, since the flags may make the file immutable.
        let mut changes =
            Vec::from_iter(self.set_times(path).filter(|_| !right && !status.is_link()));
        changes.extend(self.attributes.changes(host, path, status).await?);
        Ok(changes)
    }

    /// What follows the change that makes `path` with its owner and mode.
    pub fn after_making(&self, path: &str) -> impl Iterator<Item = Change> + use<> {
        let dated = self.access.is_number() || self.modification.is_number();
        self.set_times(path).filter(|_| dated).into_iter().chain(self.attributes.set_flags(path))
    }

    fn set_times(&self, path: &str) -> Option<Change> {
        let Self { access, modification, .. } = self;
        (!access.is_null() || !modification.is_null())
            .then(|| Change::primitive(Touch { path, access, modification }, None))
    }
}
