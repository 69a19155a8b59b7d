//! Permission rules as the CLI spells them, and the host's bare tool names in them.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::rule_flaw::{self, Flaw};
use super::rule_text;
use crate::claude::tools::names::{self, BARE_TOOL_SERVER, declared_tool_name};

pub const ALLOW: &str = "allow";
pub const DENY: &str = "deny";
pub const ASK: &str = "ask";
pub const BEHAVIORS: [&str; 3] = [ALLOW, DENY, ASK];

/// A rule as the CLI must get it. Only a host tool's bare name starts with a lower-case letter.
pub fn cli_rule(rule: &str) -> String {
    let is_bare = rule.starts_with(|first: char| first.is_ascii_lowercase()) && !rule.starts_with("mcp__");
    if is_bare { names::full_name(BARE_TOOL_SERVER, rule) } else { rule.to_owned() }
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

/// The flaws of the deny and ask rules that an update adds, by their index. A rule with a substitute becomes that.
pub fn substitute_restrictions(update: &mut Map<String, Value>) -> Vec<(usize, Flaw)> {
    let is = |member: &str, values: [&str; 2]| update.get(member).is_some_and(|it| values.iter().any(|one| it == one));
    let restricts = is("type", ["addRules", "replaceRules"]) && is("behavior", [DENY, ASK]);
    let rules = update.get_mut("rules").and_then(Value::as_array_mut).filter(|_| restricts);
    let review = |rule: &mut Value| {
        let (name, content) = (rule["toolName"].as_str()?, rule["ruleContent"].as_str().filter(|it| !it.is_empty())?);
        let flaw = rule_flaw::find(&cli_rule(&format!("{name}({content})")), |_| false)?;
        if let Some((name, content)) = flaw.substitute.as_deref().and_then(rule_text::parts) {
            (rule["toolName"], rule["ruleContent"]) = (name.into(), content.into());
        }
        Some(flaw)
    };
    rules.into_iter().flatten().map(review).enumerate().filter_map(|(index, flaw)| Some((index, flaw?))).collect()
}

/// The update that makes the calls which these rules match ask, or the one that takes that back.
pub fn asking_update(rules: &[String], asks: bool) -> Map<String, Value> {
    let member = |rule: &String| {
        let (name, content) = rule_text::parts(rule)?;
        let unescaped = |content: &str| content.replace(r"\(", "(").replace(r"\)", ")").replace(r"\\", r"\");
        let mut member = json!({ "toolName": name });
        if let Some(content) = content {
            member["ruleContent"] = unescaped(content).into();
        }
        Some(member)
    };
    Map::from_iter([
        ("type".into(), if asks { "addRules" } else { "removeRules" }.into()),
        ("behavior".into(), ASK.into()),
        ("destination".into(), "session".into()),
        ("rules".into(), rules.iter().filter_map(member).collect()),
    ])
}

/// A change of permissions that goes with an answer to the CLI.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum PermissionUpdate {
    AddRules { rules: Vec<Rule>, behavior: String },
    ReplaceRules { rules: Vec<Rule>, behavior: String },
    RemoveRules { rules: Vec<Rule>, behavior: String },
    AddDirectories { directories: Vec<PathBuf> },
    RemoveDirectories { directories: Vec<PathBuf> },
    SetMode { mode: String },
}

/// Where an update is kept.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Destination {
    Session,
    CliArg,
    LocalSettings,
    ProjectSettings,
    UserSettings,
}

impl Destination {
    /// The setting source that loads its file, if it is a file.
    pub fn source(self) -> Option<&'static str> {
        match self {
            Self::Session | Self::CliArg => None,
            Self::LocalSettings => Some("local"),
            Self::ProjectSettings => Some("project"),
            Self::UserSettings => Some("user"),
        }
    }

    /// The same update for the other of the two places in memory. A host can't know which of them has a rule.
    pub fn other_in_memory(self, update: &Map<String, Value>) -> Map<String, Value> {
        let mut other = update.clone();
        other.insert("destination".into(), if self == Self::Session { "cliArg" } else { "session" }.into());
        other
    }
}

/// Strict, since a misspelt `ruleContent` would allow the whole tool.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule {
    tool_name: String,
    rule_content: Option<String>,
}

impl Rule {
    /// Whether this is the rule, with or without its inner parentheses escaped.
    pub fn is_spelt(&self, text: &str) -> bool {
        text == self.text()
            || self.rule_content.as_ref().is_some_and(|content| text == format!("{}({content})", self.tool_name))
    }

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

impl PermissionUpdate {
    /// Reads one of the host's updates, and rewrites it as the CLI must get it.
    pub fn adapt(update: &mut Map<String, Value>) -> Result<(Self, Destination), String> {
        update.retain(|_, value| !value.is_null());
        for rule in
            update.get_mut("rules").and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
        {
            rule.retain(|_, value| !value.is_null());
        }
        rename_tools(update, cli_rule);
        let destination = update.entry("destination").or_insert("session".into());
        let destination = Destination::deserialize(&*destination).map_err(|_| {
            "`destination` must be one of session, cliArg, localSettings, projectSettings, userSettings".to_owned()
        })?;
        match Self::deserialize(&Value::Object(update.clone())).map_err(|error| error.to_string())? {
            Self::AddRules { behavior, .. }
            | Self::ReplaceRules { behavior, .. }
            | Self::RemoveRules { behavior, .. }
                if !BEHAVIORS.contains(&behavior.as_str()) =>
            {
                Err("`behavior` must be allow, deny or ask".into())
            }
            read => Ok((read, destination)),
        }
    }

    /// Changes the mode that a `SetMode` update names.
    pub fn rename_mode(update: &mut Map<String, Value>, mode: &str) {
        update.insert("mode".into(), mode.into());
    }
}
