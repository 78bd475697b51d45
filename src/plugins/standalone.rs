//! Runs a module that does not import Ansible: a script or a binary. It needs no worker.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::{Errand, ForeignTask, TaskHost};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value};
use crate::map;
use crate::remote::{Command, Output, quote};
use crate::template::to_json;

const LAUNCHER: &str = include_str!("node/distgl_standalone.py");
const WANTS_JSON: &str = "WANT_JSON";
const JSON_PLACE: &str = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>";

/// Returns what the module printed.
pub async fn run(file: &Path, task: &ForeignTask<'_>, host: &dyn TaskHost) -> Result<Map> {
    let module = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut arguments = task.arguments.as_map().cloned().unwrap_or_default();
    arguments.extend(map! {
        "_ansible_check_mode" => task.check_mode,
        "_ansible_no_log" => task.no_log,
        "_ansible_debug" => false,
        "_ansible_diff" => task.diff,
        "_ansible_verbosity" => u32::from(task.verbosity),
        "_ansible_module_name" => task.foreign.ansibles_name(),
    });
    let python = host.python().await?;
    let json = to_json(&arguments.clone().into(), None, false);
    let (is_binary, script) = (module.contains(&0), String::from_utf8_lossy(&module).into_owned());
    let interpreter = if is_binary { String::new() } else { interpreter(&script, &python, task)? };
    let (module, arguments) = if !is_binary && script.contains(JSON_PLACE) {
        (script.replace(JSON_PLACE, &json).into(), String::new())
    } else if is_binary || script.contains(WANTS_JSON) {
        (module, json)
    } else {
        (module, key_values(&arguments))
    };
    let line = format!(r#"exec {python} -ISc "$@" {interpreter}"#);
    let command = Command::new(["/bin/sh", "-c", &line, "sh", LAUNCHER, &module.len().to_string()]);
    let output = host.carry_out(Errand::Run(command.stdin([module, arguments.into()].concat())));
    Ok(module_result(&output.await?))
}

/// The first line's words, with the host's own choice of that interpreter.
fn interpreter(script: &str, python: &str, task: &ForeignTask<'_>) -> Result<String> {
    let first = script.lines().next().and_then(|line| line.strip_prefix("#!"));
    let mut words = first.unwrap_or_default().split_whitespace();
    let Some(program) = words.next() else {
        bail!("the module's first line must name its interpreter, such as `#!/bin/sh`");
    };
    let name = program.rsplit('/').next().unwrap_or_default();
    let program = match task.templar.variable(&format!("ansible_{name}_interpreter"))? {
        _ if name == "python" => python.to_owned(),
        Some(chosen) => chosen.to_string(),
        None => quote(program),
    };
    Ok(Vec::from_iter([program].into_iter().chain(words.map(quote))).join(" "))
}

fn key_values(arguments: &Map) -> String {
    arguments.iter().map(|(name, value)| format!("{name}={} ", quote(&value.to_string()))).collect()
}

/// The JSON object among what a module printed, or a failure that shows all of it.
pub fn module_result(output: &Output) -> Map {
    let printed = output.stdout_text();
    let mut lines = printed.split_inclusive('\n');
    let noise: usize =
        lines.by_ref().take_while(|line| !line.trim_start().starts_with('{')).map(str::len).sum();
    let mut documents = serde_json::Deserializer::from_str(&printed[noise..]).into_iter();
    if let Some(Ok::<serde_json::Value, _>(result)) = documents.next() {
        if !printed[noise + documents.byte_offset()..].trim().is_empty() {
            Diagnostic::new("a module printed more after its result, which is ignored").warn();
        }
        return Value::from(result).as_map().cloned().unwrap_or_default();
    }
    let said = super::nursery::last_lines(&[&output.stdout[..], &output.stderr].concat());
    map! {
        "failed" => true,
        "msg" => format!("the module printed no JSON result, and exited with {}: {said}", output.code),
        "rc" => output.code,
        "module_stdout" => &printed,
        "module_stderr" => output.stderr_text(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn result_of(printed: &str) -> Map {
        module_result(&Output { stdout: printed.into(), ..Output::default() })
    }

    #[test]
    fn lines_around_the_result_are_passed_over() {
        assert_eq!(result_of("Welcome\n {\"a\":\n1}\nbye\n"), map! { "a" => 1 });
    }

    #[test]
    fn output_without_a_result_is_a_failure_even_with_exit_code_0() {
        for printed in ["", "changed=true", "{\"a\": ", "[1]"] {
            assert_eq!(result_of(printed)["failed"], true.into(), "{printed}");
        }
    }
}
