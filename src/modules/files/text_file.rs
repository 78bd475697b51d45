//! A host's file as text, for the modules that edit one. Bytes that are not UTF-8 survive.

use anyhow::{Context, Result};

use super::FILES;
use crate::modules::support::{HostFile, Saving};
use crate::modules::{Change, Plan, Probe};
use crate::{map, request};

/// A byte that is not text is held as this code point plus its value: the end of Unicode's last
/// private plane. A real character from there is held as its bytes, so nothing is ambiguous.
const RAW_BYTES: u32 = 0x10_FF00;
const UTF_8: &str = "utf-8";

request! {
    /// The text comes and goes in hexadecimal.
    Recode<'a> = FILES.recode(data: String, source: &'a str, target: &'a str) -> String;
}

pub struct TextFile<'e> {
    pub file: HostFile,
    pub text: String,
    encoding: &'e str,
    converted: bool,
}

impl<'e> TextFile<'e> {
    pub async fn open(host: &Probe, path: &str, encoding: Option<&'e str>) -> Result<Self> {
        let file = HostFile::open(host, &host.path(path).await?).await?;
        let encoding = encoding.unwrap_or(UTF_8);
        let text = decode(host, &file.content, encoding).await.with_context(|| path.to_owned())?;
        Ok(Self { file, text, encoding, converted: false })
    }

    /// Ansible's `lineinfile` and `replace` read every line ending as `\n`, and write it back so.
    pub fn with_unix_endings(mut self) -> Self {
        self.converted = self.text.contains('\r');
        self.text = self.text.replace("\r\n", "\n").replace('\r', "\n");
        self
    }

    /// Plans the new text and the attributes. `message` is the result's `msg` if the text changes.
    pub async fn save<'a>(
        &self,
        host: &Probe,
        text: &str,
        saving: &Saving,
        message: &str,
    ) -> Result<Plan<'a>> {
        let content = match text == self.text {
            true => self.file.content.clone(),
            false => encode(host, text, self.encoding).await?,
        };
        let mut plan = self.file.save(host, content, saving).await?;
        plan.edited = Some(self.file.path.clone());
        if self.converted && text != self.text {
            let path = &self.file.path;
            plan = plan.warning(format!("this edit turns the CRLF line endings of {path} into LF"));
        }
        let message = match plan.changes.iter().any(|change| matches!(change, Change::Write(_))) {
            true => message,
            false if plan.changes.is_empty() => "",
            false => "ownership, perms or SE linux context changed",
        };
        Ok(plan.with(map! { "msg" => message }))
    }
}

pub async fn decode(host: &Probe, bytes: &[u8], encoding: &str) -> Result<String> {
    let recoded = recode(host, bytes, encoding, UTF_8).await?;
    let held = |byte: u8| char::from_u32(RAW_BYTES + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in recoded.as_deref().unwrap_or(bytes).utf8_chunks() {
        for symbol in chunk.valid().chars() {
            match u32::from(symbol) {
                RAW_BYTES.. => text.extend(symbol.to_string().bytes().filter_map(held)),
                _ => text.push(symbol),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(held));
    }
    Ok(text)
}

pub async fn encode(host: &Probe, text: &str, encoding: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    for symbol in text.chars() {
        match u32::from(symbol).checked_sub(RAW_BYTES) {
            Some(byte) => bytes.push(byte as u8),
            None => bytes.extend(symbol.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Ok(recode(host, &bytes, UTF_8, encoding).await?.unwrap_or(bytes))
}

/// The host's Python knows every encoding that Ansible takes. `None` if nothing is to be done.
async fn recode(host: &Probe, bytes: &[u8], source: &str, target: &str) -> Result<Option<Vec<u8>>> {
    let is_utf_8 = |name: &str| name.to_lowercase().replace(['-', '_'], "") == "utf8";
    if is_utf_8(source) && is_utf_8(target) {
        return Ok(None);
    }
    Ok(Some(hex::decode(host.query(Recode { data: hex::encode(bytes), source, target }).await?)?))
}

/// With their endings.
pub fn lines(text: &str) -> Vec<String> {
    text.split_inclusive('\n').map(str::to_owned).collect()
}

pub fn with_newline(line: &str) -> String {
    if line.ends_with('\n') { line.to_owned() } else { format!("{line}\n") }
}

/// Inserts whole lines, ending the one before them if the file had no final newline.
pub fn insert(lines: &mut Vec<String>, index: usize, new: impl IntoIterator<Item = String>) {
    if let Some(previous) = lines[..index].last_mut() {
        *previous = with_newline(previous);
    }
    lines.splice(index..index, new);
}
