//! The `system` frames: state, tasks, and news.

use serde_json::{Map, Value};
use uuid::Uuid;

use super::conversation::CallMaker;
use super::result::inputs;
use crate::json::Fields;
use crate::wire::meters::Quota;

pub enum System {
    /// It opens every turn.
    Init(Init),
    ModeChanged(String),
    TitleChanged(String),
    CommandsChanged(crate::json::Raw),
    Busy(bool),
    /// The CLI is at work on one of our control requests.
    Progress {
        request_id: String,
    },
    Task(TaskNews),
    /// `warning` is the CLI's own object, if a limit is near or reached.
    RateLimit {
        quota: Option<Quota>,
        warning: Option<Map<String, Value>>,
        /// When the API takes requests again, if it refuses them now.
        blocks_until: Option<jiff::Timestamp>,
    },
    News(News),
}

pub enum TaskNews {
    Started(TaskStart),
    Progress(TaskProgress),
    Backgrounded {
        task_id: String,
    },
    /// The task is over, and its report should follow.
    Ending {
        task_id: String,
        end: TaskEnd,
    },
    Ended {
        task_id: String,
        end: TaskEnd,
        summary: Option<String>,
        totals: TaskProgress,
    },
    InBackground(Vec<String>),
}

pub enum News {
    Retry(Retry),
    Compacting,
    CompactionFailed(String),
    Compacted {
        trigger: String,
        tokens_before: Option<u64>,
        tokens_after: Option<u64>,
        kept: Vec<String>,
    },
    ModelFallback {
        from: String,
        to: String,
        lasting: bool,
        retracts: Vec<String>,
    },
    PermissionDenied {
        tool_id: String,
        agent_id: Option<String>,
        tool_name: String,
        message: String,
    },
    Info {
        message: String,
        blocks_prompt: bool,
    },
    /// What a hook of the settings said as it stopped the turn.
    HookStopped(String),
}

pub struct Retry {
    pub attempt: u64,
    pub max_retries: u64,
    pub delay_ms: f64,
    pub status: Option<u16>,
    pub cause: String,
    /// The Unix time at which the usage limit resets, if the retry waits for that.
    pub limit_resets_at: Option<f64>,
    pub limit: Option<String>,
}

pub struct Init {
    pub inputs: Vec<Uuid>,
    pub transcript_id: Option<Uuid>,
    pub model: Option<String>,
    pub permission_mode: Option<String>,
    pub tools: Option<Vec<String>>,
    /// Each server's name and status.
    pub mcp_servers: Vec<(String, String)>,
    /// The name of each plugin that did not load whole, and why.
    pub plugin_errors: Vec<(String, String)>,
}

pub struct TaskStart {
    pub task_id: String,
    pub tool_id: Option<String>,
    pub launched_by: CallMaker,
    pub task_type: TaskType,
    pub in_background: bool,
    pub description: String,
}

#[derive(Default)]
pub struct TaskProgress {
    pub task_id: String,
    pub activity: Option<String>,
    pub tokens: Option<u64>,
    pub tool_calls: Option<u64>,
    /// The agents of a workflow. They are no tasks of their own.
    pub agent_ids: Vec<String>,
}

impl TaskProgress {
    fn of_usage(task_id: String, line: &Fields) -> Self {
        let usage = line.object("usage");
        Self { task_id, tokens: usage.get("total_tokens"), tool_calls: usage.get("tool_uses"), ..Self::default() }
    }

    fn read(task_id: String, line: &Fields) -> Self {
        // A workflow's `summary` only repeats what it was started as.
        let is_workflow = line.has("workflow_progress") || line.has("workflow_agent_tool_calls");
        Self {
            activity: line.get("summary").filter(|_| !is_workflow).or_else(|| line.get("description")),
            agent_ids: line.objects("workflow_progress").iter().filter_map(|step| step.get("agentId")).collect(),
            ..Self::of_usage(task_id, line)
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TaskType {
    Subagent,
    Workflow,
    Shell,
    /// A slow call of an MCP tool, which the CLI answers with a placeholder and waits for in the background.
    ToolCall,
}

impl TaskType {
    fn named(name: &str) -> Self {
        match name {
            _ if ["bash", "shell", "monitor"].iter().any(|word| name.contains(word)) => Self::Shell,
            "mcp_task" => Self::ToolCall,
            _ if name.contains("workflow") => Self::Workflow,
            _ => Self::Subagent,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TaskEnd {
    Completed,
    Failed,
    Stopped,
}

impl TaskEnd {
    fn read(fields: &Fields) -> Option<Self> {
        match &*fields.text("status")? {
            "completed" => Some(Self::Completed),
            "failed" => Some(Self::Failed),
            "stopped" | "killed" => Some(Self::Stopped),
            _ => None,
        }
    }
}

impl System {
    pub fn read(line: &Fields) -> Option<Self> {
        Some(match &*line.text("subtype")? {
            "init" => Self::Init(Init {
                inputs: inputs(line),
                transcript_id: line.get("session_id"),
                model: line.get("model"),
                permission_mode: line.get("permissionMode"),
                tools: line.get("tools"),
                plugin_errors: line
                    .objects("plugin_errors")
                    .iter()
                    .map(|error| (error.string("plugin"), error.string("message")))
                    .collect(),
                mcp_servers: line
                    .objects("mcp_servers")
                    .iter()
                    .map(|server| (server.string("name"), server.string("status")))
                    .collect(),
            }),
            "status" if line.is("status", "compacting") => Self::News(News::Compacting),
            "status" if line.is("compact_result", "failed") => {
                Self::News(News::CompactionFailed(line.get("compact_error").unwrap_or("compaction failed".into())))
            }
            "status" => Self::ModeChanged(line.get("permissionMode")?),
            "session_title_changed" => Self::TitleChanged(line.get("title")?),
            "commands_changed" => Self::CommandsChanged(line.raw_list("commands")?.to_owned()),
            "session_state_changed" => Self::Busy(line.text("state")? != "idle"),
            "control_request_progress" => Self::Progress { request_id: line.get("request_id")? },
            subtype => {
                News::read(subtype, line).map(Self::News).or_else(|| TaskNews::read(subtype, line).map(Self::Task))?
            }
        })
    }

    pub(super) fn rate_limit(line: &Fields) -> Self {
        let info = line.object("rate_limit_info");
        let warning = line.get("rate_limit_info").filter(|_| !info.is("status", "allowed"));
        Self::RateLimit { quota: super::quota::read(&info), warning, blocks_until: super::quota::blocks_until(&info) }
    }
}

fn cause_of_retry(name: &str, status: Option<u16>) -> String {
    match (name, status) {
        ("authentication_failed", _) => "the credential was refused".into(),
        ("rate_limit", _) => "a rate limit was reached".into(),
        ("overloaded", _) | (_, Some(529)) => "the server is overloaded".into(),
        (_, Some(status)) => format!("the server answered with the status {status}"),
        (_, None) => "the server did not answer in full".into(),
    }
}

impl News {
    fn read(subtype: &str, line: &Fields) -> Option<Self> {
        Some(match subtype {
            "api_retry" => Self::Retry(Retry {
                attempt: line.get("attempt").unwrap_or(0),
                max_retries: line.get("max_retries").unwrap_or(0),
                delay_ms: line.get("retry_delay_ms").unwrap_or(0.0),
                status: line.get("error_status"),
                cause: cause_of_retry(&line.string("error"), line.get("error_status")),
                limit_resets_at: line.object("usage_limit").get("resets_at"),
                limit: line.object("usage_limit").get("rate_limit_type"),
            }),
            "compact_boundary" => {
                let facts = line.object("compact_metadata");
                let (tokens_before, tokens_after) = (facts.get("pre_tokens"), facts.get("post_tokens"));
                let kept = facts.object("preserved_messages").get("uuids").unwrap_or_default();
                Self::Compacted { trigger: facts.string("trigger"), tokens_before, tokens_after, kept }
            }
            "model_fallback" | "model_refusal_fallback" => Self::ModelFallback {
                from: line.string("original_model"),
                to: line.get("fallback_model")?,
                lasting: line.is("trigger", "last_resort")
                    || line.is("trigger", "refusal") && !line.is("scope", "local") && !line.is("direction", "revert"),
                retracts: line.get("retracted_message_uuids").unwrap_or_default(),
            },
            "permission_denied" => Self::PermissionDenied {
                tool_id: line.string("tool_use_id"),
                agent_id: line.get("agent_id"),
                tool_name: line.string("tool_name"),
                message: line.string("message"),
            },
            "hook_response" => {
                let output = line.text("stdout").filter(|it| !it.is_empty()).or_else(|| line.text("output"))?;
                let output = Fields::parse_start(output.trim());
                Self::HookStopped(output.get("stopReason").filter(|_| output.get("continue") == Some(false))?)
            }
            "informational" => {
                Self::Info { message: line.get("content")?, blocks_prompt: line.flag("prevent_continuation") }
            }
            _ => return None,
        })
    }
}

impl TaskNews {
    fn read(subtype: &str, line: &Fields) -> Option<Self> {
        if subtype == "background_tasks_changed" {
            line.raw_list("tasks")?;
            return Some(Self::InBackground(
                line.objects("tasks").iter().filter_map(|task| task.get("task_id")).collect(),
            ));
        }
        let task_id = line.get("task_id")?;
        let patch = line.object("patch");
        Some(match subtype {
            // An ambient task is the CLI's own housekeeping.
            "task_started" if !line.flag("ambient") => Self::Started(TaskStart {
                task_id,
                tool_id: line.get("tool_use_id"),
                launched_by: match line.get("parent_task_id") {
                    None if line.flag("owned_by_subagent") => CallMaker::Unknown,
                    parent => CallMaker::named(parent),
                },
                task_type: TaskType::named(&line.string("task_type")),
                in_background: line.get("is_backgrounded").unwrap_or(true),
                description: line.string("description"),
            }),
            "task_progress" => Self::Progress(TaskProgress::read(task_id, line)),
            "task_updated" if patch.flag("is_backgrounded") => Self::Backgrounded { task_id },
            "task_updated" => Self::Ending { task_id, end: TaskEnd::read(&patch)? },
            "task_notification" => Self::Ended {
                totals: TaskProgress::of_usage(task_id.clone(), line),
                task_id,
                end: TaskEnd::read(line).unwrap_or(TaskEnd::Failed),
                summary: line.get("summary"),
            },
            _ => return None,
        })
    }
}
