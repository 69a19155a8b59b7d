//! The CLI's requests that the host answers. Each kind has a file, which asks the host and reads its answer.

mod asking;
mod elicitation;
mod hook;
pub mod hook_clock;
mod own_hooks;
mod permission;
mod tool_call;
mod unseen_calls;

use serde_json::json;

pub use self::hook::answer_deferral_guard;
pub use self::own_hooks::looked_up;
pub use self::permission::previewed;
use super::fallback;
use crate::claude::link::control;
use crate::claude::link::frames::CliRequest;
use crate::controller::context::{Context, HostAnswer};
use crate::controller::host_request::HostRequestKind;
use crate::controller::session::changes::capturing;
use crate::controller::session::parts::Parts;
use crate::controller::session::timers::Timer;
use crate::controller::session::turn::interrupting;
use crate::wire::events::{CancelReason, NoticeCode};
use crate::wire::turn::{TurnError, TurnErrorCode};

pub fn cli_asked(parts: &mut Parts, id: String, request: CliRequest, cx: &mut Context) {
    // Asking the host again could run its tool twice.
    if parts.tools.requests.is_held(&id) || parts.tools.requests.iter(cx).any(|(_, open)| open.cli_request_id == id) {
        return;
    }
    match request {
        CliRequest::Permission(_) | CliRequest::Hook(_) if !parts.lifecycle.is_ready() => {
            parts.cli.write(control::refusal(&id, "the session is not open yet"), cx);
        }
        CliRequest::Permission(ask) => permission::ask(parts, id, ask, cx),
        CliRequest::Hook(callback) if callback.is_for_changes => capturing::hook_called(parts, id, &callback, cx),
        CliRequest::Hook(callback) => hook::ask(parts, id, callback, cx),
        CliRequest::Mcp { server, message } => tool_call::serve_mcp(parts, id, server, message, cx),
        CliRequest::Elicitation(ask) => elicitation::ask(parts, id, ask, cx),
        CliRequest::Unknown { subtype } => {
            parts.cli.write(control::refusal(&id, &format!("{subtype} is not supported")), cx);
        }
    }
}

/// The CLI printed a request that can't be read, and would wait for its answer forever.
pub fn cli_asked_unreadably(parts: &mut Parts, id: Option<&str>, cx: &mut Context) {
    const MESSAGE: &str = "a request of the CLI arrived garbled; see that nothing else writes to its stdout";
    match id {
        Some(id) if parts.tools.requests.iter(cx).any(|(_, open)| open.cli_request_id == id) => {}
        Some(id) => parts.cli.write(control::refusal(id, MESSAGE), cx),
        None => {
            if let Some(turn) = parts.turns.current.as_mut().filter(|turn| !turn.is_interrupted) {
                turn.abort_error = Some(TurnError::new(TurnErrorCode::CliFailed, MESSAGE));
                interrupting::abort_turn(parts, false, cx);
            }
        }
    }
}

pub fn cli_withdrew(parts: &mut Parts, id: &str, cx: &mut Context) {
    parts.tools.requests.withdraw(|open| open.cli_request_id == id, CancelReason::Withdrawn, cx);
}

pub fn host_answered(parts: &mut Parts, id: u64, answer: HostAnswer, cx: &mut Context) {
    let Some(open) = parts.tools.requests.take(id, cx) else { return };
    parts.timers.stop(Timer::Hook(id));
    let result = match answer {
        Ok(result) => result,
        Err(message) => return fallback::fail(parts, &open, &message, cx),
    };
    let complain = |parts: &Parts, problem: &str, cx: &mut Context| {
        let message = format!("the answer to {} {id} {problem}", open.request.op());
        parts.notice_for(&open.owner, NoticeCode::BadResponse, &message, Some(json!({ "id": id })), cx);
    };
    // Each gives the line for the CLI, or what is wrong with the host's result.
    let line = match &open.kind {
        HostRequestKind::Permission { .. } => permission::read_answer(parts, &open, result),
        HostRequestKind::ToolCall { rpc_id, .. } => {
            if tool_call::lacks_content(result) {
                complain(parts, "has no `content`, so the model got nothing of it", cx);
            }
            tool_call::read_answer(&open, rpc_id, result)
        }
        HostRequestKind::Hook { .. } => hook::read_answer(parts, &open, result).map(|(line, left_out)| {
            left_out.iter().for_each(|problem| complain(parts, &format!("was applied in part: {problem}"), cx));
            line
        }),
        HostRequestKind::Elicitation => elicitation::read_answer(&open, result),
    };
    match line {
        Ok(line) => capturing::host_answered(parts, &open, line, cx),
        Err(problem) => {
            complain(parts, &format!("is malformed: {problem}"), cx);
            fallback::fail(parts, &open, "", cx);
        }
    }
}
