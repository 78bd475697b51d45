//! How to log in to a host and as whom to work. A variable beats a keyword, which beats a flag.

use secrecy::SecretString;
use serde::de::DeserializeOwned;

use super::Result;
use super::task::turn::setting;
use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::base::value::{Map, Value, from_value};
use crate::input::config::Programs;
use crate::input::credentials::Purpose;
use crate::input::text;
use crate::map;
use crate::playbook::{Context, short_name};
use crate::remote::{Escalation, HostKeyPolicy, Runner, SshTarget, Target};
use crate::template::{Scope, Templar};

/// A template can read each of these under either name, whichever was set.
const OLDER_NAMES: [(&str, &str); 5] = [
    ("ansible_host", "ansible_ssh_host"),
    ("ansible_user", "ansible_ssh_user"),
    ("ansible_port", "ansible_ssh_port"),
    ("ansible_private_key_file", "ansible_ssh_private_key_file"),
    ("ansible_timeout", "ansible_ssh_timeout"),
];

#[derive(Clone, Debug)]
pub struct Access {
    pub target: Target,
    pub runner: Runner,
}

/// What flags and `ansible.cfg` say.
#[derive(Clone, Debug)]
pub struct LoginDefaults {
    pub connection: Option<String>,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub private_key: Option<String>,
    pub password: Option<SecretString>,
    pub ssh_args: Option<String>,
    pub ssh_common_args: Option<String>,
    pub ssh_extra_args: Option<String>,
    pub timeout_seconds: u32,
    pub host_keys: HostKeyPolicy,
    pub programs: Programs,
    pub interpreter: Option<String>,
    pub escalates: bool,
    pub become_user: Option<String>,
    pub become_password: Option<SecretString>,
}

impl LoginDefaults {
    /// The connection variables that templates may read though nobody has set them.
    pub(super) fn fallback_variables(
        &self,
        host: &str,
        scope: &dyn Scope,
        context: Option<&Context>,
    ) -> Map {
        let keyword = |name| context.and_then(|context| context.values(name).next()).cloned();
        // A template may be written in terms of the variable's other name.
        let plain = |name| scope.get(name).filter(|value| !value.has_template());
        let mut variables = map! {
            "ansible_host" => scope.get("ansible_ssh_host").unwrap_or_else(|| host.into()),
            "ansible_connection" => keyword("connection").unwrap_or(self.connection.as_deref().unwrap_or("ssh").into()),
            "ansible_user" => scope.get("ansible_ssh_user").or(keyword("remote_user")).unwrap_or(self.user.as_ref().into()),
            "ansible_port" => scope.get("ansible_ssh_port").or(keyword("port")).unwrap_or(self.port.into()),
            "ansible_private_key_file" => plain("ansible_ssh_private_key_file").unwrap_or(self.private_key.as_ref().into()),
            "ansible_shell_executable" => scope.get("ansible_shell_executable").unwrap_or_else(|| "/bin/sh".into()),
            "ansible_timeout" => plain("ansible_ssh_timeout").unwrap_or(self.timeout_seconds.into()),
        };
        for (name, older) in OLDER_NAMES {
            let value = scope.get(name).or_else(|| variables.get(name).cloned());
            variables.extend(value.filter(|it| !it.has_template()).map(|it| (older.into(), it)));
        }
        variables.retain(|_, value| !value.is_null());
        variables
    }

    /// `templar` must see the `fallback_variables`.
    pub(super) fn access(&self, templar: &Templar, context: Option<&Context>) -> Result<Access> {
        self.delegated_access(templar, templar, context)
    }

    /// Variables are the delegate's, while keywords are rendered for the task's own host.
    pub(super) fn delegated_access(
        &self,
        templar: &Templar,
        own: &Templar,
        context: Option<&Context>,
    ) -> Result<Access> {
        let settings = LoginLookup { templar, own, context };
        let connection: String = settings.variable(&["ansible_connection"])?.unwrap_or_default();
        let target = match short_name(&connection) {
            "local" => Target::Local,
            "" | "ssh" | "smart" | "paramiko" | "paramiko_ssh" => {
                Target::Ssh(self.ssh_target(&settings)?)
            }
            other => {
                return Err(Diagnostic::new(format!("the connection `{other}` is not supported"))
                    .hint("distgl supports ssh and local"));
            }
        };
        let interpreter = settings
            .variable::<String>(&["ansible_python_interpreter"])?
            .or(self.interpreter.clone());
        let is_local = matches!(target, Target::Local);
        let runner = Runner {
            interpreter: interpreter.filter(|name| !name.starts_with("auto")),
            escalation: self.escalation(&settings)?,
            directory: context
                .filter(|_| is_local)
                .map(|context| context.play.folder.display().to_string()),
        };
        Ok(Access { target, runner })
    }

    fn ssh_target(&self, settings: &LoginLookup<'_>) -> Result<SshTarget> {
        let mut arguments = Vec::new();
        for (name, flag) in [
            ("ansible_ssh_args", &self.ssh_args),
            ("ansible_ssh_common_args", &self.ssh_common_args),
            ("ansible_ssh_extra_args", &self.ssh_extra_args),
        ] {
            arguments.extend(words(settings.variable(&[name])?.or(flag.clone()), name)?);
        }
        let key: Option<String> =
            settings.variable(&["ansible_ssh_private_key_file", "ansible_private_key_file"])?;
        let checks_keys =
            settings.variable(&["ansible_ssh_host_key_checking", "ansible_host_key_checking"])?;
        Ok(SshTarget {
            address: settings.variable(&["ansible_ssh_host", "ansible_host"])?.unwrap_or_default(),
            port: settings.variable(&["ansible_ssh_port", "ansible_port"])?,
            user: settings.variable(&["ansible_ssh_user", "ansible_user"])?,
            private_key: key
                .map(|key| text::expand_home(&key).display().to_string())
                .or(self.private_key.clone()),
            password: settings.secret(Purpose::Login)?.or(self.password.clone()),
            program: settings
                .variable(&["ansible_ssh_executable"])?
                .or(self.programs.ssh.clone())
                .unwrap_or_else(|| "ssh".into()),
            arguments,
            timeout_seconds: settings
                .variable(&["ansible_ssh_timeout", "ansible_timeout"])?
                .unwrap_or(self.timeout_seconds),
            host_keys: if checks_keys == Some(false) {
                HostKeyPolicy::Unchecked
            } else {
                self.host_keys
            },
        })
    }

    fn escalation(&self, settings: &LoginLookup<'_>) -> Result<Option<Escalation>> {
        if !settings.either(&["ansible_become"], "become")?.unwrap_or(self.escalates) {
            return Ok(None);
        }
        let method: Option<String> =
            settings.either(&["ansible_become_method"], "become_method")?;
        if let Some(method) = method.filter(|method| short_name(method) != "sudo") {
            return Err(Diagnostic::new(format!("`become_method: {method}` is not supported"))
                .hint("distgl uses sudo"));
        }
        let user = settings
            .either(&["ansible_sudo_user", "ansible_become_user"], "become_user")?
            .or(self.become_user.clone());
        let flags =
            settings.either(&["ansible_sudo_flags", "ansible_become_flags"], "become_flags")?;
        let flags = flags.or(self.programs.sudo_flags.clone()).or(Some("-H".into()));
        let mut flags = words(flags, "become_flags")?;
        let folder =
            settings.variable(&["ansible_sudo_chdir"])?.or(self.programs.sudo_folder.clone());
        flags.extend(folder.map(|folder| format!("--chdir={folder}")));
        Ok(Some(Escalation {
            user: user.unwrap_or_else(|| "root".into()),
            program: settings
                .either(&["ansible_sudo_exe", "ansible_become_exe"], "become_exe")?
                .or(self.programs.sudo.clone())
                .unwrap_or_else(|| "sudo".into()),
            flags,
            password: settings.secret(Purpose::Sudo)?.or(self.become_password.clone()),
        }))
    }
}

struct LoginLookup<'a> {
    templar: &'a Templar,
    own: &'a Templar,
    context: Option<&'a Context>,
}

impl LoginLookup<'_> {
    /// The first of these variables that is set.
    fn value(&self, names: &[&str]) -> Result<Option<Value>> {
        for name in names {
            if let Some(value) =
                self.templar.variable(name)?.filter(|value| !value.is_null() && !value.is_omit())
            {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    fn variable<T: DeserializeOwned>(&self, names: &[&str]) -> Result<Option<T>> {
        self.value(names)?.map(|value| from_value(&value, names[0])).transpose()
    }

    fn either<T: DeserializeOwned>(&self, names: &[&str], keyword: &str) -> Result<Option<T>> {
        match (self.variable(names)?, self.context) {
            (None, Some(context)) => setting(context, self.own, keyword),
            (value, _) => Ok(value),
        }
    }

    fn secret(&self, purpose: Purpose) -> Result<Option<SecretString>> {
        let password = self
            .value(purpose.variables())?
            .map(|value| value.as_typed())
            .filter(|text| !text.is_empty());
        Ok(password.inspect(|text| secrets::register(text)).map(SecretString::from))
    }
}

fn words(text: Option<String>, name: &str) -> Result<Vec<String>> {
    shlex::split(&text.unwrap_or_default())
        .ok_or_else(|| Diagnostic::new(format!("`{name}` has an unclosed quote")))
}
