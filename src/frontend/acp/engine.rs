//! The sessions' side: typed requests, each as a future. They go to this process's runtime, or else to a daemon.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::rc::{Rc, Weak};

use serde::Serialize;
use tokio::sync::oneshot;
use tokio::task::spawn_local;
use uuid::Uuid;

use super::relay::{Relay, RelayOutput};
use crate::hub::{ConnectionId, Outcome};
use crate::json::{self, Fields};
use crate::runtime::{Recipient, Runtime};
use crate::transport::lines::Line;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::Event;
use crate::wire::frame::{Frame, PROTOCOL, RequestId};
use crate::wire::ops::{Call, Op, Response, call};
use crate::wire::process::{Cancel, Hello};
use crate::wire::requests::Request;
use crate::wire::session::Target;

/// Who is told what the sessions send.
pub trait Listener {
    /// Called for each response in its order among the events. The task that awaits the response gets it only later.
    fn see_response(&self, response: &Response);
    fn take_event(&self, event: Event);
    fn take_request(self: Rc<Self>, id: u64, request: Request);
    /// The daemon is gone, and its sessions with it. The next call starts another.
    fn lose_sessions(&self, why: &str);
    fn flush(&self);
}

pub struct Engine {
    /// With a daemon this runtime runs no session. It only serves stdio and knows the environment.
    pub runtime: Rc<Runtime>,
    connection: ConnectionId,
    is_recorded: bool,
    /// The flags with which a relay reaches the daemon.
    daemon: Option<Vec<OsString>>,
    inbox: Rc<EngineInbox>,
}

struct EngineInbox {
    listener: Weak<dyn Listener>,
    last_id: Cell<u64>,
    /// Each with the name of its op.
    waiting: RefCell<HashMap<RequestId, (&'static str, oneshot::Sender<Outcome>)>>,
    relay: RefCell<Option<Relay>>,
    daemon_pid: Cell<Option<u32>>,
}

impl Engine {
    pub fn new(
        runtime: Rc<Runtime>,
        listener: Weak<dyn Listener>,
        is_recorded: bool,
        daemon: Option<Vec<OsString>>,
    ) -> Self {
        let inbox = Rc::new(EngineInbox {
            listener,
            last_id: Cell::new(0),
            waiting: RefCell::default(),
            relay: RefCell::default(),
            daemon_pid: Cell::new(None),
        });
        Self { connection: runtime.connect(inbox.clone()), runtime, is_recorded, daemon, inbox }
    }

    pub fn is_in_daemon(&self) -> bool {
        self.daemon.is_some()
    }

    /// The process that runs the sessions.
    pub fn pid(&self) -> u32 {
        self.inbox.daemon_pid.get().unwrap_or_else(std::process::id)
    }

    /// The request is made now, not when the future is first polled, so requests keep the order of the calls.
    pub fn call<C: Call>(&self, params: C::Params) -> impl Future<Output = Result<C::Result, Refusal>> + use<C> {
        let outcome = self.request(C::op(params));
        async {
            let result = outcome.await.ok().transpose()?.and_then(|response| C::result(*response));
            result.ok_or_else(|| Refusal::new(ErrorCode::Internal, "a request got no response of its own"))
        }
    }

    fn request(&self, op: Op) -> oneshot::Receiver<Outcome> {
        let connected = self.connect();
        self.inbox.last_id.set(self.inbox.last_id.get() + 1);
        let (id, (sender, outcome)) = (self.last_request(), oneshot::channel());
        self.inbox.waiting.borrow_mut().insert(id.clone(), (op.name(), sender));
        let frame = || format!(r#"{{"kind":"request","id":{id},"op":"{}","params":{}}}"#, op.name(), json::raw(&op));
        match connected {
            Err(error) => self.inbox.refuse_all(&format!("the daemon can't be reached: {error}")),
            Ok(()) if self.is_in_daemon() => self.inbox.send(frame()),
            Ok(()) => {
                self.record(frame);
                self.runtime.request(self.connection, id, op);
            }
        }
        outcome
    }

    fn connect(&self) -> std::io::Result<()> {
        if let Some(flags) = self.daemon.as_ref().filter(|_| self.inbox.relay.borrow().is_none()) {
            let (relay, output) = Relay::start(flags)?;
            self.inbox.relay.replace(Some(relay));
            spawn_local(self.inbox.clone().read(output, self.runtime.clone()));
            let (protocol, client) = (PROTOCOL.into(), Some("acp".into()));
            // A refusal ends the relay, which then says why on stderr.
            self.request(Op::Hello(Hello { protocol, client, host_id: None, open_ids: None, receipts_seen: None }));
        }
        Ok(())
    }

    pub fn last_request(&self) -> RequestId {
        self.inbox.last_id.get().into()
    }

    pub async fn cancel(&self, id: RequestId) {
        self.call::<call::Cancel>(Cancel { id }).await.ok();
    }

    pub fn answer(&self, id: u64, result: &impl Serialize) {
        let result = json::raw(result);
        let frame = || format!(r#"{{"kind":"response","id":{id},"result":{result}}}"#);
        if self.is_in_daemon() {
            return self.inbox.send(frame());
        }
        self.record(frame);
        self.runtime.answer(&id.into(), Ok(result.get()));
    }

    /// A recording holds the frames that a native host would have sent, so it is masked and replayed like any other.
    fn record(&self, frame: impl FnOnce() -> String) {
        if self.is_recorded {
            self.runtime.record_host_line(&Line::Whole(frame().as_str().into()));
        }
    }
}

impl Recipient for EngineInbox {
    fn deliver(&self, frame: Frame) {
        let Some(listener) = self.listener.upgrade() else { return };
        match frame {
            Frame::Response { id, outcome } => {
                if let Ok(Response::Hello(greeting)) = outcome.as_deref() {
                    self.daemon_pid.set(greeting.daemon.as_ref().map(|daemon| daemon.pid));
                }
                outcome.iter().for_each(|response| listener.see_response(response));
                if let Some((_, sender)) = self.waiting.borrow_mut().remove(&id) {
                    sender.send(outcome).ok();
                }
            }
            Frame::Event(event) => listener.take_event(event),
            Frame::Request { id, request } => listener.take_request(id, request),
        }
    }

    fn flush(&self) {
        self.listener.upgrade().inspect(|listener| listener.flush());
    }
}

impl EngineInbox {
    fn send(&self, frame: String) {
        self.relay.borrow().as_ref().inspect(|relay| relay.send(frame));
    }

    async fn read(self: Rc<Self>, mut output: RelayOutput, runtime: Rc<Runtime>) {
        while let Some(line) = output.next_line().await {
            self.decode(&line).into_iter().for_each(|frame| self.deliver(frame));
            if !output.has_more() {
                runtime.flush();
            }
        }
        let why = output.last_words().await;
        self.relay.take();
        self.listener.upgrade().inspect(|listener| listener.lose_sessions(&why));
        self.refuse_all(&why);
        runtime.flush();
    }

    fn refuse_all(&self, why: &str) {
        for (_, sender) in self.waiting.take().into_values() {
            sender.send(Err(Refusal::new(ErrorCode::Internal, why))).ok();
        }
    }

    /// The daemon may be of a later release, so what is not known here is skipped.
    fn decode(&self, line: &str) -> Option<Frame> {
        let frame = Fields::parse(line).ok()?;
        let (op, params) = (frame.string("op"), frame.raw("params").map(|params| params.get()));
        match &*frame.text("kind")? {
            "event" => Some(Frame::Event(Event::read(&op, params?)?.ok()?)),
            "request" => Some(Frame::Request { id: frame.get("id")?, request: Request::read(&op, params?)?.ok()? }),
            _ => {
                let id: RequestId = frame.get("id")?;
                let op = self.waiting.borrow().get(&id)?.0;
                let result = frame.raw("result").and_then(|result| Response::read(op, result.get())?.ok());
                let unreadable = || Refusal::new(ErrorCode::Internal, "the daemon is of another release; stop it");
                let outcome = result.map(Box::new).ok_or_else(|| frame.get("error").unwrap_or_else(unreadable));
                Some(Frame::Response { id, outcome })
            }
        }
    }
}

pub fn target(id: Uuid) -> Target {
    Target { session_id: Some(id.to_string()) }
}
