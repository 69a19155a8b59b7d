//! `session.wake`.

use crate::controller::session::commands::{Access, Needs, Next, QueuedCommand};
use crate::controller::session::timers::Timer;
use crate::wire::ops::Response;

pub fn command() -> QueuedCommand {
    QueuedCommand::new(Needs::Cli, Access::Shared, |parts, _| {
        // A session that was awake gets its whole idle time again.
        parts.timers.stop(Timer::Sleep);
        Next::respond(Response::Wake(parts.state()))
    })
}
