//! Params and results of the ops that concern the sidecar itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::frame::RequestId;

/// Unknown members are ignored here, so that a later host can greet this sidecar.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Hello {
    /// The protocol that the host speaks: 1.
    #[schemars(with = "u64")]
    pub protocol: Value,
    /// Anything that names the host, for the log.
    pub client: Option<Value>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Greeting {
    pub protocol: u64,
    pub sidecar: Sidecar,
    /// The trimmed output of `claude --version`, or `unknown`. A missing CLI does not refuse the `hello`.
    pub cli_version: String,
    /// Always `none`: there is no SDK in between.
    pub sdk_version: String,
    /// The ops that this sidecar serves.
    pub ops: Vec<String>,
    /// The session options that this sidecar accepts.
    pub options: Vec<String>,
    /// Whether the model is the scripted one.
    pub offline: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Sidecar {
    /// Always `claude-sidecar`.
    pub name: String,
    pub version: String,
    pub pid: u32,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    /// The id of the host's own request.
    pub id: RequestId,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Cancellation {
    /// False if that request is answered already, or is past the point where it can be undone.
    pub cancelled: bool,
}
