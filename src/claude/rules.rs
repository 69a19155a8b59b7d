//! Permission rules as the CLI spells them, and the host's bare tool names in them.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::conversation::{BARE_TOOL_SERVER, declared_tool_name};
use super::{mcp, pattern};

pub const BEHAVIORS: [&str; 3] = ["allow", "deny", "ask"];
const DESTINATIONS: [&str; 5] = ["session", "cliArg", "localSettings", "projectSettings", "userSettings"];

/// A rule as the CLI must get it. Only a host tool's bare name starts with a lower-case letter.
pub fn cli_rule(rule: &str) -> String {
    let is_bare = rule.starts_with(|first: char| first.is_ascii_lowercase()) && !rule.starts_with("mcp__");
    if is_bare { mcp::full_name(BARE_TOOL_SERVER, rule) } else { rule.to_owned() }
}

/// An argument of rules as the CLI must get it. Commas and spaces outside parentheses separate them.
pub fn cli_rules(rules: &str) -> String {
    let (mut depth, mut previous) = (0_usize, ' ');
    let separates = |character| {
        match (std::mem::replace(&mut previous, character), character) {
            ('\\', _) => {}
            (_, '(') => depth += 1,
            (_, ')') => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && [',', ' '].contains(&character)
    };
    rules.split_inclusive(separates).map(cli_rule).collect()
}

/// A tool hook's matcher as the CLI must get it: a list of names, or a pattern that should see bare names.
pub fn cli_matcher(matcher: &str) -> String {
    const SEPARATORS: [char; 3] = ['|', ',', ' '];
    if matcher.chars().all(|character| mcp::is_name_character(character) || SEPARATORS.contains(&character)) {
        return matcher.split_inclusive(SEPARATORS).map(cli_rule).collect();
    }
    pattern::with_optional_prefix(matcher, &mcp::full_name(BARE_TOOL_SERVER, ""))
}

pub fn rename_lists(object: &mut Map<String, Value>, lists: &[&str]) {
    let lists =
        object.iter_mut().filter(|(key, _)| lists.contains(&key.as_str())).filter_map(|(_, list)| list.as_array_mut());
    for rule in lists.flatten() {
        if let Value::String(rule) = rule {
            *rule = cli_rule(rule);
        }
    }
}

/// A suggestion as the host gets it. The CLI's own destination would write a file into the project.
pub fn suggestion_for_host(mut suggestion: Map<String, Value>) -> Map<String, Value> {
    suggestion.insert("destination".into(), "session".into());
    rename_tools(&mut suggestion, |name| declared_tool_name(name).to_owned());
    suggestion
}

fn rename_tools(update: &mut Map<String, Value>, rename: fn(&str) -> String) {
    for rule in update.get_mut("rules").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(Value::String(name)) = rule.get_mut("toolName") {
            *name = rename(name);
        }
    }
}

/// A change of permissions that goes with an answer to the CLI.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Update {
    AddRules { rules: Vec<Rule>, behavior: String },
    ReplaceRules { rules: Vec<Rule>, behavior: String },
    RemoveRules { rules: Vec<Rule>, behavior: String },
    AddDirectories { directories: Vec<PathBuf> },
    RemoveDirectories { directories: Vec<PathBuf> },
    SetMode { mode: String },
}

/// Strict, since a misspelt `ruleContent` would allow the whole tool.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule {
    tool_name: String,
    rule_content: Option<String>,
}

impl Rule {
    /// The rule as settings spell it.
    pub fn text(&self) -> String {
        match self.rule_content.as_deref().filter(|content| !content.is_empty()) {
            Some(content) => {
                format!("{}({})", self.tool_name, content.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)"))
            }
            None => self.tool_name.clone(),
        }
    }
}

impl Update {
    /// Reads one of the host's updates, and rewrites it as the CLI must get it.
    pub fn adapt(update: &mut Map<String, Value>) -> Result<Self, String> {
        update.retain(|_, value| !value.is_null());
        for rule in
            update.get_mut("rules").and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
        {
            rule.retain(|_, value| !value.is_null());
        }
        rename_tools(update, cli_rule);
        let destination = update.entry("destination").or_insert("session".into());
        if !DESTINATIONS.iter().any(|known| destination == known) {
            return Err(format!("`destination` must be one of {}", DESTINATIONS.join(", ")));
        }
        Self::deserialize(&Value::Object(update.clone())).map_err(|error| error.to_string())
    }

    /// Changes the mode that a `SetMode` update names.
    pub fn rename_mode(update: &mut Map<String, Value>, mode: &str) {
        update.insert("mode".into(), mode.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_tool_names_are_renamed_in_a_list_of_rules() {
        let untouched = r"Bash(echo $(date) a, b) Bash(echo \) c d) mcp__app__e";
        assert_eq!(cli_rules(&format!("{untouched}, own")), format!("{untouched}, mcp__sidecar__own"));
    }
}
