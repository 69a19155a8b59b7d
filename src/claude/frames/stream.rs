//! The model's reply as it streams: a preview, since the CLI may give it up.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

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
    MessageFinished,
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

#[derive(Deserialize)]
pub(super) struct RawEvent<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    index: Option<usize>,
    #[serde(borrow)]
    delta: Option<RawDelta<'a>>,
    message: Option<&'a RawValue>,
    content_block: Option<&'a RawValue>,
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
            "message_delta" if event.delta?.stop_reason.is_some() => Self::MessageFinished,
            _ => return None,
        })
    }
}
