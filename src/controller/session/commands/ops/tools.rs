//! `tools.set`: replaces the host's tools, and waits until a running CLI has fetched them.

use std::sync::Arc;
use std::time::Duration;

use super::configure;
use super::option_change::Asked;
use crate::claude::link::control::Request;
use crate::claude::link::mcp;
use crate::controller::config::HostTools;
use crate::controller::context::Context;
use crate::controller::durable::DurableState;
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::parts::Parts;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Response;
use crate::wire::options::Options;
use crate::wire::session::{Done, SetTools};

const LISTING_TIMEOUT: Duration = Duration::from_secs(10);

pub fn command(params: SetTools) -> Result<QueuedCommand, Refusal> {
    let tools = HostTools::new(params.tools.clone())?;
    Ok(QueuedCommand::new(Needs::NoStartup, Access::Exclusive, move |parts, cx| {
        parts.durable.config.check_tools(&tools)?;
        let before = parts.durable.host_tools.clone();
        let approves_the_same = |state: &DurableState| state.host_tools.approvals() == tools.approvals();
        if approves_the_same(&parts.durable)
            && parts.cli.observed.launched_with.as_deref().is_none_or(approves_the_same)
        {
            parts.durable.host_tools = Arc::new(tools);
            return offer(before, parts, cx);
        }
        let options = Options { tools: Some(params.tools), ..Options::default() };
        configure::apply(options, Asked::Approvals, Box::new(|parts, cx| offer(before, parts, cx)), parts, cx)
    }))
}

/// Goes back to the tools from `before` if the CLI does not fetch the new ones.
fn offer(before: Arc<HostTools>, parts: &mut Parts, cx: &mut Context) -> Progress {
    let done = || Next::respond(Response::SetTools(Done {}));
    if !parts.cli.is_up() || !announce(parts, cx) {
        return done();
    }
    Next::wait_until(
        |parts| parts.tools.host_servers.are_all_listed(),
        LISTING_TIMEOUT,
        move |were_fetched, parts, cx| {
            if !were_fetched && parts.cli.is_up() {
                if before.approvals() != parts.durable.host_tools.approvals() {
                    parts.cli.observed.is_outdated = true;
                }
                parts.durable.host_tools = before;
                announce(parts, cx);
                let message = "the CLI did not fetch the tools within 10 s, so the old ones stay";
                return Err(Refusal::new(ErrorCode::Timeout, message));
            }
            // One more round trip gives the CLI the time to take the lists in.
            Next::ask(&Request::McpStatus, move |_, _, _| done())
        },
    )
}

/// Tells the CLI that the tools changed. Returns whether it has anything to fetch.
fn announce(parts: &mut Parts, cx: &mut Context) -> bool {
    let Some(changes) = parts.tools.host_servers.change(&parts.durable.host_tools) else { return false };
    for server in &changes.stale {
        parts.cli.tell(&mcp::tools_changed(server), cx);
    }
    if let Some(servers) = &changes.grown {
        let external =
            parts.durable.config.options.mcp_servers.as_ref().filter(|_| parts.cli.observed.was_sent_servers);
        parts.cli.tell(&mcp::set_servers(servers.iter().map(String::as_str), external), cx);
    }
    true
}
