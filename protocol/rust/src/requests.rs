//! The one table of the sidecar's requests, with the host's results.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::cli_types::{HookInput, HookOutput, PermissionUpdate};
use super::events::{Scope, ToolRef};
use super::row::{Row, row};
use crate::json::Raw;

macro_rules! requests {
    ($($(#[doc = $doc:literal])+ $name:literal $variant:ident($params:ty) -> $result:ty;)+) => {
        /// Something that the sidecar asks of the host. It serializes as its params.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Request {
            $($(#[doc = $doc])+ $variant($params),)+
        }

        pub(super) fn rows() -> Vec<Row> {
            vec![$(row!($name, [$($doc)+], $params, $result),)+]
        }

        impl Request {
            /// Gives `None` for a request that a later sidecar added.
            pub fn read(op: &str, params: &str) -> Option<serde_json::Result<Self>> {
                match op {
                    $($name => Some(serde_json::from_str(params).map(Self::$variant)),)+
                    _ => None,
                }
            }

            pub fn op(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $name,)+
                }
            }
        }
    };
}

requests! {
    /// Asks whether a tool call may run. Only `"behavior":"allow"` allows it. After a denial the turn goes on.
    ///
    /// Errors: an error response denies the call. So does a result with an unknown or ill-typed member, which also
    /// raises the notice `badResponse`: a misspelt `updated_input` must not run the unedited command.
    "permission.request" Permission(Box<PermissionRequest>) -> PermissionResult;
    /// Asks the host to run one of its tools. A result over 500,000 characters reaches the model as the path of a file.
    ///
    /// Errors: an error response or a malformed result reaches the model as a failed call. A result with unknown
    /// members and no `content` is an empty success, and raises the notice `badResponse`.
    "tool.call" ToolCall(ToolCall) -> ToolResult;
    /// One of the host's hooks fired. The result is Claude Code's hook output, and `{}` changes nothing.
    ///
    /// Errors: for `PreToolUse`, an error response or a malformed result blocks the tool. For any other event it counts
    /// as `{}`. A member that is unknown or ill-typed raises `badResponse`, and the rest is applied. For `PreToolUse` it
    /// blocks the tool if it may have been meant as a decision.
    "hook.call" HookCall(HookCall) -> HookOutput;
    /// An MCP server asks the user to fill a form or to open a page. It comes only with the option `elicitation`.
    ///
    /// Errors: an error response or a malformed result counts as `decline`.
    "elicitation.request" Elicitation(Elicitation) -> ElicitationResult;
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct PermissionRequest {
    #[serde(flatten)]
    pub tool: ToolRef,
    /// The tool's input, as the model wrote it.
    #[schemars(with = "Map<String, Value>")]
    pub input: Raw,
    /// Ways to stop asking about such calls, to send back in `updated_permissions`. Each is a choice of its own, lasts
    /// for the session and writes no file.
    #[schemars(with = "Vec<PermissionUpdate>")]
    pub suggestions: Vec<Map<String, Value>>,
    /// The CLI's words for why it asks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The path that made the call ask, such as one outside the allowed folders.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked_path: Option<String>,
    /// The CLI's short summary of the call, for a dialog's heading.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What raised the request, such as `rule`, `mode`, `hook`, `workingDir`, `safetyCheck` or `classifier`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason_type: Option<String>,
    /// For Edit, Write and NotebookEdit: the `patch` that `tool.completed` will have if the call is allowed unchanged
    /// and the file stays as it is. It is left out when that is not certain: for a file that is not UTF-8, is over
    /// 4 MiB or can't be read within 1 s, for an edit amid mixed line ends, for a diff over 1 MiB, and for a new
    /// notebook cell, whose id is random.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<String>,
    /// Auto mode could not check this call. Show it to a person; an allow covers this call only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unchecked: Option<bool>,
    /// A person must read and answer this. No stored rule or automatic approval should.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_person: Option<bool>,
    /// Offer no "always allow" for this request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub no_always: Option<bool>,
}

/// An unknown or ill-typed member denies the call.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PermissionResult {
    /// Whether the call may run.
    pub behavior: Behavior,
    /// What the model is told about a denial. Default: `<tool_name> was refused`.
    pub message: Option<String>,
    /// Replaces the call's whole input.
    #[schemars(with = "Option<Map<String, Value>>")]
    pub updated_input: Option<Raw>,
    /// The suggestions that the user picked.
    #[schemars(with = "Option<Vec<PermissionUpdate>>")]
    pub updated_permissions: Option<Vec<Map<String, Value>>>,
    /// For AskUserQuestion: the chosen labels, by question.
    pub answers: Option<BTreeMap<String, Labels>>,
    /// With a denial: end the turn too.
    pub interrupt: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Behavior {
    Allow,
    Deny,
}

/// The answer to one question: one label, or several where the question allows that.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected a label or a list of labels")]
pub enum Labels {
    One(String),
    Many(Vec<String>),
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ToolCall {
    #[serde(flatten)]
    pub tool: ToolRef,
    /// As the model wrote them: nothing has checked them against the tool's schema.
    #[schemars(with = "Map<String, Value>")]
    pub arguments: Raw,
    /// A daemon sent this call before, to a host that has left. It may have run there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redelivered: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct ToolResult {
    /// What the model gets.
    pub content: Option<ToolOutput>,
    /// Data, as in an MCP result, where it is spelt `structuredContent`. The model gets it as JSON after `content`,
    /// unless a text there says the same.
    #[serde(alias = "structuredContent")]
    pub structured_content: Option<Value>,
    /// The call failed, and `content` says why.
    // MCP's spelling, so that a forwarded failure is not read as a success.
    #[serde(alias = "isError")]
    pub is_error: Option<bool>,
}

/// A tool's result, as plain text or as blocks.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected a string, or a list of text, image, audio, resource and resource_link blocks")]
pub enum ToolOutput {
    Text(String),
    Blocks(Vec<OutputBlock>),
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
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
    /// As in MCP. The CLI stores it, and tells the model where.
    Audio {
        data: String,
        #[serde(rename = "mimeType")]
        mime_type: String,
    },
    /// As in MCP: `resource` has a `uri`, and a `text` or a `blob`.
    Resource {
        resource: Map<String, Value>,
    },
    /// As in MCP. The model gets it as a line of text.
    #[serde(rename = "resource_link")]
    ResourceLink {
        uri: String,
        name: Option<String>,
        description: Option<String>,
    },
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ImageSource {
    pub media_type: String,
    /// Base64.
    pub data: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct HookCall {
    #[serde(flatten)]
    pub scope: Scope,
    /// Its index in the `hooks` option.
    pub hook: usize,
    /// The hook's event, such as `PreToolUse`.
    pub event: String,
    #[schemars(with = "HookInput")]
    pub input: Raw,
    /// A daemon sent this call before, to a host that has left. It may have run there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redelivered: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Elicitation {
    #[serde(flatten)]
    pub scope: Scope,
    /// The MCP server that asks.
    pub server: String,
    /// What to tell the user.
    pub message: String,
    /// The form to fill, as a JSON Schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub schema: Option<Raw>,
    /// The page to open, in place of a form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ElicitationResult {
    /// What the user did.
    pub action: ElicitationAction,
    /// The filled form.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Map<String, Value>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum ElicitationAction {
    Accept,
    Decline,
    Cancel,
}
