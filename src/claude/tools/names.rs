//! How the CLI names the tools of MCP servers, and so those of the host.

/// The MCP server that holds the host tools with a bare name.
pub const BARE_TOOL_SERVER: &str = "sidecar";

/// A tool's name as the host declared it.
pub fn declared_tool_name(cli_name: &str) -> &str {
    let bare = || cli_name.strip_prefix("mcp__")?.strip_prefix(BARE_TOOL_SERVER)?.strip_prefix("__");
    bare().unwrap_or(cli_name)
}

pub fn full_name(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

pub fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character == '-'
}

/// A server's name as the CLI spells it in the names of its tools.
pub fn spelt_in_names(server: &str) -> String {
    server.replace(|character| !is_name_character(character), "_")
}
