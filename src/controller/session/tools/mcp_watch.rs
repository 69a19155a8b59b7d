//! Follows the MCP servers. No frame tells of a change, so the CLI is asked while one is likely, and never otherwise.

use std::time::Duration;

use serde_json::json;
use serde_json::value::RawValue;

use crate::claude::link::control::Request;
use crate::claude::link::mcp_status::{self, FAILED, ServerReport};
use crate::controller::context::Context;
use crate::controller::session::cli::process::{CONTROL_TIMEOUT, OnResponse};
use crate::controller::session::parts::Parts;
use crate::controller::session::timers::Timer;
use crate::wire::events::{Event, NoticeCode};
use crate::wire::mcp::{McpServerDetails, McpUpdated};
use crate::wire::state::McpServer;

const CHECK_INTERVAL: Duration = Duration::from_millis(250);
/// The CLI stops listening for the browser after this long.
const LOGIN_TIMEOUT: Duration = Duration::from_secs(300);

/// A new CLI connects to every server anew, and knows of no login that was begun.
pub fn cli_started(parts: &mut Parts) {
    let has_option = parts.durable.config.options.mcp_servers.as_ref().is_some_and(|servers| !servers.is_empty());
    parts.tools.mcp_servers.set_stale(has_option || !parts.tools.mcp_servers.is_empty());
    parts.tools.mcp_servers.end_logins();
}

/// Each turn begins with the servers' names and statuses, but not their errors.
pub fn turn_initialized(parts: &mut Parts, statuses: &[(String, String)], cx: &mut Context) {
    let mut external = statuses.iter().filter(|(name, _)| !parts.tools.host_servers.contains(name));
    if external.any(|(name, status)| !parts.tools.mcp_servers.has_status(name, status)) {
        check(parts, cx);
    }
}

pub fn begin_login(parts: &mut Parts, name: String, cx: &Context) {
    parts.tools.mcp_servers.begin_login(name);
    parts.timers.stop(Timer::McpLogin);
    parts.timers.start(Timer::McpLogin, cx.now, LOGIN_TIMEOUT);
}

pub fn schedule(parts: &mut Parts, now: Duration) {
    let is_due = parts.tools.mcp_servers.may_change() && can_check(parts);
    parts.timers.run_while(is_due, Timer::McpCheck, now, CHECK_INTERVAL);
}

fn can_check(parts: &Parts) -> bool {
    parts.cli.is_up() && !parts.cli.awaits(OnResponse::McpStatus)
}

/// An answer that is on its way may be older than the change, so the CLI is then asked again after it.
pub fn check(parts: &mut Parts, cx: &mut Context) {
    let asks_now = can_check(parts);
    parts.tools.mcp_servers.set_stale(!asks_now);
    if asks_now {
        parts.cli.ask(&Request::McpStatus, OnResponse::McpStatus, Some(CONTROL_TIMEOUT), &mut parts.timers, cx);
    }
}

/// Reads an answer to `mcp_status`, and tells the host what changed. Returns all servers but the host's own.
pub fn note_status(parts: &mut Parts, answer: &RawValue, cx: &mut Context) -> Vec<ServerReport> {
    let mut servers = mcp_status::servers(answer, parts.durable.config.options.mcp_servers.as_ref());
    servers.retain(|server| !parts.tools.host_servers.contains(&server.details.name));
    let details: Vec<_> = servers.iter().map(|server| server.details.clone()).collect();
    for server in parts.tools.mcp_servers.note(&details) {
        if server.status == FAILED {
            let why = server.error.as_deref().unwrap_or("the CLI gave no reason");
            let message = format!("the MCP server `{}` failed: {why}", server.name);
            parts.notice(NoticeCode::McpServerFailed, &message, Some(json!({ "server": server.name })), cx);
        }
        cx.emit(Event::McpUpdated(McpUpdated { session_id: parts.id, server }));
    }
    let summary = |McpServerDetails { name, status, error, .. }| McpServer { name, status, error };
    parts.cli.info.note_mcp_servers(details.into_iter().map(summary).collect());
    servers
}
