//! One connection's state, and the table of its methods.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;
use uuid::Uuid;

use super::Flags;
use super::asks::Ask;
use super::client::Client;
use super::engine::Engine;
use super::opening::Opening;
use super::rpc::{Error, Result, params};
use super::session::Session;
use crate::claude::launch::gateway::Gateway;
use crate::json::Raw;
use crate::runtime::{Recipient, Runtime};
use crate::store::Store;
use crate::wire::frame::Frame;

const MAX_OPEN_CALLS: usize = 4096;
const MAX_OPEN_BYTES: usize = 256 << 20;
/// A client learns of a session from the response, often on another task, and drops the updates that come before.
const GREETING_DELAY: Duration = Duration::from_millis(20);

pub struct Agent {
    pub client: Rc<Client>,
    pub engine: Engine,
    pub flags: Flags,
    pub sessions: RefCell<HashMap<Uuid, Rc<Session>>>,
    /// The open requests to the client.
    pub asks: RefCell<HashMap<u64, Ask>>,
    pub gateway: RefCell<Option<Gateway>>,
    /// Trusted from the editor. Claude Code keeps that too, but never for the home folder.
    pub trusted_folders: RefCell<HashSet<PathBuf>>,
    open_calls: Cell<usize>,
    open_bytes: Cell<usize>,
    answered: Notify,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionParams {
    pub session_id: String,
}

struct Listener(Weak<Agent>);

impl Recipient for Listener {
    fn deliver(&self, frame: Frame) {
        let Some(agent) = self.0.upgrade() else { return };
        match frame {
            Frame::Response { id, outcome } => agent.engine.complete(&id, outcome),
            Frame::Event(event) => agent.take_event(event),
            Frame::Request { id, request } => agent.ask(id, request),
        }
    }

    fn flush(&self) {
        if let Some(agent) = self.0.upgrade() {
            agent.client.flush();
        }
    }
}

impl Agent {
    pub fn connect(runtime: Rc<Runtime>, flags: Flags) -> Rc<Self> {
        Rc::new_cyclic(|agent| {
            let connection = runtime.connect(Rc::new(Listener(agent.clone())));
            Self {
                client: Rc::new(Client::new(runtime.outbox().clone())),
                engine: Engine::new(runtime, connection, flags.is_recorded),
                flags,
                sessions: RefCell::default(),
                asks: RefCell::default(),
                gateway: RefCell::default(),
                trusted_folders: RefCell::default(),
                open_calls: Cell::new(0),
                open_bytes: Cell::new(0),
                answered: Notify::new(),
            }
        })
    }

    /// Serves one request or notification to its end.
    pub async fn serve(self: Rc<Self>, id: Option<Raw>, method: String, text: String) {
        self.open_calls.set(self.open_calls.get() + 1);
        self.open_bytes.set(self.open_bytes.get() + text.len());
        let is_full = self.open_calls.get() > MAX_OPEN_CALLS || self.open_bytes.get() > MAX_OPEN_BYTES;
        let mut opened = None;
        let outcome = match Opening::of(&method) {
            // A cancel is a notification, and is what makes room.
            _ if is_full && id.is_some() => {
                Err(Error::failed("4,096 requests or 256 MiB of them are open; wait for their responses"))
            }
            Some(opening) => self.open(opening, &text).await.map(|session| opened.insert(session).describe(opening)),
            None => self.dispatch(id.as_ref(), &method, &text).await,
        };
        if let Err(error) = &outcome {
            tracing::info!("{} failed: {}", crate::json::prefix(&method, 100), error.message);
        }
        if let Some(id) = id {
            self.client.respond(&id, outcome);
        }
        self.open_calls.set(self.open_calls.get() - 1);
        self.open_bytes.set(self.open_bytes.get() - text.len());
        self.answered.notify_waiters();
        if let Some(session) = opened {
            tokio::time::sleep(GREETING_DELAY).await;
            session.greet();
            self.offer_logins(&session).await;
        }
    }

    async fn dispatch(self: &Rc<Self>, id: Option<&Raw>, method: &str, text: &str) -> Result<Value> {
        match method {
            "initialize" => return Ok(self.initialize(params(text)?)),
            "session/list" => return self.list(params(text)?).await,
            "session/prompt" => return self.prompt(id, params(text)?).await,
            "_session/steering" => return self.steer(params(text)?).await,
            "session/set_config_option" => return self.set_config_option(params(text)?).await,
            "session/set_title" => return self.set_title(params(text)?).await,
            "providers/list" => return Ok(self.list_providers()),
            "providers/set" => self.set_provider(params(text)?)?,
            "providers/disable" => self.disable_provider(params(text)?),
            "authenticate" => self.authenticate(params(text)?)?,
            "logout" => self.log_out().await?,
            "session/close" => self.close(params(text)?).await?,
            "session/delete" => self.delete(params(text)?).await?,
            "session/set_mode" => self.set_mode(params(text)?).await?,
            "session/cancel" => self.cancel(&*self.session(&params::<SessionParams>(text)?.session_id)?).await,
            "$/cancel_request" => self.cancel_request(params(text)?).await,
            _ => return Err(Error::unknown_method(method)),
        }
        Ok(json!({}))
    }

    pub async fn all_answered(&self) {
        while self.open_calls.get() > 0 {
            self.answered.notified().await;
        }
    }

    pub fn session(&self, id: &str) -> Result<Rc<Session>> {
        self.sessions.borrow().get(&self.resolve(id)?).cloned().ok_or_else(|| Error::unknown_session(id))
    }

    /// A client may have kept the id of a later transcript, which an earlier release listed as a session.
    pub fn resolve(&self, name: &str) -> Result<Uuid> {
        let id = session_id(name)?;
        let is_open = self.sessions.borrow().contains_key(&id);
        Ok(if is_open { id } else { Store::new(&self.engine.runtime.launcher().env).resolve(id).0 })
    }

    pub fn route(&self, id: Uuid) -> Option<Rc<Session>> {
        self.sessions.borrow().get(&id).cloned()
    }
}

pub fn session_id(id: &str) -> Result<Uuid> {
    id.parse().map_err(|_| Error::unknown_session(id))
}
