//! The task of one CLI process: its pipes, its signals and its exit.

use std::rc::Rc;
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdout};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::spawn_local;
use tokio::time::timeout;
use tokio_util::codec::Decoder;
use tokio_util::sync::CancellationToken;

use super::Runtime;
use super::locks::Lock;
use super::prepare::Prepared;
use super::stdin::CliInput;
use crate::blocking::blocking;
use crate::claude::files::temp_dir;
use crate::claude::launch::version::{self, OLDEST_SUPPORTED};
use crate::controller::Input;
use crate::controller::actions::{LaunchPlan, Launched, Report, Signal};
use crate::controller::context::Key;
use crate::json;
use crate::process::{Exit, Pipes, Tree};
use crate::transport::lines::{Line, LineDecoder, READ_BYTES};
use crate::wire::error::{ErrorCode, Refusal};

const MAX_LINE_BYTES: usize = 256 << 20;
const STDERR_TAIL_BYTES: usize = 2000;
/// A read this large means that the CLI writes faster than we read.
const BULK_READ_BYTES: usize = 8 << 10;
/// How far the host may lag before a flooding session waits for it, and before any session does.
const BULK_BACKLOG_BYTES: usize = 64 << 10;
const BACKLOG_BYTES: usize = 1 << 20;
/// A detached job can hold a dead CLI's pipes open, so their end is not waited for.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(100);

pub struct Handle {
    stdin: Rc<CliInput>,
    signals: UnboundedSender<Signal>,
}

impl Handle {
    pub fn write(&self, line: Vec<u8>) {
        self.stdin.write(line);
        if self.stdin.is_overfull() {
            tracing::warn!("a CLI has stopped reading its input, so it is killed");
            self.stdin.discard();
            self.signal(Signal::Kill);
        }
    }

    pub fn signal(&self, signal: Signal) {
        match signal {
            Signal::CloseStdin => self.stdin.close(),
            // It fails only when the CLI is gone.
            _ => _ = self.signals.send(signal),
        }
    }
}

pub fn new(
    runtime: Rc<Runtime>,
    key: Key,
    plan: LaunchPlan,
    release: CancellationToken,
) -> (Handle, impl Future<Output = ()>) {
    let (stdin, (signals, mut queued_signals)) = (Rc::new(CliInput::default()), unbounded_channel());
    let handle = Handle { stdin: stdin.clone(), signals };
    let task = async move {
        let place = plan.state.place();
        let (mut tree, pipes, launched, held) = match launch(&runtime, key, plan, &mut queued_signals).await {
            Ok(started) => started,
            Err(refusal) => return runtime.report(key, Report::LaunchFailed(refusal)),
        };
        tracing::debug!(session = key, pid = launched.pid, "the CLI started");
        runtime.report(key, Report::Launched(Box::new(launched)));
        let why = tokio::select! {
            why = serve(&runtime, key, &mut tree, pipes, stdin, queued_signals) => why,
            never = runtime.sleep_when_wanted(key, place) => match never {},
        };
        tracing::debug!(session = key, "the CLI ended");
        drop(held);
        runtime.report(key, Report::Exited { why });
        release.run_until_cancelled(tree.emptied()).await;
        tree.end().await;
    };
    (handle, task)
}

/// What has to last as long as the CLI: its lock on the transcript, and its copies of plugins.
type HeldForCli = (Lock, Vec<tempfile::TempDir>);

async fn launch(
    runtime: &Rc<Runtime>,
    key: Key,
    mut plan: LaunchPlan,
    signals: &mut UnboundedReceiver<Signal>,
) -> Result<(Tree, Pipes, Launched, HeldForCli), Refusal> {
    let launcher = runtime.launcher.clone();
    let prepare = async move {
        let lock = runtime.lock_session(key, plan.state.place()).await?;
        super::worktrees::enter(&launcher, &mut plan).await?;
        blocking(move || Ok((launcher.prepare(&plan)?, lock))).await
    };
    let (Prepared { launch, found, last_turn, record, plugin_copies }, lock) = tokio::select! {
        prepared = prepare => prepared?,
        _ = signals.recv() => return Err(Refusal::new(ErrorCode::Cancelled, "the launch was given up")),
    };
    runtime.with_holdings(key, |holdings| holdings.record = Some(record));
    let program = launch.program.clone();
    let (mut tree, pipes) = Tree::spawn(launch).await.map_err(|error| {
        Refusal::new(ErrorCode::CliFailed, format!("{} could not be run: {error}", program.display()))
    })?;
    // The CLI takes far longer to start than to tell its version, and does nothing until it is initialized.
    if let Some(version) = version::too_old(&program, &runtime.launcher.env).await {
        tree.kill();
        tree.end().await;
        let message =
            format!("the CLI is {version}, and the sidecar needs {OLDEST_SUPPORTED} or later; run `claude update`");
        return Err(Refusal::new(ErrorCode::Unsupported, message));
    }
    let launched = Launched { pid: tree.pid(), found, last_turn };
    Ok((tree, pipes, launched, (lock, plugin_copies)))
}

/// Returns how the CLI ended, once all that it printed has been reported.
async fn serve(
    runtime: &Rc<Runtime>,
    key: Key,
    tree: &mut Tree,
    pipes: Pipes,
    stdin: Rc<CliInput>,
    signals: UnboundedReceiver<Signal>,
) -> String {
    let exited = CancellationToken::new();
    let stderr = spawn_local(stderr_tail(pipes.stderr, exited.clone()));
    let stdout_ended = CancellationToken::new();
    let reader = StdoutReader { runtime: runtime.clone(), key, pid: tree.pid(), exited: exited.clone() };
    let reader = spawn_local(reader.run(pipes.stdout, stdout_ended.clone()));
    let exit = tokio::select! {
        never = stdin.serve(pipes.stdin) => match never {},
        exit = obey_until_exit(tree, signals, &stdout_ended) => exit,
    };
    exited.cancel();
    stdin.discard();
    reader.await.ok();
    match stderr.await.unwrap_or_default().trim() {
        "" => exit.to_string(),
        stderr => format!("{exit}: {stderr}"),
    }
}

async fn obey_until_exit(
    tree: &mut Tree,
    mut signals: UnboundedReceiver<Signal>,
    stdout_ended: &CancellationToken,
) -> Exit {
    // A CLI that closed its stdout and lives on would never end a turn.
    let mut gone_mute = Box::pin(async {
        stdout_ended.cancelled().await;
        tokio::time::sleep(Duration::from_secs(2)).await;
    });
    let mut killed = false;
    loop {
        tokio::select! {
            biased;
            Some(signal) = signals.recv() => match signal {
                Signal::SpareDetached => tree.spare_detached(),
                Signal::Terminate => tree.terminate(),
                Signal::Kill | Signal::CloseStdin => tree.kill(),
            },
            exit = tree.exited() => return exit,
            () = &mut gone_mute, if !killed => {
                killed = true;
                tree.kill();
            }
        }
    }
}

async fn stderr_tail(mut stderr: ChildStderr, exited: CancellationToken) -> String {
    let mut tail = Vec::new();
    let read_all = async {
        while stderr.read_buf(&mut tail).await.is_ok_and(|count| count > 0) {
            tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
            tail.reserve(STDERR_TAIL_BYTES);
        }
    };
    tokio::select! {
        () = read_all => {}
        () = async { exited.cancelled().await; tokio::time::sleep(LAST_OUTPUT_WAIT).await } => {}
    }
    String::from_utf8_lossy(&tail).into_owned()
}

struct StdoutReader {
    runtime: Rc<Runtime>,
    key: Key,
    pid: u32,
    exited: CancellationToken,
}

impl StdoutReader {
    async fn run(self, mut stdout: ChildStdout, ended: CancellationToken) {
        let (mut decoder, mut buffer) = (LineDecoder::new(MAX_LINE_BYTES), BytesMut::new());
        let (mut read_after_exit, mut is_first) = (0, true);
        let mut exited = std::pin::pin!(self.exited.cancelled());
        while read_after_exit < BACKLOG_BYTES {
            buffer.reserve(READ_BYTES);
            let count = tokio::select! {
                biased;
                count = stdout.read_buf(&mut buffer) => count.unwrap_or(0),
                () = &mut exited => timeout(LAST_OUTPUT_WAIT, stdout.read_buf(&mut buffer)).await.map_or(0, |count| count.unwrap_or(0)),
            };
            if count == 0 {
                break;
            }
            // By its first word, a script around the CLI has handed over to it.
            if std::mem::take(&mut is_first)
                && let Some(base) = temp_dir::base_of_process(self.pid)
            {
                self.runtime.report(self.key, Report::TempBase(base));
            }
            read_after_exit += if self.exited.is_cancelled() { count } else { 0 };
            self.pass_on(count >= BULK_READ_BYTES, || decoder.decode(&mut buffer).ok()?).await;
        }
        self.pass_on(false, || decoder.decode_eof(&mut buffer).ok()?).await;
        ended.cancel();
    }

    /// While this waits for the host, the CLI's pipe fills and the CLI waits too. A dead CLI's last words never wait.
    async fn pass_on(&self, is_bulk: bool, mut next_line: impl FnMut() -> Option<Line>) {
        let (runtime, limit) = (&self.runtime, if is_bulk { BULK_BACKLOG_BYTES } else { BACKLOG_BYTES });
        let mut turn = if is_bulk { runtime.bulk_turn.try_lock().ok() } else { None };
        if is_bulk && turn.is_none() || runtime.outbox.backlog() > limit {
            runtime.feed(Input::Report(self.key, Report::Stalled));
            let wait = async {
                if is_bulk && turn.is_none() {
                    turn = Some(runtime.bulk_turn.lock().await);
                }
                runtime.outbox.backlog_at_most(limit).await;
            };
            self.exited.run_until_cancelled(wait).await;
            runtime.feed(Input::Report(self.key, Report::Resumed));
        }
        let now = runtime.now();
        while let Some(line) = next_line() {
            let Line::Whole(mut line) = line else {
                runtime.feed_at(Input::Report(self.key, Report::LineTooLong), now);
                continue;
            };
            json::repair_surrogates(&mut line);
            let text = crate::text::lossy(&line);
            runtime.feed_at(Input::Report(self.key, Report::Line(&text)), now);
        }
        runtime.flush();
        if turn.is_some() {
            tokio::task::yield_now().await;
        }
    }
}
