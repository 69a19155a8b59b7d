//! The parts of a folder's settings that can stop a prompt or a call: two kinds of hook, and the sandbox.

use std::path::Path;

use serde_json::Value;

use super::files::SettingsFile;
use super::{SANDBOX, Settings, hooks};

const HOOKS: &str = "hooks";
const ENV: &str = "env";

#[derive(Clone, Default)]
pub struct FolderGuards {
    settings: Settings,
    /// The events whose hooks are not among those settings.
    pub other_hooks: Vec<String>,
}

impl FolderGuards {
    /// A later file wins over an earlier one. Hooks are programs, so only those of a folder that `is_trusted` are kept.
    /// The error says why a file can't be read.
    pub fn read<'a>(
        files: impl Iterator<Item = &'a SettingsFile>,
        cwd: &Path,
        is_trusted: bool,
    ) -> Result<Self, String> {
        let (mut all, mut guards) = (Settings::new(), Self::default());
        for file in files {
            let mut settings = file.contents.clone()?;
            super::adapt(&mut settings, cwd)
                .map_err(|(key, why)| format!("in {}, {key}: {why}", file.path.display()))?;
            lay_over(&mut all, settings);
        }
        if let Some(sandbox) = all.get(SANDBOX) {
            let mut kept = super::restricting_part_of_sandbox(sandbox);
            if sandbox["failIfUnavailable"] == false {
                kept["failIfUnavailable"] = false.into();
            }
            guards.settings.insert(SANDBOX.into(), kept);
        }
        if all.get("disableAllHooks") != Some(&Value::Bool(true)) {
            for (event, groups) in std::mem::take(super::object(&mut all, HOOKS)) {
                match hooks::time_until_block(&event).is_some() && is_trusted {
                    true => _ = super::object(&mut guards.settings, HOOKS).insert(event, groups),
                    false => guards.other_hooks.push(event),
                }
            }
        }
        // A hook that lacks a variable of its folder may let everything pass.
        if guards.settings.contains_key(HOOKS) {
            guards.settings.extend(all.remove_entry(ENV));
        }
        Ok(guards)
    }

    pub fn drop_variables(&mut self, names: impl Iterator<Item = &'static str>) {
        let names: Vec<_> = names.collect();
        if let Some(Value::Object(variables)) = self.settings.get_mut(ENV) {
            variables.retain(|name, _| !names.iter().any(|dropped| dropped.eq_ignore_ascii_case(name)));
        }
    }

    pub fn add_to(mut self, settings: &mut Settings) {
        lay_over(&mut self.settings, std::mem::take(settings));
        *settings = self.settings;
    }
}

/// As the CLI joins its sources: lists add up, and any other value replaces the one below it.
fn lay_over(below: &mut Settings, over: Settings) {
    for (key, value) in over {
        match (below.entry(key).or_insert(Value::Null), value) {
            (Value::Object(below), Value::Object(over)) => lay_over(below, over),
            (Value::Array(below), Value::Array(over)) => below.extend(over),
            (below, over) => *below = over,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::claude::settings::{FOLDER_FILES, files};

    fn kept(contents: [Value; 2], own: Value) -> Value {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join(".claude")).unwrap();
        for ((_, name), contents) in FOLDER_FILES.iter().zip(contents) {
            std::fs::write(folder.path().join(name), contents.to_string()).unwrap();
        }
        let (files, mut own) =
            (files::of_session(folder.path(), folder.path(), &[]), serde_json::from_value(own).unwrap());
        FolderGuards::read(files.iter(), folder.path(), true).unwrap().add_to(&mut own);
        own.into()
    }

    #[test]
    fn only_what_restricts_is_kept_and_the_sessions_own_settings_add_to_it() {
        let sandbox = json!({ "enabled": true, "excludedCommands": ["curl"], "filesystem": { "denyRead": ["/a"] } });
        let hooks = json!({ "PreToolUse": ["folder"], "SessionStart": ["folder"] });
        let project = json!({ "sandbox": sandbox, "hooks": hooks, "permissions": { "allow": ["Bash"] } });
        let local = json!({ "sandbox": { "failIfUnavailable": false, "filesystem": { "denyRead": ["/b"] } } });
        let sandbox = json!({
            "enabled": true, "failIfUnavailable": false, "autoAllowBashIfSandboxed": false,
            "filesystem": { "denyRead": ["/a", "/b"] },
        });
        assert_eq!(
            kept([project, local], json!({ "hooks": { "PreToolUse": ["own"] } })),
            json!({ "sandbox": sandbox, "hooks": { "PreToolUse": ["folder", "own"] } })
        );
    }

    #[test]
    fn hooks_that_the_folder_had_turned_off_stay_off() {
        let project = json!({ "hooks": { "PreToolUse": ["folder"] } });
        assert_eq!(kept([project, json!({ "disableAllHooks": true })], json!({})), json!({}));
    }
}
