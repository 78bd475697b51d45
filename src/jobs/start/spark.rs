//! What spark-submit may be told. runs/node/distgl_spark.py calls it.

use crate::base::diagnostic::Diagnostic;
use crate::remote::Script;
use crate::script;

pub(super) static APPLICATION: Script = script!("distgl_spark_app");

/// The options of spark-submit that take no value. Any other would take the application as its own.
const SWITCHES: [&str; 2] = ["--verbose", "-v"];
const CLUSTER_MODE: [&str; 2] = ["--deploy-mode=cluster", "--conf=spark.submit.deployMode=cluster"];

pub(super) fn check(arguments: &[String]) -> Result<(), Diagnostic> {
    for argument in arguments {
        let is_joined = argument
            .split_once('=')
            .is_some_and(|(name, _)| name.starts_with("--") && !name.contains(' '));
        if !is_joined && !SWITCHES.contains(&argument.as_str()) {
            let problem =
                format!("--spark takes one option with its value, and `{argument}` is none");
            let hint = "join them, as in --spark=--master=yarn or --spark=--conf=NAME=VALUE";
            return Err(Diagnostic::new(problem).hint(hint));
        }
        if CLUSTER_MODE.contains(&argument.as_str()) {
            return Err(Diagnostic::new(format!("--spark cannot pass on {argument}"))
                .hint("Spark's driver must stay on the first host, which keeps the run's record"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_options_of_client_mode_pass() {
        let passes = |argument: &str| check(&[argument.to_owned()]).is_ok();
        assert!(["--master=yarn", "--conf=a=b c", "--verbose"].into_iter().all(passes));
        assert!(
            !["--master", "yarn", "--conf a=b", "--deploy-mode=cluster"].into_iter().any(passes)
        );
    }
}
