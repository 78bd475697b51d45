//! The lookups that read one value from an INI, properties or CSV file.

use super::{Table, files, settings};
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::pattern::{self, Flags};
use crate::template::python::{self, Python};
use crate::template::{Templar, Val};

pub const LOOKUPS: Table = &[
    ("ini", |templar, terms, options| for_keys(templar, terms, options, ini)),
    ("csvfile", |templar, terms, options| for_keys(templar, terms, options, csv)),
];

type Reader = fn(&Templar, &str, &mut Arguments) -> Result<Vec<Val>>;

fn for_keys(
    templar: &Templar,
    terms: Vec<Val>,
    options: &mut Arguments,
    read: Reader,
) -> Result<Vec<Val>> {
    let options = std::mem::take(options);
    let mut values = Vec::new();
    for term in terms {
        let (key, mut settings) = settings(&term.text()?, &options)?;
        values.extend(read(templar, &key, &mut settings)?);
        settings.finish()?;
    }
    Ok(values)
}

fn ini(templar: &Templar, key: &str, settings: &mut Arguments) -> Result<Vec<Val>> {
    let text = files::read(templar, &settings.text_or("file", "ansible.ini")?)?;
    let section = settings.text_or("section", "global")?;
    let is_properties = settings.text_or("type", "ini")? == "properties";
    let default = settings.next("default").unwrap_or("".into());
    let case_sensitive = settings.switch_or("case_sensitive", false)?;
    let fold = |name: &str| if case_sensitive { name.to_owned() } else { name.to_lowercase() };

    let mut entries = indexmap::IndexMap::<String, String>::new();
    let (mut current, mut has_section) =
        (if is_properties { section.as_str() } else { "" }, is_properties);
    let mut previous: Option<(String, usize)> = None;
    for line in text.trim_start_matches('\u{feff}').lines() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        let continued = previous
            .as_ref()
            .filter(|(_, outer)| indent > *outer)
            .and_then(|(name, _)| entries.get_mut(name));
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        } else if let Some(value) = continued {
            value.extend(["\n", content]);
        } else if let Some((name, _)) =
            content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']'))
        {
            (current, previous, has_section) = (name, None, has_section || name == section);
        } else if current == section || current == "DEFAULT" {
            let (name, value) = content.split_once(['=', ':']).unwrap_or((content, ""));
            let name = fold(name.trim());
            previous = (current == section || !entries.contains_key(&name))
                .then(|| (name.clone(), indent));
            entries.extend(previous.as_ref().map(|_| (name, value.trim().to_owned())));
        }
    }
    if !has_section && section != "DEFAULT" {
        fail!("the file has no section `{section}`");
    }
    if !settings.switch_or("re", false)? {
        return Ok(vec![entries.swap_remove(&fold(key)).map_or(default, Val::from)]);
    }
    let regex = pattern::compile(key, Flags::NONE)?;
    let matching = entries.into_iter().filter_map(|(name, value)| {
        regex.match_start(&name).map(|found| found.map(|_| value.into())).transpose()
    });
    Ok(matching.collect::<std::result::Result<_, _>>()?)
}

fn csv(templar: &Templar, key: &str, settings: &mut Arguments) -> Result<Vec<Val>> {
    let text = files::read(templar, &settings.text_or("file", "ansible.csv")?)?;
    let delimiter = match settings.text_or("delimiter", "TAB")?.as_bytes() {
        b"TAB" => b'\t',
        [single] => *single,
        _ => fail!("`delimiter` must be one character, or TAB"),
    };
    let (column, key_column) =
        (settings.setting("col")?.unwrap_or(1), settings.setting("keycol")?.unwrap_or(0));
    let default = settings.optional("default");
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    for row in reader.records() {
        let row = row.map_err(TemplateError::new)?;
        if row.get(key_column) == Some(key) {
            let cell = row.get(column).ok_or_else(|| {
                TemplateError::new(format!("the row of `{key}` has no column {column}"))
            })?;
            return Ok(vec![cell.into()]);
        }
    }
    default.unwrap_or(python::list::<Val>([])).one_or_many()
}
