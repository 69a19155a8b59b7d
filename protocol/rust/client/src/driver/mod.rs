//! The task that owns the link. It sends the host's requests, and gives each frame to whatever waits for it.

mod reattach;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};
use uuid::Uuid;

use crate::callbacks::{Callbacks, Reporter};
use crate::handle::{Handle, Joined, Message, Reply, Request, request_frame};
use crate::handlers::Handlers;
use crate::link::{Command, Frame, Link, read};
use crate::timeline::Timelines;
use crate::tracker::Tracker;
use crate::wire::{Greeting, Opened, OpenedHow, PROTOCOL, Raw, State};
use crate::{Error, Event, Exit, Result};
use reattach::{Daemon, Place};

/// The id of the driver's own requests, of which one is open at a time.
const OWN_ID: u64 = 0;

pub type EventObserver = Arc<dyn Fn(&Event) + Send + Sync>;

struct Driver {
    link: Link,
    open: BTreeMap<u64, Request>,
    sessions: HashMap<Uuid, (Arc<Tracker>, Place)>,
    timelines: Timelines,
    callbacks: Callbacks,
    reporter: Reporter,
    on_event: Option<EventObserver>,
    /// Present while a lost link is to be made anew.
    daemon: Option<Daemon>,
    receipts_seen: u64,
}

/// Starts a sidecar, greets it, and leaves it to a task.
pub async fn start(
    command: Command,
    is_daemon: bool,
    reporter: Reporter,
    on_event: Option<EventObserver>,
) -> Result<(Handle, Greeting)> {
    let mut hello = json!({ "protocol": PROTOCOL, "client": "claude-sidecar for Rust" });
    if is_daemon {
        // By it, the daemon knows this host again on a later link.
        hello["host_id"] = json!(Uuid::new_v4());
        hello["open_ids"] = json!([]);
    }
    let mut driver = Driver {
        link: Link::spawn(&command)?,
        open: BTreeMap::new(),
        sessions: HashMap::new(),
        timelines: Timelines::default(),
        callbacks: Callbacks::new(reporter.clone()),
        reporter,
        on_event,
        daemon: None,
        receipts_seen: 0,
    };
    let greeting = driver.ask("hello", &hello).await?;
    if is_daemon {
        driver.daemon = Some(Daemon::new(command, hello, &greeting)?);
    }
    let (messages, inbox) = mpsc::unbounded_channel();
    let (ended, exit) = watch::channel(None);
    let handle = Handle::new(messages, exit, driver.timelines.clone());
    tokio::spawn(async move { ended.send_replace(Some(driver.run(inbox).await)) });
    Ok((handle, read("hello", &greeting)?))
}

impl Driver {
    async fn run(mut self, mut inbox: mpsc::UnboundedReceiver<Message>) -> Exit {
        let mut is_closing = false;
        let exit = loop {
            tokio::select! {
                message = inbox.recv(), if !is_closing => match message {
                    Some(Message::Request(request)) => self.send(*request),
                    Some(Message::Cancel(id)) => self.cancel(id),
                    Some(Message::Close) | None => {
                        is_closing = true;
                        self.daemon = None;
                        self.link.close();
                    }
                },
                Some(response) = self.callbacks.next_response() => self.link.send(&response),
                frame = self.link.next() => match frame {
                    Ok(frame) => self.receive(frame),
                    Err(exit) => {
                        if !self.reattach(&exit, &mut inbox).await {
                            break exit;
                        }
                        self.timelines.read_again();
                    }
                },
            }
        };
        for (tracker, _) in self.sessions.values() {
            tracker.end(Some(exit.clone().into()));
        }
        self.timelines.end(&exit.clone().into());
        exit
    }

    fn send(&mut self, mut request: Request) {
        if let Reply::Open(handlers, _) = &mut request.reply
            && self.daemon.is_some()
            && request.params["watch"] != true
        {
            let named = request.params["session_id"].as_str().and_then(|id| id.parse().ok());
            let held = named.and_then(|id| self.sessions.get(&id)).filter(|_| request.op == "session.open");
            if let Some((tracker, _)) = held {
                let given = std::mem::replace(handlers, tracker.handlers().clone());
                handlers.replace(given, &request.params);
            }
            handlers.declare(&mut request.params);
        }
        self.link.send(&request_frame(request.id, &request.op, &request.params));
        self.open.insert(request.id, request);
    }

    fn cancel(&self, id: u64) {
        if self.open.contains_key(&id) {
            self.link.send(&request_frame(OWN_ID, "request.cancel", &json!({ "id": id })));
        }
    }

    /// Makes a request of the driver's own on a new link, and handles all frames that come before its response.
    async fn ask(&mut self, op: &str, params: &Value) -> Result<Raw> {
        self.link.send(&request_frame(OWN_ID, op, params));
        loop {
            let frame = self.link.next().await?;
            if frame.kind == "response" && frame.id == Some(OWN_ID) {
                return frame.into_outcome();
            }
            self.receive(frame);
        }
    }

    fn receive(&mut self, frame: Frame) {
        match (&*frame.kind, frame.id) {
            ("event", _) => {
                self.receipts_seen += u64::from(frame.op == "peer.receipt");
                self.deliver(&frame);
            }
            ("request", Some(id)) => {
                let session = frame.ids().session_id.and_then(|id| self.sessions.get(&id));
                let handlers = session.map(|(tracker, _)| tracker.handlers().clone()).unwrap_or_default();
                if let Some(response) = self.callbacks.begin(id, frame, handlers) {
                    self.link.send(response);
                }
            }
            ("response", Some(id)) => {
                let Some(request) = self.open.remove(&id) else { return };
                self.settle(request, frame.into_outcome());
            }
            _ => {}
        }
    }

    fn settle(&mut self, Request { op, params, reply, .. }: Request, outcome: Result<Raw>) {
        if op == "session.detach"
            && outcome.is_ok()
            && let Some(id) = params["session_id"].as_str().and_then(|id| id.parse().ok())
        {
            self.forget(id, Some(Error::Closed));
        }
        match reply {
            Reply::Ignore => {}
            Reply::Result(reply) => reply(outcome),
            Reply::Open(handlers, reply) => {
                let followed = self.sessions.len();
                let joined = outcome.and_then(|result| self.follow(&op, &params, &result, handlers));
                // The host gave up too late for a cancel, and has no handle with which to close the session.
                if let Err(Ok(Joined { tracker, how })) = reply.send(joined)
                    && (op != "session.open" || self.sessions.len() > followed)
                {
                    let undo = if how == OpenedHow::Attached { "session.detach" } else { "session.close" };
                    self.link.send(&request_frame(OWN_ID, undo, &json!({ "session_id": tracker.id })));
                    self.forget(tracker.id, None);
                }
            }
        }
    }

    fn follow(&mut self, op: &str, params: &Value, result: &Raw, handlers: Handlers) -> Result<Joined> {
        let state: State = read(op, result)?;
        let how = match op {
            "session.start" => OpenedHow::Started,
            "session.resume" => OpenedHow::Resumed,
            "session.attach" => OpenedHow::Attached,
            _ => read::<Opened>(op, result)?.how,
        };
        if let ("session.open", OpenedHow::Attached, Some((held, _))) = (op, how, self.sessions.get(&state.session_id))
        {
            held.open_again(state, handlers, params);
            return Ok(Joined { tracker: held.clone(), how });
        }
        let place = Place::after(params, &read(op, result)?);
        let tracker = Arc::new(Tracker::new(state, handlers, params));
        if let Some((earlier, _)) = self.sessions.insert(tracker.id, (tracker.clone(), place)) {
            earlier.end(Some(Error::Closed));
        }
        Ok(Joined { tracker, how })
    }

    fn forget(&mut self, session_id: Uuid, error: Option<Error>) {
        self.callbacks.keep_only(session_id, &[]);
        if let Some((tracker, _)) = self.sessions.remove(&session_id) {
            tracker.end(error);
        }
    }

    fn deliver(&mut self, frame: &Frame) {
        let ids = frame.ids();
        let read = Event::read(&frame.op, frame.params());
        let event = read.clone().unwrap_or_else(|_| Event::unknown(&frame.op, frame.params()));
        self.callbacks.note(&event, &ids);
        self.timelines.deliver(&event);
        let mut session = ids.session_id.and_then(|id| self.sessions.get_mut(&id));
        // Observers come first, so that whoever awaits a turn finds that they have seen all of it.
        let own = session.as_ref().and_then(|(tracker, _)| tracker.handlers().on_event.clone());
        for observe in self.on_event.iter().chain(&own) {
            self.reporter.observe(&frame.op, || observe(&event));
        }
        let Some((tracker, place)) = &mut session else { return };
        place.after_seq = ids.seq.or(place.after_seq);
        tracker.deliver(&event, ids.turn_id);
        let session_id = tracker.id;
        match (&*frame.op, read) {
            ("session.closed", _) => self.forget(session_id, None),
            // Whoever waits for these would wait for ever.
            ("turn.completed" | "work.completed" | "session.updated", Err(error)) => {
                self.forget(session_id, Some(error))
            }
            _ => {}
        }
    }
}
