//! Where the CLI keeps a session's scratchpad and the output of its shells: `<root>/<slug of its cwd>/<session id>`.

use std::env::consts::OS;
use std::path::{Path, PathBuf};

use crate::process::environment::Environment;

const OWN_VARIABLE: &str = "CLAUDE_CODE_TMPDIR";

pub fn root(env: &Environment) -> PathBuf {
    root_in(&base(env))
}

pub fn root_in(base: &Path) -> PathBuf {
    #[cfg(unix)]
    let root = base.join(format!("claude-{}", rustix::process::getuid().as_raw()));
    #[cfg(not(unix))]
    let root = base.join("claude");
    crate::process::paths::canonicalize(&root).unwrap_or(root)
}

pub fn base(env: &Environment) -> PathBuf {
    base_on(OS, env)
}

/// The base, if one of these variables names it.
pub fn named_base(env: &Environment) -> Option<PathBuf> {
    named_base_on(OS, env)
}

fn named_base_on(system: &str, env: &Environment) -> Option<PathBuf> {
    let names: &[&str] = match system {
        "macos" => &[OWN_VARIABLE],
        "windows" => &[OWN_VARIABLE, "TEMP", "TMP"],
        _ => &[OWN_VARIABLE, "TMPDIR", "TMP", "TEMP"],
    };
    names.iter().find_map(|name| env.get(name)).map(PathBuf::from)
}

fn base_on(system: &str, env: &Environment) -> PathBuf {
    let windows = || Path::new(env.get("SystemRoot").or(env.get("windir")).unwrap_or_default()).join("temp");
    named_base_on(system, env).unwrap_or_else(|| if system == "windows" { windows() } else { "/tmp".into() })
}

/// The base of a running CLI, which a script around it may have changed. Only Linux tells.
pub fn base_of_process(pid: u32) -> Option<PathBuf> {
    let variables = cfg!(target_os = "linux").then(|| std::fs::read(format!("/proc/{pid}/environ")).ok())??;
    let mut env = Environment::default();
    for (name, value) in String::from_utf8_lossy(&variables).split('\0').filter_map(|pair| pair.split_once('=')) {
        env.set(name, value);
    }
    (!variables.is_empty()).then(|| base(&env))
}

pub fn scratchpad(root: &Path, cwd_slug: &str, session_id: uuid::Uuid) -> PathBuf {
    root.join(cwd_slug).join(session_id.to_string()).join("scratchpad")
}

/// The task ids of the shells that have an output file. It blocks. A subagent's entry is a link to its transcript.
pub fn shell_task_ids(root: &Path, cwd_slug: &str, session_id: uuid::Uuid) -> Vec<String> {
    let entries = std::fs::read_dir(root.join(cwd_slug).join(session_id.to_string()).join("tasks"));
    let files = entries.into_iter().flatten().flatten().filter(|entry| entry.file_type().is_ok_and(|it| it.is_file()));
    let task_ids = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".output")?.to_owned()));
    task_ids.filter(|task_id| task_id.starts_with('b')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_has_its_own_base() {
        let mut env = Environment::default();
        ["TMPDIR", "TMP", "TEMP"].into_iter().for_each(|name| env.set(name, name));
        let bases = |env: &Environment| ["linux", "macos", "windows"].map(|system| base_on(system, env));
        assert_eq!(bases(&env), ["TMPDIR", "/tmp", "TEMP"].map(PathBuf::from));
        env.set(OWN_VARIABLE, "own");
        assert_eq!(bases(&env), ["own"; 3].map(PathBuf::from));
    }
}
