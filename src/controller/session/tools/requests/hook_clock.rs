//! In a daemon, the time of a hook that guards a prompt or a tool runs only while a host has the call. The CLI's own
//! clock would block each of them in turn while the host is away.

use std::time::Duration;

use crate::claude::link::control;
use crate::claude::settings::hooks;
use crate::controller::context::Context;
use crate::controller::host_request::HostRequest;
use crate::controller::session::parts::Parts;
use crate::controller::session::timers::Timer;
use crate::controller::session::tools::fallback;
use crate::json;
use crate::wire::events::CancelReason;
use crate::wire::requests::Request;

const TIMED_OUT: &str = "the host's hook did not answer in time";

pub fn attended(parts: &mut Parts, id: u64, is_attended: bool, cx: &mut Context) {
    let Some(Request::HookCall(call)) = cx.host_requests.get(id).map(|(_, open)| &open.request) else { return };
    let Some(hook) = parts.durable.config.options.hooks.iter().flatten().nth(call.hook) else { return };
    if hook.optional == Some(true) && !is_attended {
        if let Some(open) = withdraw(parts, id, cx) {
            parts.cli.write(control::answer(&open.cli_request_id, &json::empty_object()), cx);
        }
    } else if let Some(default) = hooks::time_until_block(&hook.event) {
        let limit = hook.timeout_ms.map_or(default, |milliseconds| Duration::from_millis(milliseconds.get()));
        parts.timers.run_while(is_attended, Timer::Hook(id), cx.now, limit);
    }
}

/// Blocks what the hook guards, as the CLI would have.
pub fn timed_out(parts: &mut Parts, id: u64, cx: &mut Context) {
    match withdraw(parts, id, cx) {
        Some(open) if open.guards_tool() => fallback::fail(parts, &open, TIMED_OUT, cx),
        Some(open) => parts.cli.write(control::answer(&open.cli_request_id, &hooks::prompt_block(TIMED_OUT)), cx),
        None => {}
    }
}

fn withdraw(parts: &mut Parts, id: u64, cx: &mut Context) -> Option<HostRequest> {
    let cli_request_id = cx.host_requests.get(id)?.1.cli_request_id.clone();
    parts.tools.requests.withdraw(|open| open.cli_request_id == cli_request_id, CancelReason::Withdrawn, cx).pop()
}
