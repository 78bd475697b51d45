//! Reads the argument structs and their doc comments out of src/modules.

use syn::{Attribute, Expr, ExprLit, Field, GenericArgument, Item, Lit, PathArguments, Type};

pub struct Argument {
    /// The name, then its aliases.
    pub names: Vec<String>,
    pub kind: String,
    pub is_required: bool,
    pub meaning: String,
}

/// Every struct and enum that serde reads, under its Rust path.
pub struct Source(Vec<(String, Item)>);

impl Source {
    pub fn read() -> Self {
        let root = concat!(env!("CARGO_MANIFEST_DIR"), "/src/");
        let mut types = Vec::new();
        for path in glob::glob(&format!("{root}modules/**/*.rs")).unwrap().map(Result::unwrap) {
            let relative = path.strip_prefix(root).unwrap().with_extension("");
            let module = relative.to_str().unwrap().trim_end_matches("/mod").replace('/', "::");
            for item in syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap().items {
                let (name, attributes) = match &item {
                    Item::Struct(it) => (&it.ident, &it.attrs),
                    Item::Enum(it) => (&it.ident, &it.attrs),
                    _ => continue,
                };
                let derives = attributes.iter().filter_map(|it| it.meta.require_list().ok());
                if derives.into_iter().any(|list| list.tokens.to_string().contains("Deserialize")) {
                    types.push((format!("distgl::{module}::{name}"), item));
                }
            }
        }
        Self(types)
    }

    /// The type of that name whose path shares the most with `near`.
    fn find(&self, name: &str, near: &str) -> Option<&(String, Item)> {
        let shared =
            |path: &str| path.split("::").zip(near.split("::")).take_while(|(a, b)| a == b).count();
        let named = self.0.iter().filter(|(path, _)| path.ends_with(&format!("::{name}")));
        named.max_by_key(|(path, _)| (shared(path), std::cmp::Reverse(path.len())))
    }

    /// A module's description and arguments.
    pub fn module(&self, path: &str) -> (String, Vec<Argument>) {
        let Some((_, Item::Struct(module))) = self.0.iter().find(|(own, _)| own == path) else {
            panic!("{path} is not a struct that derives Deserialize")
        };
        let has_defaults = !serde_options(&module.attrs, "default").is_empty();
        let arguments =
            module.fields.iter().flat_map(|field| self.arguments(field, path, has_defaults));
        (documentation(&module.attrs), arguments.collect())
    }

    fn arguments(&self, field: &Field, near: &str, has_defaults: bool) -> Vec<Argument> {
        let own_name = field.ident.as_ref().unwrap().to_string().replace("r#", "");
        let name = serde_options(&field.attrs, "rename").pop().unwrap_or(own_name);
        let (outer, _) = split(&field.ty);
        if name == ".." {
            return self.module(&self.find(&outer, near).unwrap().0).1;
        }
        let has_default = has_defaults || !serde_options(&field.attrs, "default").is_empty();
        let argument = Argument {
            names: [vec![name], serde_options(&field.attrs, "alias")].concat(),
            kind: self.kind(&field.ty, near),
            is_required: outer != "Option" && !has_default,
            meaning: documentation(&field.attrs),
        };
        serde_options(&field.attrs, "skip").is_empty().then_some(argument).into_iter().collect()
    }

    fn kind(&self, of: &Type, near: &str) -> String {
        let (name, inner) = split(of);
        let word = match (name.as_str(), self.find(&name, near)) {
            ("Option", _) => return self.kind(inner.unwrap(), near),
            ("Vec", _) => "list",
            ("BTreeMap" | "IndexMap", _) => "mapping",
            ("bool", _) => "boolean",
            ("u8" | "u16" | "u32" | "u64" | "usize" | "i32" | "i64" | "f64", _) => "number",
            ("Value" | "Retired" | "Unsupported", _) => "any",
            (_, Some((_, Item::Enum(_)))) => "choice",
            _ => "text",
        };
        word.to_owned()
    }
}

/// A type's name, and its first type parameter.
fn split(of: &Type) -> (String, Option<&Type>) {
    let Type::Path(path) = of else { panic!("an argument's type must have a name") };
    let last = path.path.segments.last().unwrap();
    let inner = match &last.arguments {
        PathArguments::AngleBracketed(parameters) => match parameters.args.first() {
            Some(GenericArgument::Type(inner)) => Some(inner),
            _ => None,
        },
        _ => None,
    };
    (last.ident.to_string(), inner)
}

/// The values of `#[serde(OPTION = "…")]`; an empty one for `#[serde(OPTION)]`.
fn serde_options(attributes: &[Attribute], option: &str) -> Vec<String> {
    let mut values = Vec::new();
    for attribute in attributes.iter().filter(|it| it.path().is_ident("serde")) {
        let collected = attribute.parse_nested_meta(|meta| {
            let value = meta.value().and_then(|value| value.parse::<syn::LitStr>());
            values.extend(
                meta.path.is_ident(option).then(|| value.map(|it| it.value()).unwrap_or_default()),
            );
            Ok(())
        });
        collected.unwrap();
    }
    values
}

fn documentation(attributes: &[Attribute]) -> String {
    let comments = attributes.iter().filter_map(|it| it.meta.require_name_value().ok());
    let lines = comments.filter_map(|comment| match &comment.value {
        Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
        _ => None,
    });
    lines.collect::<Vec<_>>().join(" ").split_whitespace().collect::<Vec<_>>().join(" ")
}
