//! What "always allow" should grant, out of the CLI's suggestions for a call.

use serde_json::{Map, Value, json};

use super::rule_text::as_pattern;
use crate::json::Fields;
use crate::wire::options::PermissionMode;
use crate::wire::requests::PermissionRequest;

/// The CLI itself keeps a rule for these only for the session.
const FILE_TOOLS: [&str; 6] = ["Read", "Glob", "Grep", "Edit", "Write", "NotebookEdit"];

pub struct Grant {
    pub updates: Vec<Map<String, Value>>,
    /// It names all that is granted, as in "always allow Bash(ls *) in this project".
    pub summary: String,
}

pub fn set_mode(mode: PermissionMode) -> Map<String, Value> {
    Map::from_iter([("type".into(), "setMode".into()), ("mode".into(), mode.name().into())])
}

/// What tells a shell call from any other, if a person's "always" may stand for its next approval. The CLI's rules miss
/// some commands, such as one with two redirects.
pub fn exact_command(request: &PermissionRequest) -> Option<(String, bool)> {
    let input = Fields::of(&request.input);
    let is_usual = matches!(request.reason_type.as_deref(), None | Some("other" | "subcommandResults" | "workingDir"));
    let needs_answer = [request.no_always, request.unchecked, request.needs_person].contains(&Some(true));
    let command = input.get("command").filter(|_| request.tool.tool_name == "Bash" && is_usual && !needs_answer)?;
    Some((command, input.flag("dangerouslyDisableSandbox")))
}

/// For a command of several parts, the CLI does not say whether an ask rule made it ask.
pub fn may_hide_ask_rule(request: &PermissionRequest) -> bool {
    request.reason_type.is_some()
}

/// The rules if there are any, since a mode or a folder allows far more than was asked. With `may_last` they go into the
/// project's local settings.
pub fn grant(request: &PermissionRequest, may_last: bool) -> Option<Grant> {
    if request.no_always == Some(true) || request.unchecked == Some(true) {
        return None;
    }
    let suggestions = request.suggestions.iter().map(|suggestion| serde_json::to_value(suggestion).unwrap_or_default());
    let (mut rules, others): (Vec<_>, Vec<_>) = suggestions.partition(|update| update["type"] == "addRules");
    rules.retain(|update| update["behavior"] == "allow");
    // A command's rule does not cover the file that it writes, for which the CLI suggests a whole folder.
    if let Some(path) = request.blocked_path.as_ref().filter(|_| request.tool.tool_name == "Bash")
        && others.iter().any(|update| update["type"] == "addDirectories")
        && let Some(list) = rules.first_mut().and_then(|update| update["rules"].as_array_mut())
    {
        list.push(json!({ "toolName": "Edit", "ruleContent": format!("/{}", as_pattern(path.as_ref())) }));
    }
    if rules.is_empty() && exact_command(request).is_some() {
        return Some(Grant { updates: Vec::new(), summary: "always allow this command in this session".into() });
    }
    let lasts = may_last && !rules.is_empty() && !FILE_TOOLS.contains(&request.tool.tool_name.as_str());
    let (mut updates, mut parts) = (Vec::new(), Vec::new());
    for mut update in if rules.is_empty() { others } else { rules } {
        let list = |member: &str| update[member].as_array().cloned().unwrap_or_default().into_iter();
        match update["type"].as_str() {
            Some("addRules") => parts.extend(list("rules").map(|rule| rule_text(&rule))),
            Some("addDirectories") => {
                parts.extend(list("directories").map(|path| format!("access to {}", text(&path))))
            }
            Some("setMode") if update["mode"] == PermissionMode::AcceptEdits.name() => parts.push("all edits".into()),
            _ => continue,
        }
        if lasts {
            update["destination"] = "localSettings".into();
        }
        updates.extend(update.as_object().cloned());
    }
    let reach = if lasts { "project" } else { "session" };
    (!parts.is_empty())
        .then(|| Grant { updates, summary: format!("always allow {} in this {reach}", parts.join(" and ")) })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn rule_text(rule: &Value) -> String {
    match text(&rule["ruleContent"]) {
        "" => text(&rule["toolName"]).into(),
        content => format!("{}({content})", text(&rule["toolName"])),
    }
}
