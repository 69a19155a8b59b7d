//! The editor at the other end: what it can do, and the way to write to it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::rpc;
use super::update::Update;
use crate::transport::{Batch, Outbox};

/// A long replay waits for the client whenever this much is unread.
const MAX_BACKLOG_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
pub struct Capabilities {
    pub terminal_login: bool,
    /// The older form of terminal login, in which the agent names the whole command.
    pub terminal_login_command: bool,
    pub gateway_login: bool,
    /// The member of `_meta` in which it takes a command's output, if it can show a terminal.
    pub terminal_output: Option<&'static str>,
    pub forms: bool,
    pub urls: bool,
    pub notices: bool,
    pub compaction: bool,
    pub subagent_text: bool,
    pub subagent_sessions: bool,
    pub markdown_plans: bool,
    pub boolean_options: bool,
    /// Its `fs/*` methods read and write the editor's buffers, and a write is saved and offered for review.
    pub buffers: bool,
    /// It shows each option of an approval with its label. Others may bind one key to each kind.
    pub shows_all_options: bool,
}

impl Capabilities {
    /// One that is ill-typed counts as absent. What no capability tells goes by the client's name, and only for one that
    /// was run: CodeCompanion declares `fs` too, but reads the disk, and its write would erase unsaved text.
    pub fn read(declared: &Value, name: &str) -> Self {
        let is_zed = name == "zed";
        let has = |path: &str| declared.pointer(path).is_some_and(|value| value.is_object() || *value == true);
        Self {
            terminal_login: has("/auth/terminal"),
            terminal_login_command: has("/_meta/terminal-auth"),
            gateway_login: has("/auth/_meta/gateway"),
            terminal_output: ["terminal_output_delta", "terminal_output"]
                .into_iter()
                .find(|name| has(&format!("/_meta/{name}"))),
            forms: has("/elicitation/form"),
            urls: has("/elicitation/url"),
            notices: has("/session/notices"),
            compaction: has("/session/compaction"),
            subagent_text: has("/_meta/subagent-transcript"),
            subagent_sessions: has("/subagents"),
            markdown_plans: has("/plan"),
            boolean_options: has("/session/configOptions/boolean"),
            buffers: is_zed && has("/fs/readTextFile") && has("/fs/writeTextFile"),
            shows_all_options: is_zed,
        }
    }
}

#[derive(Serialize)]
struct OutgoingCall<'a, Id, T> {
    jsonrpc: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<Id>,
    method: &'a str,
    params: T,
}

#[derive(Serialize)]
struct OutgoingResponse<'a> {
    jsonrpc: &'static str,
    id: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<rpc::RpcError>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SessionUpdate<'a> {
    session_id: &'a str,
    update: Update,
}

pub struct Client {
    capabilities: Cell<Capabilities>,
    batch: RefCell<Batch>,
    outbox: Rc<Outbox>,
    last_id: Cell<u64>,
    waiting: RefCell<HashMap<u64, oneshot::Sender<Option<Value>>>>,
}

/// A request that is withdrawn unless it has been answered.
struct AwaitedCall<'a> {
    client: &'a Client,
    id: u64,
}

impl Drop for AwaitedCall<'_> {
    fn drop(&mut self) {
        if self.client.waiting.borrow_mut().remove(&self.id).is_some() {
            self.client.withdraw(self.id);
        }
    }
}

impl Client {
    pub fn new(outbox: Rc<Outbox>) -> Self {
        Self {
            capabilities: Cell::default(),
            batch: RefCell::default(),
            outbox,
            last_id: Cell::new(0),
            waiting: RefCell::default(),
        }
    }

    pub fn can(&self) -> Capabilities {
        self.capabilities.get()
    }

    pub fn declare(&self, capabilities: Capabilities) {
        self.capabilities.set(capabilities);
    }

    pub fn respond(&self, id: &RawValue, outcome: rpc::Result<Value>) {
        let (result, error) = match outcome {
            Ok(result) => (Some(result), None),
            Err(error) => (None, Some(error)),
        };
        self.batch.borrow_mut().push(&OutgoingResponse { jsonrpc: "2.0", id, result, error });
    }

    pub fn request(&self, id: impl Serialize, method: &str, params: impl Serialize) {
        self.batch.borrow_mut().push(&OutgoingCall { jsonrpc: "2.0", id: Some(id), method, params });
    }

    /// Gives the result, or `None` for an error. To drop the future withdraws the request.
    pub async fn call(&self, method: &str, params: impl Serialize) -> Option<Value> {
        let (id, (sender, answer)) = (self.last_id.get() + 1, oneshot::channel());
        self.last_id.set(id);
        self.waiting.borrow_mut().insert(id, sender);
        let _open = AwaitedCall { client: self, id };
        self.request(id, method, params);
        answer.await.ok().flatten()
    }

    pub fn take_answer(&self, id: &RawValue, outcome: Result<&str, String>) {
        let id = id.get().trim_matches('"').parse().ok();
        if let Some(sender) = id.and_then(|id| self.waiting.borrow_mut().remove(&id)) {
            sender.send(outcome.ok().and_then(|result| serde_json::from_str(result).ok())).ok();
        }
    }

    pub fn withdraw(&self, id: impl Serialize) {
        self.notify("$/cancel_request", json!({ "requestId": id }));
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.batch.borrow_mut().push(&OutgoingCall { jsonrpc: "2.0", id: None::<()>, method, params });
    }

    pub fn update(&self, session_id: &str, update: Update) {
        self.notify("session/update", SessionUpdate { session_id, update });
    }

    pub fn flush(&self) {
        self.outbox.send(self.batch.borrow_mut().take());
    }

    pub async fn catch_up(&self) {
        self.flush();
        self.outbox.backlog_at_most(MAX_BACKLOG_BYTES).await;
    }
}
