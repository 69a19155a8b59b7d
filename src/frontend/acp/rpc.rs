//! JSON-RPC 2.0: one line as a message, and the errors. Unknown members are ignored, and no line ends the connection.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::json::{self, Fields};
use crate::transport::lines::Line;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::turn::TurnErrorCode;

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const METHOD_NOT_FOUND: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;
const CANCELLED: i32 = -32800;
const AUTH_REQUIRED: i32 = -32000;
const NOT_FOUND: i32 = -32002;
const QUOTA_EXCEEDED: i32 = -32003;
const OVERLOADED: i32 = -32004;

pub type Result<T> = std::result::Result<T, RpcError>;

#[derive(Clone, Debug, Serialize)]
pub struct RpcError {
    code: i32,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Box<Value>>,
    /// The engine's refusal that it stands for.
    #[serde(skip)]
    refusal: Option<ErrorCode>,
}

impl RpcError {
    fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None, refusal: None }
    }

    pub fn bad_param(path: &str, problem: impl Display) -> Self {
        Refusal::bad_param(path, problem).into()
    }

    pub fn unknown_method(method: &str) -> Self {
        Self::new(METHOD_NOT_FOUND, format!("Method not found: `{}`", json::prefix(method, 100)))
    }

    pub fn unknown_session(id: &str) -> Self {
        let id = json::prefix(id, 100);
        Self::new(NOT_FOUND, format!("Session not found: `{id}`; create one, or load a stored one first"))
    }

    pub fn auth_required(why: impl Display) -> Self {
        Self::new(AUTH_REQUIRED, format!("Authentication required: {why}"))
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(INTERNAL_ERROR, message)
    }

    /// A rate limit is a used-up quota only if the account says so. Otherwise it passes, as an overload does.
    pub fn of_turn(cause: TurnErrorCode, message: &str, is_quota_used_up: bool) -> Self {
        let code = match cause {
            TurnErrorCode::Billing => QUOTA_EXCEEDED,
            TurnErrorCode::RateLimited if is_quota_used_up => QUOTA_EXCEEDED,
            TurnErrorCode::RateLimited | TurnErrorCode::Overloaded => OVERLOADED,
            _ => INTERNAL_ERROR,
        };
        Self::new(code, super::rewording::for_client(message)).with_data(json!({ "code": cause }))
    }

    pub fn is(&self, code: ErrorCode) -> bool {
        self.refusal == Some(code)
    }

    pub fn is_busy(&self) -> bool {
        self.is(ErrorCode::SessionBusy)
    }

    /// For the error of a change that needs a new CLI, which would end all that runs, a dev server too.
    pub fn of_restart(self, change: &str) -> Self {
        let message =
            format!("{change} restarts Claude; try again once its work and its background commands have ended");
        if self.is_busy() { Self::failed(message) } else { self }
    }

    pub fn with_data(self, data: Value) -> Self {
        Self { data: Some(Box::new(data)), ..self }
    }
}

impl From<Refusal> for RpcError {
    fn from(refusal: Refusal) -> Self {
        let message = super::rewording::for_client(&refusal.message);
        let (code, message) = match refusal.code {
            ErrorCode::UnknownSession => (NOT_FOUND, format!("Session not found: {message}")),
            ErrorCode::MalformedRequest | ErrorCode::PermissionModeRefused => (INVALID_PARAMS, message),
            ErrorCode::SessionInUse => {
                let cause = message.split("; ").next().unwrap_or_default();
                (INTERNAL_ERROR, format!("{cause}; let its work finish there, or close it there, and try again"))
            }
            ErrorCode::Cancelled => (CANCELLED, message),
            _ => (INTERNAL_ERROR, message),
        };
        Self { refusal: Some(refusal.code), ..Self::new(code, message).with_data(json!({ "code": refusal.code })) }
    }
}

pub enum RpcMessage<'a> {
    Blank,
    /// A request, or with no id a notification.
    Call {
        id: Option<&'a RawValue>,
        method: String,
        params: &'a str,
    },
    /// The result, or the error's message.
    Response {
        id: &'a RawValue,
        outcome: std::result::Result<&'a str, String>,
    },
    Invalid {
        id: &'a RawValue,
        error: RpcError,
    },
}

pub fn params<T: DeserializeOwned>(params: &str) -> Result<T> {
    Ok(crate::wire::params::read(params)?)
}

pub fn decode(line: &mut Line) -> RpcMessage<'_> {
    let invalid =
        |code, message: String| RpcMessage::Invalid { id: RawValue::NULL, error: RpcError::new(code, message) };
    let bytes = match line {
        Line::Whole(bytes) => bytes,
        Line::TooLong { start } => return too_long(start),
    };
    json::repair_surrogates(bytes);
    let text = match crate::text::of_line(bytes) {
        Ok(text) => text.trim(),
        Err(error) => return invalid(PARSE_ERROR, format!("Parse error: {error}")),
    };
    match Fields::parse(text) {
        Ok(fields) => read(&fields),
        Err(_) if text.is_empty() => RpcMessage::Blank,
        Err(_) => match serde_json::from_str::<&RawValue>(text) {
            Ok(_) => invalid(INVALID_REQUEST, "Invalid request: send one JSON object per line, and no batch".into()),
            Err(error) => invalid(PARSE_ERROR, format!("Parse error: {error}; send one JSON object per line")),
        },
    }
}

fn read<'a>(fields: &Fields<'a>) -> RpcMessage<'a> {
    // Both may be null and still be there.
    let member = |wanted| fields.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value);
    let (id, has_result) = (member("id"), member("result").is_some());
    let invalid = |id, problem| RpcMessage::Invalid {
        id,
        error: RpcError::new(INVALID_REQUEST, format!("Invalid request: {problem}")),
    };
    if id.is_some_and(|id| id.get().starts_with(['{', '[', 't', 'f'])) {
        return invalid(RawValue::NULL, "`id` must be a string or a number");
    }
    let or_empty = |name| fields.raw(name).map_or("{}", RawValue::get);
    match (fields.get("method"), id) {
        (Some(method), _) => RpcMessage::Call { id, method, params: or_empty("params") },
        (None, Some(id)) if fields.has("error") => {
            RpcMessage::Response { id, outcome: Err(fields.object("error").string("message")) }
        }
        (None, Some(id)) if has_result => RpcMessage::Response { id, outcome: Ok(or_empty("result")) },
        (None, _) => invalid(id.unwrap_or(RawValue::NULL), "`method` is required, as a string"),
    }
}

fn too_long(start: &[u8]) -> RpcMessage<'_> {
    let text = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let fields = Fields::parse_start(text);
    let problem = "the message is over 64 MiB; link a large file in place of embedding it";
    match fields.raw("id") {
        // The member that was cut short is not among the fields.
        Some(id) if !fields.has("method") && !text.contains(r#""params""#) => {
            RpcMessage::Response { id, outcome: Err(problem.into()) }
        }
        id => RpcMessage::Invalid { id: id.unwrap_or(RawValue::NULL), error: RpcError::new(INVALID_REQUEST, problem) },
    }
}
