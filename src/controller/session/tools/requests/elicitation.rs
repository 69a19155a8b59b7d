//! `elicitation.request`: an MCP server asks the user for something.

use super::asking::ask_host;
use crate::claude::link::control;
use crate::claude::link::frames::ElicitationAsk;
use crate::claude::tools::names;
use crate::controller::context::Context;
use crate::controller::host_request::{HostRequest, HostRequestKind};
use crate::controller::owner::Owner;
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::fallback;
use crate::wire::params;
use crate::wire::requests::{Elicitation, ElicitationResult, Request};

pub fn ask(parts: &mut Parts, cli_request_id: String, ask: ElicitationAsk, cx: &mut Context) {
    if !parts.lifecycle.is_ready() || parts.durable.config.options.elicitation != Some(true) {
        return parts.cli.write(fallback::declined_elicitation(&cli_request_id), cx);
    }
    let ElicitationAsk { server, message, schema, url } = ask;
    // The CLI does not say which call made the server ask, if any did.
    let prefix = names::full_name(&names::spelt_in_names(&server), "");
    let call = parts.tools.calls.newest_named(|name| name.starts_with(&prefix));
    let owner = call.map_or(Owner::Session, |call| call.owner().clone());
    let (scope, schema) = (owner.scope(parts.id), schema.map(ToOwned::to_owned));
    let request = Request::Elicitation(Elicitation { scope, server, message, schema, url });
    let kind = HostRequestKind::Elicitation;
    ask_host(parts, HostRequest { request, kind, owner, tool_id: None, cli_request_id }, cx);
}

pub fn read_answer(open: &HostRequest, result: &str) -> Result<Vec<u8>, String> {
    let result: ElicitationResult = params::read_result(result)?;
    Ok(control::answer(&open.cli_request_id, &result))
}
