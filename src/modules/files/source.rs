//! What is copied: bytes, a file on the controller, or a file on the host.

use std::collections::HashMap;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use anyhow::{Context, Result, ensure};
use sha1::Digest;
use tokio::sync::OnceCell;

use crate::input::vault;
use crate::modules::{Content, Probe, Status};

/// A larger file is not hashed ahead of its task's turn.
const SMALL: u64 = 4 << 20;

pub struct Source {
    pub content: Content,
    /// `None` for a file on the controller, which is hashed only if that is needed.
    pub(super) known_sha1: Option<String>,
    /// For `mode: preserve`.
    pub permissions: Option<u32>,
    /// Came out of a vault, so no diff may show it.
    pub confidential: bool,
}

impl Source {
    pub fn bytes(bytes: Vec<u8>) -> Self {
        let known_sha1 = Some(hex::encode(sha1::Sha1::digest(&bytes)));
        Self { content: Content::Bytes(bytes), known_sha1, permissions: None, confidential: false }
    }

    pub async fn on_controller(host: &Probe, path: &Path, decrypt: bool) -> Result<Self> {
        let metadata = path.metadata().with_context(|| unreadable(path))?;
        ensure!(metadata.is_file(), "{} is not a regular file", path.display());
        let permissions = Some(metadata.mode() & 0o7777);
        if is_vault(path)? && decrypt {
            let plain = Self::bytes(host.task.loader.read(path)?);
            return Ok(Self { permissions, confidential: true, ..plain });
        }
        if metadata.len() > SMALL {
            host.in_turn()?;
        }
        let content = Content::ControllerFile(path.to_owned());
        Ok(Self { content, known_sha1: None, permissions, confidential: false })
    }

    /// `status` must have been asked for with a SHA-1 checksum.
    pub fn on_host(path: &str, status: &Status) -> Result<Self> {
        ensure!(status.checksum.is_some(), "Source {path} is not a readable file");
        Ok(Self {
            content: Content::HostFile(path.to_owned()),
            known_sha1: status.checksum.clone(),
            permissions: Some(status.permissions()),
            confidential: false,
        })
    }

    pub async fn sha1(&self) -> Result<String> {
        match &self.content {
            Content::ControllerFile(path) => checksum::<sha1::Sha1>(path).await,
            _ => self.known_sha1.clone().context("the source has no checksum"),
        }
    }

    pub async fn md5(&self, host: &Probe) -> Result<Option<String>> {
        Ok(match &self.content {
            Content::Bytes(bytes) => Some(hex::encode(md5::Md5::digest(bytes))),
            Content::ControllerFile(path) => Some(checksum::<md5::Md5>(path).await?),
            Content::HostFile(path) => {
                host.status_with_checksum(path, true, "md5").await?.and_then(|it| it.checksum)
            }
        })
    }
}

/// For a file that is sent without being compared first.
pub fn content_on_controller(host: &Probe, path: &Path, decrypt: bool) -> Result<Content> {
    Ok(match decrypt && is_vault(path)? {
        true => Content::Bytes(host.task.loader.read(path)?),
        false => Content::ControllerFile(path.to_owned()),
    })
}

pub fn unreadable(path: &Path) -> String {
    format!("cannot read {} on the controller", path.display())
}

pub fn is_vault(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(32).read_to_end(&mut start));
    read.with_context(|| unreadable(path))?;
    Ok(vault::is_sealed(&start))
}

/// Of a file on the controller. It is read once however many hosts ask, unless it changes.
pub async fn checksum<D: Digest + 'static>(path: &Path) -> Result<String> {
    type Key = (&'static str, PathBuf, [i128; 4]);
    static KNOWN: LazyLock<Mutex<HashMap<Key, Arc<OnceCell<String>>>>> =
        LazyLock::new(Mutex::default);

    let file = path.metadata().with_context(|| unreadable(path))?;
    // A change time is too coarse to tell two quick rewrites apart, and a tiny file costs nothing.
    if file.len() <= 4096 {
        return digest::<D>(path);
    }
    let stamp =
        [file.ino().into(), file.len().into(), file.ctime().into(), file.ctime_nsec().into()];
    let key = (std::any::type_name::<D>(), path.to_owned(), stamp);
    let cell = Arc::clone(crate::base::sync::lock(&KNOWN).entry(key).or_default());
    let path = path.to_owned();
    let compute = async || tokio::task::spawn_blocking(move || digest::<D>(&path)).await?;
    cell.get_or_try_init(compute).await.cloned()
}

fn digest<D: Digest>(path: &Path) -> Result<String> {
    let mut file = std::fs::File::open(path).with_context(|| unreadable(path))?;
    let (mut state, mut buffer) = (D::new(), vec![0; 1 << 16]);
    loop {
        match file.read(&mut buffer).with_context(|| unreadable(path))? {
            0 => return Ok(hex::encode(state.finalize())),
            length => state.update(&buffer[..length]),
        }
    }
}
