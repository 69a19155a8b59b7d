//! Making a lost link to a daemon anew, so that the host sees no gap. The daemon runs no request twice, so all that is
//! open is resent.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};
use uuid::Uuid;

use super::Driver;
use crate::handle::{Message, request_frame};
use crate::link::{Command, Link, read};
use crate::wire::{ErrorCode, OpenedHow, Raw, Refusal};
use crate::{Error, Exit, Result};

/// After a broken protocol, which a resend would break again, and after `daemon stop`.
const FINAL_EXIT_CODES: [i32; 2] = [2, 4];
const OLD_DAEMON: &str =
    "the daemon is of release 0.1; end it with `claude-sidecar daemon stop NAME` once it has no work";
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
    pub fn new(command: Command, hello: Value, greeting: &Raw) -> Result<Self> {
        received_ids(greeting).ok_or_else(|| Refusal::new(ErrorCode::UnsupportedVersion, OLD_DAEMON))?;
        Ok(Self { command, hello, identity: identity(greeting) })
    }
}

fn identity(greeting: &Raw) -> Value {
    json!(greeting)["daemon"].take()
}

fn received_ids(greeting: &Raw) -> Option<Vec<u64>> {
    serde_json::from_value(json!(greeting)["received_ids"].take()).ok()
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
    #[serde(default)]
    open_requests: Vec<u64>,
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
        let has_nothing_open = self.sessions.is_empty() && self.open.is_empty();
        if exit.code.is_some_and(|code| FINAL_EXIT_CODES.contains(&code) || code == 0 && has_nothing_open) {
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
        cancelled.iter().for_each(|id| self.cancel(*id));
        for request in held.into_iter().filter(|request| !cancelled.contains(&request.id)) {
            self.send(request);
        }
        true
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
        let mut hello = daemon.hello.clone();
        hello["open_ids"] = self.open.keys().copied().collect();
        hello["receipts_seen"] = self.receipts_seen.into();
        let greeting = timeout(HELLO_TIME, self.ask("hello", &hello)).await;
        let greeting = greeting.map_err(|_| Exit::because("did not answer"))??;
        if identity(&greeting) != daemon.identity {
            return Ok(false);
        }
        let received = received_ids(&greeting).unwrap_or_else(|| {
            for request in std::mem::take(&mut self.open).into_values() {
                let lost = Error::LinkLost { op: request.op.clone() };
                self.settle(request, Err(lost));
            }
            Vec::new()
        });
        self.callbacks.responses().for_each(|response| self.link.send(response));
        // The response to a prompt comes before the events of its turn, which the attach brings.
        let goes_first = |id: u64, op: &str| op == "input.submit" && received.contains(&id);
        self.resend(goes_first);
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
        self.resend(|id, op| !goes_first(id, op));
        Ok(true)
    }

    fn resend(&self, is_wanted: impl Fn(u64, &str) -> bool) {
        for request in self.open.values().filter(|request| is_wanted(request.id, &request.op)) {
            self.link.send(&request_frame(request.id, &request.op, &request.params));
        }
    }

    fn note_gap(&mut self, session_id: Uuid, params: &Value, result: &Raw) -> Result<()> {
        let opened: Opened = read("session.attach", result)?;
        if opened.complete == Some(false)
            && let Some((tracker, place)) = self.sessions.get_mut(&session_id)
        {
            *place = Place::after(params, &opened);
            self.callbacks.keep_only(session_id, &opened.open_requests);
            tracker.lose_events(read("session.attach", result)?);
        }
        Ok(())
    }
}
