//! Gives each input to the session that it concerns.

use std::time::Duration;

use super::context::{Answer, Caller, Context, Key};
use super::input::Input;
use super::session::Session;
use super::session::commands::ops;
use super::sessions::Controller;
use crate::wire::error::Refusal;
use crate::wire::events::CloseReason;
use crate::wire::ops::{Response, SessionOp};
use crate::wire::process::Cancellation;

impl Controller {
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

    fn refuse_on_error(&mut self, request: Caller, run: impl FnOnce(&mut Self, Caller) -> Result<(), Refusal>) {
        if let Err(refusal) = run(self, request) {
            self.cx.refuse(request, refusal);
        }
    }

    fn accept(&mut self, request: Caller, op: SessionOp) -> Result<(), Refusal> {
        let key = self.find(op.session_id());
        let is_rewind = matches!(op, SessionOp::Rewind(_));
        let (command, key) = (ops::command(op, self.policy.allow_bypass, &self.queued_bytes)?, key?);
        self.with_session(key, |session, cx| session.accept(request, command, cx));
        if let Some(entry) = self.sessions.get_mut(&key).filter(|it| is_rewind && it.session.has_command(request)) {
            entry.rewinds.add(request, &entry.session);
        }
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

    fn with_each_session(&mut self, feed: impl Fn(&mut Session, &mut Context)) {
        for key in self.sessions.keys().copied().collect::<Vec<_>>() {
            self.with_session(key, &feed);
        }
    }
}
