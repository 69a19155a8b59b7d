//! How sidecars, sessions and turns reach the driver. When the last handle is dropped, the sidecar ends.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot, watch};

use crate::handlers::Handlers;
use crate::timeline::Timelines;
use crate::tracker::Tracker;
use crate::wire::{OpenedHow, Raw};
use crate::{Exit, Result};

/// Ids below this are the driver's own.
const FIRST_ID: u64 = 1;

pub enum Message {
    Request(Box<Request>),
    Cancel(u64),
    Close,
}

pub struct Request {
    pub id: u64,
    pub op: String,
    pub params: Value,
    pub reply: Reply,
}

/// What becomes of a response. The driver does it before it reads any later frame.
pub enum Reply {
    Ignore,
    Result(Box<dyn FnOnce(Result<Raw>) + Send>),
    /// The result is the state of a session, which is followed from then on.
    Open(Handlers, oneshot::Sender<Result<Joined>>),
}

/// A session that the driver follows, and how one call came by it.
#[derive(Clone)]
pub struct Joined {
    pub tracker: Arc<Tracker>,
    pub how: OpenedHow,
}

#[derive(Clone)]
pub struct Handle {
    /// The one that runs the driver. A handle may be used on a thread outside it.
    pub runtime: tokio::runtime::Handle,
    pub timelines: Timelines,
    messages: mpsc::UnboundedSender<Message>,
    next_id: Arc<AtomicU64>,
    exit: watch::Receiver<Option<Exit>>,
}

impl Handle {
    pub fn new(
        messages: mpsc::UnboundedSender<Message>,
        exit: watch::Receiver<Option<Exit>>,
        timelines: Timelines,
    ) -> Self {
        Self {
            runtime: tokio::runtime::Handle::current(),
            timelines,
            messages,
            next_id: Arc::new(FIRST_ID.into()),
            exit,
        }
    }

    pub fn send(&self, op: &str, params: Value, reply: Reply) -> u64 {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        self.tell(Message::Request(Request { id, op: op.into(), params, reply }.into()));
        id
    }

    pub async fn request(&self, op: &str, params: Value) -> Result<Raw> {
        let (reply, outcome) = oneshot::channel();
        self.ask(op, params, Reply::Result(Box::new(|result| drop(reply.send(result)))), outcome).await
    }

    pub async fn open(&self, op: &str, params: Value, handlers: Handlers) -> Result<Joined> {
        let (reply, outcome) = oneshot::channel();
        self.ask(op, params, Reply::Open(handlers, reply), outcome).await
    }

    /// Sends a request if the guard is dropped before it is disarmed.
    pub fn on_drop(&self, op: &'static str, params: Value) -> Guard<impl FnOnce() + use<>> {
        let handle = self.clone();
        Guard(Some(move || _ = handle.send(op, params, Reply::Ignore)))
    }

    pub fn tell(&self, message: Message) {
        // If the driver is gone, those who wait learn of it from `ended`.
        let _ = self.messages.send(message);
    }

    pub async fn ended(&self) -> Exit {
        let exit = self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|exit| exit.clone());
        exit.unwrap_or_else(|| Exit::because("was left behind by the runtime that spawned it"))
    }

    async fn ask<T>(&self, op: &str, params: Value, reply: Reply, outcome: oneshot::Receiver<Result<T>>) -> Result<T> {
        let id = self.send(op, params, reply);
        let cancel = Guard(Some(|| self.tell(Message::Cancel(id))));
        let outcome = outcome.await;
        cancel.disarm();
        match outcome {
            Ok(outcome) => outcome,
            Err(_) => Err(self.ended().await.into()),
        }
    }
}

/// Undoes what a future began, if that future is dropped before its end.
pub struct Guard<Undo: FnOnce()>(Option<Undo>);

impl<Undo: FnOnce()> Guard<Undo> {
    pub fn disarm(mut self) {
        self.0 = None;
    }
}

impl<Undo: FnOnce()> Drop for Guard<Undo> {
    fn drop(&mut self) {
        if let Some(undo) = self.0.take() {
            undo();
        }
    }
}

pub fn request_frame(id: u64, op: &str, params: &Value) -> Value {
    json!({ "kind": "request", "id": id, "op": op, "params": params })
}
