//! Changes the settings of a running CLI. It merges what it is sent over what it started with, so it can be given more
//! and other values, but nothing that it started with can be taken away.

use std::collections::HashSet;

use serde_json::Value;

use super::{PERMISSIONS, START_CHOICES, Settings};

/// The keys that a running CLI is known to follow.
const LIVE_KEYS: [&str; 2] = [PERMISSIONS, "env"];

#[derive(Default)]
pub struct SettingsChange {
    /// What to send the running CLI, and what takes that back.
    pub apply: Settings,
    pub undo: Settings,
    /// Only a new CLI can have the wanted settings.
    pub needs_new_cli: bool,
    /// The running CLI takes them, but may not act on all of them.
    pub wants_new_cli: bool,
}

impl SettingsChange {
    /// `is_pinned` names the variables that no settings may override.
    pub fn new(at_launch: &Settings, now: &Settings, wanted: &Settings, is_pinned: impl Fn(&str) -> bool) -> Self {
        let keys = now.keys().chain(wanted.keys().filter(|key| !now.contains_key(*key)));
        let changed: Vec<_> = keys.filter(|key| now.get(*key) != wanted.get(*key)).collect();
        let values_in = |settings: &Settings| {
            let is_sent = |key: &&&String| !START_CHOICES.contains(&key.as_str()) && **key != "crossSessionInbound";
            let value = |key: &&String| ((*key).clone(), settings.get(*key).cloned().unwrap_or_default());
            let mut values: Settings = changed.iter().filter(is_sent).map(value).collect();
            if let Some(Value::Object(env)) = values.get_mut("env") {
                env.retain(|name, _| !is_pinned(name));
            }
            values
        };
        Self {
            apply: values_in(wanted),
            undo: values_in(now),
            // Only a start finds out whether a sandbox can run.
            needs_new_cli: takes_away(at_launch, now, wanted) || changed.iter().any(|key| *key == super::SANDBOX),
            wants_new_cli: changed.iter().any(|key| !LIVE_KEYS.contains(&key.as_str())),
        }
    }
}

/// Whether something that was there at the launch and still is, is no longer wanted.
fn takes_away(at_launch: &Settings, now: &Settings, wanted: &Settings) -> bool {
    let items = |list: Option<&Value>| -> HashSet<String> {
        list.and_then(Value::as_array).into_iter().flatten().map(Value::to_string).collect()
    };
    at_launch.iter().any(|(key, first)| match (first, now.get(key), wanted.get(key)) {
        (_, None, _) => false,
        (Value::Object(first), Some(Value::Object(now)), wanted) => {
            takes_away(first, now, wanted.and_then(Value::as_object).unwrap_or(&Settings::new()))
        }
        (Value::Array(_), now, wanted) => !(&items(Some(first)) & &items(now)).is_subset(&items(wanted)),
        (_, _, wanted) => wanted.is_none(),
    })
}

pub fn set_effort(settings: &mut Settings, effort: Option<&str>) {
    settings.insert("effortLevel".into(), effort.into());
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_taking_away_what_the_launch_had_needs_a_new_cli() {
        let settings = |deny: &[&str]| json!({ "permissions": { "deny": deny } }).as_object().unwrap().clone();
        let needs_new_cli = |now, wanted| {
            SettingsChange::new(&settings(&["A"]), &settings(now), &settings(wanted), |_| false).needs_new_cli
        };
        assert!(!needs_new_cli(&["A"], &["B", "A"]));
        assert!(!needs_new_cli(&["A", "B"], &["A"]));
        assert!(needs_new_cli(&["A", "B"], &["B"]));
    }
}
