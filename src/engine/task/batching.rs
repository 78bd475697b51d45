//! Sends a run of plain writes, as a copy of a folder plans them, in one call.

use std::borrow::Cow;
use std::io::Read;

use anyhow::Result;

use crate::base::effects::Effect;
use crate::base::waiting;
use crate::modules::{Change, Content, Probe, Sightings, Write};
use crate::remote::files::{Attributes, WriteAll};
use crate::remote::{self, OpenFile, RemoteError, Sender};

/// For fewer, syncing each file is quicker than syncing the file system.
pub const FEWEST: usize = 8;
/// These bound the room that new files take beside the old ones.
const MOST: usize = 2000;
const LARGEST_FILE: u64 = 128 << 10;

/// A folder if it has no content.
pub struct Plain<'a> {
    path: &'a str,
    attributes: &'a Attributes,
    content: Option<&'a Content>,
}

/// The first of `changes` that need no check of their own, if they are enough for a batch.
pub fn leading<'a>(changes: &'a [Change], sightings: &Sightings) -> Option<Vec<Plain<'a>>> {
    let is_small = |content: &Content| match content {
        Content::Bytes(bytes) => bytes.len() as u64 <= LARGEST_FILE,
        Content::ControllerFile(path) => path.metadata().is_ok_and(|it| it.len() <= LARGEST_FILE),
        Content::HostFile(_) => false,
    };
    let plain = |change: &'a Change| match change {
        Change::MakeDirectory { path, attributes } => {
            Some(Plain { path, attributes, content: None })
        }
        Change::Write(Write {
            path,
            content,
            attributes,
            validate: None,
            backup: None,
            unsafe_writes: false,
        }) if sightings.expected(path).is_none() && is_small(content) => {
            Some(Plain { path, attributes, content: Some(content) })
        }
        _ => None,
    };
    let batch = (changes.len() >= FEWEST).then(|| changes.iter().take(MOST).map_while(plain));
    batch.map(Vec::from_iter).filter(|batch| batch.len() >= FEWEST)
}

pub async fn write(batch: &[Plain<'_>], probe: &Probe) -> Result<()> {
    anyhow::ensure!(!waiting::is_abandoned(), "the task was stopped");
    let (_effect, executor) = (Effect::begin(), probe.executor().await?);
    let entries = batch.iter().map(|it| (it.path, it.content.is_none(), it.attributes)).collect();
    let call = executor.begin_with_input(WriteAll { entries });
    let feed = async {
        let mut sender = Sender::new(&call);
        for content in batch.iter().filter_map(|it| it.content) {
            let bytes = bytes_of(content)?;
            sender.add(&(bytes.len() as u64).to_be_bytes()).await;
            sender.add(&bytes).await;
        }
        sender.flush().await;
        Ok(())
    };
    Ok(call.finish_feeding(feed, |_, _| {}).await?)
}

fn bytes_of(content: &Content) -> remote::Result<Cow<'_, [u8]>> {
    match content {
        Content::Bytes(bytes) => Ok(bytes.into()),
        Content::ControllerFile(path) => {
            let read = || {
                let (mut source, mut bytes) = (OpenFile::new(path)?, Vec::new());
                source.file.read_to_end(&mut bytes)?;
                source.check_unchanged().map(|()| bytes.into())
            };
            read().map_err(RemoteError::about_local(path))
        }
        Content::HostFile(path) => Err(RemoteError::failed(format!("{path} is on the host"))),
    }
}
