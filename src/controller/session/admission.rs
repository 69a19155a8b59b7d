//! The order in which the host's requests reach a session, and taking one back.

use std::time::Duration;

use super::Session;
use super::timers::Timer;
use crate::controller::context::Caller;
use crate::controller::context::Context;
use crate::controller::order::{Errand, Order};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::CloseReason;
use crate::wire::ops::Response;

const MAX_QUEUED_TURNS: usize = 1000;
const MAX_OPEN_REQUESTS: usize = 4096;
/// A start is nearly always over by then, and its answer decides those behind it.
pub const PATIENCE: Duration = Duration::from_millis(2500);

/// A host's request. Its id need not be unique, so timers go by the serial number.
pub struct Ticket {
    pub id: Caller,
    pub serial: u64,
}

impl Session {
    pub fn order(&mut self, id: Caller, order: Order, cx: &mut Context) {
        if let Err(refusal) = self.check_room(&order) {
            return cx.refuse(id, refusal);
        }
        self.tickets_issued += 1;
        let ticket = Ticket { id, serial: self.tickets_issued };
        if let Order::Errand(Errand::SideAsk { timeout, .. }) = &order {
            self.timers.start(Timer::Request(ticket.serial), cx.now, *timeout);
        }
        if self.is_ready() || matches!(order, Order::Close) {
            return self.admit(ticket, order, cx);
        }
        if matches!(order, Order::Interrupt { .. }) {
            self.timers.start(Timer::Patience, cx.now, PATIENCE);
        }
        self.early.push_back((ticket, order));
    }

    fn check_room(&self, order: &Order) -> Result<(), Refusal> {
        let early_turns = || self.early.iter().filter(|(_, order)| matches!(order, Order::Submit { .. })).count();
        let open_requests = self.early.len() + self.errands.len() + self.calls.len() + self.interruptions.len();
        let message = match order {
            Order::Close => return Ok(()),
            Order::Submit { .. } if self.queue.len() + early_turns() >= MAX_QUEUED_TURNS => {
                "1,000 turns are queued in this session; wait for some to start"
            }
            _ if open_requests >= MAX_OPEN_REQUESTS => "4,096 requests are open in this session; wait for some answers",
            _ => return Ok(()),
        };
        Err(Refusal::new(ErrorCode::LimitReached, message))
    }

    fn admit(&mut self, ticket: Ticket, order: Order, cx: &mut Context) {
        match order {
            Order::Submit { turn_id, prompt } => self.submit(&ticket.id, turn_id, prompt, cx),
            Order::Interrupt { turn_id, stop_tasks } => self.interrupt(ticket.id, turn_id, stop_tasks, cx),
            Order::Close => self.close(CloseReason::Requested, Some(ticket.id), cx),
            // Judged now, since input that follows it is queued before it runs.
            Order::Errand(Errand::Rewind(_)) if self.running_turn().is_some() || !self.queue.is_empty() => {
                cx.refuse(ticket.id, super::rewind::busy());
            }
            Order::Errand(errand) => self.errands.push_back((ticket, errand)),
        }
    }

    pub(super) fn admit_early(&mut self, cx: &mut Context) {
        for (ticket, order) in std::mem::take(&mut self.early) {
            self.admit(ticket, order, cx);
            self.answer_interruptions(cx);
            self.run_errands(cx);
        }
    }

    /// Lets an interrupt, and the input before it, pass a start that takes long.
    pub(super) fn admit_early_interrupts(&mut self, cx: &mut Context) {
        let last = self.early.iter().rposition(|(_, order)| matches!(order, Order::Interrupt { .. }));
        for (position, (ticket, order)) in std::mem::take(&mut self.early).into_iter().enumerate() {
            if Some(position) <= last && !matches!(order, Order::Errand(_)) {
                self.admit(ticket, order, cx);
                self.answer_interruptions(cx);
            } else {
                self.early.push_back((ticket, order));
            }
        }
    }

    /// Returns whether the request was found, and could still be taken back.
    pub fn cancel(&mut self, id: &Caller, cx: &mut Context) -> bool {
        let refusal = Refusal::new(ErrorCode::Cancelled, "the host cancelled this request");
        if self.opening.as_ref() == Some(id) && !self.is_ending() {
            self.give_up_opening(refusal, cx);
            return true;
        }
        self.take_back(|ticket| ticket.id == *id, refusal, cx)
    }

    pub(super) fn request_overdue(&mut self, serial: u64, cx: &mut Context) {
        let refusal = Refusal::new(ErrorCode::Timeout, "no answer came in time; ask again, or raise `timeout_ms`");
        self.take_back(|ticket| ticket.serial == serial, refusal, cx);
    }

    fn take_back(&mut self, is_wanted: impl Fn(&Ticket) -> bool, refusal: Refusal, cx: &mut Context) -> bool {
        let early = self.early.iter().position(|(ticket, _)| is_wanted(ticket));
        let waiting = self.errands.iter().position(|(ticket, _)| is_wanted(ticket));
        let ticket = match (early, waiting) {
            (Some(position), _) => self.early.remove(position).map(|(ticket, _)| ticket),
            (_, Some(position)) => self.errands.remove(position).map(|(ticket, _)| ticket),
            _ => self.withdraw_call(is_wanted, cx),
        };
        ticket.map(|ticket| self.reply(ticket, Err(refusal), cx)).is_some()
    }

    /// The state is published first, so a host that gets the answer knows of its effects.
    pub(super) fn reply(&mut self, ticket: Ticket, outcome: Result<Response, Refusal>, cx: &mut Context) {
        self.timers.stop(Timer::Request(ticket.serial));
        self.publish(cx);
        cx.conclude(ticket.id, outcome);
    }

    pub(super) fn not_open(&self) -> Refusal {
        Refusal::new(
            ErrorCode::UnknownSession,
            format!("session {} did not start; see the answer to its start", self.id),
        )
    }
}
