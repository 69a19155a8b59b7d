//! The params of `session/update`, as ACP's schema has them.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use crate::claude::tools::tool_view::ToolKind;
use crate::json::Raw;

#[derive(Serialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Update {
    UserMessageChunk(Chunk),
    AgentMessageChunk(Chunk),
    AgentThoughtChunk(Chunk),
    ToolCall(ToolCall),
    #[serde(rename = "tool_call_update")]
    ToolCallChange(ToolCall),
    #[serde(rename = "available_commands_update")]
    Commands {
        available_commands: Vec<CommandEntry>,
    },
    #[serde(rename = "current_mode_update")]
    Mode {
        current_mode_id: String,
    },
    #[serde(rename = "config_option_update")]
    Config {
        config_options: Vec<ConfigOption>,
    },
    #[serde(rename = "session_info_update")]
    Info {
        title: String,
    },
    #[serde(rename = "usage_update")]
    Usage {
        used: u64,
        size: u64,
        cost: Option<Cost>,
    },
    Plan {
        entries: Vec<PlanEntry>,
    },
    #[serde(rename = "plan_update")]
    MarkdownPlan {
        plan: MarkdownPlan,
    },
    #[serde(rename = "subagent_update")]
    Subagent {
        session_id: String,
        title: String,
        description: Option<String>,
        state: Activity,
    },
    Notice {
        severity: Severity,
        title: String,
    },
    #[serde(rename = "compaction_update")]
    Compaction {
        compaction_id: String,
        status: AcpStatus,
        #[serde(skip_serializing_if = "Option::is_none")]
        summary: Option<Vec<AcpContent>>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "markdown", rename_all = "camelCase")]
pub struct MarkdownPlan {
    pub plan_id: &'static str,
    pub content: String,
    pub path: Option<PathBuf>,
}

#[derive(Serialize)]
#[serde(tag = "state", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Activity {
    Running,
    Idle { stop_reason: Option<&'static str> },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Chunk {
    pub content: AcpContent,
    pub message_id: String,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub meta: Option<Value>,
}

impl Chunk {
    pub fn text(message_id: String, text: String) -> Self {
        Self { content: AcpContent::Text { text }, message_id, meta: None }
    }

    pub fn of_subagent(self, parent_tool_id: &str) -> Self {
        Self { meta: Some(json!({ "claudeCode": { "parentToolUseId": parent_tool_id } })), ..self }
    }
}

#[derive(Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum AcpContent {
    Text { text: String },
    Image { data: String, mime_type: String },
}

impl AcpContent {
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text { text } = self { Some(text) } else { None }
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Info,
    Warning,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AcpStatus {
    Pending,
    InProgress,
    Completed,
    Failed,
    /// Only for a compaction.
    Cancelled,
}

/// A whole call, or a change in which each absent member stays as it was.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub tool_call_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<ToolKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<AcpStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Vec<ToolContent>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locations: Option<Vec<FileLocation>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_input: Option<Raw>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_output: Option<Raw>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub meta: Option<Value>,
}

#[derive(Clone, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum ToolContent {
    Content { content: AcpContent },
    Diff { path: PathBuf, old_text: Option<String>, new_text: String },
    Terminal { terminal_id: String },
    Session { session_id: String },
}

impl ToolContent {
    pub fn text(text: String) -> Self {
        Self::Content { content: AcpContent::Text { text } }
    }

    pub fn fenced(language: &str, text: &str) -> Self {
        Self::text(fenced(language, text))
    }
}

/// Text in a Markdown fence that nothing in it can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

#[derive(Serialize)]
pub struct PlanEntry {
    pub content: String,
    pub priority: &'static str,
    pub status: AcpStatus,
}

#[derive(Serialize)]
pub struct Cost {
    pub amount: f64,
    pub currency: &'static str,
}

#[derive(Clone, Serialize)]
pub struct FileLocation {
    pub path: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

#[derive(Clone, Serialize)]
pub struct CommandEntry {
    pub name: String,
    description: String,
    input: Option<Hint>,
}

#[derive(Clone, Serialize)]
struct Hint {
    hint: String,
}

pub fn entry(name: &str, description: &str, hint: &str) -> CommandEntry {
    let input = (!hint.is_empty()).then(|| Hint { hint: hint.into() });
    CommandEntry { name: name.into(), description: description.into(), input }
}

#[derive(Clone, PartialEq, Serialize)]
pub struct ConfigOption {
    pub id: &'static str,
    name: &'static str,
    category: &'static str,
    #[serde(flatten)]
    pub control: OptionControl,
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum OptionControl {
    Select { current_value: String, options: Vec<OptionValue> },
    Boolean { current_value: bool, description: &'static str },
}

#[derive(Clone, PartialEq, Serialize)]
pub struct OptionValue {
    pub value: String,
    name: String,
    description: Option<String>,
}

pub fn choice(value: &str, name: &str, description: &str) -> OptionValue {
    OptionValue {
        value: value.into(),
        name: name.into(),
        description: (!description.is_empty()).then(|| description.into()),
    }
}

pub fn select(
    id: &'static str,
    name: &'static str,
    category: &'static str,
    current: &str,
    options: Vec<OptionValue>,
) -> ConfigOption {
    ConfigOption { id, name, category, control: OptionControl::Select { current_value: current.into(), options } }
}
