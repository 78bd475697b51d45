//! The controller's half of `push`: offers a manifest, then streams the files that a node wants.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use futures_util::future::join_all;
use indicatif::ProgressBar;
use serde_json::json;

use super::manifest::{self, Entry, Kind, time_of};
use super::place::{self, Found, Place};
use super::{RECEIVE, RECORDS, Settings, Summary, progress};
use crate::diagnostic::Diagnostic;
use crate::jobs::Result;
use crate::jobs::members::Member;
use crate::remote::{self, CHUNK, Call, Pool, RemoteError, Reply};

/// Copies a folder's contents, or one file, into the folder `destination`. Gives each node's outcome.
pub async fn push(
    pool: &Pool,
    members: Vec<Member>,
    source: &Path,
    destination: &str,
    settings: &Settings,
) -> Result<Vec<Result<Summary>>> {
    let (root, only) = split_source(source, settings)?;
    let (folder, excludes) = (root.clone(), settings.excludes.clone());
    let scanning =
        tokio::task::spawn_blocking(move || manifest::scan(&folder, only.as_deref(), &excludes));
    let reaching = place::nodes(members, settings.every_node)
        .into_iter()
        .map(|member| Place::reach(pool, member, destination, settings.every_node));
    let places = join_all(reaching).await;
    let scanned = scanning.await.map_err(|error| Diagnostic::new(error.to_string()))?;
    let entries = scanned.map_err(|error| Diagnostic::new(error.to_string()))?;
    let manifest = manifest::encode(&entries);
    let offer = Offer { source, root, entries, manifest, settings, bar: progress::bar() };
    Ok(join_all(places.into_iter().map(async |place| {
        let place = check_destination(place?)?;
        offer.make(&place).await.map_err(|error| place.contact.member.blame(&error))
    }))
    .await)
}

/// The folder to read and, for a single file, its name.
fn split_source(
    source: &Path,
    settings: &Settings,
) -> Result<(PathBuf, Option<std::ffi::OsString>)> {
    let refuse = |why: &dyn std::fmt::Display| {
        Diagnostic::new(format!("cannot push {}: {why}", source.display()))
    };
    let status = source.metadata().map_err(|error| refuse(&error))?;
    match (source.parent(), source.file_name()) {
        _ if status.is_dir() => Ok((source.into(), None)),
        _ if settings.delete => Err(refuse(&"--delete needs a folder").into()),
        (Some(folder), Some(name)) if status.is_file() => Ok((folder.into(), Some(name.into()))),
        _ => Err(refuse(&"it is neither a file nor a folder").into()),
    }
}

fn check_destination(place: Place) -> Result<Place> {
    let problem = match place.found {
        _ if place.path.iter().any(|name| name == RECORDS) => "belongs to the run records",
        Found::Folder | Found::Missing => return Ok(place),
        Found::File | Found::Special => "is not a folder",
    };
    Err(Diagnostic::new(format!("the destination {place} {problem}")).into())
}

struct Offer<'a> {
    source: &'a Path,
    root: PathBuf,
    entries: Vec<Entry>,
    manifest: Vec<u8>,
    settings: &'a Settings,
    bar: ProgressBar,
}

impl Offer<'_> {
    async fn make(&self, place: &Place) -> remote::Result<Summary> {
        let Settings { delete, dry_run, excludes, .. } = self.settings;
        let arguments = json!({
            "folder": place.path, "excludes": excludes.patterns(), "delete": delete, "dry_run": dry_run,
        });
        let call = place.contact.executor.start_with_input(&RECEIVE, "receive", arguments);
        call.send(&self.manifest).await;
        let wanted = match call.next().await? {
            Reply::Output(_, indices) => (indices.as_chunks().0.iter())
                .map(|index| self.entries.get(u32::from_be_bytes(*index) as usize))
                .collect::<Option<Vec<_>>>(),
            Reply::Done(_) => None,
        };
        let wanted = wanted.ok_or_else(|| RemoteError::failed("the host's reply is malformed"))?;
        let route = format!("{} -> {place}", self.source.display());
        let mut summary = Summary::new(route, &self.entries, &wanted);
        self.bar.inc_length(summary.bytes);
        let feed = async {
            let mut stream = Outgoing { call: &call, bar: &self.bar, buffer: Vec::new() };
            for entry in wanted.iter().filter(|entry| !dry_run && entry.kind == Kind::File) {
                let sent = stream.send_file(&self.root.join(&entry.path)).await;
                stream.buffer.push(sent.is_ok().into());
                if let Err(error) = sent {
                    summary.missed.push(format!("{}: {error}", entry.path.display()));
                }
            }
            call.send(&stream.buffer).await;
            Ok(())
        };
        summary.deleted = call.finish_feeding(feed, |_, _| {}).await?;
        Ok(summary)
    }
}

/// Packs files into full chunks.
struct Outgoing<'a> {
    call: &'a Call<'a>,
    bar: &'a ProgressBar,
    buffer: Vec<u8>,
}

impl Outgoing<'_> {
    /// Sends as many bytes as it announces, even on an error, so that the stream stays in step.
    async fn send_file(&mut self, path: &Path) -> io::Result<()> {
        let stamp = |file: &File| file.metadata().map(|status| (status.len(), time_of(&status)));
        let opened = File::open(path).and_then(|file| Ok((stamp(&file)?, file)));
        let (size, time) = opened.as_ref().map_or((0, 0), |(stamp, _)| *stamp);
        self.buffer.extend(size.to_be_bytes());
        self.buffer.extend(time.to_be_bytes());
        let (_, mut file) = opened?;
        let (mut left, mut outcome) = (size, Ok(()));
        loop {
            if self.buffer.len() >= CHUNK {
                self.call.send(&self.buffer).await;
                self.buffer.clear();
            }
            if left == 0 {
                break;
            }
            let start = self.buffer.len();
            let length = left.min((CHUNK - start) as u64);
            self.buffer.resize(start + length as usize, 0);
            outcome = outcome.and_then(|()| file.read_exact(&mut self.buffer[start..]));
            left -= length;
            self.bar.inc(length);
        }
        if stamp(&file)? != (size, time) {
            return Err(io::Error::other("it changed while it was read"));
        }
        outcome
    }
}
