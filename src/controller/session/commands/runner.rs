//! Keeps the host's commands in order, and takes each through its steps. It knows no op.

use std::collections::{HashMap, HashSet, VecDeque};

use super::command::{Access, Command, Condition, Needs, Next, OnAnswer, OnCondition, OnDone, Progress, QueuedCommand};
use crate::claude::link::control::Request;
use crate::controller::actions::Action;
use crate::controller::chores::{ChoreId, Product};
use crate::controller::context::{Caller, Context};
use crate::controller::queued_bytes::Reservation;
use crate::controller::session::cli::process::{ControlFailure, ControlResult, OnResponse};
use crate::controller::session::lifecycle::closed_first;
use crate::controller::session::opening::OpeningStep;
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

/// What a command needs and what it holds up. Both are the same for each of its steps.
#[derive(Clone, Copy)]
struct Terms {
    needs: Needs,
    access: Access,
}

struct Running {
    caller: Caller,
    terms: Terms,
    wait: CommandWait,
}

enum CommandWait {
    Answer { request_id: u64, has_timeout: bool, then: Box<OnAnswer> },
    Chore { id: ChoreId, then: Box<OnDone> },
    Launch { then: Box<OnDone> },
    Condition { holds: Box<Condition>, then: Box<OnCondition> },
}

impl Commands {
    pub fn len(&self) -> usize {
        self.held.len() + self.queued.len() + self.running.len()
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

    /// Queues the held commands that only work on files, since those don't need the start to succeed. Without `all`,
    /// it queues only the reads that come before any other held command.
    pub fn admit_work_on_files(&mut self, all: bool) {
        let mut is_next = true;
        for (caller, command) in std::mem::take(&mut self.held) {
            match command {
                Command::Queued(command)
                    if command.needs == Needs::Files && (all || is_next && command.access == Access::Shared) =>
                {
                    self.queued.push_back((caller, command));
                }
                other => {
                    is_next = false;
                    self.held.push_back((caller, other));
                }
            }
        }
    }

    pub fn work_on_files(&self) -> bool {
        let works = |running: &Running| {
            running.terms.needs == Needs::Files || matches!(running.wait, CommandWait::Chore { .. })
        };
        self.queued.iter().any(|(_, command)| command.needs == Needs::Files) || self.running.iter().any(works)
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
        self.running.iter().any(|running| running.terms.access == Access::Exclusive)
            || parts.cli.awaits(OnResponse::SettingsAfterSlashCommand)
    }

    pub fn are_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub fn keep_session_awake(&self) -> bool {
        !self.queued.is_empty() || self.running.iter().any(|running| running.terms.access != Access::Passive)
    }

    /// Resumes the commands whose condition holds, and starts those that can start.
    pub fn run(&mut self, parts: &mut Parts, cx: &mut Context) {
        let is_met = |running: &&Running| matches!(&running.wait, CommandWait::Condition { holds, .. } if holds(parts));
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
        let waits = |running: &&Running| matches!(running.wait, CommandWait::Answer { has_timeout: false, .. });
        self.running.iter().filter(waits).map(|running| running.caller)
    }

    fn can_start(&self, command: &QueuedCommand, parts: &Parts) -> bool {
        let has_what_it_needs = match command.needs {
            Needs::Nothing => true,
            Needs::NoStartup => !parts.cli.is_starting(),
            Needs::Cli => parts.cli.is_up(),
            Needs::Files => {
                let is_alone = || self.running.iter().all(|running| running.terms.needs != Needs::Files);
                parts.opening.step == OpeningStep::Prepared && (command.access != Access::Exclusive || is_alone())
            }
        };
        has_what_it_needs && !self.is_changing(parts)
    }

    fn start(&mut self, caller: Caller, command: QueuedCommand, parts: &mut Parts, cx: &mut Context) {
        let progress = (command.start)(parts, cx);
        self.reservations.extend(command.reservation.map(|reservation| (caller, reservation)));
        self.advance(caller, Terms { needs: command.needs, access: command.access }, progress, parts, cx);
    }

    fn advance(&mut self, caller: Caller, terms: Terms, progress: Progress, parts: &mut Parts, cx: &mut Context) {
        let wait = match progress {
            Err(refusal) => return refuse(caller, refusal, parts, cx),
            Ok(Next::Respond(response)) => {
                parts.timers.stop(Timer::Command(caller));
                // A host that gets the response knows of its effects already.
                if terms.access != Access::Passive {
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
                    return self.advance(caller, terms, progress, parts, cx);
                }
                CommandWait::Answer { request_id, has_timeout: timeout.is_some(), then }
            }
            Ok(Next::End) => return,
            Ok(Next::Perform { chore, then }) => CommandWait::Chore { id: cx.begin_chore(parts.key, *chore), then },
            Ok(Next::AwaitLaunch { then }) => CommandWait::Launch { then },
            Ok(Next::WaitUntil { holds, timeout, then }) => {
                parts.timers.start(Timer::Condition(caller), cx.now, timeout);
                CommandWait::Condition { holds, then }
            }
        };
        self.running.push(Running { caller, terms, wait });
    }

    fn take_running(&mut self, is_wanted: impl Fn(&Running) -> bool) -> Option<Running> {
        self.running.iter().position(is_wanted).map(|position| self.running.remove(position))
    }

    /// Gives a command the CLI's answer to its control request.
    pub fn answered(&mut self, caller: Caller, answer: ControlResult, parts: &mut Parts, cx: &mut Context) {
        let running = self.take_running(|running| running.caller == caller);
        if let Some(Running { terms, wait: CommandWait::Answer { then, .. }, .. }) = running {
            if terms.access == Access::Exclusive && matches!(answer, Err(ControlFailure::TimedOut)) && parts.cli.is_up()
            {
                let message = "the CLI did not answer a change, so it is ended; the next request wakes the session";
                parts.notice(NoticeCode::CliExited, message, None, cx);
                parts.cli.terminate(&mut parts.timers, cx);
            }
            let progress = then(answer, parts, cx);
            self.advance(caller, terms, progress, parts, cx);
        }
    }

    pub fn chore_done(
        &mut self,
        chore: ChoreId,
        product: Result<Product, Refusal>,
        parts: &mut Parts,
        cx: &mut Context,
    ) {
        self.resume(|wait| matches!(wait, CommandWait::Chore { id, .. } if *id == chore), product, parts, cx);
    }

    pub fn await_launch(&self) -> bool {
        self.running.iter().any(|running| matches!(running.wait, CommandWait::Launch { .. }))
    }

    /// A CLI has come up, or won't.
    pub fn launch_ended(&mut self, outcome: Result<(), Refusal>, parts: &mut Parts, cx: &mut Context) {
        self.resume(|wait| matches!(wait, CommandWait::Launch { .. }), outcome.map(Product::from), parts, cx);
    }

    fn resume(
        &mut self,
        is_wanted: impl Fn(&CommandWait) -> bool,
        product: Result<Product, Refusal>,
        parts: &mut Parts,
        cx: &mut Context,
    ) {
        let running = self.take_running(|running| is_wanted(&running.wait));
        if let Some(Running { caller, terms, wait: CommandWait::Chore { then, .. } | CommandWait::Launch { then } }) =
            running
        {
            let progress = then(product, parts, cx);
            self.advance(caller, terms, progress, parts, cx);
        }
    }

    /// Ends a command's wait for its condition.
    pub fn end_wait(&mut self, caller: Caller, is_met: bool, parts: &mut Parts, cx: &mut Context) {
        parts.timers.stop(Timer::Condition(caller));
        let running = self.take_running(|running| running.caller == caller);
        if let Some(Running { terms, wait: CommandWait::Condition { then, .. }, .. }) = running {
            let progress = then(is_met, parts, cx);
            self.advance(caller, terms, progress, parts, cx);
        }
    }

    /// The CLI is gone, so no condition will come to hold.
    pub fn end_all_waits(&mut self, parts: &mut Parts, cx: &mut Context) {
        let waiting = self.running.iter().filter(|running| matches!(running.wait, CommandWait::Condition { .. }));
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
            running.caller == caller && matches!(running.terms.access, Access::Passive | Access::Shared)
        });
        match running.map(|running| running.wait) {
            Some(CommandWait::Answer { request_id, .. }) => parts.cli.withdraw(request_id, &mut parts.timers, cx),
            Some(CommandWait::Chore { id, .. }) => cx.act(parts.key, Action::GiveUp(id)),
            _ => {}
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
        self.admit_work_on_files(true);
        self.launch_ended(Err(closed_first()), parts, cx);
        for (caller, command) in std::mem::take(&mut self.queued) {
            if command.needs == Needs::Files {
                self.queued.push_back((caller, command));
            } else if command.access == Access::Passive {
                self.start(caller, command, parts, cx);
            } else {
                refuse(caller, closed_first(), parts, cx);
            }
        }
    }

    /// The session has ended, so nothing that a command waits for will come.
    pub fn refuse_all(&mut self, parts: &mut Parts, cx: &mut Context) {
        for running in std::mem::take(&mut self.running) {
            if let CommandWait::Chore { id, .. } = running.wait {
                cx.act(parts.key, Action::GiveUp(id));
            }
            refuse(running.caller, closed_first(), parts, cx);
        }
        for (caller, _) in std::mem::take(&mut self.queued) {
            refuse(caller, closed_first(), parts, cx);
        }
    }
}

fn refuse(caller: Caller, refusal: Refusal, parts: &mut Parts, cx: &mut Context) {
    parts.timers.stop(Timer::Command(caller));
    parts.timers.stop(Timer::Condition(caller));
    parts.publish(cx);
    cx.refuse(caller, refusal);
}
