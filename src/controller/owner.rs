//! Whose a tool call or a request to the host is. It ends when its owner does.

use uuid::Uuid;

use crate::wire::events::Scope;

#[derive(Clone, PartialEq, Eq)]
pub enum Owner {
    Turn(Uuid),
    Subagent(LaunchingCall),
    Workflow(LaunchingCall),
    Shell(LaunchingCall),
    /// A call of an MCP tool that goes on in the background, after its placeholder result.
    BackgroundCall(LaunchingCall),
    /// Work that belongs to no turn and no task. It ends with the CLI at the latest.
    Session,
}

/// The tool call that launched a task.
#[derive(Clone, PartialEq, Eq)]
pub struct LaunchingCall {
    pub tool_id: String,
    /// The turn that made the call. A task in the background outlives it.
    pub turn_id: Option<Uuid>,
}

impl Owner {
    pub fn turn_or_session(turn_id: Option<Uuid>) -> Self {
        turn_id.map_or(Self::Session, Self::Turn)
    }

    fn launcher(&self) -> Option<&LaunchingCall> {
        match self {
            Self::Subagent(launcher)
            | Self::Workflow(launcher)
            | Self::Shell(launcher)
            | Self::BackgroundCall(launcher) => Some(launcher),
            Self::Turn(_) | Self::Session => None,
        }
    }

    /// Whether this is the task that the given tool call launched.
    pub fn was_launched_by(&self, tool_id: &str) -> bool {
        self.launcher().is_some_and(|launcher| launcher.tool_id == tool_id)
    }

    /// The turn itself, or the one that launched the task.
    pub fn turn_id(&self) -> Option<Uuid> {
        match self {
            Self::Turn(id) => Some(*id),
            _ => self.launcher()?.turn_id,
        }
    }

    /// How frames name this owner.
    pub fn scope(&self, session_id: Uuid) -> Scope {
        let parent_tool_id = self.launcher().map(|launcher| launcher.tool_id.clone());
        Scope { session_id, turn_id: self.turn_id(), parent_tool_id }
    }
}
