//! Runs a function of `playbooks/files` on this machine, in the form in which the tasks run it on a node.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value};
use crate::input::vault::Keyring;
use crate::input::yaml::Loader;
use crate::map;
use crate::template::{Plugins, Templar};

/// The program for `python3 -` that makes `call`. `folder` holds the unpacked playbooks.
pub fn program(folder: &Path, call: &str, request: Map) -> Result<String> {
    let variables = map! {
        "playbook_dir" => folder.to_string_lossy().into_owned(),
        "call" => call,
        "request" => request,
    };
    let (plugins, loader) = (Plugins::built_in(), Loader::new(Keyring::default()));
    let templar =
        Templar::new(Arc::new(variables), plugins.into(), loader.into(), [folder.into()].into());
    let program = templar.render(&Value::authored("{{ lookup('template', 'call.py.j2') }}"));
    Ok(program.map_err(Diagnostic::from)?.to_string())
}

/// Runs `program`, and reads the JSON that it prints.
pub fn answer<T: DeserializeOwned>(python: &str, program: &str) -> Result<T> {
    let mut child = Command::new(python)
        .args(["-IS", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot start {python}"))?;
    // Python reads all of a program before it runs any, so this cannot wait for a full output pipe.
    let written = child.stdin.take().expect("stdin is piped").write_all(program.as_bytes());
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{python}: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    written?;
    Ok(serde_json::from_slice(&output.stdout)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::yaml;
    use crate::provision::{embedded, rules};
    use crate::template::to_json;

    /// The tasks, at any depth of `value`, that run `node_program`.
    fn calling_tasks(value: &Value) -> Vec<Value> {
        let command = value.get("ansible.builtin.command");
        if command.is_some_and(|command| to_json(command, None, false).contains("node_program")) {
            return vec![value.clone()];
        }
        parts(value).into_iter().flat_map(calling_tasks).collect()
    }

    fn parts(value: &Value) -> Vec<&Value> {
        let in_map = value.as_map().into_iter().flat_map(|map| map.values());
        in_map.chain(value.as_list().unwrap_or_default()).collect()
    }

    /// Each playbook, task list and file of variables, with its path.
    fn documents() -> Vec<(String, Value)> {
        let files = embedded::files().into_iter();
        let files = files.map(|(path, text)| (path.display().to_string(), text));
        let files = files.filter(|(path, _)| path.ends_with(".yml"));
        let parse = |text| yaml::parse_data(std::str::from_utf8(text).unwrap()).unwrap();
        files.map(|(path, text)| (path, parse(text))).collect()
    }

    /// The mappings that the playbooks define as variables, which a request may name.
    fn mappings() -> Map {
        fn collect(variables: &Value, found: &mut Map) {
            let variables = variables.as_map().into_iter().flatten();
            let variables = variables.filter(|(_, value)| value.as_map().is_some());
            found.extend(variables.map(|(name, value)| (name.clone(), value.clone())));
        }
        let mut found = Map::default();
        for (path, document) in documents() {
            if path.contains("/vars/") {
                collect(&document, &mut found);
            }
            for block in parts(&document).into_iter().filter(|task| task.get("block").is_some()) {
                block.get("vars").into_iter().for_each(|vars| collect(vars, &mut found));
            }
        }
        found
    }

    /// Loads the call's real program, and compares the request with the function instead of calling it.
    fn misfits(folder: &Path, call: &str, request: &Value) -> Vec<String> {
        let program = program(folder, call, Map::default()).unwrap();
        let (loading, _) = program.rsplit_once("node.serve(").unwrap();
        let question =
            map! { "call" => call, "request" => request.clone(), "mappings" => mappings() };
        let question = to_json(&to_json(&question.into(), None, false).into(), None, false);
        let check = include_str!("../../tests/cluster/signatures.py");
        answer("python3", &format!("{loading}\n{check}\nreport({question})")).unwrap()
    }

    #[test]
    fn every_call_has_the_one_form_and_fits_its_function() {
        let folder = embedded::unpack().unwrap();
        let tasks: Vec<_> = documents().iter().flat_map(|(_, it)| calling_tasks(it)).collect();
        assert!(tasks.len() > 15, "found only {} calls", tasks.len());
        for task in tasks {
            let (name, vars) = (task.get("name").unwrap(), task.get("vars").unwrap());
            let result = task.get("register").unwrap_or_else(|| panic!("{name}: no register"));
            assert_eq!(
                task.get("changed_when").map(Value::to_string),
                Some(format!("{result}.rc == 0 and ({result}.stdout | from_json).changed")),
                "{name}"
            );
            let request = vars.get("request").cloned().unwrap_or(Map::default().into());
            let call = vars.get("call").unwrap().to_string();
            assert_eq!(misfits(folder.path(), &call, &request), [""; 0], "{name}");
        }
    }

    #[test]
    fn the_request_that_a_head_start_passes_on_fits_its_function() {
        let request = mappings().get(&Value::from("resolve_request")).cloned().unwrap();
        assert_eq!(
            misfits(embedded::unpack().unwrap().path(), "wheels.resolve", &request),
            [""; 0]
        );
    }

    #[test]
    fn the_check_before_login_fits_its_function() {
        let folder = embedded::unpack().unwrap();
        let request = rules::request("setup", &Default::default(), Vec::new());
        assert_eq!(misfits(folder.path(), rules::CALL, &request.into()), [""; 0]);
    }

    #[test]
    fn a_request_that_does_not_fit_is_found() {
        let folder = embedded::unpack().unwrap();
        let request = "{target: '{{ package_sources }}', chek: true}";
        let found =
            misfits(folder.path(), "environment.inspect", &yaml::parse_data(request).unwrap());
        for misfit in ["lacks check", "has no use for chek", "target lacks lock"] {
            assert!(found.iter().any(|line| line.contains(misfit)), "{misfit}: {found:?}");
        }
    }

    #[test]
    fn a_program_carries_only_the_files_that_it_imports() {
        let folder = embedded::unpack().unwrap();
        let program = program(folder.path(), "mounts.converge", Map::default()).unwrap();
        let carried = program.lines().filter_map(|line| line.strip_prefix("sources[\""));
        let carried: Vec<_> = carried.filter_map(|line| line.split('"').next()).collect();
        assert_eq!(carried, ["node", "mounts", "distgl_mounts"]);
    }
}
