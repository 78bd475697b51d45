//! What `command` and `shell` share: running one command and reporting on it.

use anyhow::Result;
use jiff::ZonedDateTime;
use serde::Deserialize;

use super::conditions::Conditions;
use crate::base::value::Value;
use crate::map;
use crate::modules::support::Retired;
use crate::modules::{Change, Plan, Probe, command_result};
use crate::remote::{Command, KEPT_OUTPUT, Output};

#[derive(Deserialize)]
pub struct Running {
    /// Text for the command's standard input.
    stdin: Option<String>,
    /// End `stdin` with a newline. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    stdin_add_newline: bool,
    /// Drop the line breaks at the end of `stdout` and `stderr`. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    strip_empty_ends: bool,
    /// Has no effect. Older Ansible releases took it.
    warn: Option<Retired>,
    #[serde(rename = "..")]
    conditions: Conditions,
}

impl Running {
    /// `shown` is the result's `cmd`.
    pub async fn plan<'a>(
        &'a self,
        host: &'a Probe,
        mut command: Command,
        shown: Value,
    ) -> Result<Plan<'a>> {
        if let Some(argument) = &self.warn {
            argument.warn("warn", "remove it");
        }
        let never = Value::default();
        let blank = map! {
            "cmd" => shown, "stdout" => "", "stderr" => "",
            "start" => &never, "end" => &never, "delta" => &never,
        };
        if let Some(skipped) = self.conditions.skip(host).await? {
            return Ok(Plan::new().with(blank).with(skipped.result));
        }
        command.directory = self.conditions.directory(host).await?;
        if let Some(text) = self.stdin.as_ref().filter(|text| !text.is_empty()) {
            command = command
                .stdin([text.as_str(), if self.stdin_add_newline { "\n" } else { "" }].concat());
        }
        let mut plan = Plan::of([Change::Try(command)]).with(blank);
        plan.unpredictable = !self.conditions.predict();
        if host.task.check_mode {
            let msg = "Command would have run if not in check mode";
            return Ok(plan.with(map! { "rc" => 0, "msg" => msg }));
        }
        let start = ZonedDateTime::now();
        Ok(plan.then(async move |outputs| {
            let mut output = outputs.into_iter().next().unwrap_or_default();
            if self.strip_empty_ends {
                output.trim_line_ends();
            }
            Ok(outcome(&output).with(map! { "msg" => "" }).with(timing(&start)))
        }))
    }
}

/// `rc`, `stdout` and `stderr`, and a failure unless the command succeeded.
pub fn outcome<'a>(output: &Output) -> Plan<'a> {
    let mut plan = Plan::new().with(command_result(output));
    plan.failure = (!output.succeeded()).then(|| "non-zero return code".to_owned());
    if output.dropped == 0 {
        return plan;
    }
    plan.with(map! { "dropped_bytes" => output.dropped }).warning(format!(
        "the result holds only the last {} MiB of each of the command's output streams; \
         redirect the output to a file to keep all of it",
        KEPT_OUTPUT >> 20
    ))
}

fn timing(start: &ZonedDateTime) -> crate::base::value::Map {
    let end = ZonedDateTime::now();
    let stamp = |time: &ZonedDateTime| time.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
    let taken = end.timestamp().duration_since(start.timestamp()).unsigned_abs();
    let (seconds, micros) = (taken.as_secs(), taken.subsec_micros());
    let delta =
        format!("{}:{:02}:{:02}.{micros:06}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    map! { "start" => stamp(start), "end" => stamp(&end), "delta" => delta }
}

/// Ansible's answer to arguments that name no command, or two.
pub fn refusal<'a>(message: &str) -> Plan<'a> {
    Plan::failed(message).with(map! { "rc" => 256, "stdout" => "", "stderr" => "" })
}
