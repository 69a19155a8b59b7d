//! Turns records into the messages that the user saw.

use std::io;

use serde_json::value::RawValue;

use super::branch::{Step, Thread};
use super::lines::{Lines, Span};
use super::record::{self, Kind, Origin, Part, Record};
use crate::claude::conversation::{STRUCTURED_OUTPUT_TOOL, block_id, declared_tool_name, without_peer_notice};
use crate::claude::tool_content::ToolContent;
use crate::json;
use crate::wire::content::Block;
use crate::wire::stored::{HistoryBody, HistoryMessage, PromptOrigin, SystemSubtype};

/// A step's messages, oldest first. Tool calls come without their results, which can be large: see `add_result`.
pub fn of_step(lines: &mut Lines, step: &Step, thread: Thread) -> io::Result<Vec<HistoryMessage>> {
    let (mut messages, mut index) = (Vec::new(), 0);
    match step {
        Step::Single(span) => messages.extend(Record::parse(lines.read(span)?).as_ref().and_then(single)),
        Step::Compact { command, summary } => {
            for span in [command, summary] {
                messages.extend(Record::parse(lines.read(span)?).as_ref().and_then(single));
            }
        }
        Step::Reply { blocks, .. } => {
            for span in blocks {
                let Some(record) = Record::parse(lines.read(span)?) else { continue };
                index = record.api_block_index.unwrap_or(index);
                for (nth, part) in reply_parts(&record).into_iter().enumerate() {
                    messages.extend(reply_block(&record, part, id_of_block(&record, thread, index, nth)));
                    index += 1;
                }
            }
        }
    }
    Ok(messages)
}

pub fn add_result(lines: &mut Lines, message: &mut HistoryMessage, results: &[(String, Span)]) -> io::Result<()> {
    if let HistoryBody::Tool { tool_id, content, is_error, truncated, .. } = &mut message.body
        && let Some((_, span)) = results.iter().find(|(id, _)| id == tool_id)
        && let Some(record) = Record::parse(lines.read(span)?)
        && let Some(result) = record.parts().iter().find(|part| part.tool_use_id.as_ref() == Some(tool_id))
    {
        let read = ToolContent::read(result.content);
        (*content, *is_error, *truncated) = (Some(read.blocks), Some(result.is_error), read.truncated.then_some(true));
    }
    Ok(())
}

/// The message in a record that is no part of a reply.
pub fn single(record: &Record) -> Option<HistoryMessage> {
    let uuid = record.link().filter(|_| record.may_be_shown())?;
    let body = match record.kind {
        Kind::User => from_user(record, uuid)?,
        Kind::Attachment => joined_prompt(record, uuid)?,
        _ => from_command(&record::string(record.content?)?, uuid)?,
    };
    stamped(record, uuid.into(), body)
}

fn stamped(record: &Record, id: String, body: HistoryBody) -> Option<HistoryMessage> {
    let is_empty = match &body {
        HistoryBody::Assistant { text } | HistoryBody::Thinking { text } | HistoryBody::System { text, .. } => {
            text.is_empty()
        }
        HistoryBody::User { .. } | HistoryBody::Tool { .. } => false,
    };
    let timestamp = record.timestamp.as_deref().unwrap_or("1970-01-01T00:00:00Z").into();
    (!is_empty && record.team_name.is_none()).then_some(HistoryMessage { id, timestamp, body })
}

fn reply_parts<'a>(record: &Record<'a>) -> Vec<Part<'a>> {
    match record.message_content().and_then(record::string) {
        Some(text) => vec![Part { kind: "text".into(), text: Some(text), ..Part::default() }],
        None => record.parts(),
    }
}

/// `index` counts the blocks of the reply, `nth` those of the record.
fn id_of_block(record: &Record, thread: Thread, index: usize, nth: usize) -> String {
    let uuid = record.uuid.as_deref().unwrap_or_default();
    match record.message.as_ref().and_then(|message| message.id.as_deref()) {
        Some(message_id) if thread == Thread::Main => block_id(message_id, index),
        _ if nth == 0 => uuid.into(),
        _ => block_id(uuid, nth),
    }
}

fn reply_block(record: &Record, part: Part, id: String) -> Option<HistoryMessage> {
    let body = match part.kind.as_str() {
        _ if record.is_api_error_message => HistoryBody::System { subtype: SystemSubtype::Error, text: part.text? },
        // Filler such as "No response requested.", which keeps the roles alternating for the model.
        _ if record.is_synthetic() => return None,
        "text" => HistoryBody::Assistant { text: part.text? },
        "thinking" => HistoryBody::Thinking { text: part.thinking? },
        "tool_use" => HistoryBody::Tool {
            tool_id: part.id?,
            tool_name: declared_tool_name(&part.name.filter(|name| name != STRUCTURED_OUTPUT_TOOL)?).into(),
            input: part.input.map_or_else(|| json::raw(&serde_json::Map::new()), RawValue::to_owned),
            content: None,
            is_error: None,
            truncated: None,
        },
        _ => return None,
    };
    stamped(record, id, body)
}

fn from_user(record: &Record, uuid: &str) -> Option<HistoryBody> {
    let (text, content) = text_and_blocks(record.message_content()?)?;
    let origin = origin_of(record.origin.as_ref());
    if record.is_compact_summary {
        return Some(HistoryBody::System { subtype: SystemSubtype::Compaction, text });
    }
    if record.is_meta && origin != PromptOrigin::Peer {
        return None;
    }
    // A user may type the CLI's own markers, and then they are just text.
    if record.prompt_source.is_none() {
        if text.starts_with("[Request interrupted by user") {
            return Some(HistoryBody::System { subtype: SystemSubtype::Interrupted, text });
        }
        if let Some(command) = from_command(&text, uuid) {
            return Some(command);
        }
    }
    // Prompts that waited together are stored as one, under the last one's uuid. The turn was the first one's.
    let turn_id = record.merged_send_uuids.iter().flatten().next().map_or(uuid, String::as_str).into();
    Some(HistoryBody::User { turn_id, text: as_sent(text, record.origin.as_ref()), content, origin })
}

/// A steer or a peer's message that joined a running turn. A task's report that joins one was never shown.
fn joined_prompt(record: &Record, uuid: &str) -> Option<HistoryBody> {
    let joined = record.attachment.as_ref()?;
    let origin = origin_of(joined.origin.as_ref());
    let is_typed = !joined.is_meta && joined.command_mode.as_deref().is_none_or(|mode| mode == "prompt");
    if origin != PromptOrigin::Peer && !(origin == PromptOrigin::Host && is_typed) {
        return None;
    }
    let (text, content) = text_and_blocks(joined.prompt?)?;
    let turn_id = joined.source_uuid.as_deref().unwrap_or(uuid).into();
    Some(HistoryBody::User { turn_id, text: as_sent(text, joined.origin.as_ref()), content, origin })
}

/// A slash command or its output, which the CLI stores in tags.
fn from_command(text: &str, uuid: &str) -> Option<HistoryBody> {
    if text.starts_with("<local-command-std") {
        let output = ["local-command-stdout", "local-command-stderr"].into_iter().filter_map(|tag| tagged(text, tag));
        let text = output.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n");
        return Some(HistoryBody::System { subtype: SystemSubtype::Command, text });
    }
    let head = text.split_once("<command-args>").map_or(text, |(head, _)| head);
    let name = tagged(head, "command-name").filter(|_| text.starts_with("<command-"))?;
    let typed = format!("/{} {}", name.trim_start_matches('/'), tagged(text, "command-args").unwrap_or_default());
    let text = typed.trim_end().into();
    Some(HistoryBody::User { turn_id: uuid.into(), text, content: None, origin: PromptOrigin::Host })
}

fn tagged<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    Some(text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0)
}

fn text_and_blocks(content: &RawValue) -> Option<(String, Option<Vec<Block>>)> {
    if let Some(text) = record::string(content) {
        return Some((text, None));
    }
    let parts = record::parts(content);
    if parts.iter().any(|part| part.tool_use_id.is_some()) {
        return None;
    }
    let has_media = parts.iter().any(|part| part.kind != "text");
    let blocks = has_media.then(|| record::blocks(content).into_iter().map(|it| Block(it.to_owned())).collect());
    Some((parts.into_iter().filter_map(|part| part.text).collect::<Vec<_>>().join("\n"), blocks))
}

fn origin_of(origin: Option<&Origin>) -> PromptOrigin {
    match origin.and_then(|origin| origin.kind.as_deref()) {
        None | Some("human") => PromptOrigin::Host,
        Some("peer") => PromptOrigin::Peer,
        Some(_) => PromptOrigin::Background,
    }
}

/// Takes a peer's text out of the words that the CLI puts around it for the model.
fn as_sent(text: String, origin: Option<&Origin>) -> String {
    let Some(peer) = origin.filter(|_| origin_of(origin) == PromptOrigin::Peer) else { return text };
    let merged: Option<Vec<&str>> = peer.members.iter().flatten().map(|member| member.body.as_deref()).collect();
    let merged = merged.filter(|bodies| !bodies.is_empty()).map(|bodies| bodies.join("\n\n"));
    merged.or_else(|| peer.body.clone()).unwrap_or_else(|| without_peer_notice(text))
}
