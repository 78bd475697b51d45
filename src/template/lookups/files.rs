//! The lookups that find and read files on the controller.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Table, each};
use crate::input::text;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError};
use crate::template::filters::{lists, paths};
use crate::template::python::{self, Python};
use crate::template::{FileOptions, Templar, Val, limits};

pub const LOOKUPS: Table = &[
    ("file", |templar, terms, options| {
        let (strip_start, strip_end) =
            (options.switch_or("lstrip", false)?, options.switch_or("rstrip", true)?);
        each(&terms, |name| {
            let text = read(templar, name)?;
            let text = if strip_start { text.trim_start() } else { &text };
            Ok(if strip_end { text.trim_end() } else { text }.into())
        })
    }),
    ("unvault", |templar, terms, _| each(&terms, |name| Ok(read(templar, name)?.into()))),
    ("fileglob", glob),
    ("first_found", first_found),
    ("template", template),
];

pub fn read(templar: &Templar, name: &str) -> Result<String> {
    let path = templar.find("files", name)?;
    let mut bytes = Vec::new();
    File::open(&path)
        .and_then(|file| file.take(limits::MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| text::unreadable(&path, &error))?;
    limits::check_text(bytes.len())?;
    limits::parse(bytes.len() / 4)?;
    python::utf8(templar.loader.unseal(&path, bytes)?)
}

fn absolute(path: &Path) -> Result<String> {
    Ok(std::path::absolute(path).map_err(TemplateError::new)?.to_string_lossy().into_owned())
}

fn glob(templar: &Templar, terms: Vec<Val>, _: &mut Arguments) -> Result<Vec<Val>> {
    let mut found = Vec::new();
    for term in lists::flatten(terms, 1, false)? {
        let pattern = term.string()?;
        let (folder, name) = pattern.split_at(pattern.rfind('/').map_or(0, |slash| slash + 1));
        for folder in templar.candidates("files", folder).iter().filter(|folder| folder.is_dir()) {
            let folder = glob::Pattern::escape(absolute(folder)?.trim_end_matches('/'));
            let files = paths::matching_files(&format!("{folder}/{name}"))?;
            found.extend(files.iter().map(|file| file.as_str().into()));
            if !files.is_empty() {
                break;
            }
        }
    }
    Ok(found)
}

/// What `first_found` tries, in order.
struct Search {
    names: Vec<PathBuf>,
    folders: Vec<String>,
    skip: bool,
}

impl Search {
    /// Leaves out what is undefined, so that names can use facts that a host lacks.
    fn words(given: Option<Val>, separators: &[char]) -> Result<Vec<String>> {
        let mut words = Vec::new();
        for item in lists::flatten(given.into_iter().collect(), i64::MAX, true)? {
            if item.is_defined()? && !item.is_omit() {
                words.extend(item.string()?.split(separators).map(str::to_owned));
            }
        }
        Ok(words)
    }

    fn configure(&mut self, options: &mut Arguments) -> Result<()> {
        self.skip = options.switch_or("skip", self.skip)?;
        if let Some(folders) = options.optional("paths") {
            self.folders = Self::words(Some(folders), &[',', ':', ';'])?;
        }
        self.add(options.optional("files"))?;
        options.finish()
    }

    fn add(&mut self, files: Option<Val>) -> Result<()> {
        let files = Self::words(files, &[',', ';'])?;
        let folders = if self.folders.is_empty() { &[String::new()] } else { &self.folders[..] };
        self.names.extend(
            folders
                .iter()
                .flat_map(|folder| files.iter().map(move |file| Path::new(folder).join(file))),
        );
        Ok(())
    }
}

fn first_found(templar: &Templar, terms: Vec<Val>, options: &mut Arguments) -> Result<Vec<Val>> {
    let mut search = Search { names: Vec::new(), folders: Vec::new(), skip: false };
    search.configure(options)?;
    if !terms.is_empty() {
        search.names.clear();
    }
    for term in lists::flatten(terms, i64::MAX, true)? {
        match term.as_dict() {
            Some(options) => search.configure(&mut Arguments::named(options.entries()))?,
            None => search.add(Some(term))?,
        }
    }
    let names: Vec<_> = search
        .names
        .iter()
        .map(|name| name.to_string_lossy())
        .filter(|name| !name.is_empty())
        .collect();
    match names.iter().find_map(|name| templar.find(templar.lookup_subfolder, name).ok()) {
        Some(path) => Ok(vec![absolute(&path)?.into()]),
        None if search.skip => Ok(Vec::new()),
        None => Err(TemplateError::new(format!("no file was found among: {}", names.join(", ")))
            .hint("add `skip: true` if that is fine")),
    }
}

fn template(templar: &Templar, terms: Vec<Val>, given: &mut Arguments) -> Result<Vec<Val>> {
    let mut options = FileOptions::default();
    options.trim_blocks = given.switch_or("trim_blocks", options.trim_blocks)?;
    options.lstrip_blocks = given.switch_or("lstrip_blocks", options.lstrip_blocks)?;
    for (name, delimiter) in options.delimiters() {
        *delimiter = given.text_or(name, delimiter)?;
    }
    if let Some(variables) = given.optional("template_vars") {
        options.variables = variables
            .export()?
            .as_map()
            .cloned()
            .ok_or_else(|| variables.mismatch("a dictionary"))?;
    }
    // Ansible still accepts these two, and they no longer have an effect there either.
    given.keyword("convert_data");
    given.keyword("jinja2_native");
    each(&terms, |name| {
        let result = templar.run_file(&templar.find("templates", name)?, &options)?;
        Ok(if result.is_none() { "".into() } else { result })
    })
}
