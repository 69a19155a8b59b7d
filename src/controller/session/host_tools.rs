//! Serves the host's tools to the CLI, and changes them while it runs.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::Session;
use super::admission::Ticket;
use super::asks::Subject;
use super::calls::{Reply, Then};
use super::link::Link;
use super::timers::Timer;
use crate::claude::control;
use crate::claude::conversation::{BARE_TOOL_SERVER, declared_tool_name};
use crate::claude::frames::ToolUse;
use crate::claude::mcp::{self, Content, Message};
use crate::controller::config::HostTools;
use crate::controller::context::{AskKind, Context};
use crate::json::Fields;
use crate::wire::events::ToolRef;
use crate::wire::ops::Response;
use crate::wire::params;
use crate::wire::requests::{OutputBlock, Request, ToolCall, ToolOutput, ToolResult};
use crate::wire::session::Done;

const RELISTING_TIMEOUT: Duration = Duration::from_secs(10);

pub struct ToolServers {
    tools: HostTools,
    /// The servers that the running CLI knows, and those of them that it has listed.
    registered: BTreeSet<String>,
    listed: BTreeSet<String>,
    described: mcp::Descriptions,
    /// A `tools.set` that waits for the CLI to list all servers again.
    relisting: Option<Ticket>,
}

impl ToolServers {
    pub fn new(tools: HostTools) -> Self {
        Self {
            tools,
            registered: BTreeSet::new(),
            listed: BTreeSet::new(),
            described: Default::default(),
            relisting: None,
        }
    }

    pub fn has_bare_tool(&self, name: &str) -> bool {
        self.tools.of_server(BARE_TOOL_SERVER).any(|tool| tool.name == name)
    }

    /// The servers to declare to a new CLI.
    pub fn register(&mut self) -> BTreeSet<String> {
        (self.registered, self.listed, self.described) = (self.tools.servers(), BTreeSet::new(), Default::default());
        self.registered.clone()
    }

    pub fn is_registered(&self, server: &str) -> bool {
        self.registered.contains(server)
    }

    pub fn is_relisting(&self) -> bool {
        self.relisting.is_some()
    }
}

impl Session {
    pub(super) fn serve_mcp(&mut self, request_id: String, server: String, message: Message, cx: &mut Context) {
        let offers =
            |name: &str| self.is_ready() && self.servers.tools.of_server(&server).any(|tool| tool.name == name);
        match message {
            Message::Routine(reply) => self.write(mcp::answer(&request_id, &reply), cx),
            Message::List { id } => {
                let listing = mcp::listing(&id, self.servers.tools.of_server(&server), &mut self.servers.described);
                self.write(mcp::answer(&request_id, &listing), cx);
                self.servers.listed.insert(server);
                if self.servers.listed.is_superset(&self.servers.registered) {
                    self.finish_relisting(cx);
                }
            }
            Message::Cancelled { id } => {
                self.write(mcp::answer(&request_id, &mcp::acknowledgement()), cx);
                let is_call = |kind: &AskKind| matches!(kind, AskKind::ToolCall { server: its, rpc_id } if *its == server && *rpc_id == id);
                self.cli_withdrew(|ask| is_call(&ask.kind), cx);
            }
            // The model can still call a tool that `tools.set` removed.
            Message::Call { id, name, .. } if !offers(&name) => {
                self.write(mcp::answer(&request_id, &mcp::unknown_tool(&id, &name)), cx)
            }
            Message::Call { id, name, arguments, tool_id } => {
                let mut tool = ToolUse { id: tool_id, name: mcp::full_name(&server, &name), input: arguments };
                let scope = self.scope_of_call(&mut tool, None, cx);
                let reference = ToolRef {
                    scope: scope.clone(),
                    tool_id: tool.id.clone(),
                    tool_name: declared_tool_name(&tool.name).into(),
                };
                let kind = AskKind::ToolCall { server, rpc_id: id };
                let subject =
                    Subject { scope: scope.clone(), tool_id: Some(tool.id.clone()), cli_request: request_id, kind };
                self.ask(
                    &Request::ToolCall(ToolCall { tool: reference, arguments: arguments.to_owned() }),
                    subject,
                    cx,
                );
            }
        }
    }

    pub(super) fn set_tools(&mut self, ticket: Ticket, tools: HostTools, cx: &mut Context) {
        if let Err(refusal) = self.config.check_tools(&tools) {
            return self.reply(ticket, Err(refusal), cx);
        }
        let all: BTreeSet<_> = tools.servers().union(&self.servers.registered).cloned().collect();
        self.servers.tools = tools;
        if self.link != Link::Awake || all.is_empty() {
            return self.reply(ticket, Ok(Response::SetTools(Done {})), cx);
        }
        for server in std::mem::take(&mut self.servers.listed) {
            self.call(&mcp::tools_changed(&server), Then::Nothing, cx);
        }
        if all != self.servers.registered {
            self.call(&mcp::set_servers(all.iter()), Then::Nothing, cx);
        }
        (self.servers.registered, self.servers.relisting) = (all, Some(ticket));
        self.timers.start(Timer::Relisting, cx.now, RELISTING_TIMEOUT);
    }

    /// One more round trip gives the CLI the time to take the lists in.
    pub(super) fn finish_relisting(&mut self, cx: &mut Context) {
        self.timers.stop(Timer::Relisting);
        if let Some(ticket) = self.servers.relisting.take() {
            self.call(&control::Request::McpStatus, Then::Host(ticket, Reply::ToolsChanged), cx);
        }
    }
}

/// The line for the CLI, or what is wrong with the host's result.
pub fn tool_result(request_id: &str, rpc_id: &Value, result: &str) -> Result<Vec<u8>, String> {
    let result: ToolResult = params::read_result(result)?;
    let content = match result.content {
        None => Vec::new(),
        Some(ToolOutput::Text(text)) => vec![Content::Text { text }],
        Some(ToolOutput::Blocks(blocks)) => blocks.into_iter().map(content).collect::<Result<_, _>>()?,
    };
    Ok(mcp::answer(request_id, &mcp::call_result(rpc_id, content, result.is_error == Some(true))))
}

/// Unknown members are ignored, but a result with nothing else was meant for the model.
pub fn lacks_content(result: &str) -> bool {
    Fields::parse(result).is_ok_and(|fields| {
        !fields.has("content") && fields.iter().any(|(name, _)| !matches!(name, "content" | "is_error" | "isError"))
    })
}

fn content(block: OutputBlock) -> Result<Content, &'static str> {
    match block {
        OutputBlock::Text { text } => Ok(Content::Text { text }),
        OutputBlock::Image { source: Some(source), .. } => {
            Ok(Content::Image { data: source.data, mime_type: source.media_type })
        }
        OutputBlock::Image { data: Some(data), mime_type: Some(mime_type), .. } => {
            Ok(Content::Image { data, mime_type })
        }
        OutputBlock::Image { .. } => Err("content: an image needs a `source`, or `data` and `mimeType`"),
    }
}
