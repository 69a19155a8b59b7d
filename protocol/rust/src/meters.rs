//! What a session has cost, how full its context is, and how much of the account's quota is used.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::turn::Usage;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct UsageUpdated {
    /// The session that it belongs to.
    pub session_id: Uuid,
    /// Spent since this start or resume. Unlike the state's `cost_usd`, it includes the running turn, and what a CLI
    /// had told of a turn before it was killed.
    pub cost_usd: f64,
    /// The same, with what the conversation had cost before this resume.
    pub total_cost_usd: f64,
    /// The size of the conversation at the model's last reply, or after the last compaction. It is 0 after `/clear`.
    pub context_tokens: u64,
    /// The size of the model's context window. It is absent until the CLI has told it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_context_tokens: Option<u64>,
    /// The CLI has no price for a model that was used, so it took that of another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_guessed: Option<bool>,
    /// The CLI does not know the model, so the size of its window is a guess.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_context_guessed: Option<bool>,
}

/// One model's share of a turn.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ModelUsage {
    #[serde(flatten)]
    pub usage: Usage,
    pub cost_usd: f64,
    /// The CLI has no price for a model that was used, so it took that of another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_guessed: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct QuotaUpdated {
    /// The session that it belongs to.
    pub session_id: Uuid,
    #[serde(flatten)]
    pub quota: Quota,
}

/// How much of a subscription's limits is used.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Quota {
    pub status: QuotaStatus,
    /// The name of the window that `status` is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<String>,
    /// The use of each span of time that has a limit.
    pub windows: Vec<QuotaWindow>,
}

/// Whether the account may send more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum QuotaStatus {
    /// No limit is near.
    Allowed,
    /// A limit is near.
    Warning,
    /// A limit was reached.
    Rejected,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// One span of time that has a limit.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct QuotaWindow {
    /// Such as `five_hour` or `seven_day`.
    pub name: String,
    /// The share that is used, where 1 is all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<f64>,
    /// When it starts afresh, in RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resets_at: Option<String>,
}
