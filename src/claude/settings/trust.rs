//! The folders that the user has trusted in Claude Code.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::json;

use crate::claude::files::config::{CONFIG_DIR_VAR, config_dir, read_json};
use crate::claude::files::spelling;
use crate::json::Fields;
use crate::process::environment::Environment;
use crate::process::{self, Launch};

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Trust in a folder covers all below it, but not a repository there: that may have been cloned since. It blocks.
pub fn is_trusted(env: &Environment, cwd: &Path) -> bool {
    let folder = if env.get(CONFIG_DIR_VAR).is_some() { Some(config_dir(env)) } else { env.home() };
    let (Some(folder), Ok(cwd)) = (folder, dunce::canonicalize(cwd)) else { return false };
    let config = read_json(&folder.join(".claude.json"));
    let is_listed = |folder: &Path| {
        let key = spelling::of_folder(folder).replace(std::path::MAIN_SEPARATOR, "/");
        config["projects"][key]["hasTrustDialogAccepted"] == true
    };
    for folder in cwd.ancestors() {
        if is_listed(folder) {
            return true;
        }
        if folder.join(".git").exists() {
            return main_worktree(folder).is_some_and(|main| is_listed(&main));
        }
    }
    false
}

/// The main checkout of the repository that the folder is in.
pub fn repository_of(cwd: &Path) -> Option<PathBuf> {
    let root = cwd.ancestors().find(|folder| folder.join(".git").exists())?;
    Some(main_worktree(root).unwrap_or_else(|| root.to_owned()))
}

/// The checkout that this linked worktree belongs to. That one has to name it too, or any folder could claim to be one.
fn main_worktree(folder: &Path) -> Option<PathBuf> {
    let follow = |file: PathBuf, prefix: &str| {
        let text = std::fs::read_to_string(Some(&file).filter(|file| file.is_file())?).ok()?;
        dunce::canonicalize(file.parent()?.join(text.strip_prefix(prefix)?.trim())).ok()
    };
    let record = follow(folder.join(".git"), "gitdir:")?;
    let git_dir = record.parent().filter(|parent| parent.ends_with(".git/worktrees"))?.parent()?;
    (follow(record.join("gitdir"), "")? == folder.join(".git")).then_some(git_dir.parent()?.to_owned())
}

/// Has the CLI record the trust, since it guards that file with a lock of its own. This CLI loads no settings.
pub async fn grant(program: &Path, env: &Environment, cwd: &Path) -> Result<(), String> {
    let cwd = dunce::canonicalize(cwd).map_err(|error| error.to_string())?;
    let path = spelling::of_folder(&cwd);
    let request = json!({ "subtype": "set_cwd", "path": path, "trust_accepted": true, "trusted_directory": path });
    let line = json!({ "type": "control_request", "request_id": "trust", "request": request });
    let args = [
        "--input-format=stream-json",
        "--output-format=stream-json",
        "--verbose",
        "--setting-sources=",
        "--strict-mcp-config",
        "--no-session-persistence",
    ];
    // The CLI asks for trust only when it moves, so it starts somewhere else.
    let elsewhere = tempfile::tempdir().map_err(|error| format!("no temporary folder could be made: {error}"))?;
    let launch = Launch { cwd: elsewhere.path().to_owned(), ..Launch::new(program, args, env) };
    let output = process::output(launch, &format!("{line}\n"), TIME_LIMIT).await.map_err(|error| error.to_string())?;
    if is_trusted(env, &cwd) {
        return Ok(());
    }
    let error = output.stdout.lines().find_map(|line| Fields::parse_start(line).object("response").get("error"));
    Err(error.unwrap_or_else(|| "Claude Code did not record it".into()))
}
