//! One connection's state, and the table of its methods.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::future::poll_fn;
use std::path::PathBuf;
use std::rc::{Rc, Weak};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::task::{spawn_local, unconstrained};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::Flags;
use super::client::Client;
use super::engine::{Engine, Listener};
use super::requests::account::Account;
use super::requests::opening::Opening;
use super::rpc::{Error, Result, params};
use super::session::Session;
use crate::claude::launch::gateway::Gateway;
use crate::json::Raw;
use crate::runtime::Runtime;
use crate::store::Store;
use crate::wire::events::Event;
use crate::wire::ops::Response;
use crate::wire::requests::Request;

const MAX_OPEN_CALLS: usize = 4096;
const MAX_OPEN_BYTES: usize = 256 << 20;
/// A client learns of a session from the response, often on another task, and drops the updates that come before.
const GREETING_DELAY: Duration = Duration::from_millis(20);
/// A client that is busy with a long replay misses the commands that come right behind it.
const SECOND_GREETING_DELAY: Duration = Duration::from_millis(1500);

pub struct Agent {
    pub client: Rc<Client>,
    pub engine: Engine,
    pub flags: Flags,
    pub sessions: RefCell<HashMap<Uuid, Rc<Session>>>,
    /// What withdraws each of the engine's open requests.
    pub asks: RefCell<HashMap<u64, CancellationToken>>,
    pub account: Account,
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

impl Listener for Agent {
    fn see_response(&self, response: &Response) {
        if let Response::Read(details) = response {
            self.route(details.state.session_id).inspect(|session| session.take_state(&details.state));
        }
    }

    fn take_event(&self, event: Event) {
        self.show_event(event);
    }

    fn take_request(self: Rc<Self>, id: u64, request: Request) {
        self.ask(id, request);
    }

    fn lose_sessions(&self, why: &str) {
        self.asks.take().values().for_each(CancellationToken::cancel);
        for session in self.sessions.borrow().values() {
            session.tools.borrow_mut().abandon_all();
            session.shown.borrow_mut().is_followed = false;
            session.abandon_prompts(why);
            session.lose_cli();
        }
    }

    fn flush(&self) {
        self.client.flush();
    }
}

impl Agent {
    pub fn connect(runtime: Rc<Runtime>, flags: Flags) -> Rc<Self> {
        Rc::new_cyclic(|agent| {
            let listener: Weak<Self> = agent.clone();
            Self {
                client: Rc::new(Client::new(runtime.outbox().clone())),
                engine: Engine::new(runtime, listener, flags.is_recorded, flags.daemon.clone()),
                flags,
                sessions: RefCell::default(),
                asks: RefCell::default(),
                account: Account::default(),
                gateway: RefCell::default(),
                trusted_folders: RefCell::default(),
                open_calls: Cell::new(0),
                open_bytes: Cell::new(0),
                answered: Notify::new(),
            }
        })
    }

    /// Sends what the work has caused whenever it waits.
    pub fn flushing<W: Future<Output = ()>>(&self, work: W) -> impl Future<Output = ()> + Unpin + use<W> {
        let (runtime, mut work) = (self.engine.runtime.clone(), Box::pin(unconstrained(work)));
        poll_fn(move |context| {
            let progress = work.as_mut().poll(context);
            runtime.flush();
            progress
        })
    }

    pub fn spawn(&self, work: impl Future<Output = ()> + 'static) {
        spawn_local(self.flushing(work));
    }

    pub fn store(&self) -> Store {
        Store::new(&self.engine.runtime.launcher().env)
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
            let greet_again = async {
                if method == "session/load" {
                    session.owes_commands.set(true);
                    tokio::time::sleep(SECOND_GREETING_DELAY).await;
                    session.send_commands();
                }
            };
            tokio::join!(self.offer_logins(&session), greet_again);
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
            "auth/status" => return Ok(json!(self.auth_status().await)),
            "quota/status" => return Ok(json!(*self.account.quota.borrow())),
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
        if ["authenticate", "logout"].contains(&method) {
            self.check_login();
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
        Ok(if is_open { id } else { self.store().resolve(id).0 })
    }

    pub fn route(&self, id: Uuid) -> Option<Rc<Session>> {
        self.sessions.borrow().get(&id).cloned()
    }
}

pub fn session_id(id: &str) -> Result<Uuid> {
    id.parse().map_err(|_| Error::unknown_session(id))
}
