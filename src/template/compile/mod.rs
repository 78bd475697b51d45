//! Turns a template's text into a program for minijinja, once per process.

mod dialect;
mod expressions;
mod literals;
pub mod scopes;
mod statements;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use minijinja::machinery::{self, Token};
use minijinja::syntax::SyntaxConfig;

use self::literals::Backslashes;
use self::statements::Rewriter;
use super::error::{Result, TemplateError, fail};
use super::limits;
use crate::base::sync::lock;

/// The parser recurses on chains of operators and of `elif`, so their length needs a bound.
const MAX_TOKENS_PER_TAG: usize = 10_000;
const MAX_BRANCHES: usize = 5_000;
/// Compiling takes several hundred bytes for each.
const MAX_TOKENS: usize = 200_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// Text in a playbook, where a backslash between `{{` and `}}` stands for itself.
    Template,
    Expression,
    /// An expression in which quoted text may hold templates.
    Condition,
    File,
    /// A file that another one includes, imports or extends. `scopes` explains the level.
    Part {
        level: u32,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub keep_trailing_newline: bool,
    pub newline: String,
    pub block: [String; 2],
    pub variable: [String; 2],
    pub comment: [String; 2],
    /// The prefixes of a line statement and of a line comment. Empty for none.
    pub line: [String; 2],
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            trim_blocks: true,
            lstrip_blocks: false,
            keep_trailing_newline: false,
            newline: "\n".into(),
            block: ["{%".into(), "%}".into()],
            variable: ["{{".into(), "}}".into()],
            comment: ["{#".into(), "#}".into()],
            line: Default::default(),
        }
    }
}

impl Syntax {
    fn for_parser(&self) -> Result<SyntaxConfig> {
        let mut builder = SyntaxConfig::builder();
        builder
            .block_delimiters(self.block[0].clone(), self.block[1].clone())
            .variable_delimiters(self.variable[0].clone(), self.variable[1].clone())
            .comment_delimiters(self.comment[0].clone(), self.comment[1].clone())
            .line_statement_prefix(self.line[0].clone())
            .line_comment_prefix(self.line[1].clone())
            .trim_blocks(self.trim_blocks)
            .lstrip_blocks(self.lstrip_blocks)
            .keep_trailing_newline(self.keep_trailing_newline);
        Ok(builder.build()?)
    }
}

pub struct Program {
    /// The file's path, a NUL and the rewritten source: minijinja caches by this name, and its
    /// errors carry it.
    pub name: String,
    pub syntax: Syntax,
    /// Whether it has macros, includes or recursive loops, which can use much stack.
    pub may_recurse: bool,
    /// Jinja drops a last newline, and Ansible puts back as many as the source had.
    pub trailing_newlines: usize,
}

pub fn path_and_source(name: &str) -> (&str, &str) {
    name.split_once('\0').unwrap_or_default()
}

pub struct SyntaxError {
    pub error: TemplateError,
    pub line: usize,
}

type Cache<Key> = LazyLock<Mutex<HashMap<Key, HashMap<String, Arc<Program>>>>>;

fn cached<Key: Eq + std::hash::Hash + Clone, E>(
    cache: &Cache<Key>,
    key: Key,
    text: &str,
    make: impl FnOnce() -> std::result::Result<Program, E>,
) -> std::result::Result<Arc<Program>, E> {
    if let Some(program) = lock(cache).get(&key).and_then(|programs| programs.get(text)) {
        return Ok(Arc::clone(program));
    }
    let program = Arc::new(limits::unmetered(make)?);
    limits::unmetered(|| {
        lock(cache).entry(key).or_default().insert(text.to_owned(), Arc::clone(&program))
    });
    Ok(program)
}

pub fn inline(text: &str, form: Form) -> Result<Arc<Program>> {
    static CACHE: Cache<Form> = LazyLock::new(Mutex::default);
    cached(&CACHE, form, text, || {
        let mut syntax = Syntax::default();
        let body = if form == Form::Template { syntax.take_header(text)? } else { text };
        compile("", body, form, syntax).map_err(|failure| failure.error)
    })
}

pub fn file(
    path: &str,
    text: &str,
    form: Form,
    syntax: &Syntax,
) -> std::result::Result<Arc<Program>, SyntaxError> {
    static CACHE: Cache<(String, Form, Syntax)> = LazyLock::new(Mutex::default);
    cached(&CACHE, (path.to_owned(), form, syntax.clone()), text, || {
        let mut syntax = syntax.clone();
        if matches!(form, Form::Part { .. }) || !text.starts_with(super::file::HEADER) {
            return compile(path, text, form, syntax);
        }
        let body = syntax.take_header(text).map_err(|error| SyntaxError { error, line: 1 })?;
        // A comment in the header's place keeps the line numbers right.
        let [open, close] = &syntax.comment;
        let stand_in = match syntax.trim_blocks {
            true => format!("{open} {close}\n"),
            false => format!("{open}\n+{close}"),
        };
        compile(path, &(stand_in + body), form, syntax.clone())
    })
}

fn compile(
    path: &str,
    text: &str,
    form: Form,
    syntax: Syntax,
) -> std::result::Result<Program, SyntaxError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut line = None;
    let rewrite = || {
        let backslashes = Backslashes::for_source(&text)?;
        let source = backslashes.hide(&text);
        let config = syntax.for_parser()?;
        let is_expression = matches!(form, Form::Expression | Form::Condition);
        check_size(&source, is_expression, &config)?;
        let source = match syntax.line[1].is_empty() {
            true => source,
            false => dialect::without_line_comments(&source, &syntax, &config),
        };
        let translate = |source: &str| {
            let (mut rewriter, config) =
                (Rewriter::new(source, form, &syntax, backslashes), config.clone());
            match is_expression {
                true => rewriter.output(&machinery::parse_expr(source)?),
                false => rewriter.statement(&machinery::parse(source, path, config)?),
            }
            Ok((format!("{path}\0{}", rewriter.source), rewriter.may_recurse))
        };
        let mut translated = translate(&source);
        if translated.is_err() {
            let respelled = dialect::respell(&source, is_expression, &config);
            check_size(&respelled, is_expression, &config)?;
            translated = translate(&respelled);
        }
        line = translated.as_ref().err().and_then(minijinja::Error::line);
        let (name, may_recurse) = translated?;
        super::runtime::prepare(&name)?;
        Ok((name, may_recurse))
    };
    let rewritten = limits::on_large_stack(rewrite);
    let (name, may_recurse) =
        rewritten.map_err(|error| SyntaxError { error, line: line.unwrap_or(1) })?;
    let is_whole = matches!(form, Form::Template | Form::File);
    let trailing_newlines =
        if is_whole { text.len() - text.trim_end_matches('\n').len() } else { 0 };
    Ok(Program { name, syntax, may_recurse, trailing_newlines })
}

fn check_size(source: &str, is_expression: bool, config: &SyntaxConfig) -> Result<()> {
    let (mut in_tag, mut branches) = (0, 0);
    let tokens = machinery::tokenize(source, is_expression, config.clone());
    for (count, (token, _)) in tokens.map_while(|token| token.ok()).enumerate() {
        if count >= MAX_TOKENS {
            fail!("the template is longer than the limit of {MAX_TOKENS} tokens");
        }
        match token {
            Token::BlockStart | Token::VariableStart => in_tag = 0,
            Token::Ident("elif") => branches += 1,
            _ => in_tag += 1,
        }
        if in_tag > MAX_TOKENS_PER_TAG {
            fail!("an expression is longer than the limit of {MAX_TOKENS_PER_TAG} tokens");
        }
        if branches > MAX_BRANCHES {
            fail!("the template has more than the limit of {MAX_BRANCHES} `elif` branches");
        }
    }
    Ok(())
}
