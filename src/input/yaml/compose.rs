//! Builds values from the parser's events: tags, aliases, merge keys, and the limits on them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use granit_parser::{Event, Parser, ScalarStyle, ScanError, Span, StrInput, Tag};

use super::{DEPTH_LIMIT, Result, VALUE_LIMIT, scalar, syntax};
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::{Origin, SourceFile};
use crate::base::value::{Kind, Map, Value};
use crate::input::credentials;
use crate::input::text::{CURLY_QUOTES, STRAIGHTEN_QUOTES};

/// Text counts as one value per this many bytes, so that aliases cannot multiply a long one.
const BYTES_PER_VALUE: usize = 64;

/// Per file. More would bury the rest of the output.
const DUPLICATE_WARNINGS: usize = 50;

/// Each respelling parses the file again. This bounds the bytes that are parsed for that.
const RESPELLING_BUDGET: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    Authored,
    /// Under `!unsafe`, or not written by the user.
    Data,
}

pub fn documents(file: &Arc<SourceFile>, trust: Trust) -> Result<Vec<Value>> {
    let mut text = Cow::Borrowed(file.text.as_str());
    let mut respellings_left = RESPELLING_BUDGET / text.len().max(1);
    loop {
        let mut composer = Composer::new(file, &text, trust);
        let result = composer.documents(trust);
        let respelled = composer.failure.and_then(|error| syntax::respell(&text, &error));
        match respelled.filter(|_| respellings_left > 0) {
            Some(respelled) => text = Cow::Owned(respelled),
            None => return result,
        }
        respellings_left -= 1;
    }
}

struct Composer<'a> {
    parser: Parser<'a, StrInput<'a>>,
    failure: Option<ScanError>,
    file: &'a Arc<SourceFile>,
    is_users_file: bool,
    is_json: bool,
    anchors: HashMap<usize, Anchored>,
    /// The number of values so far, with aliases expanded.
    size: usize,
    /// The greatest depth reached inside the node that is being read.
    deepest: usize,
    duplicates: usize,
}

#[derive(Clone)]
struct Anchored {
    value: Value,
    size: usize,
    height: usize,
}

impl<'a> Composer<'a> {
    fn new(file: &'a Arc<SourceFile>, text: &'a str, trust: Trust) -> Self {
        let options = granit_parser::options! {
            emit_comments: false,
            block_scalar_eof_without_line_feed: true,
            block_scalar_indent_at_least_one: true,
        };
        let is_users_file = trust == Trust::Authored;
        Self {
            parser: Parser::new_from_str_with_options(text, options),
            failure: None,
            file,
            is_users_file,
            is_json: is_users_file && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok(),
            anchors: HashMap::new(),
            size: 0,
            deepest: 0,
            duplicates: 0,
        }
    }

    fn documents(&mut self, trust: Trust) -> Result<Vec<Value>> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(documents),
                (Event::DocumentStart { .. }, _) => documents.extend(self.node(0, trust)?),
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        match self.parser.next_event() {
            Some(event) => {
                event.map_err(|error| syntax::explain(self.file, self.failure.insert(error)))
            }
            None => Err(Diagnostic::new(format!("{} ends early", self.file.path.display()))),
        }
    }

    /// The next value, or `None` at the end of the enclosing list or mapping.
    fn node(&mut self, depth: usize, trust: Trust) -> Result<Option<Value>> {
        let (event, span) = self.next()?;
        if !event.is_node() {
            return Ok(None);
        }
        let mut origin =
            Origin::new(self.file, span.start.line() as u32, span.start.col() as u32 + 1);
        let (size_before, deepest_before) = (self.size, std::mem::take(&mut self.deepest));
        let value =
            (self.content(&event, depth, trust)).map_err(|error| error.at(Some(&origin)))?;
        let (size, height) = (self.size - size_before, self.deepest - depth);
        self.deepest = self.deepest.max(deepest_before);
        if event.is_alias() {
            return Ok(Some(value));
        }
        match (event.scalar(), value.kind()) {
            (Some((word, _)), Kind::Bool(_) | Kind::Int(_) | Kind::Float(_)) => {
                origin.spelling = Some(word.into());
            }
            (Some((word, ScalarStyle::Plain { .. })), _)
                if self.is_users_file
                    && word.starts_with(CURLY_QUOTES)
                    && word.ends_with(CURLY_QUOTES) =>
            {
                let warning = Diagnostic::new("these curly quotes become part of the value");
                warning.at(Some(&origin)).hint(STRAIGHTEN_QUOTES).warn();
            }
            _ => {}
        }
        let value = value.with_origin(origin);
        if let Some(anchor) = event.anchor_id() {
            self.anchors.insert(anchor, Anchored { value: value.clone(), size, height });
        }
        Ok(Some(value))
    }

    fn content(&mut self, event: &Event<'a>, depth: usize, trust: Trust) -> Result<Value> {
        let text_size = event.scalar().map_or(0, |(text, _)| text.len() / BYTES_PER_VALUE);
        self.count(1 + text_size, depth)?;
        let tag = event.tag().map(tag_name);
        let trust = if tag.as_deref() == Some("!unsafe") { Trust::Data } else { trust };
        match (event, tag.as_deref()) {
            (Event::Alias { anchor_id, .. }, _) => {
                let anchored = self.anchors.get(anchor_id).cloned();
                let anchored = anchored
                    .ok_or_else(|| Diagnostic::new("an alias cannot stand inside its anchor"))?;
                self.count(anchored.size, depth + anchored.height)?;
                Ok(if trust == Trust::Data { as_data(&anchored.value) } else { anchored.value })
            }
            (Event::Scalar { value, style, .. }, tag) => {
                self.scalar(value, matches!(style, ScalarStyle::Plain { .. }), tag, trust)
            }
            (Event::SequenceStart { .. }, None | Some("!" | "!unsafe" | "!!seq")) => {
                std::iter::from_fn(|| self.node(depth + 1, trust).transpose()).collect()
            }
            (Event::MappingStart { .. }, None | Some("!" | "!unsafe" | "!!map")) => {
                let map = self.mapping(depth + 1, trust)?;
                Ok(self.json_marker(&map).unwrap_or_else(|| map.into()))
            }
            (Event::MappingStart { .. }, Some("!!set")) => {
                Ok(self.mapping(depth + 1, trust)?.into_keys().collect())
            }
            (_, tag) => Err(Diagnostic::new(format!(
                "the YAML tag `{}` is not supported on a list or mapping",
                tag.unwrap_or_default()
            ))),
        }
    }

    fn count(&mut self, values: usize, depth: usize) -> Result<()> {
        self.size += values;
        self.deepest = self.deepest.max(depth);
        if depth > DEPTH_LIMIT {
            return Err(syntax::too_deep());
        }
        if self.size > VALUE_LIMIT {
            return Err(Diagnostic::new(format!(
                "with its aliases expanded, the file is over the limit of {VALUE_LIMIT} values"
            )));
        }
        Ok(())
    }

    fn scalar(&self, word: &str, is_plain: bool, tag: Option<&str>, trust: Trust) -> Result<Value> {
        let text = || if trust == Trust::Authored { Value::authored(word) } else { word.into() };
        let resolve = if self.is_json { scalar::resolve_json } else { scalar::resolve };
        let kind = match tag {
            None if !is_plain => return Ok(text()),
            // Ansible reads `!unsafe "1"` as a number, in spite of the quotes.
            None | Some("!" | "!unsafe") => return Ok(resolve(word).map_or_else(text, Value::from)),
            Some("!!str" | "!!python/str" | "!!python/unicode" | "!!timestamp") => {
                return Ok(text());
            }
            // Otherwise a host could have the controller decrypt anything for it.
            Some("!vault" | "!vault-encrypted") if self.is_users_file => {
                Some(Kind::Sealed(word.into()))
            }
            Some("!!null") => Some(Kind::Null),
            Some("!!bool") => resolve(&word.to_lowercase()).filter(|k| matches!(k, Kind::Bool(_))),
            Some("!!int") => resolve(word).filter(|kind| matches!(kind, Kind::Int(_))),
            Some("!!float") => (word.parse().ok().map(Kind::Float))
                .or_else(|| resolve(word).filter(|kind| matches!(kind, Kind::Float(_)))),
            Some("!!binary") => base64::engine::general_purpose::STANDARD
                .decode(word.split_whitespace().collect::<String>())
                .ok()
                .and_then(|bytes| Some(Kind::Text(String::from_utf8(bytes).ok()?.into()))),
            // The tag is not repeated: it may be a password that lacks its quotes.
            Some(_) => {
                return Err(Diagnostic::new("unknown YAML tag")
                    .hint("a value that starts with `!` needs quotes"));
            }
        };
        kind.map(Value::from).ok_or_else(|| {
            Diagnostic::new(format!("this value cannot be read as `{}`", tag.unwrap_or_default()))
        })
    }

    fn mapping(&mut self, depth: usize, trust: Trust) -> Result<Map> {
        let (mut merged, mut own) = (Map::default(), Map::default());
        loop {
            let is_merge = matches!(self.parser.peek(), Some(Ok((event, _)))
                if matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. }))));
            let Some(key) = self.node(depth, trust)? else { break };
            let value = self.node(depth, trust)?.unwrap_or_default();
            if is_merge {
                // Among several mappings, the first one wins.
                for source in value.one_or_many().iter().rev() {
                    merged.extend(source.as_map().cloned().ok_or_else(|| {
                        Diagnostic::about(&key, "`<<` takes a mapping or a list of mappings")
                    })?);
                }
                continue;
            }
            if let Kind::Map(_) | Kind::List(_) = key.kind() {
                return Err(Diagnostic::new(format!("{} cannot be a key", key.describe_type()))
                    .hint(syntax::QUOTE_TEMPLATE));
            }
            if self.is_users_file {
                credentials::notice_written(&key, &value);
                if own.contains_key(&key) && self.duplicates < DUPLICATE_WARNINGS {
                    self.duplicates += 1;
                    Diagnostic::about(&key, format!("`{key}` is set twice; the last one counts"))
                        .warn();
                }
            }
            own.insert(key, value);
        }
        if merged.is_empty() {
            // Spare room would be most of the memory of a file of small mappings.
            own.shrink_to_fit();
            return Ok(own);
        }
        merged.extend(own);
        Ok(merged)
    }

    /// JSON has no tags, so Ansible writes `!vault` and `!unsafe` as mappings of one key.
    fn json_marker(&self, map: &Map) -> Option<Value> {
        let (key, value) = map.first().filter(|_| self.is_json && map.len() == 1)?;
        match key.as_str()? {
            "__ansible_vault" => Some(Kind::Sealed(value.as_str()?.into()).into()),
            "__ansible_unsafe" => Some(as_data(value)),
            _ => None,
        }
    }
}

fn tag_name(tag: &Tag) -> String {
    match tag.suffix_in_namespace("tag:yaml.org,2002:") {
        Some(name) => format!("!!{name}"),
        None => format!("{}{}", tag.handle(), tag.suffix()),
    }
}

/// A copy in which no text is templatable.
fn as_data(value: &Value) -> Value {
    let copy: Value = match value.kind() {
        Kind::List(items) => items.iter().map(as_data).collect(),
        Kind::Map(map) => map.iter().map(|(k, v)| (as_data(k), as_data(v))).collect::<Map>().into(),
        kind => kind.clone().into(),
    };
    copy.placed_like(value)
}
