//! Starts and ends tool calls, and ends the calls and requests that a turn, a call or a task leaves behind.

use super::fallback::end_requests;
use crate::claude::files::todos;
use crate::claude::link::conversation::STRUCTURED_OUTPUT_TOOL;
use crate::claude::link::frames::{ToolResult, ToolUse};
use crate::claude::tools::builtin_tools::NETWORK_ACCESS;
use crate::claude::tools::schedule;
use crate::controller::context::Context;
use crate::controller::host_request::HostRequest;
use crate::controller::owner::Owner;
use crate::controller::session::parts::Parts;
use crate::timeline::fact::Fact;
use crate::wire::events::{CancelReason, Event};

/// The task that this call launched, as the owner of work.
pub fn owner_launched_by(parts: &Parts, tool_id: String) -> Owner {
    let parent = parts.tools.calls.owner_of(&tool_id);
    parts.tasks.tracked.owner_launched_by(tool_id, parent)
}

pub fn start_call(parts: &mut Parts, call: &ToolUse, owner: &Owner, cx: &mut Context) {
    if parts.tools.calls.has_started(&call.id) {
        return;
    }
    let owning_turn = parts.turns.current.as_mut().filter(|turn| turn.owner() == *owner);
    if call.name == STRUCTURED_OUTPUT_TOOL {
        if let Some(turn) = owning_turn {
            turn.offer_output(call);
        }
        return;
    }
    if let Some(turn) = owning_turn.filter(|_| call.name != NETWORK_ACCESS) {
        turn.count_tool_call();
    }
    if let Some(turn) = &mut parts.turns.current {
        turn.blocks.tool_started(&call.id, cx);
    }
    cx.emit(Event::ToolStarted(parts.tools.calls.start(call, owner.clone())));
}

pub fn complete_call(parts: &mut Parts, result: ToolResult, cx: &mut Context) {
    let kept = parts.tools.calls.take_details(&result.tool_id);
    let result = ToolResult { details: result.details.or(kept.as_deref()), ..result };
    let is_stopping = parts.lifecycle.is_ending() || parts.turns.is_stopping();
    if let Some(turn) = parts.turns.current.as_mut().filter(|_| result.is_error && !is_stopping) {
        turn.reject_output(&result.tool_id);
    }
    if parts.tools.calls.name_of(&result.tool_id).is_some_and(todos::changes_list) {
        parts.tasks.todos.is_stale = true;
    }
    if let Some(call) = parts.tools.calls.take(&result.tool_id) {
        let details = result.details.filter(|_| !result.is_error);
        if let Some(change) = details.and_then(|details| schedule::ScheduleChange::read(call.tool_name(), details)) {
            parts.tasks.schedule.apply(change);
        }
        end_work_of_call(parts, call.id(), cx);
        if is_stopping && result.is_error {
            cx.tell(Fact::CallCut { tool_id: call.id().into() });
        }
        let layout = parts.tools.calls.take_layout(call.id());
        cx.emit(Event::ToolCompleted(call.completed(result, layout, is_stopping)));
    }
}

/// Completes the calls that are only a question, once that is no longer open.
pub fn complete_questions(parts: &mut Parts, cx: &mut Context) {
    let is_asked = |tool_id| parts.tools.requests.iter(cx).any(|(_, open)| open.is_about(tool_id));
    let decided = parts.tools.calls.iter().filter(|call| call.is_only_a_question() && !is_asked(call.id()));
    for tool_id in decided.map(|call| call.id().to_owned()).collect::<Vec<_>>() {
        if let Some(call) = parts.tools.calls.take(&tool_id) {
            cx.emit(Event::ToolCompleted(call.decided()));
        }
    }
}

/// Completes the calls of these owners, whose results will never come.
pub fn abort_calls(parts: &mut Parts, is_wanted: &dyn Fn(&Owner) -> bool, cx: &mut Context) {
    for call in parts.tools.calls.take_owned(is_wanted) {
        end_work_of_call(parts, call.id(), cx);
        cx.emit(Event::ToolCompleted(call.aborted()));
    }
}

pub fn end_work_of_call(parts: &mut Parts, tool_id: &str, cx: &mut Context) {
    let ends_too = |open: &HostRequest| open.is_about(tool_id) && !open.owner.was_launched_by(tool_id);
    end_requests(parts, ends_too, CancelReason::Withdrawn, cx);
    // A task that the CLI has named ends with its own report.
    if !parts.tasks.tracked.note_call_ended(tool_id) {
        end_work_of_task(parts, tool_id, cx);
    }
}

pub fn end_work_of_turn(parts: &mut Parts, turn: &Owner, reason: CancelReason, cx: &mut Context) {
    end_requests(parts, |open| open.owner == *turn, reason, cx);
    abort_calls(parts, &|owner| owner == turn, cx);
}

/// A request about no call stays open, since a hook on the task's end comes after that end.
pub fn end_work_of_task(parts: &mut Parts, launcher: &str, cx: &mut Context) {
    let reason = CancelReason::Withdrawn;
    end_requests(parts, |open| open.owner.was_launched_by(launcher) && open.tool_id.is_some(), reason, cx);
    abort_calls(parts, &|owner| owner.was_launched_by(launcher), cx);
}
