//! One read-only call to a host, in a form that can be asked again.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use crate::remote::{Executor, Invocation, Output, RemoteError, Reply, Result, Stream};

/// A look at a file that shows no progress for this long is stuck, as on a dead NFS mount.
/// It is longer than ssh waits on a silent link, so that a lost host is never taken for that.
const PATIENCE: Duration = Duration::from_secs(70);
const LARGEST_READ: usize = 256 << 20;
const LONGEST_CHEAP_QUESTION: usize = 2048;
const LARGEST_CHEAP_FILE: usize = 64 << 10;

/// A primitive's result, and what it sent as output.
pub type Answer = Rc<(Json, Output)>;

pub struct Question {
    pub executor: Arc<Executor>,
    pub request: Invocation,
    /// Equal for equal questions to one executor.
    pub key: String,
    /// It starts no program, and takes microseconds unless its file is large.
    pub is_glance: bool,
}

impl Question {
    pub fn new(executor: Arc<Executor>, request: Invocation, is_glance: bool) -> Rc<Self> {
        let Invocation { script, function, arguments } = &request;
        let key = format!("{:p} {} {function} {arguments}", Arc::as_ptr(&executor), script.name);
        let is_glance = is_glance && key.len() <= LONGEST_CHEAP_QUESTION;
        Rc::new(Self { executor, request, key, is_glance })
    }

    /// Whether asking again costs the host less than a round trip does.
    pub fn is_cheap(&self, answer: &Answer) -> bool {
        let (result, output) = &**answer;
        let is_slow_to_hash = |status: &Json| {
            status.get("checksum").is_some()
                && status["size"].as_u64() > Some(LARGEST_CHEAP_FILE as u64)
        };
        let statuses = result.as_array().map_or(std::slice::from_ref(result), Vec::as_slice);
        self.is_glance
            && output.stdout.len() <= LARGEST_CHEAP_FILE
            && statuses.len() <= LONGEST_CHEAP_QUESTION
            && !statuses.iter().any(is_slow_to_hash)
    }

    /// The host answers only once the call with the number `after` has ended.
    pub async fn ask(self: Rc<Self>, after: Option<u32>) -> Result<Answer> {
        let subject = || {
            let arguments = &self.request.arguments;
            arguments.get("path").or(arguments.get("argv")).unwrap_or(arguments)
        };
        let stuck = |_| {
            RemoteError::failed(format!(
                "no answer about {} in {PATIENCE:?}; is it on a dead network mount?",
                subject()
            ))
        };
        let call = self.executor.begin_question(&self.request, after);
        let mut output = Output::default();
        while output.stdout.len() + output.stderr.len() <= LARGEST_READ {
            match tokio::time::timeout(PATIENCE, call.next()).await.map_err(stuck)?? {
                Reply::Output(Stream::Stdout, data) => output.stdout.extend(data),
                Reply::Output(_, data) => output.stderr.extend(data),
                Reply::Done(result) => return Ok(Rc::new((result, output))),
            }
        }
        Err(RemoteError::failed(format!(
            "{} is too large to read: the limit is {} MiB",
            subject(),
            LARGEST_READ >> 20
        )))
    }
}
