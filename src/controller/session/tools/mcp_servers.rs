//! What is known of the MCP servers that the CLI connects to. It is kept while the session sleeps.

use std::collections::{BTreeMap, BTreeSet};

use crate::claude::link::mcp_status::{CONNECTED, PENDING};
use crate::wire::mcp::McpServerDetails;

#[derive(Default)]
pub struct McpServers {
    /// Each as the host was last told of it, and so never pending.
    told: BTreeMap<String, McpServerDetails>,
    /// One may have changed since the CLI was last asked.
    is_stale: bool,
    /// The CLI's last answer had one that was still connecting.
    has_pending: bool,
    /// Those whose login waits for the user's browser.
    logins: BTreeSet<String>,
}

impl McpServers {
    /// Takes the CLI's whole list, and returns the servers that the host has to be told of.
    pub fn note(&mut self, servers: &[McpServerDetails]) -> Vec<McpServerDetails> {
        let current: BTreeMap<_, _> = servers.iter().map(|server| (&server.name, server)).collect();
        self.told.retain(|name, _| current.contains_key(name));
        self.logins.retain(|name| current.get(name).is_some_and(|server| server.status != CONNECTED));
        self.has_pending = servers.iter().any(|server| server.status == PENDING);
        let is_news =
            |server: &&McpServerDetails| server.status != PENDING && self.told.get(&server.name) != Some(server);
        let news: Vec<_> = servers.iter().filter(is_news).cloned().collect();
        self.told.extend(news.iter().map(|server| (server.name.clone(), server.clone())));
        news
    }

    pub fn has_status(&self, name: &str, status: &str) -> bool {
        self.told.get(name).is_some_and(|server| server.status == status)
    }

    pub fn is_empty(&self) -> bool {
        self.told.is_empty()
    }

    pub fn set_stale(&mut self, is_stale: bool) {
        (self.is_stale, self.has_pending) = (is_stale, false);
    }

    pub fn may_change(&self) -> bool {
        self.is_stale || self.has_pending || self.has_open_login()
    }

    pub fn begin_login(&mut self, name: String) {
        self.logins.insert(name);
    }

    /// The CLI listens for the browser, so it must not be put to sleep.
    pub fn has_open_login(&self) -> bool {
        !self.logins.is_empty()
    }

    pub fn end_logins(&mut self) {
        self.logins.clear();
    }
}
