//! How each part of a frame is treated.
//!
//! The protocol's typed members and the conversation are kept. Configuration is free-form and may hold a secret under
//! any name, so there the choice is reversed: all is hidden but a few members that are known to be safe.

use serde_json::value::RawValue;

use crate::json::Fields;

#[derive(Clone, Copy, PartialEq)]
pub enum MaskRule {
    /// Typed members. Texts are kept, apart from what a URL may carry.
    Typed,
    /// Kept whole, and not looked into.
    Keep,
    /// Every text and number is hidden.
    Secret,
    /// A request of the host, of which only the known members are looked into.
    Request,
    /// A request that could not be read.
    UnreadRequest,
    /// MCP servers by name.
    Servers,
    Server,
    /// All but the scheme and the host is hidden, since some services put the key in the path.
    ServerUrl,
    /// Subagents by name.
    Agents,
    Agent,
    /// A request that `cli.control` passes on, or its answer. Every text is hidden but for a few known members.
    Passthrough,
    /// Command-line arguments, of which only the flags' names are kept.
    Arguments,
    /// A message that may quote a secret.
    Diagnostic,
    /// A line of the CLI that was no frame.
    StrayOutput,
}

const SERVER_TYPES: [&str; 5] = ["stdio", "http", "sse", "ws", "sdk"];

impl MaskRule {
    /// The rule for the member `name` of an object that has this rule.
    pub fn of_member(self, name: &str, value: &RawValue, object: &Fields) -> Self {
        let is_object = value.get().starts_with('{');
        let is_text = value.get().starts_with('"');
        match (self, name) {
            (Self::Request | Self::UnreadRequest, "kind" | "id" | "op") => Self::Keep,
            (Self::Request, "params") => Self::Typed,
            (Self::Servers, _) => Self::Server,
            (Self::Server, "type") if SERVER_TYPES.iter().any(|known| object.is(name, known)) => Self::Keep,
            (Self::Server, "url") => Self::ServerUrl,
            (Self::Agents, _) => Self::Agent,
            (Self::Agent, "description" | "prompt" | "model" | "permissionMode") if is_text => Self::Keep,
            (Self::Agent, "tools" | "disallowedTools" | "maxTurns") if !is_object => Self::Keep,
            (Self::Passthrough, "subtype" | "request_id" | "status" | "model" | "mode") if is_text => Self::Keep,
            (Self::Passthrough, _) => match Self::of_typed_member(name, is_object, object) {
                Self::Typed | Self::Keep => Self::Passthrough,
                stricter => stricter,
            },
            // An error's `data.path` is made of names that the host chose.
            (Self::Diagnostic, "data" | "path") => Self::Diagnostic,
            (Self::Typed | Self::Diagnostic, _) => Self::of_typed_member(name, is_object, object),
            _ => Self::Secret,
        }
    }

    fn of_typed_member(name: &str, is_object: bool, object: &Fields) -> Self {
        match name {
            "env" | "variables" | "settings" | "effective" | "invalidValue" => Self::Secret,
            "headers" | "headersHelper" | "args" | "oauth" | "authorizationToken" => Self::Secret,
            "callback_url" | "callbackUrl" => Self::Secret,
            "state" if object.has("authUrl") || object.has("auth_url") => Self::Secret,
            // As lists, these are the names and states that the CLI reports.
            "mcp_servers" | "mcpServers" | "servers" if is_object => Self::Servers,
            "agents" if is_object => Self::Agents,
            "config" => Self::Server,
            "extra_args" => Self::Arguments,
            "request" if !object.has("request_id") => Self::Passthrough,
            "message" if object.is("code", "cliOutput") => Self::StrayOutput,
            "message" | "error" | "errors" | "stderr" => Self::Diagnostic,
            "content" | "input" | "arguments" | "updated_input" | "updatedInput" | "tool_use_result" => Self::Keep,
            "input_schema" | "inputSchema" | "output_schema" | "schema" | "requested_schema" => Self::Keep,
            "text" | "prompt" | "event" | "structured_output" => Self::Keep,
            "result" if !is_object => Self::Keep,
            _ => Self::Typed,
        }
    }

    /// Whether the user chose the names of the members, and may have put a value in one by mistake.
    pub fn has_free_names(self) -> bool {
        matches!(self, Self::Secret | Self::Servers | Self::Server | Self::Agents | Self::Agent | Self::Passthrough)
    }
}
