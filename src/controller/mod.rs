//! The open sessions. Everything here is pure: input and the time go in, and frames and actions come out.
//! Only `driver` touches processes, files and the clock.

mod awake;
mod config;
mod context;
pub mod driver;
mod order;
pub mod recording;
mod session;
#[cfg(any(test, fuzzing))]
pub mod simulation;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use uuid::Uuid;

use self::awake::Awake;
use self::config::Config;
pub use self::config::check_name;
use self::context::{Beginning, Context, Key, QueuedBytes, Report, Transcript};
use self::order::Order;
use self::session::{Opening, Session};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::CloseReason;
use crate::wire::frame::{Answer, HostFrame, RequestId};
use crate::wire::ops::{Op, SessionOp};
use crate::wire::options::{Options, Resume, Start};
use crate::wire::process::Cancellation;

const MAX_SESSIONS: usize = 1024;

#[derive(Clone, Copy, Default)]
pub struct Policy {
    pub allow_bypass: bool,
    pub sleep_after: Option<Duration>,
    pub max_awake: Option<usize>,
}

pub enum Input<'a> {
    Start(RequestId, Box<Start>),
    Resume(RequestId, Box<Resume>),
    Request(RequestId, SessionOp),
    Cancel {
        request: RequestId,
        target: RequestId,
    },
    Answer(RequestId, Answer<'a>),
    Report(Key, Report<'a>),
    /// The time has reached `deadline`.
    Tick,
    /// The host is gone, so its requests are denied or failed. Sessions stay open for the messages on their way.
    HostLeft,
    /// The host is gone: finish what it submitted, then close.
    Drain,
    Shutdown,
    /// Shutdown's time is up: end every session on the wire now.
    Abandon,
}

impl<'a> Input<'a> {
    /// For a frame that is known to be meant for the sessions, as in a recording.
    fn from_host(frame: HostFrame<'a>) -> Option<Self> {
        Some(match frame {
            HostFrame::Request { id, op, params } => match Op::read(&op?, params).ok()? {
                Op::Start(start) => Self::Start(id, start),
                Op::Resume(resume) => Self::Resume(id, resume),
                Op::Cancel(cancel) => Self::Cancel { request: id, target: cancel.id },
                Op::Session(op) => Self::Request(id, op),
                _ => return None,
            },
            HostFrame::Response { id, answer } => Self::Answer(id, answer),
            HostFrame::BadKind { .. } => return None,
        })
    }
}

/// A session's running CLI, which is one of the machine's peers.
pub struct OwnCli {
    pub pid: u32,
    pub session_id: Uuid,
    pub transcript_id: Uuid,
    pub accepts_messages: bool,
}

pub struct Controller {
    policy: Policy,
    cx: Context,
    sessions: BTreeMap<Key, Entry>,
    /// The sessions that take requests: open or starting, and not closing.
    open: HashMap<Uuid, Key>,
    had_two_open: bool,
    last_key: Key,
    deadlines: BTreeSet<(Duration, Key)>,
    awake: Awake,
    queued_bytes: QueuedBytes,
}

struct Entry {
    session: Session,
    deadline: Option<Duration>,
    was_ready: bool,
    /// The closing sessions whose id or transcript this one needs.
    after: BTreeSet<Key>,
}

impl Controller {
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            cx: Context::default(),
            sessions: BTreeMap::new(),
            open: HashMap::new(),
            had_two_open: false,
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
            Input::Request(request, op) => self.refuse_on_error(request, |this, request| this.order(request, op)),
            Input::Cancel { request, target } => self.cancel(&request, &target),
            Input::Answer(id, answer) => self.answer(&id, answer),
            Input::Report(key, report) => {
                if !self.sessions.get_mut(&key).is_some_and(|entry| entry.session.report(report, &mut self.cx)) {
                    return;
                }
                self.settle(key);
            }
            Input::Tick => {
                let due: Vec<_> = self.deadlines.range(..=(now, Key::MAX)).map(|(_, key)| *key).collect();
                due.into_iter().for_each(|key| self.with_session(key, Session::expire));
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

    /// The transcript of the open session that goes by this id, or of the only one.
    pub fn transcript(&self, id: Option<&str>) -> Result<Transcript, Refusal> {
        let entry = self.sessions.get(&self.find(id)?).ok_or_else(|| not_open(id.unwrap_or_default()))?;
        Ok(entry.session.transcript())
    }

    pub fn clis(&self) -> impl Iterator<Item = OwnCli> {
        self.sessions.values().filter_map(|Entry { session, .. }| {
            Some(OwnCli {
                pid: session.cli_pid()?,
                session_id: session.id(),
                transcript_id: session.transcript_id(),
                accepts_messages: session.accepts_peer_messages(),
            })
        })
    }

    fn refuse_on_error(&mut self, request: RequestId, run: impl FnOnce(&mut Self, RequestId) -> Result<(), Refusal>) {
        if let Err(refusal) = run(self, request.clone()) {
            self.cx.frames.refuse(&request, refusal);
        }
    }

    fn start(&mut self, request: RequestId, start: Start) -> Result<(), Refusal> {
        self.open(request, start.session_id, Beginning::New, start.into_options())
    }

    fn resume(&mut self, request: RequestId, resume: Resume) -> Result<(), Refusal> {
        if resume.fork == Some(true) {
            let source =
                self.transcript(Some(&resume.session_id.to_string())).map_or(resume.session_id, |open| open.id);
            let beginning = Beginning::Fork { source, before_turn: resume.before_turn };
            return self.open(request, resume.new_session_id, beginning, resume.into_options());
        }
        match (resume.before_turn, resume.new_session_id) {
            (Some(_), _) => {
                Err(Refusal::bad_param("before_turn", "needs `fork: true`; to cut in place, use session.rewind"))
            }
            (_, Some(_)) => Err(Refusal::bad_param("new_session_id", "needs `fork: true`")),
            _ => self.open(request, Some(resume.session_id), Beginning::Resume, resume.into_options()),
        }
    }

    fn open(
        &mut self,
        request: RequestId,
        id: Option<Uuid>,
        beginning: Beginning,
        options: Options,
    ) -> Result<(), Refusal> {
        let (config, tools) = Config::new(options, self.policy.allow_bypass)?;
        let id = id.unwrap_or_else(|| self.cx.new_id());
        if self.find_by_id(id).is_some() {
            let message = format!("session {id} is open here already; use it, close it first, or fork it");
            return Err(Refusal::new(ErrorCode::SessionInUse, message));
        }
        if self.open.len() >= MAX_SESSIONS {
            return Err(Refusal::new(ErrorCode::LimitReached, "1,024 sessions are open; close one first"));
        }
        let needed = if let Beginning::Fork { source, .. } = beginning { source } else { id };
        let is_ahead = |session: &Session| {
            session.is_closing() && [session.id(), session.transcript_id()].iter().any(|its| [id, needed].contains(its))
        };
        let after = self.sessions.iter().filter(|(_, entry)| is_ahead(&entry.session)).map(|(key, _)| *key).collect();
        let inherited = self.transcript(Some(&needed.to_string())).ok().and_then(|source| source.inherited);
        self.last_key += 1;
        let session = Session::new(
            self.last_key,
            Opening { request, id, beginning, inherited, config, tools },
            self.policy.sleep_after,
        );
        self.sessions.insert(self.last_key, Entry { session, deadline: None, was_ready: false, after });
        self.open.insert(id, self.last_key);
        self.settle(self.last_key);
        Ok(())
    }

    fn order(&mut self, request: RequestId, op: SessionOp) -> Result<(), Refusal> {
        let key = self.find(op.session_id());
        let order = Order::check(op, self.policy.allow_bypass, &self.queued_bytes)?;
        self.with_session(key?, |session, cx| session.order(request, order, cx));
        Ok(())
    }

    fn find(&self, id: Option<&str>) -> Result<Key, Refusal> {
        match id {
            Some(id) => id.parse().ok().and_then(|id| self.find_by_id(id)).ok_or_else(|| not_open(id)),
            None if self.had_two_open || self.open.len() > 1 => {
                Err(Refusal::bad_param("session_id", "is required once two sessions have been open together"))
            }
            None => self.open.values().next().copied().ok_or_else(|| {
                Refusal::new(
                    ErrorCode::UnknownSession,
                    "no session is open; send session.start or session.resume first",
                )
            }),
        }
    }

    fn find_by_id(&self, id: Uuid) -> Option<Key> {
        let has_transcript = |entry: &Entry| !entry.session.is_closing() && entry.session.transcript_id() == id;
        self.open.get(&id).or_else(|| Some(self.sessions.iter().find(|(_, entry)| has_transcript(entry))?.0)).copied()
    }

    fn cancel(&mut self, request: &RequestId, target: &RequestId) {
        let key = self
            .sessions
            .iter_mut()
            .find_map(|(key, entry)| entry.session.cancel(target, &mut self.cx).then_some(*key));
        key.into_iter().for_each(|key| self.settle(key));
        self.cx.frames.respond(request, Ok(Cancellation { cancelled: key.is_some() }));
    }

    fn answer(&mut self, id: &RequestId, answer: Answer) {
        match id.number().and_then(|number| Some((number, self.cx.asks.get(number)?.session))) {
            Some((number, key)) => self.with_session(key, |session, cx| session.answer(number, answer, cx)),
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
        self.sessions.keys().copied().collect::<Vec<_>>().into_iter().for_each(|key| self.with_session(key, &feed));
    }

    /// Lets a session act on what it was fed, and brings the indexes up to date with it.
    fn settle(&mut self, key: Key) {
        let Some(entry) = self.sessions.get_mut(&key) else { return };
        let session = &mut entry.session;
        // Its close can't end before that of the session ahead, whose CLI still holds the transcript.
        if entry.after.is_empty() || !session.is_closing() {
            session.settle(&mut self.cx);
        }
        let is_over = session.is_over();
        let deadline = session.deadline().filter(|_| !is_over);
        if deadline != entry.deadline {
            entry.deadline.map(|old| self.deadlines.remove(&(old, key)));
            self.deadlines.extend(deadline.map(|new| (new, key)));
            entry.deadline = deadline;
        }
        if (is_over || session.is_closing()) && self.open.get(&session.id()) == Some(&key) {
            self.open.remove(&session.id());
        }
        self.awake.note(key, (!is_over && entry.after.is_empty()).then_some(session), self.cx.now);
        if is_over {
            self.remove(key);
        } else if session.is_ready() && !std::mem::replace(&mut entry.was_ready, true) && !self.had_two_open {
            self.had_two_open =
                self.sessions.values().filter(|entry| entry.was_ready && !entry.session.is_closing()).count() > 1;
        }
    }

    fn remove(&mut self, key: Key) {
        self.sessions.remove(&key);
        let freed = |(successor, entry): (&Key, &mut Entry)| entry.after.remove(&key).then_some(*successor);
        self.sessions
            .iter_mut()
            .filter_map(freed)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|successor| self.settle(successor));
    }

    fn share_places(&mut self) {
        while let Some(step) = self.awake.next_step(self.policy.max_awake) {
            match step {
                awake::Step::Launch(key) => self.with_session(key, Session::launch),
                awake::Step::Sleep(key) => self.with_session(key, Session::sleep),
            }
        }
    }
}

fn not_open(id: &str) -> Refusal {
    let id = crate::json::prefix(id, 100);
    Refusal::new(ErrorCode::UnknownSession, format!("no open session has the id `{id}`; start or resume it first"))
}
