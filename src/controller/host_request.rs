//! An entry in the one registry of requests to the host.

use serde_json::Value;

use super::owner::Owner;
use crate::wire::requests::Request;

/// A request that the host has yet to answer, and the CLI's request that waits for that answer.
pub struct HostRequest {
    pub request: Request,
    pub kind: HostRequestKind,
    pub owner: Owner,
    /// The tool call that it is about. It ends with that call, if that comes before its owner's end.
    pub tool_id: Option<String>,
    pub cli_request_id: String,
}

/// What it takes to turn the host's answer, or the lack of one, into the CLI's.
pub enum HostRequestKind {
    Permission { tool_name: String },
    ToolCall { server: String, rpc_id: Value },
    Hook { guards_tool: bool },
    Elicitation,
}

impl HostRequest {
    /// Its tool call runs only if the host agrees.
    pub fn guards_tool(&self) -> bool {
        matches!(self.kind, HostRequestKind::Permission { .. } | HostRequestKind::Hook { guards_tool: true })
    }

    pub fn is_about(&self, tool_id: &str) -> bool {
        self.tool_id.as_deref() == Some(tool_id)
    }
}
