//! The controller's half of `push`: offers a manifest, then streams the files that a node wants.

use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use serde::Serialize;

use super::guards::{self, Findings};
use super::manifest::{self, Entry, Kind, time_of};
use super::place::{self, Found, Place};
use super::scan::Scan;
use super::{CopyRules, Excludes, Failures, RECEIVE, RECORDS, Summary, progress};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::join_all;
use crate::nodes::{Login, Result};
use crate::remote::{self, Call, OpenFile, Pending, Pool, RemoteError, Reply, Sender};
use crate::request;

const GO_AHEAD: &[u8] = &[1];

request! {
    /// Takes a manifest and then the wanted files as input. Deletes only with `delete_except`.
    Receive<'a> =
        RECEIVE.receive(folder: &'a Path, delete_except: Option<Kept<'a>>, dry_run: bool) -> ();
}

/// What `--delete` spares.
#[derive(Serialize)]
struct Kept<'a> {
    excludes: &'a Excludes,
    /// In hexadecimal, as a name may be any bytes.
    left_out: Vec<String>,
    in_use: Vec<(u64, i64)>,
}

/// Copies a folder's contents, or one file, into the folder `destination`. Gives each node's outcome.
pub async fn push(
    pool: &Pool,
    logins: Vec<Login>,
    source: &Path,
    destination: &str,
    settings: &CopyRules,
) -> Result<Vec<Result<Summary>>> {
    guards::check_typed(destination, "destination", settings)?;
    let (root, only) = split_source(source, settings)?;
    let (folder, CopyRules { excludes, secrets, .. }) = (root.clone(), settings.clone());
    let scanning =
        tokio::task::spawn_blocking(move || Scan::of(folder, only.as_deref(), excludes, secrets));
    let mut failures = Failures::default();
    let places = place::reach_all(pool, logins, destination, settings, &mut failures).await?;
    let places = failures.sift(places.into_iter().map(|place| check_destination(place, settings)));
    failures.halt_deleting(settings)?;
    let scanned = scanning.await.map_err(|error| Diagnostic::new(error.to_string()))?;
    let Scan { entries, left_out, .. } =
        scanned.map_err(|error| Diagnostic::new(error.to_string()))?;
    warn_of_secrets(&left_out);
    guards::check_source(&entries, &source.display().to_string(), settings)?;

    let manifest = manifest::encode(&entries);
    let offer = Offer { source, root, entries, left_out, manifest, settings, bar: progress::bar() };
    if !settings.delete {
        let outcomes =
            join_all(places.iter().map(async |place| offer.fulfil(offer.make(place).await?).await));
        return Ok(failures.after(outcomes.await));
    }
    let answers = failures.sift(join_all(places.iter().map(|place| offer.make(place))).await);
    failures.halt_deleting(settings)?;
    guards::confirm(answers.iter().map(|it| (it.place.to_string(), &it.findings)), settings)
        .await?;
    Ok(failures.after(join_all(answers.into_iter().map(|answer| offer.fulfil(answer))).await))
}

pub(super) fn warn_of_secrets(left_out: &[PathBuf]) {
    let mut names: Vec<_> = left_out.iter().map(|path| path.display().to_string()).collect();
    names.sort();
    if !names.is_empty() {
        let names = names.join(", ");
        Diagnostic::new(format!(
            "leaving out what holds secrets: {names} (push one by name to copy it)"
        ))
        .warn();
    }
}

/// The folder to read and, for a single file, its name.
fn split_source(
    source: &Path,
    settings: &CopyRules,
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

fn check_destination(place: Place, settings: &CopyRules) -> Result<Place> {
    let is_in_records = |path: &PathBuf| path.iter().any(|name| name == RECORDS);
    let problem = match place.found {
        _ if is_in_records(&place.path) || place.way.steps.first().is_some_and(is_in_records) => {
            "belongs to the run records"
        }
        Found::Folder | Found::Missing => {
            if settings.delete {
                place.way.check_for_deleting(&place.path, &place.base, &place.to_string())?;
            }
            return Ok(place);
        }
        Found::File | Found::Special => "is not a folder",
    };
    Err(Diagnostic::new(format!("the destination {place} {problem}")).into())
}

struct Offer<'a> {
    source: &'a Path,
    root: PathBuf,
    entries: Vec<Entry>,
    left_out: Vec<PathBuf>,
    manifest: Vec<u8>,
    settings: &'a CopyRules,
    bar: ProgressBar,
}

/// What a node makes of the manifest. With `--delete`, it changes nothing until it is told to.
struct Answer<'a> {
    place: &'a Place,
    call: Pending<'a, ()>,
    wanted: Vec<&'a Entry>,
    findings: Findings,
}

impl Offer<'_> {
    async fn make<'a>(&'a self, place: &'a Place) -> Result<Answer<'a>> {
        let CopyRules { delete, dry_run, excludes, in_use, .. } = self.settings;
        let left_out = self.left_out.iter().map(|path| hex::encode(path.as_os_str().as_bytes()));
        let delete_except =
            delete.then(|| Kept { excludes, left_out: left_out.collect(), in_use: in_use.marks() });
        let request = Receive { folder: &place.path, delete_except, dry_run: *dry_run };
        let call = place.node.executor.begin_with_input(request);
        call.send(&self.manifest).await;
        let (wanted, findings) = self.hear(&call).await.map_err(|error| place.blame(&error))?;
        Ok(Answer { place, call, wanted, findings })
    }

    async fn hear(&self, call: &Call<'_>) -> remote::Result<(Vec<&Entry>, Findings)> {
        let malformed = || RemoteError::failed("the host's reply is malformed");
        let (Reply::Output(_, indices), Reply::Output(_, findings)) =
            (call.next().await?, call.next().await?)
        else {
            return Err(malformed());
        };
        let wanted = (indices.as_chunks().0.iter())
            .map(|index| self.entries.get(u32::from_be_bytes(*index) as usize))
            .collect::<Option<Vec<_>>>();
        wanted.zip(serde_json::from_slice(&findings).ok()).ok_or_else(malformed)
    }

    async fn fulfil(&self, answer: Answer<'_>) -> Result<Summary> {
        let Answer { place, call, wanted, findings } = answer;
        let CopyRules { delete, dry_run, .. } = *self.settings;
        let route = format!("{} -> {place}", self.source.display());
        let mut summary = Summary::new(route, &self.entries, &wanted, findings);
        self.bar.inc_length(summary.bytes);
        let feed = async {
            if delete && !dry_run {
                call.send(GO_AHEAD).await;
            }
            let mut sender = Sender::new(&call);
            for entry in wanted.iter().filter(|entry| !dry_run && entry.kind == Kind::File) {
                let sent = send_content(&mut sender, &self.root.join(&entry.path), &self.bar).await;
                sender.add(&[sent.is_ok().into()]).await;
                if let Err(error) = sent {
                    summary.missed.push(format!("{}: {error}", entry.path.display()));
                }
            }
            sender.flush().await;
            Ok(())
        };
        call.finish_feeding(feed, |_, _| {}).await.map_err(|error| place.blame(&error))?;
        Ok(summary)
    }
}

/// Sends as many bytes as it announces, even on an error, so that the stream stays in step.
async fn send_content(sender: &mut Sender<'_>, path: &Path, bar: &ProgressBar) -> io::Result<()> {
    let opened = OpenFile::new(path);
    let (size, time) = opened.as_ref().map_or((0, 0), |it| (it.status.len(), time_of(&it.status)));
    sender.add([size.to_be_bytes(), time.to_be_bytes()].as_flattened()).await;
    let source = opened?;
    let mut content = (&source.file).take(size);
    let outcome = sender.stream(&mut content, |length| bar.inc(length)).await;
    let missing = content.limit();
    sender.stream(io::repeat(0).take(missing), |length| bar.inc(length)).await?;
    source.check_unchanged()?;
    outcome.and(if missing == 0 { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) })
}
