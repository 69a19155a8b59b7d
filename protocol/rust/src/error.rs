//! How a request is refused.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Why a request was refused. Read a code that you don't know as `internal`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ErrorCode {
    /// The first frame was no `hello` request. The sidecar exits with 2.
    HelloRequired,
    /// `hello` named another protocol; the message names both. The sidecar exits with 2.
    UnsupportedVersion,
    /// The running daemon was started with other flags, and `data.flag` names one. The process that the host spawned
    /// exits with 2.
    DaemonMismatch,
    /// A line is no JSON object, is not UTF-8, or is nested over 128 deep. The message has the line's number and the
    /// cause.
    MalformedFrame,
    /// A line is over 64 MiB.
    FrameTooLarge,
    /// A param is wrong, and `data.path` names it. Also for a second `hello`, and a `kind` that a host may not send.
    MalformedRequest,
    /// There is no such op. The message names the nearest one.
    UnknownOperation,
    /// No such session is open or stored.
    UnknownSession,
    /// The session has no such turn.
    UnknownTurn,
    /// The session is open here or live in another process, or a new session's id is stored already.
    SessionInUse,
    /// A turn runs or waits.
    SessionBusy,
    /// The mode is unknown, or not permitted.
    PermissionModeRefused,
    /// No CLI was found, and `data.tried` lists the places. The sidecar looks again at each start.
    CliNotFound,
    /// The CLI refused the request or ended. The message has its reason.
    CliFailed,
    /// One of the protocol's limits was reached. Nothing was queued.
    LimitReached,
    /// This CLI, platform or session can't do it.
    Unsupported,
    /// The CLI did not start or answer within 60 s, or `timeout_ms` passed.
    Timeout,
    /// A `request.cancel`, a close or the shutdown ended the request.
    Cancelled,
    /// A side question got nothing usable.
    NoAnswer,
    /// No profile has that name.
    UnknownProfile,
    /// No running session fits `to`.
    UnknownPeer,
    /// Several running sessions fit `to`.
    AmbiguousPeer,
    /// That session takes no messages.
    PeerUnreachable,
    /// The session is stored here with turns that the imported file lacks. Nothing was changed.
    ImportConflict,
    /// A fault of the sidecar, or a file that can't be read.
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
