//! Finds the open sessions: by their id, by their transcript's, or by their CLI.

use uuid::Uuid;

use super::context::{Key, Topic};
use super::durable::Place;
use super::input::Located;
use super::sessions::{Controller, Implied, LineEntry, SessionLine};
use crate::store::{SessionId, TranscriptId};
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
    pub fn clis(&self) -> impl Iterator<Item = OwnCli> {
        self.sessions.values().filter_map(|LineEntry { session, .. }| {
            Some(OwnCli {
                pid: session.cli_pid()?,
                session_id: session.id().0,
                transcript_id: session.durable().transcript_id.0,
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

    pub fn topic_of(&self, key: Key) -> Option<Topic> {
        self.sessions.get(&key)?.session.topic()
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

    pub fn can_sleep_now(&self, key: Key) -> bool {
        self.sessions.get(&key).is_some_and(|entry| entry.session.can_sleep_now())
    }

    /// Whether the session takes requests.
    pub fn is_open(&self, key: Key) -> bool {
        self.sessions.get(&key).is_some_and(|entry| self.open.get(&entry.session.id()) == Some(&key))
    }

    pub fn find(&self, id: Option<&str>) -> Result<Key, Refusal> {
        match (id, self.requester.implied) {
            (Some(id), _) => id.parse().ok().and_then(|id| self.open_key(self.resolve(id))).ok_or_else(|| not_open(id)),
            (None, Implied::One(key)) if self.is_open(key) => Ok(key),
            (None, Implied::Several) => {
                Err(Refusal::bad_param("session_id", "is required once two sessions have been open together"))
            }
            (None, _) => Err(Refusal::new(ErrorCode::UnknownSession, "no session is open; send session.open first")),
        }
    }

    /// Whether it is open, closing or passing.
    pub fn has_session(&self, id: SessionId) -> bool {
        self.lines.contains_key(&SessionLine::Of(id))
    }

    /// Where the open session is stored that has this id or has had this transcript.
    pub fn open_place(&self, id: Uuid) -> Option<Place> {
        Some(self.sessions.get(self.open.get(&self.session_known_as(id)?)?)?.session.durable().place())
    }

    /// The open session with this id, if the newest request may reach it.
    pub(super) fn open_key(&self, id: SessionId) -> Option<Key> {
        self.open.get(&id).copied().filter(|_| self.open_elsewhere(id).is_none())
    }

    pub(super) fn open_elsewhere(&self, id: SessionId) -> Option<Located> {
        self.requester.located.filter(|located| located.session == id && located.is_open_elsewhere)
    }

    /// The session that has this id or has had this transcript, among those that are open, closing or passing.
    pub(super) fn session_known_as(&self, id: Uuid) -> Option<SessionId> {
        let by_transcript = || self.sessions.values().find(|entry| entry.session.durable().has_had(TranscriptId(id)));
        Some(SessionId(id)).filter(|id| self.has_session(*id)).or_else(|| Some(by_transcript()?.session.id()))
    }

    pub(super) fn resolve(&self, id: Uuid) -> SessionId {
        let stored = self.requester.located.filter(|located| located.id == id).map(|located| located.session);
        stored.or_else(|| self.session_known_as(id)).unwrap_or(SessionId(id))
    }
}

fn not_open(id: &str) -> Refusal {
    let id = crate::json::prefix(id, 100);
    Refusal::new(ErrorCode::UnknownSession, format!("no open session has the id `{id}`; open it first"))
}
