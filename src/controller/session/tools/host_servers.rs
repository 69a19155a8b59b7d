//! What the running CLI knows of the MCP servers through which it sees the host's tools.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::claude::link::mcp;
use crate::controller::config::HostTools;
use crate::json::Raw;

#[derive(Default)]
pub struct HostServers {
    registered: BTreeSet<String>,
    /// Those whose current tools the CLI has fetched.
    listed: BTreeSet<String>,
    described: mcp::Descriptions,
}

/// What a running CLI has to be told when the host's tools change.
pub struct ServerChanges {
    /// The servers whose tools it has to fetch again.
    pub stale: BTreeSet<String>,
    /// All servers, if some are new to it.
    pub grown: Option<BTreeSet<String>>,
}

impl HostServers {
    /// For a new CLI, which is told of them in `initialize`.
    pub fn new(tools: &HostTools) -> Self {
        Self { registered: tools.servers(), ..Self::default() }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.registered.iter().map(String::as_str)
    }

    pub fn contains(&self, server: &str) -> bool {
        self.registered.contains(server)
    }

    /// The reply to the CLI's `tools/list`.
    pub fn list(&mut self, server: String, rpc_id: &Value, tools: &HostTools) -> Raw {
        let listing = mcp::listing(rpc_id, tools.of_server(&server), &mut self.described);
        self.listed.insert(server);
        listing
    }

    pub fn are_all_listed(&self) -> bool {
        self.listed.is_superset(&self.registered)
    }

    /// A server stays registered when its last tool goes. Returns `None` if there is no server, old or new.
    pub fn change(&mut self, tools: &HostTools) -> Option<ServerChanges> {
        let known = self.registered.len();
        self.registered.extend(tools.servers());
        if self.registered.is_empty() {
            return None;
        }
        let grown = (self.registered.len() > known).then(|| self.registered.clone());
        Some(ServerChanges { stale: std::mem::take(&mut self.listed), grown })
    }
}
