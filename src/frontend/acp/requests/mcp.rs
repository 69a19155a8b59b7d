//! MCP servers: the command `/mcp`, and the login to a server that wants one.

use serde_json::json;
use uuid::Uuid;

use crate::claude::link::control::Request;
use crate::claude::link::mcp_status::{CONNECTED, DISABLED, NEEDS_LOGIN};
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::asks::ELICIT;
use crate::frontend::acp::engine::target;
use crate::frontend::acp::rpc::Result;
use crate::frontend::acp::session::{AcpSession, SessionPhase};
use crate::frontend::acp::update::Severity;
use crate::wire::mcp::{McpLogin, McpReconnect, McpServerDetails};
use crate::wire::ops::call;

const USAGE: &str =
    "Send /mcp to list the MCP servers. After it, `reconnect`, `enable` or `disable` takes a server's name, or `all`.";

impl Agent {
    /// Follows the client's own servers until each has tried to connect. The user's are the same in every session,
    /// and are left to `/mcp`.
    pub async fn offer_logins(&self, session: &AcpSession) {
        let mut waiting = session.setup.borrow().server_names();
        let status = |name: &String| session.servers.borrow().statuses.get(name).cloned();
        while !waiting.is_empty() && session.phase.get() == SessionPhase::Open {
            let Some(position) = waiting.iter().position(|name| status(name).is_some()) else {
                session.changed.notified().await;
                continue;
            };
            let name = waiting.swap_remove(position);
            if status(&name).as_deref() != Some(NEEDS_LOGIN) || session.servers.borrow().logins.contains_key(&name) {
                continue;
            }
            if !self.client.can().urls || self.log_in(session, &name).await.is_err() {
                session.tell(
                    Severity::Warning,
                    format!("The MCP server `{name}` needs a login. Send /mcp reconnect {name}"),
                );
            }
        }
    }

    /// Gives what to tell the user.
    pub async fn mcp_command(&self, session: &AcpSession, argument: &str) -> Result<String> {
        let (action, name) =
            argument.split_once(char::is_whitespace).map_or((argument, ""), |(it, name)| (it, name.trim()));
        let servers = self.list_servers(session).await?;
        let is_meant = |server: &&McpServerDetails| match (action, name) {
            ("reconnect", "" | "all") => ![CONNECTED, DISABLED].contains(&server.status.as_str()),
            (_, "all") => true,
            _ => server.name == name,
        };
        match (action, name) {
            ("", _) => return Ok(describe(&servers)),
            ("reconnect", "") | ("reconnect" | "enable" | "disable", "all") => {}
            ("reconnect" | "enable" | "disable", _) if servers.iter().any(|server| server.name == name) => {}
            _ => return Ok(format!("{USAGE}\n\n{}", describe(&servers))),
        }
        let mut paragraphs = Vec::new();
        for McpServerDetails { name, .. } in servers.iter().filter(is_meant) {
            let outcome = match action {
                "reconnect" => self.reconnect(session, name).await,
                _ => self.switch_server(session, name, action == "enable").await.map(|()| None),
            };
            paragraphs.extend(outcome.unwrap_or_else(|error| Some(format!("`{name}`: {}", error.message))));
        }
        paragraphs.push(describe(&self.list_servers(session).await?));
        Ok(paragraphs.join("\n\n"))
    }

    async fn list_servers(&self, session: &AcpSession) -> Result<Vec<McpServerDetails>> {
        Ok(self.engine.call::<call::McpList>(target(session.id)).await?.servers)
    }

    async fn switch_server(&self, session: &AcpSession, server_name: &str, enabled: bool) -> Result<()> {
        self.engine.call::<call::Control>(session.control_params(&Request::McpToggle { server_name, enabled })).await?;
        Ok(())
    }

    /// Gives a link for the user, if the server wants a login.
    async fn reconnect(&self, session: &AcpSession, name: &str) -> Result<Option<String>> {
        let reconnect = McpReconnect { session_id: session.address(), name: name.into() };
        match self.engine.call::<call::McpReconnect>(reconnect).await? {
            server if server.status == NEEDS_LOGIN => {
                Ok(self.log_in(session, name).await?.map(|url| format!("To log in to `{name}`, open <{url}>")))
            }
            _ => Ok(None),
        }
    }

    /// Gives the login page, and asks a client that can to open it. The CLI hears from the browser itself, so the
    /// client's answer changes nothing.
    async fn log_in(&self, session: &AcpSession, name: &str) -> Result<Option<String>> {
        let login = McpLogin { session_id: session.address(), name: name.into(), callback_url: None };
        let step = self.engine.call::<call::McpLogin>(login).await?;
        if let Some(url) = step.url.as_ref().filter(|_| self.client.can().urls) {
            let (id, message) = (Uuid::new_v4(), format!("Log in to the MCP server {name}"));
            if let Some(earlier) = session.servers.borrow_mut().logins.insert(name.into(), id) {
                self.client.withdraw(earlier);
            }
            let params = json!({ "mode": "url", "sessionId": session.name, "elicitationId": id, "url": url, "message": message });
            self.client.request(id, ELICIT, params);
        }
        Ok(step.url)
    }
}

fn describe(servers: &[McpServerDetails]) -> String {
    let row = |McpServerDetails { name, status, error, tools, .. }: &McpServerDetails| match (status.as_str(), error) {
        (CONNECTED, _) if tools.len() == 1 => format!("- `{name}`: connected, with 1 tool"),
        (CONNECTED, _) => format!("- `{name}`: connected, with {} tools", tools.len()),
        (NEEDS_LOGIN, _) => format!("- `{name}`: needs a login, which `/mcp reconnect {name}` begins"),
        (_, Some(error)) => format!("- `{name}`: {status} ({})", error.replace('\n', " ")),
        (_, None) => format!("- `{name}`: {status}"),
    };
    if servers.is_empty() {
        return "This session has no MCP servers.".into();
    }
    servers.iter().map(row).collect::<Vec<_>>().join("\n")
}
