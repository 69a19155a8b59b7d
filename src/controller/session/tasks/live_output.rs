//! A running command's output, for `shell.output` and the timeline. No frame of the CLI carries it, and the CLI keeps
//! none of a command that is stopped. So it is asked for while the command runs, whether or not a host is watching.

use std::time::Duration;

use super::shells::Shell;
use super::tracked::TrackedTasks;
use crate::claude::link::control::Request;
use crate::claude::tools::builtin_tools;
use crate::controller::actions::Action;
use crate::controller::context::Context;
use crate::controller::durable::Place;
use crate::controller::session::cli::process::{CONTROL_TIMEOUT, ControlResult, OnResponse};
use crate::controller::session::parts::Parts;
use crate::controller::session::timers::Timer;
use crate::controller::session::tools::tool_calls::ToolCalls;
use crate::wire::events::{Event, Scope};

const POLL_GAP: Duration = Duration::from_millis(100);
/// For background commands that no host is watching. They may run for days, and are read once more when they end.
const UNWATCHED_POLL_GAP: Duration = Duration::from_secs(1);

/// Brings the watched commands in line with the open calls and the tasks, and keeps the timer running for them.
pub fn advance(parts: &mut Parts, cx: &mut Context) {
    if !parts.tasks.shells.is_on() || !parts.cli.is_up() {
        return parts.timers.stop(Timer::ShellOutput);
    }
    follow_work(parts);
    if let Some(folder) = parts.tasks.shells.begin_baseline() {
        list(parts, folder, cx);
    }
    poll(parts, false, cx);
    let has_work = parts.tasks.shells.is_watching() || only_candidate(parts, cx).is_some();
    let is_watched = parts.durable.config.options.live_output == Some(true) || parts.timeline.is_followed(cx);
    let is_urgent = is_watched || parts.tools.calls.references().any(|call| builtin_tools::is_shell(&call.tool_name));
    parts.timers.run_while(has_work, Timer::ShellOutput, cx.now, if is_urgent { POLL_GAP } else { UNWATCHED_POLL_GAP });
}

/// The CLI may have told more of its locations since it was launched.
fn list(parts: &Parts, folder: Place, cx: &mut Context) {
    cx.act(parts.key, Action::ListShells(Place { locations: parts.durable.locations.clone(), ..folder }));
}

fn follow_work(parts: &mut Parts) {
    let (shells, tasks, tool_calls) = (&mut parts.tasks.shells, &parts.tasks.tracked, &parts.tools.calls);
    for task in tasks.shells() {
        shells.note_named(task.task_id, task.tool_id, task.scope, task.in_background);
    }
    shells.drop_ended(|shell| tasks.contains(&shell.task_id) || tool_calls.is_open(&shell.tool_id));
    let may_run_commands = tool_calls.references().filter(|call| builtin_tools::may_run_commands(&call.tool_name));
    let unmatched = may_run_commands.map(|call| &call.tool_id).filter(|tool_id| !shells.has_task_for(tool_id));
    shells.note_unmatched(unmatched.cloned().collect());
}

fn runs(shell: &Shell, tasks: &TrackedTasks, tool_calls: &ToolCalls) -> bool {
    tasks.runs_in_background(&shell.task_id) || tool_calls.is_open(&shell.tool_id)
}

/// The call whose command a new output file must be of: it is the only one that can be running an unknown command.
fn only_candidate(parts: &Parts, cx: &Context) -> Option<(String, Scope)> {
    let tool_id = parts.tasks.shells.only_unmatched()?;
    let call = parts.tools.calls.references().find(|call| call.tool_id == tool_id)?;
    let waits_for_host = parts.tools.requests.iter(cx).any(|(_, open)| open.is_about(tool_id));
    // Another subagent's calls may reach us after their commands have begun.
    let has_rival = parts.tasks.tracked.has_agent_other_than(call.scope.parent_tool_id.as_deref());
    let is_certain = builtin_tools::is_shell(&call.tool_name) && !waits_for_host && !has_rival;
    is_certain.then(|| (tool_id.to_owned(), call.scope.clone()))
}

pub fn timer_fired(parts: &mut Parts, cx: &mut Context) {
    if !parts.cli.is_up() {
        return;
    }
    if let Some(folder) = only_candidate(parts, cx).and_then(|(tool_id, _)| parts.tasks.shells.begin_search(&tool_id)) {
        list(parts, folder, cx);
    }
    poll(parts, true, cx);
}

pub fn listed(parts: &mut Parts, task_ids: Vec<String>, cx: &mut Context) {
    let (candidate, was_watching) = (only_candidate(parts, cx), parts.tasks.shells.is_watching());
    parts.tasks.shells.finish_listing(task_ids, candidate);
    if !was_watching && parts.cli.is_up() {
        poll(parts, true, cx);
    }
}

fn poll(parts: &mut Parts, all_are_due: bool, cx: &mut Context) {
    let Parts { tasks, tools, cli, timers, .. } = parts;
    let ask = |task_id: &str| {
        cli.ask(&Request::GetTaskOutput { task_id }, OnResponse::ShellOutput, Some(CONTROL_TIMEOUT), timers, cx)
    };
    tasks.shells.poll(all_are_due, |shell| runs(shell, &tasks.tracked, &tools.calls), ask);
}

pub fn polled(parts: &mut Parts, request_id: u64, answer: ControlResult, cx: &mut Context) {
    let (shells, tasks, tool_calls) = (&mut parts.tasks.shells, &parts.tasks.tracked, &parts.tools.calls);
    if let Some(output) = shells.finish_poll(request_id, answer, |shell| runs(shell, tasks, tool_calls)) {
        cx.emit(Event::ShellOutput(output));
    }
}
