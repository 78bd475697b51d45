//! Edits one entry of an fstab, leaving every other line as it is.

use crate::modules::system::mount_table::unescape;

#[derive(Clone, PartialEq)]
pub struct Entry {
    pub source: String,
    pub path: String,
    pub kind: String,
    pub options: String,
    pub dump: String,
    pub pass: String,
}

impl Entry {
    fn parse(line: &[u8]) -> Option<Self> {
        let line = String::from_utf8_lossy(line);
        let words = line.split_ascii_whitespace().take_while(|word| !word.starts_with('#'));
        let mut fields = words.map(unescape);
        Some(Self {
            source: fields.next()?,
            path: fields.next()?,
            kind: fields.next()?,
            options: fields.next().unwrap_or_else(|| "defaults".to_owned()),
            // Left empty, so that a short line is written out in full, as Ansible does.
            dump: fields.next().unwrap_or_default(),
            pass: fields.next().unwrap_or_default(),
        })
    }

    fn line(&self) -> String {
        let fields = [&self.source, &self.path, &self.kind, &self.options, &self.dump, &self.pass];
        fields.map(|field| escape(field)).join(" ") + "\n"
    }

    /// Swap areas have no mount point of their own, so their sources tell them apart.
    fn is_for(&self, wanted: &Self) -> bool {
        self.path.trim_end_matches('/') == wanted.path.trim_end_matches('/')
            && (self.kind != "swap" || wanted.source.is_empty() || self.source == wanted.source)
    }
}

fn escape(field: &str) -> String {
    let escape = |(place, sign): (usize, char)| {
        if sign.is_ascii_control() || " \\&".contains(sign) || (place, sign) == (0, '#') {
            format!("\\{:03o}", u32::from(sign))
        } else {
            sign.to_string()
        }
    };
    field.char_indices().map(escape).collect()
}

fn lines(fstab: &[u8]) -> impl Iterator<Item = (&[u8], Option<Entry>)> {
    fstab.split_inclusive(|byte| *byte == b'\n').map(|line| (line, Entry::parse(line)))
}

pub fn find(fstab: &[u8], wanted: &Entry) -> Option<Entry> {
    lines(fstab).filter_map(|(_, entry)| entry).find(|entry| entry.is_for(wanted))
}

pub fn with(fstab: &[u8], wanted: &Entry) -> Vec<u8> {
    let mut edited = Vec::new();
    for (line, entry) in lines(fstab) {
        let differs =
            |entry: &Entry| Entry { path: wanted.path.clone(), ..entry.clone() } != *wanted;
        match entry.filter(|entry| entry.is_for(wanted) && differs(entry)) {
            Some(_) => edited.extend(wanted.line().bytes()),
            None => edited.extend(line),
        }
    }
    if find(fstab, wanted).is_none() {
        if edited.last().is_some_and(|byte| *byte != b'\n') {
            edited.push(b'\n');
        }
        edited.extend(wanted.line().bytes());
    }
    edited
}

pub fn without(fstab: &[u8], unwanted: &Entry) -> Vec<u8> {
    let kept =
        lines(fstab).filter(|(_, entry)| !entry.as_ref().is_some_and(|it| it.is_for(unwanted)));
    kept.flat_map(|(line, _)| line).copied().collect()
}
