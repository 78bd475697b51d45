//! Filters that reshape text.

use minijinja::value::Kwargs;

use super::Table;
use crate::template::arguments::Arguments;
use crate::template::condition::older_form;
use crate::template::error::{Result, fail};
use crate::template::python::{self, Python, format, strings};
use crate::template::{Val, limits};

pub const FILTERS: Table = &[
    ("upper", |input, _| Ok(input.text()?.to_uppercase().into())),
    ("lower", |input, _| Ok(input.text()?.to_lowercase().into())),
    ("capitalize", |input, _| {
        Ok(strings::recase(&input.text()?, |previous, _| previous.is_none()).into())
    }),
    ("title", |input, _| {
        let ends_word = |previous: char| previous.is_whitespace() || "-({[<".contains(previous);
        Ok(strings::recase(&input.text()?, |previous, _| previous.is_none_or(ends_word)).into())
    }),
    ("trim", |input, given| {
        Ok(strings::strip(&input.text()?, "strip", given.optional_text("chars")?.as_deref()).into())
    }),
    ("replace", |input, given| Ok(strings::replace(&input.text()?, given)?.into())),
    ("split", |input, given| Ok(python::list(strings::split(input.string()?, false, given)?))),
    ("center", |input, given| {
        Ok(strings::pad(&input.text()?, "center", given.size_or("width", 80)?, " ")?.into())
    }),
    ("format", |input, given| {
        let named = given.keywords();
        let values =
            if named.is_empty() { python::tuple(given.rest()) } else { python::dict(named) };
        format::percent(&input.text()?, &values)
    }),
    ("indent", indent),
    ("truncate", truncate),
    ("wordwrap", wordwrap),
    ("wordcount", |input, _| {
        let is_gap = |character: char| !character.is_alphanumeric() && character != '_';
        Ok(input.text()?.split(is_gap).filter(|word| !word.is_empty()).count().into())
    }),
    ("escape", |input, _| Ok(escape_html(&input.text()?).into())),
    ("e", |input, _| Ok(escape_html(&input.text()?).into())),
    ("forceescape", |input, _| Ok(escape_html(&input.text()?).into())),
    ("striptags", |input, _| Ok(minijinja_contrib::filters::striptags(input.text()?).into())),
    ("xmlattr", xml_attributes),
    ("pprint", |input, _| Ok(input.repr()?.into())),
    ("quote", quote),
    ("comment", comment),
];

fn indent(input: &Val, given: &mut Arguments) -> Result<Val> {
    let width = given.next("width").unwrap_or(4.into());
    let margin = if width.is_integer() {
        strings::pad("", "ljust", width.integer()?.max(0) as usize, " ")?
    } else {
        width.text()?
    };
    let (first, blank) = (given.flag_or("first", false)?, given.flag_or("blank", false)?);
    let former = given
        .keyword("indentfirst")
        .inspect(|_| limits::warn(older_form("`indentfirst` is Jinja 2", "write `first`")));
    let first = former.map_or(Ok(first), |former| former.truth())?;
    let text = input.string()?.to_owned() + "\n";
    let lines = strings::lines(&text, false)?.into_iter().enumerate().map(|(index, line)| {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        Ok([if is_indented { &margin } else { "" }, line].concat())
    });
    Ok(strings::join(lines, "\n")?.into())
}

fn truncate(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (length, cut_words) = (given.size_or("length", 255)?, given.flag_or("killwords", false)?);
    let (end, leeway) = (given.text_or("end", "...")?, given.size_or("leeway", 5)?);
    let Some(room) = length.checked_sub(end.chars().count()) else {
        fail!("`length` is shorter than `end`")
    };
    if input.length()? <= length + leeway {
        return Ok(input.clone());
    }
    let kept: String = input.string()?.chars().take(room).collect();
    let words =
        kept.rsplit_once(' ').filter(|_| !cut_words).map_or(kept.as_str(), |(words, _)| words);
    Ok([words, &end].concat().into())
}

fn wordwrap(input: &Val, given: &mut Arguments) -> Result<Val> {
    let width = given.size_or("width", 79)?;
    let break_words = given.flag_or("break_long_words", true)?;
    let separator = given.text_or("wrapstring", "\n")?;
    let break_on_hyphens = given.flag_or("break_on_hyphens", true)?;
    if width == 0 {
        fail!("`width` must be at least 1");
    }
    let options = [
        ("width", Val::from(width)),
        ("break_long_words", break_words.into()),
        ("break_on_hyphens", break_on_hyphens.into()),
    ];
    let mut lines = Vec::new();
    for paragraph in strings::lines(input.string()?, false)? {
        let wrapped = minijinja_contrib::filters::wordwrap(
            &paragraph.into(),
            Kwargs::from_iter(options.clone()),
        )?;
        lines.extend(
            wrapped.string()?.trim_start_matches('\n').split('\n').map(|line| Ok(line.to_owned())),
        );
    }
    Ok(strings::join(lines.into_iter(), &separator)?.into())
}

fn escape_html(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
    entities
        .iter()
        .fold(text.to_owned(), |text, (character, entity)| text.replace(*character, entity))
}

fn xml_attributes(input: &Val, given: &mut Arguments) -> Result<Val> {
    let mut text = String::new();
    for (name, value) in input.pairs()? {
        if value.is_defined()? && !value.is_none() {
            text += &format!(" {}=\"{}\"", escape_html(&name.text()?), escape_html(&value.text()?));
        }
    }
    Ok(if given.flag_or("autospace", true)? { &text } else { text.trim_start() }.into())
}

/// Python's `shlex.quote`. The crate of that name chooses other quotes, and the text lands in files.
fn quote(input: &Val, _: &mut Arguments) -> Result<Val> {
    let text = if input.is_none() { String::new() } else { input.text()? };
    let is_plain =
        |character: char| character.is_ascii_alphanumeric() || "_@%+=:,./-".contains(character);
    if !text.is_empty() && text.chars().all(is_plain) {
        return Ok(text.into());
    }
    Ok(format!("'{}'", text.replace('\'', "'\"'\"'")).into())
}

fn comment(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (beginning, decoration, end) = match given.text_or("style", "plain")?.as_str() {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        "xml" => ("<!--", " - ", "-->"),
        other => fail!("`{other}` is not one of: plain, erlang, c, cblock, xml"),
    };
    let (beginning, end) = (given.text_or("beginning", beginning)?, given.text_or("end", end)?);
    let (decoration, newline) =
        (given.text_or("decoration", decoration)?, given.text_or("newline", "\n")?);
    let bare = decoration.trim_end();
    let (prefix, postfix) = (given.text_or("prefix", bare)?, given.text_or("postfix", bare)?);
    let (prefixes, postfixes) =
        (given.size_or("prefix_count", 1)?, given.size_or("postfix_count", 1)?);
    limits::allow_items(prefixes.max(postfixes))?;

    let mut lines: Vec<&str> = Vec::new();
    lines.extend((!beginning.is_empty()).then_some(&*beginning));
    if !prefix.is_empty() {
        lines.extend(vec![if prefix == newline { "" } else { &prefix }; prefixes]);
    }
    let body = input.string()?.split(&newline).map(|line| Ok([&decoration, line].concat()));
    let body = strings::join(body, &newline)?
        .replace(&[&*decoration, &newline].concat(), &[bare, &newline].concat());
    lines.push(&body);
    lines.extend(vec![&*postfix; postfixes]);
    lines.extend((!end.is_empty()).then_some(&*end));
    Ok(strings::join(lines.into_iter().map(|line| Ok(line.to_owned())), &newline)?.into())
}
