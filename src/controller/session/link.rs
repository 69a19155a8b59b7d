//! A session's hold on its CLI: when it wants one, when it lets it go, and what ends with it.

use std::time::Duration;

use uuid::Uuid;

use super::Session;
use super::calls::Then;
use super::recent::Recent;
use super::timers::Timer;
use crate::claude::control::Request;
use crate::controller::context::{Action, Context, Signal};
use crate::wire::events::{CancelReason, CloseReason, NoticeCode};
use crate::wire::turn::{TurnError, TurnErrorCode};

const SLEEP_GRACE: Duration = Duration::from_secs(10);
const TERMINATE_GRACE: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Asleep,
    /// The driver checks the plan and spawns the process.
    Launching,
    /// The CLI has yet to answer `initialize`.
    Greeting,
    Awake,
    /// We asked it to go, so its exit is no fault.
    Stopping,
}

/// What we know of the running CLI. The next one starts afresh.
#[derive(Default)]
pub struct Cli {
    pub pid: Option<u32>,
    pub resumed: bool,
    /// Its own word on whether it has work, if it gives one.
    pub busy: Option<bool>,
    /// It reports each input's progress by uuid.
    pub tracks_input: bool,
    /// Input that it echoed outside any turn, as it does with a duplicate that it drops.
    pub stray_echo: Option<Uuid>,
    /// The model that it says it uses. After a fallback it really uses another.
    pub model: Option<String>,
    pub effort: Option<String>,
    /// What it printed as a result before it was up.
    pub complaint: String,
    pub noise_notices: u32,
    /// The uuids of the messages that its last compaction kept. It prints some of them again.
    pub kept_messages: Vec<String>,
    /// The uuids of its `assistant` frames.
    pub said: Recent,
}

impl Session {
    pub fn wants_cli(&self) -> bool {
        let has_errand = self.errands.front().is_some_and(|(_, errand)| errand.needs_cli());
        let has_input = self.closing.is_none() && self.queue.has_unsent();
        self.link == Link::Asleep
            && !self.is_ending()
            && (!self.is_ready() || self.restarting || has_errand || has_input)
    }

    pub fn cli_is_up(&self) -> bool {
        self.link == Link::Awake
    }

    pub fn has_cli(&self) -> bool {
        self.link != Link::Asleep
    }

    /// Whether its CLI counts toward `--max-awake`, which only those do that will free their place by themselves.
    pub fn holds_place(&self) -> bool {
        let only_shells_run = self.is_idle() && self.tasks.only_shells_run();
        self.has_cli() && self.config.may_sleep() && self.asks.is_empty() && !only_shells_run
    }

    pub fn needs_place(&self) -> bool {
        self.config.may_sleep()
    }

    pub fn is_leaving(&self) -> bool {
        self.link == Link::Stopping
    }

    pub(super) fn is_idle(&self) -> bool {
        // A read is answered with or without the CLI, so a host that polls keeps no session awake.
        let has_calls = self.calls.iter().any(|(_, call)| !call.is_read());
        let has_requests = !self.errands.is_empty() || has_calls || !self.interruptions.is_empty();
        self.is_ready() && self.turn.is_none() && self.queue.is_empty() && !has_requests && !self.is_changing()
    }

    pub fn can_sleep_now(&self) -> bool {
        let has_work = !self.is_idle() || !self.asks.is_empty() || !self.tasks.are_over();
        self.link == Link::Awake && self.config.may_sleep() && self.closing.is_none() && !has_work
    }

    pub fn sleep(&mut self, cx: &mut Context) {
        if self.can_sleep_now() {
            self.let_cli_go(cx);
        }
    }

    /// Replaces an idle CLI with one that takes the session up as its facts now stand.
    pub(super) fn restart_cli(&mut self, cx: &mut Context) {
        self.restarting = true;
        if self.link == Link::Awake {
            self.let_cli_go(cx);
        }
    }

    fn let_cli_go(&mut self, cx: &mut Context) {
        self.collect_side_spending(cx);
        self.act(Action::Signal(Signal::SpareDetached), cx);
        self.ask_cli_to_end(SLEEP_GRACE, cx);
    }

    pub(super) fn ask_cli_to_end(&mut self, grace: Duration, cx: &mut Context) {
        self.call(&Request::EndSession, Then::Nothing, cx);
        self.act(Action::Signal(Signal::CloseStdin), cx);
        self.link = Link::Stopping;
        self.timers.start(Timer::Terminate, cx.now, grace);
    }

    pub(super) fn terminate(&mut self, cx: &mut Context) {
        self.link = Link::Stopping;
        self.act(Action::Signal(Signal::Terminate), cx);
        self.timers.start(Timer::Kill, cx.now, TERMINATE_GRACE);
    }

    pub(super) fn kill(&mut self, cx: &mut Context) {
        self.link = Link::Stopping;
        self.act(Action::Signal(Signal::Kill), cx);
    }

    pub(super) fn exited(&mut self, why: &str, cx: &mut Context) {
        let (complaint, resumed) = (std::mem::take(&mut self.cli.complaint), self.cli.resumed);
        let was = self.forget_cli(cx);
        let message = format!("the CLI ended with {why}");
        if was == Link::Awake {
            self.notice(NoticeCode::CliExited, &message, None, cx);
        }
        self.end_cli_work(&message, cx);
        match was {
            Link::Greeting if why.contains(&complaint) => self.startup_failed(message, resumed, cx),
            Link::Greeting => self.startup_failed(format!("{message} ({complaint})"), resumed, cx),
            _ if !self.config.persists() && self.is_ready() => self.close_now(CloseReason::CliExited, cx),
            _ => {}
        }
    }

    /// Returns what the link was.
    pub(super) fn forget_cli(&mut self, cx: &mut Context) -> Link {
        self.cli = Cli::default();
        self.timers.resume(cx.now);
        [Timer::Greeting, Timer::Terminate, Timer::Kill].into_iter().for_each(|timer| self.timers.stop(timer));
        std::mem::replace(&mut self.link, Link::Asleep)
    }

    /// Ends all that only the CLI could have ended.
    pub(super) fn end_cli_work(&mut self, message: &str, cx: &mut Context) {
        let error = TurnError::new(TurnErrorCode::CliExited, message);
        self.withdraw_asks(|_| true, CancelReason::CliExited, cx);
        self.abort_tools(|_| true, cx);
        self.lose_tasks(cx);
        let had_turn = self.running_turn().is_some();
        self.end_turn_with_cli(error.clone(), cx);
        self.take_back_sent_input(had_turn, &error, cx);
        self.fail_calls(message, cx);
        self.finish_relisting(cx);
        self.spending.forget_cli();
    }
}
