//! One session as a pure state machine. Each file beside this one holds one part of it.

mod admission;
mod asks;
mod blocks;
mod calls;
mod closing;
mod errands;
mod hook_output;
mod hooks;
mod host_tools;
mod interrupts;
mod link;
mod notices;
mod outcome;
mod output;
mod permissions;
mod queue;
mod recent;
mod rewind;
mod spending;
mod startup;
mod state;
mod tasks;
mod timers;
mod tools;
mod turns;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use uuid::Uuid;

use self::admission::Ticket;
use self::calls::{Call, CallError};
use self::closing::Closing;
use self::host_tools::ToolServers;
use self::interrupts::Interruption;
use self::link::{Cli, Link};
use self::queue::Queue;
use self::rewind::Rewinding;
use self::spending::Spending;
use self::state::Facts;
use self::tasks::Tasks;
use self::timers::{Timer, Timers};
use self::tools::Tools;
use self::turns::Turn;
use super::config::{Config, Grants, HostTools};
use super::context::{Action, Beginning, Context, Key, Report};
use super::order::{Errand, Order};
use crate::controller::context::Caller;
use crate::controller::pending::Pending;
use crate::transcripts::ForkPoint;
use crate::wire::state::State;

const LOST_RESULT_GRACE: Duration = Duration::from_secs(3);

/// The calling contract: feed it one thing (`order`, `cancel`, `answer`, `report`, `expire`, `launch`, `sleep`, ...),
/// then call `settle`. Effects appear in the `Context`. Call `expire` at `deadline`, and `launch` when it `wants_cli`.
pub struct Session {
    key: Key,
    id: Uuid,
    config: Arc<Config>,
    beginning: Beginning,
    sleep_after: Option<Duration>,
    facts: Facts,
    /// The state that the host last got. None until the session is ready.
    published: Option<State>,

    /// The start or resume, until it is answered.
    opening: Option<Caller>,
    /// Requests behind it.
    early: VecDeque<(Ticket, Order)>,
    errands: VecDeque<(Ticket, Errand)>,
    tickets_issued: u64,
    closing: Option<Closing>,
    over: bool,

    link: Link,
    /// It wants a new CLI as soon as the old one is gone.
    restarting: bool,
    cli: Cli,
    calls: Pending<Call>,
    /// This session's entries in the registry of requests to the host.
    asks: BTreeSet<u64>,
    timers: Timers,

    queue: Queue,
    turn: Option<Turn>,
    interruptions: Vec<Interruption>,
    rewinding: Option<Rewinding>,
    tools: Tools,
    tasks: Tasks,
    servers: ToolServers,
    grants: Grants,
    spending: Spending,
}

/// What a start or resume asks for.
pub struct Opening {
    pub request: Caller,
    pub id: Uuid,
    pub beginning: Beginning,
    /// What the source of a fork inherited itself, in case it has no transcript yet.
    pub inherited: Option<ForkPoint>,
    pub config: Config,
    pub tools: HostTools,
}

impl Session {
    pub fn new(key: Key, opening: Opening, sleep_after: Option<Duration>) -> Self {
        Self {
            key,
            id: opening.id,
            facts: Facts::new(opening.id, opening.inherited, &opening.config),
            config: Arc::new(opening.config),
            beginning: opening.beginning,
            sleep_after,
            published: None,
            opening: Some(opening.request),
            early: VecDeque::new(),
            errands: VecDeque::new(),
            tickets_issued: 0,
            closing: None,
            over: false,
            link: Link::Asleep,
            restarting: false,
            cli: Cli::default(),
            calls: Pending::default(),
            asks: BTreeSet::new(),
            timers: Timers::default(),
            queue: Queue::default(),
            turn: None,
            interruptions: Vec::new(),
            rewinding: None,
            tools: Tools::default(),
            tasks: Tasks::default(),
            servers: ToolServers::new(opening.tools),
            grants: Grants::default(),
            spending: Spending::default(),
        }
    }

    pub fn id(&self) -> Uuid {
        self.id
    }

    pub fn is_ready(&self) -> bool {
        self.opening.is_none()
    }

    /// Nothing more will come of it.
    pub fn is_over(&self) -> bool {
        self.over
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.timers.next_deadline()
    }

    /// Returns whether `settle` has anything to do, which it has not after a mere delta.
    pub fn report(&mut self, report: Report, cx: &mut Context) -> bool {
        match report {
            Report::Line(line) => return self.read_line(line, cx),
            Report::LineTooLong => self.note_noise("the CLI printed a line over 256 MiB, which is skipped", cx),
            Report::Launched(launched) => self.launched(launched, cx),
            Report::LaunchFailed(refusal) => self.launch_failed(refusal, cx),
            Report::Stalled => self.timers.pause(cx.now),
            Report::Resumed => self.timers.resume(cx.now),
            Report::Exited { why } => self.exited(&why, cx),
            Report::Cut(cut) => self.cut_found(cut, cx),
            Report::CutStored(stored) => self.rewind_step_done(stored, cx),
            Report::Released => self.finish_close(cx),
        }
        true
    }

    pub fn expire(&mut self, cx: &mut Context) {
        while let Some(timer) = self.timers.take_due(cx.now) {
            match timer {
                Timer::Greeting => self.greeting_overdue(cx),
                Timer::Patience => self.lose_patience(cx),
                Timer::Interrupt => self.interrupt_overdue(cx),
                Timer::Terminate => self.terminate(cx),
                Timer::Kill => self.kill(cx),
                Timer::Sleep => self.sleep(cx),
                Timer::LostResult => self.end_turn_without_result(true, cx),
                Timer::DroppedInput => self.input_dropped(cx),
                Timer::FollowUp => self.tasks.expect_no_follow_up(),
                Timer::TaskReport => self.end_unreported_tasks(cx),
                Timer::Relisting => self.finish_relisting(cx),
                Timer::Call(id) => self.call_answered(id, Err(CallError::TimedOut), cx),
                Timer::Request(serial) => self.request_overdue(serial, cx),
            }
        }
    }

    /// Does all that has become possible, and tells the host what changed.
    pub fn settle(&mut self, cx: &mut Context) {
        if self.over {
            return;
        }
        self.answer_interruptions(cx);
        self.run_errands(cx);
        self.send_input(cx);
        self.advance_close(cx);
        let result_lost = self.turn.is_some() && self.cli.busy == Some(false) && self.asks.is_empty();
        self.timers.run_while(result_lost, Timer::LostResult, cx.now, LOST_RESULT_GRACE);
        self.timers.run_while(self.input_seems_dropped(), Timer::DroppedInput, cx.now, LOST_RESULT_GRACE);
        self.time_tasks(cx);
        if let Some(span) = self.sleep_after {
            self.timers.run_while(self.can_sleep_now(), Timer::Sleep, cx.now, span);
        }
        self.publish(cx);
    }

    fn act(&self, action: Action, cx: &mut Context) {
        cx.actions.push((self.key, action));
    }
}
