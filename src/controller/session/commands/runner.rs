//! Keeps the host's commands in order, and takes each through its steps. It knows no op.

use std::collections::{HashMap, HashSet, VecDeque};

use super::command::{
    Access, Command, Condition, Needs, Next, OnAnswer, OnCondition, OnReport, Progress, QueuedCommand,
};
use crate::claude::link::control::Request;
use crate::controller::context::{Caller, Context, Report, Reservation};
use crate::controller::session::cli::process::{ControlFailure, ControlResult, OnResponse};
use crate::controller::session::lifecycle::closed_first;
use crate::controller::session::parts::Parts;
use crate::controller::session::timers::Timer;
use crate::wire::error::Refusal;
use crate::wire::events::NoticeCode;

#[derive(Default)]
pub struct Commands {
    /// Those that came before the session was ready.
    held: VecDeque<(Caller, Command)>,
    queued: VecDeque<(Caller, QueuedCommand)>,
    running: Vec<Running>,
    /// The bytes of the commands that have started. A CLI that doesn't read leaves them in memory.
    reservations: HashMap<Caller, Reservation>,
}

struct Running {
    caller: Caller,
    access: Access,
    wait: Wait,
}

enum Wait {
    Answer { request_id: u64, has_timeout: bool, then: Box<OnAnswer> },
    Report { then: Box<OnReport> },
    Condition { holds: Box<Condition>, then: Box<OnCondition> },
}

impl Commands {
    pub fn len(&self) -> usize {
        self.held.len() + self.queued.len() + self.running.len()
    }

    pub fn contains(&self, caller: Caller) -> bool {
        let (held, queued) = (self.held.iter().map(|it| it.0), self.queued.iter().map(|it| it.0));
        held.chain(queued).chain(self.running.iter().map(|running| running.caller)).any(|its| its == caller)
    }

    pub fn hold(&mut self, caller: Caller, command: Command) {
        self.held.push_back((caller, command));
    }

    pub fn held_turns(&self) -> usize {
        self.held.iter().filter(|(_, command)| matches!(command, Command::Submit { .. })).count()
    }

    pub fn take_held(&mut self) -> VecDeque<(Caller, Command)> {
        std::mem::take(&mut self.held)
    }

    pub fn enqueue(&mut self, caller: Caller, command: QueuedCommand, parts: &Parts, cx: &mut Context) {
        match (command.on_arrival)(parts) {
            Ok(()) => self.queued.push_back((caller, command)),
            Err(refusal) => cx.refuse(caller, refusal),
        }
    }

    pub fn next_needs_cli(&self) -> bool {
        self.queued.front().is_some_and(|(_, command)| command.needs == Needs::Cli)
    }

    /// Whether input and a close have to wait, since a command is queued or the session is changing.
    pub fn hold_back_input(&self, parts: &Parts) -> bool {
        !self.queued.is_empty() || self.is_changing(parts)
    }

    fn is_changing(&self, parts: &Parts) -> bool {
        self.running.iter().any(|running| running.access == Access::Exclusive)
            || parts.cli.awaits(OnResponse::SettingsAfterSlashCommand)
    }

    pub fn are_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn keep_session_awake(&self) -> bool {
        !self.queued.is_empty() || self.running.iter().any(|running| running.access != Access::Passive)
    }

    /// Resumes the commands whose condition holds, and starts those that can start.
    pub fn run(&mut self, parts: &mut Parts, cx: &mut Context) {
        let is_met = |running: &&Running| matches!(&running.wait, Wait::Condition { holds, .. } if holds(parts));
        for caller in self.running.iter().filter(is_met).map(|running| running.caller).collect::<Vec<_>>() {
            self.end_wait(caller, true, parts, cx);
        }
        while self.queued.front().is_some_and(|(_, command)| self.can_start(command, parts))
            && let Some((caller, command)) = self.queued.pop_front()
        {
            self.start(caller, command, parts, cx);
        }
        if self.reservations.len() > self.running.len() {
            let running: HashSet<_> = self.running.iter().map(|running| running.caller).collect();
            self.reservations.retain(|caller, _| running.contains(caller));
        }
    }

    /// The commands that wait for the CLI with no deadline, unless they have one as a whole.
    pub fn waiting_without_limit(&self) -> impl Iterator<Item = Caller> {
        let waits = |running: &&Running| matches!(running.wait, Wait::Answer { has_timeout: false, .. });
        self.running.iter().filter(waits).map(|running| running.caller)
    }

    fn can_start(&self, command: &QueuedCommand, parts: &Parts) -> bool {
        let has_what_it_needs = match command.needs {
            Needs::Nothing => true,
            Needs::NoStartup => !parts.cli.is_starting(),
            Needs::Cli => parts.cli.is_up(),
        };
        has_what_it_needs && !self.is_changing(parts)
    }

    fn start(&mut self, caller: Caller, command: QueuedCommand, parts: &mut Parts, cx: &mut Context) {
        let progress = (command.start)(parts, cx);
        self.reservations.extend(command.reservation.map(|reservation| (caller, reservation)));
        self.advance(caller, command.access, progress, parts, cx);
    }

    fn advance(&mut self, caller: Caller, access: Access, progress: Progress, parts: &mut Parts, cx: &mut Context) {
        let wait = match progress {
            Err(refusal) => return refuse(caller, refusal, parts, cx),
            Ok(Next::Respond(response)) => {
                parts.timers.stop(Timer::Command(caller));
                // A host that gets the response knows of its effects already.
                if access != Access::Passive {
                    parts.publish(cx);
                }
                return cx.respond(caller, *response);
            }
            Ok(Next::Ask { request, timeout, then }) => {
                let (request, on_response) = (Request::Raw(&request), OnResponse::Command(caller));
                let request_id = parts.cli.ask(&request, on_response, timeout, &mut parts.timers, cx);
                if parts.cli.is_asleep() {
                    parts.cli.complete(request_id, &mut parts.timers);
                    let lost = ControlFailure::Lost(parts.lifecycle.refusal_for_lost_cli("the CLI ended"));
                    let progress = then(Err(lost), parts, cx);
                    return self.advance(caller, access, progress, parts, cx);
                }
                Wait::Answer { request_id, has_timeout: timeout.is_some(), then }
            }
            Ok(Next::Perform { action, then }) => {
                cx.act(parts.key, action);
                Wait::Report { then }
            }
            Ok(Next::WaitUntil { holds, timeout, then }) => {
                parts.timers.start(Timer::Condition(caller), cx.now, timeout);
                Wait::Condition { holds, then }
            }
        };
        self.running.push(Running { caller, access, wait });
    }

    fn take_running(&mut self, is_wanted: impl Fn(&Running) -> bool) -> Option<Running> {
        self.running.iter().position(is_wanted).map(|position| self.running.remove(position))
    }

    /// Gives a command the CLI's answer to its control request.
    pub fn answered(&mut self, caller: Caller, answer: ControlResult, parts: &mut Parts, cx: &mut Context) {
        let running = self.take_running(|running| running.caller == caller);
        if let Some(Running { access, wait: Wait::Answer { then, .. }, .. }) = running {
            if access == Access::Exclusive && matches!(answer, Err(ControlFailure::TimedOut)) && parts.cli.is_up() {
                let message = "the CLI did not answer a change, so it is ended; the next request wakes the session";
                parts.notice(NoticeCode::CliExited, message, None, cx);
                parts.cli.terminate(&mut parts.timers, cx);
            }
            let progress = then(answer, parts, cx);
            self.advance(caller, access, progress, parts, cx);
        }
    }

    /// Gives the runtime's report to the command that waits for one.
    pub fn reported(&mut self, report: Report, parts: &mut Parts, cx: &mut Context) {
        let running = self.take_running(|running| matches!(running.wait, Wait::Report { .. }));
        if let Some(Running { caller, access, wait: Wait::Report { then } }) = running {
            let progress = then(report, parts, cx);
            self.advance(caller, access, progress, parts, cx);
        }
    }

    /// Ends a command's wait for its condition.
    pub fn end_wait(&mut self, caller: Caller, is_met: bool, parts: &mut Parts, cx: &mut Context) {
        parts.timers.stop(Timer::Condition(caller));
        let running = self.take_running(|running| running.caller == caller);
        if let Some(Running { access, wait: Wait::Condition { then, .. }, .. }) = running {
            let progress = then(is_met, parts, cx);
            self.advance(caller, access, progress, parts, cx);
        }
    }

    /// The CLI is gone, so no condition will come to hold.
    pub fn end_all_waits(&mut self, parts: &mut Parts, cx: &mut Context) {
        let waiting = self.running.iter().filter(|running| matches!(running.wait, Wait::Condition { .. }));
        for caller in waiting.map(|running| running.caller).collect::<Vec<_>>() {
            self.end_wait(caller, false, parts, cx);
        }
    }

    /// Returns whether the command was found, and could still be taken back.
    pub fn cancel(&mut self, caller: Caller, refusal: Refusal, parts: &mut Parts, cx: &mut Context) -> bool {
        let before = self.len();
        self.held.retain(|(held, _)| *held != caller);
        self.queued.retain(|(queued, _)| *queued != caller);
        let running = self.take_running(|running| {
            running.caller == caller && matches!(running.access, Access::Passive | Access::Shared)
        });
        if let Some(Running { wait: Wait::Answer { request_id, .. }, .. }) = running {
            parts.cli.withdraw(request_id, &mut parts.timers, cx);
        }
        let was_found = self.len() < before;
        if was_found {
            refuse(caller, refusal, parts, cx);
        }
        was_found
    }

    /// Refuses the command at the head of the queue.
    pub fn refuse_next(&mut self, refusal: Refusal, parts: &mut Parts, cx: &mut Context) {
        if let Some((caller, _)) = self.queued.pop_front() {
            refuse(caller, refusal, parts, cx);
        }
    }

    /// The session has begun to end, and its CLI is no longer up.
    pub fn close_queue(&mut self, parts: &mut Parts, cx: &mut Context) {
        for (caller, command) in std::mem::take(&mut self.queued) {
            if command.access == Access::Passive {
                self.start(caller, command, parts, cx);
            } else {
                refuse(caller, closed_first(), parts, cx);
            }
        }
    }

    /// The session has ended, so nothing that a command waits for will come.
    pub fn refuse_running(&mut self, parts: &mut Parts, cx: &mut Context) {
        for running in std::mem::take(&mut self.running) {
            refuse(running.caller, closed_first(), parts, cx);
        }
    }
}

fn refuse(caller: Caller, refusal: Refusal, parts: &mut Parts, cx: &mut Context) {
    parts.timers.stop(Timer::Command(caller));
    parts.timers.stop(Timer::Condition(caller));
    parts.publish(cx);
    cx.refuse(caller, refusal);
}
