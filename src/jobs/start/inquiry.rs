//! Puts a launcher's question to the job's own Python.

use std::collections::BTreeMap;

use super::preflight::Inspected;
use crate::base::diagnostic::Diagnostic;
use crate::jobs::launchers::Inquiry;
use crate::nodes::activation::ACTIVATION;
use crate::nodes::{LONG_PATIENCE, Result};
use crate::remote::Script;
use crate::{request, script};

static INQUIRY: Script = script!("distgl_inquiry", &ACTIVATION);

request! {
    Inquire<'a> = INQUIRY.inquire(
        workspace: &'a str,
        virtualenv: Option<&'a str>,
        environment: &'a BTreeMap<String, String>,
        program: &'a str,
        question: String,
    ) -> std::result::Result<String, String>;
}

pub(super) async fn put(
    inquiry: &Inquiry,
    to: &Inspected,
    environment: &BTreeMap<String, String>,
) -> Result<String> {
    let node = &to.node;
    let call = node.executor.ask(Inquire {
        workspace: node.workspace(),
        virtualenv: to.virtualenv(),
        environment,
        program: inquiry.program,
        question: inquiry.question.to_string(),
    });
    let (answer, name, purpose) =
        (node.within(LONG_PATIENCE, call).await?, node.name(), &inquiry.purpose);
    answer.map_err(|why| Diagnostic::new(format!("{name} cannot {purpose}: {why}")).into())
}
