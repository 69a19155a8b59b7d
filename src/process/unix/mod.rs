//! The sidecar's end of a tree on Unix, where a guard process stands between it and the program.

mod guard;
mod link;
#[cfg(any(target_os = "macos", test))]
mod own_file;
mod passing_folder;
mod private_file;
mod stdin;
#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod system;
#[cfg(target_os = "macos")]
#[path = "macos.rs"]
mod system;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitCode, ExitStatus, Stdio};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, watch};

use self::link::{GuardEvent, GuardRequest, SpawnSpec};
pub use self::passing_folder::PassingFolder;
pub use self::stdin::Stdin;
use self::system::OrphanReaper;
use super::{Exit, Launch, Pipes};

const GUARD_FLAG: &str = "--session-guard";

/// A guard that takes longer than this to end its program or its tree is stuck or stopped.
const GUARD_TIMEOUT: Duration = Duration::from_secs(4);

/// Enough for every session's pipes, many times over.
const WANTED_DESCRIPTORS: u64 = if cfg!(target_os = "macos") { 10_240 } else { 65_536 };

static ORIGINAL_DESCRIPTOR_LIMIT: OnceLock<u64> = OnceLock::new();

/// Call first in `main`: a guard is this same binary, and needs no flag parser and no runtime.
pub fn run_guard_if_asked() -> Option<ExitCode> {
    match std::env::args_os().nth(1)?.to_str()? {
        GUARD_FLAG => Some(guard::run()),
        passing_folder::GUARD_FLAG => Some(passing_folder::run_guard()),
        _ => None,
    }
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

/// The usual limit of 256 or 1,024 is too low for 1,024 sessions. Each program gets the original back.
pub fn raise_descriptor_limit() {
    let Rlimit { current: Some(current), maximum } = getrlimit(Resource::Nofile) else { return };
    let wanted = maximum.map_or(WANTED_DESCRIPTORS, |maximum| maximum.min(WANTED_DESCRIPTORS));
    if current < wanted && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok() {
        ORIGINAL_DESCRIPTOR_LIMIT.get_or_init(|| current);
    }
}

pub struct Tree {
    pid: u32,
    /// The guard ends the tree when this closes, and so also when the sidecar dies.
    requests: Arc<OwnedWriteHalf>,
    /// Closes when no process is left.
    progress: watch::Receiver<TreeProgress>,
    /// Gets a message for each kill, and closes when the tree is dropped. After either, the guard has `GUARD_TIMEOUT`.
    kills: mpsc::UnboundedSender<()>,
}

#[derive(Default)]
struct TreeProgress {
    /// The program's pid, or the errno of its failed start.
    start: Option<Result<u32, i32>>,
    exit: Option<Exit>,
}

impl Tree {
    pub async fn spawn(launch: Launch) -> io::Result<(Tree, Pipes)> {
        launch.check()?;
        let (link, guard_link) = UnixStream::pair()?;
        let (stdin, stdout, stderr) = hand_over_pipes(&link)?;
        let (events, mut requests) = link.into_split();
        let (publish, progress) = watch::channel(TreeProgress::default());
        let (kills, requested_kills) = mpsc::unbounded_channel();
        let (guard, reaper) = OrphanReaper::around(|own_file| spawn_guard(own_file, GUARD_FLAG, guard_link))?;
        tokio::spawn(supervise(guard, reaper, events, publish, requested_kills));

        let spec = SpawnSpec::new(launch, ORIGINAL_DESCRIPTOR_LIMIT.get().copied());
        let lost_guard = || io::Error::other("its guard process ended before it started");
        requests.write_all(&spec.encode()?).await.map_err(|_| lost_guard())?;
        let mut tree = Tree { pid: 0, requests: Arc::new(requests), progress, kills };
        let start = tree.progress.wait_for(|progress| progress.start.is_some()).await.ok().and_then(|seen| seen.start);
        tree.pid = start.ok_or_else(lost_guard)?.map_err(io::Error::from_raw_os_error)?;
        let stdin = Stdin { pipe: stdin, guard: Arc::downgrade(&tree.requests) };
        Ok((tree, Pipes { stdin, stdout, stderr }))
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// When the program next exits, the jobs that have a session of their own keep running until the tree ends.
    pub fn spare_detached(&mut self) {
        self.request(GuardRequest::Spare);
    }

    /// SIGTERM, which lets the program clean up.
    pub fn terminate(&mut self) {
        self.request(GuardRequest::Terminate);
    }

    pub fn kill(&mut self) {
        self.request(GuardRequest::Kill);
        let _ = self.kills.send(());
    }

    /// Cancel-safe and repeatable. Unless they were spared, the program's jobs are gone too.
    pub async fn exited(&mut self) -> Exit {
        let exit = self.progress.wait_for(|progress| progress.exit.is_some()).await.ok().and_then(|seen| seen.exit);
        // No event means that the guard was killed, and the program after it.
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

    /// Only the guard signals the program: as its parent, it alone knows that the pid is not yet reused.
    fn request(&self, request: GuardRequest) {
        request.send(self.requests.as_ref().as_ref());
    }
}

fn hand_over_pipes(link: &UnixStream) -> io::Result<(ChildStdin, ChildStdout, ChildStderr)> {
    let (program_stdin, stdin) = io::pipe()?;
    let (stdout, program_stdout) = io::pipe()?;
    let (stderr, program_stderr) = io::pipe()?;
    link::send_stdio(link, [program_stdin.as_fd(), program_stdout.as_fd(), program_stderr.as_fd(), stdin.as_fd()])?;
    Ok((
        ChildStdin::from_std(OwnedFd::from(stdin).into())?,
        ChildStdout::from_std(OwnedFd::from(stdout).into())?,
        ChildStderr::from_std(OwnedFd::from(stderr).into())?,
    ))
}

fn spawn_guard(own_file: &Path, flag: &str, link: UnixStream) -> io::Result<Child> {
    let link = link.into_std()?;
    link.set_nonblocking(false)?;
    Command::new(own_file)
        .arg0(guard::NAME)
        .arg(flag)
        // The program can read its parent's variables, and the sidecar's may hold keys that are not meant for it.
        .env_clear()
        .stdin(OwnedFd::from(link))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| io::Error::other(format!("can't start its guard process: {error}")))
}

/// Outlives the `Tree`, so that a dropped one leaves no zombie.
async fn supervise(
    mut guard: Child,
    mut reaper: OrphanReaper,
    mut events: OwnedReadHalf,
    publish: watch::Sender<TreeProgress>,
    mut kills: mpsc::UnboundedReceiver<()>,
) {
    let relay = async {
        let mut bytes = [0; GuardEvent::SIZE];
        while events.read_exact(&mut bytes).await.is_ok() {
            publish.send_modify(|progress| match GuardEvent::decode(bytes) {
                Some(GuardEvent::Started(pid)) => {
                    reaper.follow(pid);
                    progress.start = Some(Ok(pid.unsigned_abs()));
                }
                Some(GuardEvent::Failed(errno)) => progress.start = Some(Err(errno)),
                Some(GuardEvent::Exited(status)) => progress.exit = Some(Exit(ExitStatus::from_raw(status))),
                None => {}
            });
        }
    };
    let overdue = async {
        let mut progress = publish.subscribe();
        while kills.recv().await.is_some() {
            if tokio::time::timeout(GUARD_TIMEOUT, progress.wait_for(|seen| seen.exit.is_some())).await.is_err() {
                return;
            }
        }
        tokio::time::sleep(GUARD_TIMEOUT).await;
    };
    tokio::select! {
        () = relay => {}
        () = overdue => drop(guard.start_kill()),
    }
    if !guard.wait().await.is_ok_and(|status| status.success()) {
        tracing::warn!("a guard process was killed; ending what it left");
        let deadline = tokio::time::Instant::now() + guard::SWEEP_LIMIT;
        while reaper.kill_orphans() && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }
}
