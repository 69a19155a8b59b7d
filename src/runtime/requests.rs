//! What a front end calls: the way in for a host's requests and answers, and the way out of the process.

use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::address::Address;
use super::{Runtime, peers};
use crate::controller::context::{Caller, HostAnswer};
use crate::controller::{Input, Located};
use crate::hub::{ConnectionId, NumberedEvent, Route};
use crate::store::record::Depth;
use crate::store::{SessionId, Store};
use crate::transport::lines::Line;
use crate::wire::daemon::SidecarDetails;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::frame::{Frame, RequestId};
use crate::wire::ops::{Op, Response, SessionOp};
use crate::wire::process::Cancellation;

/// The writing side of one connection.
pub trait Recipient {
    /// Takes the next frame. It may make requests of its own, whose frames come after this call.
    fn deliver(&self, frame: Frame);

    /// The same for a daemon's event. A front end that no daemon serves never gets one.
    fn deliver_numbered(&self, _: &NumberedEvent) {}

    /// No more frames wait, so those that were gathered can be written.
    fn flush(&self);
}

impl Runtime {
    pub fn connect(&self, recipient: Rc<dyn Recipient>) -> ConnectionId {
        let connection = self.hub.borrow_mut().connect();
        self.recipients.borrow_mut().push((connection, recipient));
        connection
    }

    /// Call it before acting on the line.
    pub fn record_host_line(&self, line: &Line) {
        if let Some(recorder) = &self.recorder {
            recorder.host_line(line, self.began.elapsed());
        }
    }

    /// Exactly one response with this id follows. Nothing leaves until `flush`.
    pub fn request(self: &Rc<Self>, connection: ConnectionId, id: RequestId, op: Op) {
        if let Some(located) = self.locate(connection, &op) {
            self.feed(Input::Located(located));
        }
        let route = self.hub.borrow_mut().route(connection, id, op);
        match route {
            Route::Sessions(Input::Cancel { request, targets }) if self.cancel_job(&targets) => {
                self.respond(request, Ok(Response::Cancel(Cancellation { cancelled: true })));
            }
            Route::Sessions(input) => self.feed(input),
            Route::Job(caller, op) => self.start_job(caller, op),
            Route::Repeat => {}
        }
    }

    /// What the id in this request means in the request's config directory, unless the controller can tell by itself.
    /// The look-up is one listing of a small folder. It is made here, since the request's place in a queue depends on it.
    fn locate(&self, connection: ConnectionId, op: &Op) -> Option<Located> {
        let (address, host) = (Address::of(op), self.hub.borrow().environment_of(connection));
        let (id, host) = (address.session_id?, host.as_deref());
        let is_reached =
            |session| self.controller().open_place(session).map(|it| self.launcher.reaches(host, &address, &it));
        let is_known = self.controller().has_session(SessionId(id));
        if is_known && is_reached(id) != Some(false) {
            return None;
        }
        let store = self.launcher.environment_at(host, &address).ok().map(|env| Store::new(&env));
        let session = store.as_ref().map_or(SessionId(id), |store| store.resolve(id));
        let is_open_elsewhere = is_reached(session.0) == Some(false);
        let is_stored = is_open_elsewhere
            && store.is_some_and(|store| store.session(session, None, Depth::Places).is_stored().unwrap_or(false));
        (is_open_elsewhere || session.0 != id).then_some(Located { id, session, is_open_elsewhere, is_stored })
    }

    /// The host's response to a request of the sidecar.
    pub fn answer(&self, id: &RequestId, answer: HostAnswer) {
        let input = self.hub.borrow().route_answer(id, answer);
        if let Some(input) = input {
            self.feed(input);
        }
    }

    /// Sends a frame of the front end's own, in order with those of the sessions.
    pub fn send(&self, connection: ConnectionId, frame: Frame) {
        self.aside(|hub| hub.send(connection, frame));
    }

    /// Runs a request of the sidecar's own on one of its sessions.
    pub async fn call(self: &Rc<Self>, op: SessionOp) -> Result<Box<Response>, Refusal> {
        let (sender, outcome) = oneshot::channel();
        let caller = self.hub.borrow_mut().internal_caller();
        self.internal_calls.borrow_mut().insert(caller, sender);
        self.feed(Input::Request(caller, Op::Session(op)));
        self.flush();
        outcome.await.unwrap_or_else(|error| Err(Refusal::new(ErrorCode::Internal, error.to_string())))
    }

    /// Finishes what the host submitted before it left, and closes the sessions.
    pub async fn drain(self: &Rc<Self>) {
        self.feed(Input::HostLeft);
        self.flush();
        self.jobs.all_done().await;
        self.peers.messenger.all_settled().await;
        self.close_sessions(Input::Drain).await;
    }

    /// Closes the sessions. Whatever is still open at the deadline is answered as cancelled.
    pub async fn shut_down(self: &Rc<Self>, deadline: Instant) {
        if timeout_at(deadline, self.close_sessions(Input::Shutdown)).await.is_err() {
            self.cancel_all_jobs();
            self.feed(Input::Abandon);
            self.flush();
        }
        self.peers.messenger.abandon_all();
    }

    async fn close_sessions(self: &Rc<Self>, how: Input<'_>) {
        self.feed(how);
        self.flush();
        while !self.controller().is_empty() {
            self.flushed.notified().await;
        }
        self.jobs.all_done().await;
    }

    fn start_job(self: &Rc<Self>, caller: Caller, op: Op) {
        if let Err(refusal) = self.try_job(caller, op) {
            self.respond(caller, Err(refusal));
        }
    }

    /// Each op that concerns no session has an arm here.
    fn try_job(self: &Rc<Self>, caller: Caller, op: Op) -> Result<(), Refusal> {
        let env = || Arc::new(self.launcher.variables(self.asking_host().as_deref()).clone());
        match op {
            Op::SidecarRead(_) => {
                let sessions = self.controller().states().collect();
                self.respond(caller, Ok(Response::SidecarRead(SidecarDetails { sessions })));
                Ok(())
            }
            Op::Attach(params) => {
                self.aside(|hub| hub.attach(caller, params));
                Ok(())
            }
            Op::Detach(params) => {
                self.aside(|hub| hub.detach(caller, params));
                Ok(())
            }
            Op::AccountRead(params) => self.run_task(
                caller,
                super::account::read(self.launcher.clone(), self.asking_host(), params),
                Response::AccountRead,
            ),
            Op::ProfileList(_) => self.run_task(caller, peers::profiles(env()), Response::ProfileList),
            Op::PeerList(params) => self.run_task(caller, peers::list(self.clone(), env(), params), Response::PeerList),
            Op::PeerSend(params) => {
                self.run_task(caller, peers::send(self.clone(), env(), params)?, Response::PeerSend)
            }
            Op::PeerRename(params) => {
                self.run_committed_task(caller, peers::rename(self.clone(), env(), params), Response::PeerRename)
            }
            Op::Hello(_) => Err(Refusal::bad_param("op", "`hello` is sent once, as the first frame")),
            op => Err(Refusal::new(ErrorCode::Internal, format!("{} was routed past the sessions", op.name()))),
        }
    }
}
