//! Writes a parsed template out again in the default syntax, each statement on its old line.

use minijinja::machinery::Span;
use minijinja::machinery::ast::{Expr, ForLoop, IfCond, Macro, Stmt};

use super::expressions::CAPTURED;
use super::literals::{Backslashes, quote};
use super::{Form, Syntax};

const IGNORE_MISSING: &str = "ignore missing";

pub struct Rewriter<'a> {
    pub source: String,
    pub may_recurse: bool,
    pub form: Form,
    pub backslashes: Backslashes,
    pub literal_backslashes: bool,
    original: &'a str,
    syntax: &'a Syntax,
    line: u16,
    /// After `extends`, only blocks give output.
    is_silent: bool,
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
            syntax,
            line: 1,
            is_silent: false,
        }
    }

    pub fn statement(&mut self, statement: &Stmt<'_>) {
        match statement {
            Stmt::Template(root) => self.body(&root.children),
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
                self.at(set.span()).capture(|this| this.body(&set.body));
                self.assign(&set.target, set.filter.as_ref());
            }
            Stmt::FilterBlock(block) => {
                self.at(block.span()).capture(|this| this.body(&block.body));
                self.emit(&self.expression(&block.filter));
            }
            Stmt::WithBlock(with) => {
                let assignments = with.assignments.iter();
                let assignments: Vec<_> = assignments
                    .map(|(name, value)| {
                        format!("{}={}|counted", Self::target(name), self.expression(value))
                    })
                    .collect();
                self.at(with.span()).tag(&format!("with {}", assignments.join(",")));
                self.body(&with.body);
                self.tag("endwith");
            }
            // Ansible joins output in its own way, which escapes nothing.
            Stmt::AutoEscape(block) => self.body(&block.body),
            Stmt::Block(block) => {
                self.at(block.span()).callable(
                    &format!("block {}", block.name),
                    &block.body,
                    "endblock",
                );
            }
            Stmt::Extends(parent) => {
                self.at(parent.span()).load("extends", &parent.name, "");
                self.is_silent = true;
            }
            Stmt::Include(include) => {
                let tolerance = if include.ignore_missing { IGNORE_MISSING } else { "" };
                self.at(include.span()).load("include", &include.name, tolerance);
            }
            Stmt::Import(import) => {
                let alias = format!("as {}", Self::target(&import.name));
                self.at(import.span()).capture(|this| this.load("import", &import.expr, &alias));
            }
            Stmt::FromImport(import) => {
                let names = import.names.iter().map(|(name, alias)| {
                    format!(
                        "{} as {}",
                        Self::target(name),
                        Self::target(alias.as_ref().unwrap_or(name))
                    )
                });
                let names = format!("import {}", names.collect::<Vec<_>>().join(","));
                self.at(import.span()).capture(|this| this.load("from", &import.expr, &names));
            }
            Stmt::Macro(definition) => {
                let opening = format!("macro {}({})", definition.name, self.parameters(definition));
                self.at(definition.span()).callable(&opening, &definition.body, "endmacro");
            }
            Stmt::CallBlock(block) => {
                let parameters = self.parameters(&block.macro_decl);
                let opening = format!("call({parameters}) {}", self.plain_call(&block.call));
                self.at(block.span()).callable(&opening, &block.macro_decl.body, "endcall");
            }
            Stmt::Do(action) => {
                let call = self.call(&action.call);
                self.at(action.span()).tag(&format!("set {CAPTURED}={call}|operand"));
            }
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
    fn emit(&mut self, expression: &str) {
        if !self.is_silent {
            self.source += &format!("{{{{ __distgl_emit({expression}) }}}}");
        }
    }

    fn tag(&mut self, content: &str) {
        self.source += &format!("{{% {content} %}}");
    }

    fn at(&mut self, span: Span) -> &mut Self {
        if span.start_line > self.line {
            self.source += &format!("{{#{}#}}", "\n".repeat((span.start_line - self.line).into()));
            self.line = span.start_line;
        }
        self
    }

    fn body(&mut self, statements: &[Stmt<'_>]) {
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
        let mut opening = format!(
            "for {} in {}|iterate",
            Self::target(&each.target),
            self.expression(&each.iter)
        );
        if let Some(condition) = &each.filter_expr {
            opening += &format!(" if {}|truth", self.expression(condition));
        }
        if each.recursive {
            self.may_recurse = true;
            opening += " recursive";
        }
        self.tag(&opening);
        self.body(&each.body);
        if !each.else_body.is_empty() {
            self.tag("else");
            self.body(&each.else_body);
        }
        self.tag("endfor");
    }

    fn assign(&mut self, target: &Expr<'_>, value: Option<&Expr<'_>>) {
        let value = value.map_or(CAPTURED.into(), |value| self.expression(value));
        let unpacking = if matches!(target, Expr::List(_)) { "|iterate" } else { "|counted" };
        self.tag(&format!("set {}={value}{unpacking}", Self::target(target)));
    }

    fn load(&mut self, keyword: &str, name: &Expr<'_>, rest: &str) {
        self.may_recurse = true;
        let optional = rest == IGNORE_MISSING;
        self.tag(&format!("{keyword} __distgl_load({},{optional}) {rest}", self.expression(name)));
    }

    fn parameters(&self, definition: &Macro<'_>) -> String {
        let required = definition.args.len().saturating_sub(definition.defaults.len());
        let parameters = definition.args.iter().enumerate().map(|(index, name)| {
            match index.checked_sub(required).and_then(|index| definition.defaults.get(index)) {
                Some(default) => format!("{}={}", Self::target(name), self.expression(default)),
                None => Self::target(name),
            }
        });
        parameters.collect::<Vec<_>>().join(",")
    }

    fn callable(&mut self, opening: &str, body: &[Stmt<'_>], closing: &str) {
        self.may_recurse = true;
        self.enclose(opening, |this| this.body(body), closing);
    }

    fn capture(&mut self, write: impl FnOnce(&mut Self)) {
        let closing = format!("set {CAPTURED}=__distgl_close(none,\"\")");
        self.enclose(&format!("set {CAPTURED}=__distgl_open()"), write, &closing);
    }

    fn enclose(&mut self, opening: &str, write: impl FnOnce(&mut Self), closing: &str) {
        self.tag(opening);
        let outer = std::mem::replace(&mut self.is_silent, false);
        write(self);
        self.is_silent = outer;
        self.tag(closing);
    }
}
