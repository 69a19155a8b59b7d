//! What the CLI prints, reduced to the members that we use. Anything unknown or ill-typed is absent, never an error.

mod conversation;
pub mod damaged;
mod login_hint;
mod quota;
mod requests;
mod result;
mod spend;
mod stream;
mod system;

use std::borrow::Cow;

pub use conversation::{Assistant, CallMaker, ContentBlock, ToolResult, User};
pub use requests::{
    CHANGES_HOOK, CliRequest, ControlError, EDIT_WATCH, ElicitationAsk, HookCallback, PermissionAsk, ToolUse,
};
pub use result::{ApiError, ApiErrorKind, DeferredToolUse, EarlyStop, TurnEnding, TurnResult};
use serde::Deserialize;
use serde_json::value::RawValue;
pub use spend::{Spend, SpendByModel};
pub use stream::{BlockKind, StreamEvent, waits_for_tools, was_cut_off};
pub use system::{Init, News, Retry, System, TaskEnd, TaskNews, TaskProgress, TaskStart, TaskType};
use uuid::Uuid;

use crate::json::{self, Fields};

const LONG_LINE_BYTES: usize = 16 << 10;

pub enum Frame<'a> {
    Stream {
        message_id: Option<Cow<'a, str>>,
        event: StreamEvent<'a>,
    },
    Assistant(Assistant<'a>),
    User(User<'a>),
    Result(Box<TurnResult>),
    Lifecycle {
        input: Option<Uuid>,
        stage: InputStage,
    },
    System(System),
    Request {
        id: String,
        request: CliRequest<'a>,
    },
    /// A request with no id, which can therefore never be answered.
    NamelessRequest,
    Withdrawal {
        id: String,
    },
    Response {
        id: String,
        answer: Result<&'a RawValue, ControlError>,
    },
    Other,
}

/// How far the CLI is with one input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InputStage {
    Waiting,
    Started,
    Completed,
    Cancelled,
}

/// Most lines are stream events, so those are read in one pass. Any other line fails this at its type.
#[derive(Deserialize)]
struct StreamLine<'a> {
    #[serde(rename = "type")]
    _kind: StreamLineType,
    #[serde(borrow)]
    event: Option<stream::RawEvent<'a>>,
    #[serde(borrow)]
    api_message_id: Option<json::Text<'a>>,
    parent_tool_use_id: Option<&'a RawValue>,
    abandoned_blocks: Option<&'a RawValue>,
}

#[derive(Deserialize)]
enum StreamLineType {
    #[serde(rename = "stream_event")]
    StreamEvent,
}

impl<'a> Frame<'a> {
    /// `None` if the line is no JSON object.
    pub fn parse(line: &'a str) -> Option<Self> {
        if !line.starts_with('{') {
            return None;
        }
        let stream = || serde_json::from_str(line).ok().map(|line| Self::stream(line).unwrap_or(Self::Other));
        // A long line is seldom a stream event, and a result names its type only behind its text.
        if line.len() < LONG_LINE_BYTES
            && let Some(frame) = stream()
        {
            return Some(frame);
        }
        let fields = Fields::parse(line).ok()?;
        Some(if fields.is("type", "stream_event") { stream() } else { Self::other(&fields) }.unwrap_or(Self::Other))
    }

    fn stream(line: StreamLine<'a>) -> Option<Self> {
        let event = line.event.filter(|_| line.parent_tool_use_id.is_none())?;
        let event = StreamEvent::read(event, line.abandoned_blocks)?;
        Some(Self::Stream { message_id: line.api_message_id.map(|id| id.0), event })
    }

    fn other(line: &Fields<'a>) -> Option<Self> {
        Some(match &*line.text("type")? {
            "assistant" => Self::Assistant(Assistant::read(line)),
            "user" => Self::User(User::read(line)),
            "result" => Self::Result(Box::new(TurnResult::read(line))),
            "system" => Self::System(System::read(line)?),
            "rate_limit_event" => Self::System(System::rate_limit(line)),
            "command_lifecycle" => {
                let stage = match &*line.text("state")? {
                    "started" => InputStage::Started,
                    "completed" => InputStage::Completed,
                    "cancelled" | "discarded" | "refused" => InputStage::Cancelled,
                    _ => InputStage::Waiting,
                };
                Self::Lifecycle { input: line.get("command_uuid"), stage }
            }
            "control_request" => match line.get("request_id") {
                Some(id) => Self::Request { id, request: CliRequest::read(&line.object("request")) },
                None => Self::NamelessRequest,
            },
            "control_cancel_request" => Self::Withdrawal { id: line.get("request_id")? },
            "control_response" => {
                let response = line.object("response");
                let answer = if response.is("subtype", "error") {
                    Err(ControlError {
                        message: login_hint::rewritten(response.string("error")),
                        code: response.string("error_code"),
                    })
                } else {
                    Ok(response.raw_object("response").unwrap_or_else(|| json::empty_object()))
                };
                Self::Response { id: response.get("request_id")?, answer }
            }
            _ => return None,
        })
    }
}
