//! Finds what would make a template fail, without rendering it: bad syntax, and filters, tests and
//! lookups that do not exist. It follows the variables and the files that a template names.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use minijinja::machinery::{self, Token};
use minijinja::syntax::SyntaxConfig;

use super::compile::{self, Form, Program, Syntax};
use super::error::TemplateError;
use super::plugins::short_name;
use super::{FileOptions, Templar};
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::Origin;
use crate::base::value::{Kind, Map, Value};

pub struct Flaw {
    pub diagnostic: Diagnostic,
    /// Whether every rendering meets it.
    pub is_sure: bool,
}

/// Serves a whole run, so that a variable or a file that many tasks read is looked at once.
#[derive(Default)]
pub struct Review {
    pub flaws: Vec<Flaw>,
    /// Variables that may be read, though no templar has them: a host's own, or an included file's.
    further: HashMap<String, Vec<Value>>,
    unread: Vec<String>,
    seen_variables: HashSet<(String, Option<(PathBuf, u32)>)>,
    seen_files: HashSet<(PathBuf, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Named {
    Filter,
    Test,
    Lookup,
    Variable,
    /// Included, imported or extended.
    Part,
    /// Given to the `template` lookup.
    File,
}

struct Mention {
    kind: Named,
    name: String,
    line: usize,
    is_sure: bool,
}

impl Review {
    pub fn add_variables(&mut self, variables: &Map) {
        for (name, value) in variables.iter().filter(|(_, value)| value.has_template()) {
            self.further.entry(name.to_string()).or_default().push(value.clone());
        }
    }

    pub fn value(&mut self, templar: &Templar, value: &Value, is_sure: bool) {
        self.templates_in(templar, value, is_sure);
        self.read_variables(templar);
    }

    pub fn condition(&mut self, templar: &Templar, condition: &Value, is_sure: bool) {
        let text = condition.as_str().map(str::trim).filter(|text| !text.is_empty());
        let Some(text) = text.filter(|_| condition.is_templatable()) else { return };
        match compile::inline(text, Form::Condition) {
            Ok(program) => self.program(templar, &program, condition.origin(), is_sure),
            Err(_) if condition.has_template() => self.templates_in(templar, condition, is_sure),
            Err(error) => self.note(error.at(condition), is_sure),
        }
        self.read_variables(templar);
    }

    pub fn file(&mut self, templar: &Templar, path: &Path, options: &FileOptions, is_sure: bool) {
        options.syntax().iter().for_each(|syntax| self.whole_file(templar, path, syntax, is_sure));
        self.read_variables(templar);
    }

    fn note(&mut self, error: TemplateError, is_sure: bool) {
        self.flaws.push(Flaw { diagnostic: error.into(), is_sure });
    }

    fn templates_in(&mut self, templar: &Templar, value: &Value, is_sure: bool) {
        match value.kind() {
            Kind::List(items) => {
                items.iter().for_each(|it| self.templates_in(templar, it, is_sure))
            }
            Kind::Map(map) => map.values().for_each(|it| self.templates_in(templar, it, is_sure)),
            Kind::Text(text) if value.has_template() => match compile::inline(text, Form::Template)
            {
                Ok(program) => self.program(templar, &program, value.origin(), is_sure),
                Err(error) => self.note(error.at(value), is_sure),
            },
            _ => {}
        }
    }

    /// No flaw in a variable is sure, as a host or a task may give it another value.
    fn read_variables(&mut self, templar: &Templar) {
        while let Some(name) = self.unread.pop() {
            let mut values = self.further.remove(&name).unwrap_or_default();
            if let Some(value) = templar.scope.get(&name) {
                let place = value.origin().map(|origin| (origin.path().to_owned(), origin.line));
                values.extend(self.seen_variables.insert((name, place)).then_some(value));
            }
            values.iter().for_each(|value| self.templates_in(templar, value, false));
        }
    }

    fn whole_file(&mut self, templar: &Templar, path: &Path, syntax: &Syntax, is_sure: bool) {
        if path.is_file() && self.seen_files.insert((path.to_owned(), is_sure)) {
            match templar.compile_file(path, Form::File, syntax) {
                Ok(program) => self.program(templar, &program, None, is_sure),
                Err(error) => self.note(error, is_sure),
            }
        }
    }

    /// `origin` is the place of a template that is no file.
    fn program(
        &mut self,
        templar: &Templar,
        program: &Program,
        origin: Option<&Origin>,
        sure: bool,
    ) {
        let (path, source) = compile::path_and_source(&program.name);
        let plugins = &templar.plugins;
        for Mention { kind, name, line, is_sure } in mentions(source) {
            let is_sure = sure && is_sure;
            let mut error = match kind {
                // Older Ansible took a test as a filter.
                Named::Filter if !plugins.filters.has(&name) && !plugins.tests.has(&name) => {
                    plugins.filters.unknown(&name)
                }
                Named::Test if !plugins.tests.has(&name) => plugins.tests.unknown(&name),
                Named::Lookup if !plugins.lookups.has(&name) => plugins.lookups.unknown(&name),
                _ => {
                    self.follow(templar, program, kind, name, is_sure);
                    continue;
                }
            };
            error.diagnostic = error.diagnostic.at(origin);
            let is_file = !path.is_empty();
            self.note(
                if is_file { templar.place_in_file(error, path, line) } else { error },
                is_sure,
            );
        }
    }

    fn follow(&mut self, templar: &Templar, from: &Program, kind: Named, name: String, sure: bool) {
        match kind {
            Named::Variable => self.unread.push(name),
            // The lookup's own arguments may change the syntax.
            Named::File => {
                if let Ok(path) = templar.find("templates", &name) {
                    self.whole_file(templar, &path, &Syntax::default(), false);
                }
            }
            Named::Part => {
                if let Some(path) = templar.find_part(&name, from) {
                    self.whole_file(templar, &path, &from.syntax, sure);
                }
            }
            Named::Filter | Named::Test | Named::Lookup => {}
        }
    }
}

/// What a program names. `source` is as `compile` rewrote it: `x|filter("join",…)`.
fn mentions(source: &str) -> Vec<Mention> {
    let tokens = machinery::tokenize(source, false, SyntaxConfig::default());
    let (tokens, spans): (Vec<_>, Vec<_>) = tokens.map_while(Result::ok).unzip();
    let (mut mentions, mut depth, mut start) = (Vec::new(), 0_usize, 0);
    let is_end = |token: &Token<'_>| matches!(token, Token::BlockEnd | Token::VariableEnd);
    for tag in tokens.split_inclusive(is_end) {
        let is_choice = |token: &Token<'_>| matches!(token, Token::Ident("if"));
        let mut is_sure = depth == 0 && !tag.iter().skip(2).any(is_choice);
        for index in 1..tag.len() {
            is_sure &= !matches!(tag[index], Token::Ident("and" | "or"));
            let line = spans[start + index].start_line.into();
            for (kind, name, is_direct) in named_at(&tag[index - 1..]).into_iter().flatten() {
                let is_sure = is_sure && is_direct;
                mentions.push(Mention { kind, name: name.to_owned(), line, is_sure });
            }
        }
        if let [Token::BlockStart, Token::Ident(word), ..] = tag {
            match word.strip_prefix("end") {
                Some(word) if BRANCHING.contains(&word) => depth = depth.saturating_sub(1),
                _ => depth += usize::from(BRANCHING.contains(word)),
            }
        }
        start += tag.len();
    }
    mentions
}

/// The statements whose body may never run.
const BRANCHING: [&str; 5] = ["if", "for", "macro", "call", "block"];

/// What the second of `tokens` names, each with whether it is needed as soon as that is reached.
fn named_at<'a>(tokens: &'a [Token<'a>]) -> [Option<(Named, &'a str, bool)>; 2] {
    use Token::{Comma, Ident, ParenClose, ParenOpen, Pipe, Str};
    let text = |arguments: &'a [Token<'a>], index: usize| {
        let is_plain = |pair: &&[Token<'_>]| matches!(pair, [Str(_), Comma | ParenClose]);
        match arguments.chunks(2).take_while(is_plain).nth(index) {
            Some([Str(text), _]) => Some(*text),
            _ => None,
        }
    };
    match tokens {
        [Pipe, Ident("filter"), ParenOpen, Str(name), Comma, arguments @ ..] => {
            let for_items = match short_name(name) {
                "map" => text(arguments, 0).map(|name| (Named::Filter, name, false)),
                "select" | "reject" => text(arguments, 0).map(|name| (Named::Test, name, false)),
                "selectattr" | "rejectattr" => {
                    text(arguments, 1).map(|it| (Named::Test, it, false))
                }
                _ => None,
            };
            [Some((Named::Filter, name, true)), for_items]
        }
        [Pipe, Ident("test"), ParenOpen, Str(name), ..] => [Some((Named::Test, name, true)), None],
        [Pipe, ..] => [None, None],
        [_, Ident("lookup" | "query" | "q"), ParenOpen, arguments @ ..] => {
            let name = text(arguments, 0);
            let file = name.filter(|name| short_name(name) == "template").and(text(arguments, 1));
            [name.map(|name| (Named::Lookup, name, true)), file.map(|it| (Named::File, it, true))]
        }
        [_, Ident("__distgl_load"), ParenOpen, arguments @ ..] => {
            [text(arguments, 0).map(|name| (Named::Part, name, true)), None]
        }
        [_, Ident(name), ..] => [Some((Named::Variable, name, true)), None],
        _ => [None, None],
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::template::Plugins;
    use crate::testing::{Folder, yaml};

    /// Each flaw's quoted name, with `?` unless it is sure.
    fn flaws(template: &str) -> String {
        let folder = Folder::new();
        folder.write("templates/part.j2", "{% include 'part.j2' %}\n{{ 1 | in_part }}");
        let variables = yaml("{a: '{{ b }}', b: ['{{ a | in_variable }}']}").unwrap();
        let scope = Arc::new(variables.as_map().unwrap().clone());
        let plugins = Arc::new(Plugins::built_in());
        let templar = Templar::new(scope, plugins, Arc::default(), [folder.path("")].into());
        let mut review = Review::default();
        review.value(&templar, &Value::authored(template), true);
        let shown = review.flaws.iter().map(|flaw| {
            let name = flaw.diagnostic.message.split('`').nth(1).unwrap_or_default();
            format!("{name}{}", if flaw.is_sure { "" } else { "?" })
        });
        shown.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_missing_plugin_is_sure_only_where_every_rendering_needs_it() {
        for (template, expected) in [
            ("{{ x | join | f }} {{ x is t }} {{ lookup('l', 1) }}", "f t l"),
            ("{{ x | f or x | g }}", "f g?"),
            ("{{ x | f if x else 1 }}", "f?"),
            ("{% if x | f %}{{ x | g }}{% endif %}{{ x | h }}", "f g? h"),
            ("{% for y in x %}{{ y | f }}{% endfor %}", "f?"),
            ("{% macro m() %}{{ x | f }}{% endmacro %}{{ x | g }}", "f? g"),
            ("{{ x | map('f') | select('t') | rejectattr('key', 'u', 1) }}", "f? t? u?"),
            ("{{ x | map(attribute='f') | selectattr('key') | failed }} x | f", ""),
            ("{{ lookup('fi' ~ 'le', x) }}{# x | f #}{{ x.a }}", ""),
        ] {
            assert_eq!(flaws(template), expected, "{template}");
        }
    }

    #[test]
    fn variables_and_files_are_followed_once() {
        assert_eq!(flaws("{{ a }}{{ b }}"), "in_variable?");
        assert_eq!(flaws("{% include 'part.j2' %}"), "in_part");
        assert_eq!(flaws("{{ lookup('template', 'part.j2') }}"), "in_part?");
    }
}
