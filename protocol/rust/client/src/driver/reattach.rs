//! Making a lost link to a daemon anew, so that the host sees no gap.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};
use uuid::Uuid;

use super::Driver;
use crate::handle::{Message, Request};
use crate::link::{Command, Link, read};
use crate::wire::{OpenedHow, Raw, raw};
use crate::{Error, Exit, Result};

/// The exit code after `daemon stop`.
const DAEMON_STOPPED: i32 = 4;
const RETRY_TIME: Duration = Duration::from_secs(300);
const HELLO_TIME: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Daemon {
    command: Command,
    hello: Value,
    /// Its name, pid and version. If they differ later, it has died, and a new one answers.
    identity: Value,
}

impl Daemon {
    pub fn new(command: Command, hello: Value, greeting: &Raw) -> Self {
        Self { command, hello, identity: identity(greeting) }
    }
}

fn identity(greeting: &Raw) -> Value {
    json!(greeting)["daemon"].take()
}

/// The params of the `session.attach` that would go on where a session's events stopped.
#[derive(Clone, Copy, Serialize)]
pub struct Place {
    pub after_seq: Option<u64>,
    watch: Option<bool>,
}

/// What the result of a start, a resume or an attach tells of the events that follow it.
#[derive(Deserialize)]
pub struct Opened {
    complete: Option<bool>,
    how: Option<OpenedHow>,
    seq: Option<u64>,
    turn_id: Option<Uuid>,
}

impl Place {
    pub fn after(params: &Value, opened: &Opened) -> Self {
        let after_seq = match opened {
            // The running turn so far follows, and its events tell how far this host has got.
            Opened { complete: Some(false), .. } | Opened { how: Some(OpenedHow::Attached), .. } => {
                opened.seq.filter(|_| opened.turn_id.is_none())
            }
            _ => Some(params["after_seq"].as_u64().unwrap_or(0)),
        };
        Self { after_seq, watch: params["watch"].as_bool() }
    }
}

impl Driver {
    /// Tells whether the same daemon was found again. What the host sends meanwhile waits, and a close ends the search.
    pub(super) async fn reattach(&mut self, exit: &Exit, inbox: &mut mpsc::UnboundedReceiver<Message>) -> bool {
        let Some(daemon) = self.daemon.clone() else { return false };
        if exit.code == Some(DAEMON_STOPPED) || (exit.code == Some(0) && self.sessions.is_empty()) {
            return false;
        }
        let (mut held, mut cancelled) = (Vec::new(), Vec::new());
        let hold = async {
            loop {
                match inbox.recv().await {
                    Some(Message::Request(request)) => held.push(*request),
                    Some(Message::Cancel(id)) => cancelled.push(id),
                    Some(Message::Close) | None => return,
                }
            }
        };
        let is_found = tokio::select! {
            is_found = self.search(&daemon) => is_found,
            () = hold => false,
        };
        if !is_found {
            self.link.kill();
            return false;
        }
        for request in std::mem::take(&mut self.open).into_values() {
            if is_repeatable(&request) {
                self.repeated.push(request.id);
                self.send(request);
            } else {
                let lost = Error::LinkLost { op: request.op.clone() };
                self.settle(request, Err(lost));
            }
        }
        for request in held.into_iter().filter(|request| !cancelled.contains(&request.id)) {
            self.send(request);
        }
        true
    }

    /// The daemon refuses a turn id that it has seen, which for a repeated prompt means that the first one arrived.
    pub(super) fn forgive_repeat(&mut self, request: &Request, outcome: Result<Raw>) -> Result<Raw> {
        let was_repeated = self.repeated.extract_if(.., |id| *id == request.id).count() > 0;
        match outcome {
            Err(Error::Refused(refusal))
                if was_repeated
                    && request.op == "input.submit"
                    && refusal.data.as_ref().is_some_and(|data| data["path"] == "turn_id") =>
            {
                Ok(raw(&json!({ "turn_id": request.params["turn_id"] })))
            }
            other => other,
        }
    }

    async fn search(&mut self, daemon: &Daemon) -> bool {
        let deadline = Instant::now() + RETRY_TIME;
        let mut pause = Duration::from_millis(100);
        while Instant::now() < deadline {
            match self.connect(daemon).await {
                Err(Error::Exit(_)) => self.link.kill(),
                outcome => return outcome.unwrap_or(false),
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        false
    }

    async fn connect(&mut self, daemon: &Daemon) -> Result<bool> {
        self.link = Link::spawn(&daemon.command)?;
        let greeting = timeout(HELLO_TIME, self.ask("hello", &daemon.hello)).await;
        if identity(&greeting.map_err(|_| Exit::because("did not answer"))??) != daemon.identity {
            return Ok(false);
        }
        let places: Vec<_> = self.sessions.iter().map(|(id, (_, place))| (*id, *place)).collect();
        for (session_id, place) in places {
            let mut params = json!(place);
            params["session_id"] = json!(session_id);
            match self.ask("session.attach", &params).await {
                Ok(result) => self.note_gap(session_id, &params, &result)?,
                Err(refusal @ Error::Refused(_)) => self.forget(session_id, Some(refusal)),
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    fn note_gap(&mut self, session_id: Uuid, params: &Value, result: &Raw) -> Result<()> {
        let opened: Opened = read("session.attach", result)?;
        if opened.complete == Some(false)
            && let Some((tracker, place)) = self.sessions.get_mut(&session_id)
        {
            *place = Place::after(params, &opened);
            tracker.lose_events(read("session.attach", result)?);
        }
        Ok(())
    }
}

/// Whether a request does no harm if the daemon gets it twice.
fn is_repeatable(request: &Request) -> bool {
    match request.op.rsplit('.').next() {
        Some("read" | "list" | "history" | "context" | "suggest") => true,
        // A plain interrupt could hit a later prompt.
        Some("interrupt") => request.params["turn_id"].is_string() || request.params["stop_tasks"] == true,
        Some("submit") => request.params["turn_id"].is_string(),
        _ => false,
    }
}
