//! `mcp.list`, `mcp.reconnect` and `mcp.login`.

use crate::claude::link::control::Request;
use crate::claude::link::mcp_status::{self, ServerReport, ServerSecrets};
use crate::controller::session::cli::process::ControlFailure;
use crate::controller::session::commands::{Access, Needs, Next, Progress, QueuedCommand};
use crate::controller::session::tools::mcp_watch;
use crate::json;
use crate::wire::error::Refusal;
use crate::wire::mcp::{McpLogin, McpLoginStep, McpReconnect, McpServerDetails, McpServerList};
use crate::wire::ops::Response;

pub fn list() -> QueuedCommand {
    QueuedCommand::new(Needs::Cli, Access::Shared, |_, _| {
        Next::ask(&Request::McpStatus, |answer, parts, cx| {
            let servers = mcp_watch::note_status(parts, answer?, cx).into_iter().map(|server| server.details);
            Next::respond(Response::McpList(McpServerList { servers: servers.collect() }))
        })
    })
}

pub fn reconnect(McpReconnect { name, .. }: McpReconnect) -> QueuedCommand {
    QueuedCommand::new(Needs::Cli, Access::Committed, |_, _| {
        with_server(name, |server| connect(server.details.name, Response::McpReconnect))
    })
}

pub fn login(McpLogin { name, callback_url, .. }: McpLogin) -> QueuedCommand {
    QueuedCommand::new(Needs::Cli, Access::Committed, |_, _| {
        with_server(name, |server| match callback_url {
            None => begin_login(server),
            Some(callback_url) => finish_login(server, &callback_url),
        })
    })
}

fn begin_login(ServerReport { details, secrets }: ServerReport) -> Progress {
    Next::ask(&Request::McpAuthenticate { server_name: &details.name.clone() }, move |answer, parts, cx| {
        let url = mcp_status::login_url(answer.map_err(|failure| refusal(failure, &secrets))?);
        mcp_watch::begin_login(parts, details.name, cx);
        Next::respond(Response::McpLogin(McpLoginStep { url }))
    })
}

fn finish_login(ServerReport { details, secrets }: ServerReport, callback_url: &str) -> Progress {
    let request = Request::McpOauthCallbackUrl { server_name: &details.name.clone(), callback_url };
    Next::ask(&request, move |answer, _, _| {
        answer.map_err(|failure| refusal(failure, &secrets))?;
        // The CLI connects by itself only when the browser reached it.
        connect(details.name, |_| Response::McpLogin(McpLoginStep { url: None }))
    })
}

fn connect(name: String, response: fn(McpServerDetails) -> Response) -> Progress {
    Next::ask(&Request::McpReconnect { server_name: &name.clone() }, move |answer, _, _| {
        match answer {
            // The server's status tells how the attempt went.
            Err(ControlFailure::Refused(error)) if !error.is_unsupported() => {}
            other => _ = other?,
        }
        with_server(name, move |server| Next::respond(response(server.details)))
    })
}

/// Gives `then` the server as it is now.
fn with_server(name: String, then: impl FnOnce(ServerReport) -> Progress + 'static) -> Progress {
    Next::ask(&Request::McpStatus, move |answer, parts, cx| {
        let server = mcp_watch::note_status(parts, answer?, cx).into_iter().find(|server| server.details.name == name);
        let problem = || format!("the session has no MCP server `{}`; see mcp.list", json::prefix(&name, 200));
        then(server.ok_or_else(|| Refusal::bad_param("name", problem()))?)
    })
}

fn refusal(failure: ControlFailure, secrets: &ServerSecrets) -> Refusal {
    let refusal = Refusal::from(failure);
    Refusal { message: secrets.hide_in(refusal.message), ..refusal }
}
