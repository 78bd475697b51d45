//! A module's read-only view of a host.
//!
//! Each `await` costs a round trip, so ask independent questions together: `tokio::try_join!`.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value as Json;

use super::guesses::{Guesser, Premise};
use super::question::{Answer, Question};
use super::readings::Reader;
use super::{Group, Sightings, Status, User};
use crate::base::effects::Effect;
use crate::base::sync::join_all;
use crate::input::yaml::Loader;
use crate::remote::{
    Command, Connection, Executor, Invocation, Output, Request, Runner, Session, files,
};
use crate::template::Templar;

const SYSTEM_FOLDERS: [&str; 3] = ["/sbin", "/usr/sbin", "/usr/local/sbin"];

/// Where and how a task runs.
pub struct Surroundings {
    /// The inventory's name of the host that the task is for, even when it is delegated.
    pub host_name: Arc<str>,
    pub delegate: Option<Arc<str>>,
    pub connection: Arc<Connection>,
    pub runner: Runner,
    /// The task's `environment`. Every command gets it.
    pub environment: BTreeMap<String, String>,
    /// The task's variables and search path, for files on the controller.
    pub templar: Templar,
    pub loader: Arc<Loader>,
    /// For a plan that would otherwise fail on what an earlier task would have made, or whose
    /// result differs in check mode. It is never needed to hold a change back.
    pub check_mode: bool,
    /// Whether anything can see the result of a task that succeeds. If not, costly values may be left out.
    pub shows_result: bool,
}

pub struct Probe {
    pub task: Surroundings,
    reader: Reader,
    /// The task stays in it even if its own changes outdate it, as it would stay in one sudo.
    session: RefCell<Option<Arc<Session>>>,
    sightings: RefCell<Sightings>,
    /// What a refused write or a failed confirmation brought back, by the question that it answers.
    brought_back: RefCell<HashMap<String, Answer>>,
    /// Set once the plan has done something that is costly or that warns.
    has_waited_for_turn: Cell<bool>,
    random_number: OnceCell<u32>,
}

/// The engine's side.
impl Probe {
    pub fn new(task: Surroundings, reader: Reader) -> Self {
        let (session, sightings, brought_back, has_waited_for_turn, random_number) =
            Default::default();
        Self { task, reader, session, sightings, brought_back, has_waited_for_turn, random_number }
    }

    /// What has been seen since the last call.
    pub fn take_sightings(&self) -> Sightings {
        self.brought_back.take();
        self.reader.guesser.forget_repeated();
        self.sightings.take()
    }

    pub fn guesser(&self) -> &Guesser {
        &self.reader.guesser
    }

    /// What the first plan took without asking, and whether it ended early for that reason.
    pub fn take_premises(&self) -> (Vec<Premise>, bool) {
        self.reader.guesser.take_premises()
    }

    pub fn has_waited_for_turn(&self) -> bool {
        self.has_waited_for_turn.get()
    }

    /// Asks them all again at once. If one differs, the next plan gets the new answers.
    pub async fn confirm(&self, premises: &[Premise], plans_again: bool) -> bool {
        self.reader.overtake();
        let ask = async |question: &Rc<Question>| match self.guesser().take_repeated(question) {
            Some(asking) => asking.await,
            None => Rc::clone(question).ask(None).await,
        };
        let fresh = join_all(premises.iter().map(|it| ask(&it.question))).await;
        let holds = |(premise, fresh): (&Premise, &crate::remote::Result<Answer>)| {
            let (result, output) = &*premise.answer;
            fresh.as_ref().is_ok_and(|it| {
                (&it.0, &it.1.stdout, &it.1.stderr) == (result, &output.stdout, &output.stderr)
            })
        };
        if !plans_again && premises.iter().zip(&fresh).all(holds) {
            return true;
        }
        self.forget_answers();
        let answers = premises.iter().zip(fresh);
        let answers =
            answers.filter_map(|(it, fresh)| Some((it.question.key.clone(), fresh.ok()?)));
        self.brought_back.replace(answers.collect());
        false
    }

    pub fn forget_answers(&self) {
        self.reader.forget();
        self.take_sightings();
    }

    /// Gives the next plan a file's status and content, so that it need not ask for them.
    pub async fn bring_back(&self, path: &str, status: Json, content: Vec<u8>) -> Result<()> {
        let executor = self.executor().await?;
        let key = |request| Question::new(Arc::clone(&executor), request, false).key.clone();
        let stat = files::Stat { path, follow: true, checksum: None }.invocation();
        let read = files::Read { path }.invocation();
        let content = Output { stdout: content, ..Output::default() };
        self.brought_back.borrow_mut().extend([
            (key(stat), Rc::new((status, Output::default()))),
            (key(read), Rc::new((true.into(), content))),
        ]);
        Ok(())
    }
}

impl Probe {
    /// For the executor's `identity`. Modules make no calls on it.
    pub async fn executor(&self) -> Result<Arc<Executor>> {
        let Surroundings { connection, runner, .. } = &self.task;
        let own = self.session.borrow().clone().filter(|own| own.executor.is_alive());
        let session = match own.or_else(|| connection.current_session(runner)) {
            Some(session) => session,
            None => {
                self.in_turn()?;
                connection.session(runner).await?
            }
        };
        let executor = Arc::clone(&session.executor);
        if !self.reader.is_early() {
            self.session.replace(Some(session));
        }
        Ok(executor)
    }

    /// Expands `~`, `~user`, `$NAME` and `${NAME}`, as Ansible does for arguments that are paths.
    pub async fn path(&self, path: &str) -> Result<String> {
        let path = self.expand_variables(path).await?;
        let Some(rest) = path.strip_prefix('~') else { return Ok(path) };
        let (name, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let home = match name {
            "" => self.variable("HOME").await?,
            _ => self.user(name).await?.map(|user| user.home),
        };
        Ok(home
            .map_or_else(|| path.clone(), |home| format!("{}{below}", home.trim_end_matches('/'))))
    }

    /// As `path`, for an argument that may be missing or empty.
    pub async fn optional_path(&self, path: &Option<String>) -> Result<Option<String>> {
        match path.as_deref() {
            None | Some("") => Ok(None),
            Some(path) => Ok(Some(self.path(path).await?)),
        }
    }

    /// Leaves variables that are not set as they are.
    pub async fn expand_variables(&self, text: &str) -> Result<String> {
        static REFERENCE: LazyLock<regex::Regex> = LazyLock::new(|| {
            regex::Regex::new(r"\$([A-Za-z0-9_]+|\{[^}]*\})").expect("a valid pattern")
        });
        if !text.contains('$') {
            return Ok(text.to_owned());
        }
        let executor = self.executor().await?;
        let expanded = REFERENCE.replace_all(text, |found: &regex::Captures<'_>| {
            self.variable_in(&executor, found[1].trim_matches(['{', '}']))
                .unwrap_or_else(|| found[0].to_owned())
        });
        Ok(expanded.into_owned())
    }

    /// An environment variable, as the task's commands will see it.
    pub async fn variable(&self, name: &str) -> Result<Option<String>> {
        Ok(self.variable_in(&*self.executor().await?, name))
    }

    fn variable_in(&self, executor: &Executor, name: &str) -> Option<String> {
        self.task.environment.get(name).or(executor.identity().environment.get(name)).cloned()
    }

    /// `None` if nothing is there, or if `follow` meets a broken link.
    pub async fn status(&self, path: &str, follow: bool) -> Result<Option<Status>> {
        self.stat(files::Stat { path, follow, checksum: None }).await
    }

    /// As `status`, with a file's checksum by one of Python's `hashlib` algorithms.
    pub async fn status_with_checksum(
        &self,
        path: &str,
        follow: bool,
        algorithm: &str,
    ) -> Result<Option<Status>> {
        self.stat(files::Stat { path, follow, checksum: Some(algorithm) }).await
    }

    async fn stat(&self, request: files::Stat<'_>) -> Result<Option<Status>> {
        let path = request.path;
        let status = self.glance(request).await?;
        self.note_status(path, status.as_ref());
        Ok(status)
    }

    /// For a status that came by another request than `status`.
    pub(super) fn note_status(&self, path: &str, status: Option<&Status>) {
        if !self.reader.is_early() {
            self.sightings.borrow_mut().note_status(path, status);
        }
    }

    /// Says that the user wants `path` replaced whatever is there, even if that is new.
    pub fn overwrites(&self, path: &str) {
        self.sightings.borrow_mut().forget(path);
    }

    /// Stays the same when the task is planned again.
    pub fn random_number(&self) -> u32 {
        *self.random_number.get_or_init(|| getrandom::u32().unwrap_or_else(|_| std::process::id()))
    }

    pub async fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let answer = self.ask(files::Read { path }.invocation(), true).await?;
        let content = (answer.0 == true).then(|| answer.1.stdout.clone());
        if !self.reader.is_early() {
            self.sightings.borrow_mut().note_content(path, content.as_deref());
        }
        Ok(content)
    }

    /// Refuses what is not UTF-8, since writing such text back would damage it.
    pub async fn read_text(&self, path: &str) -> Result<Option<String>> {
        match self.read(path).await?.map(String::from_utf8).transpose() {
            Ok(text) => Ok(text),
            Err(_) => bail!("{path} is not UTF-8 text"),
        }
    }

    /// The names in a folder, sorted.
    pub async fn list(&self, path: &str) -> Result<Option<Vec<String>>> {
        self.glance(files::List { path }).await
    }

    pub async fn glob(&self, pattern: &str) -> Result<Vec<String>> {
        self.glance(files::Glob { pattern }).await
    }

    /// Looks on the task's `PATH`, then in the `sbin` folders.
    pub async fn which(&self, program: &str) -> Result<Option<String>> {
        let path = self.variable("PATH").await?.unwrap_or_default();
        let folders: Vec<_> = path.split(':').chain(SYSTEM_FOLDERS).collect();
        self.glance(files::Which { program, folders: &folders }).await
    }

    /// By name or by number.
    pub async fn user(&self, name: &str) -> Result<Option<User>> {
        self.glance(files::FindUser { name }).await
    }

    pub async fn group(&self, name: &str) -> Result<Option<Group>> {
        self.glance(files::FindGroup { name }).await
    }

    /// Runs a quick command that changes nothing, such as `dpkg-query`. It may be run early.
    pub async fn inspect(&self, command: Command) -> Result<Output> {
        if command.stdin.is_some() {
            return self.inspect_in_turn(command).await;
        }
        let answer = self.ask(self.in_environment(command).request().invocation(), false).await?;
        Ok(answer.1.clone().finished(i32::deserialize(&answer.0)?))
    }

    /// As `inspect`, for a command that is slow, may hang or uses the network.
    pub async fn inspect_in_turn(&self, command: Command) -> Result<Output> {
        self.in_turn()?;
        self.reader.overtake();
        Ok(self.executor().await?.run(&self.in_environment(command), |_, _| {}).await?)
    }

    /// Calls a quick, read-only primitive. It may be called early.
    pub async fn query<R: Request>(&self, request: R) -> Result<R::Reply> {
        Ok(R::Reply::deserialize(&self.ask(request.invocation(), false).await?.0)?)
    }

    /// As `query`, for a primitive that starts no program, and costs so little that it may be
    /// called several times. The `atime` of its answer may be outdated in a plan with changes.
    pub async fn glance<R: Request>(&self, request: R) -> Result<R::Reply> {
        Ok(R::Reply::deserialize(&self.ask(request.invocation(), true).await?.0)?)
    }

    /// As `query`, for a primitive that is slow, may hang or uses the network.
    pub async fn query_in_turn<R: Request>(&self, request: R) -> Result<R::Reply> {
        self.in_turn()?;
        let _may_wait_for_a_change = Effect::begin();
        Ok(self.executor().await?.ask(request).await?)
    }

    /// Lets time pass, after which every question is asked anew.
    pub async fn wait(&self, duration: Duration) -> Result<()> {
        self.in_turn()?;
        let _passing = Effect::begin();
        tokio::time::sleep(duration).await;
        Ok(())
    }

    /// Logs out, so that the next question logs in again.
    pub fn disconnect(&self) -> Result<()> {
        self.in_turn()?;
        let _leaving = Effect::begin();
        self.session.take();
        self.task.connection.disconnect();
        Ok(())
    }

    /// Stops a plan that is being made early. Call it before work that is costly or that warns.
    pub fn in_turn(&self) -> Result<()> {
        ensure!(!self.reader.is_early(), "this must wait for the task's turn");
        ensure!(self.reader.guesser.stop(), "this must wait for fresh answers");
        self.brought_back.take();
        self.has_waited_for_turn.set(true);
        Ok(())
    }

    /// Adds the task's environment, below what the command sets itself.
    pub fn in_environment(&self, mut command: Command) -> Command {
        for (name, value) in &self.task.environment {
            command.environment.entry(name.clone()).or_insert_with(|| value.clone());
        }
        command
    }

    async fn ask(&self, request: Invocation, is_glance: bool) -> Result<Answer> {
        let question = Question::new(self.executor().await?, request, is_glance);
        let (reader, guesser) = (&self.reader, &self.reader.guesser);
        let asking = || reader.answer(question.key.clone(), Rc::clone(&question).ask(None));
        if reader.is_early() {
            ensure!(question.is_glance || !reader.is_outdated(), "this plan is outdated");
            return Ok(asking().await.0.inspect(|answer| guesser.keep(&question, answer))?);
        }
        if let Some(answer) = self.brought_back.borrow().get(&question.key) {
            return Ok(Rc::clone(answer));
        }
        if let Some(repeated) = guesser.take_repeated(&question)
            && let Ok(answer) = repeated.await
        {
            return Ok(answer);
        }
        let is_fresh = reader.is_fresh(&question.key);
        let guess = if is_fresh { guesser.guess(&question).await } else { None };
        if is_fresh && !question.is_glance {
            guesser.renew_own();
        }
        let is_guess = guess.is_some();
        let (answer, is_premise) = match guess {
            Some(guess) => (Ok(guess), true),
            None => asking().await,
        };
        let answer = answer?;
        guesser.note_asked(&question, &answer);
        if is_premise {
            guesser.rely_on(Premise { question, answer: Rc::clone(&answer), is_guess });
        }
        Ok(answer)
    }
}
