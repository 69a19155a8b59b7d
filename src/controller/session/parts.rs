//! The parts of one session side by side, and the state that the host sees of them.

use serde_json::Value;
use uuid::Uuid;

use super::changes::captures::Captures;
use super::cli::cli_info::CliInfo;
use super::cli::observed::Observed;
use super::cli::process::Cli;
use super::files::record::RecordKeeper;
use super::files::storage::Storage;
use super::lifecycle::Lifecycle;
use super::opening::Opening;
use super::tasks::running::Tasks;
use super::tasks::schedule::Schedule;
use super::tasks::shells::Shells;
use super::tasks::todos::Todos;
use super::tasks::works::Works;
use super::timeline::Timeline;
use super::timers::Timers;
use super::tools::call_ids::CallIds;
use super::tools::host_requests::HostRequests;
use super::tools::mcp_servers::McpServers;
use super::tools::tool_calls::ToolCalls;
use super::tools::tool_servers::ToolServers;
use super::turn::current::Turn;
use super::turn::interrupts::Interrupts;
use super::turn::pause::Pause;
use super::turn::queue::Queue;
use super::turn::resumption::Resumption;
use super::turn::shown_blocks::ShownBlocks;
use super::turn::silence::Silence;
use super::usage::meters::Meters;
use super::usage::spending::Spending;
use crate::controller::context::{Context, Key};
use crate::controller::durable::DurableState;
use crate::controller::owner::Owner;
use crate::store::TranscriptId;
use crate::timeline::live::Fact;
use crate::timeline::mark::MarkLine;
use crate::wire::events::{Event, Notice, NoticeCode};
use crate::wire::state::{State, Status};
use crate::wire::turn::Origin;

pub struct Parts {
    pub key: Key,
    /// As frames spell it.
    pub id: Uuid,
    pub lifecycle: Lifecycle,
    pub opening: Opening,
    pub record: RecordKeeper,
    pub durable: DurableState,
    pub timers: Timers,
    pub timeline: Timeline,

    pub cli: Cli,
    pub cli_info: CliInfo,
    pub observed: Observed,
    pub storage: Storage,
    pub resumption: Resumption,
    pub tool_servers: ToolServers,
    pub mcp_servers: McpServers,
    pub spending: Spending,
    pub meters: Meters,

    pub queue: Queue,
    /// The turn that the CLI is at work on. It is boxed, since it is large and most open sessions have none.
    pub turn: Option<Box<Turn>>,
    pub pause: Pause,
    pub interrupts: Interrupts,
    pub silence: Silence,
    pub shown_blocks: ShownBlocks,

    pub tool_calls: ToolCalls,
    pub call_ids: CallIds,
    pub captures: Captures,
    pub tasks: Tasks,
    pub works: Works,
    pub schedule: Schedule,
    pub shells: Shells,
    pub todos: Todos,
    pub requests: HostRequests,
}

impl Parts {
    pub fn new(key: Key, lifecycle: Lifecycle, durable: DurableState, opening: Opening) -> Self {
        let id = durable.id.0;
        Self {
            key,
            id,
            lifecycle,
            opening,
            record: RecordKeeper::new(durable.transcript_id),
            durable,
            timers: Timers::default(),
            timeline: Timeline::new(id),
            cli: Cli::new(key),
            cli_info: CliInfo::default(),
            observed: Observed::default(),
            storage: Storage::default(),
            resumption: Resumption::default(),
            tool_servers: ToolServers::default(),
            mcp_servers: McpServers::default(),
            spending: Spending::default(),
            meters: Meters::default(),
            queue: Queue::default(),
            turn: None,
            pause: Pause::default(),
            interrupts: Interrupts::default(),
            silence: Silence::default(),
            shown_blocks: ShownBlocks::default(),
            tool_calls: ToolCalls::new(id),
            call_ids: CallIds::default(),
            captures: Captures::default(),
            tasks: Tasks::new(id),
            works: Works::default(),
            schedule: Schedule::default(),
            shells: Shells::default(),
            todos: Todos::default(),
            requests: HostRequests::new(key, id),
        }
    }

    /// The current turn, once the host has its `turn.started`.
    pub fn running_turn(&self) -> Option<Uuid> {
        self.turn.as_deref().filter(|turn| turn.is_announced()).map(Turn::id)
    }

    /// The turn of a deferred call, in the moment before its `turn.started`.
    pub fn due_turn(&self) -> Option<&Turn> {
        self.turn.as_deref().filter(|turn| !turn.is_announced() && turn.origin() == Origin::Resume)
    }

    /// The current turn was interrupted, and has yet to end.
    pub fn turn_is_stopping(&self) -> bool {
        self.turn.as_deref().is_some_and(Turn::is_interrupted)
    }

    /// The running turn is so young that the transcript may lack its prompt.
    pub fn awaits_stored_prompt(&self) -> bool {
        self.running_turn().is_some_and(|turn| self.storage.awaits_prompt(turn))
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
            let is_known = self.meters.max_context_guessed().is_none();
            let max_context_tokens = self.meters.max_context_tokens().filter(|_| is_known);
            self.record.note_marks(MarkLine { max_context_tokens, ..line });
        }
        if self.lifecycle.is_ready() {
            self.record.write(self.key, &self.durable, cx);
        }
    }

    /// Sends `work.completed` for each prompt whose work is done.
    pub fn complete_work(&mut self, cx: &mut Context) {
        if self.turn.is_none() && !self.tasks.follow_up_is_due() {
            self.works.drop_reports();
        }
        if !self.works.is_empty() {
            for done in self.works.take_done(self.id, &self.tasks.turns_of_agents()) {
                cx.emit(Event::WorkCompleted(done));
            }
        }
    }

    /// Even an idle CLI has to stay for these.
    pub fn cli_holds_what_would_be_lost(&self) -> bool {
        self.storage.has_unsaved_turn() || self.mcp_servers.has_open_login() || !self.schedule.is_empty()
    }

    /// A notice about the running turn, or else about the session.
    pub fn notice(&self, code: NoticeCode, message: &str, data: Option<Value>, cx: &mut Context) {
        self.notice_for(&Owner::turn_or_session(self.running_turn()), code, message, data, cx);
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
            turn_id: self.running_turn().or(self.pause.turn_id()),
            paused_until: self.paused_until(),
            queued: self
                .due_turn()
                .map(Turn::id)
                .into_iter()
                .chain(self.queue.ids().filter(|id| Some(*id) != self.pause.turn_id()))
                .collect(),
            working: self.works.waiting().collect(),
            tasks: self.tasks.running().cloned().collect(),
            cost_usd: self.durable.cost_usd(),
            total_cost_usd: self.meters.total_cost_usd(self.durable.spent_usd),
            context_tokens: self.meters.context_tokens(),
            max_context_tokens: self.meters.max_context_tokens(),
            cost_guessed: self.meters.cost_guessed(),
            max_context_guessed: self.meters.max_context_guessed(),
            todos: self.todos.list().cloned(),
            cli_pid: self.cli.pid(),
        }
    }

    fn paused_until(&self) -> Option<String> {
        self.pause.wait().map(|wait| wait.until.to_string())
    }

    fn status(&self) -> Status {
        if !self.requests.is_empty() {
            Status::Waiting
        } else if self.running_turn().is_some()
            || self.due_turn().is_some()
            || !self.queue.is_empty()
            || self.tasks.count_as_running()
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
            || !published.working.iter().copied().eq(self.works.waiting())
            || published.paused_until != self.paused_until()
            || published.title != self.durable.title
            || published.todos.as_ref() != self.todos.list()
            || !published.tasks.iter().map(|task| &task.task_id).eq(self.tasks.running().map(|task| &task.task_id))
    }
}
