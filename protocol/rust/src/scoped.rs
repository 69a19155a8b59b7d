//! Which session an event or a request is about.

use uuid::Uuid;

use crate::events::*;
use crate::mcp::McpUpdated;
use crate::meters::{QuotaUpdated, UsageUpdated};
use crate::peers::PeerReceipt;
use crate::requests::Request;
use crate::state::State;
use crate::timeline::{ItemDelta, ItemRemoved, ItemUpdated};
use crate::turn::TurnCompleted;

/// The params of each event implement it, for [`Event::session_id`].
pub(crate) trait OfSession {
    fn session_id(&self) -> Option<Uuid>;
}

/// Each row lists types, and the member in which they name their session.
macro_rules! of_session {
    ($($path:tt: $($type:ty),+;)+) => { $($(of_session!(@one $type, $path);)+)+ };
    (@one $type:ty, [$($member:ident).+]) => {
        impl OfSession for $type {
            fn session_id(&self) -> Option<Uuid> {
                Some(self.$($member).+)
            }
        }
    };
}

of_session! {
    [session_id]: State, SessionClosed, TurnStarted, TurnCompleted, Failure, CliRaw;
    [session_id]: McpUpdated, UsageUpdated, QuotaUpdated, CommandsUpdated;
    [session_id]: ItemUpdated, ItemDelta, ItemRemoved;
    [scope.session_id]: BlockText, BlockDiscarded, ToolRef, TaskUpdated, ShellOutput, Notice, RequestCancelled;
    [tool.scope.session_id]: ToolDelta, ToolStarted, ToolCompleted;
}

impl OfSession for PeerReceipt {
    fn session_id(&self) -> Option<Uuid> {
        None
    }
}

impl Request {
    pub fn scope(&self) -> &Scope {
        match self {
            Self::Permission(request) => &request.tool.scope,
            Self::ToolCall(call) => &call.tool.scope,
            Self::HookCall(call) => &call.scope,
            Self::Elicitation(request) => &request.scope,
        }
    }

    /// The tool call that its params name.
    pub fn tool_id(&self) -> Option<&str> {
        match self {
            Self::Permission(request) => Some(&request.tool.tool_id),
            Self::ToolCall(call) => Some(&call.tool.tool_id),
            Self::HookCall(_) | Self::Elicitation(_) => None,
        }
    }
}
