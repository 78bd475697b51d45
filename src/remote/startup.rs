//! The shell line that starts a program on a host, under sudo if asked, and the handshake that
//! gets past login scripts and sudo's prompt.

use secrecy::ExposeSecret;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::channel::Channel;
use super::{Escalation, RemoteError, Runner, quote};

/// Marks start with a control byte, so that a login script which echoes its command shows none.
const READY: &[u8] = b"\x01distgl-ready\n";
const PASSWORD_PROMPT: &str = "[distgl-sudo-prompt]";
const NO_PYTHON: &str = "distgl-finds-no-python";
/// One is in sudo's complaint about `requiretty`, in each language that it speaks.
const TERMINAL_WORDS: [&str; 5] = ["tty", "terminal", "终端", "終端", "конзолу"];
/// What sudo says, and then what sudo-rs says.
const MISSING_PASSWORD: [&str; 2] =
    ["a password is required", "interactive authentication is required"];
const WRONG_PASSWORD: [&str; 2] = ["incorrect password", "incorrect authentication attempt"];
const NOT_ALLOWED: [&str; 5] = [
    "is not in the sudoers file",
    "is not allowed to execute",
    "is not allowed to run sudo",
    "may not run",
    "I'm afraid I can't do that",
];
const LONGEST_NOISE: usize = 1 << 20;

pub const SAY_READY: &str = r"printf '\001distgl-ready\n'";

/// The system's Python comes first, because the one on PATH may be a venv that a task replaces.
const PYTHONS: &str = "/usr/bin/python3 python3 /usr/libexec/platform-python";

/// Reads the executor's source, of the length in its argument, from the channel and runs it.
const BOOTSTRAP: &str = concat!(
    r#"import os,sys;sys.version_info<(3,6) and sys.exit("distgl needs Python 3.6 or later");"#,
    r#"os.write(1,bytes(bytearray([1]))+b"distgl-ready"+bytes(bytearray([10])));"#,
    r#"n=int(sys.argv[1]);s=bytearray();"#,
    r#"[s.extend(os.read(0,n-len(s)) or sys.exit()) for _ in iter(lambda:len(s)<n,False)];"#,
    r#"m=sys.modules["distgl_core"]=type(sys)("distgl_core");"#,
    r#"exec(bytes(s),vars(m));m.serve()"#,
);

/// Gives sudo a controlling terminal for `requiretty`, and leaves the channel on its pipes.
const WITH_TERMINAL: &str = concat!(
    "import os,sys,fcntl,termios;m,s=os.openpty();p=os.fork();p and sys.exit(os.waitpid(p,0)[1]>0);",
    "os.setsid();fcntl.ioctl(s,termios.TIOCSCTTY,0);os.set_inheritable(s,True);",
    "os.execvp(sys.argv[1],sys.argv[1:])",
);

/// The words that go before sudo where it needs a terminal. `"$@"` must be a Python.
pub fn terminal_wrapper(wanted: bool) -> String {
    if wanted { format!(r#""$@" -IS -c {}"#, quote(WITH_TERMINAL)) } else { String::new() }
}

pub enum Stumble {
    /// The command ended before it was ready, having printed this.
    Ended(String),
    NeedsTerminal,
    Refused(RemoteError),
}

/// A script that starts the executor, whose source has `source_length` bytes.
pub fn executor_script(runner: &Runner, source_length: usize, with_terminal: bool) -> String {
    let find = match &runner.interpreter {
        Some(command) => {
            let words = shlex::split(command).unwrap_or_default();
            format!("set -- {}", words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" "))
        }
        None => format!(
            r#"for p in {PYTHONS}; do set -- "$p"; command -v "$p" >/dev/null && break; done"#
        ),
    };
    let python = format!(r#""$@" -IS -c {} {source_length}"#, quote(BOOTSTRAP));
    let wrapper = terminal_wrapper(with_terminal);
    let check = format!(r#"command -v "$1" >/dev/null || {{ echo {NO_PYTHON} "$1"; exit; }}"#);
    let enter = runner
        .directory
        .as_ref()
        .map(|folder| format!("cd {} || exit; ", quote(folder)))
        .unwrap_or_default();
    format!(
        "exec 2>&1; {enter}{find}; {check}; {}",
        as_user(runner.escalation.as_ref(), &wrapper, &python)
    )
}

/// A script that runs `command`, through sudo unless the login user is the one wanted.
pub fn as_user(escalation: Option<&Escalation>, wrapper: &str, command: &str) -> String {
    let Some(sudo) = escalation else { return format!("exec {command}") };
    let user = quote(&sudo.user);
    let flags = sudo.flags.iter().filter(|flag| *flag != "-n").map(|flag| quote(flag));
    let asking = match sudo.password {
        // The prompt is split, so that it is whole only when sudo prints it.
        Some(_) => format!("-S -p '{}''{}'", &PASSWORD_PROMPT[..4], &PASSWORD_PROMPT[4..]),
        None => "-n".to_owned(),
    };
    format!(
        r#"me=${{SSH_CONNECTION:+$USER}}; [ "${{me:-$(id -un)}}" = {user} ] && exec {command}; exec {wrapper} {} {} {asking} -u {user} {command}"#,
        sudo.program,
        flags.collect::<Vec<_>>().join(" "),
    )
}

/// Reads up to the ready mark. The password goes out only once sudo has asked for it: sent
/// blindly to a host that needs none, it would land on the program's input.
pub async fn handshake(
    channel: &mut Channel,
    escalation: Option<&Escalation>,
) -> Result<(), Stumble> {
    let mut password = escalation.and_then(|sudo| sudo.password.as_ref());
    let mut noise = Vec::new();
    while !noise.ends_with(READY) {
        match channel.reader.read_u8().await {
            Ok(byte) if noise.len() < LONGEST_NOISE => noise.push(byte),
            _ => return Err(diagnose(&String::from_utf8_lossy(&noise))),
        }
        if noise.ends_with(PASSWORD_PROMPT.as_bytes()) {
            let Some(password) = password.take() else {
                return Err(wrong_password());
            };
            let line = format!("{}\n", password.expose_secret());
            // If the channel has closed, the next read says why.
            let _ = channel.writer.write_all(line.as_bytes()).await;
            noise.clear();
        }
    }
    Ok(())
}

fn refusal(message: impl Into<String>) -> Stumble {
    Stumble::Refused(RemoteError::failed(message))
}

fn wrong_password() -> Stumble {
    crate::input::credentials::hint_at_unsafe(crate::input::credentials::Purpose::Sudo);
    refusal("incorrect sudo password")
}

fn diagnose(noise: &str) -> Stumble {
    let last_line = noise.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default().trim();
    let line_with =
        |signs: &[&str]| noise.lines().rfind(|line| signs.iter().any(|sign| line.contains(sign)));
    if last_line.contains(NO_PYTHON) {
        refusal(
            "this host has no Python 3, or none at `ansible_python_interpreter`. \
             Install it, for example with the task `raw: apt-get install -y python3`",
        )
    } else if line_with(&MISSING_PASSWORD).is_some() {
        refusal("missing sudo password: give it with -K, or set `ansible_become_password`")
    } else if line_with(&WRONG_PASSWORD).is_some() {
        wrong_password()
    } else if let Some(line) = line_with(&NOT_ALLOWED) {
        // The line may begin with the end of sudo-rs's prompt, and with the program's name.
        let words = line.rsplit(": ").next().unwrap_or(line).trim();
        refusal(format!(
            "sudo refuses this user ({words}): allow it all commands in /etc/sudoers.d, \
             or log in as another with -u"
        ))
    } else if last_line.starts_with("sudo")
        && TERMINAL_WORDS.iter().any(|word| last_line.to_lowercase().contains(word))
    {
        Stumble::NeedsTerminal
    } else {
        Stumble::Ended(last_line.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sudo_and_sudo_rs_get_the_same_diagnosis() {
        for (noise, diagnosis) in [
            ("sudo: a password is required\n", "missing sudo password"),
            ("sudo-rs: interactive authentication is required\n", "missing sudo password"),
            ("\nsudo: 1 incorrect password attempt\n", "incorrect sudo password"),
            (
                "] Password: sudo-rs: Maximum 1 incorrect authentication attempts\n",
                "incorrect sudo password",
            ),
            (
                "ada is not in the sudoers file.\nThis incident has been reported.\n",
                "sudo refuses this user (ada is not in the sudoers file.)",
            ),
            (
                "] Password: sudo-rs: I'm sorry ada. I'm afraid I can't do that\n",
                "sudo refuses this user (I'm sorry ada. I'm afraid I can't do that)",
            ),
            ("sudo: Sorry, user ada may not run sudo on a.\n", "sudo refuses this user"),
            ("sudo: sorry, you must have a tty to run sudo\n", "needs a terminal"),
            ("sudo-rs: user 'bob' not found\n", "user 'bob' not found"),
        ] {
            let message = RemoteError::from(diagnose(noise)).to_string();
            assert!(message.contains(diagnosis), "{noise}: {message}");
        }
    }
}
