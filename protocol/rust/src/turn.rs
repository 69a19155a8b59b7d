//! How a turn ends.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::json::Raw;

/// Who began a turn: the host, the end of a background task, or another local process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    Host,
    Background,
    Peer,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct TurnCompleted {
    pub session_id: Uuid,
    pub turn_id: Uuid,
    pub status: TurnStatus,
    /// The final answer, else the text so far.
    pub text: String,
    /// What the session used since the previous `turn.completed`, subagents and side questions included.
    pub usage: Usage,
    /// What that usage cost.
    pub cost_usd: f64,
    pub duration_ms: u64,
    /// How many tools the turn called, its subagents' aside.
    pub tool_calls: u32,
    /// The size of the conversation at the model's last reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
    /// The ids of the tasks that go on.
    pub tasks_running: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<TurnError>,
    /// The turn that took this steer in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_into: Option<Uuid>,
    /// The answer that `output_schema` asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_output: Option<Raw>,
    /// The CLI did not confirm `structured_output`: it is the last value that the model offered and was not refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub salvaged: Option<bool>,
}

/// Read a status that you don't know as `failed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum TurnStatus {
    Completed,
    Interrupted,
    Merged,
    #[serde(other)]
    Failed,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_creation_tokens: u64,
    pub cache_read_tokens: u64,
    /// The sum of the other four.
    pub total_tokens: u64,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct TurnError {
    pub code: TurnErrorCode,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http_status: Option<u16>,
}

impl TurnError {
    pub fn new(code: TurnErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), http_status: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum TurnErrorCode {
    AuthFailed,
    Billing,
    RateLimited,
    Overloaded,
    ModelNotFound,
    PromptTooLong,
    PromptBlocked,
    ApiError,
    MaxTurns,
    MaxBudget,
    NoStructuredOutput,
    CliExited,
    CliFailed,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}
