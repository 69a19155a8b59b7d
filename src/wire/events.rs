//! The one table of events, and their params.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::content::Block;
use super::peers::PeerReceipt;
use super::row::{Row, row};
use super::state::{State, Task};
use super::turn::{Origin, TurnCompleted, TurnError};

macro_rules! events {
    ($($(#[doc = $doc:literal])+ $name:literal $variant:ident($params:ty);)+) => {
        #[derive(Serialize)]
        #[serde(untagged)]
        pub enum Event<'a> {
            $($(#[doc = $doc])+ $variant($params),)+
        }

        #[allow(clippy::extra_unused_lifetimes, reason = "the table's types name it")]
        pub(super) fn rows<'a>() -> Vec<Row> {
            vec![$(row!($name, [$($doc)+], $params),)+]
        }

        impl Event<'_> {
            pub fn op(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                }
            }
        }
    };
}

events! {
    /// The very next frame after the response to a start or resume.
    "session.ready" SessionReady(&'a State);
    /// The status, model, permission mode, transcript, title or tasks changed.
    "session.updated" SessionUpdated(&'a State);
    /// The last frame of a session.
    "session.closed" SessionClosed(SessionClosed);
    /// A turn began. One that merged or never ran has no such event.
    "turn.started" TurnStarted(TurnStarted<'a>);
    /// More text of a block.
    "message.delta" MessageDelta(BlockText<'a>);
    /// The whole text of a block, or what arrived before an interrupt.
    "message.completed" MessageCompleted(BlockText<'a>);
    /// Drop the deltas of this text or thinking block: the CLI gave them up.
    "message.discarded" MessageDiscarded(BlockDiscarded<'a>);
    /// More of the model's thinking.
    "thinking.delta" ThinkingDelta(BlockText<'a>);
    /// A whole block of thinking.
    "thinking.completed" ThinkingCompleted(BlockText<'a>);
    /// More of a tool call's input.
    "tool.delta" ToolDelta(ToolDelta<'a>);
    /// Drop the deltas of this tool call: it will not be made.
    "tool.discarded" ToolDiscarded(ToolRef<'a>);
    /// The model called a tool. It comes before any request about the call.
    "tool.started" ToolStarted(ToolStarted<'a>);
    /// A tool call ended. There is exactly one per `tool.started`.
    "tool.completed" ToolCompleted(ToolCompleted<'a>);
    /// A subagent or a background shell began or ended.
    "task.updated" TaskUpdated(TaskUpdated<'a>);
    /// Something worth showing that needs no answer.
    "notice" Notice(Notice<'a>);
    /// Why the turn failed. Its `turn.completed` follows.
    "error" Error(Failure<'a>);
    /// The end of a turn. There is exactly one per accepted `input.submit`.
    "turn.completed" TurnCompleted(&'a TurnCompleted);
    /// The sidecar withdraws one of its requests. A late answer does nothing.
    "request.cancelled" RequestCancelled(RequestCancelled<'a>);
    /// One line of the CLI, with the `raw_events` option.
    "cli.raw" CliRaw(CliRaw<'a>);
    /// What became of a `peer.send`: at most one `written`, then exactly one final state.
    "peer.receipt" PeerReceipt(PeerReceipt);
}

/// Whose a frame is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Scope {
    pub session_id: Uuid,
    /// Absent outside any turn. For a subagent, the turn that launched it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<Uuid>,
    /// For a subagent, the tool call that launched it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_tool_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct SessionClosed {
    pub session_id: Uuid,
    pub reason: CloseReason,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CloseReason {
    Requested,
    Shutdown,
    CliExited,
}

#[derive(Serialize, JsonSchema)]
pub struct TurnStarted<'a> {
    pub session_id: Uuid,
    pub turn_id: Uuid,
    pub origin: Origin,
    /// What a peer said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<&'a str>,
}

#[derive(Serialize, JsonSchema)]
pub struct BlockText<'a> {
    #[serde(flatten)]
    pub scope: &'a Scope,
    /// The id of one block, which is also its id in history.
    pub message_id: &'a str,
    pub text: &'a str,
}

#[derive(Serialize, JsonSchema)]
pub struct BlockDiscarded<'a> {
    #[serde(flatten)]
    pub scope: &'a Scope,
    pub message_id: &'a str,
}

#[derive(Serialize, JsonSchema)]
pub struct ToolRef<'a> {
    #[serde(flatten)]
    pub scope: &'a Scope,
    pub tool_id: &'a str,
    /// A host tool's name is as declared.
    pub tool_name: &'a str,
}

#[derive(Serialize, JsonSchema)]
pub struct ToolDelta<'a> {
    #[serde(flatten)]
    pub tool: ToolRef<'a>,
    pub partial_json: &'a str,
}

#[derive(Serialize, JsonSchema)]
pub struct ToolStarted<'a> {
    #[serde(flatten)]
    pub tool: ToolRef<'a>,
    #[schemars(with = "Map<String, Value>")]
    pub input: &'a RawValue,
}

#[derive(Serialize, JsonSchema)]
pub struct ToolCompleted<'a> {
    #[serde(flatten)]
    pub tool: ToolRef<'a>,
    pub content: Vec<Block>,
    pub is_error: bool,
    /// The host, a hook or a rule refused the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denied: Option<bool>,
    /// A unified diff, for edits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// Text or a patch was cut at 1 MiB, or media over 8 MiB left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct TaskUpdated<'a> {
    #[serde(flatten)]
    pub scope: &'a Scope,
    #[serde(flatten)]
    pub task: &'a Task,
}

#[derive(Serialize, JsonSchema)]
pub struct Notice<'a> {
    #[serde(flatten)]
    pub scope: &'a Scope,
    pub code: NoticeCode,
    pub message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub data: Option<Value>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum NoticeCode {
    Retry,
    RateLimit,
    Compacted,
    ModelFallback,
    PermissionDenied,
    CliOutput,
    CliExited,
    BadResponse,
    Info,
}

#[derive(Serialize, JsonSchema)]
pub struct Failure<'a> {
    pub session_id: Uuid,
    pub turn_id: Uuid,
    #[serde(flatten)]
    pub error: &'a TurnError,
}

#[derive(Serialize, JsonSchema)]
pub struct RequestCancelled<'a> {
    #[serde(flatten)]
    pub scope: &'a Scope,
    /// The id of the sidecar's request.
    pub id: u64,
    pub reason: CancelReason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_id: Option<&'a str>,
}

/// `withdrawn` means that the CLI no longer waits, as when a hook timed out or a task was stopped.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CancelReason {
    Interrupted,
    Withdrawn,
    CliExited,
    Closed,
}

#[derive(Serialize, JsonSchema)]
pub struct CliRaw<'a> {
    pub session_id: Uuid,
    /// It follows the CLI's version.
    #[schemars(with = "Map<String, Value>")]
    pub frame: &'a RawValue,
}
