//! A shell command's input and output, wherever it runs.

use std::any::Any;
use std::process::Stdio;

use tokio::io::{AsyncRead, AsyncWrite, BufReader};

use super::Result;

pub struct Channel {
    pub reader: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    pub writer: Box<dyn AsyncWrite + Send + Unpin>,
    /// What must live as long as the channel does.
    pub anchor: Box<dyn Any + Send>,
}

impl Channel {
    pub fn new(
        reader: impl AsyncRead + Send + Unpin + 'static,
        writer: impl AsyncWrite + Send + Unpin + 'static,
        anchor: impl Any + Send,
    ) -> Self {
        Self {
            reader: BufReader::new(Box::new(reader)),
            writer: Box::new(writer),
            anchor: Box::new(anchor),
        }
    }

    /// Starts a program whose standard input and output are the channel.
    pub fn spawn(mut command: std::process::Command) -> Result<(Self, std::process::Child)> {
        use std::os::unix::process::CommandExt;
        // Away from the terminal, it gets no Ctrl-C and cannot prompt there: distgl handles both.
        // SAFETY: `setsid` is async-signal-safe and touches no memory.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (Some(stdout), Some(stdin)) = (child.stdout.take(), child.stdin.take()) else {
            return Err(std::io::Error::other("a child has no pipes").into());
        };
        let reader = tokio::process::ChildStdout::from_std(stdout)?;
        Ok((Self::new(reader, tokio::process::ChildStdin::from_std(stdin)?, ()), child))
    }

    pub fn local(script: &str) -> Result<Self> {
        let mut command = std::process::Command::new("/bin/sh");
        command.args(["-c", script]).stderr(Stdio::null());
        Ok(Self::spawn(command)?.0)
    }
}
