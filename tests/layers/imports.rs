//! Finds which folders of `src/` each Rust and Python file imports. Unit tests may import any.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use regex::Regex;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    /// From `src/`.
    pub file: PathBuf,
    pub from: String,
    /// A folder, or `clap`.
    pub to: String,
}

/// Each file's path from `src/`, and its text.
pub struct Sources(Vec<(PathBuf, String)>);

impl Sources {
    pub fn read(root: &Path) -> Self {
        let is_exempt = |path: &Path| {
            ["lib.rs", "main.rs"].iter().any(|name| path == root.join(name))
                || ["testing.rs", "tests.rs"].iter().any(|name| path.ends_with(name))
        };
        let prefix = glob::Pattern::escape(root.to_str().unwrap());
        let find = |extension| glob::glob(&format!("{prefix}/**/*.{extension}")).unwrap();
        let paths = find("rs").chain(find("py")).map(Result::unwrap).filter(|it| !is_exempt(it));
        let read = |path: PathBuf| {
            (path.strip_prefix(root).unwrap().to_owned(), std::fs::read_to_string(&path).unwrap())
        };
        Self(paths.map(read).collect())
    }

    pub fn folders(&self) -> BTreeSet<String> {
        self.0.iter().map(|(file, _)| folder_of(file)).collect()
    }

    pub fn imports(&self) -> BTreeSet<Import> {
        let owners = self.owners();
        let python_import = Regex::new(r"(?m)^ *(?:from|import) (distgl_\w+)").unwrap();
        let mut imports = BTreeSet::new();
        for (file, text) in &self.0 {
            let names = match is_python(file) {
                true => {
                    python_import.captures_iter(text).map(|found| found[1].to_owned()).collect()
                }
                false => {
                    let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
                    names_from_root(text.parse().unwrap(), depth)
                }
            };
            let import =
                |to: &String| Import { file: file.clone(), from: folder_of(file), to: to.clone() };
            imports.extend(names.iter().filter_map(|name| owners.get(name)).map(import));
        }
        imports
    }

    /// What each name that can be imported belongs to: folders, exported macros, scripts and clap.
    fn owners(&self) -> HashMap<String, String> {
        let exported = Regex::new(r"#\[macro_export\]\s+macro_rules! (\w+)").unwrap();
        let mut owners = HashMap::from([("clap".to_owned(), "clap".to_owned())]);
        for (file, text) in &self.0 {
            let script = is_python(file).then(|| file.file_stem().unwrap().display().to_string());
            let macros = exported.captures_iter(text).map(|found| found[1].to_owned());
            let names = macros.chain(script.filter(|name| name.starts_with("distgl_")));
            owners.extend(names.chain([folder_of(file)]).map(|name| (name, folder_of(file))));
        }
        owners
    }
}

fn folder_of(file: &Path) -> String {
    file.iter().next().unwrap().display().to_string()
}

fn is_python(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "py")
}

/// The first name of each path that starts at the crate's root, which is `depth` modules up.
fn names_from_root(code: TokenStream, depth: usize) -> Vec<String> {
    let tokens: Vec<_> = code.into_iter().filter(|token| !is_mark(token, ':')).collect();
    let (mut names, mut supers) = (Vec::new(), 0);
    let mut rest = tokens.iter().peekable();
    while let Some(token) = rest.next() {
        supers =
            if matches!(token, TokenTree::Ident(word) if word == "super") { supers + 1 } else { 0 };
        match token {
            TokenTree::Ident(word) if word == "crate" || supers == depth => {
                names.extend(rest.peek().into_iter().flat_map(|next| first_names(next)));
            }
            TokenTree::Ident(word) if word.to_string().starts_with("clap") => {
                names.push("clap".to_owned());
            }
            TokenTree::Group(group) if group.to_string().replace(' ', "") == "[cfg(test)]" => {
                rest.find(|token| is_mark(token, ';') || is_block(token));
            }
            TokenTree::Group(group) => names.extend(names_from_root(group.stream(), depth)),
            _ => {}
        }
    }
    names
}

/// `a` of `a::b`, and `a` and `c` of `{a::b, c}`.
fn first_names(token: &TokenTree) -> Vec<String> {
    let TokenTree::Group(group) = token else { return vec![token.to_string()] };
    let tokens: Vec<_> = group.stream().into_iter().collect();
    let paths = tokens.split(|token| is_mark(token, ','));
    paths.filter_map(|path| Some(path.first()?.to_string())).collect()
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(found) if found.as_char() == mark)
}

fn is_block(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}
