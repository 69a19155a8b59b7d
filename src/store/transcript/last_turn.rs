//! How a stored conversation's last turn ended, which decides whether a resume can go on with it.

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::boundary::Boundary;
use super::branch::{Branch, Segment, Thread, TranscriptView};
use super::lines::{LineReader, Span};
use super::messages;
use super::record::{Record, RecordKind};
use crate::claude::link::conversation::STRUCTURED_OUTPUT_TOOL;
use crate::json::{self, Raw};
use crate::store::error::StoreError;
use crate::wire::stored::{HistoryBody, SystemSubtype};

/// The attachment with which the CLI notes a deferred call.
pub const DEFERRAL: &str = "hook_deferred_tool";

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LastTurn {
    /// It completed, failed or was interrupted, or there is none.
    #[default]
    Ended,
    /// Its CLI ended first.
    Cut,
    Deferred(StoredCall),
}

/// A tool call as the CLI names it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct StoredCall {
    pub id: String,
    pub reply_id: String,
    /// Its id in history.
    #[serde(default)]
    pub message_id: Option<String>,
    pub name: String,
    pub input: Raw,
    /// A CLI began to run it, and was killed before it stored a result.
    #[serde(default)]
    pub had_started: bool,
}

pub fn read(view: &TranscriptView) -> Result<LastTurn, StoreError> {
    let never = CancellationToken::new();
    let mut lines = LineReader::open(&view.path)?;
    let mut branch = Branch::new(&mut lines, Thread::Main, view.from.clone(), &never);
    // A local command is a turn that has ended, but a call that was deferred before it stays deferred.
    let mut end_of_commands = None;
    loop {
        let end = end_of_commands.unwrap_or(branch.position().end);
        let verdict = match branch.next_segment()? {
            None => TurnClue::Is(LastTurn::Ended),
            Some(Segment::Compact { summary, .. }) => match Boundary::before(branch.lines, summary.start)? {
                // The summary has replaced any call that was deferred.
                Some(Boundary { keeps_messages: false, .. }) => TurnClue::Is(LastTurn::Ended),
                _ => TurnClue::Command,
            },
            Some(Segment::Single(span)) => {
                Record::parse(branch.lines.read(&span)?).as_ref().map_or(TurnClue::Nothing, after_message)
            }
            Some(Segment::Reply { blocks, .. }) => match blocks.last() {
                Some(last) => after_reply(branch.lines, last, end)?.map_or(TurnClue::Nothing, TurnClue::Is),
                None => TurnClue::Nothing,
            },
        };
        match verdict {
            TurnClue::Is(LastTurn::Cut) if end_of_commands.is_some() => return Ok(LastTurn::Ended),
            TurnClue::Is(last_turn) => return Ok(last_turn),
            TurnClue::Command => end_of_commands = Some(end),
            TurnClue::Nothing => {}
        }
    }
}

/// What one message says about the last turn.
enum TurnClue {
    Is(LastTurn),
    /// It is a local command, or that command's output.
    Command,
    Nothing,
}

fn after_message(record: &Record) -> TurnClue {
    let is_cut = match messages::single(record).map(|message| message.body) {
        Some(HistoryBody::System { subtype: SystemSubtype::Interrupted, .. }) => record.is_cut_by_shutdown(),
        // The CLI compacts by itself only on the way to a reply.
        Some(HistoryBody::System { subtype: SystemSubtype::Compaction, .. }) => true,
        Some(HistoryBody::User { text, .. }) if record.fields.has("promptSource") || !text.starts_with(['/', '!']) => {
            true
        }
        Some(HistoryBody::User { .. } | HistoryBody::System { subtype: SystemSubtype::Command, .. }) => {
            return TurnClue::Command;
        }
        Some(_) => false,
        // A prompt that nobody typed, such as an earlier continuation.
        None if record.kind == RecordKind::User => true,
        None => return TurnClue::Nothing,
    };
    TurnClue::Is(if is_cut { LastTurn::Cut } else { LastTurn::Ended })
}

/// `last` is the reply's last block, and what follows it up to `end` holds no message.
fn after_reply(lines: &mut LineReader, last: &Span, end: u64) -> Result<Option<LastTurn>, StoreError> {
    let Some(record) = Record::parse(lines.read(last)?) else { return Ok(None) };
    if record.is_synthetic() {
        // Any other made-up reply is filler, which a resume puts behind a cut turn.
        return Ok(record.fields.flag("isApiErrorMessage").then_some(LastTurn::Ended));
    }
    let (reply_id, blocks) = (record.reply_id().unwrap_or_default(), record.blocks());
    let call = blocks.iter().rfind(|block| block.is("type", "tool_use"));
    let gives_output = call.is_some_and(|call| call.is("name", STRUCTURED_OUTPUT_TOOL));
    let goes_on = call.is_some() || record.message.text("stop_reason").is_none_or(|reason| reason == "tool_use");
    if !goes_on {
        return Ok(Some(LastTurn::Ended));
    }
    let message_id = messages::of_reply(&record, Thread::Main, &mut 0).pop().map(|message| message.id);
    let (mut verdict, mut start) = (LastTurn::Cut, last.end + 1);
    while start < end
        && let Some(span) = lines.at(start)?
    {
        start = span.end + 1;
        let Some(record) = Record::parse(lines.read(&span)?) else { continue };
        if record.is_sidechain() {
            // A fork gives up its source's call with a result outside the conversation.
            let answers = |id: &str| record.blocks().iter().any(|block| block.is("tool_use_id", id));
            if matches!(&verdict, LastTurn::Deferred(call) if answers(&call.id)) {
                verdict = LastTurn::Ended;
            }
            continue;
        }
        let note = &record.attachment;
        match note.text("type").as_deref() {
            Some(DEFERRAL) => {
                verdict = LastTurn::Deferred(StoredCall {
                    id: note.string("toolUseID"),
                    reply_id: reply_id.clone(),
                    message_id: message_id.clone(),
                    name: note.string("toolName"),
                    input: note.raw_object("toolInput").unwrap_or(json::empty_object()).to_owned(),
                    had_started: matches!(&verdict, LastTurn::Deferred(call) if call.had_started),
                });
            }
            Some("max_turns_reached" | "hook_stopped_continuation") => verdict = LastTurn::Ended,
            _ => {}
        }
        if let LastTurn::Deferred(call) = &mut verdict {
            call.had_started |= record.fields.is("type", "call-started") && record.fields.is("toolUseId", &call.id);
        }
        for result in record.blocks().iter().filter(|block| block.is("type", "tool_result")) {
            match &verdict {
                LastTurn::Deferred(call) if result.is("tool_use_id", &call.id) => verdict = LastTurn::Cut,
                LastTurn::Cut if gives_output && !result.flag("is_error") => verdict = LastTurn::Ended,
                _ => {}
            }
        }
    }
    Ok(Some(verdict))
}
