//! Makes a node ready for a shell in the workspace, with the venv active.

use serde::Deserialize;

use super::activation::ACTIVATION;
use super::{Node, Refusal, Result};
use crate::base::diagnostic::Diagnostic;
use crate::remote::{Script, quote};
use crate::{request, script};

static SHELL: Script = script!("distgl_shell", &ACTIVATION);

request! {
    Prepare<'a> = SHELL.prepare(workspace: &'a str, virtualenv: &'a str, needs_virtualenv: bool) -> Prepared;
}

#[derive(Deserialize)]
struct Prepared {
    /// Holds the commands that activate and `cd`, since no argv may show a variable's value.
    file: String,
    warnings: Vec<String>,
}

/// Returns a line for `sh` on the node, which runs `argv` or else the user's shell.
pub async fn prepare(node: &Node, argv: Option<&[String]>, has_terminal: bool) -> Result<String> {
    Refusal::of_any(node.workspace_doubt().into_iter().chain(node.virtualenv_doubt()).collect())?;
    let (workspace, venv) = (node.workspace(), &node.survey.virtualenv);
    let request = Prepare { workspace, virtualenv: &venv.path, needs_virtualenv: !venv.is_default };
    let Prepared { file, warnings } = node.ask(request).await?;
    warnings.iter().for_each(|it| Diagnostic::new(format!("{}: {it}", node.name())).warn());
    let file = quote(&file);
    let plain = format!(r#". {file} && exec "${{SHELL:-/bin/sh}}""#);
    Ok(match argv {
        Some(argv) => {
            format!(
                ". {file} && exec {}",
                Vec::from_iter(argv.iter().map(|it| quote(it))).join(" ")
            )
        }
        // bash reads the file after the user's own, which may set PATH anew.
        None if has_terminal => {
            format!(r#"case $SHELL in */bash) exec "$SHELL" --rcfile {file} -i;; esac; {plain}"#)
        }
        None => plain,
    })
}
