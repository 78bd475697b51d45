//! Sends a change's call, with what saves the round trips before and after it.

use std::sync::Arc;

use anyhow::Result;
use serde_json::Value as Json;

use crate::modules::{Content, Premise, Probe};
use crate::remote::edits::Verdict;
use crate::remote::{self, Invocation, Output, RemoteError, Stream};

pub struct Courier<'a> {
    pub probe: &'a Probe,
    /// The change is made only if the host still gives these answers.
    pub premises: &'a [Premise],
    /// The round's last change is followed by the next turn's questions.
    pub is_last: bool,
    /// And by the task's own, for a round that looks at what a command did.
    pub looks_again: bool,
}

impl<'a> Courier<'a> {
    pub fn plain(probe: &'a Probe) -> Self {
        Self { probe, premises: &[], is_last: false, looks_again: false }
    }

    /// Returns a primitive's result and what it sent as output, or `None` if a premise has failed.
    pub async fn deliver(
        &self,
        mut request: Invocation,
        input: Option<&Content>,
        watch: &mut dyn FnMut(Stream, &[u8]),
    ) -> Result<Option<(Json, Output)>> {
        let (executor, mut output) = (self.probe.executor().await?, Output::default());
        if self.premises.iter().any(|it| !Arc::ptr_eq(&it.question.executor, &executor)) {
            return Ok(None);
        }
        if !self.premises.is_empty() {
            let premises = self.premises.iter().map(|it| (&it.question.request, &*it.answer));
            request = executor.provided(premises, &request);
        }
        let call = match input {
            None => executor.begin(request),
            Some(_) => executor.begin_with_input(request),
        };
        if self.is_last && self.looks_again {
            self.probe.guesser().repeat_own(&executor, call.number());
        }
        if self.is_last {
            self.probe.guesser().renew_next(&executor, call.number());
        }
        let collect = |stream, data: &[u8]| {
            watch(stream, data);
            output.append(stream, data);
        };
        let result = match input {
            None => call.finish(collect).await?,
            Some(content) => call.finish_feeding(feed(&call, content), collect).await?,
        };
        if self.premises.is_empty() {
            return Ok(Some((result, output)));
        }
        Ok(match serde_json::from_value(result)? {
            Verdict::Made(result) => Some((result, output)),
            Verdict::Refused(_) => None,
        })
    }
}

async fn feed(call: &remote::Call<'_>, content: &Content) -> remote::Result<()> {
    match content {
        Content::Bytes(bytes) => call.send(bytes).await,
        Content::ControllerFile(path) => call.send_file(path).await?,
        Content::HostFile(path) => {
            return Err(RemoteError::failed(format!(
                "{path} is on the host, and cannot be sent there"
            )));
        }
    }
    Ok(())
}
