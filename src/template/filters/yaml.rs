//! `to_yaml` and `to_nice_yaml`. PyYAML writes through libyaml, so a port of it gives equal bytes.

use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};

use crate::base::value::{Kind, Value};
use crate::input::yaml;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::python::{self, Python};
use crate::template::{Val, limits};

struct Layout {
    /// `None` puts a container on one line if it holds only scalars.
    flow: Option<bool>,
    style: ScalarStyle,
    sort_keys: bool,
    events: Vec<Event>,
}

pub fn dump(input: &Val, given: &mut Arguments, indent: i64, flow: Option<bool>) -> Result<Val> {
    let mut output = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output(&mut output);
    emitter.set_indent(given.integer_or("indent", indent)?.clamp(0, 10) as i32);
    let width = given
        .optional("width")
        .map_or(Ok(80.0), |width| width.number().map(|width| width.float()))?;
    emitter.set_width(width as i32);
    emitter.set_unicode(true);
    let flow = match given.next("default_flow_style") {
        Some(given) => (!given.is_none()).then(|| given.is_true()),
        None => flow,
    };
    let style = match given.text_or("default_style", "")?.as_str() {
        "" => ScalarStyle::Plain,
        "'" => ScalarStyle::SingleQuoted,
        "\"" => ScalarStyle::DoubleQuoted,
        "|" => ScalarStyle::Literal,
        ">" => ScalarStyle::Folded,
        other => fail!("`{other}` is not a style; use ', \", | or >"),
    };
    let start = Event::document_start(None, &[], !given.flag_or("explicit_start", false)?);
    let events = vec![Event::stream_start(Encoding::Utf8), start];
    let mut layout = Layout { flow, style, sort_keys: given.flag_or("sort_keys", true)?, events };
    let value = input.export()?;
    let extent = limits::Extent::of(&value)?;
    limits::allow_text(extent.levels * indent as usize)?;
    extent.allow_writing(2 * size_of::<Event>())?;
    layout.add(&value);
    layout
        .events
        .extend([Event::document_end(!given.flag_or("explicit_end", false)?), Event::stream_end()]);
    layout
        .events
        .into_iter()
        .try_for_each(|event| emitter.emit(event))
        .map_err(TemplateError::new)?;
    drop(emitter);
    Ok(python::utf8(output)?.into())
}

impl Layout {
    fn is_flow<'a>(&self, mut members: impl Iterator<Item = &'a Value>) -> bool {
        let is_scalar = |member: &Value| member.as_list().is_none() && member.as_map().is_none();
        self.flow.unwrap_or_else(|| self.style == ScalarStyle::Plain && members.all(is_scalar))
    }

    fn add(&mut self, value: &Value) {
        let (tag, text) = match value.kind() {
            Kind::List(items) => {
                let style = if self.is_flow(items.iter()) {
                    SequenceStyle::Flow
                } else {
                    SequenceStyle::Block
                };
                self.events.push(Event::sequence_start(None, None, true, style));
                items.iter().for_each(|item| self.add(item));
                return self.events.push(Event::sequence_end());
            }
            Kind::Map(map) => {
                let style = if self.is_flow(map.values()) {
                    MappingStyle::Flow
                } else {
                    MappingStyle::Block
                };
                self.events.push(Event::mapping_start(None, None, true, style));
                let mut entries: Vec<_> = map.iter().collect();
                // PyYAML leaves keys of mixed types in their order.
                let is_uniform = map.keys().all(|key| key.as_str().is_some())
                    || map.keys().all(|key| key.as_int().is_some());
                if self.sort_keys && is_uniform {
                    entries.sort_by_key(|(key, _)| (key.as_int(), key.as_str()));
                }
                entries
                    .into_iter()
                    .flat_map(|(key, value)| [key, value])
                    .for_each(|node| self.add(node));
                return self.events.push(Event::mapping_end());
            }
            Kind::Text(text) | Kind::Sealed(text) => ("str", text.to_string()),
            Kind::Null | Kind::Omit => ("null", "null".to_owned()),
            Kind::Bool(flag) => ("bool", flag.to_string()),
            Kind::Int(number) => ("int", number.to_string()),
            Kind::Float(number) => ("float", yaml::spell_float(*number)),
        };
        let is_text = tag == "str";
        let tag = format!("tag:yaml.org,2002:{tag}");
        self.events.push(Event::scalar(
            None,
            Some(&tag),
            &text,
            !is_text || !yaml::reads_as_other_than_text(&text),
            is_text,
            self.style,
        ));
    }
}
