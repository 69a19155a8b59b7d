//! What can go wrong.

use serde_json::json;

use crate::wire::{Refusal, TurnCompleted};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a tool, a hook or a callback fails with. `?` makes one of any error.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The sidecar refused a request.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The turn failed. This is how far it got.
    #[error("the turn failed: {}", .0.error.as_ref().map_or("no reason was given", |error| &error.message))]
    Failed(Box<TurnCompleted>),
    /// The prompt's timeout passed, and interrupted the turn.
    #[error("the turn was interrupted by its timeout")]
    Timeout(Box<TurnCompleted>),
    /// The turn's output is no value of the output type.
    #[error("the turn gave no usable output: {problem}")]
    InvalidOutput { problem: String, result: Box<TurnCompleted> },
    /// The sidecar has ended, or could not be started. Every open or later call and turn fails so.
    #[error(transparent)]
    Exit(#[from] Exit),
    /// The session has closed, or this handle has been detached from it.
    #[error("the session is no longer open here")]
    Closed,
    /// The link broke before the response came, and the daemon no longer knows whether it had the request.
    #[error("the link was lost, and {op} may or may not have happened")]
    LinkLost { op: String },
    /// The turn goes on in the daemon, but some of its events are gone.
    #[error("the link was down for so long that the daemon dropped events; read the session's history")]
    EventsLost,
    /// A frame does not fit the wire types, as when the sidecar is older than this crate.
    #[error("the sidecar's {op} can't be read ({problem}); use a sidecar at least as new as this crate")]
    Unreadable { op: String, problem: String },
    /// The host made a mistake, which the message names.
    #[error("{0}")]
    Usage(String),
}

impl Error {
    /// The code as the protocol and the other clients spell it, such as `rateLimited` or `unknownSession`.
    pub fn code(&self) -> String {
        let code = match self {
            Self::Refused(refusal) => json!(refusal.code),
            Self::Failed(result) => json!(result.error.as_ref().map(|error| error.code)),
            Self::Timeout(_) => json!("timeout"),
            Self::InvalidOutput { .. } => json!("invalidOutput"),
            Self::Exit(_) => json!("exit"),
            Self::Closed => json!("unknownSession"),
            Self::LinkLost { .. } => json!("linkLost"),
            Self::EventsLost => json!("eventsLost"),
            Self::Unreadable { .. } => json!("malformedFrame"),
            Self::Usage(_) => json!("malformedRequest"),
        };
        code.as_str().unwrap_or("internal").to_owned()
    }

    /// How far the turn got, if this is the error of one that ended.
    pub fn result(&self) -> Option<&TurnCompleted> {
        match self {
            Self::Failed(result) | Self::Timeout(result) | Self::InvalidOutput { result, .. } => Some(result),
            _ => None,
        }
    }
}

/// How the sidecar ended.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the sidecar {reason}{}{}", if stderr.is_empty() { "" } else { "\n" }, stderr.trim_end())]
pub struct Exit {
    /// Absent if a signal ended it, or it never started.
    pub code: Option<i32>,
    /// The end of its log.
    pub stderr: String,
    pub(crate) reason: String,
}

impl Exit {
    pub(crate) fn because(reason: impl Into<String>) -> Self {
        Self { code: None, stderr: String::new(), reason: reason.into() }
    }
}

/// A tool, hook or callback that failed or panicked. Its call has failed or been denied, and the turn goes on.
#[derive(Debug, thiserror::Error)]
#[error("the callback for {subject} failed: {source}")]
pub struct CallbackError {
    /// What it was called for, such as `tool.call (get_weather)`.
    pub subject: String,
    pub source: BoxError,
}
