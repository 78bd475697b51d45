//! Answers ssh's questions: passwords, key passphrases and unknown host keys.
//!
//! ssh starts this binary as its askpass helper, which relays the question over a socket in a
//! private folder. So no password is in an argv or an environment, and the questions of many
//! logins can be put to the user as one.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use secrecy::{ExposeSecret, SecretString};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use super::{HostKeyPolicy, SshTarget, lock};

const SOCKET_VARIABLE: &str = "DISTGL_ASKPASS_SOCKET";
const LOGIN_VARIABLE: &str = "DISTGL_ASKPASS_LOGIN";

/// How long the question about host keys waits for logins that have not got that far.
const GATHERING: Duration = Duration::from_secs(5);

/// A person at a terminal. Its methods block.
pub trait Prompter: Send + Sync {
    fn confirm(&self, question: &str) -> bool;
    fn secret(&self, prompt: &str) -> Option<SecretString>;
}

/// If ssh started this process as its helper, relays the question and gives the exit code.
pub fn run_as_askpass_helper() -> Option<ExitCode> {
    let (socket, login) = (std::env::var_os(SOCKET_VARIABLE)?, std::env::var(LOGIN_VARIABLE).ok()?);
    let question = std::env::args_os().nth(1).unwrap_or_default();
    let kind = std::env::var("SSH_ASKPASS_PROMPT").unwrap_or_default();
    let relay = || -> std::io::Result<bool> {
        let mut stream = std::os::unix::net::UnixStream::connect(socket)?;
        write!(stream, "{login} {kind} {}", question.to_string_lossy())?;
        stream.shutdown(std::net::Shutdown::Write)?;
        let mut answer = Vec::new();
        stream.read_to_end(&mut answer)?;
        std::io::stdout().write_all(&answer)?;
        Ok(!answer.is_empty())
    };
    Some(if relay().unwrap_or(false) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub struct Broker {
    socket: PathBuf,
    prompter: Option<Arc<dyn Prompter>>,
    logins: Mutex<HashMap<u64, SshTarget>>,
    /// One entry for each login that waits for a decision on a host key.
    unknown_keys: Mutex<Vec<String>>,
    /// Held while the user is asked, so that one question is on the screen at a time.
    answers: tokio::sync::Mutex<HashMap<String, Option<SecretString>>>,
}

/// A login that is under way, and so may ask.
pub struct Asker {
    broker: Arc<Broker>,
    number: u64,
}

impl Broker {
    pub fn start(
        socket: PathBuf,
        prompter: Option<Arc<dyn Prompter>>,
    ) -> std::io::Result<Arc<Self>> {
        let listener = UnixListener::bind(&socket)?;
        let (logins, unknown_keys, answers) = Default::default();
        let broker = Arc::new(Self { socket, prompter, logins, unknown_keys, answers });
        let serving = Arc::clone(&broker);
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(Arc::clone(&serving).serve(stream));
            }
        });
        Ok(broker)
    }

    pub fn begin(self: &Arc<Self>, number: u64, target: &SshTarget) -> Asker {
        lock(&self.logins).insert(number, target.clone());
        Asker { broker: Arc::clone(self), number }
    }

    async fn serve(self: Arc<Self>, mut stream: UnixStream) -> Option<()> {
        let mut request = String::new();
        stream.read_to_string(&mut request).await.ok()?;
        let (number, rest) = request.split_once(' ')?;
        let (kind, question) = rest.split_once(' ')?;
        let target = lock(&self.logins).get(&number.parse().ok()?)?.clone();
        let verdict = |yes| SecretString::from(if yes { "yes" } else { "no" });
        let answer = match kind {
            // No question, but a notice such as that a security key waits to be touched.
            "none" => {
                tracing::warn!("{}: {question}", target.address);
                return None;
            }
            "confirm" => verdict(self.confirms(question).await),
            _ if question.starts_with("The authenticity of host") => verdict(
                target.host_keys != HostKeyPolicy::Configured || self.trusts(question).await,
            ),
            // The key of the name differs from that of its address, which no flag accepts.
            _ if question.contains("continue connecting") => verdict(self.confirms(question).await),
            _ => match target.password {
                Some(password) if wants_password(question) => password,
                _ => self.ask_secret(question).await?,
            },
        };
        stream.write_all(format!("{}\n", answer.expose_secret()).as_bytes()).await.ok()
    }

    async fn ask_secret(&self, question: &str) -> Option<SecretString> {
        let prompter = self.prompter.clone()?;
        let mut answers = self.answers.lock().await;
        if !answers.contains_key(question) {
            let prompt = question.to_owned();
            let answer =
                tokio::task::spawn_blocking(move || prompter.secret(&prompt)).await.ok()?;
            answers.insert(question.to_owned(), answer);
        }
        answers.get(question)?.clone()
    }

    async fn confirms(&self, question: &str) -> bool {
        let Some(prompter) = self.prompter.clone() else { return false };
        let mut answers = self.answers.lock().await;
        if !answers.contains_key(question) {
            let prompt = question.to_owned();
            let agrees = tokio::task::spawn_blocking(move || prompter.confirm(&prompt)).await;
            answers.insert(question.to_owned(), agrees.unwrap_or(false).then(|| "yes".into()));
        }
        answers.get(question).is_some_and(Option::is_some)
    }

    async fn trusts(&self, question: &str) -> bool {
        let Some(prompter) = self.prompter.clone() else { return false };
        let key = describe_key(question);
        lock(&self.unknown_keys).push(key.clone());
        let mut answers = self.answers.lock().await;
        if !answers.contains_key(&key) {
            let start = Instant::now();
            while lock(&self.unknown_keys).len() < lock(&self.logins).len()
                && start.elapsed() < GATHERING
            {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
            let mut keys = std::mem::take(&mut *lock(&self.unknown_keys));
            keys.retain(|key| !answers.contains_key(key));
            keys.sort();
            keys.dedup();
            let question =
                format!("These host keys are not known yet:\n  {}\nTrust them?", keys.join("\n  "));
            let trusted = tokio::task::spawn_blocking(move || prompter.confirm(&question))
                .await
                .unwrap_or(false);
            answers.extend(keys.into_iter().map(|key| (key, trusted.then(|| "yes".into()))));
        }
        answers.get(&key).is_some_and(Option::is_some)
    }
}

/// The question for a passphrase holds the key's path, which may hold any word.
fn wants_password(question: &str) -> bool {
    !question.starts_with("Enter passphrase") && question.to_lowercase().contains("password")
}

/// The host and the fingerprint, out of ssh's question.
fn describe_key(question: &str) -> String {
    let host = question.split('\'').nth(1).unwrap_or_default();
    let fingerprint =
        question.lines().find(|line| line.contains("key fingerprint")).unwrap_or(question);
    format!("{host}: {}", fingerprint.trim().trim_end_matches('.'))
}

impl Asker {
    pub fn direct_questions_of(&self, ssh: &mut Command) {
        if let Ok(program) = std::env::current_exe() {
            ssh.env("SSH_ASKPASS", program).env("SSH_ASKPASS_REQUIRE", "force");
            ssh.env(SOCKET_VARIABLE, &self.broker.socket)
                .env(LOGIN_VARIABLE, self.number.to_string());
            // Before 8.4, OpenSSH uses a helper only if there seems to be a display.
            ssh.env("DISPLAY", std::env::var_os("DISPLAY").unwrap_or_else(|| ":0".into()));
        }
    }
}

impl Drop for Asker {
    fn drop(&mut self) {
        lock(&self.broker.logins).remove(&self.number);
    }
}
