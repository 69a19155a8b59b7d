//! Params and results of the ops by which a host finds and joins a daemon's sessions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// The `seq` of the last event that the host has, or 0 for all. Absent: only the running turn so far.
    pub after_seq: Option<u64>,
    /// Get the events, and none of the requests.
    pub watch: Option<bool>,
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
}
