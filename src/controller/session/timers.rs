//! A session's named deadlines.

use std::time::Duration;

use crate::controller::context::Caller;

/// Each says what has happened when it fires.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timer {
    /// The CLI has not come up in time.
    Startup,
    /// An interrupt or a close has waited long enough for the start, or for the requests before it.
    StartupWait,
    /// The CLI has not obeyed an interrupt.
    Interrupt,
    /// The CLI was asked to end, and has not.
    Terminate,
    /// The CLI was terminated, and still runs.
    Kill,
    /// The session has been idle for `--sleep-after`.
    Sleep,
    /// The CLI says that it is idle, yet a turn is open: its result was lost.
    LostResult,
    /// The CLI echoed input, and no turn came of it.
    DroppedInput,
    /// A task ended, and no turn came of it.
    FollowUp,
    /// A task ended, and its report was lost.
    TaskReport,
    /// An MCP server may have changed, so it is time to ask.
    McpCheck,
    /// The user has not finished the login to an MCP server.
    McpLogin,
    /// The running commands' output is due to be looked at.
    ShellOutput,
    /// The turn may have been silent for `stall_after_ms`.
    Stall,
    /// A daemon's host has not answered the hook call of this id.
    Hook(u64),
    /// The store has had time to get the timeline's finished items.
    ForgetItems,
    /// The CLI has not answered our control request of this id.
    ControlRequest(u64),
    /// This caller's command has run out of the time that the host gave it.
    Command(Caller),
    /// The condition that this caller's command waits for has not come to hold.
    Condition(Caller),
}

struct Armed {
    timer: Timer,
    deadline: Duration,
    span: Duration,
}

#[derive(Default)]
pub struct Timers {
    armed: Vec<Armed>,
    paused_at: Option<Duration>,
}

impl Timers {
    /// A timer that runs already keeps its deadline.
    pub fn start(&mut self, timer: Timer, now: Duration, span: Duration) {
        if self.armed.iter().all(|armed| armed.timer != timer) {
            self.armed.push(Armed { timer, deadline: now.saturating_add(span), span });
        }
    }

    pub fn stop(&mut self, timer: Timer) {
        self.armed.retain(|armed| armed.timer != timer);
    }

    pub fn run_while(&mut self, condition: bool, timer: Timer, now: Duration, span: Duration) {
        if condition { self.start(timer, now, span) } else { self.stop(timer) }
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        self.armed.iter().map(|armed| armed.deadline).min().filter(|_| self.paused_at.is_none())
    }

    pub fn take_due(&mut self, now: Duration) -> Option<Timer> {
        let deadline = self.next_deadline().filter(|deadline| *deadline <= now)?;
        let position = self.armed.iter().position(|armed| armed.deadline == deadline)?;
        Some(self.armed.remove(position).timer)
    }

    pub fn pause(&mut self, now: Duration) {
        self.paused_at.get_or_insert(now);
    }

    pub fn resume(&mut self, now: Duration) {
        let Some(paused_at) = self.paused_at.take() else { return };
        for armed in &mut self.armed {
            // One that was started during the pause gets its whole span, and no more.
            armed.deadline =
                armed.deadline.saturating_add(now.saturating_sub(paused_at)).min(now.saturating_add(armed.span));
        }
    }
}
