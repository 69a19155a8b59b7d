//! The one table of the sidecar's requests, with the host's results.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::events::{Scope, ToolRef};
use super::row::{Row, row};
use crate::json::Raw;

macro_rules! requests {
    ($($(#[doc = $doc:literal])+ $name:literal $variant:ident($params:ty) -> $result:ty;)+) => {
        #[derive(Serialize)]
        #[serde(untagged)]
        pub enum Request<'a> {
            $($(#[doc = $doc])+ $variant($params),)+
        }

        #[allow(clippy::extra_unused_lifetimes, reason = "the table's types name it")]
        pub(super) fn rows<'a>() -> Vec<Row> {
            vec![$(row!($name, [$($doc)+], $params, $result),)+]
        }

        impl Request<'_> {
            pub fn op(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                }
            }
        }
    };
}

requests! {
    /// May this tool call run?
    "permission.request" Permission(PermissionRequest<'a>) -> PermissionResult;
    /// Run one of the host's tools.
    "tool.call" ToolCall(ToolCall<'a>) -> ToolResult;
    /// One of the host's hooks fired. The result is Claude Code's hook output; `{}` is neutral.
    "hook.call" HookCall(HookCall<'a>) -> Map<String, Value>;
    /// An MCP server asks the user for something.
    "elicitation.request" Elicitation(Elicitation<'a>) -> ElicitationResult;
}

#[derive(Serialize, JsonSchema)]
pub struct PermissionRequest<'a> {
    #[serde(flatten)]
    pub tool: ToolRef<'a>,
    #[schemars(with = "Map<String, Value>")]
    pub input: &'a RawValue,
    /// Separate choices for `updated_permissions`, scoped to the session so that none writes a file.
    pub suggestions: Vec<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_path: Option<String>,
}

/// An unknown or ill-typed member denies the call.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PermissionResult {
    pub behavior: Behavior,
    /// What the model is told about a denial.
    pub message: Option<String>,
    /// Replaces the call's whole input.
    #[schemars(with = "Option<Map<String, Value>>")]
    pub updated_input: Option<Raw>,
    /// The suggestions that the user picked.
    pub updated_permissions: Option<Vec<Map<String, Value>>>,
    /// For AskUserQuestion: the chosen labels, by question.
    pub answers: Option<BTreeMap<String, Labels>>,
    /// With a denial: end the turn too.
    pub interrupt: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Behavior {
    Allow,
    Deny,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a label or a list of labels")]
pub enum Labels {
    One(String),
    Many(Vec<String>),
}

#[derive(Serialize, JsonSchema)]
pub struct ToolCall<'a> {
    #[serde(flatten)]
    pub tool: ToolRef<'a>,
    /// As the model wrote them: nothing has checked them against the tool's schema.
    #[schemars(with = "Map<String, Value>")]
    pub arguments: &'a RawValue,
}

#[derive(Deserialize, JsonSchema)]
pub struct ToolResult {
    pub content: Option<ToolOutput>,
    // MCP's spelling, so that a forwarded failure is not read as a success.
    #[serde(alias = "isError")]
    pub is_error: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, or a list of text and image blocks")]
pub enum ToolOutput {
    Text(String),
    Blocks(Vec<OutputBlock>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum OutputBlock {
    Text {
        text: String,
    },
    /// Either with a `source`, as in a prompt, or with `data` and `mimeType`, as in MCP.
    Image {
        source: Option<ImageSource>,
        data: Option<String>,
        #[serde(rename = "mimeType")]
        mime_type: Option<String>,
    },
}

#[derive(Deserialize, JsonSchema)]
pub struct ImageSource {
    pub media_type: String,
    /// Base64.
    pub data: String,
}

#[derive(Serialize, JsonSchema)]
pub struct HookCall<'a> {
    #[serde(flatten)]
    pub scope: &'a Scope,
    /// Its index in the `hooks` option.
    pub hook: usize,
    pub event: &'a str,
    /// Claude Code's hook input.
    #[schemars(with = "Map<String, Value>")]
    pub input: &'a RawValue,
}

#[derive(Serialize, JsonSchema)]
pub struct Elicitation<'a> {
    #[serde(flatten)]
    pub scope: &'a Scope,
    /// The MCP server that asks.
    pub server: String,
    pub message: String,
    /// The form to fill, as a JSON Schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub schema: Option<&'a RawValue>,
    /// The page to open, in place of a form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct ElicitationResult {
    pub action: ElicitationAction,
    /// The filled form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Map<String, Value>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ElicitationAction {
    Accept,
    Decline,
    Cancel,
}
