//! A tree on Windows is a job object. The kernel ends it when the sidecar's handle closes, so no guard is needed.

mod job;

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitCode, ExitStatus, Stdio};
use std::time::Duration;

use tempfile::NamedTempFile;
use tokio::process::{Child, Command};
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use windows_sys::Win32::Storage::FileSystem::{FILE_ATTRIBUTE_TEMPORARY, FILE_FLAG_DELETE_ON_CLOSE};
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use self::job::Job;
use super::{Exit, Launch, Pipes, file_argument};

/// A process that outlasts its termination for this long is stuck in the kernel, and waiting won't help.
const SWEEP_LIMIT: Duration = Duration::from_millis(1500);

pub fn run_guard_if_asked() -> Option<ExitCode> {
    None
}

/// Windows has no signal mask.
pub fn reset_signals() {}

/// Windows has no such limit on handles.
pub fn raise_descriptor_limit() {}

pub struct Tree {
    cli_pid: u32,
    /// Closing this is the order to end.
    orders: mpsc::UnboundedSender<Order>,
    /// Closes when no process is left.
    exit: watch::Receiver<Option<Exit>>,
}

enum Order {
    Spare,
    Kill,
}

impl Tree {
    pub async fn spawn(launch: Launch) -> io::Result<(Tree, Pipes)> {
        launch.check()?;
        job::enclose_sidecar();
        let job = Job::new()?;
        let mut command = Command::new(&launch.program);
        command.env_clear().envs(launch.env.vars()).current_dir(&launch.cwd);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Suspended, so that it starts nothing before it is in the job.
        command.creation_flags(CREATE_SUSPENDED | CREATE_NO_WINDOW).kill_on_drop(true);
        let mut secret_files = Vec::new();
        for secret in &launch.secret_files {
            let file = hidden_file(&secret.contents)?;
            command.arg(file_argument(secret.flag, file.path()));
            secret_files.push(file);
        }
        command.args(&launch.args);

        let mut cli = command.spawn()?;
        let (Some(cli_pid), Some(handle), Some(stdin), Some(stdout), Some(stderr)) =
            (cli.id(), cli.raw_handle(), cli.stdin.take(), cli.stdout.take(), cli.stderr.take())
        else {
            return Err(io::Error::other("the CLI started without its pipes"));
        };
        job.assign(handle)?;
        job::resume(cli_pid)?;

        let (orders, taken_orders) = mpsc::unbounded_channel();
        let (publish, exit) = watch::channel(None);
        tokio::spawn(supervise(cli, job, secret_files, taken_orders, publish));
        Ok((Tree { cli_pid, orders, exit }, Pipes { stdin, stdout, stderr }))
    }

    pub fn cli_pid(&self) -> u32 {
        self.cli_pid
    }

    /// When the CLI next exits, the jobs that survive it keep running until the tree ends.
    pub fn spare_detached(&mut self) {
        let _ = self.orders.send(Order::Spare);
    }

    /// Windows has no gentle signal for a process without a console in common.
    pub fn terminate(&mut self) {
        self.kill();
    }

    pub fn kill(&mut self) {
        let _ = self.orders.send(Order::Kill);
    }

    /// Cancel-safe and repeatable. Unless they were spared, the CLI's jobs are gone too.
    pub async fn cli_exited(&mut self) -> Exit {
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

async fn supervise(
    mut cli: Child,
    job: Job,
    secret_files: Vec<NamedTempFile>,
    mut orders: mpsc::UnboundedReceiver<Order>,
    publish: watch::Sender<Option<Exit>>,
) {
    let mut spare = false;
    let exit = loop {
        tokio::select! {
            biased;
            order = orders.recv() => match order {
                Some(Order::Spare) => spare = true,
                Some(Order::Kill) => _ = cli.start_kill(),
                None => return sweep(&job).await,
            },
            status = cli.wait() => break status.map_or_else(|_| killed(), Exit),
        }
    };
    drop((cli, secret_files));
    if spare {
        publish.send_replace(Some(exit));
        tokio::select! {
            () = emptied(&job) => {}
            () = async { while orders.recv().await.is_some() {} } => {}
        }
    }
    sweep(&job).await;
    publish.send_replace(Some(exit));
}

async fn sweep(job: &Job) {
    job.terminate();
    let _ = timeout(SWEEP_LIMIT, emptied(job)).await;
}

/// A job's own notice of this is not guaranteed and takes a thread to wait for, so look, ever more rarely.
async fn emptied(job: &Job) {
    let mut pause = Duration::from_millis(1);
    while !job.is_empty() {
        sleep(pause).await;
        pause = (pause * 2).min(Duration::from_secs(60));
    }
}

fn killed() -> Exit {
    Exit(ExitStatus::from_raw(job::KILLED))
}

/// In the user's own temp folder. The kernel removes it with the last handle, so also when the sidecar is killed.
fn hidden_file(contents: &str) -> io::Result<NamedTempFile> {
    let create = |path: &Path| {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).attributes(FILE_ATTRIBUTE_TEMPORARY);
        options.custom_flags(FILE_FLAG_DELETE_ON_CLOSE).open(path)
    };
    let mut file = tempfile::Builder::new().prefix("claude-sidecar-").make(create)?;
    file.write_all(contents.as_bytes())?;
    Ok(file)
}
