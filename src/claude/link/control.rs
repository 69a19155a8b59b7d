//! The lines that we write to the CLI. A malformed one would be fatal to it, so all are built here.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use uuid::Uuid;

use crate::json::Raw;
use crate::wire::configure::{Thinking, ThinkingDisplay, ThinkingKind};

/// The budget that the CLI gives a model which needs one. An adaptive model ignores it.
const USUAL_THINKING_TOKENS: u32 = 31_999;

#[derive(Serialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum Request<'a> {
    Initialize(Initialize<'a>),
    GetSettings,
    GetSandboxDialog,
    GetUsage {
        /// Spares the CLI a scan of the last week's transcripts.
        skip_behaviors: bool,
    },
    GetContextUsage,
    McpStatus,
    EndSession,
    Interrupt {
        /// Also drops task notifications and peers' messages.
        cancel_queued: bool,
    },
    CancelAsyncMessage {
        message_uuid: Uuid,
    },
    StopTask {
        task_id: &'a str,
    },
    BackgroundTasks {
        tool_use_id: &'a str,
    },
    GetTaskOutput {
        task_id: &'a str,
    },
    FileSuggestions {
        query: &'a str,
    },
    SetModel {
        #[serde(skip_serializing_if = "Option::is_none")]
        model: Option<&'a str>,
    },
    ApplyFlagSettings {
        settings: Value,
    },
    /// A null puts back what the CLI started with.
    SetMaxThinkingTokens {
        max_thinking_tokens: Option<u32>,
        thinking_display: Option<ThinkingDisplay>,
    },
    ListPermissionRules,
    SetPermissionMode {
        mode: &'a str,
    },
    RenameSession {
        title: &'a str,
    },
    GenerateSessionTitle {
        description: &'a str,
        persist: bool,
    },
    SetCwd {
        path: &'a str,
        trust_accepted: bool,
        trusted_directory: &'a str,
    },
    SideQuestion {
        question: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        history: Option<Raw>,
    },
    RewindConversation {
        target_message_uuid: Uuid,
        #[serde(skip_serializing_if = "Option::is_none")]
        last_seen_user_message_uuid: Option<&'a str>,
    },
    McpMessage {
        server_name: &'a str,
        message: Value,
    },
    #[serde(rename_all = "camelCase")]
    McpReconnect {
        server_name: &'a str,
    },
    #[serde(rename_all = "camelCase")]
    McpAuthenticate {
        server_name: &'a str,
    },
    #[serde(rename_all = "camelCase")]
    McpOauthCallbackUrl {
        server_name: &'a str,
        callback_url: &'a str,
    },
    /// The CLI keeps the choice for the folder.
    #[serde(rename_all = "camelCase")]
    McpToggle {
        server_name: &'a str,
        enabled: bool,
    },
    McpSetServers {
        servers: Map<String, Value>,
    },
    #[serde(untagged)]
    Raw(&'a RawValue),
}

impl Request<'_> {
    /// Asks for the output of no task, to learn whether the CLI knows the request.
    pub const OUTPUT_PROBE: Self = Self::GetTaskOutput { task_id: "b00000000" };

    pub fn set_thinking(thinking: Thinking) -> Self {
        let budget = thinking.budget_tokens.map(u32::from);
        let max_thinking_tokens = match thinking.kind {
            None => budget,
            Some(ThinkingKind::Disabled) => Some(0),
            Some(ThinkingKind::Adaptive | ThinkingKind::Enabled) => budget.or(Some(USUAL_THINKING_TOKENS)),
        };
        Self::SetMaxThinkingTokens { max_thinking_tokens, thinking_display: thinking.display }
    }

    pub fn set_effort(effort: &str) -> Self {
        Self::ApplyFlagSettings { settings: json!({ "effortLevel": effort }) }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize<'a> {
    pub hooks: BTreeMap<&'a str, Vec<HookMatcher>>,
    pub sdk_mcp_servers: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_prompt: Option<[&'a str; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append_system_prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub append_subagent_system_prompt: Option<&'a str>,
    /// Unless false, the CLI records its first prompt and tool definitions, and ignores later ones, on resume too.
    pub system_prompt_snapshot: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agents: Option<&'a BTreeMap<String, Map<String, Value>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skills: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan_mode_instructions: Option<&'a str>,
    pub forward_subagent_text: bool,
    /// Makes an interrupt spare the background subagents.
    pub per_task_stop_affordance: bool,
    pub ask_when_auto_mode_cannot_check: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HookMatcher {
    pub hook_callback_ids: [String; 1],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matcher: Option<String>,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_failure: Option<&'static str>,
}

#[derive(Serialize)]
#[serde(tag = "behavior", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Decision<'a> {
    Allow {
        #[serde(skip_serializing_if = "Option::is_none")]
        updated_input: Option<&'a RawValue>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        updated_permissions: Vec<Map<String, Value>>,
    },
    Deny {
        message: &'a str,
        interrupt: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum InputLine<'a, T> {
    ControlRequest {
        request_id: String,
        request: T,
    },
    ControlResponse {
        response: ControlResponse<'a, T>,
    },
    User {
        uuid: Uuid,
        parent_tool_use_id: (),
        message: UserMessage<T>,
        priority: &'static str,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        client_composed: bool,
        #[serde(rename = "shouldQuery", skip_serializing_if = "Option::is_none")]
        should_query: Option<bool>,
        #[serde(rename = "isSynthetic", skip_serializing_if = "std::ops::Not::not")]
        is_synthetic: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
enum ControlResponse<'a, T> {
    Success { request_id: &'a str, response: T },
    Error { request_id: &'a str, error: T },
}

#[derive(Serialize)]
struct UserMessage<T> {
    role: &'static str,
    content: T,
}

pub fn request(id: u64, request: &Request) -> Vec<u8> {
    encode(&InputLine::ControlRequest { request_id: id.to_string(), request })
}

pub fn withdrawal(id: u64) -> Vec<u8> {
    encode(&json!({ "type": "control_cancel_request", "request_id": id.to_string() }))
}

pub fn answer(request_id: &str, response: &impl Serialize) -> Vec<u8> {
    encode(&InputLine::ControlResponse { response: ControlResponse::Success { request_id, response } })
}

pub fn refusal(request_id: &str, error: &str) -> Vec<u8> {
    encode(&InputLine::ControlResponse { response: ControlResponse::Error { request_id, error } })
}

/// Input that does not `join` has the priority that no turn takes in, not even one that the CLI is just starting.
pub fn input(uuid: Uuid, content: &RawValue, join: bool, literal: bool, calls_model: bool) -> Vec<u8> {
    let (message, priority) = (UserMessage { role: "user", content }, if join { "next" } else { "later" });
    encode(&InputLine::User {
        uuid,
        parent_tool_use_id: (),
        message,
        priority,
        client_composed: literal,
        should_query: (!calls_model).then_some(false),
        is_synthetic: false,
    })
}

/// Input that nobody typed. The CLI tells the model so, and history leaves it out.
pub fn synthetic_input(uuid: Uuid, content: &RawValue) -> Vec<u8> {
    let (message, priority) = (UserMessage { role: "user", content }, "later");
    encode(&InputLine::User {
        uuid,
        parent_tool_use_id: (),
        message,
        priority,
        client_composed: false,
        should_query: None,
        is_synthetic: true,
    })
}

fn encode(line: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(line).unwrap_or_default();
    // A bare CR, which is white space in the host's raw JSON, would end the line early.
    while let Some(at) = memchr::memchr(b'\r', &bytes) {
        bytes[at..].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b' ');
    }
    bytes.push(b'\n');
    bytes
}
