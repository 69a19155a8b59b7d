//! Params and results of the ops that concern the sidecar itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::frame::RequestId;

/// Unknown members are ignored here, so that a later host can greet this sidecar.
#[derive(Deserialize, JsonSchema)]
pub struct Hello {
    /// The protocol that the host speaks: 1.
    #[schemars(with = "u64")]
    pub protocol: Value,
    /// Anything that names the host, for the log.
    pub client: Option<Value>,
}

#[derive(Serialize, JsonSchema)]
pub struct Greeting {
    pub protocol: u64,
    pub sidecar: Sidecar,
    /// The trimmed output of `claude --version`, or `unknown`.
    pub cli_version: String,
    /// Always `none`: there is no SDK in between.
    pub sdk_version: &'static str,
    /// The ops that this sidecar serves.
    pub ops: &'static [&'static str],
    /// The session options that this sidecar accepts.
    pub options: &'static [&'static str],
    /// Whether the model is the scripted one.
    pub offline: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Sidecar {
    pub name: &'static str,
    pub version: &'static str,
    pub pid: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cancel {
    /// The id of the host's own request.
    pub id: RequestId,
}

#[derive(Serialize, JsonSchema)]
pub struct Cancellation {
    /// False if that request is answered already, or is past the point where it can be undone.
    pub cancelled: bool,
}
