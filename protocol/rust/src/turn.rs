//! How a turn ends.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::changes::FileChange;
use super::meters::ModelUsage;
use crate::json::Raw;

/// Who began a turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    /// An `input.submit`.
    #[default]
    Host,
    /// The end of a background task, or a job that the model scheduled.
    Background,
    /// A message of another local process.
    Peer,
    /// A resume or a wake. The turn goes on with a deferred tool call, or under `continue_turn` with a turn that was
    /// cut. The result of the resume has its id in `queued`.
    Resume,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct TurnCompleted {
    /// The session that it belongs to.
    pub session_id: Uuid,
    /// The id that `input.submit` returned, or a new one for a turn that the host did not begin.
    pub turn_id: Uuid,
    pub status: TurnStatus,
    /// The final answer, else the text so far.
    pub text: String,
    /// What the session used since the previous `turn.completed`, subagents and side questions included. Nothing is
    /// counted twice, across resumes too. What a killed CLI never reported is missing.
    pub usage: Usage,
    /// What that usage cost.
    pub cost_usd: f64,
    /// The CLI has no price for a model that was used, so it took that of another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_guessed: Option<bool>,
    /// The same usage and cost by each model's full id. It is absent if nothing was used, or the CLI did not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model_usage: Option<BTreeMap<String, ModelUsage>>,
    /// How long the turn ran.
    pub duration_ms: u64,
    /// How many tools the turn called, its subagents' aside.
    pub tool_calls: u32,
    /// The size of the conversation at the model's last reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context_tokens: Option<u64>,
    /// Why the model's last reply ended, as the API names it: `end_turn`, `tool_use`, `max_tokens`, `refusal` or
    /// another. It is absent if the model was not called, or if its last reply was interrupted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<String>,
    /// The ids of the tasks that go on.
    pub tasks_running: Vec<String>,
    /// Why the turn failed. An API error is never a message and never a success, and an interrupt is never an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<TurnError>,
    /// The turn that took this steer in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_into: Option<Uuid>,
    /// As in `turn.started`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caused_by: Option<Uuid>,
    /// The call that waits, if the status is `deferred`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deferred: Option<DeferredCall>,
    /// The answer that `output_schema` asks for, as the CLI validated it. The CLI's StructuredOutput tool raises no
    /// tool events and no permission request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub structured_output: Option<Raw>,
    /// The CLI did not confirm `structured_output`: it is the last value that the model offered and was not refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub salvaged: Option<bool>,
    /// With `track_changes`: the first 1,000 files that the turn changed. `changes.read` gives all, with their patches,
    /// what its tasks change later, and what is not covered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<FileChange>>,
    /// Only in `work.completed`: the turns that did the work, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub turn_ids: Vec<Uuid>,
}

/// A tool call that a `PreToolUse` hook put off with `"permissionDecision": "defer"`. It has not run.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct DeferredCall {
    /// It has the same id when it is asked about again.
    pub tool_id: String,
    pub tool_name: String,
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub input: Raw,
}

/// How a turn ended. Read a status that you don't know as `failed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum TurnStatus {
    /// It ran to its end.
    Completed,
    /// An interrupt, a close or the shutdown ended it.
    Interrupted,
    /// It was a steer, and joined the turn `merged_into`.
    Merged,
    /// A hook deferred a tool call. The next resume or wake asks about that call again, in a turn with the origin
    /// `resume`. A prompt that is sent while the session is still awake gives the call up.
    Deferred,
    /// `error` says why.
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

impl Usage {
    pub fn plus(self, other: Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_add(other.input_tokens),
            output_tokens: self.output_tokens.saturating_add(other.output_tokens),
            cache_creation_tokens: self.cache_creation_tokens.saturating_add(other.cache_creation_tokens),
            cache_read_tokens: self.cache_read_tokens.saturating_add(other.cache_read_tokens),
            total_tokens: self.total_tokens.saturating_add(other.total_tokens),
        }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct TurnError {
    /// The cause, for programs.
    pub code: TurnErrorCode,
    /// The cause, for people. It may change.
    pub message: String,
    /// The status of the API's answer, if that was the cause.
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
    /// The credential was refused. The turn ends at the third 401, where the CLI would retry for minutes; its
    /// transcript shows that as an interrupt.
    AuthFailed,
    /// The account can't pay for the request.
    Billing,
    /// A rate or usage limit outlasted the retries.
    RateLimited,
    /// The API stayed overloaded through the retries.
    Overloaded,
    /// The API has no such model for this account.
    ModelNotFound,
    /// The conversation does not fit the model's context.
    PromptTooLong,
    /// A hook blocked the prompt.
    PromptBlocked,
    /// The model or its safeguards declined to answer, and no fallback model answered in its place.
    Refusal,
    /// The answer was still not finished after the CLI had asked for its rest several times. `text` has what came.
    MaxTokens,
    /// A slash command such as `/compact` failed.
    CommandFailed,
    /// Any other error of the API.
    ApiError,
    /// The turn reached `max_turns`.
    MaxTurns,
    /// The session reached `max_budget_usd`.
    MaxBudget,
    /// The model gave no value that fits `output_schema`.
    NoStructuredOutput,
    /// The CLI ended during the turn.
    CliExited,
    /// The CLI could not run the turn. The message has its reason.
    CliFailed,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}
