//! Params and results of the ops by which a host finds and joins a daemon's sessions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::options::{Hook, HostTool};
use super::state::State;

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SidecarReadParams {}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct SidecarDetails {
    /// The open sessions, oldest first.
    pub sessions: Vec<State>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Attach {
    /// An open session.
    pub session_id: String,
    /// The `seq` of the last event that the host has, or 0 for all. Absent: only the running turn so far. One from
    /// before the session was last closed counts as absent.
    pub after_seq: Option<u64>,
    /// Get the events, and none of the requests.
    pub watch: Option<bool>,
    /// What this host has a callback for. It is asked nothing else. Default: what its `host_id` had when it was last
    /// attached, or else all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callbacks: Option<Vec<CallbackKind>>,
    /// The only tools that this host serves. One that the session lacks, or defines otherwise, refuses the attach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<HostTool>>,
    /// The only hooks that this host serves. One that the session lacks at the same index refuses the attach.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hooks: Option<Vec<Hook>>,
}

/// A kind of request that a host can answer: `permission.request`, `tool.call`, `hook.call` or `elicitation.request`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CallbackKind {
    Permission,
    Tool,
    Hook,
    Elicitation,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Attached {
    #[serde(flatten)]
    pub state: State,
    /// If true, every event after `after_seq` follows. If false, only the running turn so far does, and the rest is in
    /// the history.
    pub complete: bool,
    /// The `seq` of the session's newest event. Those after it are live.
    pub seq: u64,
    /// The ids of the session's requests that wait for an answer. Any other that the host still holds has ended, even
    /// if its `request.cancelled` was lost. It is absent if there are none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_requests: Option<Vec<u64>>,
}
