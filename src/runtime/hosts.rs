//! What a daemon needs beyond a plain sidecar: hosts that come and go, each with its own environment.

#![cfg_attr(not(unix), allow(dead_code, reason = "there is no daemon there"))]

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::Runtime;
use crate::controller::context::HostAnswer;
use crate::hub::ConnectionId;
use crate::process::environment::HostEnvironment;
use crate::wire::frame::RequestId;
use crate::wire::process::{Greeting, Hello};

impl Runtime {
    pub fn set_environment(&self, connection: ConnectionId, environment: HostEnvironment) {
        self.hub.borrow_mut().set_environment(connection, environment);
    }

    /// See [`Hub::greet`](crate::hub::Hub::greet).
    pub fn greet(&self, connection: ConnectionId, id: RequestId, hello: Hello, greeting: Greeting) {
        self.aside(|hub| hub.greet(connection, id, hello, greeting));
    }

    /// The environment of the host whose request is being taken in. Ask before the first wait.
    pub(super) fn asking_host(&self) -> Option<Arc<HostEnvironment>> {
        self.controller().requester.environment.clone()
    }

    /// Like `answer`, but it is ignored if this host may not answer that request.
    pub fn answer_from(&self, connection: ConnectionId, id: &RequestId, answer: HostAnswer) {
        if self.hub.borrow_mut().accept_answer(connection, id) {
            self.answer(id, answer);
        }
    }

    /// The host's input has ended, so the requests that it holds go to others.
    pub fn stop_asking(self: &Rc<Self>, connection: ConnectionId) {
        self.hub.borrow_mut().stop_asking(connection);
        self.flush();
    }

    /// Resolves when each request of this host has its response.
    pub async fn all_answered(&self, connection: ConnectionId) {
        while self.hub.borrow().owes_response(connection) {
            self.flushed.notified().await;
        }
    }

    pub fn disconnect(self: &Rc<Self>, connection: ConnectionId) {
        self.hub.borrow_mut().disconnect(connection);
        self.flush();
        self.recipients.borrow_mut().retain(|(id, _)| *id != connection);
    }

    /// For how long nothing has run or waited, or `None` while something does.
    pub fn idle_for(&self) -> Option<Duration> {
        self.hub.borrow().idle_since().map(|since| self.began.elapsed().saturating_sub(since))
    }
}
