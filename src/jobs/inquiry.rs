//! A question that only the job's own Python can answer, such as what a config in Python says.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::members::LONG_PATIENCE;
use super::site::Node;
use super::{Result, scripts};
use crate::diagnostic::Diagnostic;

pub struct Inquiry {
    /// Follows `cannot`, as in `load cfg.py`.
    pub purpose: String,
    /// Python source. It runs in the workspace, and its last line of output is the answer.
    pub program: &'static str,
    /// Its standard input.
    pub question: Json,
}

impl Inquiry {
    pub async fn put_to(
        &self,
        node: &Node,
        variables: &BTreeMap<String, String>,
    ) -> Result<String> {
        let arguments = json!({
            "workspace": node.workspace(),
            "virtualenv": node.virtualenv(),
            "environment": variables,
            "program": self.program,
            "question": self.question.to_string(),
        });
        let call = node.contact.executor.call(&scripts::INQUIRY, "inquire", arguments);
        let answer: std::result::Result<String, String> =
            node.contact.within(LONG_PATIENCE, call).await?;
        let (name, purpose) = (node.name(), &self.purpose);
        answer.map_err(|why| Diagnostic::new(format!("{name} cannot {purpose}: {why}")).into())
    }
}
