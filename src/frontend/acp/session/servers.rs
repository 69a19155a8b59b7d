//! What the client has been told of a session's MCP servers.

use std::collections::HashMap;

use serde_json::json;
use uuid::Uuid;

use super::AcpSession;
use crate::claude::link::mcp_status::CONNECTED;
use crate::wire::mcp::McpServerDetails;

#[derive(Default)]
pub struct Servers {
    /// The last status of each server that has finished connecting.
    pub statuses: HashMap<String, String>,
    /// By server, the id of the elicitation that holds its login page. The request has that id too.
    pub logins: HashMap<String, Uuid>,
}

impl AcpSession {
    pub fn take_server(&self, server: &McpServerDetails) {
        let mut servers = self.servers.borrow_mut();
        servers.statuses.insert(server.name.clone(), server.status.clone());
        if server.status == CONNECTED
            && let Some(id) = servers.logins.remove(&server.name)
        {
            self.client.notify("elicitation/complete", json!({ "elicitationId": id }));
        }
        self.changed.notify_waiters();
    }

    /// A login page works only with the CLI that gave it. A client ignores this for a request that it has answered.
    pub fn withdraw_logins(&self) {
        for (_, id) in self.servers.borrow_mut().logins.drain() {
            self.client.withdraw(id);
        }
    }
}
