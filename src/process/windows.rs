//! A tree on Windows is a job object. The kernel ends it when the sidecar's handle closes, so no guard is needed.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitCode, ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
use tempfile::NamedTempFile;
pub use tokio::process::ChildStdin as Stdin;
use tokio::process::Command;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use windows_sys::Win32::Storage::FileSystem::{FILE_ATTRIBUTE_TEMPORARY, FILE_FLAG_DELETE_ON_CLOSE};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::{Exit, Launch, Pipes, file_argument};

/// A process that outlasts its termination for this long is stuck in the kernel, and waiting won't help.
const SWEEP_LIMIT: Duration = Duration::from_millis(1500);

pub fn run_guard_if_asked() -> Option<ExitCode> {
    None
}

/// A temporary folder. Nothing outlives a killed sidecar here, so then it stays.
pub struct PassingFolder(tempfile::TempDir);

impl PassingFolder {
    pub async fn new() -> io::Result<Self> {
        tempfile::TempDir::with_prefix("claude-sidecar-").map(Self)
    }

    pub fn path(&self) -> &std::path::Path {
        self.0.path()
    }

    pub async fn remove(self) {}
}

/// Windows has no signal mask.
pub fn reset_signals() {}

/// Windows has no such limit on handles.
pub fn raise_descriptor_limit() {}

pub struct Tree {
    pid: u32,
    /// Closing this is the request to end.
    requests: mpsc::UnboundedSender<TreeRequest>,
    /// Closes when no process is left.
    exit: watch::Receiver<Option<Exit>>,
}

enum TreeRequest {
    Spare,
    Kill,
}

impl Tree {
    pub async fn spawn(launch: Launch) -> io::Result<(Tree, Pipes)> {
        launch.check()?;
        let mut command = Command::new(&launch.program);
        command.env_clear().envs(launch.env.vars()).current_dir(&launch.cwd);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut secret_files = Vec::new();
        for secret in &launch.secret_files {
            let file = private_file(&secret.contents)?;
            command.arg(file_argument(secret.flag, file.path()));
            secret_files.push(file);
        }
        command.args(&launch.args);

        let mut no_window = CreationFlags(Default::default());
        no_window.0.0 = CREATE_NO_WINDOW;
        // `KillOnDrop` makes the kernel end the job with its last handle.
        let mut job = CommandWrap::from(command).wrap(no_window).wrap(KillOnDrop).wrap(JobObject).spawn()?;
        let (Some(pid), Some(stdin), Some(stdout), Some(stderr)) =
            (job.id(), job.stdin().take(), job.stdout().take(), job.stderr().take())
        else {
            return Err(io::Error::other("the program started without its pipes"));
        };

        let (requests, received_requests) = mpsc::unbounded_channel();
        let (publish, exit) = watch::channel(None);
        tokio::spawn(supervise(job, secret_files, received_requests, publish));
        Ok((Tree { pid, requests, exit }, Pipes { stdin, stdout, stderr }))
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// When the program next exits, the jobs that survive it keep running until the tree ends.
    pub fn spare_detached(&mut self) {
        let _ = self.requests.send(TreeRequest::Spare);
    }

    /// Windows has no gentle signal for a process without a console in common.
    pub fn terminate(&mut self) {
        self.kill();
    }

    pub fn kill(&mut self) {
        let _ = self.requests.send(TreeRequest::Kill);
    }

    /// Cancel-safe and repeatable. Unless they were spared, the program's jobs are gone too.
    pub async fn exited(&mut self) -> Exit {
        self.exit.wait_for(Option::is_some).await.ok().and_then(|exit| *exit).unwrap_or_else(killed)
    }

    /// Cancel-safe. Resolves when no process is left.
    pub async fn emptied(&mut self) {
        while self.exit.changed().await.is_ok() {}
    }

    /// Ends every process, and returns when they are gone.
    pub async fn end(self) {
        let mut exit = self.exit.clone();
        drop(self);
        while exit.changed().await.is_ok() {}
    }
}

/// `job` stands for all of the processes, and its `inner_mut` for the program alone.
async fn supervise(
    mut job: Box<dyn ChildWrapper>,
    secret_files: Vec<NamedTempFile>,
    mut requests: mpsc::UnboundedReceiver<TreeRequest>,
    publish: watch::Sender<Option<Exit>>,
) {
    let mut spare = false;
    let exit = loop {
        tokio::select! {
            biased;
            request = requests.recv() => match request {
                Some(TreeRequest::Spare) => spare = true,
                Some(TreeRequest::Kill) => _ = job.inner_mut().start_kill(),
                None => return sweep(&mut *job).await,
            },
            status = job.inner_mut().wait() => break status.map_or_else(|_| killed(), Exit),
        }
    };
    drop(secret_files);
    if spare {
        publish.send_replace(Some(exit));
        tokio::select! {
            () = emptied(&mut *job) => {}
            () = async { while requests.recv().await.is_some() {} } => {}
        }
    }
    sweep(&mut *job).await;
    publish.send_replace(Some(exit));
}

async fn sweep(job: &mut dyn ChildWrapper) {
    let _ = job.start_kill();
    let _ = timeout(SWEEP_LIMIT, emptied(job)).await;
}

/// The job's own `wait` would hold a thread for as long as a detached process runs, so this looks, ever more rarely.
async fn emptied(job: &mut dyn ChildWrapper) {
    let mut pause = Duration::from_millis(1);
    while matches!(job.try_wait(), Ok(None)) {
        sleep(pause).await;
        pause = (pause * 2).min(Duration::from_secs(60));
    }
}

/// Windows gives a terminated process the exit code that its killer chose.
fn killed() -> Exit {
    Exit(ExitStatus::from_raw(1))
}

/// In the user's own temp folder. The kernel removes it with the last handle, so also when the sidecar is killed.
fn private_file(contents: &str) -> io::Result<NamedTempFile> {
    let create = |path: &Path| {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).attributes(FILE_ATTRIBUTE_TEMPORARY);
        options.custom_flags(FILE_FLAG_DELETE_ON_CLOSE).open(path)
    };
    let mut file = tempfile::Builder::new().prefix("claude-sidecar-").make(create)?;
    file.write_all(contents.as_bytes())?;
    Ok(file)
}
