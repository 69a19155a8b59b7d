//! `session.read`.

use crate::claude::control::Request;
use crate::controller::context::Context;
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::flows::mcp_watch;
use crate::controller::session::parts::Parts;
use crate::controller::session::parts::cli::SHORT_TIMEOUT;
use crate::json;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Response;
use crate::wire::state::{OpenRequest, SessionDetails};

pub fn command() -> QueuedCommand {
    QueuedCommand::new(Needs::Nothing, Access::Passive, |parts, cx| {
        if !parts.cli.is_up() {
            return respond(parts, cx);
        }
        Next::ask_within(Some(SHORT_TIMEOUT), &Request::McpStatus, |answer, parts, cx| {
            if let Ok(answer) = answer {
                mcp_watch::note_status(parts, answer, cx);
            }
            respond(parts, cx)
        })
    })
}

fn respond(parts: &Parts, cx: &Context) -> Progress {
    let offers = parts.cli_info.offers().cloned();
    let offers = offers.ok_or_else(|| Refusal::new(ErrorCode::Internal, "no CLI has started in this session"))?;
    let pending = parts.requests.iter(cx).map(|(id, open)| OpenRequest {
        id,
        op: open.request.op().into(),
        params: json::raw(&open.request),
    });
    let grants = parts.durable.grants.as_options(parts.durable.permission_mode());
    Next::respond(Response::Read(SessionDetails { state: parts.state(), offers, pending: pending.collect(), grants }))
}
