//! Copies a folder: lists the source, then compares all of it with the host in one round trip.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::placing::Placing;
use super::source::{Source, unreadable};
use super::tree::{self, Tree};
use crate::map;
use crate::modules::support::{Mode, paths};
use crate::modules::{Change, Content, Plan, Probe, Status};

pub enum Item {
    /// With the permissions that a new one takes from its source, if any.
    Folder(Option<u32>),
    File(Source),
    Link(String),
}

/// By path below the folder, parents first. The first is the folder itself, with an empty path.
type Items = Vec<(String, Item)>;

pub async fn on_controller(
    host: &Probe,
    root: &Path,
    follow: bool,
    decrypt: bool,
) -> Result<Items> {
    host.in_turn()?;
    let mut items = Vec::new();
    let mut pending = vec![(String::new(), Vec::<PathBuf>::new())];
    while let Some((below, mut ancestors)) = pending.pop() {
        let path = root.join(&below);
        let real = path.canonicalize().ok();
        let dead_end = real.as_ref().is_none_or(|real| ancestors.contains(real));
        if !below.is_empty() && path.is_symlink() && (!follow || dead_end) {
            let target = path.read_link().with_context(|| unreadable(&path))?;
            items.push((below, Item::Link(target.to_string_lossy().into_owned())));
        } else if path.is_dir() {
            ancestors.extend(real);
            let names = names_in(&path)?.into_iter().rev();
            pending.extend(names.map(|name| (paths::join(&below, &name), ancestors.clone())));
            items.push((below, Item::Folder(None)));
        } else {
            items.push((below, Item::File(Source::on_controller(host, &path, decrypt).await?)));
        }
    }
    Ok(items)
}

/// The sorted names in a folder on the controller.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in folder.read_dir().with_context(|| unreadable(folder))? {
        let entry = entry.with_context(|| unreadable(folder))?;
        let name = entry.file_name().into_string().ok();
        names.push(name.with_context(|| format!("the name {:?} is not UTF-8", entry.path()))?);
    }
    names.sort();
    Ok(names)
}

pub async fn on_host(host: &Probe, root: &str, status: &Status, follow: bool) -> Result<Items> {
    let entries = Tree::walk(host, root, None, follow).await?.complete()?;
    let location = |(below, status): &(String, Status)| match follow {
        true => status.real_path.clone(),
        false => paths::join(root, below),
    };
    let locations: Vec<_> = entries.iter().map(location).collect();
    let hashed = tree::statuses(host, &locations, Some("sha1")).await?;
    let mut items = vec![(String::new(), Item::Folder(Some(status.permissions())))];
    for (((below, listed), location), status) in entries.into_iter().zip(locations).zip(hashed) {
        let status = status.unwrap_or(listed);
        let item = match &status.link_target {
            Some(target) => Item::Link(target.clone()),
            None if status.is_directory() => Item::Folder(Some(status.permissions())),
            None => Item::File(Source::on_host(&location, &status)?),
        };
        items.push((below, item));
    }
    Ok(items)
}

/// `name` is the source folder's, or empty if only its content is wanted.
pub async fn plan<'a>(
    host: &Probe,
    placing: &Placing,
    name: &str,
    items: Items,
) -> Result<Plan<'a>> {
    let dest = host.path(&placing.dest).await?;
    let root = paths::join(&dest, name);
    let targets: Vec<_> = items.iter().map(|(below, _)| paths::join(&root, below)).collect();
    let found = tree::statuses(host, &targets, placing.comparison()).await?;

    let mut plan = Plan::new();
    for (((_, item), path), old) in items.into_iter().zip(targets).zip(found) {
        match item {
            Item::Folder(permissions) => {
                plan.changes.extend(folder(host, placing, path, old, permissions).await?);
            }
            Item::File(source) => {
                let (path, old) = placing.through_link(host, path, old).await?;
                // Within a host, files keep their permissions unless others are given.
                let keeps = matches!(source.content, Content::HostFile(_));
                let permissions = source.permissions.filter(|_| keeps);
                let mut put = placing.put(host, &path, old.as_ref(), source).await?;
                if let Some(Change::Write(write)) = put.changes.first_mut() {
                    write.attributes.mode = write.attributes.mode.or(permissions);
                }
                plan.append(put);
            }
            Item::Link(target) => {
                let stays =
                    |old: Status| !placing.forces() || old.link_target == Some(target.clone());
                if !old.is_some_and(stays) {
                    if placing.forces() {
                        host.overwrites(&path);
                    }
                    let owning = placing.saving.attributes.own_link(&path);
                    plan.changes.extend(
                        [Change::Link { path, target, hard: false }].into_iter().chain(owning),
                    );
                }
            }
        }
    }
    Ok(plan.with(map! { "dest" => format!("{}/", dest.trim_end_matches('/')) }))
}

async fn folder(
    host: &Probe,
    placing: &Placing,
    path: String,
    old: Option<Status>,
    permissions: Option<u32>,
) -> Result<Vec<Change>> {
    let mut attributes = placing.folder_attributes();
    let Some(old) = old else {
        attributes.mode = attributes.mode.or(permissions.map(Mode::Exact));
        let attributes = attributes.for_new_directory(host).await?;
        return Ok(vec![Change::MakeDirectory { path, attributes }]);
    };
    ensure!(old.is_directory() || old.is_link(), "{path} exists and is not a folder");
    // Only a copy within a host gives its owner to the folders that are there already.
    if permissions.is_none() {
        return Ok(Vec::new());
    }
    attributes.mode = None;
    attributes.changes(host, &path, &old).await
}
