//! Finds the open sessions: by their id, by their transcript's, or by their CLI.

use std::time::Duration;

use uuid::Uuid;

use super::context::Key;
use super::durable::{Beginning, Transcript};
use super::sessions::{Controller, Entry, Implied};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::state::{State, Status};

/// A session's running CLI, which is one of the machine's peers.
pub struct OwnCli {
    pub pid: u32,
    pub session_id: Uuid,
    pub transcript_id: Uuid,
    pub accepts_messages: bool,
    /// It has answered `initialize`, and is not on its way out.
    pub is_up: bool,
}

impl Controller {
    /// The transcript of the open session that goes by this id, or of the only one.
    pub fn transcript(&self, id: Option<&str>) -> Result<Transcript, Refusal> {
        self.transcript_of(self.find(id)?).ok_or_else(|| not_open(id.unwrap_or_default()))
    }

    /// A session that is closing still has one.
    pub fn transcript_of(&self, key: Key) -> Option<Transcript> {
        Some(self.sessions.get(&key)?.session.durable().transcript())
    }

    /// The host's turn that runs in this session, and when it began, if its prompt is to be stored.
    pub fn running_prompt(&self, key: Key) -> Option<(Uuid, Duration)> {
        self.sessions.get(&key)?.session.running_prompt()
    }

    /// Whether an open fork has had no prompt yet, and so has its conversation only in this transcript.
    pub fn has_fork_of(&self, source: Uuid) -> bool {
        self.sessions.values().any(|entry| {
            let state = entry.session.durable();
            let inherits = state.inherited.as_ref().is_some_and(|point| point.source == source);
            // Until it is ready, a fork may not have found its place in the source.
            let asks_for = matches!(state.beginning, Beginning::Fork { source: named, .. } if named == source);
            inherits && !state.has_conversation || asks_for && !entry.session.is_ready()
        })
    }

    pub fn clis(&self) -> impl Iterator<Item = OwnCli> {
        self.sessions.values().filter_map(|Entry { session, .. }| {
            Some(OwnCli {
                pid: session.cli_pid()?,
                session_id: session.id(),
                transcript_id: session.durable().transcript_id,
                accepts_messages: session.durable().config.accepts_peer_messages(),
                is_up: session.cli_is_up(),
            })
        })
    }

    /// `None` while the session is starting, and once it is closing.
    pub fn state(&self, key: Key) -> Option<State> {
        let session = &self.sessions.get(&key)?.session;
        (session.is_ready() && !session.is_closing()).then(|| session.state())
    }

    /// Oldest first.
    pub fn states(&self) -> impl Iterator<Item = State> {
        self.sessions.keys().filter_map(|key| self.state(*key))
    }

    /// Whether anything runs, waits or is scheduled in any session.
    pub fn has_work(&self) -> bool {
        let rests = |state: State| matches!(state.status, Status::Idle | Status::Asleep) && state.tasks.is_empty();
        !self.states().all(rests) || self.sessions.values().any(|entry| entry.session.has_scheduled_jobs())
    }

    /// Whether the session takes requests.
    pub fn is_open(&self, key: Key) -> bool {
        self.open_id(key).is_some()
    }

    /// The id of a session that takes requests.
    pub fn open_id(&self, key: Key) -> Option<Uuid> {
        Some(self.sessions.get(&key)?.session.id()).filter(|id| self.open.get(id) == Some(&key))
    }

    pub fn newest_key(&self) -> Key {
        self.last_key
    }

    /// The key and the id of a session that was opened since `newest_key` gave this key.
    pub fn opened_after(&self, key: Key) -> Option<(Key, Uuid)> {
        self.sessions.range(key + 1..).next().map(|(key, entry)| (*key, entry.session.id()))
    }

    pub fn find(&self, id: Option<&str>) -> Result<Key, Refusal> {
        match (id, self.requester.implied) {
            (Some(id), _) => id.parse().ok().and_then(|id| self.find_by_id(id)).ok_or_else(|| not_open(id)),
            (None, Implied::One(key)) if self.is_open(key) => Ok(key),
            (None, Implied::Several) => {
                Err(Refusal::bad_param("session_id", "is required once two sessions have been open together"))
            }
            (None, _) => Err(Refusal::new(
                ErrorCode::UnknownSession,
                "no session is open; send session.start or session.resume first",
            )),
        }
    }

    pub(super) fn find_by_id(&self, id: Uuid) -> Option<Key> {
        let has_transcript = |entry: &Entry| !entry.session.is_closing() && entry.session.durable().transcript_id == id;
        self.open.get(&id).or_else(|| Some(self.sessions.iter().find(|(_, entry)| has_transcript(entry))?.0)).copied()
    }
}

fn not_open(id: &str) -> Refusal {
    let id = crate::json::prefix(id, 100);
    Refusal::new(ErrorCode::UnknownSession, format!("no open session has the id `{id}`; start or resume it first"))
}
