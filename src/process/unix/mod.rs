//! The sidecar's end of a tree on Unix, where a guard process stands between it and the CLI.

mod guard;
mod hidden_file;
mod link;
#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod system;
#[cfg(target_os = "macos")]
#[path = "macos.rs"]
mod system;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, watch};

use self::link::{Order, Plan, Report};
use self::system::Backstop;
use super::{Exit, Launch, Pipes};

const GUARD_FLAG: &str = "--session-guard";

/// A guard that takes longer than this to end its CLI or its tree is stuck or stopped.
const GUARD_PATIENCE: Duration = Duration::from_secs(4);

/// Enough for every session's pipes, many times over.
const WANTED_DESCRIPTORS: u64 = if cfg!(target_os = "macos") { 10_240 } else { 65_536 };

static ORIGINAL_DESCRIPTOR_LIMIT: OnceLock<u64> = OnceLock::new();

/// Call first in `main`: a guard is this same binary, and needs no flag parser and no runtime.
pub fn run_guard_if_asked() -> Option<ExitCode> {
    (std::env::args_os().nth(1)? == GUARD_FLAG).then(guard::run)
}

/// Call before any thread starts. A host's blocked and ignored signals are inherited: with SIGCHLD blocked a guard
/// would never wake, and with it ignored the kernel would reap the guards before their status is read.
pub fn reset_signals() {
    let mut none = std::mem::MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initializes the set before `sigprocmask` reads it, the old mask may be null, and the
    // default action needs no handler.
    unsafe {
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut());
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
    }
}

/// The usual limit of 256 or 1,024 is too low for 1,024 sessions. Each CLI gets the original back.
pub fn raise_descriptor_limit() {
    let Rlimit { current: Some(current), maximum } = getrlimit(Resource::Nofile) else { return };
    let wanted = maximum.map_or(WANTED_DESCRIPTORS, |maximum| maximum.min(WANTED_DESCRIPTORS));
    if current < wanted && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok() {
        ORIGINAL_DESCRIPTOR_LIMIT.get_or_init(|| current);
    }
}

pub struct Tree {
    cli_pid: u32,
    /// Closing this is the order to end, so the sidecar's death gives it too.
    orders: OwnedWriteHalf,
    /// Closes when no process is left.
    progress: watch::Receiver<Progress>,
    /// Tells of each kill, and by closing of the end. Either puts the guard under a deadline.
    kills: mpsc::UnboundedSender<()>,
}

#[derive(Default)]
struct Progress {
    /// The CLI's pid, or the errno of its failed start.
    start: Option<Result<u32, i32>>,
    exit: Option<Exit>,
}

impl Tree {
    pub async fn spawn(launch: Launch) -> io::Result<(Tree, Pipes)> {
        launch.check()?;
        let (link, guard_link) = UnixStream::pair()?;
        let pipes = hand_over_pipes(&link)?;
        let (reports, orders) = link.into_split();
        let (publish, progress) = watch::channel(Progress::default());
        let (kills, ordered_kills) = mpsc::unbounded_channel();
        let (guard, backstop) = Backstop::around(|| spawn_guard(guard_link))?;
        tokio::spawn(supervise(guard, backstop, reports, publish, ordered_kills));

        let mut tree = Tree { cli_pid: 0, orders, progress, kills };
        let plan = Plan::new(launch, ORIGINAL_DESCRIPTOR_LIMIT.get().copied());
        let lost_guard = || io::Error::other("the process that guards the CLI ended before the CLI started");
        tree.orders.write_all(&plan.encode()).await.map_err(|_| lost_guard())?;
        let start = tree.progress.wait_for(|progress| progress.start.is_some()).await.ok().and_then(|seen| seen.start);
        tree.cli_pid = start.ok_or_else(lost_guard)?.map_err(io::Error::from_raw_os_error)?;
        Ok((tree, pipes))
    }

    pub fn cli_pid(&self) -> u32 {
        self.cli_pid
    }

    /// When the CLI next exits, the jobs that survive it keep running until the tree ends.
    pub fn spare_detached(&mut self) {
        self.order(Order::Spare);
    }

    /// SIGTERM, on which the CLI saves its totals and removes its registry record.
    pub fn terminate(&mut self) {
        self.order(Order::Terminate);
    }

    pub fn kill(&mut self) {
        self.order(Order::Kill);
        let _ = self.kills.send(());
    }

    /// Cancel-safe and repeatable. Unless they were spared, the CLI's jobs are gone too.
    pub async fn cli_exited(&mut self) -> Exit {
        let exit = self.progress.wait_for(|progress| progress.exit.is_some()).await.ok().and_then(|seen| seen.exit);
        // No report means that the guard was killed, and the CLI after it.
        exit.unwrap_or(Exit(ExitStatus::from_raw(Signal::KILL.as_raw())))
    }

    /// Cancel-safe. Resolves when no process is left, the guard included.
    pub async fn emptied(&mut self) {
        while self.progress.changed().await.is_ok() {}
    }

    /// Ends every process, and returns when they are gone.
    pub async fn end(self) {
        let mut progress = self.progress.clone();
        drop(self);
        while progress.changed().await.is_ok() {}
    }

    /// Only the guard signals the CLI: as its parent, it alone knows that the pid is not yet reused.
    fn order(&self, order: Order) {
        // This fails only when the guard is gone, and then so is the CLI.
        let _ = rustix::io::write(self.orders.as_ref(), &[order as u8]);
    }
}

fn hand_over_pipes(link: &UnixStream) -> io::Result<Pipes> {
    let (cli_stdin, stdin) = io::pipe()?;
    let (stdout, cli_stdout) = io::pipe()?;
    let (stderr, cli_stderr) = io::pipe()?;
    link::send_stdio(link, [cli_stdin.as_fd(), cli_stdout.as_fd(), cli_stderr.as_fd()])?;
    Ok(Pipes {
        stdin: ChildStdin::from_std(OwnedFd::from(stdin).into())?,
        stdout: ChildStdout::from_std(OwnedFd::from(stdout).into())?,
        stderr: ChildStderr::from_std(OwnedFd::from(stderr).into())?,
    })
}

fn spawn_guard(link: UnixStream) -> io::Result<Child> {
    let link = link.into_std()?;
    link.set_nonblocking(false)?;
    Command::new(system::own_program()?)
        .arg0(guard::NAME)
        .arg(GUARD_FLAG)
        .stdin(OwnedFd::from(link))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| io::Error::other(format!("can't start the process that guards the CLI: {error}")))
}

/// Outlives the `Tree`, so that a dropped one leaves no zombie.
async fn supervise(
    mut guard: Child,
    mut backstop: Backstop,
    mut reports: OwnedReadHalf,
    publish: watch::Sender<Progress>,
    mut kills: mpsc::UnboundedReceiver<()>,
) {
    let relay = async {
        let mut bytes = [0; Report::SIZE];
        while reports.read_exact(&mut bytes).await.is_ok() {
            publish.send_modify(|progress| match Report::decode(bytes) {
                Some(Report::Started(pid)) => {
                    backstop.follow(pid);
                    progress.start = Some(Ok(pid.unsigned_abs()));
                }
                Some(Report::Failed(errno)) => progress.start = Some(Err(errno)),
                Some(Report::Exited(status)) => progress.exit = Some(Exit(ExitStatus::from_raw(status))),
                None => {}
            });
        }
    };
    let overdue = async {
        let mut progress = publish.subscribe();
        while kills.recv().await.is_some() {
            if tokio::time::timeout(GUARD_PATIENCE, progress.wait_for(|seen| seen.exit.is_some())).await.is_err() {
                return;
            }
        }
        tokio::time::sleep(GUARD_PATIENCE).await;
    };
    tokio::select! {
        () = relay => {}
        () = overdue => drop(guard.start_kill()),
    }
    if !guard.wait().await.is_ok_and(|status| status.success()) {
        tracing::warn!("the process that guards a CLI was killed; ending what it left");
        let deadline = tokio::time::Instant::now() + guard::SWEEP_LIMIT;
        while backstop.kill_orphans() && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }
}
