//! The model's reply as it streams: a preview, since the CLI may give it up.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::spend::Spend;
use crate::json::{Fields, Text};

pub enum StreamEvent<'a> {
    MessageStart {
        id: String,
    },
    BlockStart {
        index: usize,
        tool: Option<(String, String)>,
    },
    Delta {
        index: usize,
        kind: BlockKind,
        text: Cow<'a, str>,
    },
    /// The model said all that it had to say in this message.
    MessageFinished {
        stop_reason: String,
        /// The final figures. The API may leave out those that have not changed since the message's start.
        usage: Spend,
    },
    Abandoned {
        from_index: usize,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BlockKind {
    Text,
    Thinking,
    ToolInput,
}

pub fn waits_for_tools(stop_reason: &str) -> bool {
    stop_reason == "tool_use"
}

/// Whether a reply with this stop reason ran out of room, so that the CLI asks the model to go on where it broke off.
pub fn was_cut_off(stop_reason: &str) -> bool {
    matches!(stop_reason, "max_tokens" | "model_context_window_exceeded")
}

#[derive(Deserialize)]
pub(super) struct RawEvent<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    index: Option<usize>,
    #[serde(borrow)]
    delta: Option<RawDelta<'a>>,
    message: Option<&'a RawValue>,
    content_block: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct RawDelta<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    #[serde(borrow)]
    thinking: Option<Text<'a>>,
    #[serde(borrow)]
    partial_json: Option<Text<'a>>,
    stop_reason: Option<&'a RawValue>,
}

impl<'a> StreamEvent<'a> {
    pub(super) fn read(event: RawEvent<'a>, abandoned: Option<&RawValue>) -> Option<Self> {
        if let Some(abandoned) = abandoned {
            return Some(Self::Abandoned { from_index: Fields::of(abandoned).get("from_block_index").unwrap_or(0) });
        }
        let index = event.index.unwrap_or(0);
        Some(match &*event.kind {
            "content_block_delta" => {
                let (kind, Text(text)) = match event.delta? {
                    RawDelta { text: Some(text), .. } => (BlockKind::Text, text),
                    RawDelta { thinking: Some(text), .. } => (BlockKind::Thinking, text),
                    delta => (BlockKind::ToolInput, delta.partial_json?),
                };
                Self::Delta { index, kind, text }
            }
            "content_block_start" => {
                let block = Fields::of(event.content_block?);
                let tool = block.get("id").zip(block.get("name")).filter(|_| block.is("type", "tool_use"));
                Self::BlockStart { index, tool }
            }
            "message_start" => Self::MessageStart { id: Fields::of(event.message?).get("id")? },
            "message_delta" => Self::MessageFinished {
                stop_reason: serde_json::from_str(event.delta?.stop_reason?.get()).unwrap_or_default(),
                usage: Spend::of_usage(&event.usage.map(Fields::of).unwrap_or_default()),
            },
            _ => return None,
        })
    }
}
