//! Which hosts are attached to which session, and how one that attaches catches up.

use std::collections::BTreeMap;
use std::rc::Rc;

use uuid::Uuid;

use super::log::{Log, NumberedEvent};
use super::offers::Offer;
use super::{ConnectionId, Delivery, Hub};
use crate::controller::Implied;
use crate::controller::context::{Caller, Key};
use crate::wire::daemon::{Attach, Attached};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Response;
use crate::wire::session::{Done, Target};
use crate::wire::state::OpenedHow;

/// The hub's side of one session.
#[derive(Default)]
pub(super) struct Audience {
    pub session_id: Uuid,
    pub is_ready: bool,
    /// The newest comes last.
    pub hosts: Vec<Attachment>,
    pub log: Log,
    /// Where the registry's requests of this session have been sent, by their id.
    pub offers: BTreeMap<u64, Offer>,
    /// Attaches that came while the session was starting.
    pub early_attaches: Vec<(Caller, Attach)>,
}

pub(super) struct Attachment {
    pub connection: ConnectionId,
    /// It is sent no requests.
    pub watches: bool,
}

impl Hub {
    /// Serves `session.attach`. The response and all that the host missed go in line together, ahead of any live event.
    pub fn attach(&mut self, caller: Caller, params: Attach) {
        let key = match self.require_daemon().and_then(|()| self.controller.find(Some(&params.session_id))) {
            Ok(key) => key,
            Err(refusal) => return self.respond(caller, Err(refusal)),
        };
        let (Some(connection), Some(audience)) = (self.connection_of(caller), self.audiences.get_mut(&key)) else {
            return self.respond(caller, Err(not_started()));
        };
        let Some(state) = self.controller.state(key) else { return audience.early_attaches.push((caller, params)) };
        let missed = params.after_seq.and_then(|seq| audience.log.after(seq));
        let complete = missed.is_some();
        let events = missed.unwrap_or_else(|| audience.log.turn_so_far(state.turn_id.is_some()));
        let attached = Attached { state, complete, seq: audience.log.last_seq() };
        self.respond(caller, Ok(Box::new(Response::Attach(attached))));
        self.join(key, connection, events, params.watch == Some(true));
    }

    /// Gives the response of a `session.open` that found its session open, and attaches its host.
    pub(super) fn attach_opened(&mut self, caller: Caller, mut response: Box<Response>) {
        let Response::Open(opened) = &mut *response else { return };
        let found = self.key_of(opened.state.session_id).and_then(|key| Some((key, self.audiences.get(&key)?)));
        let Some((connection, (key, audience))) = self.connection_of(caller).zip(found) else {
            return self.respond(caller, Ok(response));
        };
        opened.seq = Some(audience.log.last_seq());
        let has_all = audience.hosts.iter().any(|host| host.connection == connection && !host.watches);
        let events = audience.log.turn_so_far(opened.state.turn_id.is_some());
        self.respond(caller, Ok(response));
        if !has_all {
            self.join(key, connection, events, false);
        }
    }

    fn join(&mut self, key: Key, connection: ConnectionId, missed: Vec<Rc<NumberedEvent>>, watches: bool) {
        self.deliveries.extend(missed.into_iter().map(|event| Delivery::Numbered(connection, event)));
        self.remove_host(key, connection);
        self.add_host(key, connection, watches);
        self.offer_requests(key);
    }

    /// Serves `session.detach`.
    pub fn detach(&mut self, caller: Caller, params: Target) {
        let key = self.require_daemon().and_then(|()| self.controller.find(params.session_id.as_deref()));
        if let (Ok(key), Some(connection)) = (&key, self.connection_of(caller)) {
            self.remove_host(*key, connection);
            self.offer_requests(*key);
        }
        self.respond(caller, key.map(|_| Box::new(Response::Detach(Done {}))));
    }

    fn require_daemon(&self) -> Result<(), Refusal> {
        let message = "only a daemon has hosts that attach and detach; start the sidecar with --daemon NAME";
        if self.is_daemon { Ok(()) } else { Err(Refusal::new(ErrorCode::Unsupported, message)) }
    }

    /// The session that a request of this connection means if it names none.
    pub(super) fn implied_by(&self, connection: ConnectionId) -> Implied {
        let Some(connection) = self.connections.get(&connection) else { return Implied::Nothing };
        if connection.had_two_sessions {
            return Implied::Several;
        }
        let mut open = connection.sessions.iter().filter(|key| self.controller.is_open(**key));
        match (open.next(), open.next()) {
            (None, _) => Implied::Nothing,
            (Some(key), None) => Implied::One(*key),
            _ => Implied::Several,
        }
    }

    /// The controller has taken a start or a resume, whose host is attached from the first event on.
    pub(super) fn session_began(&mut self, key: Key, session_id: Uuid, opener: Caller) {
        self.audiences.insert(key, Audience { session_id, ..Audience::default() });
        self.keys_by_id.insert((session_id, key));
        self.openings.insert(opener, key);
        if let Some(connection) = self.connection_of(opener) {
            self.add_host(key, connection, false);
        }
    }

    pub(super) fn session_is_ready(&mut self, key: Key) {
        let Some(audience) = self.audiences.get_mut(&key) else { return };
        audience.is_ready = true;
        for connection in audience.hosts.iter().map(|host| host.connection).collect::<Vec<_>>() {
            self.note_two_sessions(connection);
        }
    }

    /// Call it once the session's first events are out, or its start has failed.
    pub(super) fn serve_early_attaches(&mut self, key: Key) {
        let early = self.audiences.get_mut(&key).map(|audience| std::mem::take(&mut audience.early_attaches));
        for (caller, params) in early.unwrap_or_default() {
            self.attach(caller, params);
        }
    }

    pub(super) fn session_ended(&mut self, key: Key) {
        let Some(audience) = self.audiences.remove(&key) else { return };
        self.keys_by_id.remove(&(audience.session_id, key));
        self.log_bytes -= audience.log.bytes();
        for host in audience.hosts {
            if let Some(connection) = self.connections.get_mut(&host.connection) {
                connection.sessions.remove(&key);
            }
        }
        for (caller, _) in audience.early_attaches {
            self.respond(caller, Err(not_started()));
        }
    }

    /// An id may be resumed while its session is still closing. Until that has closed, the events are the older one's.
    pub(super) fn key_of(&self, session_id: Uuid) -> Option<Key> {
        self.keys_by_id.range((session_id, 0)..=(session_id, Key::MAX)).next().map(|(_, key)| *key)
    }

    fn add_host(&mut self, key: Key, id: ConnectionId, watches: bool) {
        if let (Some(audience), Some(connection)) = (self.audiences.get_mut(&key), self.connections.get_mut(&id)) {
            audience.hosts.push(Attachment { connection: id, watches: watches || connection.is_leaving });
            connection.sessions.insert(key);
            self.note_two_sessions(id);
        }
    }

    pub(super) fn remove_host(&mut self, key: Key, id: ConnectionId) {
        if let Some(audience) = self.audiences.get_mut(&key) {
            audience.hosts.retain(|host| host.connection != id);
            audience.take_back_offers(id);
        }
        if let Some(connection) = self.connections.get_mut(&id) {
            connection.sessions.remove(&key);
        }
    }

    fn note_two_sessions(&mut self, id: ConnectionId) {
        let Some(connection) = self.connections.get_mut(&id).filter(|it| !it.had_two_sessions) else { return };
        let is_ready =
            |key: &&Key| self.audiences.get(key).is_some_and(|it| it.is_ready) && self.controller.is_open(**key);
        connection.had_two_sessions = connection.sessions.iter().filter(is_ready).nth(1).is_some();
    }
}

pub(super) fn is_attachment(response: &Response) -> bool {
    matches!(response, Response::Open(opened) if opened.how == OpenedHow::Attached)
}

fn not_started() -> Refusal {
    Refusal::new(ErrorCode::UnknownSession, "that session's start has failed; start or resume it again")
}
