//! Sends the controller's files as a call's input. Tasks, a job's uploads and `push` all do so here.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::{CHUNK, Call, RemoteError, Result};

/// Packs files, and the bytes between them, into full chunks.
pub struct Sender<'a> {
    call: &'a Call<'a>,
    chunk: Vec<u8>,
    filled: usize,
}

impl<'a> Sender<'a> {
    pub fn new(call: &'a Call<'a>) -> Self {
        Self { call, chunk: vec![0; CHUNK], filled: 0 }
    }

    pub async fn add(&mut self, bytes: &[u8]) {
        self.stream(bytes, |_| {}).await.expect("memory can be read");
    }

    /// Sends all of `content`, and tells `on_progress` the length of each piece.
    pub async fn stream(
        &mut self,
        mut content: impl Read,
        mut on_progress: impl FnMut(u64),
    ) -> io::Result<()> {
        loop {
            if self.filled == CHUNK {
                self.flush().await;
            }
            match content.read(&mut self.chunk[self.filled..])? {
                0 => return Ok(()),
                length => {
                    self.filled += length;
                    on_progress(length as u64);
                }
            }
        }
    }

    pub async fn flush(&mut self) {
        self.call.send(&self.chunk[..self.filled]).await;
        self.filled = 0;
    }
}

/// A file that is being sent, and what it was like when it was opened.
pub struct OpenFile {
    pub file: File,
    pub status: Metadata,
}

impl OpenFile {
    pub fn new(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self { status: file.metadata()?, file })
    }

    /// What was read from a file that has changed may be a mix of two versions.
    pub fn check_unchanged(&self) -> io::Result<()> {
        let stamp = |status: &Metadata| (status.len(), status.mtime(), status.mtime_nsec());
        if self.status.is_file() && stamp(&self.file.metadata()?) != stamp(&self.status) {
            return Err(io::Error::other("it changed while it was read"));
        }
        Ok(())
    }
}

impl Call<'_> {
    /// Sends one file's content. After an error, drop the call, so that the host keeps its old file.
    pub async fn send_file(&self, path: &Path) -> Result<()> {
        let sending = async {
            let (source, mut sender) = (OpenFile::new(path)?, Sender::new(self));
            sender.stream(&source.file, |_| {}).await?;
            source.check_unchanged()?;
            sender.flush().await;
            Ok(())
        };
        sending.await.map_err(RemoteError::about_local(path))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_write_after_opening_is_noticed() {
        let mut written = tempfile::NamedTempFile::new().unwrap();
        let source = OpenFile::new(written.path()).unwrap();
        assert!(source.check_unchanged().is_ok());
        written.write_all(b"more").unwrap();
        assert!(source.check_unchanged().is_err());
    }
}
