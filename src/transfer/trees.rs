//! Frozen folders. A tree is a list of files with their hashes. A node stores it under the list's
//! digest, and is sent only the files that none of its other trees has.

use std::io::Read as _;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::manifest::Kind;
use super::{TREES, progress};
use crate::base::diagnostic::Diagnostic;
use crate::nodes::{Node, Result, join};
use crate::remote::files::Read;
use crate::remote::{self, CHUNK, Call, RemoteError, Reply, Sender};
use crate::request;

request! {
    Load<'a> = TREES.load(tree: &'a str) -> Option<Vec<Item>>;
    Describe<'a> = TREES.describe(folder: &'a str, paths: &'a [String]) -> Vec<Item>;
    /// Sends the indices of the files that it wants, and takes their bytes as input.
    Receive<'a> = TREES.receive(tree: &'a str, items: &'a [Item], nearby: Option<&'a str>) -> ();
    pub RemoveCopy<'a> = TREES.remove_copy(copy: &'a str, tree: &'a str) -> ();
    /// A tree that is neither `kept` nor `released` stays for an hour after its last use.
    pub Prune<'a> = TREES.prune(store: &'a str, kept: &'a [&'a str], released: &'a [&'a str]) -> ();
}

#[derive(Debug, Deserialize, Serialize)]
pub(super) struct Item {
    pub path: String,
    /// As `stat` gives it, with the kind.
    pub mode: u32,
    pub size: u64,
    /// A file's SHA-256, or where a link leads.
    pub content: String,
}

/// The folder that has a tree's files now.
#[derive(Clone)]
pub enum Origin {
    Controller(PathBuf),
    Node(Box<Node>, String),
}

pub struct Tree {
    pub digest: String,
    items: Vec<Item>,
    origin: Origin,
}

/// What had to cross the network.
#[derive(Clone, Copy, Default)]
pub struct Sent {
    pub files: usize,
    pub bytes: u64,
}

impl Item {
    /// Reads a file of the controller.
    pub fn of_file(root: &Path, path: String) -> std::result::Result<Self, Diagnostic> {
        let name = root.join(&path);
        let read = || {
            let (mut file, mut buffer) = (std::fs::File::open(&name)?, vec![0; CHUNK]);
            let mode = std::os::unix::fs::MetadataExt::mode(&file.metadata()?);
            let (mut hash, mut size) = (Sha256::new(), 0);
            while let length @ 1.. = file.read(&mut buffer)? {
                hash.update(&buffer[..length]);
                size += length as u64;
            }
            Ok(Self { path, mode, size, content: hex::encode(hash.finalize()) })
        };
        read().map_err(|why: std::io::Error| {
            Diagnostic::new(format!("cannot read {}: {why}", name.display()))
        })
    }
}

impl Origin {
    /// A small file's text.
    pub async fn text_of(&self, path: &str) -> Result<String> {
        let mut bytes = Vec::new();
        match self {
            Self::Controller(root) => {
                let (name, about) = (root.join(path), RemoteError::about_local);
                bytes = std::fs::read(&name)
                    .map_err(|why| Diagnostic::new(about(&name)(why).to_string()))?;
            }
            Self::Node(node, folder) => {
                let call = node.executor.begin(Read { path: &join(folder, path) });
                node.within(crate::nodes::PATIENCE, call.finish(|_, data| bytes.extend(data)))
                    .await?;
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    async fn send(
        &self,
        item: &Item,
        sender: &mut Sender<'_>,
        bar: &indicatif::ProgressBar,
    ) -> remote::Result<()> {
        let mut left = item.size;
        match self {
            Self::Controller(root) => {
                let name = root.join(&item.path);
                let mut file =
                    std::fs::File::open(&name).map_err(RemoteError::about_local(&name))?.take(left);
                sender
                    .stream(&mut file, |length| bar.inc(length))
                    .await
                    .map_err(RemoteError::about_local(&name))?;
                left = file.limit();
            }
            Self::Node(node, folder) => {
                let call = node.executor.begin(Read { path: &join(folder, &item.path) });
                let failed = |why| {
                    RemoteError::failed(format!(
                        "cannot get {} from {}: {why}",
                        item.path,
                        node.name()
                    ))
                };
                while let Reply::Output(_, data) = call.next().await.map_err(failed)? {
                    let length = left.min(data.len() as u64);
                    sender.add(&data[..length as usize]).await;
                    bar.inc(length);
                    left -= length;
                }
            }
        }
        match left {
            0 => Ok(()),
            _ => Err(RemoteError::failed(format!("{} changed while it was sent", item.path))),
        }
    }
}

impl Tree {
    pub(super) fn new(mut items: Vec<Item>, origin: Origin) -> Self {
        items.sort_by(|a, b| a.path.cmp(&b.path));
        let digest = hex::encode(&Sha256::digest(serde_json::json!(items).to_string())[..10]);
        Self { digest, items, origin }
    }

    /// Of these files, which must exist.
    pub async fn of_files(origin: &Origin, paths: &[String]) -> Result<Self> {
        let items = match origin {
            Origin::Controller(root) => {
                let (root, paths) = (root.clone(), paths.to_vec());
                super::off_thread(move || {
                    paths.into_iter().map(|path| Item::of_file(&root, path)).collect()
                })
                .await?
            }
            Origin::Node(node, folder) => {
                let asking = node.executor.ask(Describe { folder, paths });
                asking.await.map_err(|error| node.login.blame(&error))?
            }
        };
        Ok(Self::new(items, origin.clone()))
    }

    /// The one that a node has stored in the folder `tree`.
    pub async fn stored(node: &Node, tree: &str) -> Result<Option<Self>> {
        let origin = || Origin::Node(Box::new(node.clone()), tree.to_owned());
        Ok(node.ask(Load { tree }).await?.map(|items| Self::new(items, origin())))
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.kind_of(Path::new(path)) == Some(Kind::File)
    }

    /// Whether it has this path, or a link that may lead there.
    pub fn may_have(&self, path: &str) -> bool {
        let mut ways = Path::new(path).ancestors();
        self.kind_of(Path::new(path)).is_some()
            || ways.any(|it| self.kind_of(it) == Some(Kind::Link))
    }

    fn kind_of(&self, path: &Path) -> Option<Kind> {
        let plain = PathBuf::from_iter(path.components().filter(|part| *part != Component::CurDir));
        let found =
            self.items.binary_search_by(|item| item.path.as_str().cmp(&plain.to_string_lossy()));
        Kind::of(self.items[found.ok()?].mode)
    }

    pub fn files(&self) -> usize {
        self.items.iter().filter(|item| Kind::of(item.mode) != Some(Kind::Folder)).count()
    }

    /// Makes `folder` on a node this tree, checked by hash.
    pub async fn store(&self, node: &Node, folder: &str) -> Result<Sent> {
        // A node that sees the same workspace as the origin copies from there.
        let (nearby, is_origin) = match &self.origin {
            Origin::Controller(_) => (None, false),
            Origin::Node(origin, folder) => (Some(folder.as_str()), origin.name() == node.name()),
        };
        let call =
            node.executor.begin_with_input(Receive { tree: folder, items: &self.items, nearby });
        let storing = async {
            let wanted = self.hear(&call).await?;
            if let Some(item) = wanted.first().filter(|_| is_origin) {
                let path = join(nearby.unwrap_or_default(), &item.path);
                return Err(RemoteError::failed(format!("{path} is gone, or has changed")));
            }
            let (bar, bytes) = (progress::bar(), wanted.iter().map(|item| item.size).sum());
            bar.set_length(bytes);
            let feed = async {
                let mut sender = Sender::new(&call);
                for item in &wanted {
                    self.origin.send(item, &mut sender, &bar).await?;
                }
                sender.flush().await;
                Ok(())
            };
            call.finish_feeding(feed, |_, _| {}).await?;
            Ok(Sent { files: wanted.len(), bytes })
        };
        storing.await.map_err(|error| node.login.blame(&error))
    }

    async fn hear(&self, call: &Call<'_>) -> remote::Result<Vec<&Item>> {
        let indices: Option<Vec<usize>> = match call.next().await? {
            Reply::Output(_, indices) => serde_json::from_slice(&indices).ok(),
            Reply::Done(_) => None,
        };
        let is_file = |item: &&Item| Kind::of(item.mode) == Some(Kind::File);
        (indices
            .and_then(|all| all.into_iter().map(|it| self.items.get(it).filter(is_file)).collect()))
        .ok_or_else(|| RemoteError::failed("the host's reply is malformed"))
    }
}
