//! Claude Code's settings: the keys that the sidecar reads or writes.

pub mod always_allow;
pub mod change;
pub mod files;
pub mod guards;
pub mod hook_events;
pub mod hook_result;
pub mod hooks;
pub mod matcher;
pub mod picker;
pub mod project;
pub mod review;
pub mod rule_flaw;
pub mod rule_text;
pub mod rules;
pub mod shells;
pub mod trust;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use self::rules::{ALLOW, ASK, BEHAVIORS, DENY, cli_rule};

pub type Settings = Map<String, Value>;
/// Rules by behavior: `allow`, `deny` or `ask`.
pub type Rules = BTreeMap<String, Vec<String>>;

/// The settings files of a folder, each with the source that loads it.
pub const FOLDER_FILES: [(&str, &str); 2] =
    [("project", ".claude/settings.json"), ("local", ".claude/settings.local.json")];
const PERMISSIONS: &str = "permissions";
pub const SANDBOX: &str = "sandbox";
const DIRECTORIES: &str = "additionalDirectories";
/// A CLI reads these at its start, behind its flags. Applied later, they would override the flags.
const START_CHOICES: [&str; 3] = ["model", "effortLevel", "agent"];
const SANDBOX_PATH_LISTS: [&str; 4] = ["allowRead", "denyRead", "allowWrite", "denyWrite"];

/// Names tools as the CLI does, and spells out each path that starts at the settings' own `folder`. The error is a
/// key and its problem.
pub fn adapt(settings: &mut Settings, folder: &Path) -> Result<(), (&'static str, &'static str)> {
    settings.retain(|_, value| !value.is_null());
    let is_not = |key: &str, fits: fn(&Value) -> bool| settings.get(key).is_some_and(|value| !fits(value));
    if let Some(key) = [PERMISSIONS, "env"].into_iter().find(|key| is_not(key, Value::is_object)) {
        return Err((key, "expected an object"));
    }
    if let Some(key) = START_CHOICES.into_iter().find(|key| is_not(key, Value::is_string)) {
        return Err((key, "expected a string"));
    }
    rewrite_lists(settings.get_mut(PERMISSIONS), &BEHAVIORS, |rule| rule_text::anchored(&cli_rule(rule), folder));
    let filesystem = settings.get_mut("sandbox").and_then(|sandbox| sandbox.get_mut("filesystem"));
    rewrite_lists(filesystem, &SANDBOX_PATH_LISTS, |path| match path.starts_with(['/', '~']) {
        true => path.to_owned(),
        false => folder.join(path.trim_start_matches("./")).to_string_lossy().into_owned(),
    });
    Ok(())
}

/// Replaces each deny or ask rule that the CLI would never apply with its substitute, if it has one.
pub fn substitute_restrictions(settings: &mut Settings, folder: &Path) {
    rewrite_lists(settings.get_mut(PERMISSIONS), &[DENY, ASK], |rule| {
        rule_flaw::substitute(rule).map_or_else(|| rule.to_owned(), |rule| rule_text::anchored(&rule, folder))
    });
}

fn rewrite_lists(object: Option<&mut Value>, keys: &[&str], rewrite: impl Fn(&str) -> String) {
    let members = object.and_then(Value::as_object_mut).into_iter().flatten();
    let lists = members.filter(|(key, _)| keys.contains(&key.as_str())).filter_map(|(_, list)| list.as_array_mut());
    for item in lists.flatten() {
        if let Value::String(text) = item {
            *text = rewrite(text);
        }
    }
}

/// The permission mode that the settings ask for.
pub fn default_mode(settings: &Settings) -> Option<&str> {
    settings.get(PERMISSIONS)?.get("defaultMode")?.as_str()
}

pub fn variable_names(settings: &Settings) -> impl Iterator<Item = &String> {
    settings.get("env").and_then(Value::as_object).into_iter().flat_map(Map::keys)
}

/// The variables that the settings set to a text.
pub fn variables(settings: &Settings) -> impl Iterator<Item = (&str, &str)> {
    let variables = settings.get("env").and_then(Value::as_object).into_iter().flatten();
    variables.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?)))
}

/// The patterns of the instruction files that are not to be loaded.
pub fn instruction_excludes(settings: &Settings) -> impl Iterator<Item = &str> {
    settings.get("claudeMdExcludes").and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}

pub fn rules<'a>(settings: &'a Settings, behavior: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let list = settings.get(PERMISSIONS).and_then(|permissions| permissions.get(behavior)).and_then(Value::as_array);
    list.into_iter().flatten().filter_map(Value::as_str)
}

/// The deny and ask rules, each with its behavior.
pub fn restrictions(settings: &Settings) -> impl Iterator<Item = (&'static str, &str)> {
    [DENY, ASK].into_iter().flat_map(|behavior| rules(settings, behavior).map(move |rule| (behavior, rule)))
}

/// Adds rules whose paths start at `folder`.
pub fn add_rules<'a>(
    settings: &mut Settings,
    behavior: &str,
    rules: impl IntoIterator<Item = &'a String>,
    folder: &Path,
) {
    let rules = rules.into_iter().map(|rule| rule_text::anchored(rule, folder));
    extend(permissions(settings), behavior, rules);
}

/// Adds the rules of `allowed_tools` and `disallowed_tools` that `is_wanted` picks.
pub fn add_option_rules(settings: &mut Settings, lists: [&[String]; 2], folder: &Path, is_wanted: fn(&str) -> bool) {
    for (behavior, rules) in [ALLOW, DENY].into_iter().zip(lists) {
        add_rules(settings, behavior, rules.iter().filter(|rule| is_wanted(rule)), folder);
    }
}

/// Settings that hold just these ask rules.
pub fn asking(rules: impl IntoIterator<Item = String>) -> Settings {
    let mut settings = Settings::new();
    extend(permissions(&mut settings), ASK, rules);
    settings
}

pub fn add_directories(settings: &mut Settings, directories: &[PathBuf]) {
    extend(permissions(settings), DIRECTORIES, directories.iter().map(|path| path.to_string_lossy().into_owned()));
}

pub fn directories(settings: &Settings) -> impl Iterator<Item = &str> {
    rules(settings, DIRECTORIES)
}

/// Sets the rules of this behavior, unless the settings have a list of their own.
pub fn fill_in_rules(settings: &mut Settings, behavior: &str, rules: &[String]) {
    let fits = |all: &Value| all.as_object().is_some_and(|all| all.get(behavior).is_none_or(Value::is_null));
    if !rules.is_empty() && settings.get(PERMISSIONS).is_none_or(fits) {
        permissions(settings).insert(behavior.into(), rules.into());
    }
}

pub fn fill_in_directories(settings: &mut Settings, directories: &[String]) {
    fill_in_rules(settings, DIRECTORIES, directories);
}

/// Denies in the folder `to` what the sandbox denies in `from`.
pub fn cover_moved_paths(sandbox: &mut Value, from: &Path, to: &Path) {
    for list in ["/filesystem/denyRead", "/filesystem/denyWrite"] {
        if let Some(Value::Array(paths)) = sandbox.pointer_mut(list) {
            let inside = paths.iter().filter_map(|path| Path::new(path.as_str()?).strip_prefix(from).ok());
            let moved: Vec<Value> = inside.map(|path| to.join(path).to_string_lossy().into()).collect();
            paths.extend(moved);
        }
    }
}

/// The other members of a sandbox allow commands, open paths or name programs to run.
pub fn restricting_part_of_sandbox(sandbox: &Value) -> Value {
    let mut kept = Settings::from_iter([("autoAllowBashIfSandboxed".into(), false.into())]);
    for (key, restricts) in [("enabled", true), ("failIfUnavailable", true), ("allowUnsandboxedCommands", false)] {
        kept.extend((sandbox[key] == restricts).then(|| (key.into(), restricts.into())));
    }
    for (group, key) in [("filesystem", "denyRead"), ("filesystem", "denyWrite"), ("network", "deniedDomains")] {
        if sandbox[group][key].is_array() {
            object(&mut kept, group).insert(key.into(), sandbox[group][key].clone());
        }
    }
    kept.into()
}

pub fn remove_directories(settings: &mut Settings, is_removed: impl Fn(&Path) -> bool) {
    if let Some(Value::Array(list)) = settings.get_mut(PERMISSIONS).and_then(|all| all.get_mut(DIRECTORIES)) {
        list.retain(|path| !path.as_str().is_some_and(|path| is_removed(Path::new(path))));
    }
}

pub(super) fn permissions(settings: &mut Settings) -> &mut Settings {
    object(settings, PERMISSIONS)
}

pub fn object<'a>(settings: &'a mut Settings, key: &str) -> &'a mut Settings {
    match settings.entry(key).or_insert(Value::Null) {
        Value::Object(object) => object,
        other => {
            *other = Map::new().into();
            other.as_object_mut().expect("it was just made an object")
        }
    }
}

/// A value that is no list is left for the CLI to refuse.
pub(super) fn extend(settings: &mut Settings, key: &str, more: impl IntoIterator<Item = String>) {
    let mut more = more.into_iter().map(Value::from).peekable();
    if more.peek().is_some()
        && let Value::Array(list) = settings.entry(key).or_insert(Value::Array(Vec::new()))
    {
        list.extend(more);
    }
}
