//! How a request is refused.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Why a request was refused. Read a code that you don't know as `internal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ErrorCode {
    HelloRequired,
    UnsupportedVersion,
    MalformedFrame,
    FrameTooLarge,
    MalformedRequest,
    UnknownOperation,
    UnknownSession,
    UnknownTurn,
    SessionInUse,
    SessionBusy,
    PermissionModeRefused,
    CliNotFound,
    CliFailed,
    LimitReached,
    Unsupported,
    Timeout,
    Cancelled,
    NoAnswer,
    UnknownProfile,
    UnknownPeer,
    AmbiguousPeer,
    PeerUnreachable,
    #[serde(other)]
    Internal,
}

/// The `error` of a response.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: ErrorCode,
    /// For people: the cause and the fix. It may change between releases.
    pub message: String,
    /// Details for programs, such as the `path` of a bad param.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

impl Refusal {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    /// A `malformedRequest` for the param at `path`, such as `tools[0].name`.
    pub fn bad_param(path: impl Into<String>, problem: impl std::fmt::Display) -> Self {
        let path = path.into();
        Self::new(ErrorCode::MalformedRequest, format!("{path}: {problem}")).with_data(json!({ "path": path }))
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }
}
