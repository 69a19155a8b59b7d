//! What the CLI is told when the host gives no answer that can be used. It is always the safe one.

use crate::claude::link::control::{self, Decision};
use crate::claude::link::mcp;
use crate::claude::settings::hooks;
use crate::controller::context::Context;
use crate::controller::host_request::{HostRequest, HostRequestKind};
use crate::controller::session::parts::Parts;
use crate::json;
use crate::wire::events::CancelReason;
use crate::wire::requests::{ElicitationAction, ElicitationResult};

pub const NO_HOST: &str = "the host is no longer there to answer";

/// The host failed to answer, so a call that the request guards counts as denied. `message` may be blank.
pub fn fail(parts: &mut Parts, open: &HostRequest, message: &str, cx: &mut Context) {
    if let Some(tool_id) = open.tool_id.as_ref().filter(|_| open.guards_tool()) {
        parts.tools.calls.mark_denied(tool_id);
    }
    parts.cli.write(safe_answer(open, message), cx);
}

/// Answers the CLI for a request that has lost its point.
pub fn dismiss(parts: &Parts, open: &HostRequest, cx: &mut Context) {
    parts.cli.write(safe_answer(open, "the request was withdrawn"), cx);
}

/// Ends requests on both sides, for when the CLI may still be waiting.
pub fn end_requests(
    parts: &mut Parts,
    is_wanted: impl Fn(&HostRequest) -> bool,
    reason: CancelReason,
    cx: &mut Context,
) {
    for open in parts.tools.requests.withdraw(is_wanted, reason, cx) {
        dismiss(parts, &open, cx);
    }
}

pub fn host_left(parts: &mut Parts, cx: &mut Context) {
    for open in parts.tools.requests.withdraw(|_| true, CancelReason::Closed, cx) {
        fail(parts, &open, NO_HOST, cx);
    }
}

fn safe_answer(open: &HostRequest, message: &str) -> Vec<u8> {
    let message_or = |default: &str| if message.trim().is_empty() { default } else { message }.to_owned();
    let id = &open.cli_request_id;
    match &open.kind {
        HostRequestKind::Permission { tool_name } => {
            let message = message_or(&format!("{tool_name} was refused"));
            control::answer(id, &Decision::Deny { message: &message, interrupt: false })
        }
        HostRequestKind::ToolCall { rpc_id, .. } => {
            let text = message_or("the host gave no usable result");
            mcp::answer(id, &mcp::call_result(rpc_id, vec![mcp::McpContent::Text { text }], true))
        }
        HostRequestKind::Hook { guards_tool: true } => {
            control::answer(id, &hooks::tool_denial(&message_or("the host's hook failed")))
        }
        HostRequestKind::Hook { guards_tool: false } => control::answer(id, &json::empty_object()),
        HostRequestKind::Elicitation => declined_elicitation(id),
    }
}

pub fn declined_elicitation(cli_request_id: &str) -> Vec<u8> {
    control::answer(cli_request_id, &ElicitationResult { action: ElicitationAction::Decline, content: None })
}
