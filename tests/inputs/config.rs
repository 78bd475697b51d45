//! `ansible.cfg` and `ANSIBLE_*` variables.

use distgl::config::{Config, Gathering};
use distgl::diagnostic::Diagnostic;

use crate::{Folder, assert_refused, assert_warns, warnings};

fn read(folder: &Folder, text: &str, variables: &[(&str, &str)]) -> Result<Config, Diagnostic> {
    let environment = variables.iter().map(|(k, v)| (k.to_string(), v.to_string())).collect();
    Config::read(Some(&folder.write("ansible.cfg", text)), &environment)
}

#[test]
fn settings_are_read_and_variables_override_them() {
    let text = "[defaults]\ninventory = a,\n  ./b ; a comment\nroles_path = roles:$BASE/x\n\
        Forks: 9\nremote_user = \"me\"\ngathering = smart\ninterpreter_python = auto_silent\n\
        hash_behaviour = merge\nhost_key_checking = False\n\
        [privilege_escalation]\nbecome = yes\n[ssh_connection]\nssh_args = -o A=b;c\n";
    let folder = Folder::new();
    let variables = [("BASE", "/base"), ("ANSIBLE_FORKS", "3"), ("ANSIBLE_SKIP_TAGS", "a, b")];
    let config = read(&folder, text, &variables).unwrap();
    assert_eq!(config.inventory, ["a", "b"].map(|name| folder.path(name).display().to_string()));
    assert_eq!(config.roles_path, [folder.path("roles"), "/base/x".into()]);
    assert_eq!((config.forks, config.remote_user.as_deref()), (Some(3), Some("me")));
    assert_eq!((config.gathering, config.interpreter_python), (Gathering::Smart, None));
    assert_eq!(config.ssh_args.as_deref(), Some("-o A=b;c"));
    assert_eq!(config.skip_tags, ["a", "b"]);
    assert!(config.r#become && config.merge_hashes && !config.host_key_checking);
}

#[test]
fn no_setting_is_dropped_silently() {
    let folder = Folder::new();
    let defaults = |line: &str| read(&folder, &format!("[defaults]\n{line}"), &[]);
    let harmless = "retry_files_enabled = no\nno_log = False\n[ssh_connection]\npipelining = 1";
    assert_eq!(warnings(|| defaults(harmless).unwrap()), "");
    assert_warns(|| defaults("remote_usr = me"), "did you mean `remote_user`");
    assert_warns(|| defaults("become = true"), "belongs in `[privilege_escalation]`");
    assert_warns(|| defaults("log_path = x"), "ansible.cfg:2:1");
    assert_warns(|| defaults("force_handlers = true # yes"), "does not start a comment");
    assert_warns(|| defaults("inventory = hosts # mine"), "comment as part of its value");
    assert_refused(defaults("private_role_vars = true"), "ansible.cfg:2:1");
    assert_refused(defaults("forks = 0"), "whole number");
    assert_refused(defaults("strategy = debug"), "must be one of");
    assert_refused(defaults("forks = 1\nforks = 2"), "set twice");
    assert_refused(read(&folder, "forks = 1", &[]), "[defaults]");
    assert_refused(read(&folder, "", &[("ANSIBLE_BECOME_METHOD", "su")]), "only as `sudo`");
}
