//! Ansible's `jsonfile` fact cache: one file of facts for each host.
//!
//! From ansible-core 2.19 the file's name has `s1_` before the host's, and the facts are JSON text
//! inside it. That form is written, and the newer of the two forms is read.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::base::value::{Map, Value};
use crate::input::config::CacheSettings;

const SCHEMA: &str = "s1_";
const PAYLOAD: &str = "__payload__";

pub struct FactCache {
    folder: PathBuf,
    prefix: String,
    /// Zero means for ever.
    lifetime_seconds: u64,
}

impl FactCache {
    /// `None` if the settings ask for no cache.
    pub fn open(settings: &CacheSettings) -> Result<Option<Self>> {
        if !settings.is_on {
            return Ok(None);
        }
        let Some(folder) = settings.folder.clone() else {
            Diagnostic::new("facts are not cached, as `fact_caching_connection` names no folder")
                .warn();
            return Ok(None);
        };
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make the fact cache {}", folder.display()))?;
        let (prefix, lifetime_seconds) = (settings.prefix.clone(), settings.lifetime_seconds);
        Ok(Some(Self { folder, prefix, lifetime_seconds }))
    }

    /// The newer form's path, and the older's.
    fn paths(&self, host: &str) -> [PathBuf; 2] {
        [format!("{SCHEMA}{host}"), host.to_owned()].map(|mut key| {
            if key.contains(['/', '<', '>', '|']) || key.contains("..") {
                let length = key.chars().count().max(12);
                key = hex::encode(Sha256::digest(&key)).chars().take(length).collect();
            }
            self.folder.join(format!("{}{key}", self.prefix))
        })
    }

    pub fn read(&self, host: &str) -> Map {
        let written = |path: &Path| path.metadata().ok().filter(|it| it.is_file())?.modified().ok();
        let is_fresh = |time: &SystemTime| {
            let age = time.elapsed().unwrap_or_default().as_secs_f64();
            self.lifetime_seconds == 0 || age <= self.lifetime_seconds as f64
        };
        let fresh = self.paths(host).into_iter().rev();
        let fresh = fresh.filter_map(|path| Some((written(&path).filter(is_fresh)?, path)));
        let Some((_, path)) = fresh.max_by_key(|(time, _)| *time) else { return Map::default() };
        facts_in(&path).unwrap_or_else(|error| {
            let message = format!("the cached facts in {} are skipped: {error}", path.display());
            Diagnostic::new(message).hint("gather the host's facts again").warn_despite_no_log();
            Map::default()
        })
    }

    pub fn write(&self, host: &str, facts: &Map) {
        let [path, _] = self.paths(host);
        let write = || -> Result<()> {
            let payload = serde_json::to_string(&Value::from(facts.clone()))?;
            let mode = if secrets::mask(&payload) == payload { 0o644 } else { 0o600 };
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(serde_json::json!({ PAYLOAD: payload }).to_string().as_bytes())?;
            file.as_file().set_permissions(PermissionsExt::from_mode(mode))?;
            Ok(file.persist(&path).map(drop)?)
        };
        if let Err(error) = write() {
            Diagnostic::new(format!("cannot cache facts in {}: {error}", path.display()))
                .warn_despite_no_log();
        }
    }

    pub fn forget(&self, host: &str) {
        let [newer, older] = self.paths(host);
        // The folder may be /tmp, where another file can have a host's name.
        let older = Some(older).filter(|path| facts_in(path).is_ok());
        for path in older.into_iter().chain([newer]).filter(|path| path.exists()) {
            if let Err(error) = std::fs::remove_file(&path) {
                Diagnostic::new(format!("cannot remove {}: {error}", path.display()))
                    .warn_despite_no_log();
            }
        }
    }
}

/// No text in them is a template, whatever the file says.
fn facts_in(path: &Path) -> Result<Map> {
    let mut json: Json = serde_json::from_slice(&std::fs::read(path)?)?;
    if let Some(payload) = json[PAYLOAD].as_str() {
        json = serde_json::from_str(payload)?;
    }
    untagged(json).as_map().cloned().context("they are not a mapping")
}

/// Takes off the wrappers in which Ansible records a value's type and where it was written.
fn untagged(json: Json) -> Value {
    match json {
        Json::Array(items) => items.into_iter().map(untagged).collect(),
        Json::Object(mut fields) => {
            let inner: &[&str] = match fields.contains_key("__ansible_type") {
                true => &["value", "iso8601"],
                false => &["__ansible_unsafe"],
            };
            match inner.iter().find_map(|name| fields.shift_remove(*name)) {
                Some(value) => untagged(value),
                None => {
                    Map::from_iter(fields.into_iter().map(|(k, v)| (k.into(), untagged(v)))).into()
                }
            }
        }
        scalar => scalar.into(),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::map;
    use crate::testing::{Folder, warnings};

    fn cache(folder: &Folder) -> FactCache {
        FactCache { folder: folder.path(""), prefix: "p_".into(), lifetime_seconds: 3600 }
    }

    fn age(path: PathBuf, seconds: u64) {
        let time = SystemTime::now() - Duration::from_secs(seconds);
        std::fs::File::open(path).unwrap().set_modified(time).unwrap();
    }

    #[test]
    fn the_newer_of_both_forms_is_read_until_it_expires() {
        let folder = Folder::new();
        let tagged = r#"{"n": {"value": [{"value": "{{ x }}", "tags": [{"__ansible_type":
            "TrustedAsTemplate"}], "__ansible_type": "_AnsibleTaggedStr"}], "tags": [],
            "__ansible_type": "_AnsibleTaggedList"}, "plain": {"value": 1}}"#;
        let newer = folder.write("p_s1_a", serde_json::json!({ PAYLOAD: tagged }).to_string());
        let older = folder.write("p_a", r#"{"n": {"__ansible_unsafe": "old"}}"#);
        age(older.clone(), 600);
        let facts = Value::from(cache(&folder).read("a"));
        assert_eq!(facts.to_string(), "{'n': ['{{ x }}'], 'plain': {'value': 1}}");
        assert!(!facts.has_template());
        age(newer, 1200);
        assert_eq!(cache(&folder).read("a"), map! { "n" => "old" });
        for path in cache(&folder).paths("a") {
            age(path, 4000);
        }
        assert!(cache(&folder).read("a").is_empty());
    }

    #[test]
    fn a_host_s_name_cannot_lead_out_of_the_folder() {
        let folder = Folder::new();
        cache(&folder).write("../a", &map! { "n" => 1 });
        assert_eq!(folder.path("").read_dir().unwrap().count(), 1);
        assert_eq!(cache(&folder).read("../a"), map! { "n" => 1 });
    }

    #[test]
    fn a_file_that_holds_no_facts_is_named_and_kept() {
        let folder = Folder::new();
        for content in ["notes", "[1]"] {
            let other = folder.write("p_a", content);
            assert!(warnings(|| cache(&folder).read("a")).contains("p_a are skipped"));
            cache(&folder).forget("a");
            assert!(other.exists());
        }
    }

    #[test]
    fn facts_with_a_secret_are_private() {
        let folder = Folder::new();
        secrets::register("cached-secret-4711");
        cache(&folder).write("a", &map! { "token" => "cached-secret-4711" });
        assert_eq!(folder.path("p_s1_a").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
