//! The sidecar's process, as frames in and out.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use claude_sidecar_protocol::json::prefix;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin};
use tokio::sync::{Notify, mpsc};
use uuid::Uuid;

use crate::wire::{Raw, Refusal};
use crate::{Error, Exit, Result};

const STDERR_TAIL_LINES: usize = 100;
/// After the exit, how long a process that the command left behind may hold its pipes open.
const PIPE_GRACE: Duration = Duration::from_secs(1);

pub type LineObserver = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone, Default)]
pub struct Command {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub cwd: Option<PathBuf>,
    pub env: Vec<(OsString, OsString)>,
    pub clears_env: bool,
    pub on_stderr: Option<LineObserver>,
    pub on_frame: Option<LineObserver>,
}

/// A frame of the sidecar, with its payload still unread.
#[derive(Deserialize)]
pub struct Frame {
    pub kind: String,
    pub id: Option<u64>,
    #[serde(default)]
    pub op: String,
    pub params: Option<Raw>,
    pub result: Option<Raw>,
    pub error: Option<Refusal>,
}

/// The members that the client itself reads, of any event or request.
#[derive(Clone, Default, Deserialize)]
pub struct Ids {
    pub session_id: Option<Uuid>,
    pub turn_id: Option<Uuid>,
    pub tool_id: Option<String>,
    pub tool_name: Option<String>,
    pub seq: Option<u64>,
}

impl Frame {
    pub fn params(&self) -> &RawValue {
        self.params.as_deref().unwrap_or(RawValue::NULL)
    }

    pub fn ids(&self) -> Ids {
        read(&self.op, self.params()).unwrap_or_default()
    }

    pub fn into_outcome(self) -> Result<Raw> {
        self.error.map_or(Ok(self.result.unwrap_or_default()), |refusal| Err(refusal.into()))
    }
}

pub fn read<T: DeserializeOwned>(op: &str, json: &RawValue) -> Result<T> {
    serde_json::from_str(json.get()).map_err(|error| Error::Unreadable { op: op.into(), problem: error.to_string() })
}

/// Dropping it ends the sidecar's stdin, and with that the sidecar.
pub struct Link {
    lines: Option<mpsc::UnboundedSender<String>>,
    frames: mpsc::Receiver<Result<Frame, Exit>>,
    kill: Arc<Notify>,
}

impl Link {
    pub fn spawn(command: &Command) -> Result<Self, Exit> {
        let mut process = tokio::process::Command::new(&command.program);
        if command.clears_env {
            process.env_clear();
        }
        if let Some(cwd) = &command.cwd {
            process.current_dir(cwd);
        }
        process.args(&command.args).envs(command.env.iter().cloned());
        process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Out of the terminal's reach, so that Ctrl-C is the host's to handle.
        #[cfg(unix)]
        process.process_group(0);
        #[cfg(windows)]
        process.creation_flags(0x0800_0000); // CREATE_NO_WINDOW
        let mut child = process.spawn().map_err(|error| {
            let program = command.program.display();
            let place = command.cwd.as_ref().map(|cwd| format!(" in {}", cwd.display())).unwrap_or_default();
            Exit::because(format!(
                "could not be started{place} ({program}: {error}); install it, or give its path to `command`"
            ))
        })?;
        let (lines, unwritten) = mpsc::unbounded_channel();
        let (read, frames) = mpsc::channel(64);
        let kill = Arc::new(Notify::new());
        tokio::spawn(write(child.stdin.take().expect("it is piped"), unwritten));
        tokio::spawn(watch(child, command.clone(), read, kill.clone()));
        Ok(Self { lines: Some(lines), frames, kill })
    }

    pub fn send(&self, frame: &Value) {
        // A failed write means that the process is ending, which `next` reports with the cause.
        let _ = self.lines.as_ref().map(|lines| lines.send(format!("{frame}\n")));
    }

    /// The next frame, and after the last how the process ended. No frame is lost if this is dropped.
    pub async fn next(&mut self) -> Result<Frame, Exit> {
        self.frames.recv().await.unwrap_or_else(|| Err(Exit::because("has ended")))
    }

    pub fn close(&mut self) {
        self.lines = None;
    }

    pub fn kill(&self) {
        self.kill.notify_one();
    }
}

async fn write(mut stdin: ChildStdin, mut lines: mpsc::UnboundedReceiver<String>) {
    while let Some(line) = lines.recv().await
        && stdin.write_all(line.as_bytes()).await.is_ok()
        && stdin.flush().await.is_ok()
    {}
}

/// Reads the process to its end, also when nobody listens any more, so that it never stalls and leaves no zombie.
async fn watch(mut child: Child, command: Command, frames: mpsc::Sender<Result<Frame, Exit>>, kill: Arc<Notify>) {
    let mut stdout = lines(child.stdout.take());
    let mut stderr = lines(child.stderr.take());
    let (mut tail, mut fault, mut status) = (VecDeque::new(), None, None);
    let (mut has_stdout, mut has_stderr) = (true, true);
    let mut grace = std::pin::pin!(tokio::time::sleep(PIPE_GRACE));
    while has_stdout || has_stderr || status.is_none() {
        tokio::select! {
            biased;
            () = kill.notified() => drop(child.start_kill()),
            line = stdout.next_segment(), if has_stdout => match line {
                Ok(Some(line)) if fault.is_some() || line.trim_ascii().is_empty() => {}
                Ok(Some(line)) => match serde_json::from_slice(&line) {
                    Ok(frame) => {
                        command.on_frame.iter().for_each(|observe| observe(&String::from_utf8_lossy(&line)));
                        let _ = frames.send(Ok(frame)).await;
                    }
                    Err(_) => {
                        let line = String::from_utf8_lossy(&line);
                        fault = Some(format!("command wrote a line that is no frame: {}", prefix(&line, 200)));
                        kill.notify_one();
                    }
                },
                _ => has_stdout = false,
            },
            line = stderr.next_segment(), if has_stderr => match line {
                Ok(Some(line)) => {
                    let line = String::from_utf8_lossy(&line).into_owned();
                    command.on_stderr.iter().for_each(|observe| observe(&line));
                    if tail.len() == STDERR_TAIL_LINES {
                        tail.pop_front();
                    }
                    tail.push_back(line);
                }
                _ => has_stderr = false,
            },
            ended = child.wait(), if status.is_none() => {
                status = Some(ended);
                grace.as_mut().reset(tokio::time::Instant::now() + PIPE_GRACE);
            }
            () = &mut grace, if status.is_some() => break,
        }
    }
    let status = status.and_then(Result::ok);
    let reason = fault.or(status.map(|status| format!("ended with {status}"))).unwrap_or("has ended".into());
    let exit = Exit { code: status.and_then(|status| status.code()), stderr: Vec::from(tail).join("\n"), reason };
    let _ = frames.send(Err(exit)).await;
}

fn lines<Pipe: AsyncRead + Unpin>(pipe: Option<Pipe>) -> tokio::io::Split<BufReader<Pipe>> {
    BufReader::new(pipe.expect("it is piped")).split(b'\n')
}
