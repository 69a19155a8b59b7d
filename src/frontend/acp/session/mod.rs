//! One session, as the client knows it.

mod buffer_state;
pub mod buffers;
mod events;
pub mod items;
pub mod prompts;
pub mod selections;
pub mod servers;
pub mod setup;
mod terminal;
pub mod text;
mod tool_calls;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

use tokio::sync::{Mutex, Notify};
use uuid::Uuid;

use self::buffers::Buffers;
use self::items::ShownItems;
use self::prompts::OpenPrompt;
use self::selections::Selections;
use self::servers::Servers;
use self::setup::{Setup, Traits};
use self::text::TextStream;
use self::tool_calls::ShownCalls;
use super::client::Client;
use super::update::{self, CommandEntry, PlanEntry, Severity, Update};
use crate::claude::link::control::Request;
use crate::json;
use crate::wire::changes::RevertChanges;
use crate::wire::daemon::CallbackKind;
use crate::wire::session::Control;
use crate::wire::state::{State, Status, TaskKind, Todo, TodoStatus};

pub struct AcpSession {
    /// As the client spells it.
    pub name: String,
    pub id: Uuid,
    pub client: Rc<Client>,
    /// Held to open, change, stop or close the session, and to submit to it. Waiters get it in the order they came.
    pub control: Mutex<()>,
    /// A turn ended, the state or an MCP server changed, or the session was closed.
    pub changed: Notify,
    pub setup: RefCell<Setup>,
    pub traits: RefCell<Traits>,
    pub work: RefCell<SessionActivity>,
    pub choices: RefCell<Selections>,
    pub commands: RefCell<Vec<CommandEntry>>,
    pub prompts: RefCell<Vec<Rc<OpenPrompt>>>,
    pub shown: RefCell<ShownItems>,
    pub stream: RefCell<TextStream>,
    pub tools: RefCell<ShownCalls>,
    pub servers: RefCell<Servers>,
    pub buffers: Buffers,
    /// The commands that the user answered with "always", each with whether it leaves the sandbox.
    pub allowed_commands: RefCell<HashSet<(String, bool)>>,
    pub phase: Cell<SessionPhase>,
    /// The client has the response that opened or loaded it, and so can be asked about it.
    pub is_greeted: Cell<bool>,
    /// The client may have missed the list of commands.
    pub owes_commands: Cell<bool>,
    /// The next prompt needs a CLI that has read the login anew.
    pub has_old_login: Cell<bool>,
    /// The engine does not have the session with this setup, as when another process holds it. The next prompt opens it there.
    pub needs_opening: Cell<bool>,
    pub lacks_live_output: Cell<bool>,
    /// Another host of the daemon opened it, without the hooks for buffers.
    pub lacks_hooks: Cell<bool>,
    pub has_title: Cell<bool>,
    /// What takes back the last `/undo`.
    pub last_undo: Cell<Option<Uuid>>,
    /// What takes back the uncertain changes that the last `/undo` left.
    pub undo_anyway: Cell<Option<RevertChanges>>,
    /// The turns whose conflicts an `/undo` has told of, so that the next one goes further back.
    pub told_conflicts: RefCell<HashSet<Uuid>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SessionPhase {
    Opening,
    Open,
    Closed,
}

/// What runs in the session.
#[derive(Default)]
pub struct SessionActivity {
    /// A turn runs, waits or is due.
    pub is_busy: bool,
    /// The session has a CLI in this engine.
    pub is_awake: bool,
    pub has_tasks: bool,
    /// A task other than a shell runs.
    pub has_subagents: bool,
    pub title: Option<String>,
    pub todos: Vec<Todo>,
}

impl AcpSession {
    pub fn new(name: String, id: Uuid, setup: Setup, client: Rc<Client>) -> Self {
        Self {
            stream: RefCell::new(TextStream::new(client.clone(), name.clone())),
            tools: RefCell::new(ShownCalls::new(client.clone(), name.clone())),
            name,
            id,
            client,
            control: Mutex::new(()),
            changed: Notify::new(),
            setup: RefCell::new(setup),
            traits: RefCell::default(),
            work: RefCell::default(),
            choices: RefCell::default(),
            commands: RefCell::default(),
            prompts: RefCell::default(),
            servers: RefCell::default(),
            shown: RefCell::default(),
            last_undo: Cell::new(None),
            undo_anyway: Cell::new(None),
            told_conflicts: RefCell::default(),
            phase: Cell::new(SessionPhase::Opening),
            has_old_login: Cell::new(false),
            needs_opening: Cell::new(false),
            buffers: Buffers::default(),
            allowed_commands: RefCell::default(),
            is_greeted: Cell::new(false),
            owes_commands: Cell::new(false),
            lacks_live_output: Cell::new(false),
            lacks_hooks: Cell::new(false),
            has_title: Cell::new(false),
        }
    }

    /// The `session_id` of its ops.
    pub fn address(&self) -> Option<String> {
        Some(self.id.to_string())
    }

    /// The params that pass this request on to its CLI.
    pub fn control_params(&self, request: &Request) -> Control {
        Control { session_id: self.address(), request: json::raw(request) }
    }

    pub fn uses_buffers(&self) -> bool {
        self.traits.borrow().uses_buffers && !self.lacks_hooks.get()
    }

    /// A daemon asks its other hosts for their own tools and hooks.
    pub fn callbacks(&self) -> Option<Vec<CallbackKind>> {
        let hook = self.uses_buffers().then_some(CallbackKind::Hook);
        Some([CallbackKind::Permission, CallbackKind::Elicitation].into_iter().chain(hook).collect())
    }

    pub fn send(&self, update: Update) {
        if self.phase.get() == SessionPhase::Open {
            self.client.update(&self.name, update);
        }
    }

    /// Sends what follows the response that opened the session.
    pub fn greet(&self) {
        self.set_greeted(true);
        self.send_commands();
        if self.client.can().notices && self.phase.get() == SessionPhase::Open {
            self.stream.borrow_mut().release_notices();
        }
    }

    pub fn set_greeted(&self, is_greeted: bool) {
        self.is_greeted.set(is_greeted);
        self.changed.notify_waiters();
    }

    pub fn take_state(&self, state: &State) {
        let before = self.work.replace(SessionActivity {
            is_busy: !matches!(state.status, Status::Idle | Status::Asleep),
            is_awake: state.status != Status::Asleep,
            has_tasks: !state.tasks.is_empty(),
            has_subagents: state.tasks.iter().any(|task| task.kind != TaskKind::Shell),
            title: state.title.clone(),
            todos: state.todos.clone().unwrap_or_default(),
        });
        if self.work.borrow().todos != before.todos {
            self.send_plan();
        }
        if let Some(title) = state.title.clone().filter(|_| state.title != before.title) {
            self.send_title(title);
        }
        self.buffers.note_work(self.work.borrow().is_busy || !state.tasks.is_empty());
        self.tools.borrow_mut().cwd = state.cwd.clone().into();
        self.change_choices(|choices| choices.follow(state));
        self.changed.notify_waiters();
    }

    pub fn send_plan(&self) {
        let entry = |todo: &Todo| {
            let status = match todo.status {
                TodoStatus::InProgress => update::AcpStatus::InProgress,
                TodoStatus::Completed => update::AcpStatus::Completed,
                TodoStatus::Pending | TodoStatus::Unknown => update::AcpStatus::Pending,
            };
            PlanEntry { content: todo.text.clone(), priority: "medium", status }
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
        if is_heard && self.phase.get() == SessionPhase::Open {
            stream.release_notices();
        }
    }

    pub async fn until(&self, holds: impl Fn() -> bool) {
        while !holds() {
            self.changed.notified().await;
        }
    }
}
