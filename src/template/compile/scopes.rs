//! Rewrites the statements that decide which names a piece of a template sees: macros, includes
//! and imports.
//!
//! minijinja shows a loaded file all that its loader sees. So a file that is loaded without
//! context is compiled at a higher level, and each level has its own prefix on every name.

use std::collections::BTreeSet;

use minijinja::machinery::Span;
use minijinja::machinery::ast::{CallBlock, Expr, FromImport, Import, Include, Macro};

use super::Form;
use super::statements::Rewriter;

const PREFIX: &str = "distglpart";
/// Names that minijinja itself gives a value.
const UNPREFIXED: [&str; 4] = ["loop", "self", "super", "namespace"];
/// What a macro takes beyond its parameters, if its body reads these names.
const SPECIAL_PARAMETERS: [&str; 3] = ["varargs", "kwargs", "caller"];
const MODULE: &str = "__distgl_module";
const CALLER: &str = "__distgl_caller";
/// Counts among the names that a macro reads if it loads a file, which may read any.
const ANY_NAME: &str = "*";

pub fn name_at(level: u32, name: &str) -> String {
    match level == 0 || UNPREFIXED.contains(&name) {
        true => name.to_owned(),
        false => format!("{PREFIX}{level}_{name}"),
    }
}

/// The name as it was written, if it is in a file that was loaded without context.
pub fn isolated_name(name: &str) -> Option<&str> {
    Some(name.strip_prefix(PREFIX)?.split_once('_')?.1)
}

impl Rewriter<'_> {
    pub fn level(&self) -> u32 {
        if let Form::Part { level } = self.form { level } else { 0 }
    }

    pub fn read(&self, name: &str) -> String {
        let name = name_at(self.level(), name);
        self.names_read.borrow_mut().insert(name.clone());
        name
    }

    pub fn bind(&mut self, name: &str) -> String {
        let name = name_at(self.level(), name);
        self.names_bound.push(name.clone());
        name
    }

    /// The left side of an assignment.
    pub fn target(&mut self, target: &Expr<'_>) -> String {
        match target {
            Expr::Var(variable) => self.bind(variable.id),
            Expr::GetAttr(access) => match &access.expr {
                Expr::Var(owner) => format!("{}.{}", self.read(owner.id), access.name),
                owner => format!("{}.{}", self.target(owner), access.name),
            },
            Expr::List(targets) => self.targets(&mut targets.items.iter()),
            // Not a name, so the second parse reports it.
            _ => "0".into(),
        }
    }

    pub fn targets(&mut self, targets: &mut dyn Iterator<Item = &Expr<'_>>) -> String {
        format!("({})", targets.map(|target| self.target(target) + ",").collect::<String>())
    }

    /// What `write` sets is gone after it.
    pub fn scoped(&mut self, write: impl FnOnce(&mut Self)) {
        let (start, outer) = (self.source.len(), self.names_bound.len());
        write(self);
        if self.names_bound.drain(outer..).next().is_some() {
            self.source.insert_str(start, "{% with %}");
            self.tag("endwith");
        }
    }

    pub fn include(&mut self, include: &Include<'_>, span: Span) {
        let file = self.load(&include.name, include.ignore_missing, self.level_of(span, true));
        let tolerance = if include.ignore_missing { "ignore missing" } else { "" };
        self.tags(&["with", &format!("include {file} {tolerance}"), "endwith"]);
    }

    pub fn import(&mut self, import: &Import<'_>, span: Span) {
        let module = self.module(&import.expr, span);
        let name = self.target(&import.name);
        self.tag(&format!("set {name}={module}"));
    }

    pub fn import_names(&mut self, import: &FromImport<'_>, span: Span) {
        let module = self.module(&import.expr, span);
        for (name, alias) in &import.names {
            let alias = self.target(alias.as_ref().unwrap_or(name));
            if let Expr::Var(name) = name {
                self.tag(&format!("set {alias}={module}|item(\"{}\")", name.id));
            }
        }
    }

    fn module(&mut self, name: &Expr<'_>, span: Span) -> String {
        let level = self.level_of(span, false);
        let file = self.load(name, false, level);
        self.capture(|this| this.tag(&format!("import {file} as {MODULE}")));
        format!("{MODULE}|module({level})")
    }

    pub fn load(&mut self, name: &Expr<'_>, optional: bool, level: u32) -> String {
        self.may_recurse = true;
        self.names_read.get_mut().insert(ANY_NAME.into());
        format!("__distgl_load({},{optional},{level})", self.expression(name))
    }

    /// minijinja reads `with context` and `without context`, and keeps no note of them.
    fn level_of(&self, statement: Span, has_context_by_default: bool) -> u32 {
        let text = &self.original[statement.start_offset as usize..statement.end_offset as usize];
        let mut words =
            text.rsplit([' ', '\t', '\n', '"', '\'', ')', ']']).filter(|it| !it.is_empty());
        let has_context = match (text.ends_with("context"), words.nth(1)) {
            (true, Some("with")) => true,
            (true, Some("without")) => false,
            _ => has_context_by_default,
        };
        self.level() + u32::from(!has_context)
    }

    pub fn define(&mut self, definition: &Macro<'_>) {
        let name = self.bind(definition.name);
        let callable = self.callable(&name, definition);
        self.tag(&format!("set {name}={callable}"));
    }

    pub fn call_with_body(&mut self, block: &CallBlock<'_>) {
        self.tag("with");
        let caller = self.callable(CALLER, &block.macro_decl);
        let (callee, given) =
            (self.expression(&block.call.expr), self.arguments(&block.call.args, false));
        let comma = if given.is_empty() { "" } else { "," };
        self.emit(&format!("({callee})({given}{comma}caller={caller})"));
        self.tag("endwith");
    }

    /// Writes a macro, and returns the expression that gives it Jinja's way of taking arguments.
    fn callable(&mut self, name: &str, definition: &Macro<'_>) -> String {
        self.may_recurse = true;
        let (start, outer) = (self.source.len(), self.names_bound.len());
        let read_before = self.names_read.take();
        let mut parameters = Vec::from_iter(definition.args.iter().map(|it| self.target(it)));
        let required = parameters.len().saturating_sub(definition.defaults.len());
        // A default may use the parameters before it.
        for (parameter, default) in parameters[required..].iter().zip(&definition.defaults) {
            let set = format!("set {parameter}={}", self.expression(default));
            self.tags(&[&format!("if {parameter}|missing"), &set, "endif"]);
        }
        self.audibly(|this| this.body(&definition.body));
        self.tag("endmacro");
        self.names_bound.truncate(outer);
        let read = self.names_read.replace(read_before);

        let declared = Vec::from_iter(parameters.iter().map(|it| isolated_name(it).unwrap_or(it)));
        let specials =
            SPECIAL_PARAMETERS.map(|it| (name_at(self.level(), it), !declared.contains(&it)));
        let specials =
            specials.map(|(name, is_free)| (is_free && read.contains(&name)).then_some(name));
        let takes = specials.each_ref().map(Option::is_some);
        let callable =
            format!("{name}|macro({:?},{declared:?},{required},{takes:?})", definition.name);
        parameters.extend(specials.into_iter().flatten());

        // minijinja gives a macro only the outer names that it sees it read, and it overlooks some.
        let is_needed = |name: &&String| read.contains(ANY_NAME) || read.contains(*name);
        let outer_names = self.names_bound.iter().filter(is_needed).map(String::as_str);
        let outer_names =
            Vec::from_iter(BTreeSet::from_iter(outer_names.chain(["__distgl_emit"]))).join(",");
        let opening = format!(
            "{{% macro {name}({}) %}}{{% if false %}}{{{{ [{outer_names}] }}}}{{% endif %}}",
            parameters.join(",")
        );
        self.source.insert_str(start, &opening);
        self.names_read.get_mut().extend(read);
        callable
    }
}
