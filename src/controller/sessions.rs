//! `Controller` itself: the sessions, and the indexes that it keeps up to date with them.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use super::awake::{Awake, AwakeChange};
use super::barrier::{Barrier, Ticket};
use super::context::{Caller, Context, Key, Output};
use super::input::Located;
use super::queued_bytes::QueuedBytes;
use super::session::Session;
use crate::process::environment::HostEnvironment;
use crate::store::SessionId;

#[derive(Clone, Copy, Default)]
pub struct Policy {
    pub allow_bypass: bool,
    pub sleep_after: Option<Duration>,
    pub max_awake: Option<usize>,
}

/// What a request takes from the connection that it came on.
#[derive(Default)]
pub struct Requester {
    pub implied: Implied,
    /// `None` stands for the sidecar's own.
    pub environment: Option<Arc<HostEnvironment>>,
    pub located: Option<Located>,
}

/// The session that a request means if it names none.
#[derive(Clone, Copy, Default)]
pub enum Implied {
    #[default]
    Nothing,
    One(Key),
    Several,
}

#[derive(Default)]
pub struct Controller {
    pub(super) policy: Policy,
    pub cx: Context,
    /// Who sent the newest request. The hub sets it before that request is served.
    pub requester: Requester,
    /// The hub moves it into the next `requester`.
    pub next_located: Option<Located>,
    pub(super) sessions: BTreeMap<Key, LineEntry>,
    /// All work on one id happens in one line, and only the first in it acts. A session that is closing may be followed
    /// by a passing one, which only works on its files, and then by the same session opened again.
    pub(super) lines: HashMap<SessionLine, VecDeque<Key>>,
    /// The sessions that take requests: open or starting, and not closing.
    pub(super) open: HashMap<SessionId, Key>,
    pub(super) barrier: Barrier,
    pub(super) last_key: Key,
    pub(super) deadlines: BTreeSet<(Duration, Key)>,
    awake: Awake,
    pub queued_bytes: QueuedBytes,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum SessionLine {
    Of(SessionId),
    /// Work on an id that is open from another config directory. It does not wait for that session to close.
    Beside(SessionId),
}

pub(super) struct LineEntry {
    line: SessionLine,
    pub(super) session: Box<Session>,
    pub(super) deadline: Option<Duration>,
    /// When it was asked for.
    pub(super) ticket: Ticket,
}

impl Controller {
    pub fn new(policy: Policy) -> Self {
        Self { policy, ..Self::default() }
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.barrier.is_empty()
    }

    /// Puts a session at the end of a line. The caller settles it.
    pub(super) fn add(&mut self, line: SessionLine, make: impl FnOnce(Key) -> Session) -> Key {
        self.last_key += 1;
        let (key, session) = (self.last_key, Box::new(make(self.last_key)));
        self.lines.entry(line).or_default().push_back(key);
        self.sessions.insert(key, LineEntry { line, session, deadline: None, ticket: self.barrier.ticket() });
        key
    }

    pub(super) fn with_session(&mut self, key: Key, feed: impl FnOnce(&mut Session, &mut Context)) {
        if let Some(entry) = self.sessions.get_mut(&key) {
            feed(&mut entry.session, &mut self.cx);
            self.settle(key);
        }
    }

    /// Lets a session act on what it was fed, and brings the indexes up to date with it.
    pub(super) fn settle(&mut self, key: Key) {
        let Some(entry) = self.sessions.get_mut(&key) else { return };
        let (id, line, session) = (entry.session.id(), entry.line, &mut *entry.session);
        if session.waits_in_line()
            && self.lines.get(&line).and_then(VecDeque::front) == Some(&key)
            && !self.barrier.has_import_before(entry.ticket)
        {
            session.take_turn(&mut self.cx);
        }
        session.settle(&mut self.cx);
        session.show(&mut self.cx);
        let is_closed = session.is_closed();
        let deadline = session.deadline().filter(|_| !is_closed);
        if deadline != entry.deadline {
            if let Some(old) = entry.deadline {
                self.deadlines.remove(&(old, key));
            }
            self.deadlines.extend(deadline.map(|new| (new, key)));
            entry.deadline = deadline;
        }
        if (is_closed || session.is_closing()) && self.open.get(&id) == Some(&key) {
            self.open.remove(&id);
        }
        self.awake.note(key, (!is_closed).then_some(session), self.cx.now);
        if is_closed {
            self.remove(line, key);
        }
    }

    fn remove(&mut self, line: SessionLine, key: Key) {
        self.sessions.remove(&key);
        let Some(keys) = self.lines.get_mut(&line) else { return };
        keys.retain(|other| *other != key);
        match keys.front().copied() {
            Some(next) => self.settle(next),
            None => _ = self.lines.remove(&line),
        }
    }

    /// Passes on what one session has done that others wait for. `seen` counts the outputs that are dealt with.
    pub(super) fn pass_on(&mut self, mut seen: usize) {
        loop {
            if let Some((fork, copy)) = self.cx.copies.pop() {
                self.barrier.note_answered(Caller::Fork(fork));
                self.with_session(fork, |session, cx| session.recalled(copy, cx));
            } else if let Some(output) = self.cx.outputs.get(seen) {
                seen += 1;
                if matches!(output, Output::Response(caller, _) if self.barrier.note_answered(*caller)) {
                    let waiting = self.sessions.iter().filter(|(_, entry)| entry.session.waits_in_line());
                    waiting.map(|(key, _)| *key).collect::<Vec<_>>().into_iter().for_each(|key| self.settle(key));
                }
            } else {
                match self.awake.next_change(self.policy.max_awake) {
                    Some(AwakeChange::Launch(key)) => self.with_session(key, Session::launch),
                    Some(AwakeChange::Sleep(key)) => self.with_session(key, Session::sleep),
                    None => return self.barrier.advance(&mut self.cx),
                }
            }
        }
    }
}
