//! `task.stop`.

use crate::claude::link::control::Request;
use crate::controller::session::commands::{Access, Needs, Next, QueuedCommand};
use crate::wire::ops::Response;
use crate::wire::session::{Done, StopTask};

pub fn command(params: StopTask) -> QueuedCommand {
    QueuedCommand::new(Needs::Nothing, Access::Committed, move |parts, _| {
        // No task outlives its CLI.
        if !parts.cli.is_up() {
            return Next::respond(Response::StopTask(Done {}));
        }
        Next::ask(&Request::StopTask { task_id: &params.task_id }, |answer, _, _| {
            answer?;
            Next::respond(Response::StopTask(Done {}))
        })
    })
}
