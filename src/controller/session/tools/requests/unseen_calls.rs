//! Completes the calls whose results the CLI doesn't print, from what the sidecar's own hooks hear. Those are all of a
//! workflow's calls, and a subagent's call that has the same id as the call which launched it. The hooks also
//! hear the object that a tool returned, which the CLI leaves out of a subagent's printed results.

use crate::claude::link::frames::{CallMaker, HookCallback, ToolResult};
use crate::claude::settings::hooks;
use crate::claude::tools::tool_id;
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::calling;

pub fn read_callback(parts: &mut Parts, callback: &HookCallback, cx: &mut Context) {
    let Some(agent_id) = callback.agent_id.as_deref() else { return };
    let launcher = parts.tasks.tracked.tool_id_of(agent_id).map(str::to_owned);
    let subagent = launcher.clone().map(|launcher| calling::owner_launched_by(parts, launcher));
    let Some(owner) = subagent.or_else(|| parts.tasks.tracked.workflow_of(Some(agent_id))) else { return };
    if let Some(tool_id) = hooks::failed_call(callback) {
        parts.tools.calls.mark_failed(tool_id);
    }
    if let Some((tool_id, details)) = hooks::returned_object(callback) {
        parts.tools.calls.keep_details(tool_id, &owner, details);
    }
    let agent = CallMaker::Named(agent_id.to_owned());
    let is_unseen = |cli_id: &str| launcher.as_ref().is_none_or(|launcher| tool_id::split(launcher).0 == cli_id);
    for (mut call, result) in hooks::ended_calls(callback).into_iter().filter(|(call, _)| is_unseen(&call.id)) {
        call.id = parts.tools.ids.answered(&call.id, &agent);
        calling::start_call(parts, &call, &owner, cx);
        let is_error = result.is_error || parts.tools.calls.has_failed(&call.id);
        calling::complete_call(parts, ToolResult { tool_id: call.id, is_error, ..result }, cx);
    }
}
