//! Serves the host's tools to the CLI as MCP servers. A call becomes a `tool.call`.

use serde_json::Value;

use super::asking::{ask_host, owner_of_call};
use crate::claude::link::frames::ToolUse;
use crate::claude::link::mcp::{self, McpContent, McpMessage};
use crate::claude::tools::names;
use crate::controller::context::Context;
use crate::controller::host_request::{HostRequest, HostRequestKind};
use crate::controller::session::parts::Parts;
use crate::json::Fields;
use crate::wire::events::CancelReason;
use crate::wire::params;
use crate::wire::requests::{OutputBlock, Request, ToolCall, ToolOutput, ToolResult};

pub fn serve_mcp(parts: &mut Parts, cli_request_id: String, server: String, message: McpMessage, cx: &mut Context) {
    let tools = &parts.durable.host_tools;
    match message {
        McpMessage::Routine(reply) => parts.cli.write(mcp::answer(&cli_request_id, &reply), cx),
        McpMessage::List { id } => {
            let listing = parts.tools.host_servers.list(server, &id, tools);
            parts.cli.write(mcp::answer(&cli_request_id, &listing), cx);
        }
        McpMessage::Cancelled { id } => {
            parts.cli.write(mcp::answer(&cli_request_id, &mcp::acknowledgement()), cx);
            let is_cancelled = |open: &HostRequest| match &open.kind {
                HostRequestKind::ToolCall { server: called, rpc_id } => *called == server && *rpc_id == id,
                _ => false,
            };
            parts.tools.requests.withdraw(is_cancelled, CancelReason::Withdrawn, cx);
        }
        // The model can still call a tool that `tools.set` removed.
        McpMessage::Call { id, name, .. } if !parts.lifecycle.is_ready() || !tools.has(&server, &name) => {
            parts.cli.write(mcp::answer(&cli_request_id, &mcp::unknown_tool(&id, &name)), cx);
        }
        McpMessage::Call { id, name, arguments, tool_id } => {
            let mut call = ToolUse { id: tool_id, name: names::full_name(&server, &name), input: arguments };
            let owner = owner_of_call(parts, &mut call, None, cx);
            let tool = parts.tools.calls.reference(&call, &owner);
            let request = Request::ToolCall(ToolCall { tool, arguments: arguments.to_owned(), redelivered: None });
            let kind = HostRequestKind::ToolCall { server, rpc_id: id };
            ask_host(parts, HostRequest { request, kind, owner, tool_id: Some(call.id), cli_request_id }, cx);
        }
    }
}

pub fn read_answer(open: &HostRequest, rpc_id: &Value, result: &str) -> Result<Vec<u8>, String> {
    let result: ToolResult = params::read_result(result)?;
    let mut content = match result.content {
        None => Vec::new(),
        Some(ToolOutput::Text(text)) => vec![McpContent::Text { text }],
        Some(ToolOutput::Blocks(blocks)) => blocks.into_iter().map(content).collect::<Result<_, _>>()?,
    };
    if let Some(data) = result.structured_content.filter(|data| !content.iter().any(|block| repeats(block, data))) {
        content.push(McpContent::Text { text: data.to_string() });
    }
    Ok(mcp::answer(&open.cli_request_id, &mcp::call_result(rpc_id, content, result.is_error == Some(true))))
}

/// MCP libraries give the data as text too. Some wrap a plain value as `{"result": ...}`, in the data alone.
fn repeats(block: &McpContent, data: &Value) -> bool {
    let McpContent::Text { text } = block else { return false };
    let wrapped = data.as_object().filter(|members| members.len() == 1).and_then(|members| members.get("result"));
    let parsed = serde_json::from_str::<Value>(text).ok();
    wrapped.into_iter().chain([data]).any(|value| value.as_str() == Some(text) || parsed.as_ref() == Some(value))
}

/// Unknown members are ignored, but a result with nothing else was meant for the model.
pub fn lacks_content(result: &str) -> bool {
    Fields::parse(result).is_ok_and(|fields| {
        ["content", "structured_content", "structuredContent"].iter().all(|name| !fields.has(name))
            && fields.iter().any(|(name, _)| !matches!(name, "content" | "is_error" | "isError"))
    })
}

fn content(block: OutputBlock) -> Result<McpContent, &'static str> {
    match block {
        OutputBlock::Text { text } => Ok(McpContent::Text { text }),
        OutputBlock::Image { source: Some(source), .. } => {
            Ok(McpContent::Image { data: source.data, mime_type: source.media_type })
        }
        OutputBlock::Image { data: Some(data), mime_type: Some(mime_type), .. } => {
            Ok(McpContent::Image { data, mime_type })
        }
        OutputBlock::Audio { data, mime_type } => Ok(McpContent::Audio { data, mime_type }),
        OutputBlock::Resource { resource } => Ok(McpContent::Resource { resource }),
        OutputBlock::ResourceLink { uri, name, description } => {
            Ok(McpContent::ResourceLink { name: name.unwrap_or_else(|| uri.clone()), uri, description })
        }
        OutputBlock::Image { .. } => Err("content: an image needs a `source`, or `data` and `mimeType`"),
    }
}
