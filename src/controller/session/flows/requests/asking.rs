//! What all requests to the host share: finding their owner, and whether they are still worth asking.

use crate::claude::builtin_tools::launches_subagent;
use crate::claude::conversation::declared_tool_name;
use crate::claude::frames::ToolUse;
use crate::controller::context::Context;
use crate::controller::host_request::{HostRequest, HostRequestKind};
use crate::controller::owner::Owner;
use crate::controller::session::flows::{fallback, turn_start, work};
use crate::controller::session::parts::Parts;

/// The owner of a request that names its subagent, or none.
pub fn owner_of_agent(parts: &mut Parts, agent_id: Option<&str>, cx: &mut Context) -> Owner {
    let Some(agent_id) = agent_id else {
        turn_start::presume_input_taken(parts, cx);
        return Owner::turn_or_session(parts.running_turn());
    };
    let newest_launcher = || parts.tool_calls.newest_named(launches_subagent).map(|call| call.id());
    let launcher = parts.tasks.tool_id_of(agent_id).or_else(newest_launcher).unwrap_or(agent_id);
    work::owner_launched_by(parts, launcher.to_owned())
}

/// The owner of a request about this call. If the call's own frame is late or lost, this starts it.
pub fn owner_of_call(parts: &mut Parts, call: &mut ToolUse, agent_id: Option<&str>, cx: &mut Context) -> Owner {
    if call.id.is_empty() {
        let same_name = parts.tool_calls.newest_named(|name| name == declared_tool_name(&call.name));
        call.id = same_name.map_or_else(|| cx.new_id().to_string(), |open| open.id().to_owned());
    }
    if let Some(owner) = parts.tool_calls.owner_of(&call.id) {
        return owner.clone();
    }
    let owner = owner_of_agent(parts, agent_id, cx);
    work::start_call(parts, call, &owner, cx);
    owner
}

/// Puts the request to the host, or answers the CLI at once if no answer of the host could count.
pub fn ask_host(parts: &mut Parts, open: HostRequest, cx: &mut Context) {
    let only_observes = matches!(open.kind, HostRequestKind::Hook { guards_tool: false });
    let owner_is_stopping = parts.turn.as_ref().is_some_and(|turn| turn.is_interrupted() && turn.owner() == open.owner);
    let call_has_ended = open.tool_id.as_ref().is_some_and(|tool_id| !parts.tool_calls.is_open(tool_id));
    if cx.host_gone {
        fallback::fail(parts, &open, fallback::NO_HOST, cx);
    } else if parts.lifecycle.is_ending() || call_has_ended || owner_is_stopping && !only_observes {
        fallback::dismiss(parts, &open, cx);
    } else {
        parts.requests.send(open, cx);
    }
}
