//! Params and results of the ops on one open session.

use std::num::NonZeroU64;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::changes::{Conflict, NotCovered};
use super::options::{Effort, HostTool, PermissionMode};
use crate::json::Raw;

macro_rules! session_params {
    ($($name:ident { $($members:tt)* })+) => {$(
        #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// Default: the one open session. It is required once the host has had two open at once.
            pub session_id: Option<String>,
            $($members)*
        }
    )+};
}
pub(super) use session_params;

session_params! {
    Target {}
    Rename {
        /// The new title.
        pub title: String,
        /// The profile of a stored session.
        pub profile: Option<String>,
        /// A config directory in place of a `profile`, as in the option of that name.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub config_dir: Option<PathBuf>,
    }
    Rewind {
        /// The first turn to remove.
        pub before_turn: Uuid,
        /// Also take back what those turns changed in files, as `changes.revert` does. It needs the option
        /// `checkpoints` or `track_changes`.
        pub files: Option<bool>,
        /// Only tell what would happen.
        pub dry_run: Option<bool>,
    }
    Interrupt {
        /// Default: the running turn and all queued ones.
        pub turn_id: Option<Uuid>,
        /// Also stop the background tasks, and let no follow-up turn run.
        pub stop_tasks: Option<bool>,
    }
    SetModel {
        /// Absent: the default model.
        pub model: Option<String>,
        pub effort: Option<Effort>,
    }
    SetPermission {
        #[schemars(with = "PermissionMode")]
        pub permission_mode: String,
    }
    SetTools {
        /// All of the host's tools from now on.
        pub tools: Vec<HostTool>,
    }
    StopTask {
        /// The task, as `task.updated` named it.
        pub task_id: String,
    }
    Background {
        /// The call, as `tool.started` named it.
        pub tool_id: String,
    }
    SuggestFiles {
        /// What follows the `@`. An empty one lists the session's folder, ignored files included.
        pub query: String,
    }
    SideAsk {
        /// 1 to 8,000 characters.
        pub question: String,
        /// At most 20 earlier side questions, oldest first.
        pub history: Option<Vec<SideExchange>>,
        /// Default: 120,000.
        pub timeout_ms: Option<NonZeroU64>,
    }
    Control {
        /// A control request of the CLI, with its `subtype`.
        #[schemars(with = "Map<String, Value>")]
        pub request: Raw,
    }
}

/// An earlier side question, and the answer that it got.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SideExchange {
    pub question: String,
    pub response: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Done {}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Rewound {
    /// Oldest first.
    pub removed_turns: Vec<Uuid>,
    /// The prompt of the first removed turn.
    pub text: String,
    /// With `files`: the files that were restored.
    pub files_changed: Vec<String>,
    /// With `files`: the files that stay as they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflicts: Option<Vec<Conflict>>,
    /// With `files`: what could not be taken back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_covered: Option<Vec<NotCovered>>,
    /// `changes.revert` with this id puts the files back as they were before the rewind.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undo_id: Option<Uuid>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ContextUsage {
    /// The tokens that are in the context now.
    pub tokens: u64,
    /// The room that the CLI gives the conversation before it compacts. It can be less than the model's window.
    pub max_tokens: u64,
    /// The CLI does not know the model, so the size of its window is a guess.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_context_guessed: Option<bool>,
    /// What takes up the room.
    pub categories: Vec<ContextCategory>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ContextCategory {
    pub name: String,
    pub tokens: u64,
    /// It is absent if the CLI does not tell it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<CategoryKind>,
}

/// How a category counts. All but the deferred ones add up to `max_tokens`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CategoryKind {
    /// It is in the context.
    Used,
    /// It is the room that is left.
    Free,
    /// It is kept free for a compaction.
    Buffer,
    /// It is tools that enter the context only once the model looks them up.
    Deferred,
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Backgrounded {
    /// It is false if the call is over, unknown, waiting for the host, or of a tool that can't be moved.
    pub backgrounded: bool,
    /// The task that goes on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct SuggestedFiles {
    /// Best first, and relative to the session's folder where they lie in it. A folder's ends in a separator.
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Interrupted {
    /// The turns that ended as `interrupted`.
    pub interrupted: Vec<Uuid>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ModelSet {
    /// The full id of the model now in use.
    pub model: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct PermissionSet {
    /// The mode now in force.
    pub permission_mode: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct SideAnswer {
    /// The model's answer.
    pub answer: String,
    /// What the answer could see.
    pub context_note: String,
}
