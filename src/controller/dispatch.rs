//! Gives each input to the session that it concerns.

use std::time::Duration;

use super::actions::Report;
use super::barrier::NO_SESSION;
use super::chores::StoreRequest;
use super::context::{Caller, Context, HostAnswer, Key};
use super::input::Input;
use super::session::Session;
use super::session::commands::{Command, ops};
use super::sessions::Controller;
use crate::wire::error::Refusal;
use crate::wire::events::CloseReason;
use crate::wire::ops::{Op, Response, SessionOp};
use crate::wire::process::Cancellation;

impl Controller {
    pub fn handle(&mut self, input: Input, now: Duration) {
        self.cx.now = now;
        let seen = self.cx.outputs.len();
        self.cx.shown = seen;
        match input {
            Input::Request(request, op) => {
                if let Err(refusal) = self.serve(request, op) {
                    self.cx.refuse(request, refusal);
                }
            }
            Input::Reread(reading) => self.reread(reading.0, reading.1),
            Input::Clock(began_at) => self.cx.began_at = began_at,
            Input::Located(located) => self.next_located = Some(located),
            Input::Cancel { request, targets } => self.cancel(request, &targets),
            Input::Answer(id, answer) => self.answer(id, answer),
            Input::Attended(id, is_attended) => {
                if let Some((key, _)) = self.open_request(id) {
                    self.with_session(key, |session, cx| session.attended(id, is_attended, cx));
                }
            }
            Input::Report(NO_SESSION, Report::Done(chore, product)) => self.barrier.done(chore, product, &mut self.cx),
            Input::Report(key, report) => {
                let Some(entry) = self.sessions.get_mut(&key) else { return };
                if !entry.session.report(report, &mut self.cx) {
                    return entry.session.show(&mut self.cx);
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
            Input::Abandon => {
                self.barrier.abandon(&mut self.cx);
                self.with_each_session(Session::abandon);
            }
        }
        self.pass_on(seen);
    }

    fn serve(&mut self, request: Caller, op: Op) -> Result<(), Refusal> {
        let host = self.requester.environment.clone();
        let (id, is_change, command) = match op {
            Op::Start(start) => return self.start(request, *start),
            Op::Resume(resume) => return self.resume(request, *resume),
            Op::Open(open) => return self.open(request, *open),
            Op::Session(op) if self.needs_open_session(&op) => return self.accept(request, op),
            Op::Session(ref named) => (named.session_id().map(String::from), true, ops::on_files(op, host)?),
            Op::History(ref params) => (params.session_id.map(String::from), false, ops::on_files(op, host)?),
            Op::Timeline(params) => {
                (params.session_id.map(String::from), false, ops::timeline::read(request, params, host)?)
            }
            Op::Unfollow(params) => (params.session_id, false, ops::timeline::unfollow(request)),
            op => return self.barrier.add(request, StoreRequest { op, session: None, is_open: false, host }),
        };
        self.queue_for_id(request, id, command, is_change)
    }

    /// The others work on a session's files, whether it is open or not.
    fn needs_open_session(&self, op: &SessionOp) -> bool {
        match op {
            SessionOp::Rename(_) => self.find(op.session_id()).is_ok(),
            SessionOp::Tag(_) | SessionOp::Archive(_) | SessionOp::Delete(_) | SessionOp::Export(_) => false,
            _ => true,
        }
    }

    fn accept(&mut self, request: Caller, op: SessionOp) -> Result<(), Refusal> {
        let key = self.find(op.session_id());
        let is_change = matches!(op, SessionOp::Rewind(_) | SessionOp::Rename(_) | SessionOp::Close(_));
        let (command, key) = (ops::command(op, self.policy.allow_bypass, &self.queued_bytes)?, key?);
        if is_change {
            self.barrier.note_change(request);
        }
        self.with_session(key, |session, cx| session.accept(request, command, cx));
        Ok(())
    }

    /// A session that is not open gets a passing entry for the command.
    fn queue_for_id(
        &mut self,
        request: Caller,
        id: Option<String>,
        command: Command,
        is_change: bool,
    ) -> Result<(), Refusal> {
        let key = match (self.find(id.as_deref()), id) {
            (Err(_), Some(id)) => {
                let id = id.parse().map_err(|error| Refusal::bad_param("session_id", error))?;
                self.check_room_for_passing()?;
                self.end_of_line(self.resolve(id))
            }
            (found, _) => found?,
        };
        if is_change {
            self.barrier.note_change(request);
        }
        self.with_session(key, |session, cx| session.accept(request, command, cx));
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
        let cancelled = key.is_some() || targets.iter().any(|target| self.barrier.cancel(*target, &mut self.cx));
        self.cx.respond(request, Response::Cancel(Cancellation { cancelled }));
    }

    fn answer(&mut self, id: u64, answer: HostAnswer) {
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
