//! How a turn ended.

use uuid::Uuid;

use crate::claude::frames::{ApiError, ApiErrorKind};
use crate::wire::turn::{TurnCompleted, TurnError, TurnErrorCode, TurnStatus, Usage};

pub enum Outcome {
    Completed,
    Interrupted,
    Failed(TurnError),
    /// It joined this other turn.
    Merged(Uuid),
}

impl Outcome {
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
            ApiErrorKind::Other => TurnErrorCode::ApiError,
        };
        Self::Failed(TurnError { code, message: error.message.clone(), http_status: error.status })
    }

    /// The `turn.completed` of a turn that did nothing else.
    pub fn into_completion(self, session_id: Uuid, turn_id: Uuid) -> TurnCompleted {
        let (status, error, merged_into) = match self {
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
            duration_ms: 0,
            tool_calls: 0,
            context_tokens: None,
            tasks_running: Vec::new(),
            error,
            merged_into,
            structured_output: None,
            salvaged: None,
        }
    }
}
