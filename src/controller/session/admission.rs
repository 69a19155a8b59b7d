//! All that the host sends a session: commands, cancellations and answers.

use super::closing::STARTUP_WAIT;
use super::commands::Command;
use super::core::Session;
use super::opening::OpeningStep;
use super::timers::Timer;
use super::tools::{fallback, requests};
use super::turn::{input, interrupting};
use crate::controller::context::{Caller, Context, HostAnswer};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::events::CloseReason;
use crate::wire::ops::Response;

const MAX_QUEUED_TURNS: usize = 1000;
const MAX_OPEN_REQUESTS: usize = 4096;
/// An interrupt is how a host gets out of a full session, so it has room beyond that limit.
const ROOM_FOR_INTERRUPTS: usize = 1024;

impl Session {
    /// Until the session is ready, all but a close and a read of its files is held, since the start may yet fail.
    pub fn accept(&mut self, caller: Caller, command: Command, cx: &mut Context) {
        if let Err(refusal) = self.check_room(&command) {
            return cx.refuse(caller, refusal);
        }
        if let Command::Queued(queued) = &command
            && let Some(timeout) = queued.timeout
        {
            self.parts.timers.start(Timer::Command(caller), cx.now, timeout);
        }
        if self.is_ready() || matches!(command, Command::Close) {
            return self.admit(caller, command, cx);
        }
        if matches!(command, Command::Interrupt { .. }) {
            self.parts.timers.start(Timer::StartupWait, cx.now, STARTUP_WAIT);
        }
        self.commands.hold(caller, command);
        if self.parts.opening.step == OpeningStep::Prepared {
            self.commands.admit_work_on_files(self.is_passing());
        }
    }

    fn check_room(&self, command: &Command) -> Result<(), Refusal> {
        let open_requests = self.commands.len() + self.parts.turns.interrupts.len();
        let message = match command {
            Command::Close => return Ok(()),
            Command::Interrupt { .. } if open_requests < MAX_OPEN_REQUESTS + ROOM_FOR_INTERRUPTS => return Ok(()),
            Command::Submit { .. } if self.parts.turns.queue.len() + self.commands.held_turns() >= MAX_QUEUED_TURNS => {
                "1,000 turns are queued in this session; wait for some to start"
            }
            _ if open_requests >= MAX_OPEN_REQUESTS => "4,096 requests are open in this session; wait for some answers",
            _ => return Ok(()),
        };
        Err(Refusal::new(ErrorCode::LimitReached, message))
    }

    fn admit(&mut self, caller: Caller, command: Command, cx: &mut Context) {
        let parts = &mut self.parts;
        match command {
            Command::Submit { turn_id, prompt } => {
                let submitted = input::submit(parts, turn_id, prompt, cx);
                cx.conclude(caller, submitted.map(Response::Submit));
            }
            Command::Interrupt { turn_id, stop_tasks } => interrupting::begin(parts, caller, turn_id, stop_tasks, cx),
            Command::Close => self.close(CloseReason::Requested, Some(caller), cx),
            Command::Queued(command) => self.commands.enqueue(caller, command, parts, cx),
        }
    }

    /// The session has become ready.
    pub(super) fn admit_held(&mut self, cx: &mut Context) {
        for (caller, command) in self.commands.take_held() {
            self.admit(caller, command, cx);
            interrupting::advance(&mut self.parts, cx);
            self.commands.run(&mut self.parts, cx);
        }
    }

    /// Lets an interrupt, and the input before it, pass a start that takes long.
    pub(super) fn admit_held_interrupts(&mut self, cx: &mut Context) {
        let held = self.commands.take_held();
        let last = held.iter().rposition(|(_, command)| matches!(command, Command::Interrupt { .. }));
        for (position, (caller, command)) in held.into_iter().enumerate() {
            if Some(position) <= last && !matches!(command, Command::Queued(_)) {
                self.admit(caller, command, cx);
                interrupting::advance(&mut self.parts, cx);
            } else {
                self.commands.hold(caller, command);
            }
        }
    }

    /// Returns whether the request was found, and could still be taken back.
    pub fn cancel(&mut self, caller: Caller, cx: &mut Context) -> bool {
        let refusal = Refusal::new(ErrorCode::Cancelled, "the host cancelled this request");
        if self.parts.lifecycle.pending_start() == Some(caller) {
            self.fail_start(refusal, cx);
            return true;
        }
        self.commands.cancel(caller, refusal, &mut self.parts, cx)
    }

    pub(super) fn command_timed_out(&mut self, caller: Caller, cx: &mut Context) {
        let message = if cx.draining {
            "no answer came in time, and stdin has ended; keep it open to wait longer"
        } else {
            "no answer came in time; ask again, or raise `timeout_ms`"
        };
        let refusal = Refusal::new(ErrorCode::Timeout, message);
        self.commands.cancel(caller, refusal, &mut self.parts, cx);
    }

    /// The host's answer to our request of this id.
    pub fn answer(&mut self, id: u64, answer: HostAnswer, cx: &mut Context) {
        requests::host_answered(&mut self.parts, id, answer, cx);
    }

    pub fn attended(&mut self, id: u64, is_attended: bool, cx: &mut Context) {
        requests::hook_clock::attended(&mut self.parts, id, is_attended, cx);
    }

    pub fn host_left(&mut self, cx: &mut Context) {
        fallback::host_left(&mut self.parts, cx);
    }
}
