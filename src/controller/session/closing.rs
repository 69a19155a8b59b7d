//! The end of a session.

use std::time::Duration;

use super::Session;
use super::admission::PATIENCE;
use super::link::Link;
use super::timers::Timer;
use crate::controller::context::Caller;
use crate::controller::context::{Action, Context};
use crate::controller::order::Errand;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::{CancelReason, CloseReason, Event, SessionClosed};
use crate::wire::ops::Response;
use crate::wire::session::Done;

const END_GRACE: Duration = Duration::from_millis(1500);

pub struct Closing {
    reason: CloseReason,
    requests: Vec<Caller>,
    stage: Stage,
    /// The answer to a start that did not come about.
    refusal: Option<Refusal>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// Earlier requests get a moment to be answered.
    Patient,
    StoppingCli,
    Releasing,
}

impl Session {
    /// It takes no more requests.
    pub fn is_closing(&self) -> bool {
        self.closing.is_some()
    }

    pub(super) fn is_ending(&self) -> bool {
        self.closing.as_ref().is_some_and(|closing| closing.stage != Stage::Patient)
    }

    pub fn close(&mut self, reason: CloseReason, request: Option<Caller>, cx: &mut Context) {
        self.closing(reason).requests.extend(request);
        if reason == CloseReason::Requested && self.is_ready() {
            self.close_now(reason, cx);
        } else {
            self.timers.start(Timer::Patience, cx.now, PATIENCE);
        }
    }

    fn closing(&mut self, reason: CloseReason) -> &mut Closing {
        self.closing.get_or_insert(Closing { reason, requests: Vec::new(), stage: Stage::Patient, refusal: None })
    }

    pub(super) fn lose_patience(&mut self, cx: &mut Context) {
        match &self.closing {
            Some(closing) => self.close_now(closing.reason, cx),
            None => self.admit_early_interrupts(cx),
        }
    }

    pub(super) fn give_up_opening(&mut self, refusal: Refusal, cx: &mut Context) {
        self.closing(CloseReason::CliExited).refusal.get_or_insert(refusal);
        self.close_now(CloseReason::CliExited, cx);
    }

    pub(super) fn close_now(&mut self, reason: CloseReason, cx: &mut Context) {
        if self.is_ending() {
            return;
        }
        self.closing(reason).stage = Stage::StoppingCli;
        self.withdraw_asks(|_| true, CancelReason::Closed, cx);
        self.mark_all_turns_interrupted();
        for (ticket, errand) in std::mem::take(&mut self.errands) {
            match errand {
                Errand::Read => self.answer_read(&ticket.id, cx),
                _ => self.reply(ticket, Err(closed_first()), cx),
            }
        }
        match self.link {
            Link::Awake => self.ask_cli_to_end(END_GRACE, cx),
            Link::Launching | Link::Greeting | Link::Stopping => self.terminate(cx),
            Link::Asleep => {}
        }
    }

    pub(super) fn advance_close(&mut self, cx: &mut Context) {
        let is_finished = self.is_idle() && !self.tasks.subagents_have_work();
        if cx.draining && self.closing.is_none() && is_finished {
            self.close_now(CloseReason::Shutdown, cx);
        }
        let Some(reason) = self.closing.as_ref().map(|closing| closing.reason) else { return };
        if self.is_ready() && self.errands.is_empty() && !self.is_changing() {
            self.close_now(reason, cx);
        }
        if self.link == Link::Asleep && self.closing(reason).stage == Stage::StoppingCli {
            self.closing(reason).stage = Stage::Releasing;
            self.act(Action::Release, cx);
        }
    }

    /// Ends the session on the wire without waiting for its processes, which end with the sidecar.
    pub fn abandon(&mut self, cx: &mut Context) {
        self.close_now(CloseReason::Shutdown, cx);
        self.forget_cli(cx);
        self.end_cli_work("the sidecar shut down", cx);
        self.finish_close(cx);
    }

    pub(super) fn finish_close(&mut self, cx: &mut Context) {
        self.abandon_rewind(closed_first(), cx);
        self.answer_interruptions(cx);
        let Some(closing) = self.closing.take() else { return };
        self.over = true;
        let mut outcome = Ok(());
        match &self.opening {
            None => cx.emit(Event::SessionClosed(SessionClosed { session_id: self.id, reason: closing.reason })),
            Some(request) => {
                if closing.refusal.is_some() {
                    outcome = Err(self.not_open());
                }
                cx.refuse(*request, closing.refusal.unwrap_or_else(closed_first));
                self.early.iter().for_each(|(ticket, _)| cx.refuse(ticket.id, self.not_open()));
            }
        }
        closing
            .requests
            .iter()
            .for_each(|request| cx.conclude(*request, outcome.clone().map(|()| Response::Close(Done {}))));
    }
}

pub(super) fn closed_first() -> Refusal {
    Refusal::new(
        ErrorCode::Cancelled,
        "the session closed before this request was done; wait for the answer, or use --drain",
    )
}
