//! The way to a daemon. Like any host, the agent spawns a relay and speaks frames on its stdio.

use std::ffi::OsString;
use std::io;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::transport::lines::READ_BYTES;

pub struct Relay(UnboundedSender<String>);

pub struct RelayOutput {
    process: Child,
    frames: BufReader<ChildStdout>,
}

impl Relay {
    /// The relay ends with its stdin, and so with this process.
    pub fn start(flags: &[OsString]) -> io::Result<(Self, RelayOutput)> {
        let mut command = Command::new(dunce::canonicalize(std::env::current_exe()?)?);
        command.args(flags).arg("--be-relay");
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (mut stdin, stdout) = process.stdin.take().zip(process.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, mut frames) = unbounded_channel::<String>();
        tokio::spawn(async move {
            while let Some(frame) = frames.recv().await
                && stdin.write_all((frame + "\n").as_bytes()).await.is_ok()
            {}
        });
        Ok((Self(sender), RelayOutput { process, frames: BufReader::with_capacity(READ_BYTES, stdout) }))
    }

    pub fn send(&self, frame: String) {
        self.0.send(frame).ok();
    }
}

impl RelayOutput {
    pub async fn next_line(&mut self) -> Option<String> {
        let mut line = String::new();
        self.frames.read_line(&mut line).await.is_ok_and(|count| count > 0).then_some(line)
    }

    pub fn has_more(&self) -> bool {
        self.frames.buffer().contains(&b'\n')
    }

    /// Why the relay has ended.
    pub async fn last_words(self) -> String {
        let log = self.process.wait_with_output().await.map(|ended| ended.stderr).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let last = log.lines().next_back().unwrap_or("the link to the daemon has ended");
        last.split_once("ERROR ").map_or(last, |(_, message)| message).into()
    }
}
