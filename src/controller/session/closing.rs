//! The end of a session: earlier requests get a moment, the CLI stops, and the runtime ends what is left.

use std::time::Duration;

use super::cli::process::CliState;
use super::core::Session;
use super::lifecycle::{SessionEnd, closed_first};
use super::opening::OpeningStep;
use super::timers::Timer;
use super::turn::current::Turn;
use super::turn::{continuing, interrupting};
use crate::controller::actions::Action;
use crate::controller::context::{Caller, Context};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::{CancelReason, CloseReason, Event, SessionClosed};
use crate::wire::ops::Response;
use crate::wire::session::Done;

/// How long an interrupt or a close waits for startup, and a shutdown for the commands before it.
pub const STARTUP_WAIT: Duration = Duration::from_millis(2500);
/// How long a drain waits for a command that has no time limit. Only the host could have cancelled it.
const DRAIN_WAIT: Duration = Duration::from_secs(5);
const PROMPT_WAIT: Duration = Duration::from_secs(1);
const END_GRACE: Duration = Duration::from_millis(1500);

impl Session {
    pub fn close(&mut self, reason: CloseReason, caller: Option<Caller>, cx: &mut Context) {
        if self.is_passing() {
            return;
        }
        self.parts.lifecycle.request_close(reason, caller);
        if self.would_lose_prompt() {
            self.parts.timers.start(Timer::StartupWait, cx.now, PROMPT_WAIT);
        } else if reason == CloseReason::Requested && self.is_ready() {
            self.close_now(reason, cx);
        } else {
            self.parts.timers.start(Timer::StartupWait, cx.now, STARTUP_WAIT);
        }
    }

    /// A CLI that is ended in the first moments of a turn does not store its prompt.
    fn would_lose_prompt(&self) -> bool {
        self.parts.awaits_stored_prompt() && !self.parts.files.transcript.is_answered && !self.parts.turns.is_stopping()
    }

    /// The start gets this refusal once the session's processes are gone.
    pub(super) fn fail_start(&mut self, refusal: Refusal, cx: &mut Context) {
        self.close_now(CloseReason::CliExited, cx);
        self.parts.lifecycle.set_start_error(refusal);
    }

    pub(super) fn close_now(&mut self, reason: CloseReason, cx: &mut Context) {
        let parts = &mut self.parts;
        if !parts.lifecycle.begin_stopping(reason) {
            return;
        }
        let keeps_calls_open = continuing::must_keep_calls_open(parts, reason == CloseReason::Shutdown);
        parts.tools.requests.withdraw(|_| true, CancelReason::Closed, cx);
        let running = parts.turns.current.as_deref().filter(|turn| !turn.is_interrupted).map(Turn::id);
        parts.files.record.note_cut(running.into_iter().chain(parts.turns.queue.uninterrupted_ids()));
        parts.turns.queue.interrupt(|_| true);
        if let Some(turn) = &mut parts.turns.current {
            turn.is_interrupted = true;
        }
        match parts.cli.state() {
            CliState::Up if !keeps_calls_open => parts.cli.ask_to_end(END_GRACE, &mut parts.timers, cx),
            CliState::Up | CliState::Launching | CliState::Initializing | CliState::Stopping => {
                parts.cli.terminate(&mut parts.timers, cx)
            }
            CliState::Asleep => {}
        }
        // A session that is still reading its record need not finish that.
        if let OpeningStep::Recalling(Some(chore)) = parts.opening.step {
            cx.act(parts.key, Action::GiveUp(chore));
            parts.opening.step = OpeningStep::Prepared;
        }
        self.commands.close_queue(parts, cx);
    }

    pub(super) fn advance_close(&mut self, cx: &mut Context) {
        if cx.draining {
            for caller in self.commands.waiting_without_limit() {
                self.parts.timers.start(Timer::Command(caller), cx.now, DRAIN_WAIT);
            }
        }
        if cx.draining && !self.is_closing() && self.is_idle() && !self.parts.tasks.tracked.subagents_have_work() {
            self.close_now(CloseReason::Shutdown, cx);
        }
        let Some(reason) = self.parts.lifecycle.close_reason() else { return };
        let waits_for_commands = reason != CloseReason::Requested && self.commands.hold_back_input(&self.parts);
        if self.is_ready() && !waits_for_commands && !self.would_lose_prompt() {
            self.close_now(reason, cx);
            self.commands.run(&mut self.parts, cx);
        }
        let parts = &mut self.parts;
        let works_on_files = parts.opening.step != OpeningStep::Prepared || self.commands.work_on_files();
        if parts.cli.is_asleep() && !works_on_files && parts.lifecycle.begin_releasing() {
            interrupting::advance(parts, cx);
            parts.write_record(cx);
            let discards = (parts.opening.has_copy && !parts.lifecycle.is_ready()).then(|| parts.durable.place());
            cx.act(parts.key, Action::Release { discards });
        }
    }

    pub(super) fn finish_close(&mut self, cx: &mut Context) {
        let Some(SessionEnd { close, unanswered_start, start_error }) = self.parts.lifecycle.finish() else { return };
        self.commands.refuse_all(&mut self.parts, cx);
        interrupting::advance(&mut self.parts, cx);
        let start_failed = start_error.is_some();
        match unanswered_start {
            None => cx.emit(Event::SessionClosed(SessionClosed { session_id: self.parts.id, reason: close.reason })),
            Some(start) => cx.refuse(start, start_error.unwrap_or_else(closed_first)),
        }
        for (caller, _) in self.commands.take_held() {
            cx.refuse(caller, self.did_not_start());
        }
        for caller in close.callers {
            cx.conclude(caller, if start_failed { Err(self.did_not_start()) } else { Ok(Response::Close(Done {})) });
        }
    }

    fn did_not_start(&self) -> Refusal {
        let message = format!("session {} did not start; see the answer to its start", self.id());
        Refusal::new(ErrorCode::UnknownSession, message)
    }
}
