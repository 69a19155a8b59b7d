//! A session's CLI process, and our control requests that it has yet to answer.

use std::time::Duration;

use serde_json::value::RawValue;

use super::cli_info::CliInfo;
use super::observed::Observed;
use crate::claude::link::control::{self, Request};
use crate::claude::link::frames::ControlError;
use crate::controller::actions::{Action, LaunchPlan, Signal};
use crate::controller::context::{Caller, Context, Key};
use crate::controller::pending::Pending;
use crate::controller::session::timers::{Timer, Timers};
use crate::wire::error::{ErrorCode, Refusal};

pub const CONTROL_TIMEOUT: Duration = Duration::from_secs(60);
/// For answers that we can do without.
pub const SHORT_TIMEOUT: Duration = Duration::from_secs(2);
const STARTUP_TIMEOUT: Duration = Duration::from_secs(60);
const TERMINATE_GRACE: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum CliState {
    /// There is no process.
    #[default]
    Asleep,
    /// The runtime checks the plan and spawns the process.
    Launching,
    /// The CLI has yet to answer `initialize`.
    Initializing,
    Up,
    /// We asked it to go, so its exit is no fault.
    Stopping,
}

/// Who gets the answer to a control request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnResponse {
    Initialized,
    FirstSettings,
    /// A choice that no flag can make is given to a CLI that is starting.
    Restored,
    /// Where a resumed CLI works. Nothing waits for the answer.
    WorkingFolder,
    /// Whether the sandbox runs. Nothing waits for this answer either.
    Sandbox,
    /// The same, for a CLI that must not run without it.
    RequiredSandbox,
    /// Whether the CLI applies the folder's allow rules.
    FolderRules,
    /// A slash command may have changed the model or the effort.
    SettingsAfterSlashCommand,
    Interrupted,
    /// Its answer shows that the CLI has called all its hooks on a deferred call.
    HooksCalled,
    SpendingBaseline,
    SpendingTotal,
    McpStatus,
    /// For `usage.updated`.
    RunningTotal,
    /// Whether the CLI can give a command's output.
    OutputProbe,
    ShellOutput,
    /// The running command of this caller. No op needs a variant of its own.
    Command(Caller),
}

pub type ControlResult<'a> = Result<&'a RawValue, ControlFailure>;

pub enum ControlFailure {
    Refused(ControlError),
    TimedOut,
    /// The CLI ended first.
    Lost(Refusal),
}

impl From<ControlFailure> for Refusal {
    fn from(failure: ControlFailure) -> Self {
        match failure {
            ControlFailure::Refused(error) if error.is_unsupported() => {
                Self::new(ErrorCode::Unsupported, format!("this CLI can't do that: {}", error.message))
            }
            ControlFailure::Refused(error) => Self::new(ErrorCode::CliFailed, error.message),
            ControlFailure::TimedOut => Self::new(ErrorCode::Timeout, "the CLI did not answer within 60 s"),
            ControlFailure::Lost(refusal) => refusal,
        }
    }
}

#[derive(Default)]
pub struct Cli {
    pub info: CliInfo,
    pub observed: Observed,
    key: Key,
    state: CliState,
    pid: Option<u32>,
    /// The process took up the session's own transcript.
    resumed: bool,
    /// The next process is wanted at once, with or without work for it.
    wants_restart: bool,
    requests: Pending<OnResponse>,
}

impl Cli {
    pub fn new(key: Key) -> Self {
        Self { key, ..Self::default() }
    }

    pub fn state(&self) -> CliState {
        self.state
    }

    pub fn is_up(&self) -> bool {
        self.state == CliState::Up
    }

    pub fn is_asleep(&self) -> bool {
        self.state == CliState::Asleep
    }

    pub fn is_starting(&self) -> bool {
        matches!(self.state, CliState::Launching | CliState::Initializing)
    }

    pub fn pid(&self) -> Option<u32> {
        self.pid
    }

    pub fn has_resumed(&self) -> bool {
        self.resumed
    }

    pub fn wants_restart(&self) -> bool {
        self.wants_restart
    }

    pub fn restart_after_exit(&mut self) {
        self.wants_restart = true;
    }

    pub fn launch(&mut self, plan: LaunchPlan, timers: &mut Timers, cx: &mut Context) {
        (self.state, self.wants_restart) = (CliState::Launching, false);
        timers.start(Timer::Startup, cx.now, STARTUP_TIMEOUT);
        cx.act(self.key, Action::Launch(Box::new(plan)));
    }

    /// Returns whether the process is still wanted, and so has to be initialized.
    pub fn launched(&mut self, pid: u32, resumed: bool) -> bool {
        (self.pid, self.resumed) = (Some(pid), resumed);
        let is_wanted = self.state == CliState::Launching;
        if is_wanted {
            self.state = CliState::Initializing;
        }
        is_wanted
    }

    /// Returns whether the CLI has just come up, which it does with the last answer of its startup.
    pub fn finish_startup(&mut self, timers: &mut Timers) -> bool {
        use OnResponse::{FirstSettings, FolderRules, Initialized, OutputProbe, RequiredSandbox, Restored};
        let startup = [Initialized, Restored, FirstSettings, RequiredSandbox, FolderRules, OutputProbe];
        let is_done = self.state == CliState::Initializing && !startup.into_iter().any(|answer| self.awaits(answer));
        if is_done {
            self.state = CliState::Up;
            timers.stop(Timer::Startup);
        }
        is_done
    }

    /// It is terminated if it has not exited after `grace`.
    pub fn ask_to_end(&mut self, grace: Duration, timers: &mut Timers, cx: &mut Context) {
        self.tell(&Request::EndSession, cx);
        self.stop(Signal::CloseStdin, cx);
        timers.start(Timer::Terminate, cx.now, grace);
    }

    pub fn terminate(&mut self, timers: &mut Timers, cx: &mut Context) {
        self.stop(Signal::Terminate, cx);
        timers.start(Timer::Kill, cx.now, TERMINATE_GRACE);
    }

    pub fn kill(&mut self, cx: &mut Context) {
        self.stop(Signal::Kill, cx);
    }

    fn stop(&mut self, signal: Signal, cx: &mut Context) {
        self.state = CliState::Stopping;
        cx.act(self.key, Action::Signal(signal));
    }

    /// The process is gone, or never came. Returns the state that it was in.
    pub fn forget_process(&mut self, timers: &mut Timers, now: Duration) -> CliState {
        (self.pid, self.resumed, self.observed) = (None, false, Observed::default());
        timers.resume(now);
        for timer in [Timer::Startup, Timer::Terminate, Timer::Kill] {
            timers.stop(timer);
        }
        std::mem::replace(&mut self.state, CliState::Asleep)
    }

    pub fn write(&self, line: Vec<u8>, cx: &mut Context) {
        if !self.is_asleep() {
            cx.act(self.key, Action::Write(line));
        }
    }

    /// Sends a control request whose answer does not matter.
    pub fn tell(&mut self, request: &Request, cx: &mut Context) {
        let id = self.requests.skip_id();
        self.write(control::request(id, request), cx);
    }

    /// Sends a control request, and returns its id. With no `timeout`, some other deadline has to cover it.
    pub fn ask(
        &mut self,
        request: &Request,
        on_response: OnResponse,
        timeout: Option<Duration>,
        timers: &mut Timers,
        cx: &mut Context,
    ) -> u64 {
        let id = self.requests.register(on_response);
        self.write(control::request(id, request), cx);
        if let Some(timeout) = timeout {
            timers.start(Timer::ControlRequest(id), cx.now, timeout);
        }
        id
    }

    /// Ends the wait for an answer. A second answer finds nothing.
    pub fn complete(&mut self, id: u64, timers: &mut Timers) -> Option<OnResponse> {
        timers.stop(Timer::ControlRequest(id));
        self.requests.complete(id)
    }

    pub fn withdraw(&mut self, id: u64, timers: &mut Timers, cx: &mut Context) {
        self.complete(id, timers);
        self.write(control::withdrawal(id), cx);
    }

    /// The CLI misses a withdrawal that comes before it has begun the work, so it gets another when it reports progress.
    pub fn repeat_withdrawal(&self, id: u64, cx: &mut Context) {
        if self.requests.get(id).is_none() {
            self.write(control::withdrawal(id), cx);
        }
    }

    /// The control requests that wait for an answer, oldest first.
    pub fn open_requests(&self) -> impl Iterator<Item = (u64, OnResponse)> {
        self.requests.iter().map(|(id, on_response)| (id, *on_response))
    }

    pub fn find_request(&self, wanted: OnResponse) -> Option<u64> {
        self.open_requests().find(|(_, on_response)| *on_response == wanted).map(|(id, _)| id)
    }

    pub fn awaits(&self, wanted: OnResponse) -> bool {
        self.find_request(wanted).is_some()
    }

    /// Whether a request is open that the session made for itself, and not for a command. A look at the MCP servers
    /// or the cost does not count, since nothing has to wait for it.
    pub fn has_own_requests(&self) -> bool {
        use OnResponse::{Command, McpStatus, RunningTotal, Sandbox, WorkingFolder};
        self.open_requests()
            .any(|(_, it)| !matches!(it, Command(_) | McpStatus | WorkingFolder | Sandbox | RunningTotal))
    }

    pub fn awaits_command(&self) -> bool {
        self.open_requests().any(|(_, on_response)| matches!(on_response, OnResponse::Command(_)))
    }
}
