//! The `find` module.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream};
use serde::Deserialize;

use super::stat::{Algorithm, common_fields};
use super::text_file;
use super::tree::{self, Tree};
use crate::base::value::{Map, Value};
use crate::map;
use crate::modules::support::{Mode, paths};
use crate::modules::{Module, Plan, Probe, Status};
use crate::remote::RemoteError;
use crate::template::pattern::{self, Flags, Regex};

const AGE_UNITS: [(char, u64); 5] =
    [('s', 1), ('m', 60), ('h', 3600), ('d', 86400), ('w', 604_800)];
const SIZE_UNITS: [(char, u64); 5] =
    [('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)];
const FILES_READ_AT_ONCE: usize = 8;

/// Lists the files that meet every given condition.
///
/// Returns `files`, each described as by `stat`, and `matched`, `examined` and `skipped_paths`.
/// Unlike Ansible's, it leaves the level below `depth` out of `examined`. Folders with names that
/// are not UTF-8 go to `skipped_paths`.
#[derive(Deserialize)]
pub struct Find {
    /// The folders to search.
    #[serde(alias = "name", alias = "path")]
    paths: Vec<String>,
    /// Shell patterns, of which a file's own name must match one.
    #[serde(default, alias = "pattern")]
    patterns: Vec<String>,
    /// Patterns that its name must not match.
    #[serde(default, alias = "exclude")]
    excludes: Vec<String>,
    /// The patterns are Python regular expressions, matched from the start of the name.
    #[serde(default)]
    use_regex: bool,
    /// `file` (the default), `directory`, `link` or `any`.
    #[serde(default)]
    file_type: FileType,
    /// Search the folders below, too.
    #[serde(default)]
    recurse: bool,
    /// How many levels `recurse` searches. Default: all.
    depth: Option<u32>,
    /// Enter links to folders.
    #[serde(default)]
    follow: bool,
    /// Include names that start with a dot.
    #[serde(default)]
    hidden: bool,
    /// The least age or, if negative, the greatest, in `s`, `m`, `h`, `d` or `w`: `2d`.
    age: Option<String>,
    /// The time that `age` looks at: `mtime` (the default), `atime` or `ctime`.
    #[serde(default)]
    age_stamp: Stamp,
    /// The least size or, if negative, the greatest, in `b`, `k`, `m`, `g` or `t`: `-1m`.
    size: Option<String>,
    /// The permissions to look for, in octal or as for chmod.
    mode: Option<Mode>,
    /// If false, any one of the bits of `mode` is enough. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    exact_mode: bool,
    /// A Python regular expression that the start of some line of the file must match.
    contains: Option<String>,
    /// Look for `contains` anywhere in the whole file, instead of line by line.
    #[serde(default)]
    read_whole_file: bool,
    /// The files' encoding, for `contains`. Default: `utf-8`.
    encoding: Option<String>,
    /// Return each file's `checksum`.
    #[serde(default)]
    get_checksum: bool,
    /// As for `stat`.
    #[serde(default, alias = "checksum", alias = "checksum_algo")]
    checksum_algorithm: Algorithm,
    /// Return at most this many.
    limit: Option<usize>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum FileType {
    Any,
    Directory,
    #[default]
    File,
    Link,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stamp {
    Atime,
    Ctime,
    #[default]
    Mtime,
}

type Found = Vec<(String, Status)>;

impl Module for Find {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(self.limit != Some(0), "limit cannot be 0 (use null for unlimited)");
        let age = self.age.as_deref().map(|age| bound("age", age, &AGE_UNITS)).transpose()?;
        let size = self.size.as_deref().map(|size| bound("size", size, &SIZE_UNITS)).transpose()?;
        let depth = if self.recurse { self.depth.filter(|depth| *depth > 0) } else { Some(1) };
        let (mut plan, mut skipped, mut examined) = (Plan::new(), Map::default(), 0_usize);
        let mut found = Found::new();
        for root in &self.paths {
            let root = host.path(root).await?;
            let tree = Tree::walk(host, &root, depth, self.follow).await?;
            skipped
                .extend(tree.unreadable.into_iter().map(|(path, why)| (path.into(), why.into())));
            examined += tree.entries.len();
            for (below, status) in tree.entries {
                if self.wants_name(paths::base_name(&below))? && self.wants(&status, age, size) {
                    found.push((paths::join(&root, &below), status));
                }
            }
        }
        let mut found = self.keep_containing(host, found, &mut skipped).await?;
        for (path, reason) in &skipped {
            plan = plan.warning(format!("find skipped {path}: {reason}"));
        }
        let message = match self.limit.filter(|limit| found.len() >= *limit) {
            Some(_) => "Limit of matches reached",
            None if skipped.is_empty() => "All paths examined",
            None => "Not all paths examined, check warnings for details",
        };
        found.truncate(self.limit.unwrap_or(usize::MAX));
        Ok(plan.with(map! {
            "matched" => found.len(), "files" => self.describe(host, found).await?,
            "examined" => examined, "skipped_paths" => skipped, "msg" => message,
        }))
    }
}

/// Reads `-2d` and the like.
fn bound(name: &str, text: &str, units: &[(char, u64)]) -> Result<f64> {
    let text = text.to_lowercase();
    let with_unit =
        units.iter().find_map(|(unit, scale)| Some((text.strip_suffix(*unit)?, *scale)));
    let (number, scale) = with_unit.unwrap_or((&text, 1));
    let number: i64 =
        number.parse().ok().with_context(|| format!("failed to process {name} {text}"))?;
    Ok(number as f64 * scale as f64)
}

fn is_within(value: f64, bound: Option<f64>) -> bool {
    bound.is_none_or(|bound| if bound < 0.0 { value <= -bound } else { value >= bound })
}

impl Find {
    fn wants_name(&self, name: &str) -> Result<bool> {
        let matches_any = |patterns: &[String]| {
            for wanted in patterns {
                let matches = match self.use_regex {
                    true => pattern::compile(wanted, Flags::NONE)?.match_start(name)?.is_some(),
                    false => paths::matches(wanted, name),
                };
                if matches {
                    return anyhow::Ok(true);
                }
            }
            Ok(false)
        };
        Ok((self.hidden || !name.starts_with('.'))
            && (self.patterns.is_empty() || matches_any(&self.patterns)?)
            && !matches_any(&self.excludes)?)
    }

    fn wants(&self, status: &Status, age: Option<f64>, size: Option<f64>) -> bool {
        let right_type = match self.file_type {
            FileType::Any => true,
            FileType::Directory => status.is_directory(),
            FileType::File => status.is_file(),
            FileType::Link => status.is_link(),
        };
        let right_mode =
            self.mode.as_ref().map(|mode| mode.applied_to(0, false, 0)).is_none_or(|bits| {
                if self.exact_mode { status.permissions() == bits } else { status.mode & bits != 0 }
            });
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        let stamp = [status.atime, status.ctime, status.mtime][self.age_stamp as usize];
        right_type
            && right_mode
            && is_within(now - stamp, age)
            && (!status.is_file() || is_within(status.size as f64, size))
    }

    /// Notes in `skipped` the files that cannot be read.
    async fn keep_containing(
        &self,
        host: &Probe,
        found: Found,
        skipped: &mut Map,
    ) -> Result<Found> {
        let Some(wanted) = self.contains.as_ref().filter(|_| self.file_type == FileType::File)
        else {
            return Ok(found);
        };
        host.in_turn()?;
        let regex = pattern::compile(wanted, Flags::NONE)?;
        let look = async |file: (String, Status)| (self.holds(host, &file.0, &regex).await, file);
        let mut verdicts = stream::iter(found).map(look).buffered(FILES_READ_AT_ONCE);
        let mut kept = Found::new();
        while let Some((verdict, file)) = verdicts.next().await {
            match verdict {
                Ok(holds) => kept.extend(holds.then_some(file)),
                Err(error) if matches!(error.downcast_ref(), Some(RemoteError::Unreachable(_))) => {
                    return Err(error);
                }
                Err(error) => {
                    skipped.insert(file.0.into(), error.to_string().into());
                }
            }
        }
        Ok(kept)
    }

    async fn holds(&self, host: &Probe, path: &str, regex: &Regex) -> Result<bool> {
        let content = host.read(path).await?.unwrap_or_default();
        let text = text_file::decode(host, &content, self.encoding.as_deref().unwrap_or("utf-8"));
        let text = text.await?.replace("\r\n", "\n");
        if self.read_whole_file {
            return Ok(regex.is_match(&text)?);
        }
        for line in text.split_inclusive('\n') {
            if regex.match_start(line)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    async fn describe(&self, host: &Probe, found: Found) -> Result<Value> {
        let (paths, mut statuses): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        if self.get_checksum {
            let hashed = tree::statuses(host, &paths, Some(self.checksum_algorithm.name())).await?;
            for (status, hashed) in statuses.iter_mut().zip(hashed) {
                status.checksum = hashed.and_then(|hashed| hashed.checksum);
            }
        }
        let describe = |(path, status): (&String, &Status)| {
            let mut fields = map! { "pw_name" => "", "gr_name" => "" };
            fields.extend(common_fields(path, status));
            fields
        };
        Ok(paths.iter().zip(&statuses).map(describe).collect())
    }
}
