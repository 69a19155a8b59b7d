//! A session's MCP servers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::session::session_params;

session_params! {
    McpReconnect {
        /// The server's name in `mcp.list`.
        pub name: String,
    }
    McpLogin {
        /// The server's name in `mcp.list`.
        pub name: String,
        /// Finishes a login whose browser runs on another machine. It is the whole `localhost` address that the
        /// browser was sent to, and could not open.
        pub callback_url: Option<String>,
    }
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct McpServerList {
    /// The servers, whatever their status.
    pub servers: Vec<McpServerDetails>,
}

/// One MCP server. Its configuration is left out, since that may hold secrets.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct McpServerDetails {
    /// The server's name in the configuration.
    pub name: String,
    /// `pending`, `connected`, `failed`, `needs-auth` or `disabled`. A later CLI may have more.
    pub status: String,
    /// Why it failed, with what its configuration holds replaced by `***`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Where it is configured, such as `user`, `project` or `plugin`. The option `mcp_servers` gives `dynamic`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Its tools, once it is connected.
    pub tools: Vec<McpTool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct McpTool {
    /// The server's own name for it. Events and rules put `mcp__<server>__` before it.
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The server says that the tool changes nothing.
    pub read_only: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct McpLoginStep {
    /// The page to open in the user's browser. It is absent when nothing is left for the user to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct McpUpdated {
    /// The session that it belongs to.
    pub session_id: Uuid,
    #[serde(flatten)]
    pub server: McpServerDetails,
}
