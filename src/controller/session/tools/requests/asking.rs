//! What all requests to the host share: finding their owner, and whether they are still worth asking.

use crate::claude::link::frames::ToolUse;
use crate::claude::tools::builtin_tools::{NETWORK_ACCESS, is_shell, launches_subagent};
use crate::claude::tools::names::declared_tool_name;
use crate::controller::context::Context;
use crate::controller::host_request::{HostRequest, HostRequestKind};
use crate::controller::owner::{LaunchingCall, Owner};
use crate::controller::session::changes::capturing;
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::{calling, fallback};
use crate::controller::session::turn::turn_start;
use crate::wire::turn::Origin;

/// The owner of a request that names its subagent, or none.
pub fn owner_of_agent(parts: &mut Parts, agent_id: Option<&str>, cx: &mut Context) -> Owner {
    let Some(agent_id) = agent_id else {
        turn_start::presume_input_taken(parts, cx);
        return Owner::turn_or_session(parts.turns.running());
    };
    if let Some(workflow) = parts.tasks.tracked.workflow_of(Some(agent_id)) {
        return workflow;
    }
    let newest_launcher = || parts.tools.calls.newest_named(launches_subagent).map(|call| call.id());
    let launcher = parts.tasks.tracked.tool_id_of(agent_id).or_else(newest_launcher).unwrap_or(agent_id);
    calling::owner_launched_by(parts, launcher.to_owned())
}

/// The owner of a request about this call. If the call's own frame is late or lost, this starts it.
pub fn owner_of_call(parts: &mut Parts, call: &mut ToolUse, agent_id: Option<&str>, cx: &mut Context) -> Owner {
    if call.id.is_empty() {
        let same_name = parts.tools.calls.newest_named(|name| name == declared_tool_name(&call.name));
        call.id = same_name.map_or_else(|| cx.new_id().to_string(), |open| open.id().to_owned());
    }
    if let Some(owner) = parts.tools.calls.owner_of(&call.id) {
        return owner.clone();
    }
    let owner = match agent_id {
        Some(_) => owner_of_agent(parts, agent_id, cx),
        None if call.name == NETWORK_ACCESS => owner_of_network_ask(parts),
        None => owner_of_unknown_call(parts, call),
    };
    calling::start_call(parts, call, &owner, cx);
    owner
}

/// A call is the turn's only if the turn's reply showed it. A workflow's call of a host tool names no agent.
fn owner_of_unknown_call(parts: &mut Parts, call: &ToolUse) -> Owner {
    match parts.turns.current.as_mut().map(|turn| (turn.blocks.is_streaming_call(&call.id), turn.owner())) {
        Some((true, turn)) => turn,
        _ => {
            // The call that a resumed turn goes on with is in no reply, and its transcript may not have been readable.
            let resumed = parts.turns.current.as_deref().filter(|turn| turn.origin == Origin::Resume);
            parts.tasks.tracked.workflow_of(None).or(resumed.map(|turn| turn.owner())).unwrap_or(Owner::Session)
        }
    }
}

/// The CLI doesn't say which shell wants the network. The ask must not end before that one does.
fn owner_of_network_ask(parts: &Parts) -> Owner {
    let calls = || parts.tools.calls.iter().filter(|call| is_shell(call.tool_name()));
    let in_foreground =
        calls().map(|call| Owner::Shell(LaunchingCall { tool_id: call.id().into(), turn_id: call.owner().turn_id() }));
    // A workflow's shell is not known until it has ended.
    let elsewhere: Vec<_> =
        parts.tasks.tracked.background_shells().chain(parts.tasks.tracked.workflow_of(None)).collect();
    let candidates: Vec<_> = in_foreground.chain(elsewhere.iter().cloned()).collect();
    match (candidates.first(), calls().next().map(|call| call.owner())) {
        (Some(only), _) if candidates.iter().all(|other| other == only) => only.clone(),
        (_, Some(shared)) if elsewhere.is_empty() && calls().all(|call| call.owner() == shared) => shared.clone(),
        _ => Owner::Session,
    }
}

/// Puts the request to the host, or answers the CLI at once if no answer of the host could count.
pub fn ask_host(parts: &mut Parts, open: HostRequest, cx: &mut Context) {
    let only_observes = matches!(open.kind, HostRequestKind::Hook { guards_tool: false });
    let owner_is_stopping =
        parts.turns.current.as_deref().is_some_and(|turn| turn.is_interrupted && turn.owner() == open.owner);
    let call_has_ended = open.tool_id.as_ref().is_some_and(|tool_id| !parts.tools.calls.is_open(tool_id));
    if cx.host_gone {
        fallback::fail(parts, &open, fallback::NO_HOST, cx);
    } else if parts.lifecycle.is_ending() || call_has_ended || owner_is_stopping && !only_observes {
        fallback::dismiss(parts, &open, cx);
    } else {
        capturing::host_asked(parts, &open, cx);
        parts.tools.requests.send(open, cx);
    }
}
