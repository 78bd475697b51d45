//! Rewrites an expression so that `runtime`'s filters carry out each operation:
//! `a.b + 1` becomes `a|item("b")|binary("+",1)`.

use minijinja::machinery::ast::{
    BinOp, BinOpKind, Call, CallArg, CompareOpKind, Expr, Filter, UnaryOpKind,
};

use super::Form;
use super::literals::{quote, unescape};
use super::statements::Rewriter;

/// Stands for the text that a `filter` or `set` block captured.
pub const CAPTURED: &str = "__distgl_captured";
/// The macro that chooses the items of a recursive loop.
pub const SIEVE: &str = "__distgl_sieve";

impl Rewriter<'_> {
    /// The result is always tight enough for a filter to follow it.
    pub fn expression(&self, expression: &Expr<'_>) -> String {
        let of = |inner: &Expr<'_>| self.expression(inner);
        let or_none = |inner: &Option<Expr<'_>>| inner.as_ref().map_or("none".into(), of);
        let list = |items: &[Expr<'_>]| items.iter().map(of).collect::<Vec<_>>().join(",");
        match expression {
            Expr::Var(variable) => self.read(variable.id),
            Expr::Const(constant) => self.constant(&constant.value, self.form == Form::Condition),
            Expr::List(literal) => format!("[{}]|list", list(&literal.items)),
            Expr::Tuple(literal) => format!("[{}]|tuple", list(&literal.items)),
            Expr::Map(literal) => {
                format!("[{}]|dict([{}])", list(&literal.keys), list(&literal.values))
            }
            Expr::GetAttr(access) => format!("{}|item(\"{}\")", of(&access.expr), access.name),
            Expr::GetItem(access) => {
                format!("{}|item({})", of(&access.expr), of(&access.subscript_expr))
            }
            Expr::Slice(slice) => {
                let bounds = [&slice.start, &slice.stop, &slice.step].map(or_none).join(",");
                format!("{}|slice({bounds})", of(&slice.expr))
            }
            Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => format!("{}|untrue", of(&unary.expr)),
                UnaryOpKind::Neg => format!("{}|negative", of(&unary.expr)),
            },
            Expr::BinOp(binary) => match binary.op {
                BinOpKind::ScAnd | BinOpKind::ScOr => format!("({})", self.logic(binary)),
                kind => {
                    format!(
                        "{}|binary(\"{}\",{})",
                        of(&binary.left),
                        symbol(kind),
                        of(&binary.right)
                    )
                }
            },
            Expr::Compare(chain) => {
                let links = chain.ops.iter();
                let links =
                    links.map(|link| format!("\"{}\",{}", comparison(&link.op), of(&link.expr)));
                format!("{}|chain({})", of(&chain.expr), links.collect::<Vec<_>>().join(","))
            }
            Expr::IfExpr(choice) => {
                let otherwise = choice.false_expr.as_ref().map_or("none|no_else".into(), of);
                format!(
                    "({} if {}|truth else {otherwise})",
                    of(&choice.true_expr),
                    of(&choice.test_expr)
                )
            }
            Expr::Filter(filter) if counts_loop(filter) => {
                format!("{}|item(\"length\")", self.read("loop"))
            }
            Expr::Filter(filter) => {
                let input = filter.expr.as_ref().map_or(CAPTURED.into(), of);
                format!(
                    "{input}|filter(\"{}\",{})",
                    dotted(filter.name),
                    self.arguments(&filter.args, false)
                )
            }
            Expr::Test(test) => {
                format!(
                    "{}|test(\"{}\",{})",
                    of(&test.expr),
                    dotted(test.name),
                    self.arguments(&test.args, false)
                )
            }
            Expr::Call(call) if gives_output(call) => {
                format!("__distgl_close(__distgl_open(),{})", self.call(call))
            }
            Expr::Call(call) => self.call(call),
        }
    }

    /// Keeps a chain of `and` or of `or` flat, since the parser bounds nesting.
    fn logic(&self, binary: &BinOp<'_>) -> String {
        let word = symbol(binary.op);
        let left = match &binary.left {
            Expr::BinOp(left) if symbol(left.op) == word => self.logic(left),
            left => self.expression(left),
        };
        format!("{left}|operand {word} {}", self.expression(&binary.right))
    }

    pub fn call(&self, call: &Call<'_>) -> String {
        match &call.expr {
            Expr::Var(function) if function.id == "loop" => {
                format!(
                    "{}({}|iterate|sifted({SIEVE}))",
                    self.read("loop"),
                    self.arguments(&call.args, false)
                )
            }
            Expr::Var(function) => {
                let is_lookup = matches!(function.id, "lookup" | "query" | "q");
                format!("{}({})", self.read(function.id), self.arguments(&call.args, is_lookup))
            }
            Expr::GetAttr(method) => match &method.expr {
                Expr::Var(owner) if owner.id == "self" => format!("self.{}()", method.name),
                owner => {
                    let arguments = self.arguments(&call.args, false);
                    format!("{}|method(\"{}\",{arguments})", self.expression(owner), method.name)
                }
            },
            callee => {
                format!("({})({})", self.expression(callee), self.arguments(&call.args, false))
            }
        }
    }

    pub fn arguments(&self, arguments: &[CallArg<'_>], with_templates: bool) -> String {
        let of = |argument: &Expr<'_>| match argument {
            Expr::Const(constant) if with_templates => self.constant(&constant.value, true),
            _ => self.expression(argument),
        };
        let arguments = arguments.iter().map(|argument| match argument {
            CallArg::Pos(value) => of(value),
            CallArg::Kwarg(name, value) => format!("{name}={}", of(value)),
            CallArg::PosSplat(values) => format!("*{}|iterate", of(values)),
            CallArg::KwargSplat(values) => format!("**{}|operand", of(values)),
        });
        arguments.collect::<Vec<_>>().join(",")
    }

    fn constant(&self, value: &minijinja::Value, with_templates: bool) -> String {
        let Some(hidden) = value.as_str() else {
            return match f64::try_from(value.clone()) {
                Ok(number) if number.is_infinite() => "1e999".into(),
                Ok(number) if value.is_number() && !value.is_integer() => format!("{number:?}"),
                _ => value.to_string(),
            };
        };
        let typed = self.backslashes.restore(hidden);
        let text = if self.literal_backslashes { typed } else { unescape(&typed) };
        if with_templates && (text.contains("{{") || text.contains("{%")) {
            return format!("__distgl_embedded({})", quote(&text));
        }
        quote(&text)
    }
}

/// Whether this calls a block or a recursive loop, whose output is its result.
fn gives_output(call: &Call<'_>) -> bool {
    match &call.expr {
        Expr::GetAttr(method) => matches!(&method.expr, Expr::Var(owner) if owner.id == "self"),
        // A loop may go by another name.
        callee => matches!(callee, Expr::Var(_)),
    }
}

/// minijinja would count the attributes of `loop`.
fn counts_loop(filter: &Filter<'_>) -> bool {
    matches!(filter.name, "length" | "count")
        && matches!(&filter.expr, Some(Expr::Var(input)) if input.id == "loop")
}

/// A name with a collection in front may have spaces around its dots.
fn dotted(name: &str) -> String {
    name.split_whitespace().collect()
}

fn symbol(kind: BinOpKind) -> &'static str {
    match kind {
        BinOpKind::Eq => "==",
        BinOpKind::Ne => "!=",
        BinOpKind::Lt => "<",
        BinOpKind::Lte => "<=",
        BinOpKind::Gt => ">",
        BinOpKind::Gte => ">=",
        BinOpKind::ScAnd => "and",
        BinOpKind::ScOr => "or",
        BinOpKind::Add => "+",
        BinOpKind::Sub => "-",
        BinOpKind::Mul => "*",
        BinOpKind::Div => "/",
        BinOpKind::FloorDiv => "//",
        BinOpKind::Rem => "%",
        BinOpKind::Pow => "**",
        BinOpKind::Concat => "~",
        BinOpKind::In => "in",
    }
}

fn comparison(kind: &CompareOpKind) -> &'static str {
    match kind {
        CompareOpKind::Eq => "==",
        CompareOpKind::Ne => "!=",
        CompareOpKind::Lt => "<",
        CompareOpKind::Lte => "<=",
        CompareOpKind::Gt => ">",
        CompareOpKind::Gte => ">=",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}
