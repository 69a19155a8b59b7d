//! Turns records into the messages that the user saw.

use std::io;
use std::path::Path;

use super::branch::{ResultRecord, Segment, Thread};
use super::lines::LineReader;
use super::prompt;
use super::record::{Record, RecordKind};
use crate::claude::link::conversation::{STRUCTURED_OUTPUT_TOOL, block_id};
use crate::claude::tools::names::declared_tool_name;
use crate::claude::tools::tool_id;
use crate::claude::tools::tool_outcome::{StoredResult, ToolOutcome};
use crate::json::{self, Fields};
use crate::store::record::layouts::Layouts;
use crate::wire::stored::{HistoryBody, HistoryMessage, SystemSubtype};

/// A segment's messages, oldest first. Tool calls come without their results, which can be large: see `add_result`.
pub fn of_segment(lines: &mut LineReader, segment: &Segment, thread: Thread) -> io::Result<Vec<HistoryMessage>> {
    let mut messages = Vec::new();
    match segment {
        Segment::Single(span) => messages.extend(Record::parse(lines.read(span)?).as_ref().and_then(single)),
        Segment::Compact { command, summary } => {
            for span in [command, summary] {
                messages.extend(Record::parse(lines.read(span)?).as_ref().and_then(single));
            }
        }
        Segment::Reply { blocks, .. } => {
            let mut index = 0;
            for span in blocks {
                if let Some(record) = Record::parse(lines.read(span)?) {
                    messages.extend(of_reply(&record, thread, &mut index));
                }
            }
        }
    }
    Ok(messages)
}

/// The messages in one record of a reply. `index` counts the blocks of the whole reply.
pub fn of_reply(record: &Record, thread: Thread, index: &mut usize) -> Vec<HistoryMessage> {
    *index = record.fields.get::<u32>("apiBlockIndex").map_or(*index, |written| written as usize);
    let bodies = match record.message.get::<String>("content") {
        Some(text) => vec![text_block(record, text)],
        None => record.blocks().iter().map(|block| reply_block(record, block)).collect(),
    };
    let mut messages = Vec::new();
    for (nth, body) in bodies.into_iter().enumerate() {
        messages.extend(body.and_then(|body| stamped(record, id_of_block(record, thread, *index, nth), body)));
        *index += 1;
    }
    messages
}

/// The result of the call `tool_id`, which has none if `results` lack it.
pub fn result_of(
    lines: &mut LineReader,
    tool_id: &str,
    results: &[ResultRecord],
    layouts: &Layouts,
) -> io::Result<Option<StoredResult>> {
    let is_wanted = |cli_id: &str| cli_id == tool_id || cli_id == tool_id::split(tool_id).0;
    let Some(stored) = results.iter().find(|stored| is_wanted(&stored.cli_id)) else { return Ok(None) };
    Ok(Record::parse(lines.read(&stored.span)?).and_then(|record| {
        let block = record.blocks().into_iter().find(|block| block.is("tool_use_id", &stored.cli_id))?;
        let is_error = block.flag("is_error");
        let layout_of = |path: &str| layouts.of(&stored.cli_id, Path::new(path));
        let outcome =
            ToolOutcome::read(block.raw("content"), record.fields.raw_object("toolUseResult"), is_error, layout_of);
        Some(StoredResult { outcome, is_error, denied: (is_error && record.is_denial()).then_some(true) })
    }))
}

pub fn add_result(
    lines: &mut LineReader,
    message: &mut HistoryMessage,
    results: &[ResultRecord],
    layouts: &Layouts,
) -> io::Result<()> {
    if let HistoryBody::Tool { tool_id, content, is_error, denied, patch, result, result_truncated, truncated, .. } =
        &mut message.body
        && let Some(stored) = result_of(lines, tool_id, results, layouts)?
    {
        let outcome = stored.outcome;
        (*content, *is_error, *denied) = (Some(outcome.content), Some(stored.is_error), stored.denied);
        (*patch, *result) = (outcome.patch, outcome.result);
        (*result_truncated, *truncated) = (outcome.result_truncated, outcome.truncated);
    }
    Ok(())
}
/// The message in a record that is no part of a reply.
pub fn single(record: &Record) -> Option<HistoryMessage> {
    // The CLI stores a change of model as if it had been typed as a command.
    let uuid = record.chain_uuid().filter(|_| record.may_be_shown() && !record.fields.flag("noCommandRan"))?;
    let body = match record.kind {
        RecordKind::User => prompt::from_user(record, uuid)?,
        RecordKind::Attachment => prompt::from_attachment(record, uuid)?,
        _ => prompt::from_slash_command(&record.fields.text("content")?, uuid)?,
    };
    stamped(record, uuid.into(), body)
}

fn stamped(record: &Record, id: String, body: HistoryBody) -> Option<HistoryMessage> {
    let is_empty = match &body {
        HistoryBody::Assistant { text } | HistoryBody::Thinking { text } | HistoryBody::System { text, .. } => {
            text.is_empty()
        }
        HistoryBody::User { .. } | HistoryBody::Tool { .. } | HistoryBody::Unknown => false,
    };
    let timestamp = format!("{:.3}", record.timestamp().unwrap_or_default());
    (!is_empty && !record.fields.has("teamName")).then_some(HistoryMessage { id, timestamp, body })
}

/// `index` counts the blocks of the reply, `nth` those of the record.
fn id_of_block(record: &Record, thread: Thread, index: usize, nth: usize) -> String {
    let uuid = record.uuid.as_deref().unwrap_or_default();
    match record.reply_id() {
        Some(reply_id) if thread == Thread::Main => block_id(&reply_id, index),
        _ if nth == 0 => uuid.into(),
        _ => block_id(uuid, nth),
    }
}

fn text_block(record: &Record, text: String) -> Option<HistoryBody> {
    if record.fields.flag("isApiErrorMessage") {
        return Some(HistoryBody::System { subtype: SystemSubtype::Error, text });
    }
    // The CLI makes up filler such as "No response requested.", which keeps the roles alternating for the model.
    (!record.is_synthetic()).then_some(HistoryBody::Assistant { text })
}

fn reply_block(record: &Record, block: &Fields) -> Option<HistoryBody> {
    match &*block.text("type")? {
        "text" => text_block(record, block.get("text")?),
        _ if record.is_synthetic() => None,
        "thinking" => Some(HistoryBody::Thinking { text: block.get("thinking")? }),
        "tool_use" if !block.is("name", STRUCTURED_OUTPUT_TOOL) => Some(HistoryBody::Tool {
            tool_id: tool_id::for_host(&block.text("id")?, &record.reply_id().unwrap_or_default()),
            tool_name: declared_tool_name(&block.string("name")).into(),
            input: block.raw_object("input").unwrap_or_else(|| json::empty_object()).to_owned(),
            content: None,
            is_error: None,
            denied: None,
            patch: None,
            result: None,
            result_truncated: None,
            truncated: None,
        }),
        _ => None,
    }
}
