//! How a turn ended.

use uuid::Uuid;

use crate::claude::link::frames::{ApiError, ApiErrorKind};
use crate::wire::turn::{DeferredCall, TurnCompleted, TurnError, TurnErrorCode, TurnStatus, Usage};

// What the API rejects stays in the conversation, and is sent again with every later turn.
const REJECTED_CURE: &str = "\n\nIf later turns fail in the same way, the conversation holds something that the API \
    rejects. Remove it with `session.rewind`, with the first turn that failed as `before_turn`.";
const TOO_LONG_CURE: &str = "\n\nIf later turns fail too, submit `/compact`, or remove the large input with \
    `session.rewind`, with the first turn that failed as `before_turn`.";

pub enum TurnOutcome {
    Completed,
    Interrupted,
    Failed(TurnError),
    Deferred(DeferredCall),
    /// It joined this other turn.
    Merged(Uuid),
}

impl TurnOutcome {
    pub fn failed(code: TurnErrorCode, message: impl Into<String>) -> Self {
        Self::Failed(TurnError::new(code, message))
    }

    pub fn api_failure(error: &ApiError) -> Self {
        let code = match error.kind {
            ApiErrorKind::Auth => TurnErrorCode::AuthFailed,
            ApiErrorKind::Billing => TurnErrorCode::Billing,
            ApiErrorKind::RateLimited => TurnErrorCode::RateLimited,
            ApiErrorKind::Overloaded => TurnErrorCode::Overloaded,
            ApiErrorKind::ModelNotFound => TurnErrorCode::ModelNotFound,
            ApiErrorKind::PromptTooLong => TurnErrorCode::PromptTooLong,
            ApiErrorKind::Refusal => TurnErrorCode::Refusal,
            ApiErrorKind::MaxTokens => TurnErrorCode::MaxTokens,
            ApiErrorKind::MediaRemoved | ApiErrorKind::Other => TurnErrorCode::ApiError,
        };
        let cure = match code {
            TurnErrorCode::PromptTooLong => TOO_LONG_CURE,
            TurnErrorCode::ApiError if error.blames_conversation() => REJECTED_CURE,
            _ => "",
        };
        Self::Failed(TurnError { code, message: format!("{}{cure}", error.message), http_status: error.status })
    }

    /// The `turn.completed` of a turn that did nothing else.
    pub fn into_completion(self, session_id: Uuid, turn_id: Uuid) -> TurnCompleted {
        let deferred = if let Self::Deferred(call) = &self { Some(call.clone()) } else { None };
        let (status, error, merged_into) = match self {
            Self::Deferred(_) => (TurnStatus::Deferred, None, None),
            Self::Completed => (TurnStatus::Completed, None, None),
            Self::Interrupted => (TurnStatus::Interrupted, None, None),
            Self::Failed(error) => (TurnStatus::Failed, Some(error), None),
            Self::Merged(turn) => (TurnStatus::Merged, None, Some(turn)),
        };
        TurnCompleted {
            session_id,
            turn_id,
            status,
            text: String::new(),
            usage: Usage::default(),
            cost_usd: 0.0,
            cost_guessed: None,
            model_usage: None,
            duration_ms: 0,
            tool_calls: 0,
            context_tokens: None,
            stop_reason: None,
            tasks_running: Vec::new(),
            error,
            merged_into,
            caused_by: None,
            deferred,
            structured_output: None,
            salvaged: None,
            changes: None,
            turn_ids: Vec::new(),
        }
    }
}
