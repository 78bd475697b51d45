//! Filters for paths, after Python's `os.path`.

use std::path::Path;

use super::Table;
use crate::template::Val;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::python::{self, Python};

pub const FILTERS: Table = &[
    ("basename", |path, _| Ok(split(path.string()?, &['/']).1.into())),
    ("dirname", |path, _| Ok(split(path.string()?, &['/']).0.into())),
    ("win_basename", |path, _| Ok(split(split_drive(path.string()?).1, &['/', '\\']).1.into())),
    ("win_dirname", |path, _| {
        let (drive, rest) = split_drive(path.string()?);
        Ok([drive, split(rest, &['/', '\\']).0].concat().into())
    }),
    ("win_splitdrive", |path, _| Ok(python::list(<[&str; 2]>::from(split_drive(path.string()?))))),
    ("splitext", |path, _| Ok(python::list(split_extension(path.string()?)))),
    ("expanduser", |path, _| Ok(expand_user(path.string()?).into())),
    ("expandvars", |path, _| Ok(expand_variables(path.string()?).into())),
    ("normpath", |path, _| Ok(normalize(path.string()?).into())),
    ("realpath", |path, _| Ok(real(Path::new(&absolute(path.string()?)?)).into())),
    ("relpath", relative),
    ("path_join", join),
    ("commonpath", common),
    ("fileglob", |pattern, _| Ok(python::list(matching_files(pattern.string()?)?))),
];

fn split<'a>(path: &'a str, separators: &[char]) -> (&'a str, &'a str) {
    let (folder, name) = path.split_at(path.rfind(separators).map_or(0, |index| index + 1));
    let trimmed = folder.trim_end_matches(separators);
    (if trimmed.is_empty() { folder } else { trimmed }, name)
}

fn split_drive(path: &str) -> (&str, &str) {
    match path.strip_prefix("\\\\") {
        Some(share) => path
            .split_at(share.match_indices('\\').nth(1).map_or(path.len(), |(index, _)| index + 2)),
        None => path.split_at(if path.get(1..2) == Some(":") { 2 } else { 0 }),
    }
}

fn split_extension(path: &str) -> [&str; 2] {
    let name = split(path, &['/']).1.trim_start_matches('.');
    path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot)).into()
}

/// The fields of the first entry of the controller's `/etc/passwd` that is `wanted`.
pub fn account(wanted: impl Fn(&[String]) -> bool) -> Option<Vec<String>> {
    let accounts = std::fs::read_to_string("/etc/passwd").ok()?;
    let mut accounts =
        accounts.lines().map(|line| line.split(':').map(str::to_owned).collect::<Vec<_>>());
    accounts.find(|fields| fields.len() == 7 && wanted(fields))
}

pub fn expand_user(path: &str) -> String {
    let Some(rest) = path.strip_prefix('~') else { return path.to_owned() };
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match user {
        "" => crate::input::text::home().map(|home| home.to_string_lossy().into_owned()),
        _ => account(|fields| fields[0] == user).map(|fields| fields[5].clone()),
    };
    home.map_or_else(|| path.to_owned(), |home| home + rest)
}

fn expand_variables(text: &str) -> String {
    let mut parts = text.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end =
            part.find(|character: char| !character.is_ascii_alphanumeric() && character != '_');
        let braced = part.strip_prefix('{').and_then(|name| name.split_once('}'));
        let (name, rest) = braced.unwrap_or(part.split_at(end.unwrap_or(part.len())));
        expanded += &std::env::var(name).map_or_else(|_| format!("${part}"), |value| value + rest);
    }
    expanded
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty() && *part != ".")
}

fn normalize(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut kept = Vec::new();
    for part in parts(path) {
        match kept.last() {
            Some(last) if part == ".." && *last != ".." => drop(kept.pop()),
            None if part == ".." && !root.is_empty() => {}
            _ => kept.push(part),
        }
    }
    if root.is_empty() && kept.is_empty() { ".".into() } else { root.to_owned() + &kept.join("/") }
}

fn absolute(path: &str) -> Result<String> {
    let folder = std::env::current_dir().map_err(TemplateError::new)?;
    Ok(folder.join(path).to_string_lossy().into_owned())
}

/// Resolves the links in as much of the path as exists.
fn real(path: &Path) -> String {
    let resolved = path
        .ancestors()
        .find_map(|known| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?)));
    normalize(&resolved.as_deref().unwrap_or(path).to_string_lossy())
}

fn relative(path: &Val, given: &mut Arguments) -> Result<Val> {
    let path = normalize(&absolute(path.string()?)?);
    let start = normalize(&absolute(&given.text_or("start", ".")?)?);
    let shared = parts(&path).zip(parts(&start)).take_while(|(a, b)| a == b).count();
    let steps: Vec<_> =
        parts(&start).skip(shared).map(|_| "..").chain(parts(&path).skip(shared)).collect();
    Ok(normalize(&steps.join("/")).into())
}

fn join(pieces: &Val, _: &mut Arguments) -> Result<Val> {
    let mut path = std::path::PathBuf::new();
    for piece in pieces.one_or_many()? {
        path.push(piece.string()?);
    }
    Ok(path.to_string_lossy().into_owned().into())
}

fn common(paths: &Val, _: &mut Arguments) -> Result<Val> {
    let paths = paths.items()?.iter().map(Python::text).collect::<Result<Vec<_>>>()?;
    let Some(first) = paths.first() else { fail!("the list is empty") };
    if paths.iter().any(|path| path.starts_with('/') != first.starts_with('/')) {
        fail!("absolute and relative paths are mixed");
    }
    let shared =
        paths.iter().map(|path| parts(path).zip(parts(first)).take_while(|(a, b)| a == b).count());
    let shared: Vec<_> = parts(first).take(shared.min().unwrap_or_default()).collect();
    Ok(format!("{}{}", if first.starts_with('/') { "/" } else { "" }, shared.join("/")).into())
}

/// In order of name, where Ansible gives the order of the directory.
pub fn matching_files(pattern: &str) -> Result<Vec<String>> {
    let mut pattern = pattern.to_owned();
    while pattern.contains("**") {
        pattern = pattern.replace("**", "*");
    }
    // The crate's own option for this also hides a file whose dot the pattern spells out.
    let wants_hidden = split(&pattern, &['/']).1.starts_with('.');
    let paths =
        glob::glob(&pattern).map_err(TemplateError::new)?.flatten().filter(|path| path.is_file());
    let paths = paths.map(|path| path.to_string_lossy().into_owned());
    Ok(paths.filter(|path| wants_hidden || !split(path, &['/']).1.starts_with('.')).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_normalised_as_python_does() {
        let paths = ["", "a/./b/../", "../a/../..", "/../a", "//a", "///a//b"];
        assert_eq!(paths.map(normalize), [".", "a", "../..", "/a", "//a", "/a/b"]);
    }
}
