//! `pause`.

use serde::Deserialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::effects::Effect;
use crate::base::secrets;
use crate::base::value::from_value;
use crate::engine::task::seconds;
use crate::engine::task::turn::Turn;
use crate::engine::{Outcome, Result};
use crate::map;

#[derive(Deserialize)]
struct Pause {
    seconds: Option<f64>,
    minutes: Option<f64>,
    prompt: Option<String>,
    echo: Option<bool>,
}

impl Turn {
    pub(super) async fn pause(&self) -> Result<Outcome> {
        let pause: Pause = from_value(&self.arguments(&[])?, "pause")?;
        let (start, echo, _time_passes) =
            (jiff::ZonedDateTime::now(), pause.echo.unwrap_or(true), Effect::begin());
        let mut typed = String::new();
        match (pause.seconds, pause.minutes) {
            (Some(_), Some(_)) => {
                return Err(Diagnostic::about(
                    &self.task.action_name,
                    "pause takes `seconds` or `minutes`, not both",
                ));
            }
            (None, None) => {
                let prompt = format!(
                    "{}: ",
                    pause
                        .prompt
                        .as_deref()
                        .unwrap_or("Press enter to continue, Ctrl+C to interrupt")
                );
                match self.batch.run.observer.ask(&prompt, !echo).await {
                    Some(answer) => typed = answer,
                    None => Diagnostic::about(
                        &self.task.action_name,
                        "not pausing, because there is no terminal to ask at",
                    )
                    .warn(),
                }
            }
            (count, minutes) => {
                tokio::time::sleep(seconds(
                    count.or(minutes.map(|minutes| 60.0 * minutes)).unwrap_or(0.0).max(1.0).floor(),
                ))
                .await
            }
        }
        if !echo {
            secrets::register(&typed);
        }
        let stop = jiff::ZonedDateTime::now();
        let elapsed = stop.duration_since(&start).as_secs_f64();
        let stdout = match pause.seconds {
            Some(_) => format!("Paused for {elapsed:.2} seconds"),
            None => format!("Paused for {:.2} minutes", elapsed / 60.0),
        };
        let time =
            |moment: &jiff::ZonedDateTime| moment.strftime("%Y-%m-%d %H:%M:%S%.6f").to_string();
        Ok(Outcome::ok(map! {
            "user_input" => typed, "echo" => echo, "rc" => 0, "stdout" => stdout, "stderr" => "",
            "start" => time(&start), "stop" => time(&stop), "delta" => elapsed as i64,
        }))
    }
}
