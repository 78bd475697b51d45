//! Command lines for ssh-keygen that keep passphrases out of its arguments.

use anyhow::{Result, ensure};

use crate::modules::Probe;
use crate::modules::support::options::one_line;
use crate::remote::Command;

/// With no terminal and no display, ssh-keygen reads each passphrase that it asks for from stdin.
pub fn with_passphrase(passphrase: &str) -> Result<Command> {
    one_line("passphrase", passphrase)?;
    crate::base::secrets::register(passphrase);
    let command = Command::tool(["env", "-u", "DISPLAY", "-u", "WAYLAND_DISPLAY", "ssh-keygen"]);
    Ok(command.env("SSH_ASKPASS_REQUIRE", "never").stdin(format!("{passphrase}\n{passphrase}\n")))
}

/// `BITS FINGERPRINT COMMENT (TYPE)`.
pub async fn fingerprint(host: &Probe, path: &str) -> Result<String> {
    let output = host.inspect(Command::tool(["ssh-keygen", "-l", "-f", path])).await?;
    ensure!(output.succeeded(), "{}", output.stderr_text().trim());
    Ok(output.stdout_text().trim().to_owned())
}
