//! The one table of events, and their params.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::cli_types::CommandInfo;
use super::content::Block;
use super::mcp::McpUpdated;
use super::meters::{QuotaUpdated, UsageUpdated};
use super::peers::PeerReceipt;
use super::row::{Row, row};
use super::state::{State, Task};
use super::timeline::{ItemDelta, ItemRemoved, ItemUpdated};
use super::turn::{Origin, TurnCompleted, TurnError};
use crate::json::Raw;

macro_rules! events {
    ($($(#[doc = $doc:literal])+ $name:literal $variant:ident($params:ty);)+) => {
        /// Something that the sidecar tells, and that needs no answer. It serializes as its params.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Event {
            $($(#[doc = $doc])+ $variant($params),)+
        }

        pub(super) fn rows() -> Vec<Row> {
            vec![$(row!($name, [$($doc)+], $params),)+]
        }

        impl Event {
            /// Gives `None` for an event that a later sidecar added.
            pub fn read(op: &str, params: &str) -> Option<serde_json::Result<Self>> {
                match op {
                    $($name => Some(serde_json::from_str(params).map(Self::$variant)),)+
                    _ => None,
                }
            }

            /// `None` for an event that is about no session.
            pub fn session_id(&self) -> Option<Uuid> {
                match self {
                    $(Self::$variant(params) => $crate::scoped::OfSession::session_id(params),)+
                }
            }

            pub fn op(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                }
            }
        }
    };
}

events! {
    /// The session is open. This is the very next frame after the response that started or resumed it.
    "session.ready" SessionReady(State);
    /// The state changed in its status, model, effort, agent, permission mode, `cwd`, `transcript_id`, title, todos,
    /// `working` or set of tasks.
    "session.updated" SessionUpdated(State);
    /// The session has ended. This is its last frame.
    "session.closed" SessionClosed(SessionClosed);
    /// A turn began. A steer that joined another turn has no such event, and neither has a prompt that never ran.
    "turn.started" TurnStarted(TurnStarted);
    /// More text of a block. A block's deltas add up to its `message.completed`, even if the CLI streamed none. A
    /// subagent's text has no deltas.
    "message.delta" MessageDelta(BlockText);
    /// The whole text of a block, or what arrived before an interrupt.
    "message.completed" MessageCompleted(BlockText);
    /// Drop the deltas of this text or thinking block: the CLI gave them up. Every block with deltas is either
    /// completed or discarded, once.
    "message.discarded" MessageDiscarded(BlockDiscarded);
    /// Remove this completed text or thinking block. The CLI took the reply back, as it does with a malformed tool call
    /// or a refusal that another model answers in its place. The block is in neither history nor the turn's `text`.
    "message.retracted" MessageRetracted(BlockDiscarded);
    /// More of the model's thinking.
    "thinking.delta" ThinkingDelta(BlockText);
    /// A whole block of thinking.
    "thinking.completed" ThinkingCompleted(BlockText);
    /// More of a tool call's input. A call's deltas end in `tool.started` or `tool.discarded`.
    "tool.delta" ToolDelta(ToolDelta);
    /// Drop the deltas of this tool call: it will not be made.
    "tool.discarded" ToolDiscarded(ToolRef);
    /// The model called a tool. It comes before any request about the call.
    "tool.started" ToolStarted(ToolStarted);
    /// A tool call ended. There is exactly one per `tool.started`.
    "tool.completed" ToolCompleted(ToolCompleted);
    /// A task began, made progress or ended. Progress changes `activity`, `tokens` or `tool_calls`, and raises no
    /// `session.updated`.
    "task.updated" TaskUpdated(TaskUpdated);
    /// An MCP server's status, error or tools changed. The status `pending` raises no event, and neither does a wake
    /// after which all is as before.
    ///
    /// The CLI announces no change, so the sidecar has to ask it. It does that while a server connects, while a login
    /// is open, and when a turn starts with statuses that differ. Servers from settings files are first seen at a turn
    /// or an `mcp.list`.
    "mcp.updated" McpUpdated(McpUpdated);
    /// More output of a running command, with the `live_output` option. It comes for foreground, background and
    /// subagent commands, with stdout and stderr merged and escape sequences kept. Pieces are in order, never repeat
    /// and never end inside a character.
    ///
    /// It is a preview: a foreground command's last lines, and all of a quick one, may be only in `tool.completed`. A
    /// background command's output goes on after its turn, and its last piece may follow its last `task.updated`.
    "shell.output" ShellOutput(ShellOutput);
    /// The cost and the size of the context. It comes after each reply of the model, before that turn's
    /// `turn.completed`, and when a subagent, a compaction or `/clear` has changed a figure.
    ///
    /// With a subscription, each look at the cost within a turn asks the account's server. So the sidecar looks at most
    /// once a minute. The figure at the turn's end is exact.
    "usage.updated" UsageUpdated(UsageUpdated);
    /// The use of a subscription's limits changed. The CLI learns it from the model's replies. It never comes with an
    /// API key.
    "quota.updated" QuotaUpdated(QuotaUpdated);
    /// The slash commands changed, as when a skill was added. It has the whole new list.
    "commands.updated" CommandsUpdated(CommandsUpdated);
    /// Something worth showing that needs no answer.
    "notice" Notice(Notice);
    /// Why the turn failed. Its `turn.completed` follows.
    "error" Error(Failure);
    /// The end of a turn. There is exactly one per accepted `input.submit`.
    "turn.completed" TurnCompleted(TurnCompleted);
    /// All that a prompt set off is done: its turn, its subagents and workflows, and the turns that their ends started.
    /// There is exactly one per accepted `input.submit`. A turn that is part of no open work, such as a peer's, has
    /// one too. A command in the background is not waited for, since a server never ends.
    ///
    /// It has the members of `turn.completed`, for all those turns together: the first `turn_id`, the last answer, the
    /// last output, the first failure, and the sums. `changes` has a file once for each turn that changed it. The status
    /// is `failed` too if the CLI ended under the subagents, and `interrupted` if an interrupt or a close ended those.
    /// `task.stop` leaves the status as it is. A steer that was merged has the result of the work which it joined, and no usage of its own.
    "work.completed" WorkCompleted(TurnCompleted);
    /// An item of a followed timeline is new or has changed. It replaces the item with its `id`.
    "item.updated" ItemUpdated(ItemUpdated);
    /// More text of an item. Ignore it if the item is on a page that you have not read.
    "item.delta" ItemDelta(ItemDelta);
    /// An item is gone, as after a rewind.
    "item.removed" ItemRemoved(ItemRemoved);
    /// The sidecar withdraws one of its requests. Close the dialog for it; a late answer does nothing.
    "request.cancelled" RequestCancelled(RequestCancelled);
    /// One line of the CLI, with the `raw_events` option.
    "cli.raw" CliRaw(CliRaw);
    /// What became of a `peer.send`: at most one `written`, then exactly one final state.
    "peer.receipt" PeerReceipt(PeerReceipt);
}

/// Whose a frame is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct Scope {
    /// The session that it belongs to.
    pub session_id: Uuid,
    /// Absent outside any turn. For a subagent, the turn that launched it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<Uuid>,
    /// For a subagent, the tool call that launched it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_tool_id: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct SessionClosed {
    /// The session that it belongs to.
    pub session_id: Uuid,
    /// Why it ended.
    pub reason: CloseReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CloseReason {
    /// The host sent `session.close`.
    Requested,
    /// The sidecar is ending.
    Shutdown,
    /// The CLI of a session with `persist: false` died, so there is nothing to wake from.
    CliExited,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct TurnStarted {
    /// The session that it belongs to.
    pub session_id: Uuid,
    /// The id that `input.submit` returned, or a new one for a turn that the host did not begin.
    pub turn_id: Uuid,
    pub origin: Origin,
    /// For a turn that background work started: the turn that launched that work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caused_by: Option<Uuid>,
    /// What a peer said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct BlockText {
    #[serde(flatten)]
    pub scope: Scope,
    /// The id of one block, which is also its id in history.
    pub message_id: String,
    /// In a delta, the next piece. Otherwise the whole text.
    pub text: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct BlockDiscarded {
    #[serde(flatten)]
    pub scope: Scope,
    /// The block to remove.
    pub message_id: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct ToolRef {
    #[serde(flatten)]
    pub scope: Scope,
    /// The id of the call, which is also its id in history.
    pub tool_id: String,
    /// The tool's name. A host tool's is as the host declared it.
    pub tool_name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct ToolDelta {
    #[serde(flatten)]
    pub tool: ToolRef,
    /// The next piece of the input's JSON text.
    pub partial_json: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ToolStarted {
    #[serde(flatten)]
    pub tool: ToolRef,
    /// The tool's input, as the model wrote it.
    #[schemars(with = "Map<String, Value>")]
    pub input: Raw,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ToolCompleted {
    #[serde(flatten)]
    pub tool: ToolRef,
    /// What the model gets as the result.
    pub content: Vec<Block>,
    /// The call failed, was denied or did not finish.
    pub is_error: bool,
    /// The host, a hook or a rule refused the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denied: Option<bool>,
    /// For an edit, a unified diff that turns the file's old bytes into the new, line ends included. It is absent for a
    /// file that has mixed line ends or is not UTF-8, for a diff over 1 MiB, and in a session with hooks turned off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// The object that the tool itself returned, in the CLI's own shape, which differs from tool to tool. An edit's
    /// `originalFile` is left out.
    #[serde(default, deserialize_with = "crate::json::buffered_option", skip_serializing_if = "Option::is_none")]
    pub result: Option<Raw>,
    /// The largest members of `result` were left out, to keep it within 64 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_truncated: Option<bool>,
    /// Text was cut at 1 MiB, or a patch over 1 MiB or media over 8 MiB left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct TaskUpdated {
    #[serde(flatten)]
    pub scope: Scope,
    #[serde(flatten)]
    pub task: Task,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ShellOutput {
    #[serde(flatten)]
    pub scope: Scope,
    /// The call that ran the command.
    pub tool_id: String,
    /// Bytes that are no UTF-8 are given as U+FFFD.
    pub text: String,
    /// This much was left out before `text`, since the command wrote more than 8 KiB in a tenth of a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped_bytes: Option<u64>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct CommandsUpdated {
    /// The session that it belongs to.
    pub session_id: Uuid,
    /// All slash commands and skills.
    #[schemars(with = "Vec<CommandInfo>")]
    pub commands: Raw,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Notice {
    #[serde(flatten)]
    pub scope: Scope,
    /// What it is about.
    pub code: NoticeCode,
    /// The text to show. It is for people, and may change.
    pub message: String,
    /// Details for programs, which depend on the code.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub data: Option<Value>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum NoticeCode {
    /// A request to the model failed, and the CLI will try again.
    Retry,
    /// A usage limit is near, or was reached.
    RateLimit,
    /// The conversation was summarized to make room.
    Compacted,
    /// A compaction has begun, which can take minutes. `compacted`, `compactionFailed` or the end of the turn follows.
    Compacting,
    /// A compaction failed, and the conversation is as it was. If `/compact` asked for it, that turn fails too.
    CompactionFailed,
    /// The CLI ended the turn on purpose before the model was done. `data.reason` is the CLI's name for the cause, such
    /// as `hook_stopped`. The turn counts as `completed`, or as `deferred` if the session lacks a deferred call's tool.
    TurnStopped,
    /// An image or a document could not be read, or the model did not get all of an `@file`, which `data.path` then names.
    /// No notice comes for a file that a rule denies. For one of up to 256 KiB with too many tokens, it needs a transcript,
    /// and can follow the turn's end.
    AttachmentDropped,
    /// The fallback model took over.
    ModelFallback,
    /// A rule or the mode denied a call without asking the host.
    PermissionDenied,
    /// An MCP server could not be started or reached, so the model lacks its tools. `data.server` is its name.
    McpServerFailed,
    /// The CLI printed a line that is no frame. Only the first 100 of each CLI raise this.
    CliOutput,
    /// The CLI ended unasked.
    CliExited,
    /// A part of the options has no effect, such as an unknown settings key or a matcher that fits no tool. `data.path`
    /// names it.
    OptionIgnored,
    /// The CLI would never apply a deny or ask rule as it is written, so it got one that covers at least the same calls,
    /// such as `Edit(./a)` for `Write(./a)`. `data.path` names the written rule, and the message has the other.
    RuleReplaced,
    /// The sandbox can't run here, and the settings say `failIfUnavailable: false`, so commands run without it. Each new
    /// CLI raises this.
    SandboxUnavailable,
    /// A plugin, or a part of it such as its hooks, could not be loaded. The first turn raises this. `data.plugin` is the
    /// CLI's name for it.
    PluginFailed,
    /// Only release 0.1 raised this, for a folder whose deny and ask rules it did not apply.
    ProjectRulesSkipped,
    /// An answer wrote a grant to a settings file that `setting_sources` does not load. It holds for this session, but
    /// not for a later one with the same options. `data.source` names the file's source.
    GrantNotLoaded,
    /// The host's answer to a request had the wrong shape. The message says what was done with it.
    BadResponse,
    /// A completed turn did not reach the transcript, as on a full disk. The session no longer sleeps, so the model
    /// still knows the turn. History and a resume lack it.
    TranscriptNotSaved,
    /// The session's record is damaged, and may have lost restrictions. So every tool call asks, until a resume or an
    /// open gives `ask_all: false`.
    RecordDamaged,
    /// The session's record can't be written, as on a full disk. A later resume lacks what has changed since.
    RecordNotSaved,
    /// The turn has been silent for `stall_after_ms`. `data.silent_ms` says how long, and `data.phase` is `starting`,
    /// `waiting` (for the model), `streaming`, `retrying` or `finishing`.
    Stalled,
    /// The session has a budget, and the CLI only guesses what `data.model` costs. A session raises this once.
    CostGuessed,
    /// The model's server gave the call `data.tool_id` the id of an earlier one. The call runs, but the CLI may keep its
    /// result from the model.
    CallIdRepeated,
    /// Anything else. For a peer's message that joins a turn, `data.text` is the message.
    Info,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Failure {
    /// The session that it belongs to.
    pub session_id: Uuid,
    /// The turn that failed.
    pub turn_id: Uuid,
    #[serde(flatten)]
    pub error: TurnError,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct RequestCancelled {
    #[serde(flatten)]
    pub scope: Scope,
    /// The id of the sidecar's request.
    pub id: u64,
    pub reason: CancelReason,
    /// The tool call that the request was about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_id: Option<String>,
}

/// Why the sidecar withdrew a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CancelReason {
    /// Its turn was interrupted.
    Interrupted,
    /// The CLI no longer waits, as when a hook timed out or a task was stopped.
    Withdrawn,
    /// The CLI ended.
    CliExited,
    /// The session is closing.
    Closed,
    /// One of a daemon's hosts has answered it. Every attached host is told, so ignore an id that you don't hold.
    Answered,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct CliRaw {
    /// The session that it belongs to.
    pub session_id: Uuid,
    /// The line as the CLI wrote it. It follows the CLI's version.
    #[schemars(with = "Map<String, Value>")]
    pub frame: Raw,
}
