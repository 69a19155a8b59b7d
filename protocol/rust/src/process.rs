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
    /// A name that stays the same on each connection of one host to a daemon. A newer connection ends the older one,
    /// which may only have gone silent. If it repeats a request of an earlier connection, with the same id, op and
    /// params, it gets that request's response, and nothing runs twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_id: Option<String>,
    /// With `host_id`: the ids of the requests that still wait for a response. The daemon forgets all others, so a host
    /// that starts to count its ids anew gives an empty list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_ids: Option<Vec<RequestId>>,
    /// With `host_id`: how many `peer.receipt` events the host has got. The later ones follow the response. Without
    /// it, only those follow that came while the host had no connection, and the count starts again at 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipts_seen: Option<u64>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Greeting {
    /// The protocol that the sidecar speaks: 1.
    pub protocol: u64,
    /// The sidecar's name, version and process id.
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
    /// Only under `--daemon`. All other members then describe the daemon, which may be older than the binary that the
    /// host spawned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daemon: Option<Daemon>,
    /// Those of `open_ids` that the daemon has taken in and will not run again. The others never arrived, or only read.
    /// It is absent if the daemon can't tell, and a request that is sent again may then run twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub received_ids: Option<Vec<RequestId>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Daemon {
    /// As given to `--daemon`.
    pub name: String,
    /// If it differs after a reconnect, the earlier daemon and its sessions have ended.
    pub pid: u32,
    pub version: String,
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
