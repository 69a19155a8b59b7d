//! `tools.set`: replaces the host's tools, and waits until a running CLI has fetched them.

use std::sync::Arc;
use std::time::Duration;

use crate::claude::control::Request;
use crate::claude::mcp;
use crate::controller::config::HostTools;
use crate::controller::session::commands::{Access, Needs, Next, QueuedCommand};
use crate::wire::error::Refusal;
use crate::wire::ops::Response;
use crate::wire::session::{Done, SetTools};

const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

pub fn command(params: SetTools) -> Result<QueuedCommand, Refusal> {
    let tools = HostTools::new(params.tools)?;
    let done = || Next::respond(Response::SetTools(Done {}));
    Ok(QueuedCommand::new(Needs::NoStartup, Access::Exclusive, move |parts, cx| {
        parts.durable.config.check_tools(&tools)?;
        parts.durable.host_tools = Arc::new(tools);
        if !parts.cli.is_up() {
            return done();
        }
        let Some(changes) = parts.tool_servers.change(&parts.durable.host_tools) else { return done() };
        for server in &changes.stale {
            parts.cli.tell(&mcp::tools_changed(server), cx);
        }
        if let Some(servers) = &changes.grown {
            parts.cli.tell(&mcp::set_servers(servers.iter()), cx);
        }
        Next::wait_until(
            |parts| parts.tool_servers.are_all_listed(),
            LISTING_TIMEOUT,
            // One more round trip gives the CLI the time to take the lists in.
            move |_, _, _| Next::ask(&Request::McpStatus, move |_, _, _| done()),
        )
    }))
}
