//! YAML files and `-e`: origins, what may be templated, and help with mistakes.

use distgl::value::{Kind, Value};
use distgl::yaml::Loader;
use distgl::{extra_vars, keyvalue, secrets};

use crate::{Folder, assert_refused, assert_warns, warnings, yaml};

fn extra(arguments: &[&str]) -> Result<Value, distgl::diagnostic::Diagnostic> {
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.to_string()).collect();
    extra_vars::parse(&arguments, &Loader::default()).map(Value::from)
}

#[test]
fn keys_and_values_know_their_place_and_spelling() {
    let document = yaml("é: 1\nversions:\n  - 3.10\n").unwrap();
    let (key, versions) = document.as_map().unwrap().last().unwrap();
    let version = &versions.one_or_many()[0];
    assert_eq!(key.origin().unwrap().to_string(), "vars.yml:2:1");
    assert_eq!(document.get("é").unwrap().origin().unwrap().to_string(), "vars.yml:1:4");
    assert_eq!(version.origin().unwrap().to_string(), "vars.yml:3:5");
    assert_eq!((version.to_string(), version.as_typed()), ("3.1".into(), "3.10".into()));
}

#[test]
fn only_the_users_own_text_is_templatable() {
    let document =
        yaml("a: &a ['{{ x }}']\nb: !unsafe {c: '{{ x }}', d: *a}\ne: !vault x").unwrap();
    assert!(document.get("a").unwrap().has_template());
    assert!(!document.get("b").unwrap().has_template());
    assert!(matches!(document.get("e").unwrap().kind(), Kind::Sealed(_)));
    assert!(!yaml(r#"{"a": {"__ansible_unsafe": "{{ x }}"}}"#).unwrap().has_template());
    assert!(!distgl::yaml::parse_data("a: '{{ x }}'").unwrap().has_template());
    assert_refused(distgl::yaml::parse_data("a: !vault x"), "unknown YAML tag");
    for text in [Value::from("a={{ x }} {{ y }}"), Value::authored("a={{ x }} {{ y }}")] {
        let (pairs, rest) = keyvalue::parse(&text, |_| true).unwrap();
        assert_eq!(pairs["a"].has_template(), text.is_templatable());
        assert_eq!(rest.unwrap().has_template(), text.is_templatable());
    }
}

#[test]
fn a_yaml_mistake_comes_with_its_cause() {
    for (text, cause) in [
        ("a:\n\tb: 1", "indented with a tab"),
        ("a: {{ x }}", "needs quotes"),
        ("a: {{ x }}/y", "starts with `{{`"),
        ("a: “x: y”", "curly quotes"),
        ("a: x: y", "holds `: `"),
        ("a: \"\\d\"", "backslash"),
        ("a: 'x' y", "must end with it"),
        ("a: *.txt", "needs quotes"),
        ("a:\u{a0}1\nb: 2", "no-break space"),
        ("```yaml\na: 1", "Markdown fence"),
        ("a: !x", "needs quotes"),
        ("a: &a [*a]", "inside its anchor"),
        ("a: 1\n---\nb: 2", "second YAML document"),
    ] {
        assert_refused(yaml(text), cause);
        assert_refused(yaml(text), "vars.yml:");
    }
    assert_warns(|| yaml("a: 1\na: 2"), "`a` is set twice");
    assert_warns(|| yaml("a: “x”"), "curly quotes");
}

#[test]
fn passwords_are_masked_from_the_moment_they_are_read() {
    yaml("ansible_become_pass: marker-one\ndb_password: marker-two").unwrap();
    extra(&["mount_password=marker-three"]).unwrap();
    assert_eq!(secrets::mask("marker-one marker-two marker-three"), "******** marker-two ********");
    let warning = warnings(|| yaml("mount_password: 0123456"));
    assert!(warning.contains("read as a number") && !warning.contains("0123456"), "{warning}");
    assert!(!yaml("mount_password: !marker-four").unwrap_err().render().contains("marker-four"));
}

#[test]
fn extra_variables_come_in_every_form() {
    let folder = Folder::new();
    let file = folder.write("lr=0.1/.secrets.yml", "f: 1").display().to_string();
    let given = extra(&["a=1 b='x y'", r#"{"a": 2}"#, "{c: yes}", &file, ""]).unwrap();
    assert_eq!(given.to_string(), "{'a': 2, 'b': 'x y', 'c': True, 'f': 1}");
    assert_eq!(given.get("b").unwrap().origin().unwrap().to_string(), "-e:1:1");
    assert_eq!(extra(&[&format!("@{file}")]).unwrap().to_string(), "{'f': 1}");

    assert_refused(extra(&[".absent.yml"]), "`.absent.yml` does not exist");
    assert_refused(extra(&["@absent"]), "`absent` does not exist");
    assert_refused(extra(&["a: 1"]), "needs braces");
    assert_refused(extra(&["[1]"]), "found a list");
    assert_refused(extra(&[folder.write("env", "A=1").to_str().unwrap()]), "not `name=value`");
    assert_warns(|| extra(&["a=two words"]), "dropped");
}

#[test]
fn a_rewritten_file_is_read_again() {
    let (folder, loader) = (Folder::new(), Loader::default());
    assert!(loader.load_vars(&folder.write("v.yml", "# nothing")).unwrap().is_empty());
    assert_eq!(loader.load_vars(&folder.write("v.yml", "a: 1")).unwrap().len(), 1);
}
