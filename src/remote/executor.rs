//! The controller's end of one executor: pipelined calls over a channel.

use std::collections::{HashMap, HashSet};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tokio::io::{AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, watch};

use super::channel::Channel;
use super::frame::{self, Frame};
use super::sessions::Sessions;
use super::ssh::Master;
use super::{Invocation, RemoteError, Request, Result, Script, lock, scripts};
use crate::request;

/// A good size for a piece of input.
pub const CHUNK: usize = 128 << 10;

/// How many chunks may wait in each direction, which bounds memory per host.
const QUEUED_CHUNKS: usize = 4;

/// Something that a login script started may keep the channel open after the executor has gone.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

request! {
    Hello = scripts::CORE.hello() -> Identity;
}

/// The process on the node.
#[derive(Debug, Default, Deserialize)]
pub struct Identity {
    pub python: String,
    #[serde(default)]
    pub python_version: (u32, u32),
    pub uid: u32,
    pub umask: u32,
    pub environment: HashMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub enum Reply {
    Output(Stream, Vec<u8>),
    Done(Json),
}

pub struct Executor {
    /// `None` closes the channel.
    outbox: mpsc::UnboundedSender<Option<(Vec<u8>, Option<OwnedSemaphorePermit>)>>,
    room: Arc<Semaphore>,
    state: Arc<Mutex<State>>,
    identity: OnceLock<Identity>,
    /// Its sender is dropped when the channel ends.
    open: watch::Receiver<()>,
}

#[derive(Default)]
struct State {
    last_call: u32,
    waiting: HashMap<u32, mpsc::Sender<Frame>>,
    loaded: HashSet<&'static str>,
    ended: Option<RemoteError>,
}

/// A call under way. Dropping it cancels the work on the node.
pub struct Call<'a> {
    executor: &'a Executor,
    number: u32,
    replies: tokio::sync::Mutex<mpsc::Receiver<Frame>>,
}

/// A call whose result has a known type.
pub struct Pending<'a, T> {
    call: Call<'a>,
    reply: PhantomData<fn() -> T>,
}

impl Executor {
    /// Takes over a channel on which the executor's main loop runs.
    pub(super) fn attach(
        channel: Channel,
        master: Option<Arc<Master>>,
        sessions: Weak<Sessions>,
    ) -> Self {
        let Channel { mut reader, writer, anchor } = channel;
        let state =
            Arc::new(Mutex::new(State { loaded: [scripts::CORE.name].into(), ..State::default() }));
        let (outbox, queued) = mpsc::unbounded_channel();
        tokio::spawn(write_frames(writer, queued));
        let (shared, (is_open, open)) = (Arc::clone(&state), watch::channel(()));
        tokio::spawn(async move {
            while let Ok(frame) = frame::read(&mut reader).await {
                if let (frame::NOTICE, Some(sessions)) = (frame.kind, sessions.upgrade()) {
                    let users: Option<Vec<String>> =
                        serde_json::from_slice(&frame.body).unwrap_or(None);
                    sessions.outdate(users.as_deref());
                }
                let waiting = lock(&shared).waiting.get(&frame.call).cloned();
                if let Some(call) = waiting {
                    // A call that was dropped meanwhile wants no reply.
                    let _ = call.send(frame).await;
                }
            }
            drop((anchor, is_open));
            let failure = match master {
                Some(master) => master.failure().await,
                None => None,
            };
            let reason =
                failure.unwrap_or_else(|| "the executor on the host ended unexpectedly".to_owned());
            let mut state = lock(&shared);
            state.ended = Some(RemoteError::Unreachable(reason));
            state.waiting.clear();
        });
        Self {
            outbox,
            room: Arc::new(Semaphore::new(QUEUED_CHUNKS)),
            state,
            identity: OnceLock::new(),
            open,
        }
    }

    pub(super) async fn introduce(&self) -> Result<()> {
        let identity = self.ask(Hello {}).await?;
        self.identity.get_or_init(|| identity);
        Ok(())
    }

    pub fn identity(&self) -> &Identity {
        self.identity.get_or_init(Identity::default)
    }

    pub fn is_alive(&self) -> bool {
        lock(&self.state).ended.is_none() && !self.outbox.is_closed()
    }

    /// Makes the executor end its commands and exit.
    pub fn close(&self) {
        let _ = self.outbox.send(None);
    }

    pub(super) async fn close_and_wait(&self) {
        self.close();
        let _ = tokio::time::timeout(EXIT_PATIENCE, self.open.clone().changed()).await;
    }

    /// Calls a primitive that takes no input, and ignores its output.
    pub async fn ask<R: Request>(&self, request: R) -> Result<R::Reply> {
        decode(self.ask_for_json(request.invocation()).await?)
    }

    /// The part of `ask` that is compiled only once.
    pub async fn ask_for_json(&self, request: Invocation) -> Result<Json> {
        self.begin(request).result(&mut |_, _| {}).await
    }

    /// Sends the request at once, so that calls begun together share a round trip.
    pub fn begin<R: Request>(&self, request: R) -> Pending<'_, R::Reply> {
        Pending { call: self.open(&request.invocation(), &[]), reply: PhantomData }
    }

    /// As `begin`, for a primitive that reads `call.chunks()`.
    pub fn begin_with_input<R: Request>(&self, request: R) -> Pending<'_, R::Reply> {
        let call = self.open(&request.invocation(), &[("input", true.into())]);
        Pending { call, reply: PhantomData }
    }

    /// As `begin`, for a primitive that changes nothing. It waits for the call numbered `after`.
    pub fn begin_question(&self, request: &Invocation, after: Option<u32>) -> Call<'_> {
        self.open(request, &[("only_reads", true.into()), ("after", after.into())])
    }

    /// Sends a script that another one is about to call.
    pub(super) fn provide(&self, script: &Script) {
        self.load(script, &mut lock(&self.state));
    }

    fn open(&self, invocation: &Invocation, manner: &[(&str, Json)]) -> Call<'_> {
        let (sender, replies) = mpsc::channel(QUEUED_CHUNKS);
        let mut state = lock(&self.state);
        self.load(invocation.script, &mut state);
        state.last_call += 1;
        let number = state.last_call;
        if state.ended.is_none() {
            state.waiting.insert(number, sender);
        }
        let mut request = invocation.to_json();
        manner.iter().for_each(|(name, value)| request[*name] = value.clone());
        self.queue(frame::CALL, number, request.to_string().as_bytes(), None);
        Call { executor: self, number, replies: replies.into() }
    }

    fn load(&self, script: &Script, state: &mut State) {
        if state.loaded.insert(script.name) {
            script.needs.iter().for_each(|needed| self.load(needed, state));
            self.queue(
                frame::LOAD,
                0,
                [script.name, "\0", script.source].concat().as_bytes(),
                None,
            );
        }
    }

    fn queue(&self, kind: u8, call: u32, body: &[u8], permit: Option<OwnedSemaphorePermit>) {
        // A closed channel shows in the replies.
        let _ = self.outbox.send(Some((frame::encode(kind, call, body), permit)));
    }
}

/// A task of its own, so that a cancelled caller never leaves half a frame on the wire.
async fn write_frames(
    writer: Box<dyn AsyncWrite + Send + Unpin>,
    mut queued: mpsc::UnboundedReceiver<Option<(Vec<u8>, Option<OwnedSemaphorePermit>)>>,
) {
    // Frames that are ready together share a packet, which spares ssh and the node much work.
    let mut writer = BufWriter::with_capacity(16 << 10, writer);
    while let Some(Some((bytes, _permit))) = queued.recv().await {
        if writer.write_all(&bytes).await.is_err()
            || (queued.is_empty() && writer.flush().await.is_err())
        {
            return;
        }
    }
    let _ = writer.flush().await;
}

impl Call<'_> {
    pub fn number(&self) -> u32 {
        self.number
    }

    /// Sends input, waiting while the link is busy. Poll `next` meanwhile if output can come.
    pub async fn send(&self, data: &[u8]) {
        for chunk in data.chunks(CHUNK) {
            let permit = Arc::clone(&self.executor.room).acquire_owned().await.ok();
            self.executor.queue(frame::INPUT, self.number, chunk, permit);
        }
    }

    pub fn end_input(&self) {
        self.executor.queue(frame::INPUT, self.number, &[], None);
    }

    /// The next piece of output, or the result. Safe to use in `select!`.
    pub async fn next(&self) -> Result<Reply> {
        let Some(frame) = self.replies.lock().await.recv().await else {
            let ended = lock(&self.executor.state).ended.clone();
            return Err(ended.unwrap_or_else(|| RemoteError::failed("the call has ended")));
        };
        match frame.kind {
            frame::STDOUT => return Ok(Reply::Output(Stream::Stdout, frame.body)),
            frame::STDERR => return Ok(Reply::Output(Stream::Stderr, frame.body)),
            _ => lock(&self.executor.state).waiting.remove(&self.number),
        };
        let body: Json = serde_json::from_slice(&frame.body).map_err(malformed)?;
        match frame.kind {
            frame::RESULT => Ok(Reply::Done(body)),
            frame::ERROR => Err(RemoteError::Failed {
                message: body["message"].as_str().unwrap_or_default().to_owned(),
                errno: body["errno"].as_i64().map(|errno| errno as i32),
            }),
            kind => Err(RemoteError::failed(format!(
                "the executor sent a frame of unknown kind {kind}"
            ))),
        }
    }

    /// Waits for the result, and hands output to `on_output` as it comes.
    pub async fn finish<T: DeserializeOwned>(
        &self,
        mut on_output: impl FnMut(Stream, &[u8]),
    ) -> Result<T> {
        decode(self.result(&mut on_output).await?)
    }

    async fn result(&self, on_output: &mut dyn FnMut(Stream, &[u8])) -> Result<Json> {
        loop {
            match self.next().await? {
                Reply::Output(stream, data) => on_output(stream, &data),
                Reply::Done(result) => return Ok(result),
            }
        }
    }

    /// As `finish`, while `feed` sends the input. A result that comes early stops the feeding.
    pub async fn finish_feeding<T: DeserializeOwned>(
        &self,
        feed: impl Future<Output = Result<()>>,
        on_output: impl FnMut(Stream, &[u8]),
    ) -> Result<T> {
        let mut finishing = std::pin::pin!(self.finish(on_output));
        tokio::select! {
            result = &mut finishing => return result,
            fed = feed => fed?,
        }
        self.end_input();
        finishing.await
    }
}

impl<T: DeserializeOwned> Pending<'_, T> {
    /// Waits for the result, and hands output to `on_output` as it comes.
    pub async fn finish(&self, on_output: impl FnMut(Stream, &[u8])) -> Result<T> {
        self.call.finish(on_output).await
    }

    /// As `finish`, while `feed` sends the input. A result that comes early stops the feeding.
    pub async fn finish_feeding(
        &self,
        feed: impl Future<Output = Result<()>>,
        on_output: impl FnMut(Stream, &[u8]),
    ) -> Result<T> {
        self.call.finish_feeding(feed, on_output).await
    }
}

impl<'a, T> std::ops::Deref for Pending<'a, T> {
    type Target = Call<'a>;

    fn deref(&self) -> &Call<'a> {
        &self.call
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if lock(&self.executor.state).waiting.remove(&self.number).is_some() {
            self.executor.queue(frame::CANCEL, self.number, &[], None);
        }
    }
}

pub fn decode<T: DeserializeOwned>(reply: Json) -> Result<T> {
    serde_json::from_value(reply).map_err(malformed)
}

fn malformed(error: serde_json::Error) -> RemoteError {
    RemoteError::failed(format!("the host's reply is malformed: {error}"))
}
