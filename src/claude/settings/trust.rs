//! The folders that the user has trusted in Claude Code.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::claude::files::config::global_config;
use crate::claude::files::spelling;
use crate::claude::link::control::Request;
use crate::claude::link::one_request;
use crate::process::Launch;
use crate::process::environment::Environment;
use crate::process::paths::canonicalize;

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// Trust in a folder covers all below it, but not a repository there: that may have been cloned since. It blocks.
pub fn is_trusted(env: &Environment, cwd: &Path) -> bool {
    let Ok(cwd) = canonicalize(cwd) else { return false };
    let config = global_config(env);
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

/// The checkout that this linked worktree belongs to. The checkout has to name the worktree too, or any folder could
/// claim to be a worktree.
fn main_worktree(folder: &Path) -> Option<PathBuf> {
    let follow = |file: PathBuf, prefix: &str| {
        let text = std::fs::read_to_string(Some(&file).filter(|file| file.is_file())?).ok()?;
        canonicalize(&file.parent()?.join(text.strip_prefix(prefix)?.trim())).ok()
    };
    let record = follow(folder.join(".git"), "gitdir:")?;
    let git_dir = record.parent().filter(|parent| parent.ends_with(".git/worktrees"))?.parent()?;
    (follow(record.join("gitdir"), "")? == folder.join(".git")).then_some(git_dir.parent()?.to_owned())
}

/// Has the CLI record the trust, since it guards that file with a lock of its own. This CLI loads no settings.
pub async fn grant(program: &Path, env: &Environment, cwd: &Path) -> Result<(), String> {
    let cwd = canonicalize(cwd).map_err(|error| error.to_string())?;
    let path = spelling::of_folder(&cwd);
    let request = Request::SetCwd { path: &path, trust_accepted: true, trusted_directory: &path };
    // The CLI asks for trust only when it moves, so it starts somewhere else.
    let elsewhere = tempfile::tempdir().map_err(|error| format!("no temporary folder could be made: {error}"))?;
    let launch = Launch { cwd: elsewhere.path().to_owned(), ..Launch::new(program, ["--setting-sources="], env) };
    let answer = one_request::ask(launch, &request, TIME_LIMIT).await;
    if is_trusted(env, &cwd) { Ok(()) } else { answer.and(Err("Claude Code did not record it".into())) }
}
