//! Typed calls to the executor's primitives. `request!` declares one struct for each Python
//! function, and the test below compares every such struct with that function's signature.

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::Script;

/// A call to one primitive. Declare one with `request!`.
pub trait Request {
    type Reply: DeserializeOwned;

    fn invocation(self) -> Invocation;
}

/// A request whose type is forgotten, so that a plan can hold any.
#[derive(Clone)]
pub struct Invocation {
    pub script: &'static Script,
    pub function: &'static str,
    /// An object, by the function's parameter names.
    pub arguments: Json,
}

impl Invocation {
    /// As `distgl_core.invoke` takes it.
    pub fn to_json(&self) -> Json {
        let Self { script, function, arguments } = self;
        serde_json::json!({"script": script.name, "function": function, "arguments": arguments})
    }
}

impl Request for Invocation {
    type Reply = Json;

    fn invocation(self) -> Self {
        self
    }
}

/// Declares requests. Each names a script's function, its parameters after the `Call`, and what
/// it returns. A parameter may be of any type that `json!` takes.
///
///     request! {
///         /// `None` if there is no such folder.
///         pub List<'a> = scripts::READ.list_directory(path: &'a str) -> Option<Vec<String>>;
///     }
///     let names = executor.ask(List { path: "/etc" }).await?;
#[macro_export]
macro_rules! request {
    ($(
        $(#[$note:meta])*
        $visibility:vis $name:ident $(<$life:lifetime>)? = $($script:ident)::+ . $function:ident
            ($($(#[$field_note:meta])* $field:ident: $kind:ty),* $(,)?) -> $reply:ty;
    )+) => {$(
        $(#[$note])*
        $visibility struct $name $(<$life>)? {
            $($(#[$field_note])* pub $field: $kind),*
        }

        impl $(<$life>)? $crate::remote::Request for $name $(<$life>)? {
            type Reply = $reply;

            fn invocation(self) -> $crate::remote::Invocation {
                $crate::remote::Invocation {
                    script: &$($script)::+,
                    function: stringify!($function),
                    arguments: ::serde_json::json!({$((stringify!($field)): self.$field),*}),
                }
            }
        }

        #[cfg(test)]
        ::inventory::submit! {
            $crate::remote::Declaration {
                script: &$($script)::+,
                function: stringify!($function),
                fields: &[$(stringify!($field)),*],
                place: concat!(stringify!($name), " in ", file!()),
            }
        }
    )+};
}

/// What `request!` leaves for the test to find.
#[cfg(test)]
pub struct Declaration {
    pub script: &'static Script,
    pub function: &'static str,
    pub fields: &'static [&'static str],
    pub place: &'static str,
}

#[cfg(test)]
::inventory::collect!(Declaration);

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::io::Seek;
    use std::process::Command;

    use serde_json::json;

    use super::*;

    /// For each script, each primitive's parameters and whether they are required.
    type Signatures = BTreeMap<String, BTreeMap<String, BTreeMap<String, bool>>>;

    /// Parses the scripts without running them.
    const LIST_SIGNATURES: &str = r#"
import ast, json, sys

def parameters(given):
    names = [it.arg for it in given.args[1:]]
    required = len(names) - len(given.defaults)
    found = {name: index < required for index, name in enumerate(names)}
    found.update((it.arg, default is None) for it, default in zip(given.kwonlyargs, given.kw_defaults))
    return found

def is_primitive(node):
    first = isinstance(node, ast.FunctionDef) and node.args.args and node.args.args[0].annotation
    return bool(first) and "'Call'" in ast.dump(first)

print(json.dumps({
    name: {node.name: parameters(node.args) for node in ast.parse(source).body if is_primitive(node)}
    for name, source in json.load(sys.stdin).items()
}))"#;

    fn mismatches(declarations: &[&Declaration]) -> Vec<String> {
        let sources: BTreeMap<_, _> =
            declarations.iter().map(|it| (it.script.name, it.script.source)).collect();
        let mut input = tempfile::tempfile().unwrap();
        serde_json::to_writer(&input, &sources).unwrap();
        input.rewind().unwrap();
        let listed = Command::new("python3").args(["-c", LIST_SIGNATURES]).stdin(input).output();
        let listed = listed.expect("python3 is installed");
        assert!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr));
        let signatures: Signatures = serde_json::from_slice(&listed.stdout).unwrap();

        let mut found = Vec::new();
        for Declaration { script, function, fields, place } in declarations {
            let Some(parameters) = signatures[script.name].get(*function) else {
                found.push(format!("{place}: {} has no primitive {function}", script.name));
                continue;
            };
            for field in fields.iter().filter(|field| !parameters.contains_key(**field)) {
                found.push(format!("{place}: {function} takes no {field}"));
            }
            for (name, required) in parameters {
                if *required && !fields.contains(&name.as_str()) {
                    found.push(format!("{place}: {function} needs {name}"));
                }
            }
        }
        found
    }

    #[test]
    fn every_request_fits_its_python_function() {
        let declarations: Vec<_> = ::inventory::iter::<Declaration>().collect();
        assert!(declarations.iter().any(|it| it.place.contains("src/modules/")));
        assert_eq!(mismatches(&declarations), [""; 0]);
    }

    #[test]
    fn a_renamed_function_or_parameter_is_found_and_a_default_may_be_left_out() {
        static SCRIPT: Script = Script {
            name: "sample",
            source: "def go(_: Call, a, b=1, *, c, d=2): pass\ndef helper(a): pass",
            needs: &[],
        };
        let check = |function, fields| {
            mismatches(&[&Declaration { script: &SCRIPT, function, fields, place: "Go" }])
        };
        assert_eq!(check("go", &["a", "c"]), [""; 0]);
        assert_eq!(check("go", &["a", "b", "c", "d"]), [""; 0]);
        assert_eq!(check("go", &["x"]), ["Go: go takes no x", "Go: go needs a", "Go: go needs c"]);
        assert_eq!(check("helper", &[]), ["Go: sample has no primitive helper"]);
    }

    #[test]
    fn fields_travel_under_their_names() {
        let sent = crate::remote::files::Stat { path: "/a", follow: true, checksum: None };
        let Invocation { script, function, arguments } = sent.invocation();
        assert_eq!((script.name, function), ("distgl_read", "stat"));
        assert_eq!(arguments, json!({"path": "/a", "follow": true, "checksum": null}));
    }
}
