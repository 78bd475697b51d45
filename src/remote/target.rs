//! Whom to log in to, and as whom to work there.

use secrecy::SecretString;

#[derive(Clone, Debug)]
pub enum Target {
    /// The controller itself, with no SSH.
    Local,
    Ssh(SshTarget),
}

/// What is `None` is left to `~/.ssh/config`.
#[derive(Clone, Debug)]
pub struct SshTarget {
    pub address: String,
    pub port: Option<u16>,
    pub user: Option<String>,
    pub private_key: Option<String>,
    pub password: Option<SecretString>,
    pub program: String,
    pub arguments: Vec<String>,
    pub timeout_seconds: u32,
    pub host_keys: HostKeyPolicy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostKeyPolicy {
    /// What the user's SSH settings say, which is to ask unless they changed it.
    Configured,
    AcceptNew,
    /// Ansible's `host_key_checking = false`.
    Unchecked,
}

impl Target {
    /// Equal for targets that can share a login.
    pub(super) fn login_key(&self) -> String {
        match self {
            Self::Local => String::new(),
            Self::Ssh(ssh) => format!(
                "{:?}",
                (&ssh.address, ssh.port, &ssh.user, &ssh.private_key, &ssh.arguments)
            ),
        }
    }

    /// Equal for targets that reach one machine, as far as their settings show it.
    pub(super) fn machine_key(&self) -> String {
        match self {
            Self::Local => String::new(),
            Self::Ssh(ssh) => format!("{:?}", (&ssh.address, ssh.port, &ssh.arguments)),
        }
    }
}

/// Which of a host's executors is meant.
#[derive(Clone, Debug, Default)]
pub struct Runner {
    /// The command that starts Python. By default, the system's own Python 3.
    pub interpreter: Option<String>,
    pub escalation: Option<Escalation>,
    /// Where it starts. By default, the login's own folder.
    pub directory: Option<String>,
}

/// Ansible's `become`, through sudo.
#[derive(Clone, Debug)]
pub struct Escalation {
    pub user: String,
    pub program: String,
    pub flags: Vec<String>,
    pub password: Option<SecretString>,
}

impl Runner {
    pub(super) fn key(&self) -> String {
        let escalation =
            self.escalation.as_ref().map(|sudo| (&sudo.user, &sudo.program, &sudo.flags));
        format!("{:?}", (&self.interpreter, escalation, &self.directory))
    }
}
