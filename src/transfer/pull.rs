//! The controller's half of `pull`: reads a node's manifest, then takes in the files that differ.

use std::io::Write;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;
use serde::Deserialize;

use super::changes::{Changes, permissions, timestamps};
use super::guards;
use super::manifest::{self, Entry, Kind};
use super::place::{self, Found, Place};
use super::{CopyRules, Excludes, Failures, PARTIAL, SEND, Summary, progress};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::join_all;
use crate::nodes::{Login, Result};
use crate::remote::{self, Call, Pending, Pool, RemoteError, Reply};
use crate::request;

/// Enough for about five million files.
const LONGEST_MANIFEST: u64 = 512 << 20;

request! {
    /// Gives a manifest as output, takes the wanted files' indices as input, and gives those files.
    Offer<'a> =
        SEND.send(folder: &'a Path, only: Option<&'a Path>, excludes: &'a Excludes) -> Remarks;
}

#[derive(Deserialize)]
struct Remarks {
    special: Vec<String>,
    missed: Vec<String>,
}

/// Copies a folder's contents, or one file, into a local folder. Gives each node's outcome.
pub async fn pull(
    pool: &Pool,
    logins: Vec<Login>,
    source: &str,
    destination: Option<&Path>,
    settings: &CopyRules,
) -> Result<Vec<Result<Summary>>> {
    guards::check_typed(source, "source", settings)?;
    let (bar, mut failures) = (progress::bar(), Failures::default());
    let places = place::reach_all(pool, logins, source, settings, &mut failures).await?;
    let listing = places.iter().map(async |place| {
        let root = local_folder(place, source, destination, settings)?;
        let listing =
            Listing::ask(place, root, settings).await.map_err(|error| place.blame(&error))?;
        guards::check_source(&listing.entries, &place.to_string(), settings)?;
        Result::Ok(listing)
    });
    if !settings.delete {
        let outcomes = join_all(listing.map(async |listing| {
            let listing = listing.await?;
            listing.fetch(listing.compare(settings)?, settings, &bar).await
        }));
        return Ok(failures.after(outcomes.await));
    }
    let listings = failures.sift(join_all(listing).await);
    let plans = failures.sift(listings.iter().map(|it| Ok((it, it.compare(settings)?))));
    failures.halt_deleting(settings)?;
    let losses =
        plans.iter().map(|(it, changes)| (it.root.display().to_string(), &changes.findings));
    guards::confirm(losses, settings).await?;
    let fetching =
        plans.into_iter().map(|(listing, changes)| listing.fetch(changes, settings, &bar));
    Ok(failures.after(join_all(fetching).await))
}

/// Every part of it comes from the user or the inventory, never from the host.
fn local_folder(
    place: &Place,
    source: &str,
    destination: Option<&Path>,
    settings: &CopyRules,
) -> std::result::Result<PathBuf, Diagnostic> {
    let refuse = |why: &str| Err(Diagnostic::new(format!("cannot pull {place}: {why}")));
    let name = Path::new(source).file_name().filter(|name| *name != "~");
    let mut root = match (place.found, destination, name) {
        (Found::Missing, ..) => return refuse("it does not exist"),
        (Found::Special, ..) | (Found::File, _, None) => {
            return refuse("it is neither a file nor a folder");
        }
        (Found::File, ..) if settings.delete => return refuse("--delete needs a folder"),
        (_, Some(destination), _) => destination.to_owned(),
        (Found::File, None, _) => ".".into(),
        (Found::Folder, None, Some(name)) => name.into(),
        (Found::Folder, None, None) => return refuse("name the folder to pull it into"),
    };
    if settings.every_node {
        match place.node.name() {
            name if Path::new(name).file_name().is_some_and(|last| last == name) => root.push(name),
            _ => return refuse("the host's name cannot be a folder's name"),
        }
    }
    if settings.delete {
        guards::check_local_destination(&root)?;
    }
    Ok(root)
}

/// What a node offers for the local folder `root`. The node waits to hear which files are wanted.
struct Listing<'a> {
    place: &'a Place,
    root: PathBuf,
    call: Pending<'a, Remarks>,
    entries: Vec<Entry>,
}

impl<'a> Listing<'a> {
    async fn ask(place: &'a Place, root: PathBuf, settings: &CopyRules) -> remote::Result<Self> {
        let only = place.path.file_name().filter(|_| place.found == Found::File);
        let call = place.node.executor.begin_with_input(Offer {
            folder: only.and(place.path.parent()).unwrap_or(&place.path),
            only: only.map(Path::new),
            excludes: &settings.excludes,
        });
        let entries = Incoming::new(&call).manifest().await?;
        let is_asked_for = |entry: &Entry| match only {
            Some(name) => entry.kind == Kind::File && entry.path == name,
            None => place.found == Found::Folder,
        };
        if let Some(other) = entries.iter().find(|entry| !is_asked_for(entry)) {
            let path = other.path.display();
            return Err(RemoteError::failed(format!("refusing `{path}`, which was not asked for")));
        }
        Ok(Self { place, root, call, entries })
    }

    fn compare(&self, settings: &CopyRules) -> Result<Changes<'_>> {
        Changes::find(&self.root, &self.entries, settings).map_err(|error| self.place.blame(&error))
    }

    async fn fetch(
        &self,
        mut changes: Changes<'_>,
        settings: &CopyRules,
        bar: &ProgressBar,
    ) -> Result<Summary> {
        let wanted: Vec<_> = changes.wanted.iter().map(|(_, entry)| *entry).collect();
        let route = format!("{} -> {}", self.place, self.root.display());
        let findings = std::mem::take(&mut changes.findings);
        let mut summary = Summary::new(route, &self.entries, &wanted, findings);
        if !settings.dry_run {
            bar.inc_length(summary.bytes);
            summary.missed =
                self.apply(&changes, bar).await.map_err(|error| self.place.blame(&error))?;
        }
        Ok(summary)
    }

    /// Returns the files that the node could not read.
    async fn apply(&self, changes: &Changes<'_>, bar: &ProgressBar) -> remote::Result<Vec<String>> {
        let files = || changes.wanted.iter().filter(|(_, entry)| entry.kind == Kind::File);
        let indices: Vec<_> = files().flat_map(|(index, _)| index.to_be_bytes()).collect();
        self.call.send(&manifest::block(&indices)).await;
        changes.prepare()?;
        let mut stream = Incoming::new(&self.call);
        for (_, entry) in files() {
            stream.save(&self.root.join(&entry.path), entry, bar).await?;
        }
        let Remarks { special, missed } = self.call.finish(|_, _| {}).await?;
        changes.complete()?;
        special.iter().for_each(manifest::warn_of_special);
        Ok(missed)
    }
}

/// A call's output as one stream.
struct Incoming<'a> {
    call: &'a Call<'a>,
    frame: Vec<u8>,
    position: usize,
}

impl<'a> Incoming<'a> {
    fn new(call: &'a Call<'a>) -> Self {
        Self { call, frame: Vec::new(), position: 0 }
    }

    /// Hands the next `length` bytes to `take`, piece by piece.
    async fn read(
        &mut self,
        mut length: u64,
        mut take: impl FnMut(&[u8]) -> remote::Result<()>,
    ) -> remote::Result<()> {
        while length > 0 {
            if self.position == self.frame.len() {
                let Reply::Output(_, frame) = self.call.next().await? else {
                    return Err(RemoteError::failed("the transfer was cut short"));
                };
                (self.frame, self.position) = (frame, 0);
            }
            let count = length.min((self.frame.len() - self.position) as u64);
            take(&self.frame[self.position..][..count as usize])?;
            self.position += count as usize;
            length -= count;
        }
        Ok(())
    }

    async fn array<const N: usize>(&mut self) -> remote::Result<[u8; N]> {
        let mut bytes = [0; N];
        let mut room = bytes.as_mut_slice();
        self.read(N as u64, |piece| Ok(room.write_all(piece)?)).await?;
        Ok(bytes)
    }

    async fn manifest(&mut self) -> remote::Result<Vec<Entry>> {
        let (length, mut bytes) = (u64::from_be_bytes(self.array().await?), Vec::new());
        if length > LONGEST_MANIFEST {
            return Err(RemoteError::failed("the folder holds too many files; pull it in parts"));
        }
        self.read(length, |piece| Ok(bytes.write_all(piece)?)).await?;
        manifest::decode(&bytes)
    }

    /// Replaces `path` in one step, and only with a whole file.
    async fn save(&mut self, path: &Path, entry: &Entry, bar: &ProgressBar) -> remote::Result<()> {
        let size = u64::from_be_bytes(self.array().await?);
        let time = i64::from_be_bytes(self.array().await?);
        let folder = path.parent().unwrap_or(path);
        let partial = tempfile::Builder::new()
            .prefix(PARTIAL)
            .tempfile_in(folder)
            .map_err(RemoteError::about_local(path))?;
        let mut file = partial.as_file();
        self.read(size, |piece| {
            bar.inc(piece.len() as u64);
            file.write_all(piece).map_err(RemoteError::about_local(path))
        })
        .await?;
        if self.array().await? != [1] {
            return Ok(());
        }
        file.set_permissions(permissions(entry)).map_err(RemoteError::about_local(path))?;
        rustix::fs::futimens(file, &timestamps(time))
            .map_err(|error| RemoteError::about_local(path)(error.into()))?;
        partial
            .persist(path)
            .map(drop)
            .map_err(|failure| RemoteError::about_local(path)(failure.error))
    }
}
