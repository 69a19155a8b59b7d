//! Hands each message of the client, and each frame of the engine, to the code that serves it.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::AcpFlags;
use super::account::Account;
use super::agent::{Agent, SessionParams};
use super::client::Client;
use super::engine::{Engine, Listener};
use super::requests::opening::OpeningMethod;
use super::rpc::{Result, RpcError, params};
use crate::json::Raw;
use crate::runtime::Runtime;
use crate::wire::events::Event;
use crate::wire::ops::Response;
use crate::wire::requests::Request;

pub const MAX_OPEN_CALLS: usize = 4096;
pub const MAX_OPEN_BYTES: usize = 256 << 20;
/// A client learns of a session from the response, often on another task, and drops the updates that come before.
pub const GREETING_DELAY: Duration = Duration::from_millis(20);
/// A client that is busy with a long replay misses the commands that come right behind it.
pub const SECOND_GREETING_DELAY: Duration = Duration::from_millis(1500);

impl Listener for Agent {
    fn see_response(&self, response: &Response) {
        if let Response::Read(details) = response {
            self.route(details.state.session_id).inspect(|session| session.take_state(&details.state));
        }
    }

    fn take_event(&self, event: Event) {
        match &event {
            Event::RequestCancelled(request) => return self.withdraw(request.id),
            Event::QuotaUpdated(updated) => return self.account.take_quota(&updated.quota, &self.client),
            _ => {}
        }
        let Some(session) = event.session_id().and_then(|id| self.route(id)) else { return };
        match event {
            Event::ItemUpdated(_) | Event::ItemDelta(_) | Event::ItemRemoved(_) => session.take_item_event(event),
            Event::SessionReady(state) | Event::SessionUpdated(state) => session.take_state(&state),
            Event::SessionClosed(_) => session.lose_cli(),
            Event::UsageUpdated(usage) => session.send_usage(&usage),
            Event::CommandsUpdated(updated) => {
                session.take_commands(&updated.commands);
                session.send_commands();
            }
            Event::McpUpdated(updated) => session.take_server(&updated.server),
            Event::Notice(notice) => session.take_notice(&notice),
            Event::TurnStarted(turn) => session.begin_turn(turn.turn_id),
            Event::WorkCompleted(work) => session.end_work(&work),
            Event::CliRaw(raw) => session.forward(&raw.frame),
            _ => {}
        }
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
    pub fn connect(runtime: Rc<Runtime>, flags: AcpFlags) -> Rc<Self> {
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

    /// Serves one request or notification to its end.
    pub async fn serve(self: Rc<Self>, id: Option<Raw>, method: String, text: String) {
        self.open_calls.set(self.open_calls.get() + 1);
        self.open_bytes.set(self.open_bytes.get() + text.len());
        let is_full = self.open_calls.get() > MAX_OPEN_CALLS || self.open_bytes.get() > MAX_OPEN_BYTES;
        let mut opened = None;
        let outcome = match OpeningMethod::of(&method) {
            // A cancel is a notification, and is what makes room.
            _ if is_full && id.is_some() => {
                Err(RpcError::failed("4,096 requests or 256 MiB of them are open; wait for their responses"))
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
            _ => return Err(RpcError::unknown_method(method)),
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
}
