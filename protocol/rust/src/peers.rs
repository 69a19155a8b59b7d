//! Profiles, other running sessions, and messages to them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProfileListParams {}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ProfileListResult {
    /// Each config directory, once.
    pub profiles: Vec<Profile>,
}

/// A config directory of Claude Code, with its own login, settings and sessions.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Profile {
    /// What the `profile` option and param take.
    pub name: String,
    pub config_dir: String,
    pub source: ProfileSource,
    /// Whether this is the one in use where no profile is named.
    pub current: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

/// Where a profile was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ProfileSource {
    /// `~/.claude`.
    Default,
    /// An entry of the profiles file.
    ProfilesFile,
    /// A config directory in the folder that the profiles file names.
    ProfilesDir,
    /// `CLAUDE_CONFIG_DIR`.
    Environment,
    /// One that a later sidecar added.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PeerListParams {
    /// Only this profile's sessions. Default: those of all profiles.
    pub profile: Option<String>,
    /// Only sessions with this text in their name, `cwd` or id, ignoring case.
    pub query: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct PeerListResult {
    /// The running sessions that fit.
    pub peers: Vec<Peer>,
}

/// A Claude Code session that is running on this machine.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Peer {
    pub pid: u32,
    /// The id of its transcript, which `/clear` changes.
    pub session_id: Uuid,
    /// Empty if it has none.
    pub name: String,
    pub profile: String,
    pub cwd: String,
    pub status: PeerStatus,
    /// Its CLI's version, or `unknown`.
    pub version: String,
    /// Whether this sidecar started it.
    pub own: bool,
    /// Where it keeps its scratch files, provided that its temp directory is the sidecar's. Made on first use.
    pub scratchpad_dir: String,
    pub compatible: PeerCompatibility,
    /// For people: why each `false` in `compatible` is so.
    pub reasons: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PeerStatus {
    /// Nothing runs.
    Idle,
    /// A turn runs.
    Busy,
    /// It waits for an approval.
    Waiting,
    /// No turn runs, but a background shell does.
    Shell,
    /// It declares no status, or one that this release doesn't know.
    #[serde(other)]
    Unknown,
}

/// What works with a peer, judged by the fields that it declares.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct PeerCompatibility {
    /// `peer.send` can reach it.
    pub messaging: bool,
    /// `scratchpad_dir` could be worked out. Otherwise that is empty.
    pub scratchpad: bool,
    /// Its start time was checked, so its pid is not one that another process has reused.
    pub liveness: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PeerSendParams {
    /// An optional `profile/`, then `pid:N`, a session id, a name or the start of an id.
    pub to: String,
    /// The message.
    pub text: String,
    /// A label for the sender, such as your app's name. The receiver takes it as a claim.
    pub from: String,
    /// The sender's name as people see it, cut at 64 characters.
    pub from_name: Option<String>,
    /// Default: `next`.
    pub priority: Option<PeerPriority>,
    /// The final receipt comes within this time. Default: 300,000.
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PeerPriority {
    /// Join the peer's running turn, or start one.
    #[default]
    Next,
    /// Wait until the peer is idle.
    Later,
    /// Abort the peer's turn and its open approval.
    Now,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct PeerSendResult {
    /// The id in this message's `peer.receipt` events.
    pub msg_id: Uuid,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct PeerReceipt {
    /// The id that `peer.send` returned.
    pub msg_id: Uuid,
    /// How far the message got.
    pub state: ReceiptState,
    /// For people: why it was not delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ReceiptState {
    /// Written to the peer's socket. Not final.
    Written,
    /// Seen in the peer's transcript.
    Delivered,
    /// Written, never seen, and not sent again. It may still arrive.
    Unconfirmed,
    /// Never written.
    Expired,
    /// The peer's session ended before the message was seen.
    Gone,
    /// One that a later sidecar added.
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PeerRenameParams {
    /// As in `peer.send`.
    pub to: String,
    /// The new name.
    pub name: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct PeerRenameResult {
    /// The name that the peer has now: with a suffix if yours was taken, the old one if it ignored the request.
    pub name: String,
}
