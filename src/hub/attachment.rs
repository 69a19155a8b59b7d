//! Which hosts are attached to which session, and how one that attaches catches up.

use std::rc::Rc;

use uuid::Uuid;

use super::audience::{Attachment, Audience};
use super::callbacks::Callbacks;
use super::known_hosts::Joined;
use super::numbered::NumberedEvent;
use super::{ConnectionId, Delivery, Hub};
use crate::controller::Implied;
use crate::controller::context::{Caller, Key};
use crate::wire::daemon::{Attach, Attached};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::frame::{Frame, RequestId};
use crate::wire::ops::{Op, Response, SessionOp};
use crate::wire::session::{Done, Target};
use crate::wire::state::{Opened, OpenedHow};

/// How many ids of closed sessions are remembered, so that a new session with such an id does not count from 1.
const MAX_CLOSED_IDS: usize = 4096;

impl Hub {
    /// Serves `session.attach`. The response and all that the host missed go in line together, ahead of any live event.
    pub fn attach(&mut self, caller: Caller, params: Attach) {
        let key = match self.require_daemon().and_then(|()| self.controller.find(Some(&params.session_id))) {
            Ok(key) => key,
            Err(refusal) => return self.respond(caller, Err(refusal)),
        };
        let (Some((connection, callbacks)), Some(audience)) = (self.joiner(caller), self.audiences.get_mut(&key))
        else {
            return self.respond(caller, Err(not_started()));
        };
        let Some(state) = self.controller.state(key) else { return audience.early_attaches.push((caller, params)) };
        let (tools, hooks) = (params.tools.unwrap_or_default(), params.hooks.unwrap_or_default());
        if let Err(refusal) = self.controller.check_has(key, tools, &hooks) {
            return self.respond(caller, Err(refusal));
        }
        let missed = params.after_seq.and_then(|seq| audience.log.after(seq));
        let complete = missed.is_some();
        let events = missed.unwrap_or_else(|| audience.log.turn_so_far(state.turn_id.is_some()));
        let open_requests = Some(audience.offers.keys().copied().collect::<Vec<_>>()).filter(|ids| !ids.is_empty());
        let attached = Attached { state, complete, seq: audience.log.last_seq(), open_requests };
        self.respond(caller, Ok(Box::new(Response::Attach(attached))));
        self.send_numbered(connection, events);
        // The host is asked the open requests again, since it may have started anew.
        self.audiences.entry(key).and_modify(|audience| audience.take_back_offers(connection));
        self.add_host(key, connection, callbacks, params.watch == Some(true));
    }

    /// Gives the response of a `session.open` that found its session open, and attaches its host.
    pub(super) fn attach_opened(&mut self, caller: Caller, mut opened: Opened) {
        let key = self.key_of(opened.state.session_id);
        let (joiner, is_running) = (self.joiner(caller), opened.state.turn_id.is_some());
        opened.seq = key.and_then(|key| self.audiences.get(&key)).map(|audience| audience.log.last_seq());
        self.conclude(caller, Ok(Box::new(Response::Open(opened))), key);
        let Some((key, (connection, callbacks))) = key.zip(joiner) else { return };
        if let Some(audience) = self.audiences.get(&key).filter(|_| !self.is_attached(connection, key)) {
            self.send_numbered(connection, audience.log.turn_so_far(is_running));
        }
        self.add_opener(key, connection, callbacks);
    }

    fn add_opener(&mut self, key: Key, id: ConnectionId, callbacks: Option<Callbacks>) {
        let current = self.audiences.get(&key).and_then(|it| it.hosts.iter().find(|host| host.connection == id));
        let callbacks = match (callbacks, current) {
            (Some(given), Some(host)) => Some(given.over(host.callbacks.clone())),
            (given, _) => given,
        };
        self.add_host(key, id, callbacks, false);
    }

    /// Repeats the response of a start, a resume or an open, and then what has followed it.
    pub(super) fn join_again(&mut self, to: ConnectionId, id: RequestId, mut response: Box<Response>, joined: Joined) {
        let Joined { key, callbacks, last_event } = joined;
        let mut events = Vec::from_iter(last_event.get().cloned());
        if let Some(Audience { log, .. }) = self.audiences.get(&key).filter(|_| !self.is_attached(to, key)) {
            let is_opener = !matches!(&*response, Response::Open(opened) if opened.how == OpenedHow::Attached);
            events = log.after(0).filter(|_| is_opener).unwrap_or_else(|| {
                // Some events won't follow, so the state has to be that of now.
                let now = self.controller.state(key);
                let events = log.turn_so_far(now.as_ref().is_some_and(|state| state.turn_id.is_some()));
                match (&mut *response, now) {
                    (Response::Start(state) | Response::Resume(state), Some(now)) => *state = now,
                    (Response::Open(opened), Some(now)) => (opened.state, opened.seq) = (now, Some(log.last_seq())),
                    _ => {}
                }
                events
            });
        }
        self.send(to, Frame::Response { id, outcome: Ok(response) });
        self.send_numbered(to, events);
        self.add_opener(key, to, callbacks);
    }

    /// A host that gives a session tools serves them, from before the response on.
    pub(super) fn note_new_tools(&mut self, connection: ConnectionId, op: &Op) {
        let Op::Session(op @ SessionOp::SetTools(params)) = op else { return };
        let audience = self.controller.find(op.session_id()).ok().and_then(|key| self.audiences.get_mut(&key));
        for host in audience.into_iter().flat_map(|it| &mut it.hosts).filter(|host| host.connection == connection) {
            host.callbacks.add_tools(&params.tools);
        }
    }

    fn is_attached(&self, connection: ConnectionId, key: Key) -> bool {
        self.connections.get(&connection).is_some_and(|connection| connection.sessions.contains(&key))
    }

    fn send_numbered(&mut self, to: ConnectionId, events: Vec<Rc<NumberedEvent>>) {
        self.deliveries.extend(events.into_iter().map(|event| Delivery::Numbered(to, event)));
    }

    /// Serves `session.detach`.
    pub fn detach(&mut self, caller: Caller, params: Target) {
        let key = self.require_daemon().and_then(|()| self.controller.find(params.session_id.as_deref()));
        let session_id = key.as_ref().ok().and_then(|key| Some(self.audiences.get(key)?.session_id));
        if let Some((id, connection)) = session_id.zip(self.connection_of(caller)) {
            // The same id may still be closing from its last time open.
            let keys: Vec<_> = self.keys_by_id.range((id, 0)..=(id, Key::MAX)).map(|(_, key)| *key).collect();
            keys.into_iter().for_each(|key| _ = self.remove_host(key, connection));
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
        if let Some((connection, callbacks)) = self.joiner(opener) {
            self.add_host(key, connection, callbacks, false);
        }
    }

    /// `is_new` says that it has no stored past.
    pub(super) fn session_is_ready(&mut self, key: Key, is_new: bool) {
        let Some(audience) = self.audiences.get_mut(&key) else { return };
        // No session makes an event each microsecond, so the clock is past every `seq` of an earlier life.
        if !is_new || self.closed_ids.contains(&audience.session_id) {
            let clock = u64::try_from((self.born + self.controller.now()).as_micros()).unwrap_or_default();
            audience.log.count_from(clock.max(self.highest_closed_seq));
        }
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
        if self.is_daemon && audience.is_ready {
            self.highest_closed_seq = self.highest_closed_seq.max(audience.log.last_seq());
            self.closed_ids.truncate(MAX_CLOSED_IDS - 1);
            self.closed_ids.push_front(audience.session_id);
        }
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

    /// A host that declares no `callbacks` is attached as it was before, on this connection or on an earlier one.
    pub(super) fn add_host(&mut self, key: Key, id: ConnectionId, callbacks: Option<Callbacks>, watches: bool) {
        let (Some(audience), Some(connection)) = (self.audiences.get_mut(&key), self.connections.get_mut(&id)) else {
            return;
        };
        let known = connection.host_id.as_ref().and_then(|host_id| self.known_hosts.get_mut(host_id));
        let remembered = known.and_then(|host| host.attachments.remove(&audience.session_id));
        // If another host has resumed the session since, this one still has its callbacks, and nothing else.
        let remembered = remembered.map(|(then, was)| {
            if then == key { was } else { Attachment { is_opener: !audience.is_ready, rank: 0, ..was } }
        });
        let current = audience.hosts.extract_if(.., |host| host.connection == id).next();
        let is_opener = current.as_ref().or(remembered.as_ref()).map_or(!audience.is_ready, |host| host.is_opener);
        audience.arrivals += 1;
        let (callbacks, rank) = match (callbacks, current, remembered) {
            (None, None, Some(before)) => (before.callbacks, before.rank),
            (given, current, _) => {
                (given.or(current.map(|host| host.callbacks)).unwrap_or(Callbacks::ALL), audience.arrivals)
            }
        };
        let watches = watches || connection.is_leaving;
        audience.had_approver |= callbacks.permission && !watches;
        audience.hosts.push(Attachment { connection: id, watches, callbacks, is_opener, rank });
        audience.hosts.sort_by_key(|host| host.rank);
        connection.sessions.insert(key);
        self.note_two_sessions(id);
        self.offer_requests(key);
    }

    /// The open requests that this host held go to other hosts.
    pub(super) fn remove_host(&mut self, key: Key, id: ConnectionId) -> Option<Attachment> {
        if let Some(connection) = self.connections.get_mut(&id) {
            connection.sessions.remove(&key);
        }
        let audience = self.audiences.get_mut(&key)?;
        let removed = audience.hosts.extract_if(.., |host| host.connection == id).next();
        audience.take_back_offers(id);
        self.offer_requests(key);
        removed
    }

    fn note_two_sessions(&mut self, id: ConnectionId) {
        let Some(connection) = self.connections.get_mut(&id).filter(|it| !it.had_two_sessions) else { return };
        let is_ready =
            |key: &&Key| self.audiences.get(key).is_some_and(|it| it.is_ready) && self.controller.is_open(**key);
        connection.had_two_sessions = connection.sessions.iter().filter(is_ready).nth(1).is_some();
    }
}

fn not_started() -> Refusal {
    Refusal::new(ErrorCode::UnknownSession, "that session's start has failed; start or resume it again")
}
