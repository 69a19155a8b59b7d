//! Who asked, and who is told. The hub stands between the connections and the controller, and is as pure as that.

use std::time::Duration;

use crate::controller::context::{Answer, Caller, Output};
use crate::controller::pending::Pending;
use crate::controller::{Controller, Input, Policy};
use crate::json;
use crate::wire::error::Refusal;
use crate::wire::events::Event;
use crate::wire::frame::{Frame, RequestId};
use crate::wire::ops::{Op, Response};

/// Names one host's link for as long as the process lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ConnectionId(u64);

/// Who is behind a `Caller`.
enum Asker {
    Host {
        connection: ConnectionId,
        id: RequestId,
    },
    /// The sidecar itself, as when `peer.rename` names one of its own sessions.
    Internal,
}

/// An output with its address.
#[allow(clippy::large_enum_variant, reason = "nearly every delivery is a frame, so a box would only add an allocation")]
pub enum Delivery {
    Frame(ConnectionId, Frame),
    Internal(Caller, Result<Box<Response>, Refusal>),
}

/// Which part serves a request.
pub enum Route {
    Sessions(Input<'static>),
    /// It needs files or sockets and no open session, so the runtime serves it and then calls `respond`.
    Job(Caller, Op),
}

/// The calling contract: `route` a request or an answer, `handle` the input that comes of it, and then take the
/// deliveries from here and the actions from the controller.
pub struct Hub {
    pub controller: Controller,
    connections: Vec<ConnectionId>,
    last_connection: u64,
    askers: Pending<Asker>,
    deliveries: Vec<Delivery>,
}

impl Hub {
    pub fn new(policy: Policy) -> Self {
        Self {
            controller: Controller::new(policy),
            connections: Vec::new(),
            last_connection: 0,
            askers: Pending::default(),
            deliveries: Vec::new(),
        }
    }

    pub fn connect(&mut self) -> ConnectionId {
        self.last_connection += 1;
        let connection = ConnectionId(self.last_connection);
        self.connections.push(connection);
        connection
    }

    pub fn route(&mut self, connection: ConnectionId, id: RequestId, op: Op) -> Route {
        let targets =
            if let Op::Cancel(cancel) = &op { self.callers_named(connection, &cancel.id) } else { Vec::new() };
        let caller = Caller(self.askers.register(Asker::Host { connection, id }));
        Route::Sessions(match op {
            Op::Start(start) => Input::Start(caller, start),
            Op::Resume(resume) => Input::Resume(caller, resume),
            Op::Cancel(_) => Input::Cancel { request: caller, targets },
            Op::Session(op) => Input::Request(caller, op),
            op => return Route::Job(caller, op),
        })
    }

    /// Gives `None` for an id that the sidecar can't have used.
    pub fn route_answer<'a>(&self, id: &RequestId, answer: Answer<'a>) -> Option<Input<'a>> {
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
        Caller(self.askers.register(Asker::Internal))
    }

    /// Whether this request has yet to be answered.
    pub fn is_open(&self, caller: Caller) -> bool {
        self.askers.get(caller.0).is_some()
    }

    pub fn is_internal(&self, caller: Caller) -> bool {
        matches!(self.askers.get(caller.0), Some(Asker::Internal))
    }

    pub fn handle(&mut self, input: Input, now: Duration) {
        self.controller.handle(input, now);
        let mut outputs = std::mem::take(&mut self.controller.cx.outputs);
        for output in outputs.drain(..) {
            match output {
                Output::Response(caller, outcome) => self.respond(caller, outcome),
                Output::Event(event) => self.publish(event),
                Output::Request { id, request } => self.send_to_all(Frame::Request { id, request }),
            }
        }
        self.controller.cx.outputs = outputs;
    }

    pub fn respond(&mut self, caller: Caller, outcome: Result<Box<Response>, Refusal>) {
        match self.askers.complete(caller.0) {
            Some(Asker::Host { connection, id }) => self.send(connection, Frame::Response { id, outcome }),
            Some(Asker::Internal) => self.deliveries.push(Delivery::Internal(caller, outcome)),
            None => tracing::error!("a request was answered twice, which is a fault of the sidecar"),
        }
    }

    pub fn publish(&mut self, event: Event) {
        self.send_to_all(Frame::Event(event));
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
        std::mem::take(&mut self.deliveries)
    }

    fn send_to_all(&mut self, frame: Frame) {
        let copies = std::iter::repeat_n(frame, self.connections.len());
        self.deliveries.extend(self.connections.iter().zip(copies).map(|(to, frame)| Delivery::Frame(*to, frame)));
    }

    /// A host's ids need not be unique, so there may be several. The oldest comes first.
    fn callers_named(&self, from: ConnectionId, wanted: &RequestId) -> Vec<Caller> {
        let is_named =
            |asker: &Asker| matches!(asker, Asker::Host { connection, id } if *connection == from && id == wanted);
        self.askers.iter().filter(|(_, asker)| is_named(asker)).map(|(number, _)| Caller(number)).collect()
    }
}
