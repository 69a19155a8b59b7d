//! The parts of one session side by side, and the state that the host sees of them.

use serde_json::Value;
use uuid::Uuid;

use super::changes::captures::Captures;
use super::cli::process::Cli;
use super::files::SavedState;
use super::lifecycle::Lifecycle;
use super::opening::Opening;
use super::tasks::Tasks;
use super::timeline::Timeline;
use super::timers::Timers;
use super::tools::Tools;
use super::turn::state::Turns;
use super::usage::SessionUsage;
use crate::controller::context::{Context, Key};
use crate::controller::durable::DurableState;
use crate::controller::owner::Owner;
use crate::controller::resolved::Warning;
use crate::store::TranscriptId;
use crate::timeline::fact::Fact;
use crate::timeline::mark::MarkLine;
use crate::wire::events::{Event, Notice, NoticeCode};
use crate::wire::state::{State, Status};

pub struct Parts {
    pub key: Key,
    /// As frames spell it.
    pub id: Uuid,
    pub lifecycle: Lifecycle,
    pub opening: Opening,
    pub durable: DurableState,
    /// They wait for `session.ready`, or for the response to the request that caused them.
    pub warnings: Vec<Warning>,
    pub timers: Timers,
    pub timeline: Timeline,

    pub cli: Cli,
    pub turns: Turns,
    pub tools: Tools,
    pub tasks: Tasks,
    pub usage: SessionUsage,
    pub files: SavedState,
    pub captures: Captures,
}

impl Parts {
    pub fn new(key: Key, lifecycle: Lifecycle, durable: DurableState, opening: Opening) -> Self {
        let id = durable.id.0;
        Self {
            key,
            id,
            lifecycle,
            opening,
            durable,
            warnings: Vec::new(),
            timers: Timers::default(),
            timeline: Timeline::new(id),
            cli: Cli::new(key),
            turns: Turns::default(),
            tools: Tools::new(key, id),
            tasks: Tasks::new(id),
            usage: SessionUsage::default(),
            files: SavedState::default(),
            captures: Captures::default(),
        }
    }

    /// The running turn is so young that the transcript may lack its prompt.
    pub fn awaits_stored_prompt(&self) -> bool {
        self.turns.running().is_some_and(|turn| self.files.transcript.prompt_check(turn).is_some())
    }

    pub fn show(&mut self, cx: &mut Context) {
        self.timeline.show(self.key, self.durable.config.options.live_output == Some(true), cx);
    }

    /// The CLI has named its transcript, which is a new one after `/clear`.
    pub fn follow_cli_transcript(&mut self, id: Option<TranscriptId>, cx: &mut Context) {
        if id.is_some_and(|id| id != self.durable.transcript_id) {
            cx.tell(Fact::Cleared);
        }
        self.durable.follow_transcript(id);
    }

    /// Sends the record all that has changed. Nothing is written for a session that may yet fail to start.
    pub fn write_record(&mut self, cx: &mut Context) {
        self.show(cx);
        if let Some(line) = self.timeline.live.take_marks() {
            let is_known = self.usage.meters.max_context_guessed().is_none();
            let max_context_tokens = self.usage.meters.max_context_tokens().filter(|_| is_known);
            self.files.record.note_marks(MarkLine { max_context_tokens, ..line });
        }
        if self.lifecycle.is_ready() {
            self.files.record.write(self.key, &self.durable, cx);
        }
    }

    /// Even an idle CLI has to stay for these.
    pub fn cli_holds_what_would_be_lost(&self) -> bool {
        self.files.transcript.has_unsaved_turn
            || self.tools.mcp_servers.has_open_login()
            || !self.tasks.schedule.is_empty()
    }

    /// A notice about the running turn, or else about the session.
    pub fn notice(&self, code: NoticeCode, message: &str, data: Option<Value>, cx: &mut Context) {
        self.notice_for(&Owner::turn_or_session(self.turns.running()), code, message, data, cx);
    }

    /// No event may come before `session.ready`, so an earlier notice is dropped.
    pub fn notice_for(&self, owner: &Owner, code: NoticeCode, message: &str, data: Option<Value>, cx: &mut Context) {
        if self.lifecycle.is_ready() {
            cx.emit(Event::Notice(Notice { scope: owner.scope(self.id), code, message: message.to_owned(), data }));
        }
    }

    pub fn state(&self) -> State {
        State {
            session_id: self.id,
            transcript_id: self.durable.transcript_id.0,
            status: self.status(),
            cwd: self.durable.working_folder().to_owned(),
            model: self.durable.model_name(),
            chosen_model: self.durable.chosen_model.clone(),
            effort: self.durable.chosen_effort.clone(),
            agent: self.durable.config.agent().map(String::from),
            permission_mode: self.durable.permission_mode().to_owned(),
            title: self.durable.title.clone(),
            turn_id: self.turns.running().or(self.turns.pause.turn_id()),
            paused_until: self.paused_until(),
            queued: self.turns.queued().collect(),
            working: self.tasks.works.waiting().collect(),
            tasks: self.tasks.tracked.running().cloned().collect(),
            cost_usd: self.durable.cost_usd(),
            total_cost_usd: self.usage.meters.total_cost_usd(self.durable.spent_usd),
            context_tokens: self.usage.meters.context_tokens(),
            max_context_tokens: self.usage.meters.max_context_tokens(),
            cost_guessed: self.usage.meters.cost_guessed(),
            max_context_guessed: self.usage.meters.max_context_guessed(),
            todos: self.tasks.todos.list.clone(),
            cli_pid: self.cli.pid(),
        }
    }

    fn paused_until(&self) -> Option<String> {
        self.turns.pause.wait().map(|wait| wait.until.to_string())
    }

    fn status(&self) -> Status {
        if !self.tools.requests.is_empty() {
            Status::Waiting
        } else if self.turns.running().is_some()
            || self.turns.due().is_some()
            || !self.turns.queue.is_empty()
            || self.tasks.tracked.count_as_running()
        {
            Status::Running
        } else if self.cli.is_asleep() {
            Status::Asleep
        } else {
            Status::Idle
        }
    }

    /// Sends `session.updated` if a member that it stands for has changed.
    pub fn publish(&mut self, cx: &mut Context) {
        if self.lifecycle.published().is_some_and(|published| self.differs_from(published)) {
            let state = self.state();
            self.lifecycle.set_published(state.clone());
            cx.emit(Event::SessionUpdated(state));
        }
    }

    fn differs_from(&self, published: &State) -> bool {
        published.status != self.status()
            || self.durable.model.as_ref().is_some_and(|model| *model != published.model)
            || published.permission_mode != self.durable.permission_mode()
            || published.chosen_model != self.durable.chosen_model
            || published.effort != self.durable.chosen_effort
            || published.agent.as_deref() != self.durable.config.agent()
            || published.cwd != self.durable.working_folder()
            || published.transcript_id != self.durable.transcript_id.0
            || !published.working.iter().copied().eq(self.tasks.works.waiting())
            || published.paused_until != self.paused_until()
            || published.title != self.durable.title
            || published.todos != self.tasks.todos.list
            || !published.tasks.iter().map(|task| &task.task_id).eq(self
                .tasks
                .tracked
                .running()
                .map(|task| &task.task_id))
    }
}
