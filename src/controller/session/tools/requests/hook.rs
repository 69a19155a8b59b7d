//! `hook.call` for the host's hooks, and the hooks that the sidecar keeps for itself.

use super::asking::{ask_host, owner_of_agent, owner_of_call};
use super::{own_hooks, unseen_calls};
use crate::claude::link::control;
use crate::claude::link::conversation::{NOT_REPEATED, STRUCTURED_OUTPUT_TOOL};
use crate::claude::link::frames::HookCallback;
use crate::claude::settings::{hook_result, hooks};
use crate::controller::context::Context;
use crate::controller::host_request::{HostRequest, HostRequestKind};
use crate::controller::session::cli::process::{OnResponse, SHORT_TIMEOUT};
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::granting;
use crate::controller::session::turn::turn_start;
use crate::wire::requests::{HookCall, Request};

const WAS_DEFERRED: &str = "This call was put off earlier, and waits for a decision.";

pub fn ask(parts: &mut Parts, cli_request_id: String, callback: HookCallback, cx: &mut Context) {
    if callback.precedes_edit {
        return own_hooks::answer(parts, cli_request_id, &callback, cx);
    }
    if let Some(call) =
        parts.turns.resumption.deferred.as_mut().filter(|call| hooks::guarded_call(&callback) == Some(&call.id))
    {
        if call.had_started {
            return parts.cli.write(control::answer(&cli_request_id, &hooks::tool_denial(NOT_REPEATED)), cx);
        }
        if callback.host_hook.is_none() {
            call.guard = Some(cli_request_id);
            let (request, timers) = (control::Request::ListPermissionRules, &mut parts.timers);
            parts.cli.ask(&request, OnResponse::HooksCalled, Some(SHORT_TIMEOUT), timers, cx);
            return;
        }
    }
    let declared = parts.durable.config.options.hooks.as_deref().unwrap_or_default();
    let Some((index, hook)) = callback.host_hook.and_then(|index| Some((index, declared.get(index)?))) else {
        unseen_calls::read_callback(parts, &callback, cx);
        return answer_gate(parts, &cli_request_id, &callback, cx);
    };
    let (event, agent_id) = (hook.event.clone(), callback.agent_id.as_deref());
    let guards_tool = hooks::guards_tool(&event);
    let mut call = callback.tool.filter(|call| call.name != STRUCTURED_OUTPUT_TOOL);
    let owner = match &mut call {
        Some(call) if guards_tool || parts.tools.calls.is_open(&call.id) => owner_of_call(parts, call, agent_id, cx),
        _ => owner_of_agent(parts, agent_id, cx),
    };
    let input = hooks::input_about_call(callback.input, call.as_ref().map(|call| &*call.id));
    let request =
        Request::HookCall(HookCall { scope: owner.scope(parts.id), hook: index, event, input, redelivered: None });
    let tool_id = call.map(|call| call.id).filter(|tool_id| parts.tools.calls.is_open(tool_id));
    let kind = HostRequestKind::Hook { guards_tool };
    ask_host(parts, HostRequest { request, kind, owner, tool_id, cli_request_id }, cx);
}

/// A deferred call runs only after a decision. If none of the host's hooks makes one, it asks, whatever rules allow it.
pub fn answer_deferral_guard(parts: &mut Parts, cx: &mut Context) {
    let Some(call) = parts.turns.resumption.deferred.as_mut().filter(|call| call.guard.is_some()) else { return };
    if parts.cli.awaits(OnResponse::HooksCalled)
        || parts.tools.requests.iter(cx).any(|(_, open)| open.is_about(&call.id))
    {
        return;
    }
    let output = if call.is_decided { serde_json::json!({}) } else { hooks::tool_question(WAS_DEFERRED) };
    parts.cli.write(control::answer(&call.guard.take().unwrap_or_default(), &output), cx);
}

/// The gate sees each prompt, and blocks the one that would report tasks which `stop_tasks` stopped.
fn answer_gate(parts: &mut Parts, id: &str, callback: &HookCallback, cx: &mut Context) {
    let reported = callback.reported_tasks().inspect(|task_ids| parts.tasks.works.note_reported(task_ids));
    if let Some(task_ids) = reported.filter(|_| parts.turns.running().is_none()) {
        if parts.tasks.tracked.block_follow_up(&task_ids) {
            let block = hooks::prompt_block(hooks::GATE_REASON);
            return parts.cli.write(control::answer(id, &block), cx);
        }
        // From here on only an interrupt can stop that turn, so it has to be known.
        turn_start::ensure_turn(parts, cx);
    }
    own_hooks::answer(parts, id.to_owned(), callback, cx);
}

/// Gives the line for the CLI, and what is wrong with a member that it leaves out.
pub fn read_answer(parts: &mut Parts, open: &HostRequest, result: &str) -> Result<(Vec<u8>, Option<String>), String> {
    let Request::HookCall(call) = &open.request else { return Err("no hook was called".into()) };
    let (result, left_out) = hook_result::for_cli(result, &call.event)?;
    let mut output = hooks::HookOutput::read(&result);
    if let Some(tool_id) = open.tool_id.as_ref().filter(|_| output.denies()) {
        parts.tools.calls.mark_denied(tool_id);
    }
    if let Some(call) =
        parts.turns.resumption.deferred.as_mut().filter(|call| open.is_about(&call.id) && open.guards_tool())
    {
        call.is_decided |= output.decides();
    }
    if let Some((turn, reason)) = parts.turns.current.as_mut().zip(output.stop_reason())
        && turn.owner() == open.owner
    {
        turn.hook_stop_reason = Some(reason);
    }
    if let Some(updates) = output.permission_updates() {
        granting::take_in(parts, updates)?;
    }
    Ok((output.into_answer(&open.cli_request_id), left_out))
}
