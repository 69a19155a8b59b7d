//! `Session` itself, and what the controller can read off it.

use std::time::Duration;

use super::cli::process::CliState;
use super::commands::Commands;
use super::lifecycle::Lifecycle;
use super::opening::{Opening, OpeningOp, OpeningStep};
use super::parts::Parts;
use crate::controller::context::{Caller, Context, Key, Topic};
use crate::controller::durable::DurableState;
use crate::controller::resolved::Warning;
use crate::store::SessionId;
use crate::wire::state::State;

/// The calling contract: feed it one thing (`accept`, `cancel`, `answer`, `report`, `expire`, `launch`, `sleep`, ...),
/// then call `settle`. Effects appear in the `Context`. Call `expire` at `deadline`, and `launch` when it `wants_cli`.
pub struct Session {
    pub(super) parts: Parts,
    pub(super) commands: Commands,
    pub(super) sleep_after: Option<Duration>,
}

impl Session {
    /// `start` gets its response once the first CLI is up.
    pub fn new(
        key: Key,
        start: Caller,
        durable: DurableState,
        opening: Opening,
        warnings: Vec<Warning>,
        sleep_after: Option<Duration>,
    ) -> Self {
        let parts = Parts { warnings, ..Parts::new(key, Lifecycle::new(start), durable, opening) };
        Self { parts, commands: Commands::default(), sleep_after }
    }

    /// It has no CLI and no events, and ends once its commands on the files of a closed session are done.
    pub fn passing(key: Key, id: SessionId) -> Self {
        let durable = DurableState::new(id, Default::default(), Default::default());
        let parts = Parts::new(key, Lifecycle::passing(), durable, Opening::new(OpeningOp::Start));
        Self { parts, commands: Commands::default(), sleep_after: None }
    }

    pub fn id(&self) -> SessionId {
        self.parts.durable.id
    }

    pub fn is_passing(&self) -> bool {
        self.parts.lifecycle.is_passing()
    }

    /// Another session with its id, or an import, comes first. This one does nothing until `take_turn`.
    pub fn waits_in_line(&self) -> bool {
        self.parts.opening.step == OpeningStep::InLine
    }

    pub fn durable(&self) -> &DurableState {
        &self.parts.durable
    }

    pub fn state(&self) -> State {
        self.parts.state()
    }

    /// Brings the timeline up to date. Call it after each thing that the session is fed.
    pub fn show(&mut self, cx: &mut Context) {
        self.parts.show(cx);
    }

    pub fn topic(&self) -> Option<Topic> {
        self.parts.timeline.topic()
    }

    /// Whether the changes to this timeline come from this session's events.
    pub fn is_at_work_on(&self, topic: Topic) -> bool {
        let Parts { cli, turns, .. } = &self.parts;
        self.topic() == Some(topic)
            && (!cli.is_asleep() || !turns.queue.is_empty() || self.commands.keep_session_awake())
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.parts.timers.next_deadline()
    }

    pub fn is_ready(&self) -> bool {
        self.parts.lifecycle.is_ready()
    }

    /// It takes no more requests.
    pub fn is_closing(&self) -> bool {
        self.parts.lifecycle.is_closing()
    }

    /// Nothing more will come of it.
    pub fn is_closed(&self) -> bool {
        self.parts.lifecycle.is_closed()
    }

    /// The model has scheduled a wake-up or a cron job that has yet to run.
    pub fn has_scheduled_jobs(&self) -> bool {
        !self.parts.tasks.schedule.is_empty()
    }

    pub fn cli_pid(&self) -> Option<u32> {
        self.parts.cli.pid()
    }

    pub fn cli_is_up(&self) -> bool {
        self.parts.cli.is_up()
    }

    pub fn cli_is_stopping(&self) -> bool {
        self.parts.cli.state() == CliState::Stopping
    }

    pub fn wants_cli(&self) -> bool {
        let Parts { cli, lifecycle, turns, opening, .. } = &self.parts;
        let has_input = !lifecycle.is_closing() && turns.queue.has_unsent() && !turns.pause.holds_queue();
        let has_need = match lifecycle.is_ready() {
            true => cli.wants_restart() || self.commands.next_needs_cli() || has_input,
            false => opening.step == OpeningStep::Prepared && !opening.is_asleep && !lifecycle.is_passing(),
        };
        cli.is_asleep() && !lifecycle.is_ending() && has_need
    }

    /// Whether its CLI counts toward `--max-awake`. Only one that will go to sleep by itself does.
    pub fn holds_place(&self) -> bool {
        let Parts { cli, tools, tasks, .. } = &self.parts;
        let only_shells_run = self.is_idle() && tasks.tracked.only_shells_run();
        !cli.is_asleep() && self.may_sleep() && tools.requests.is_empty() && !only_shells_run
    }

    pub fn can_sleep_now(&self) -> bool {
        let Parts { cli, lifecycle, tools, tasks, .. } = &self.parts;
        let has_work = !self.is_idle() || !tools.requests.is_empty() || !tasks.tracked.are_over();
        cli.is_up() && self.may_sleep() && !lifecycle.is_closing() && !has_work
    }

    fn may_sleep(&self) -> bool {
        self.parts.durable.config.may_sleep() && !self.parts.cli_holds_what_would_be_lost()
    }

    /// No turn and no command is under way. Tasks may be, and a turn may be paused.
    pub(super) fn is_idle(&self) -> bool {
        let Parts { cli, lifecycle, turns, .. } = &self.parts;
        let queue_rests = turns.queue.is_empty() || turns.pause.holds_queue() && !turns.queue.has_sent();
        let has_requests = self.commands.keep_session_awake() || cli.has_own_requests() || !turns.interrupts.is_empty();
        lifecycle.is_ready()
            && turns.current.is_none()
            && queue_rests
            && !has_requests
            && !self.parts.files.transcript.is_checking()
    }
}
