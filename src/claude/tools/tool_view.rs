//! What the calls of the CLI's built-in tools mean to a person: their kind, their title and the file that they touch.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::value::RawValue;

use super::questions;
use crate::json::Fields;

const EXIT_PLAN_MODE: &str = "ExitPlanMode";

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Read,
    Edit,
    Search,
    Execute,
    Think,
    Fetch,
    SwitchMode,
    #[default]
    Other,
}

#[derive(Clone, Default)]
pub struct ToolView {
    pub kind: ToolKind,
    pub title: String,
    /// Absolute.
    pub path: Option<PathBuf>,
    pub line: Option<u32>,
    /// The text before, if any is known, and the text after.
    pub change: Option<(Option<String>, String)>,
    /// Prose that goes with the call, such as a subagent's prompt.
    pub note: Option<String>,
}

/// These calls show as the task list that they keep.
pub fn keeps_task_list(name: &str) -> bool {
    ["TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet"].contains(&name)
}

/// The plan that a call asks the user to approve. It is empty if the model wrote no plan file.
pub fn plan(name: &str, input: &RawValue) -> Option<String> {
    (name == EXIT_PLAN_MODE).then(|| Fields::of(input).string("plan"))
}

/// Any member of the input may be missing, as it is while the model still writes it.
pub fn view(name: &str, input: &RawValue, cwd: &Path) -> ToolView {
    let fields = Fields::of(input);
    let text = |member| fields.get::<String>(member).filter(|text| !text.is_empty());
    let path = ["file_path", "notebook_path", "path"].into_iter().find_map(text).map(|path| cwd.join(path));
    let shown_path = path.as_ref().map(|path| path.strip_prefix(cwd).unwrap_or(path).display().to_string());
    let titled = |kind, verb: &str, object: Option<String>| {
        let title = object.map_or_else(|| verb.into(), |object| format!("{verb} {object}"));
        ToolView { kind, title, ..ToolView::default() }
    };
    let named = |kind, title: Option<String>, stand_in: &str| titled(kind, title.as_deref().unwrap_or(stand_in), None);
    match name {
        "Read" => {
            let line = fields.get::<u32>("offset").unwrap_or(1).max(1);
            let range = match fields.get::<u32>("limit") {
                Some(count @ 1..) => format!(" ({line} - {})", line.saturating_add(count - 1)),
                _ if line > 1 => format!(" (from line {line})"),
                _ => String::new(),
            };
            ToolView { line: Some(line), path, ..titled(ToolKind::Read, name, shown_path.map(|path| path + &range)) }
        }
        "Edit" => {
            let change = fields.get("new_string").map(|new| (text("old_string"), new));
            let reach = if fields.flag("replace_all") { " (every occurrence)" } else { "" };
            ToolView { change, path, ..titled(ToolKind::Edit, name, shown_path.map(|path| path + reach)) }
        }
        "Write" => ToolView {
            change: fields.get("content").map(|new| (None, new)),
            path,
            ..titled(ToolKind::Edit, name, shown_path)
        },
        "NotebookEdit" => {
            ToolView { note: text("new_source"), path, ..titled(ToolKind::Edit, "Edit notebook", shown_path) }
        }
        "Bash" | "PowerShell" => {
            ToolView { note: text("description"), ..named(ToolKind::Execute, text("command"), "Terminal") }
        }
        "Grep" => ToolView { path, ..titled(ToolKind::Search, "grep", grep_arguments(&fields, shown_path)) },
        "Glob" => {
            ToolView { path, ..titled(ToolKind::Search, "Find", text("pattern").map(|pattern| format!("`{pattern}`"))) }
        }
        "WebFetch" => ToolView { note: text("prompt"), ..titled(ToolKind::Fetch, "Fetch", text("url")) },
        "WebSearch" => titled(ToolKind::Fetch, "Search", text("query").map(|query| format!("\"{query}\""))),
        "Agent" | "Task" => {
            ToolView { note: text("prompt"), ..named(ToolKind::Think, text("description"), "Subagent") }
        }
        "Skill" => titled(ToolKind::Other, "Load skill", text("skill")),
        "EnterPlanMode" => titled(ToolKind::SwitchMode, "Enter plan mode", None),
        EXIT_PLAN_MODE => ToolView { note: text("plan"), ..titled(ToolKind::SwitchMode, "Approve the plan", None) },
        questions::TOOL => {
            let asked = fields.objects("questions").first().and_then(|question| question.get("question"));
            named(ToolKind::Other, asked, "Ask the user")
        }
        _ => {
            let of_server = name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
            named(ToolKind::Other, of_server.map(|(server, tool)| format!("{server}: {tool}")), name)
        }
    }
}

fn grep_arguments(input: &Fields, path: Option<String>) -> Option<String> {
    let words = [
        input.flag("-i").then(|| "-i".into()),
        input.text("glob").map(|glob| format!("--include=\"{glob}\"")),
        input.text("type").map(|kind| format!("--type={kind}")),
        Some(format!("\"{}\"", input.text("pattern")?)),
        path.filter(|path| !path.is_empty()),
    ];
    Some(words.into_iter().flatten().collect::<Vec<_>>().join(" "))
}
