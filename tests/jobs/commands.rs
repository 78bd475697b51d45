//! Finding the Python script in a command, and adding an argument behind it.

use distgl::jobs::command::UserCommand;

/// The command as typed, its script, whether that must exist, and the command with `+` added.
const CASES: &[(&str, Option<&str>, bool, &[&str])] = &[
    ("python t.py a", Some("t.py"), true, &["python", "t.py", "+", "a"]),
    ("python3 -uW ignore t.py", Some("t.py"), true, &["python3", "-uW", "ignore", "t.py", "+"]),
    ("python -m a.b c", Some("a/b.py"), false, &["python", "-m", "a.b", "+", "c"]),
    ("python -c t.py", None, false, &["python", "-c", "t.py", "+"]),
    ("./t.py a", Some("./t.py"), false, &["./t.py", "+", "a"]),
    ("env A=1 python t.py", Some("t.py"), false, &["env", "A=1", "python", "t.py", "+"]),
    ("./run.sh a", None, false, &["./run.sh", "a", "+"]),
    ("python", None, false, &["python", "+"]),
    (
        r#"'cd x && python t.py "a b" | tee t.py'"#,
        Some("x/t.py"),
        true,
        &["bash", "-c", r#"cd x && python t.py + "a b" | tee t.py"#],
    ),
    ("sh -c 'make; python t.py'", Some("t.py"), false, &["sh", "-c", "make; python t.py +"]),
    ("'python $HOME/t.py'", Some("$HOME/t.py"), false, &["bash", "-c", "python $HOME/t.py +"]),
    (r#"'echo "open'"#, None, false, &["bash", "-c", r#"echo "open +"#]),
];

#[test]
fn the_script_is_found_and_the_rest_stays_as_typed() {
    for &(typed, script, must_exist, extended) in CASES {
        let command = UserCommand::new(&shlex::split(typed).unwrap());
        assert_eq!(command.script_path().as_deref(), script, "{typed}");
        assert_eq!(command.needs(0).is_some(), must_exist, "{typed}");
        assert_eq!(command.argv_with(&["+".to_owned()]), extended, "{typed}");
    }
}
