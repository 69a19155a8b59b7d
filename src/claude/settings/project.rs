//! What the settings files say before a CLI has read them. Every call blocks on the disk.

use std::path::Path;

use serde_json::{Map, Value};

use super::{FOLDER_FILES, picker};
use crate::claude::files::config::{config_dir, read_json};
use crate::process::environment::Environment;
use crate::process::paths::real_path;
use crate::wire::options::{PermissionMode, SettingSource, Settings};

#[derive(Default)]
pub struct Defaults {
    pub mode: Option<String>,
    pub forbids_bypass: bool,
    pub forbids_auto: bool,
    /// The values of `picker::KEYS`.
    pub switches: Map<String, Value>,
}

/// A restriction counts wherever it stands, and a default only in a source that is loaded.
pub fn defaults(env: &Environment, cwd: &Path, sources: &[SettingSource], given: Option<&Settings>) -> Defaults {
    let given = match given {
        Some(Settings::Inline(settings)) => settings.clone().into(),
        Some(Settings::File(path)) => read_json(&cwd.join(path)),
        None => Value::Null,
    };
    let layers = [
        (Some(SettingSource::User), read_json(&config_dir(env).join("settings.json"))),
        (Some(SettingSource::Project), read_json(&cwd.join(FOLDER_FILES[0].1))),
        (Some(SettingSource::Local), read_json(&cwd.join(FOLDER_FILES[1].1))),
        (None, given),
    ];
    let mut defaults = Defaults::default();
    for (source, settings) in layers {
        let permissions = &settings["permissions"];
        defaults.forbids_bypass |= permissions["disableBypassPermissionsMode"] == "disable";
        defaults.forbids_auto |=
            permissions["disableAutoMode"] == "disable" || settings["disableAutoMode"] == "disable";
        if source.is_some_and(|source| !sources.contains(&source)) {
            continue;
        }
        defaults.switches.extend(picker::KEYS.iter().filter_map(|&key| Some((key.into(), settings.get(key)?.clone()))));
        let Some(mode) = permissions["defaultMode"].as_str() else { continue };
        // What is checked in must not switch off the questions of all who clone it.
        let never_asks = [PermissionMode::Bypass.name(), PermissionMode::Auto.name()].contains(&mode);
        if !(never_asks && source == Some(SettingSource::Project)) {
            defaults.mode = Some(mode.into());
        }
    }
    defaults
}

/// What a folder holds besides instructions and restrictions, in words for the user.
pub fn needs_trust(env: &Environment, cwd: &Path) -> Vec<&'static str> {
    let mut found = Vec::new();
    if cwd.ancestors().any(|folder| folder.join(".mcp.json").exists()) {
        found.push("MCP servers");
    }
    // In the home folder, these are the user's own.
    if real_path(&cwd.join(".claude")) == real_path(&config_dir(env)) {
        return found;
    }
    for settings in FOLDER_FILES.map(|(_, name)| read_json(&cwd.join(name))) {
        let is_restriction = |(key, _): (&String, &Value)| key == "deny" || key == "ask";
        for (key, value) in settings.as_object().into_iter().flatten() {
            match key.as_str() {
                "$schema" => {}
                "permissions" if value.as_object().is_some_and(|rules| rules.iter().all(is_restriction)) => {}
                "permissions" => found.push("permissions"),
                "hooks" => found.push("hooks"),
                _ => found.push("settings"),
            }
        }
    }
    found.extend(["agents", "commands", "skills"].into_iter().filter(|name| cwd.join(".claude").join(name).is_dir()));
    found.sort_unstable();
    found.dedup();
    found
}
