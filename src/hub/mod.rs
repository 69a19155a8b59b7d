//! Who asked, and who is told. The hub stands between the connections and the controller, and is as pure as that.

mod attachment;
mod audience;
mod callbacks;
mod events;
mod following;
pub mod host_frame;
mod known_hosts;
mod log;
mod numbered;
mod offers;
mod receipts;
mod returning;
mod unfinished;

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use self::audience::Audience;
use self::callbacks::Callbacks;
use self::known_hosts::{Joined, KeptResponse, KnownHosts};
use self::receipts::MessageSender;
use crate::controller::context::{Caller, HostAnswer, Key, Output};
use crate::controller::pending::Pending;
use crate::controller::{Controller, Input, Policy, Requester};
use crate::json;
use crate::process::environment::HostEnvironment;
use crate::wire::error::Refusal;
use crate::wire::frame::{Frame, RequestId};
use crate::wire::ops::{Op, Response, SessionOp};
use crate::wire::state::OpenedHow;

pub use self::events::LogLimits;
pub use self::numbered::NumberedEvent;

const MAX_BATCH_ROOM: usize = 512;

/// Names one host's link for as long as the process lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(u64);

pub type Outcome = Result<Box<Response>, Refusal>;
/// The `host_id` of a `hello`.
type HostId = Rc<str>;

#[derive(Default)]
struct Connection {
    /// The sessions that it is attached to.
    sessions: BTreeSet<Key>,
    /// Once two were open together, each of its requests has to name its session.
    had_two_sessions: bool,
    /// Its input has ended, so it can't answer.
    is_leaving: bool,
    /// `None` for the process's own.
    environment: Option<Arc<HostEnvironment>>,
    /// Only in a daemon.
    host_id: Option<HostId>,
}

/// Who is behind a `Caller`.
enum Asker {
    Host(HostsRequest),
    /// The sidecar itself, as when `peer.rename` names one of its own sessions.
    Internal,
}

struct HostsRequest {
    connection: ConnectionId,
    id: RequestId,
    /// The host for which the response is kept.
    kept_for: Option<HostId>,
    /// What a request that joins a session has declared.
    callbacks: Option<Callbacks>,
}

/// An output with its address.
#[allow(clippy::large_enum_variant, reason = "nearly every delivery is a frame, so a box would only add an allocation")]
pub enum Delivery {
    Frame(ConnectionId, Frame),
    /// A daemon's event.
    Numbered(ConnectionId, Rc<NumberedEvent>),
    Internal(Caller, Outcome),
}

/// Which part serves a request.
pub enum Route {
    Sessions(Input<'static>),
    /// It concerns no session, so the runtime serves it and then calls `respond`.
    Job(Caller, Op),
    /// An earlier connection of its host sent it, so the hub has dealt with it.
    Repeat,
}

/// The calling contract: `route` a request or an answer, `handle` the input that comes of it, and then take the
/// deliveries from here and the actions from the controller.
#[derive(Default)]
pub struct Hub {
    pub controller: Controller,
    /// Hosts come and go, so events are numbered and kept, and requests wait for somebody to ask.
    is_daemon: bool,
    connections: BTreeMap<ConnectionId, Connection>,
    last_connection: u64,
    known_hosts: KnownHosts,
    askers: Pending<Asker>,
    audiences: BTreeMap<Key, Audience>,
    keys_by_id: BTreeSet<(Uuid, Key)>,
    /// The starts and resumes that are not answered yet.
    openings: HashMap<Caller, Key>,
    /// Who gets the receipts of each `peer.send` that is under way.
    message_senders: HashMap<Uuid, MessageSender>,
    /// The hook calls that a host has taken up (true) or left (false), of which the controller has yet to be told.
    attendance: VecDeque<(u64, bool)>,
    /// When the daemon started, since 1970.
    born: Duration,
    /// The sessions that have closed, newest first, and the highest `seq` that any of them reached.
    closed_ids: VecDeque<Uuid>,
    highest_closed_seq: u64,
    followers: following::Followers,
    log_limits: LogLimits,
    /// The size of all sessions' logs together.
    log_bytes: usize,
    /// When a turn or a task last ended.
    last_work: Duration,
    deliveries: Vec<Delivery>,
}

impl Hub {
    pub fn new(policy: Policy) -> Self {
        Self { controller: Controller::new(policy), ..Self::default() }
    }

    pub fn for_daemon(policy: Policy, log_limits: LogLimits, born: Duration) -> Self {
        Self { controller: Controller::for_daemon(policy), is_daemon: true, log_limits, born, ..Self::default() }
    }

    pub fn is_daemon(&self) -> bool {
        self.is_daemon
    }

    pub fn connect(&mut self) -> ConnectionId {
        self.last_connection += 1;
        let connection = ConnectionId(self.last_connection);
        self.connections.insert(connection, Connection::default());
        connection
    }

    pub fn set_environment(&mut self, id: ConnectionId, environment: HostEnvironment) {
        if let Some(connection) = self.connections.get_mut(&id) {
            connection.environment = Some(Arc::new(environment));
        }
    }

    /// Its sessions go on, and so do the requests that it made.
    pub fn disconnect(&mut self, id: ConnectionId) {
        self.unfollow(Some(id), None);
        let Connection { sessions, host_id, .. } = self.connections.remove(&id).unwrap_or_default();
        let left: Vec<_> = sessions.into_iter().filter_map(|key| Some((key, self.remove_host(key, id)?))).collect();
        let Some(host_id) = host_id else { return };
        if let Some(host) = self.known_hosts.get_mut(&host_id) {
            host.attachments.retain(|_, (key, _)| self.audiences.contains_key(key));
            let id_of = |key| self.audiences.get(&key).map(|audience| audience.session_id);
            host.attachments.extend(left.into_iter().filter_map(|(key, was)| Some((id_of(key)?, (key, was)))));
        }
        self.known_hosts.leave(host_id);
    }

    pub fn owes_response(&self, to: ConnectionId) -> bool {
        self.askers.iter().any(|(_, asker)| matches!(asker, Asker::Host(request) if request.connection == to))
    }

    /// Since when nothing has run or waited, or `None` while something does.
    pub fn idle_since(&self) -> Option<Duration> {
        let is_idle = self.askers.is_empty() && self.message_senders.is_empty() && !self.controller.has_work();
        is_idle.then_some(self.last_work)
    }

    pub fn environment_of(&self, connection: ConnectionId) -> Option<Arc<HostEnvironment>> {
        self.connections.get(&connection)?.environment.clone()
    }

    pub fn route(&mut self, connection: ConnectionId, id: RequestId, mut op: Op) -> Route {
        let keepable = self.keepable(connection, &op);
        if keepable.as_ref().is_some_and(|request| self.serve_repeat(connection, &id, request)) {
            return Route::Repeat;
        }
        let environment = self.environment_of(connection);
        if let Some(host) = &environment {
            for path in host_paths(&mut op).into_iter().flatten().filter(|path| !path.as_os_str().is_empty()) {
                *path = host.folder.join(&path).components().collect();
            }
        }
        let located = self.controller.next_located.take();
        self.controller.requester = Requester { implied: self.implied_by(connection), environment, located };
        let targets =
            if let Op::Cancel(cancel) = &op { self.callers_named(connection, &cancel.id) } else { Vec::new() };
        self.note_new_tools(connection, &op);
        let (kept_for, callbacks) = (keepable.as_ref().map(|it| it.host.clone()), Callbacks::declared_by(&op));
        let request = HostsRequest { connection, id: id.clone(), kept_for, callbacks };
        let caller = Caller::Request(self.askers.register(Asker::Host(request)));
        if let Some(keepable) = keepable {
            self.known_hosts.keep_request(&keepable.host, id, caller, keepable.digest, matches!(op, Op::PeerSend(_)));
        }
        Route::Sessions(match op {
            Op::Start(_) | Op::Resume(_) | Op::Open(_) | Op::Session(_) => Input::Request(caller, op),
            Op::History(_) | Op::Timeline(_) | Op::Unfollow(_) | Op::List(_) | Op::Import(_) => {
                Input::Request(caller, op)
            }
            Op::Cancel(_) => Input::Cancel { request: caller, targets },
            op => return Route::Job(caller, op),
        })
    }

    /// Gives `None` for an id that the sidecar can't have used.
    pub fn route_answer<'a>(&self, id: &RequestId, answer: HostAnswer<'a>) -> Option<Input<'a>> {
        if id.number().is_none() {
            tracing::warn!(
                "ignored a response with id {}: no request waits for it",
                json::prefix(&id.to_string(), 100)
            );
        }
        Some(Input::Answer(id.number()?, answer))
    }

    /// A caller for a request that the sidecar makes to one of its own sessions.
    pub fn internal_caller(&mut self) -> Caller {
        self.controller.requester.located = None;
        Caller::Request(self.askers.register(Asker::Internal))
    }

    pub fn is_internal(&self, caller: Caller) -> bool {
        matches!(self.asker(caller), Some(Asker::Internal))
    }

    pub fn handle(&mut self, input: Input, now: Duration) {
        self.controller.handle(input, now);
        self.address_outputs();
        while let Some((id, is_attended)) = self.attendance.pop_front() {
            self.controller.handle(Input::Attended(id, is_attended), now);
            self.address_outputs();
        }
    }

    /// Whether hosts have come or gone in a way that the controller must learn of, by any next `handle`.
    pub fn has_news_for_controller(&self) -> bool {
        !self.attendance.is_empty()
    }

    fn address_outputs(&mut self) {
        let mut opened = Vec::new();
        for output in self.controller.take_outputs() {
            match output {
                Output::Began(opener, key, id) => self.session_began(key, id.0, opener),
                Output::Response(caller, outcome) => match (self.openings.remove(&caller), outcome) {
                    (Some(key), Ok(response)) => {
                        let is_new = is_of_new_session(&response);
                        self.conclude(caller, Ok(response), Some(key));
                        self.session_is_ready(key, is_new);
                        opened.push(key);
                    }
                    (Some(key), refusal) => {
                        self.respond(caller, refusal);
                        self.session_ended(key);
                    }
                    (None, Ok(response)) if self.is_daemon => match *response {
                        Response::Open(opened) => self.attach_opened(caller, opened),
                        _ => self.respond(caller, Ok(response)),
                    },
                    (None, outcome) => self.respond(caller, outcome),
                },
                Output::Event(event) => self.publish_unless_repeated(event),
                Output::Item(topic, event) => self.send_to_followers(topic, event),
                Output::Follow { caller, topic, only } => self.follow(caller, topic, only),
                Output::Unfollow { caller, session_id } => self.unfollow(self.connection_of(caller), Some(session_id)),
                Output::Fact(_) => {}
                Output::Request { id, request } => self.ask(id, request),
            }
        }
        for key in opened {
            self.serve_early_attaches(key);
        }
    }

    pub fn respond(&mut self, caller: Caller, outcome: Outcome) {
        self.conclude(caller, outcome, None);
    }

    /// `joined` is the session that this response gives its host.
    fn conclude(&mut self, caller: Caller, outcome: Outcome, joined: Option<Key>) {
        match caller.number().and_then(|number| self.askers.complete(number)) {
            Some(Asker::Host(HostsRequest { connection, id, kept_for, callbacks })) => {
                if let (true, Ok(Response::PeerSend(sent))) = (self.is_daemon, outcome.as_deref()) {
                    let sender = kept_for.clone().map_or(MessageSender::Anonymous(connection), MessageSender::Known);
                    self.message_senders.insert(sent.msg_id, sender);
                }
                if let Some(host) = kept_for {
                    let last_event = joined.and_then(|key| self.audiences.get(&key)).map(|it| it.last_event.clone());
                    let joined = joined.zip(last_event).map(|(key, last_event)| Joined { key, callbacks, last_event });
                    self.known_hosts.keep_response(
                        &host,
                        &id,
                        caller,
                        KeptResponse { outcome: outcome.clone(), joined },
                    );
                }
                self.send(connection, Frame::Response { id, outcome });
            }
            Some(Asker::Internal) => self.deliveries.push(Delivery::Internal(caller, outcome)),
            None => tracing::error!("a request was answered twice, which is a fault of the sidecar"),
        }
    }

    /// Puts a frame in line behind those that wait already.
    pub fn send(&mut self, connection: ConnectionId, frame: Frame) {
        self.deliveries.push(Delivery::Frame(connection, frame));
    }

    /// The deliveries that have not been taken.
    pub fn deliveries(&self) -> &[Delivery] {
        &self.deliveries
    }

    pub fn take_deliveries(&mut self) -> Vec<Delivery> {
        // The next batch is likely to be like this one, and growing to its size would copy it several times.
        let next = Vec::with_capacity(self.deliveries.len().min(MAX_BATCH_ROOM));
        if self.deliveries.is_empty() { next } else { std::mem::replace(&mut self.deliveries, next) }
    }

    fn send_to_all(&mut self, frame: Frame) {
        let copies = std::iter::repeat_n(frame, self.connections.len());
        self.deliveries.extend(self.connections.keys().zip(copies).map(|(to, frame)| Delivery::Frame(*to, frame)));
    }

    fn asker(&self, caller: Caller) -> Option<&Asker> {
        self.askers.get(caller.number()?)
    }

    fn connection_of(&self, caller: Caller) -> Option<ConnectionId> {
        match self.asker(caller)? {
            Asker::Host(request) => Some(request.connection),
            Asker::Internal => None,
        }
    }

    /// Who is behind a request that joins a session, and the callbacks that it declared.
    fn joiner(&self, caller: Caller) -> Option<(ConnectionId, Option<Callbacks>)> {
        let Asker::Host(request) = self.asker(caller)? else { return None };
        Some((request.connection, request.callbacks.clone()))
    }

    /// A host's ids need not be unique, so there may be several. The oldest comes first.
    fn callers_named(&self, from: ConnectionId, wanted: &RequestId) -> Vec<Caller> {
        let is_named = |asker: &Asker| matches!(asker, Asker::Host(request) if request.connection == from && request.id == *wanted);
        self.askers.iter().filter(|(_, asker)| is_named(asker)).map(|(number, _)| Caller::Request(number)).collect()
    }
}

fn is_of_new_session(response: &Response) -> bool {
    match response {
        Response::Open(opened) => opened.how == OpenedHow::Started,
        other => matches!(other, Response::Start(_)),
    }
}

/// The params that start at the host's folder if they are relative. Any other path starts at its session's `cwd`.
fn host_paths(op: &mut Op) -> [Option<&mut PathBuf>; 2] {
    match op {
        Op::Start(params) => [params.cwd.as_mut(), None],
        Op::Resume(params) => [params.cwd.as_mut(), None],
        Op::Open(params) => [params.cwd.as_mut(), None],
        Op::History(params) => [params.cwd.as_mut(), None],
        Op::List(params) => [params.cwd.as_mut(), None],
        Op::Import(params) => [params.cwd.as_mut(), Some(&mut params.path)],
        Op::Session(SessionOp::Export(params)) => [Some(&mut params.path), None],
        _ => [None, None],
    }
}
