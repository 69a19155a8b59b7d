//! The `assistant` and `user` frames: the conversation as it really is.

use std::borrow::Cow;

use jiff::Timestamp;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::requests::ToolUse;
use super::result::ApiError;
use super::spend::Spend;
use super::stream::BlockKind;
use crate::claude::link::conversation::without_peer_notice;
use crate::json::{self, Fields};

/// Who made a tool call.
#[derive(Clone, PartialEq, Eq)]
pub enum CallMaker {
    Main,
    /// A subagent or a workflow's agent, by its id.
    Named(String),
    /// The frame doesn't say.
    Unknown,
}

impl CallMaker {
    pub fn named(agent_id: Option<String>) -> Self {
        agent_id.map_or(Self::Main, Self::Named)
    }

    /// An older CLI marks a subagent's message by its parent alone.
    fn of_message(line: &Fields) -> Self {
        if line.has("parent_tool_use_id") {
            line.get("agent_id").map_or(Self::Unknown, Self::Named)
        } else {
            Self::Main
        }
    }

    pub fn id(&self) -> Option<&str> {
        if let Self::Named(id) = self { Some(id) } else { None }
    }

    pub fn may_be(&self, other: &Self) -> bool {
        self == other || *self == Self::Unknown || *other == Self::Unknown
    }
}

pub struct Assistant<'a> {
    pub uuid: String,
    pub message_id: String,
    /// For a subagent, the call that launched it.
    pub parent_tool_id: Option<String>,
    pub agent: CallMaker,
    /// When the CLI wrote it, by its own clock.
    pub time: Option<Timestamp>,
    pub blocks: Vec<ContentBlock<'a>>,
    /// Written by the CLI, not the model: a command's output.
    pub synthetic: bool,
    pub api_error: Option<ApiError>,
    /// When the usage limit resets that caused the error. The CLI raises no event for a time that it takes for past.
    pub limit_resets_at: Option<Timestamp>,
    /// As at the reply's start, if it streams.
    pub usage: Spend,
    /// Only a reply that did not stream has it here.
    pub stop_reason: Option<String>,
    /// The output of a command that failed.
    pub command_error: Option<String>,
    /// The uuids of earlier frames that the CLI takes back.
    pub retracts: Vec<String>,
}

pub enum ContentBlock<'a> {
    Prose { kind: BlockKind, text: Cow<'a, str> },
    ToolUse(ToolUse<'a>),
    Other,
}

pub struct User<'a> {
    pub parent_tool_id: Option<String>,
    pub agent: CallMaker,
    /// The input that this frame echoes, now that the CLI took it in.
    pub echo: Option<Uuid>,
    pub peer_text: Option<String>,
    /// The content of a message that the CLI made up. Just behind a compaction, that is its summary.
    pub summary: Option<&'a RawValue>,
    pub results: Vec<ToolResult<'a>>,
    /// For each image of the echoed input that the CLI left out, why.
    pub dropped_images: Vec<String>,
    /// The uuids of earlier frames that the CLI takes back.
    pub retracts: Vec<String>,
}

pub struct ToolResult<'a> {
    pub tool_id: String,
    pub content: Option<&'a RawValue>,
    pub is_error: bool,
    pub denied: bool,
    /// What the tool itself returned; an edit's patch is in here.
    pub details: Option<&'a RawValue>,
}

impl<'a> Assistant<'a> {
    pub fn read(line: &Fields<'a>) -> Self {
        let message = line.object("message");
        let blocks = match message.text("content") {
            Some(text) => vec![ContentBlock::Prose { kind: BlockKind::Text, text }],
            None => message
                .objects("content")
                .iter()
                .map(|block| read_block(block).unwrap_or(ContentBlock::Other))
                .collect(),
        };
        let is_error = line.flag("is_api_error_message") || line.text("error").is_some();
        Self {
            uuid: line.string("uuid"),
            message_id: message.string("id"),
            parent_tool_id: line.get("parent_tool_use_id"),
            agent: CallMaker::of_message(line),
            time: line.text("timestamp").and_then(|time| time.parse().ok()),
            synthetic: message.is("model", "<synthetic>"),
            limit_resets_at: super::quota::blocks_until(&line.object("api_error_params").object("rate_limit_info")),
            api_error: is_error.then(|| ApiError::of_reply(line, &message, text_of(&message))),
            usage: Spend::of_usage(&message.object("usage")),
            stop_reason: message.get("stop_reason"),
            command_error: line.object("local_command_outcome").is("kind", "failed").then(|| text_of(&message)),
            retracts: line.get("supersedes").unwrap_or_default(),
            blocks,
        }
    }
}

fn read_block<'a>(block: &Fields<'a>) -> Option<ContentBlock<'a>> {
    Some(match &*block.text("type")? {
        "text" => ContentBlock::Prose { kind: BlockKind::Text, text: block.text("text")? },
        "thinking" => ContentBlock::Prose { kind: BlockKind::Thinking, text: block.text("thinking")? },
        "tool_use" => ContentBlock::ToolUse(ToolUse {
            id: block.get("id")?,
            name: block.string("name"),
            input: block.raw_object("input").unwrap_or_else(|| json::empty_object()),
        }),
        _ => return None,
    })
}

impl<'a> User<'a> {
    pub fn read(line: &Fields<'a>) -> Self {
        let message = line.object("message");
        let origin = line.object("origin");
        let notes = line.objects("tool_result_meta");
        let was_denied = |tool_id: &str| {
            notes
                .iter()
                .any(|note| note.is("id", tool_id) && note.object("permission_decision").is("decision", "reject"))
        };
        let read_result = |block: &Fields<'a>| {
            let tool_id: String = block.get("tool_use_id")?;
            Some(ToolResult {
                content: block.raw("content"),
                is_error: block.flag("is_error"),
                denied: was_denied(&tool_id),
                details: line.raw_object("tool_use_result"),
                tool_id,
            })
        };
        let (blocks, is_echo) = (message.objects("content"), line.flag("isReplay"));
        Self {
            parent_tool_id: line.get("parent_tool_use_id"),
            agent: CallMaker::of_message(line),
            echo: line.get("uuid").filter(|_| is_echo),
            dropped_images: blocks.iter().filter(|_| is_echo).filter_map(why_image_was_dropped).collect(),
            retracts: line.get("retracted_message_uuids").unwrap_or_default(),
            peer_text: origin.is("kind", "peer").then(|| peer_text(&origin, &message)),
            summary: message
                .raw("content")
                .filter(|_| line.flag("isSynthetic") && !is_echo && !line.has("parent_tool_use_id")),
            results: blocks.iter().filter_map(read_result).collect(),
        }
    }
}

/// The CLI puts a note for the model in the place of an image that it can't read.
fn why_image_was_dropped(block: &Fields) -> Option<String> {
    let note = block.text("text")?;
    Some(note.strip_prefix("[Image could not be processed")?.strip_suffix(']')?.trim_start_matches([':', ' ']).into())
}

/// Where the CLI merged a peer's messages, all but the last had a line of their own.
fn peer_text(origin: &Fields, message: &Fields) -> String {
    let body = origin.objects("members").last().unwrap_or(origin).get("body");
    body.unwrap_or_else(|| without_peer_notice(text_of(message)))
}

fn text_of(message: &Fields) -> String {
    message.get("content").unwrap_or_else(|| {
        message.objects("content").iter().filter_map(|block| block.text("text")).collect::<Vec<_>>().join("\n")
    })
}
