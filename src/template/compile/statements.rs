//! Writes a parsed template out again in the default syntax, each statement on its old line.

use std::cell::RefCell;
use std::collections::HashSet;

use minijinja::machinery::Span;
use minijinja::machinery::ast::{Call, CallArg, Expr, ForLoop, IfCond, Stmt, WithBlock};

use super::dialect::PRINT;
use super::expressions::{CAPTURED, SIEVE};
use super::literals::{Backslashes, quote};
use super::{Form, Syntax};

/// Is true once an `extends` has run, which may be inside an `if`.
const EXTENDED: &str = "__distgl_extended";

pub struct Rewriter<'a> {
    pub source: String,
    pub may_recurse: bool,
    pub form: Form,
    pub backslashes: Backslashes,
    pub literal_backslashes: bool,
    pub original: &'a str,
    /// Since the macro that is being written began.
    pub names_read: RefCell<HashSet<String>>,
    /// What the template has set so far, in the scopes that are still open.
    pub names_bound: Vec<String>,
    syntax: &'a Syntax,
    line: u16,
    /// After `extends`, only blocks give output.
    may_be_silent: bool,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        original: &'a str,
        form: Form,
        syntax: &'a Syntax,
        backslashes: Backslashes,
    ) -> Self {
        Self {
            source: String::new(),
            may_recurse: false,
            form,
            backslashes,
            literal_backslashes: false,
            original,
            names_read: RefCell::default(),
            names_bound: Vec::new(),
            syntax,
            line: 1,
            may_be_silent: false,
        }
    }

    pub fn statement(&mut self, statement: &Stmt<'_>) {
        match statement {
            Stmt::Template(root) => {
                self.body(&root.children);
                if self.may_be_silent {
                    self.source.insert_str(0, &format!("{{% set {EXTENDED}=false %}}"));
                }
            }
            Stmt::EmitRaw(raw) => {
                let lead = if self.lost_newline(raw.span()) { "\n" } else { "" };
                let text = (lead.to_owned() + &self.backslashes.restore(raw.raw))
                    .replace('\n', &self.syntax.newline);
                self.emit(&format!("{}|authored", quote(&text)));
            }
            Stmt::EmitExpr(output) => self.at(output.span()).output(&output.expr),
            Stmt::IfCond(branch) => self.at(branch.span()).branch("if", branch),
            Stmt::ForLoop(each) => self.at(each.span()).each(each),
            Stmt::Set(set) => self.at(set.span()).assign(&set.target, Some(&set.expr)),
            Stmt::SetBlock(set) => {
                self.at(set.span()).capture(|this| this.scoped(|this| this.body(&set.body)));
                self.assign(&set.target, set.filter.as_ref());
            }
            Stmt::FilterBlock(block) => {
                self.at(block.span()).capture(|this| this.scoped(|this| this.body(&block.body)));
                self.emit(&self.expression(&block.filter));
            }
            Stmt::WithBlock(with) => self.at(with.span()).with(with),
            // Ansible joins output in its own way, which escapes nothing.
            Stmt::AutoEscape(block) => self.scoped(|this| this.body(&block.body)),
            Stmt::Block(block) if block.required => {
                self.at(block.span()).tag(&format!("block {} required", block.name));
                self.tag("endblock");
            }
            Stmt::Block(block) => {
                self.may_recurse = true;
                self.at(block.span()).tag(&format!("block {}", block.name));
                self.audibly(|this| this.scoped(|this| this.body(&block.body)));
                self.tag("endblock");
            }
            Stmt::Extends(parent) => {
                let file = self.load(&parent.name, false, self.level());
                self.at(parent.span()).tag(&format!("extends {file}"));
                self.tag(&format!("set {EXTENDED}=true"));
                self.may_be_silent = true;
            }
            Stmt::Include(include) => self.at(include.span()).include(include, include.span()),
            Stmt::Import(import) => self.at(import.span()).import(import, import.span()),
            Stmt::FromImport(import) => self.at(import.span()).import_names(import, import.span()),
            Stmt::Macro(definition) => self.at(definition.span()).define(definition),
            Stmt::CallBlock(block) => self.at(block.span()).call_with_body(block),
            Stmt::Do(action) => self.at(action.span()).act(&action.call),
            Stmt::Continue(_) => self.tag("continue"),
            Stmt::Break(_) => self.tag("break"),
        }
    }

    pub fn output(&mut self, expression: &Expr<'_>) {
        self.literal_backslashes = self.form == Form::Template;
        let rewritten = self.expression(expression);
        self.literal_backslashes = false;
        self.emit(&rewritten);
    }

    /// minijinja trims the newline after `{% raw %}` as after any tag, and Jinja does not.
    fn lost_newline(&self, span: Span) -> bool {
        let before = self.original.get(..span.start_offset as usize).unwrap_or_default();
        let tag = before.strip_suffix('\n').and_then(|tag| tag.strip_suffix(&self.syntax.block[1]));
        let opening = tag.and_then(|tag| tag.trim_end().strip_suffix("raw"));
        opening.is_some_and(|opening| {
            opening.trim_end().trim_end_matches(['-', '+']).ends_with(&self.syntax.block[0])
        })
    }

    /// Output goes to `globals`, where each piece keeps its type.
    pub fn emit(&mut self, expression: &str) {
        let condition =
            if self.may_be_silent { format!("if not {EXTENDED} else '' ") } else { String::new() };
        self.source += &format!("{{{{ __distgl_emit({expression}) {condition}}}}}");
    }

    pub fn tag(&mut self, content: &str) {
        self.source += &format!("{{% {content} %}}");
    }

    pub fn tags(&mut self, contents: &[&str]) {
        contents.iter().for_each(|content| self.tag(content));
    }

    fn at(&mut self, span: Span) -> &mut Self {
        if span.start_line > self.line {
            self.source += &format!("{{#{}#}}", "\n".repeat((span.start_line - self.line).into()));
            self.line = span.start_line;
        }
        self
    }

    pub fn body(&mut self, statements: &[Stmt<'_>]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    fn branch(&mut self, keyword: &str, branch: &IfCond<'_>) {
        self.tag(&format!("{keyword} {}|truth", self.expression(&branch.expr)));
        self.body(&branch.true_body);
        if let [Stmt::IfCond(next)] = &branch.false_body[..] {
            return self.at(next.span()).branch("elif", next);
        }
        self.tag("else");
        self.body(&branch.false_body);
        self.tag("endif");
    }

    fn each(&mut self, each: &ForLoop<'_>) {
        if each.recursive {
            return self.each_recursively(each);
        }
        let outer = self.names_bound.len();
        let unpacking = if matches!(each.target, Expr::List(_)) { "|rows" } else { "" };
        let items = self.expression(&each.iter);
        let mut opening =
            format!("for {} in {items}|iterate{unpacking}", self.target(&each.target));
        self.bind("loop");
        if let Some(condition) = &each.filter_expr {
            opening += &format!(" if {}|truth", self.expression(condition));
        }
        self.tag(&opening);
        self.body(&each.body);
        self.names_bound.truncate(outer);
        if !each.else_body.is_empty() {
            self.tag("else");
            self.scoped(|this| this.body(&each.else_body));
        }
        self.tag("endfor");
    }

    /// minijinja applies a loop's `if` and `else` only at its first level. So they go into a
    /// macro, through which the items of every level pass.
    fn each_recursively(&mut self, each: &ForLoop<'_>) {
        self.may_recurse = true;
        let (outer, items) = (self.names_bound.len(), self.expression(&each.iter));
        let target = self.target(&each.target);
        let condition = each.filter_expr.as_ref().map_or("true".into(), |it| self.expression(it));
        self.tags(&[
            "with",
            &format!("macro {SIEVE}(__distgl_all,__distgl_kept)"),
            "for __distgl_item in __distgl_all",
            &format!("set {target}=__distgl_item"),
            &format!("if {condition}|truth"),
            &format!("set {CAPTURED}=__distgl_kept|method(\"append\",__distgl_item)"),
            "endif",
            "endfor",
            "if __distgl_kept|untrue",
        ]);
        self.scoped(|this| this.body(&each.else_body));
        self.tags(&["endif", "endmacro"]);
        self.bind("loop");
        self.tag(&format!("for {target} in {items}|iterate|sifted({SIEVE}) recursive"));
        self.body(&each.body);
        self.tags(&["endfor", "endwith"]);
        self.names_bound.truncate(outer);
    }

    fn assign(&mut self, target: &Expr<'_>, value: Option<&Expr<'_>>) {
        let value = value.map_or(CAPTURED.into(), |value| self.expression(value));
        let unpacking = if matches!(target, Expr::List(_)) { "|iterate" } else { "|counted" };
        let target = self.target(target);
        self.tag(&format!("set {target}={value}{unpacking}"));
    }

    /// Each value is taken before any of the names is set.
    fn with(&mut self, with: &WithBlock<'_>) {
        let outer = self.names_bound.len();
        let values = with.assignments.iter().map(|(_, value)| self.expression(value) + "|counted,");
        let values: String = values.collect();
        let names = self.targets(&mut with.assignments.iter().map(|(name, _)| name));
        self.tag(&format!("with {names}=[{values}]"));
        self.body(&with.body);
        self.tag("endwith");
        self.names_bound.truncate(outer);
    }

    fn act(&mut self, call: &Call<'_>) {
        if !matches!(&call.expr, Expr::Var(callee) if callee.id == PRINT) {
            return self.tag(&format!("set {CAPTURED}={}|operand", self.call(call)));
        }
        for argument in &call.args {
            if let CallArg::Pos(value) = argument {
                self.emit(&self.expression(value));
            }
        }
    }

    pub fn capture(&mut self, write: impl FnOnce(&mut Self)) {
        self.tag(&format!("set {CAPTURED}=__distgl_open()"));
        self.audibly(write);
        self.tag(&format!("set {CAPTURED}=__distgl_close(none,\"\")"));
    }

    /// For a body whose output counts even after `extends`.
    pub fn audibly(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.may_be_silent, false);
        write(self);
        self.may_be_silent = outer;
    }
}
