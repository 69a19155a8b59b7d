//! The CLI's control requests, and its refusals of ours.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::claude::link::mcp;
use crate::json::{self, Fields};

/// The callback id of the hook that comes before each edit.
pub const EDIT_WATCH: &str = "edits";

pub enum CliRequest<'a> {
    Permission(PermissionAsk<'a>),
    Hook(HookCallback<'a>),
    Mcp { server: String, message: mcp::McpMessage<'a> },
    Elicitation(ElicitationAsk<'a>),
    Unknown { subtype: String },
}

pub struct ToolUse<'a> {
    /// Empty if the CLI named none.
    pub id: String,
    pub name: String,
    pub input: &'a RawValue,
}

pub struct PermissionAsk<'a> {
    pub tool: ToolUse<'a>,
    pub agent_id: Option<String>,
    pub suggestions: Vec<Map<String, Value>>,
    pub reason: Option<String>,
    pub blocked_path: Option<String>,
    pub description: Option<String>,
    pub reason_type: Option<String>,
    pub unchecked: bool,
    pub needs_person: bool,
    pub no_always: bool,
}

pub struct HookCallback<'a> {
    /// Its index among the host's hooks. `None` for the sidecar's own.
    pub host_hook: Option<usize>,
    /// It is the sidecar's own, on a call that is about to change a file.
    pub precedes_edit: bool,
    /// It is the sidecar's hook for changes to files.
    pub is_for_changes: bool,
    pub input: Fields<'a>,
    pub tool: Option<ToolUse<'a>>,
    pub agent_id: Option<String>,
}

/// The callback id of the hooks that hold a call while the files are captured.
pub const CHANGES_HOOK: &str = "changes";

pub struct ElicitationAsk<'a> {
    pub server: String,
    pub message: String,
    pub schema: Option<&'a RawValue>,
    pub url: Option<String>,
}

pub struct ControlError {
    pub message: String,
    pub code: String,
}

impl HookCallback<'_> {
    /// If the prompt is the CLI's own news of ended tasks, their ids.
    pub fn reported_tasks(&self) -> Option<Vec<String>> {
        let prompt =
            self.input.text("prompt").filter(|prompt| prompt.trim_start().starts_with("<task-notification>"))?;
        Some(prompt.split("<task-id>").skip(1).filter_map(|rest| Some(rest.split_once('<')?.0.to_owned())).collect())
    }
}

impl ControlError {
    pub fn is_unsupported(&self) -> bool {
        self.code == "unsupported_request" || self.message.starts_with("Unsupported control request")
    }
}

impl<'a> CliRequest<'a> {
    /// False for the routine traffic of an MCP server, without which a CLI can't start.
    pub fn needs_host(&self) -> bool {
        !matches!(self, Self::Mcp { message, .. } if !matches!(message, mcp::McpMessage::Call { .. }))
    }

    pub fn read(request: &Fields<'a>) -> Self {
        match &*request.string("subtype") {
            "can_use_tool" => Self::Permission(PermissionAsk {
                tool: ToolUse::read(request, "input"),
                agent_id: request.get("agent_id"),
                suggestions: request.get("permission_suggestions").unwrap_or_default(),
                reason: request.get("decision_reason"),
                blocked_path: request.get("blocked_path"),
                description: request.get("description"),
                reason_type: request.get("decision_reason_type"),
                unchecked: request.flag("auto_mode_unchecked"),
                needs_person: request.flag("requires_user_interaction"),
                no_always: request.flag("suppress_always_allow_rule"),
            }),
            "hook_callback" => {
                let input = request.object("input");
                Self::Hook(HookCallback {
                    host_hook: request.string("callback_id").parse().ok(),
                    precedes_edit: request.is("callback_id", EDIT_WATCH),
                    is_for_changes: request.is("callback_id", CHANGES_HOOK),
                    tool: input.raw("tool_name").map(|_| ToolUse::read(&input, "tool_input")),
                    agent_id: input.get("agent_id"),
                    input,
                })
            }
            "mcp_message" => Self::Mcp {
                server: request.string("server_name"),
                message: mcp::McpMessage::read(&request.object("message")),
            },
            "elicitation" => Self::Elicitation(ElicitationAsk {
                server: request.string("mcp_server_name"),
                message: request.string("message"),
                schema: request.raw_object("requested_schema"),
                url: request.get("url"),
            }),
            subtype => Self::Unknown { subtype: subtype.to_owned() },
        }
    }
}

impl<'a> ToolUse<'a> {
    /// `input` names the member that holds the tool's input.
    pub fn read(fields: &Fields<'a>, input: &str) -> Self {
        let input = fields.raw_object(input).unwrap_or_else(|| json::empty_object());
        Self { id: fields.string("tool_use_id"), name: fields.string("tool_name"), input }
    }
}
