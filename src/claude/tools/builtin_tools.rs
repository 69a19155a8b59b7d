//! What a session has to know of the CLI's own tools.

use serde_json::Map;
use serde_json::value::RawValue;

use crate::json::{self, Fields, Raw};

/// The tool that launches a subagent. The CLI lists it under its older name.
const AGENT: &str = "Agent";
const OLDER_AGENT: &str = "Task";
/// In `builtin_tools`, it stands for every tool.
const ALL: &str = "default";

/// No tool, though the CLI asks as if for one: a sandboxed command wants to reach a host.
pub const NETWORK_ACCESS: &str = "SandboxNetworkAccess";

pub fn launches_subagent(name: &str) -> bool {
    name == AGENT || name == OLDER_AGENT
}

pub fn is_shell(name: &str) -> bool {
    matches!(name, "Bash" | "PowerShell")
}

/// A skill's text can hold commands too.
pub fn may_run_commands(name: &str) -> bool {
    is_shell(name) || matches!(name, "Monitor" | "Skill")
}

/// Whether a tool of this name is among those that an `init` frame lists.
pub fn is_offered(name: &str, listed: &[String]) -> bool {
    name == ALL || listed.iter().any(|tool| tool == name || tool == OLDER_AGENT && name == AGENT)
}

/// Where a call has moved the session.
pub enum FolderMove {
    IntoWorktree(String),
    Back(String),
}

/// `details` is what the tool itself returned.
pub fn move_by(name: &str, details: &RawValue) -> Option<FolderMove> {
    match name {
        "EnterWorktree" => Fields::of(details).get("worktreePath").map(FolderMove::IntoWorktree),
        "ExitWorktree" => {
            let details = Fields::of(details);
            details.get("restoredCwd").or_else(|| details.get("originalCwd")).map(FolderMove::Back)
        }
        _ => None,
    }
}

/// The input of an AskUserQuestion call with the chosen labels in it, or a question that the call does not ask.
pub fn with_answers<'a>(
    input: &RawValue,
    answers: impl Iterator<Item = (&'a str, &'a [String])>,
) -> Result<Raw, &'a str> {
    let mut input = Fields::of(input);
    let questions = input.objects("questions");
    let mut joined = Map::new();
    for (question, labels) in answers {
        if !questions.iter().any(|asked| asked.is("question", question)) {
            return Err(question);
        }
        joined.insert(question.to_owned(), labels.join(", ").into());
    }
    let joined = json::raw(&joined);
    input.set("answers", &joined);
    Ok(json::raw(&input))
}
