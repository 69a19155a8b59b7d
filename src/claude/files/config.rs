//! Where a CLI keeps its configuration, and how it reads its switches and files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::process::environment::Environment;

pub const CONFIG_DIR_VAR: &str = "CLAUDE_CONFIG_DIR";

/// Where a CLI with this environment keeps its settings, its login and its transcripts.
pub fn config_dir(env: &Environment) -> PathBuf {
    let folder = env.get(CONFIG_DIR_VAR).map_or_else(|| env.home().unwrap_or_default().join(".claude"), PathBuf::from);
    super::spelling::composed(&folder)
}

/// The CLI's `.claude.json`. It blocks.
pub fn global_config(env: &Environment) -> Value {
    let beside = if env.get(CONFIG_DIR_VAR).is_some() { config_dir(env) } else { env.home().unwrap_or_default() };
    read_json(&beside.join(".claude.json"))
}

const MAX_FILE_BYTES: u64 = 64 << 20;

/// Null for a file that is missing or unreadable. A cloned folder may link the name to a device or a pipe.
pub fn read_json(path: &Path) -> Value {
    let is_plain = path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES);
    if is_plain { parse_json(&std::fs::read(path).unwrap_or_default()) } else { Value::Null }
}

pub fn parse_json(file: &[u8]) -> Value {
    serde_json::from_str(&crate::text::of_file(file).unwrap_or_default()).unwrap_or_default()
}

/// Whether the CLI takes this variable for switched on.
pub fn is_on(env: &Environment, name: &str) -> bool {
    let value = env.get(name).unwrap_or_default();
    ["1", "true", "yes", "on"]
        .iter()
        .any(|word| value.as_encoded_bytes().trim_ascii().eq_ignore_ascii_case(word.as_bytes()))
}
