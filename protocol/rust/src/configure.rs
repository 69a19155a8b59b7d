//! Changes to how an open session is set up, and what its user has granted.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::options::{Effort, Options, SettingSource, Settings};

/// Each member replaces the option of the same name as a whole. One that is absent stays as it is.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Configure {
    /// Default: the one open session. It is required once the host has had two open at once.
    pub session_id: Option<String>,
    /// Going back to `default` needs a new CLI.
    pub effort: Option<Effort>,
    pub thinking: Option<Thinking>,
    /// Further existing directories that the tools may use.
    pub add_dirs: Option<Vec<PathBuf>>,
    /// Rules that pre-approve tool calls. What the user has granted stays.
    pub allowed_tools: Option<Vec<String>>,
    /// Rules that remove tools or deny calls.
    pub disallowed_tools: Option<Vec<String>>,
    /// MCP servers by name. One whose definition is unchanged stays connected.
    pub mcp_servers: Option<BTreeMap<String, Map<String, Value>>>,
    /// Claude Code settings, or the path of a file, which is read now. `permissions` and `env` apply at once, and
    /// some other keys only once nothing runs in the session.
    pub settings: Option<Settings>,
    /// The agent that the session runs as, or `default` for none. Another agent needs a new CLI.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The settings files to load. Other sources need a new CLI.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setting_sources: Option<Vec<SettingSource>>,
    /// Variables for the CLI and its shells. They always bring a new CLI, which also takes up a new login.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub env: Option<BTreeMap<String, Option<String>>>,
}

impl Configure {
    pub fn into_options(self) -> Options {
        let Self { effort, thinking, add_dirs, allowed_tools, disallowed_tools, mcp_servers, settings, .. } = self;
        let Self { agent, setting_sources, env, .. } = self;
        let live = Options { effort, thinking, add_dirs, mcp_servers, settings, ..Options::default() };
        Options { allowed_tools, disallowed_tools, agent, setting_sources, env, ..live }
    }
}

/// How the model reasons before it answers. `{}` leaves all of it to the CLI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Thinking {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<ThinkingKind>,
    /// The most tokens to think with, and at least 1,024. Models that think adaptively ignore it, and go by `effort`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget_tokens: Option<NonZeroU32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display: Option<ThinkingDisplay>,
}

/// Whether the model thinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ThinkingKind {
    /// It decides when and how much. An older model gets the CLI's usual budget.
    Adaptive,
    /// It thinks within `budget_tokens`.
    Enabled,
    /// It does not think. Some current models can't turn thinking off, and go on with it.
    Disabled,
}

/// What the thinking events hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ThinkingDisplay {
    /// A summary of the reasoning. Current models leave the text empty without this.
    Summarized,
    /// No text.
    Omitted,
}

/// What the answers' `updated_permissions` have granted. Each member is one of a session's
/// options, and is absent if there is nothing in it.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Grants {
    /// The rules that allow calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allowed_tools: Vec<String>,
    /// The rules that deny calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disallowed_tools: Vec<String>,
    /// The directories that were added.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub add_dirs: Vec<PathBuf>,
    /// The mode that an answer chose, while it is in force. "Always allow edits" is `acceptEdits`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission_mode: Option<String>,
    /// The rules that make a call ask, which have no option of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub settings: Option<Map<String, Value>>,
}
