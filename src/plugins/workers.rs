//! The pool of workers, and one request's conversation with one of them.
//!
//! Threads do the waiting and no part needs tokio's runtime, so a template can use a worker too.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};
use tokio::sync::{Semaphore, SemaphorePermit, mpsc, oneshot};

use super::nursery::{Nursery, Sockets, last_lines};
use super::{Bridge, wire};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::lock;
use crate::base::value::{Map, Value};
use crate::map;
use crate::template::{Templar, TemplateError};

/// A worker is busy while its module runs on the host. Templates have workers of their own, so
/// that slow modules hold up no filter.
const MOST_FOR_TASKS: usize = 64;
const MOST_FOR_TEMPLATES: usize = 32;

pub struct Workers {
    nursery: Mutex<Option<Nursery>>,
    idle: Mutex<Vec<Worker>>,
    pub for_tasks: Semaphore,
    pub for_templates: Semaphore,
}

struct Worker {
    talk: UnixStream,
    lifeline: UnixStream,
    /// Its messages, or why it died.
    heard: mpsc::UnboundedReceiver<Result<Value, String>>,
    /// The project's folders as it knows them. Ansible forgets no plugin that it has once found.
    folders: Value,
}

/// Dropping it before its end kills the worker.
pub struct Conversation<'a> {
    workers: &'a Workers,
    worker: Option<Worker>,
    place: Option<SemaphorePermit<'a>>,
    templar: &'a Templar,
}

pub enum Said {
    /// What the worker needs before it can go on: a word, and its details.
    Question(String, Value),
    Done(Result<Value, TemplateError>),
}

impl Default for Workers {
    fn default() -> Self {
        Self {
            nursery: Mutex::default(),
            idle: Mutex::default(),
            for_tasks: Semaphore::new(MOST_FOR_TASKS),
            for_templates: Semaphore::new(MOST_FOR_TEMPLATES),
        }
    }
}

impl Worker {
    fn attach(Sockets { lifeline, talk }: Sockets, folders: Value) -> Result<Self> {
        let (sender, heard) = mpsc::unbounded_channel();
        let (lines, mut minder) = (BufReader::new(talk.try_clone()?), lifeline.try_clone()?);
        std::thread::Builder::new().spawn(move || {
            for line in lines.split(b'\n').map_while(Result::ok) {
                let Ok(message) = serde_json::from_slice(&line) else {
                    return drop(sender.send(Err("it gave a result that cannot be read".into())));
                };
                sender.send(Ok(wire::decode(message))).ok();
            }
            let mut cause = Vec::new();
            minder.read_to_end(&mut cause).ok();
            sender.send(Err(last_lines(&cause))).ok();
        })?;
        Ok(Self { talk, lifeline, heard, folders })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.lifeline.shutdown(Shutdown::Both).ok();
    }
}

impl Bridge {
    /// Sends `request` to a worker, once `queue` has room.
    pub(super) async fn converse<'a>(
        self: &'a Arc<Self>,
        queue: Option<&'a Semaphore>,
        templar: &'a Templar,
        mut request: Map,
    ) -> Result<Conversation<'a>> {
        let place = match queue {
            Some(queue) => Some(queue.acquire().await?),
            None => None,
        };
        let folders = self.folders();
        let worker = match self.idle_worker(&folders) {
            Some(worker) => worker,
            None => {
                let (sender, forked) = oneshot::channel();
                let bridge = Arc::clone(self);
                std::thread::Builder::new().spawn(move || sender.send(bridge.fork()).ok())?;
                Worker::attach(forked.await??, folders.clone())?
            }
        };
        let playbook = templar.playbook_folder().display().to_string();
        request.extend(map! { "folders" => folders, "playbook" => playbook });
        let conversation =
            Conversation { workers: &self.workers, worker: Some(worker), place, templar };
        conversation.send(request);
        Ok(conversation)
    }

    /// Starts Ansible beside the run, so that the first task that needs it waits less.
    pub fn start_early(&self) {
        // The first task that needs it meets any error again.
        self.started(&mut lock(&self.workers.nursery)).ok();
    }

    /// Ends Ansible and its idle workers. Ansible that is still starting ends by itself.
    pub fn stop(&self) {
        lock(&self.workers.idle).clear();
        if let Ok(mut nursery) = self.workers.nursery.try_lock() {
            *nursery = None;
        }
    }

    fn fork(&self) -> Result<Sockets> {
        self.started(&mut lock(&self.workers.nursery))?.fork()
    }

    fn started<'a>(&self, nursery: &'a mut Option<Nursery>) -> Result<&'a mut Nursery> {
        let program = &self.ansible()?.program;
        let running = match nursery.take_if(|it| !it.is_worth_replacing()) {
            Some(running) => running,
            None => Nursery::start(program)
                .with_context(|| format!("cannot start {}", program.display()))?,
        };
        Ok(nursery.insert(running))
    }

    fn idle_worker(&self, folders: &Value) -> Option<Worker> {
        let mut idle = lock(&self.workers.idle);
        idle.retain(|worker| worker.folders == *folders && worker.heard.is_empty());
        idle.pop()
    }

    fn folders(&self) -> Value {
        let own = lock(&self.own);
        let listed = |paths: &[std::path::PathBuf]| {
            paths.iter().map(|path| path.display().to_string()).collect::<Value>()
        };
        map! { "plugins" => listed(&own.folders), "collections" => listed(&own.collection_holders) }
            .into()
    }
}

impl Conversation<'_> {
    /// Waits for the worker's next message, which `take` then reads.
    pub async fn hear(&mut self) -> Result<Value> {
        let worker = self.worker.as_mut().ok_or_else(|| anyhow!("the worker has finished"))?;
        let heard = worker.heard.recv().await.unwrap_or(Err(String::new()));
        heard.map_err(|cause| anyhow!("Ansible's worker crashed: {cause}"))
    }

    /// Deals with what any plugin may say or ask. Returns what is left to the caller.
    pub fn take(&mut self, message: &Value) -> Option<Said> {
        let [word, details] = message.one_or_many() else { return None };
        let text = |name| details.get(name).map(Value::to_string).unwrap_or_default();
        let (templar, word) = (self.templar, word.to_string());
        let answer = match word.as_str() {
            "warning" => {
                Diagnostic::new(details.to_string()).warn();
                return None;
            }
            "done" | "failed" => {
                lock(&self.workers.idle).extend(self.worker.take());
                let failure = || TemplateError {
                    diagnostic: Diagnostic::new(text("message")),
                    undefined: details.get("undefined").is_some_and(Value::is_truthy),
                };
                return Some(Said::Done(
                    (word == "done").then(|| details.clone()).ok_or_else(failure),
                ));
            }
            "variables" => Ok(templar.definitions().into()),
            "hosts" => Ok(templar.host_names()),
            "names" => Ok(templar.names_on(&text("host")).into()),
            "variable" => {
                // Rendering it may need another worker, which must not wait for this one's place.
                self.place = None;
                let found = templar.variable_on(&text("host"), &text("name"));
                found.map(Value::from_iter).map_err(Into::into)
            }
            "decrypt" => {
                templar.keyring().open(&text("text")).map(|it| wire::bytes(&it)).map_err(Into::into)
            }
            _ => return Some(Said::Question(word, details.clone())),
        };
        self.answer(answer.as_ref());
        None
    }

    pub fn answer(&self, answer: Result<&Value, &anyhow::Error>) {
        self.send(match answer {
            Ok(value) => map! { "value" => value },
            Err(error) => {
                let undefined = error.downcast_ref().is_some_and(|it: &TemplateError| it.undefined);
                map! { "error" => format!("{error:#}"), "undefined" => undefined }
            }
        });
    }

    /// A worker that cannot be written to has died, which `hear` tells with the cause.
    fn send(&self, message: Map) {
        let line = wire::encode(&message.into(), self.templar.keyring()).to_string() + "\n";
        if let Some(worker) = &self.worker {
            (&worker.talk).write_all(line.as_bytes()).ok();
        }
    }
}
