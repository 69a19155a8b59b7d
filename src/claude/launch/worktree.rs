//! The CLI's own git worktrees.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::claude::link::control::Request;
use crate::claude::link::{answers, one_request};
use crate::claude::settings::Settings;
use crate::process::environment::Environment;
use crate::process::{Launch, SecretFile};

/// Where in a repository the CLI makes them.
pub const FOLDER: &str = ".claude/worktrees";
/// The key of the settings that say how.
pub const SETTING: &str = "worktree";
/// Below the time that a session may take to start.
const TIME_LIMIT: Duration = Duration::from_secs(50);

/// The repository in which the CLI made the worktree that `cwd` is in, if it is in one.
pub fn repository_of(cwd: &Path) -> Option<&Path> {
    cwd.ancestors().skip(1).find(|folder| folder.ends_with(FOLDER))?.parent()?.parent()
}

/// The worktree of this name in the repository that holds `cwd`, if it was made already. It blocks.
pub fn existing(cwd: &Path, name: &str) -> Option<PathBuf> {
    let root = repository_of(cwd).or_else(|| cwd.ancestors().find(|folder| folder.join(".git").exists()))?;
    let name = name.replace('/', "+");
    let is_one_part = Path::new(&name).file_name().is_some_and(|last| last == name.as_str());
    Some(root.join(FOLDER).join(name)).filter(|folder| is_one_part && folder.join(".git").is_file())
}

pub struct Order {
    pub program: PathBuf,
    pub env: Environment,
    pub cwd: PathBuf,
    pub name: String,
    pub setting_sources: String,
    pub settings: Settings,
}

/// Has a CLI make the worktree and tell where it is. That CLI runs no hook, server or turn.
pub async fn make(order: Order) -> Result<PathBuf, String> {
    let Order { program, env, cwd, name, setting_sources, mut settings } = order;
    settings.insert("disableAllHooks".into(), true.into());
    let args = [format!("--worktree={name}"), format!("--setting-sources={setting_sources}")];
    let secret_files = vec![SecretFile { flag: "--settings", contents: Value::from(settings).to_string() }];
    let launch = Launch { cwd, secret_files, ..Launch::new(&program, args, &env) };
    let answer = one_request::ask(launch, &Request::ListPermissionRules, TIME_LIMIT).await?;
    answers::working_folder(&answer).map(PathBuf::from).ok_or_else(|| "the CLI did not say where it is".into())
}
