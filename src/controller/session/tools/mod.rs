//! Tool calls, the servers that offer the tools, and the CLI's requests that the host answers.

mod call_ids;
pub mod calling;
pub mod fallback;
mod granting;
mod host_requests;
pub mod host_servers;
pub mod id_translation;
mod mcp_servers;
pub mod mcp_watch;
pub mod requests;
pub mod tool_calls;

#[derive(Default)]
pub struct Tools {
    pub calls: tool_calls::ToolCalls,
    pub ids: call_ids::CallIds,
    pub requests: host_requests::HostRequests,
    pub host_servers: host_servers::HostServers,
    pub mcp_servers: mcp_servers::McpServers,
}

impl Tools {
    pub fn new(key: crate::controller::context::Key, session_id: uuid::Uuid) -> Self {
        let requests = host_requests::HostRequests::new(key, session_id);
        Self { calls: tool_calls::ToolCalls::new(session_id), requests, ..Self::default() }
    }
}
