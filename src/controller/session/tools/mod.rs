//! Tool calls, the servers that offer the tools, and the CLI's requests that the host answers.

pub mod call_ids;
pub mod fallback;
pub mod grants;
pub mod host_requests;
pub mod id_translation;
pub mod mcp_servers;
pub mod mcp_watch;
pub mod requests;
pub mod tool_calls;
pub mod tool_servers;
pub mod work;
