//! The open sessions. Everything here is pure: input and the time go in, and typed outputs and actions come
//! out. `runtime` carries the actions out.

mod awake;
pub mod config;
pub mod context;
pub mod durable;
pub mod grants;
pub mod host_request;
mod input;
mod lookup;
mod opening;
pub mod owner;
pub mod pending;
pub mod resolved;
mod session;
#[cfg(any(test, fuzzing))]
pub mod simulation;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use uuid::Uuid;

use self::awake::{Awake, Change};
pub use self::config::check_name;
use self::context::{Answer, Caller, Context, Key, QueuedBytes};
pub use self::input::Input;
pub use self::lookup::{Implied, OwnCli, Requester};
use self::session::{Session, ops};
use crate::wire::error::Refusal;
use crate::wire::events::CloseReason;
use crate::wire::ops::{Response, SessionOp};
use crate::wire::process::Cancellation;

#[derive(Clone, Copy, Default)]
pub struct Policy {
    pub allow_bypass: bool,
    pub sleep_after: Option<Duration>,
    pub max_awake: Option<usize>,
}

pub struct Controller {
    policy: Policy,
    pub cx: Context,
    /// Who sent the newest request. The hub sets it before that request is served.
    pub requester: Requester,
    sessions: BTreeMap<Key, Entry>,
    /// The sessions that take requests: open or starting, and not closing.
    open: HashMap<Uuid, Key>,
    last_key: Key,
    deadlines: BTreeSet<(Duration, Key)>,
    awake: Awake,
    queued_bytes: QueuedBytes,
}

struct Entry {
    session: Box<Session>,
    deadline: Option<Duration>,
    /// The closing sessions whose id or transcript this one needs.
    after: BTreeSet<Key>,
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
        }
    }

    pub fn handle(&mut self, input: Input, now: Duration) {
        self.cx.now = now;
        match input {
            Input::Start(request, start) => self.refuse_on_error(request, |this, request| this.start(request, *start)),
            Input::Resume(request, resume) => {
                self.refuse_on_error(request, |this, request| this.resume(request, *resume))
            }
            Input::Request(request, op) => self.refuse_on_error(request, |this, request| this.accept(request, op)),
            Input::Cancel { request, targets } => self.cancel(request, &targets),
            Input::Answer(id, answer) => self.answer(id, answer),
            Input::Report(key, report) => {
                if !self.sessions.get_mut(&key).is_some_and(|entry| entry.session.report(report, &mut self.cx)) {
                    return;
                }
                self.settle(key);
            }
            Input::Tick => {
                let due: Vec<_> = self.deadlines.range(..=(now, Key::MAX)).map(|(_, key)| *key).collect();
                for key in due {
                    self.with_session(key, Session::expire);
                }
            }
            Input::HostLeft | Input::Drain => {
                (self.cx.host_gone, self.cx.draining) = (true, matches!(input, Input::Drain));
                self.with_each_session(Session::host_left);
            }
            Input::Shutdown => self.with_each_session(|session, cx| session.close(CloseReason::Shutdown, None, cx)),
            Input::Abandon => self.with_each_session(Session::abandon),
        }
        self.share_places();
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.deadlines.first().map(|(deadline, _)| *deadline)
    }

    pub fn is_empty(&self) -> bool {
        self.sessions.is_empty()
    }

    fn refuse_on_error(&mut self, request: Caller, run: impl FnOnce(&mut Self, Caller) -> Result<(), Refusal>) {
        if let Err(refusal) = run(self, request) {
            self.cx.refuse(request, refusal);
        }
    }

    fn accept(&mut self, request: Caller, op: SessionOp) -> Result<(), Refusal> {
        let key = self.find(op.session_id());
        let command = ops::command(op, self.policy.allow_bypass, &self.queued_bytes)?;
        self.with_session(key?, |session, cx| session.accept(request, command, cx));
        Ok(())
    }

    fn cancel(&mut self, request: Caller, targets: &[Caller]) {
        let cancels =
            |session: &mut Session, cx: &mut Context| targets.iter().any(|target| session.cancel(*target, cx));
        let key =
            self.sessions.iter_mut().find_map(|(key, entry)| cancels(&mut entry.session, &mut self.cx).then_some(*key));
        if let Some(key) = key {
            self.settle(key);
        }
        self.cx.respond(request, Response::Cancel(Cancellation { cancelled: key.is_some() }));
    }

    fn answer(&mut self, id: u64, answer: Answer) {
        match self.cx.host_requests.get(id).map(|(key, _)| *key) {
            Some(key) => self.with_session(key, |session, cx| session.answer(id, answer, cx)),
            None => tracing::warn!("ignored a response with id {id}: no request waits for it"),
        }
    }

    fn with_session(&mut self, key: Key, feed: impl FnOnce(&mut Session, &mut Context)) {
        if let Some(entry) = self.sessions.get_mut(&key) {
            feed(&mut entry.session, &mut self.cx);
            self.settle(key);
        }
    }

    fn with_each_session(&mut self, feed: impl Fn(&mut Session, &mut Context)) {
        for key in self.sessions.keys().copied().collect::<Vec<_>>() {
            self.with_session(key, &feed);
        }
    }

    /// Lets a session act on what it was fed, and brings the indexes up to date with it.
    fn settle(&mut self, key: Key) {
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

    fn share_places(&mut self) {
        while let Some(change) = self.awake.next_change(self.policy.max_awake) {
            match change {
                Change::Launch(key) => self.with_session(key, Session::launch),
                Change::Sleep(key) => self.with_session(key, Session::sleep),
            }
        }
    }
}
