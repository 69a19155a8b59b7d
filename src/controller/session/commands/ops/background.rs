//! `tool.background`.

use std::time::Duration;

use crate::claude::link::answers;
use crate::claude::link::control::Request;
use crate::claude::tools::{builtin_tools, tool_id};
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::parts::Parts;
use crate::wire::ops::Response;
use crate::wire::session::{Background, Backgrounded};

/// The CLI can move a command only once it has made a task of it, which it does after 3 s.
const TASK_WAIT: Duration = Duration::from_secs(10);

pub fn command(params: Background) -> QueuedCommand {
    QueuedCommand::new(Needs::Nothing, Access::Committed, move |parts, cx| {
        let id = params.tool_id;
        let can_move = |name: &str| builtin_tools::is_shell(name) || builtin_tools::launches_subagent(name);
        let is_movable = parts.tools.calls.name_of(&id).is_some_and(can_move);
        let waits_for_host = parts.tools.requests.iter(cx).any(|(_, open)| open.is_about(&id));
        if !is_movable || waits_for_host {
            return move_task(id, parts);
        }
        let awaited = id.clone();
        let has_task_or_is_over = move |parts: &Parts| {
            parts.tasks.tracked.task_id_of(&awaited).is_some() || !parts.tools.calls.is_open(&awaited)
        };
        Next::wait_until(has_task_or_is_over, TASK_WAIT, move |_, parts, _| move_task(id, parts))
    })
}

fn move_task(id: String, parts: &Parts) -> Progress {
    let Some(task_id) = parts.tasks.tracked.task_id_of(&id).map(str::to_owned) else { return respond(None) };
    if parts.tasks.tracked.runs_in_background(&task_id) {
        return respond(Some(task_id));
    }
    Next::ask(&Request::BackgroundTasks { tool_use_id: tool_id::split(&id).0 }, |answer, _, _| {
        respond(answers::was_backgrounded(answer?).then_some(task_id))
    })
}

fn respond(task_id: Option<String>) -> Progress {
    Next::respond(Response::Background(Backgrounded { backgrounded: task_id.is_some(), task_id }))
}
