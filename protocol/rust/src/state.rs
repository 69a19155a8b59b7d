//! What a session looks like to the host.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::cli_types::{AccountInfo, AgentInfo, CommandInfo, ModelInfo};
use super::meters::Quota;
use crate::configure::Grants;
use crate::json::Raw;

/// What a session is doing, and how it is set up.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct State {
    /// The session's id. It never changes.
    pub session_id: Uuid,
    /// The name of the CLI's current transcript. It equals `session_id` until `/clear`, or a rewind across a
    /// compaction. Every op takes it for the session too.
    pub transcript_id: Uuid,
    pub status: Status,
    /// The folder that the session works in. It follows the model into a worktree and back, but not a shell's `cd`.
    pub cwd: String,
    /// The full id of the model in use. It follows a fallback that lasts beyond its turn. Under `opusplan` it is the
    /// model outside plan mode, since the CLI reports no other.
    pub model: String,
    /// The model as it was chosen, which is a `value` of `models` or a full id. It is absent until one is chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chosen_model: Option<String>,
    /// The effort as it was chosen. While it is absent, the model's own default applies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    /// The agent that the session runs as, if an option names one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The permission mode in force.
    pub permission_mode: String,
    /// The title, once one is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The running turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn_id: Option<Uuid>,
    /// When the usage limit resets that the running turn waits for, in RFC 3339. It needs the option `wait_for_quota`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paused_until: Option<String>,
    /// The turns that wait, in the order in which they will run.
    pub queued: Vec<Uuid>,
    /// The turns that have ended, and whose `work.completed` is still to come. It is absent if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub working: Vec<Uuid>,
    /// The running tasks.
    pub tasks: Vec<Task>,
    /// Spent since this start or resume.
    pub cost_usd: f64,
    /// What the conversation has cost in all: before this resume too, and with turns that were cut short. The CLI
    /// stores that as it exits, so a resume lacks what an earlier CLI spent if that one was killed outright.
    #[serde(default)]
    pub total_cost_usd: f64,
    /// As in `usage.updated`. A resumed session has it from the store. It is absent before the first reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
    /// As in `usage.updated`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_context_tokens: Option<u64>,
    /// The CLI has no price for a model that was used, so it took that of another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_guessed: Option<bool>,
    /// The CLI does not know the model, so the size of its window is a guess.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_context_guessed: Option<bool>,
    /// The model's list of things to do, with the `todos` option. A resume keeps it, and a fork or `/clear` empties it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub todos: Option<Vec<Todo>>,
    /// The process id of the CLI. It is absent while the session sleeps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cli_pid: Option<u32>,
}

/// The state of a session that `session.open` gave.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Opened {
    #[serde(flatten)]
    pub state: State,
    pub how: OpenedHow,
    /// Only when a daemon attached: as in the result of `session.attach`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
}

/// What `session.open` found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum OpenedHow {
    /// The session was open already.
    Attached,
    /// It was stored.
    Resumed,
    /// It is new.
    Started,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// What a session is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    /// No turn runs or waits.
    Idle,
    /// A turn runs, or is about to.
    Running,
    /// The session waits for the host's answer to a request.
    Waiting,
    /// It has no CLI, and wakes when one is needed.
    Asleep,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// A subagent, a workflow, or a shell or a tool call in the background.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct Task {
    /// What `task.stop` takes.
    pub task_id: String,
    /// The tool call that launched it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_id: Option<String>,
    /// What kind of work it is.
    #[serde(rename = "type")]
    pub kind: TaskKind,
    /// Whether it runs, or how it ended.
    pub status: TaskStatus,
    /// A short name for it, for people.
    pub description: String,
    /// What the CLI says of its outcome, once it has ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// What a running task is doing now, as one line for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<String>,
    /// The tokens that it has used, as the CLI counts them. A shell has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// How many tools it has called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_calls: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum TaskKind {
    /// A subagent, or a slow call of an MCP tool or a host tool that the CLI moved to the background.
    Agent,
    /// A command in the background.
    Shell,
    /// A script that runs agents. The session's status is `running` while one runs. Its agents' tool calls have the
    /// launching call as `parent_tool_id`. The CLI reports those late: a call that asks nothing of the host starts and
    /// completes at once when it is over. Their messages are not sent.
    Workflow,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum TaskStatus {
    Running,
    Completed,
    Failed,
    Stopped,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// One entry of the model's list of things to do.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct Todo {
    pub id: String,
    /// Such as `Run the tests`. It is cut at 1,000 bytes.
    pub text: String,
    pub status: TodoStatus,
    /// What to show while it is in progress, such as `Running the tests`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active_text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct SessionDetails {
    #[serde(flatten)]
    pub state: State,
    #[serde(flatten)]
    pub offers: Offers,
    /// The open requests to the host, so that a reloaded view can show its dialogs again.
    pub pending: Vec<OpenRequest>,
    /// What the user has allowed or denied for the rest of the session, as options for a later start.
    #[serde(default)]
    pub grants: Grants,
    /// The turns that wait, in the order of `queued`.
    #[serde(default)]
    pub queued_turns: Vec<QueuedTurn>,
    /// As in the last `quota.updated`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota: Option<Quota>,
}

/// A prompt that has not started.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct QueuedTurn {
    pub turn_id: Uuid,
    /// The prompt's text, or its text blocks joined by line breaks.
    pub text: String,
    /// It is absent for a plain queued prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<QueuedMode>,
    /// How many images and documents it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attachments: Option<usize>,
    /// The text was cut at 64 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub truncated: Option<bool>,
}

/// The `mode` with which a prompt was submitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum QueuedMode {
    Steer,
    Context,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// What the session's CLI offers, as the CLI describes it.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Offers {
    /// The models that the user can choose.
    #[schemars(with = "Vec<ModelInfo>")]
    #[serde(deserialize_with = "crate::json::buffered")]
    pub models: Raw,
    /// The slash commands and skills. `commands.updated` tells when they change.
    #[schemars(with = "Vec<CommandInfo>")]
    #[serde(deserialize_with = "crate::json::buffered")]
    pub commands: Raw,
    /// The kinds of subagent that the model can launch.
    #[schemars(with = "Vec<AgentInfo>")]
    #[serde(deserialize_with = "crate::json::buffered")]
    pub agents: Raw,
    #[schemars(with = "AccountInfo")]
    pub account: Map<String, Value>,
    /// The MCP servers and their status. `mcp.list` has their tools too.
    pub mcp_servers: Vec<McpServer>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct McpServer {
    pub name: String,
    /// Such as `connected`, `pending` or `failed`.
    pub status: String,
    /// Why it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A request of the sidecar that has no answer yet, as it was sent.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct OpenRequest {
    pub id: u64,
    pub op: String,
    #[schemars(with = "Map<String, Value>")]
    pub params: Raw,
}
