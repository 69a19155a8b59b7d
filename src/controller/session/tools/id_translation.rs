//! Gives each call in a frame the id that the host knows it by. No other code sees the CLI's own ids.

use serde_json::json;

use crate::claude::link::frames::{CallMaker, CliRequest, ContentBlock, Frame, News, StreamEvent, System, TaskNews};
use crate::claude::link::mcp;
use crate::claude::tools::tool_id;
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::wire::events::NoticeCode;

const REPEATED: &str = "the model's server gave a call the id of an earlier one. The call runs, but the model may not be \
    shown its result; use a server or gateway that gives each call an id of its own";

pub fn translate(parts: &mut Parts, frame: &mut Frame, cx: &mut Context) {
    match frame {
        Frame::Stream { event: StreamEvent::MessageStart { id, .. }, .. } => parts.tools.ids.note_reply_start(id),
        Frame::Stream { message_id, event: StreamEvent::BlockStart { tool: Some((id, name)), .. } } => {
            *id = parts.tools.ids.made(id, name, &CallMaker::Main, message_id.as_deref());
        }
        Frame::Assistant(assistant) if !parts.cli.observed.has_seen_assistant(&assistant.uuid) => {
            translate_parent(parts, &mut assistant.parent_tool_id, &assistant.agent);
            for block in &mut assistant.blocks {
                if let ContentBlock::ToolUse(call) = block {
                    call.id = parts.tools.ids.made(&call.id, &call.name, &assistant.agent, Some(&assistant.message_id));
                }
            }
        }
        Frame::User(user) => {
            translate_parent(parts, &mut user.parent_tool_id, &user.agent);
            for result in &mut user.results {
                result.tool_id = parts.tools.ids.answered(&result.tool_id, &user.agent);
            }
        }
        Frame::System(System::Task(TaskNews::Started(start))) => {
            if let Some(id) = &mut start.tool_id {
                translate_id(parts, id, &start.launched_by);
            }
        }
        Frame::System(System::News(News::PermissionDenied { tool_id, agent_id, .. })) => {
            translate_id(parts, tool_id, &CallMaker::named(agent_id.clone()));
        }
        Frame::Result(result) => {
            if let Some(call) = &mut result.deferred {
                translate_id(parts, &mut call.id, &CallMaker::Main);
            }
        }
        Frame::Request { request, .. } => translate_request(parts, request),
        _ => {}
    }
    if let Some(tool_id) = parts.tools.ids.take_repeated() {
        parts.notice(NoticeCode::CallIdRepeated, REPEATED, Some(json!({ "tool_id": tool_id })), cx);
    }
}

pub fn translate_request(parts: &mut Parts, request: &mut CliRequest) {
    match request {
        CliRequest::Permission(ask) => translate_id(parts, &mut ask.tool.id, &CallMaker::named(ask.agent_id.clone())),
        CliRequest::Hook(callback) => {
            if let Some(call) = &mut callback.tool {
                translate_id(parts, &mut call.id, &CallMaker::named(callback.agent_id.clone()));
            }
        }
        CliRequest::Mcp { message: mcp::McpMessage::Call { tool_id, .. }, .. } => {
            translate_id(parts, tool_id, &CallMaker::Unknown);
        }
        _ => {}
    }
}

fn translate_id(parts: &mut Parts, id: &mut String, agent: &CallMaker) {
    if !id.is_empty() {
        *id = parts.tools.ids.meant(id, agent);
    }
}

fn translate_parent(parts: &Parts, parent: &mut Option<String>, agent: &CallMaker) {
    let Some(cli_id) = parent else { return };
    let of_task = agent.id().and_then(|agent_id| parts.tasks.tracked.tool_id_of(agent_id));
    let of_task = of_task.filter(|host_id| tool_id::split(host_id).0 == cli_id);
    *cli_id = of_task.map_or_else(|| parts.tools.ids.launcher(cli_id), str::to_owned);
}
