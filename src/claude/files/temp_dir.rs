//! Where the CLI keeps a session's scratchpad and the output of its shells: `<root>/<slug of its cwd>/<session id>`.

use std::path::{Path, PathBuf};

use crate::process::environment::Environment;

pub fn root(env: &Environment) -> PathBuf {
    #[cfg(unix)]
    let uid = rustix::process::getuid().as_raw();
    #[cfg(not(unix))]
    let uid = 0;
    let base = ["CLAUDE_CODE_TMPDIR", "TMPDIR", "TMP", "TEMP"].into_iter().find_map(|name| env.get(name));
    let root = Path::new(base.unwrap_or("/tmp".as_ref())).join(format!("claude-{uid}"));
    crate::process::paths::canonicalize(&root).unwrap_or(root)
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
