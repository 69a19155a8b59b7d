//! One session, as the client knows it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::{Value, json};
use tokio::sync::{Mutex, Notify};
use uuid::Uuid;

use super::client::Client;
use super::config::Choices;
use super::mcp::Servers;
use super::opening::Opening;
use super::prompt::Prompt;
use super::rpc::{Error, Result};
use super::setup::{Setup, Traits};
use super::stream::Stream;
use super::tools::Tools;
use super::update::{Severity, Update};
use crate::wire::state::{State, Status, TaskKind, Todo, TodoStatus};

pub struct Session {
    /// As the client spells it.
    pub name: String,
    pub id: Uuid,
    pub engine_id: Cell<Uuid>,
    pub client: Rc<Client>,
    /// Held to open, change, stop or close the session, and to submit to it. Waiters get it in the order they came.
    pub control: Mutex<()>,
    /// Held by a prompt until its own turn has ended.
    pub turn_order: Mutex<()>,
    /// A turn ended, the state or an MCP server changed, or the session was closed.
    pub changed: Notify,
    pub setup: RefCell<Setup>,
    pub traits: RefCell<Traits>,
    pub work: RefCell<Work>,
    pub choices: RefCell<Choices>,
    pub commands: RefCell<Vec<Value>>,
    pub prompts: RefCell<Vec<Rc<Prompt>>>,
    pub stream: RefCell<Stream>,
    pub tools: RefCell<Tools>,
    pub servers: RefCell<Servers>,
    pub phase: Cell<Phase>,
    /// The login changed, or a restart failed, so the next prompt needs a new CLI.
    pub needs_restart: Cell<bool>,
    /// The session that this one is a fork of. A fork has no transcript of its own before its first prompt.
    pub fork_of: Cell<Option<Uuid>>,
    pub has_title: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Opening,
    Open,
    Closed,
}

/// What runs in the session.
#[derive(Default)]
pub struct Work {
    pub transcript_id: Uuid,
    /// A turn runs, waits or is due.
    pub is_busy: bool,
    /// The tasks that a prompt waits for: all but the shells, which may run for ever.
    pub subagents: Vec<String>,
    has_tasks: bool,
    title: Option<String>,
    pub todos: Vec<Todo>,
}

impl Work {
    pub fn idle(transcript_id: Uuid) -> Self {
        Self { transcript_id, ..Self::default() }
    }
}

impl Session {
    pub fn new(name: String, id: Uuid, setup: Setup, client: Rc<Client>) -> Self {
        Self {
            stream: RefCell::new(Stream::new(client.clone(), name.clone())),
            tools: RefCell::new(Tools::new(client.clone(), name.clone())),
            name,
            id,
            engine_id: Cell::new(id),
            client,
            control: Mutex::new(()),
            turn_order: Mutex::new(()),
            changed: Notify::new(),
            setup: RefCell::new(setup),
            traits: RefCell::default(),
            work: RefCell::default(),
            choices: RefCell::default(),
            commands: RefCell::default(),
            prompts: RefCell::default(),
            servers: RefCell::default(),
            phase: Cell::new(Phase::Opening),
            needs_restart: Cell::new(false),
            fork_of: Cell::new(None),
            has_title: Cell::new(false),
        }
    }

    /// The `session_id` of its ops.
    pub fn address(&self) -> Option<String> {
        Some(self.engine_id.get().to_string())
    }

    pub fn send(&self, update: Update) {
        if self.phase.get() == Phase::Open {
            self.client.update(&self.name, update);
        }
    }

    /// The result of the request that opened it.
    pub fn describe(&self, opening: Opening) -> Value {
        let mut result = json!({ "sessionId": self.name, "modes": self.modes(), "configOptions": self.options() });
        if let (Opening::Load | Opening::Resume, Some(members)) = (opening, result.as_object_mut()) {
            members.shift_remove("sessionId");
        }
        result
    }

    /// What follows that result.
    pub fn greet(&self) {
        self.send_commands();
        if self.client.can().notices && self.phase.get() == Phase::Open {
            self.stream.borrow_mut().release_notices();
        }
    }

    pub fn take_state(&self, state: &State) {
        let subagents = state.tasks.iter().filter(|task| task.kind != TaskKind::Shell);
        let before = self.work.replace(Work {
            transcript_id: state.transcript_id,
            is_busy: !matches!(state.status, Status::Idle | Status::Asleep),
            subagents: subagents.map(|task| task.task_id.clone()).collect(),
            has_tasks: !state.tasks.is_empty(),
            title: state.title.clone(),
            todos: state.todos.clone().unwrap_or_default(),
        });
        if self.work.borrow().todos != before.todos {
            self.send_plan();
        }
        if let Some(title) = state.title.clone().filter(|_| state.title != before.title) {
            self.send_title(title);
        }
        self.tools.borrow_mut().cwd = state.cwd.clone().into();
        self.change_choices(|choices| choices.follow(state));
        self.changed.notify_waiters();
    }

    /// A restart would end all that runs, a dev server too.
    pub fn check_restartable(&self, change: &str) -> Result<()> {
        if self.work.borrow().is_busy || self.work.borrow().has_tasks {
            return Err(Error::failed(format!(
                "{change} restarts Claude; try again once its work and its background commands have ended"
            )));
        }
        Ok(())
    }

    pub fn send_plan(&self) {
        let entry = |todo: &Todo| {
            let status = match todo.status {
                TodoStatus::InProgress => "in_progress",
                TodoStatus::Completed => "completed",
                TodoStatus::Pending | TodoStatus::Unknown => "pending",
            };
            json!({ "content": todo.text, "priority": "medium", "status": status })
        };
        self.send(Update::Plan { entries: self.work.borrow().todos.iter().map(entry).collect() });
    }

    pub fn send_title(&self, title: String) {
        self.has_title.set(true);
        self.send(Update::Info { title });
    }

    /// Tells the user now, or else with the next prompt: clients drop text that comes outside one.
    pub fn tell(&self, severity: Severity, text: String) {
        let mut stream = self.stream.borrow_mut();
        stream.hold_notice(severity, text);
        let is_heard = self.client.can().notices || self.prompts.borrow().iter().any(|prompt| prompt.has_begun());
        if is_heard && self.phase.get() == Phase::Open {
            stream.release_notices();
        }
    }

    pub async fn until(&self, holds: impl Fn() -> bool) {
        while !holds() {
            self.changed.notified().await;
        }
    }
}
