//! What is written down of a live item, so that it can be made again: its place, its status, and whatever else of it the
//! transcript will lack.

use serde::{Deserialize, Serialize};

use super::output;
use crate::wire::timeline::{Item, ItemRole, ItemStatus};

/// How much of an item its mark has. The rest is in the transcript.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Holds {
    #[default]
    Place,
    Text,
    All,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ItemMark {
    pub holds: Holds,
    pub item: Item,
}

/// What changed in one step of a session.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct MarkLine {
    /// When it was written, in microseconds since 1970.
    pub at: u64,
    /// The sidecar that wrote it, and a number that this sidecar drew.
    pub pid: u32,
    pub process: u32,
    /// Names the time from the session's opening to its close. An item that is open can go on only within it.
    pub life: u64,
    /// When the oldest prompt that still waits was accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queued_since: Option<u64>,
    /// The size of the model's context window, which the CLI does not store.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_context_tokens: Option<u64>,
    /// The ids of items that earlier lines have, and that are gone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<ItemMark>,
}

impl ItemMark {
    /// `is_stored` if the transcript has the item, or is about to.
    pub fn of(item: &Item, is_stored: bool) -> Self {
        let item = Item { approval: None, task: None, ..item.clone() };
        if !is_stored || item.status == ItemStatus::Interrupted && item.role == ItemRole::Tool {
            return Self { holds: Holds::All, item };
        }
        let keeps_text = match item.role {
            ItemRole::Tool => item.text != output::text(&item),
            // The CLI stores a slash command under its main name, and not as it was typed.
            ItemRole::User => item.text.starts_with('/'),
            _ => false,
        };
        // A subagent's transcript has only what the model got of a result.
        let (patch, result) = if item.parent_tool_id.is_some() { (item.patch, item.result) } else { (None, None) };
        let (holds, text) = if keeps_text { (Holds::Text, item.text) } else { (Holds::Place, String::new()) };
        Self { holds, item: Item { text, input: None, content: None, patch, result, ..item } }
    }
}

/// What a mark and its message in the transcript have in common.
pub fn key(item: &Item) -> &str {
    match item.role {
        ItemRole::Tool => item.tool_id.as_ref(),
        ItemRole::User => item.turn_id.as_ref().filter(|_| !item.id.starts_with(JOINED_PEER)),
        _ => None,
    }
    .unwrap_or(&item.id)
}

/// How the id of a peer's message begins that joined a turn, and so has no turn of its own.
pub const JOINED_PEER: &str = "peer:";
