//! Questions to the user: `vars_prompt` and `--step`.

use std::sync::Arc;

use serde::Deserialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::base::value::{Value, from_value};
use crate::engine::{Result, Run};
use crate::input::credentials;
use crate::map;
use crate::playbook::{Play, Task};
use crate::vars::Level;

#[derive(Deserialize)]
struct Prompt {
    name: String,
    prompt: Option<String>,
    default: Option<Value>,
    private: Option<bool>,
    #[serde(default)]
    confirm: bool,
    encrypt: Option<String>,
    salt: Option<String>,
    #[serde(default, rename = "unsafe")]
    is_unsafe: bool,
}

impl Run {
    pub async fn ask_for_variables(&self, play: &Play) -> Result<()> {
        for entry in play.keyword("vars_prompt").map(Value::one_or_many).unwrap_or_default() {
            let scope = self.parser.scope(&play.context, None, &[])?;
            let templar = self.parser.templar_of(scope.clone(), &play.context);
            let prompt: Prompt = from_value(&templar.render(entry)?, "vars_prompt")?;
            if scope.definitions(&prompt.name).any(|(level, _)| level == Level::Extra) {
                continue;
            }
            let mut answer =
                self.answer(&prompt).await.map_err(|error| error.at(entry.origin()))?;
            if let Some(scheme) = &prompt.encrypt {
                let inputs =
                    map! { "answer" => answer, "scheme" => scheme, "salt" => prompt.salt.as_ref() };
                let hashing =
                    self.parser.templar_of(scope.with(Level::Loop, inputs), &play.context);
                answer = hashing.evaluate(&Value::authored(
                    "answer | password_hash(scheme | replace('_crypt', ''), salt)",
                ))?;
            }
            let name = Value::from(prompt.name);
            credentials::notice(&name, &answer);
            play.context.play.add(Level::Play, Arc::new(map! { name => answer }));
        }
        Ok(())
    }

    async fn answer(&self, prompt: &Prompt) -> Result<Value> {
        let hidden = prompt.private.unwrap_or(true);
        let default =
            prompt.default.as_ref().map(|default| format!(" [{default}]")).unwrap_or_default();
        let question = format!("{}{default}: ", prompt.prompt.as_ref().unwrap_or(&prompt.name));
        loop {
            let Some(typed) = self.observer.ask(&question, hidden).await else {
                return prompt.default.clone().ok_or_else(|| {
                    Diagnostic::new(format!(
                        "`{}` has no default, and there is no terminal to ask at",
                        prompt.name
                    ))
                    .hint("give it with -e")
                });
            };
            if prompt.confirm
                && self.observer.ask(&format!("confirm {question}"), hidden).await.as_ref()
                    != Some(&typed)
            {
                continue;
            }
            if hidden {
                secrets::register(&typed);
            }
            return Ok(match &prompt.default {
                Some(default) if typed.is_empty() => default.clone(),
                _ if prompt.is_unsafe => typed.into(),
                _ => Value::authored(typed),
            });
        }
    }

    /// Under `--step`, asks whether to run a task.
    pub async fn is_confirmed(&self, task: &Task) -> Result<bool> {
        if !self.is_stepping.get() {
            return Ok(true);
        }
        let question = format!("Perform task: {} (N)o/(y)es/(c)ontinue: ", task.title(None));
        let answer = self.observer.ask(&question, false).await;
        let answer = answer
            .ok_or_else(|| Diagnostic::new("--step needs a terminal to ask at"))?
            .trim()
            .to_lowercase();
        self.is_stepping.set(!["c", "continue"].contains(&answer.as_str()));
        Ok(!self.is_stepping.get() || ["y", "yes"].contains(&answer.as_str()))
    }
}
