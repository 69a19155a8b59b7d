//! The timeline: all that a screen shows of a session, as items that a host keeps in a map.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::changes::FileChange;
use super::content::Block;
use super::state::{OpenRequest, Task};
use super::stored::{PromptOrigin, page_params};
use super::turn::{TurnError, TurnStatus, Usage};
use crate::json::Raw;

page_params! {
    /// Asks for one page of a session's timeline.
    TimelineParams,
    /// The most items on the page. A subagent's items come with their call and don't count. Default 100.
    limit {
        /// Send `item.updated`, `item.delta` and `item.removed` from this page on, until `timeline.unfollow`.
        pub follow: Option<bool>,
        /// With `follow`: leave out the events that the items repeat, which are `message.*`, `thinking.*`, `tool.*` and
        /// `shell.output`.
        pub only: Option<bool>,
    }
}

/// The newest items before the cursor.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct TimelinePage {
    /// The id that the session's events carry.
    pub session_id: Uuid,
    /// Sorted by `order`.
    pub items: Vec<Item>,
    /// Leads to older items. Absent on the oldest page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// One thing on a screen. Skip those with a `role` that you don't know.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Item {
    /// Unique in the session.
    pub id: String,
    /// Sort by this. It is below 2^53, and it can change, as when a queued prompt starts.
    pub order: u64,
    /// RFC 3339.
    pub timestamp: String,
    pub role: ItemRole,
    pub status: ItemStatus,
    /// The words of a prompt, a reply or a thought. For a call it is the output so far, or the last 64 KiB of that.
    pub text: String,
    /// The turn that it belongs to. For a prompt, the id that `input.submit` returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<String>,
    /// For a subagent's item, the `tool_id` of the call that launched the subagent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_tool_id: Option<String>,
    /// Who sent a prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<PromptOrigin>,
    /// All blocks of a prompt that has any besides text, or what the model got as a call's result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Vec<Block>>,
    /// What a `system` item is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subtype: Option<ItemSubtype>,
    /// The id of a call, as requests and tasks name it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    /// A call's input. It is absent while the model still writes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub input: Option<Raw>,
    /// The `permission.request` that a `waiting` call waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval: Option<OpenRequest>,
    /// The task that a call launched, while that runs. The call is `running` until the task ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// As in `tool.completed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub is_error: Option<bool>,
    /// As in `tool.completed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denied: Option<bool>,
    /// A unified diff, for edits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// As in `tool.completed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Raw>,
    /// As in `tool.completed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_truncated: Option<bool>,
    /// As in `tool.completed`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated: Option<bool>,
    /// How a turn ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<TurnStatus>,
    /// Why a turn failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<TurnError>,
    /// What a turn cost. A turn that ran outside a sidecar has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The CLI has no price for a model that was used, so it took that of another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_guessed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// How long a turn ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// As in `turn.completed`, with what the turn's background work has changed since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<FileChange>>,
    /// For a turn that background work started: the turn that launched that work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caused_by: Option<Uuid>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ItemRole {
    /// A prompt, a steer or a slash command.
    User,
    /// One block of a reply.
    #[default]
    Assistant,
    /// One block of thinking.
    Thinking,
    /// A tool call.
    Tool,
    /// A marker, or the output of a slash command.
    System,
    /// The end of a turn.
    Turn,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ItemStatus {
    /// A prompt that has not started.
    Queued,
    Running,
    /// A call that waits for its `approval`.
    Waiting,
    #[default]
    Completed,
    Failed,
    /// The host, a hook or a rule refused the call.
    Denied,
    /// It was stopped, or its process ended first.
    Interrupted,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ItemSubtype {
    /// The conversation was summarized here. The text is the summary.
    Compaction,
    /// `/clear` emptied the model's context here.
    Clear,
    /// The output of a slash command.
    Command,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ItemUpdated {
    /// The session that it belongs to.
    pub session_id: Uuid,
    pub item: Box<Item>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ItemDelta {
    /// The session that it belongs to.
    pub session_id: Uuid,
    /// The item's id.
    pub id: String,
    /// What to append to its `text`.
    pub text: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ItemRemoved {
    /// The session that it belongs to.
    pub session_id: Uuid,
    /// The item's id.
    pub id: String,
}
