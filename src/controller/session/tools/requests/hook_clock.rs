//! In a daemon, the time of a hook that guards a prompt or a tool runs only while a host has the call. The CLI's own
//! clock would block each of them in turn while the host is away.

use std::time::Duration;

use crate::claude::link::control;
use crate::claude::settings::hooks;
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::controller::session::timers::Timer;
use crate::controller::session::tools::fallback;
use crate::wire::events::CancelReason;
use crate::wire::requests::Request;

const TIMED_OUT: &str = "the host's hook did not answer in time";

pub fn attended(parts: &mut Parts, id: u64, is_attended: bool, cx: &Context) {
    if let Some(limit) = time_limit(parts, id, cx) {
        parts.timers.run_while(is_attended, Timer::Hook(id), cx.now, limit);
    }
}

fn time_limit(parts: &Parts, id: u64, cx: &Context) -> Option<Duration> {
    let Request::HookCall(call) = &cx.host_requests.get(id)?.1.request else { return None };
    let hook = parts.durable.config.options.hooks.as_ref()?.get(call.hook)?;
    let default = hooks::time_until_block(&hook.event)?;
    Some(hook.timeout_ms.map_or(default, |milliseconds| Duration::from_millis(milliseconds.get())))
}

/// Blocks what the hook guards, as the CLI would have.
pub fn timed_out(parts: &mut Parts, id: u64, cx: &mut Context) {
    let Some(cli_request_id) = cx.host_requests.get(id).map(|(_, open)| open.cli_request_id.clone()) else { return };
    for open in parts.requests.withdraw(|open| open.cli_request_id == cli_request_id, CancelReason::Withdrawn, cx) {
        if open.guards_tool() {
            fallback::fail(parts, &open, TIMED_OUT, cx);
        } else {
            parts.cli.write(control::answer(&cli_request_id, &hooks::prompt_block(TIMED_OUT)), cx);
        }
    }
}
