//! `turn.interrupt`: ends turns, and answers once they have ended.

use std::time::Duration;

use uuid::Uuid;

use super::Session;
use super::calls::Then;
use super::link::Link;
use super::outcome::Verdict;
use super::timers::Timer;
use crate::claude::control::Request;
use crate::controller::context::Caller;
use crate::controller::context::Context;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::{CancelReason, NoticeCode};
use crate::wire::ops::Response;
use crate::wire::session::Interrupted;
use crate::wire::turn::{TurnCompleted, TurnStatus};

const DEADLINE: Duration = Duration::from_secs(5);

pub struct Interruption {
    request: Caller,
    open_turns: Vec<Uuid>,
    interrupted: Vec<Uuid>,
    stops_tasks: bool,
}

impl Interruption {
    /// A turn that finished or merged before the interrupt reached it is not listed.
    pub fn note_end(&mut self, turn: &TurnCompleted) {
        if let Some(position) = self.open_turns.iter().position(|id| *id == turn.turn_id) {
            self.open_turns.remove(position);
            self.interrupted.extend((turn.status == TurnStatus::Interrupted).then_some(turn.turn_id));
        }
    }
}

impl Session {
    pub(super) fn interrupt(&mut self, request: Caller, named: Option<Uuid>, stop_tasks: bool, cx: &mut Context) {
        if let Some(id) = named.filter(|id| !self.queue.used_ids.contains(id)) {
            let message = format!("this session has had no turn {id}; use an id that input.submit returned");
            return cx.refuse(request, Refusal::new(ErrorCode::UnknownTurn, message));
        }
        let is_wanted = |id: Uuid| named.is_none_or(|named| named == id);
        let open_turns = self.running_turn().into_iter().chain(self.queue.ids()).filter(|id| is_wanted(*id)).collect();
        self.interruptions.push(Interruption { request, open_turns, interrupted: Vec::new(), stops_tasks: stop_tasks });
        self.queue.drop_unsent(is_wanted);
        let mut recalled = Vec::new();
        for input in self.queue.sent.iter_mut().filter(|input| is_wanted(input.id) && !input.interrupted) {
            input.interrupted = true;
            recalled.push(input.id);
        }
        recalled.iter().for_each(|id| self.call(&Request::CancelAsyncMessage { message_uuid: *id }, Then::Nothing, cx));
        if stop_tasks {
            self.stop_all_tasks(cx);
        }
        // Input that the CLI is just starting can't be recalled any more, but it can be aborted.
        let may_be_starting =
            self.turn.is_none() && self.queue.sent.iter().all(|input| input.interrupted) && !recalled.is_empty();
        let hits_turn = self.turn.as_ref().is_some_and(|turn| is_wanted(turn.id) || stop_tasks && !turn.announced);
        if let Some(turn) = self.turn.as_mut().filter(|_| hits_turn) {
            turn.fatal = None;
        }
        if hits_turn || may_be_starting {
            self.abort_turn(stop_tasks && named.is_none(), cx);
        }
    }

    /// Withdraws the turn's requests at once, so that an answer which is on its way runs nothing.
    pub(super) fn abort_turn(&mut self, drop_queued: bool, cx: &mut Context) {
        if self.link == Link::Awake {
            let cancel_queued = drop_queued && self.queue.sent.iter().all(|input| input.interrupted);
            self.call(&Request::Interrupt { cancel_queued }, Then::Interrupted, cx);
        }
        let Some(turn) = &mut self.turn else { return };
        turn.interrupted = true;
        let (scope, foreground) = (turn.scope.clone(), self.tasks.foreground_tool_ids());
        let in_foreground = |parent: &String| foreground.contains(parent);
        self.withdraw_asks(
            |ask| ask.scope == scope || ask.scope.parent_tool_id.as_ref().is_some_and(in_foreground),
            CancelReason::Interrupted,
            cx,
        );
    }

    pub(super) fn mark_all_turns_interrupted(&mut self) {
        self.queue.drop_unsent(|_| true);
        self.queue.sent.iter_mut().for_each(|input| input.interrupted = true);
        self.turn.iter_mut().for_each(|turn| turn.interrupted = true);
    }

    pub(super) fn end_interrupted_input(&mut self, id: Uuid, cx: &mut Context) {
        if self.turn_is_stopping() {
            self.queue.recalled.push(id);
        } else {
            self.end_input(id, Verdict::Interrupted, cx);
        }
    }

    fn turn_is_stopping(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.interrupted)
    }

    fn input_is_stopping(&self) -> bool {
        self.turn_is_stopping() || self.queue.sent.iter().any(|input| input.interrupted)
    }

    pub(super) fn is_interrupting(&self) -> bool {
        self.input_is_stopping() || self.tasks.are_stopping() || self.calls.iter().any(|(_, call)| call.is_interrupt())
    }

    pub(super) fn answer_interruptions(&mut self, cx: &mut Context) {
        if !self.input_is_stopping() {
            self.queue.take_interrupted().into_iter().for_each(|id| self.end_input(id, Verdict::Interrupted, cx));
        }
        let tasks_stopping = self.tasks.are_stopping();
        let is_done =
            |waiting: &mut Interruption| waiting.open_turns.is_empty() && !(waiting.stops_tasks && tasks_stopping);
        for done in self.interruptions.extract_if(.., is_done) {
            cx.respond(done.request, Response::Interrupt(Interrupted { interrupted: done.interrupted }));
        }
        self.timers.run_while(self.link == Link::Awake && self.is_interrupting(), Timer::Interrupt, cx.now, DEADLINE);
    }

    pub(super) fn interrupt_overdue(&mut self, cx: &mut Context) {
        if self.link == Link::Awake {
            self.notice(
                NoticeCode::CliExited,
                "the CLI did not stop within 5 s of an interrupt, so it is killed",
                None,
                cx,
            );
            self.kill(cx);
        }
    }
}
