//! Filters that read and write JSON, YAML, Base64, dates and vault text.

use std::io::{self, BufReader, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};

use super::{Table, numbers, yaml};
use crate::base::value::Value;
use crate::input::vault::Keyring;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::json::Style;
use crate::template::limits::Extent;
use crate::template::python::{self, Python, time};
use crate::template::{Val, limits};

pub const FILTERS: Table = &[
    ("to_json", |input, given| to_json(input, given, None, false)),
    ("to_nice_json", |input, given| to_json(input, given, Some(4), true)),
    ("tojson", |input, given| {
        let json = to_json(input, given, None, true)?.text()?;
        let escape = |json: String, special: char| {
            json.replace(special, &format!("\\u{:04x}", u32::from(special)))
        };
        Ok("<>&'".chars().fold(json, escape).into())
    }),
    ("from_json", |input, _| from_json(input.string()?)),
    ("json_query", json_query),
    ("to_yaml", |input, given| yaml::dump(input, given, 2, None)),
    ("to_nice_yaml", |input, given| yaml::dump(input, given, 4, Some(false))),
    ("from_yaml", |input, _| match input.as_str() {
        Some(text) => python::parsed(&crate::input::yaml::parse_data(text)?),
        None => Ok(input.clone()),
    }),
    ("from_yaml_all", |input, _| match input.as_str() {
        Some(text) => python::parsed(&crate::input::yaml::parse_data_documents(text)?.into()),
        None => Ok(if input.is_none() { python::list::<Val>([]) } else { input.clone() }),
    }),
    ("b64encode", to_base64),
    ("b64decode", from_base64),
    ("to_datetime", |input, given| {
        let format = given.text_or("format", "%Y-%m-%d %H:%M:%S")?;
        Ok(Val::from_object(time::Moment::parse(input.string()?, &format)?))
    }),
    ("strftime", strftime),
    ("vault", |input, given| {
        let (keyring, label) = keyring(given)?;
        Ok(keyring.seal(input.string()?.as_bytes(), Some(&label))?.into())
    }),
    ("unvault", |input, given| Ok(python::utf8(keyring(given)?.0.open(input.string()?)?)?.into())),
];

/// The keyring that holds the `secret` argument, and that secret's label.
fn keyring(given: &mut Arguments) -> Result<(Keyring, String)> {
    // Deriving a key is slow on purpose.
    limits::spend(10_000)?;
    let (secret, label) = (given.text("secret")?, given.text_or("vault_id", "filter_default")?);
    let mut keyring = Keyring::default();
    keyring.add_password(Some(&label), secret.as_bytes())?;
    Ok((keyring, label))
}

fn to_json(
    input: &Val,
    given: &mut Arguments,
    indent: Option<i64>,
    sort_keys: bool,
) -> Result<Val> {
    const WIDEST_INDENT: i64 = 64;
    let indent = given.next("indent").unwrap_or(indent.into());
    let indent = match indent.as_str() {
        _ if indent.is_none() => None,
        Some(text) => Some(text.to_owned()),
        None => Some(" ".repeat(indent.integer()?.clamp(0, WIDEST_INDENT) as usize)),
    };
    let mut style = Style::new(indent, given.flag_or("sort_keys", sort_keys)?);
    style.ensure_ascii = given.flag_or("ensure_ascii", true)?;
    if let Some(separators) = given.optional("separators") {
        let [item, key] = &separators.items()?[..] else { fail!("`separators` must be a pair") };
        (style.item_separator, style.key_separator) = (item.text()?, key.text()?);
    }
    let value = input.export()?;
    let extent = Extent::of(&value)?;
    let margins = extent.levels.saturating_mul(style.indent.as_ref().map_or(0, String::len));
    limits::allow_text(margins)?;
    extent.allow_writing(16 + style.item_separator.len().max(style.key_separator.len()))?;
    Ok(style.dump(&value).into())
}

fn json_query(input: &Val, given: &mut Arguments) -> Result<Val> {
    // The query's parser recurses without a bound of its own.
    const LONGEST_QUERY: usize = 4096;
    let (data, query) = (input.export()?, given.text("expr")?);
    if query.len() > LONGEST_QUERY {
        fail!("the query is longer than the limit of {LONGEST_QUERY} bytes");
    }
    let extent = Extent::of(&data)?;
    limits::reserve(extent.text_bytes + extent.values * 64)?;
    limits::on_large_stack(|| {
        let found = jmespath::compile(&query).and_then(|query| query.search(data));
        let mut json = Metered(Vec::new());
        let written = serde_json::to_writer(&mut json, &found.map_err(TemplateError::new)?);
        limits::check_text(json.0.len())?;
        written.map_err(TemplateError::new)?;
        from_json(&python::utf8(json.0)?)
    })
}

fn from_json(text: &str) -> Result<Val> {
    let value: Value = serde_json::from_reader(BufReader::new(Metered(text.as_bytes())))
        .map_err(TemplateError::new)?;
    python::parsed(&value)
}

/// Lets the limits stop a parser or a writer halfway.
struct Metered<T>(T);

impl Read for Metered<&[u8]> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        limits::spend(0).map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}

impl Write for Metered<Vec<u8>> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        limits::check_text(self.0.len()).map_err(io::Error::other)?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Whether `encoding` names UTF-16, which Windows tools want, and not UTF-8.
fn is_utf16(given: &mut Arguments) -> Result<bool> {
    match given.text_or("encoding", "utf-8")?.to_lowercase().replace(['-', '_'], "").as_str() {
        "utf8" | "ascii" => Ok(false),
        "utf16le" => Ok(true),
        _ => fail!("`encoding` must be utf-8 or utf-16-le"),
    }
}

fn to_base64(input: &Val, given: &mut Arguments) -> Result<Val> {
    let text = input.text()?;
    let bytes = if is_utf16(given)? {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else {
        text.into_bytes()
    };
    Ok(if given.flag_or("urlsafe", false)? { URL_SAFE } else { STANDARD }.encode(bytes).into())
}

fn from_base64(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (text, is_utf16) = (input.text()?.replace(char::is_whitespace, ""), is_utf16(given)?);
    let engine = if given.flag_or("urlsafe", false)? { URL_SAFE } else { STANDARD };
    let bytes = engine.decode(text).map_err(|_| TemplateError::new("the text is not Base64"))?;
    if !is_utf16 {
        return Ok(python::utf8(bytes)?.into());
    }
    let text = encoding_rs::UTF_16LE.decode_without_bom_handling_and_without_replacement(&bytes);
    Ok(text
        .ok_or_else(|| TemplateError::new("the decoded bytes are not UTF-16"))?
        .into_owned()
        .into())
}

fn strftime(format: &Val, given: &mut Arguments) -> Result<Val> {
    let instant = match given.optional("second") {
        Some(given) => {
            let seconds =
                numbers::to_float(&given).ok_or_else(|| given.mismatch("seconds since 1970"))?;
            jiff::Timestamp::from_microsecond((seconds * 1e6).round() as i64)
                .map_err(TemplateError::new)?
        }
        None => jiff::Timestamp::now(),
    };
    let zone = time::zone(given.flag_or("utc", false)?);
    Ok(time::strftime(format.string()?, &jiff::ZonedDateTime::new(instant, zone))?.into())
}
