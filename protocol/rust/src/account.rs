//! Whether the CLI is logged in.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountReadParams {
    /// The profile whose login is read. Default: the sidecar's own.
    pub profile: Option<String>,
    /// A config directory in place of a `profile`, as in the option of that name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_dir: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
pub struct LoginStatus {
    /// Whether the CLI has a credential. It is not tried against the API.
    pub logged_in: bool,
    /// Where the credential comes from, such as `claude.ai`, `ANTHROPIC_API_KEY` or `bedrock`, or else `none`.
    pub source: String,
    /// The address of an account that logged in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
    /// The name of its organization.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organization: Option<String>,
    /// Its plan, such as `pro` or `max`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subscription: Option<String>,
}
