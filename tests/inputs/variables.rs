//! `-e`, and the passwords in variables.

use distgl::base::secrets;
use distgl::base::value::Value;
use distgl::input::extra_vars;
use distgl::input::yaml::Loader;

use crate::{Folder, assert_refused, assert_warns, warnings, yaml};

fn extra(arguments: &[&str]) -> Result<Value, distgl::base::diagnostic::Diagnostic> {
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.to_string()).collect();
    extra_vars::parse(&arguments, &Loader::default()).map(Value::from)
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
