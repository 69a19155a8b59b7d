//! `Controller` itself: the sessions, and the indexes that it keeps up to date with them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use super::awake::{Awake, Change};
use super::context::{Context, Key, QueuedBytes};
use super::session::Session;
use super::waiting_forks::{Rewinds, WaitingFork};
use crate::process::environment::HostEnvironment;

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
}

/// The session that a request means if it names none.
#[derive(Clone, Copy, Default)]
pub enum Implied {
    #[default]
    Nothing,
    One(Key),
    Several,
}

pub struct Controller {
    pub(super) policy: Policy,
    pub cx: Context,
    /// Who sent the newest request. The hub sets it before that request is served.
    pub requester: Requester,
    pub(super) sessions: BTreeMap<Key, Entry>,
    /// The sessions that take requests: open or starting, and not closing.
    pub(super) open: HashMap<Uuid, Key>,
    pub(super) last_key: Key,
    pub(super) deadlines: BTreeSet<(Duration, Key)>,
    awake: Awake,
    pub queued_bytes: QueuedBytes,
    pub(super) waiting_forks: Vec<WaitingFork>,
}

pub(super) struct Entry {
    pub(super) session: Box<Session>,
    pub(super) deadline: Option<Duration>,
    /// The closing sessions whose id or transcript this one needs, and a fork's source while that rewinds.
    pub(super) after: BTreeSet<Key>,
    pub(super) rewinds: Rewinds,
}

impl Controller {
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            cx: Context::default(),
            requester: Requester::default(),
            sessions: BTreeMap::new(),
            open: HashMap::new(),
            last_key: 0,
            deadlines: BTreeSet::new(),
            awake: Awake::default(),
            queued_bytes: QueuedBytes::default(),
            waiting_forks: Vec::new(),
        }
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty()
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
        let session = &mut *entry.session;
        // Its close can't end before that of the session ahead, whose CLI still holds the transcript.
        if entry.after.is_empty() || !session.is_closing() {
            session.settle(&mut self.cx);
        }
        if entry.after.is_empty() {
            session.look_up(&mut self.cx);
        }
        let is_closed = session.is_closed();
        let deadline = session.deadline().filter(|_| !is_closed);
        if deadline != entry.deadline {
            if let Some(old) = entry.deadline {
                self.deadlines.remove(&(old, key));
            }
            self.deadlines.extend(deadline.map(|new| (new, key)));
            entry.deadline = deadline;
        }
        if (is_closed || session.is_closing()) && self.open.get(&session.id()) == Some(&key) {
            self.open.remove(&session.id());
        }
        self.awake.note(key, (!is_closed && entry.after.is_empty()).then_some(session), self.cx.now);
        if !self.waiting_forks.is_empty() {
            self.release_forks_of(key);
        }
        if is_closed {
            self.remove(key);
        }
    }

    fn remove(&mut self, key: Key) {
        self.sessions.remove(&key);
        let freed = |(successor, entry): (&Key, &mut Entry)| entry.after.remove(&key).then_some(*successor);
        for successor in self.sessions.iter_mut().filter_map(freed).collect::<Vec<_>>() {
            self.settle(successor);
        }
    }

    pub(super) fn share_places(&mut self) {
        while let Some(change) = self.awake.next_change(self.policy.max_awake) {
            match change {
                Change::Launch(key) => self.with_session(key, Session::launch),
                Change::Sleep(key) => self.with_session(key, Session::sleep),
            }
        }
    }
}
