//! Starts and ends tool calls and tasks. When one ends, so does all that it owns.

use super::fallback::end_requests;
use crate::claude::files::todos;
use crate::claude::link::control::Request;
use crate::claude::link::conversation::STRUCTURED_OUTPUT_TOOL;
use crate::claude::link::frames::{Agent, TaskEnd, TaskNews, TaskStart, TaskType, ToolResult, ToolUse};
use crate::claude::tools::builtin_tools::NETWORK_ACCESS;
use crate::claude::tools::schedule;
use crate::controller::context::Context;
use crate::controller::host_request::{HostRequest, HostRequestKind};
use crate::controller::owner::Owner;
use crate::controller::session::parts::Parts;
use crate::controller::session::turn::current::Turn;
use crate::timeline::live::Fact;
use crate::wire::events::{CancelReason, Event};
use crate::wire::turn::TurnStatus;

/// The task that this call launched, as the owner of work.
pub fn owner_launched_by(parts: &Parts, tool_id: String) -> Owner {
    let parent = parts.tool_calls.owner_of(&tool_id);
    parts.tasks.owner_launched_by(tool_id, parent)
}

pub fn start_call(parts: &mut Parts, call: &ToolUse, owner: &Owner, cx: &mut Context) {
    if parts.tool_calls.has_started(&call.id) {
        return;
    }
    let owning_turn = parts.turn.as_mut().filter(|turn| turn.owner() == *owner);
    if call.name == STRUCTURED_OUTPUT_TOOL {
        if let Some(turn) = owning_turn {
            turn.offer_output(call);
        }
        return;
    }
    if let Some(turn) = owning_turn.filter(|_| call.name != NETWORK_ACCESS) {
        turn.count_tool_call();
    }
    if let Some(turn) = &mut parts.turn {
        turn.blocks().tool_started(&call.id, cx);
    }
    cx.emit(Event::ToolStarted(parts.tool_calls.start(call, owner.clone())));
}

pub fn complete_call(parts: &mut Parts, result: ToolResult, cx: &mut Context) {
    let kept = parts.tool_calls.take_details(&result.tool_id);
    let result = ToolResult { details: result.details.or(kept.as_deref()), ..result };
    let is_stopping = parts.lifecycle.is_ending() || parts.turn_is_stopping();
    if let Some(turn) = parts.turn.as_mut().filter(|_| result.is_error && !is_stopping) {
        turn.reject_output(&result.tool_id);
    }
    if parts.tool_calls.name_of(&result.tool_id).is_some_and(todos::changes_list) {
        parts.todos.mark_stale();
    }
    if let Some(call) = parts.tool_calls.take(&result.tool_id) {
        let details = result.details.filter(|_| !result.is_error);
        if let Some(change) = details.and_then(|details| schedule::Change::read(call.tool_name(), details)) {
            parts.schedule.apply(change);
        }
        end_work_of_call(parts, call.id(), cx);
        if is_stopping && result.is_error {
            cx.tell(Fact::CallCut { tool_id: call.id().into() });
        }
        let layout = parts.tool_calls.take_layout(call.id());
        cx.emit(Event::ToolCompleted(call.completed(result, layout, is_stopping)));
    }
}

/// Completes the calls that are only a question, once that is no longer open.
pub fn complete_questions(parts: &mut Parts, cx: &mut Context) {
    let is_asked = |tool_id| parts.requests.iter(cx).any(|(_, open)| open.is_about(tool_id));
    let decided = parts.tool_calls.iter().filter(|call| call.is_only_a_question() && !is_asked(call.id()));
    for tool_id in decided.map(|call| call.id().to_owned()).collect::<Vec<_>>() {
        if let Some(call) = parts.tool_calls.take(&tool_id) {
            cx.emit(Event::ToolCompleted(call.decided()));
        }
    }
}

/// Completes the calls of these owners, whose results will never come.
pub fn abort_calls(parts: &mut Parts, is_wanted: &dyn Fn(&Owner) -> bool, cx: &mut Context) {
    for call in parts.tool_calls.take_owned(is_wanted) {
        end_work_of_call(parts, call.id(), cx);
        cx.emit(Event::ToolCompleted(call.aborted()));
    }
}

pub fn end_work_of_call(parts: &mut Parts, tool_id: &str, cx: &mut Context) {
    let ends_too = |open: &HostRequest| open.is_about(tool_id) && !open.owner.was_launched_by(tool_id);
    end_requests(parts, ends_too, CancelReason::Withdrawn, cx);
    // A task that the CLI has named ends with its own report.
    if !parts.tasks.note_call_ended(tool_id) {
        end_work_of_task(parts, tool_id, cx);
    }
}

pub fn end_work_of_turn(parts: &mut Parts, turn: &Owner, reason: CancelReason, cx: &mut Context) {
    end_requests(parts, |open| open.owner == *turn, reason, cx);
    abort_calls(parts, &|owner| owner == turn, cx);
}

/// A request about no call stays open, since a hook on the task's end comes after that end.
fn end_work_of_task(parts: &mut Parts, launcher: &str, cx: &mut Context) {
    let reason = CancelReason::Withdrawn;
    end_requests(parts, |open| open.owner.was_launched_by(launcher) && open.tool_id.is_some(), reason, cx);
    abort_calls(parts, &|owner| owner.was_launched_by(launcher), cx);
}

pub fn read_task_news(parts: &mut Parts, news: TaskNews, cx: &mut Context) {
    match news {
        TaskNews::Started(start) => start_task(parts, start, cx),
        TaskNews::Progress(progress) => {
            if let Some(update) = parts.tasks.note_progress(progress) {
                cx.emit(Event::TaskUpdated(update));
            }
        }
        TaskNews::Backgrounded { task_id } => {
            if let Some(update) = parts.tasks.move_to_background(&task_id) {
                cx.emit(Event::TaskUpdated(update));
            }
        }
        TaskNews::Ending { task_id, end } => parts.tasks.note_ending(&task_id, end),
        TaskNews::Ended { task_id, end, summary, totals } => {
            parts.tasks.note_progress(totals);
            end_task(parts, &task_id, end, summary, cx);
        }
        TaskNews::InBackground(task_ids) => parts.tasks.note_background_list(&task_ids),
    }
}

fn start_task(parts: &mut Parts, start: TaskStart, cx: &mut Context) {
    if !parts.lifecycle.is_ready() || parts.tasks.contains(&start.task_id) {
        return;
    }
    let parent = start.tool_id.as_deref().and_then(|tool_id| parts.tool_calls.owner_of(tool_id));
    let workflow = parts.tasks.workflow_of(start.launched_by.id()).filter(|_| start.launched_by != Agent::Main);
    let moved_call = start.tool_id.clone().filter(|_| start.task_type == TaskType::ToolCall);
    if let Some(update) = parts.tasks.start(start, parent.or(workflow.as_ref())) {
        cx.emit(Event::TaskUpdated(update));
    }
    // The host is still at work on its tool, and the CLI still wants the result.
    if let Some(tool_id) = moved_call {
        let is_call =
            |open: &HostRequest| open.is_about(&tool_id) && matches!(open.kind, HostRequestKind::ToolCall { .. });
        let task = owner_launched_by(parts, tool_id.clone());
        parts.requests.hand_over(is_call, &task, cx);
    }
    // A turn that the interrupt did not name goes on, and may launch what it likes.
    if parts.tasks.suppresses_follow_ups() && parts.turn.as_deref().is_none_or(Turn::is_interrupted) {
        stop_all_tasks(parts, cx);
    }
}

fn end_task(parts: &mut Parts, task_id: &str, end: TaskEnd, summary: Option<String>, cx: &mut Context) {
    let Some(ended) = parts.tasks.end(task_id, end, summary) else { return };
    if let Some(launcher) = &ended.tool_id {
        end_work_of_task(parts, launcher, cx);
    }
    if let Some(update) = ended.update {
        if ended.is_reported {
            parts.works.note_task_end(task_id, update.scope.turn_id, ended.is_awaited);
        }
        cx.emit(Event::TaskUpdated(update));
    }
}

pub fn end_unreported_tasks(parts: &mut Parts, cx: &mut Context) {
    while let Some((task_id, end)) = parts.tasks.next_unreported() {
        end_task(parts, &task_id, end, None, cx);
    }
}

pub fn stop_all_tasks(parts: &mut Parts, cx: &mut Context) {
    if parts.cli.is_up() {
        parts.works.cut(&parts.tasks.turns_of_agents(), TurnStatus::Interrupted, None);
        for task_id in parts.tasks.stop_all() {
            parts.cli.tell(&Request::StopTask { task_id: &task_id }, cx);
        }
    }
}
