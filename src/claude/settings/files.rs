//! The settings files that bear on a session, as they are on disk. Every call blocks.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::rules::{ASK, DENY};
use super::{FOLDER_FILES, PERMISSIONS, Rules, Settings, rule_text, trust};
use crate::{json, text};

const MAX_BYTES: u64 = 2 << 20;
/// The keys whose loss frees the model, or sends its requests somewhere else.
const GUARDING_KEYS: [&str; 5] = [super::SANDBOX, "hooks", "env", "apiKeyHelper", "claudeMdExcludes"];
const GUARDING_PREFIXES: [&str; 6] = ["allowed", "denied", "disable", "force", "strict", "blocked"];

pub struct SettingsFile {
    pub path: PathBuf,
    /// As `setting_sources` would name it.
    pub source: &'static str,
    /// The CLI reads it itself.
    pub is_loaded: bool,
    /// The error says why it can't be read.
    pub contents: Result<Settings, String>,
    /// Where a rule's path with one leading `/` may start.
    anchors: Vec<PathBuf>,
}

impl SettingsFile {
    /// Its deny and ask rules, each in the spelling that the CLI applies and with its path spelt out.
    pub fn restrictions(&self) -> Rules {
        let mut rules = Rules::new();
        for (mut settings, folder) in self.anchors.iter().filter_map(|it| Some((self.contents.clone().ok()?, it))) {
            super::substitute_restrictions(&mut settings, folder);
            for (behavior, rule) in super::restrictions(&settings) {
                rules.entry(behavior.to_owned()).or_default().push(rule_text::anchored(rule, folder));
            }
        }
        rules.values_mut().for_each(Vec::dedup);
        rules
    }

    /// Why its deny and ask rules can't be told.
    pub fn flaw(&self) -> Option<String> {
        let permissions = match &self.contents {
            Ok(settings) => settings.get(PERMISSIONS).filter(|permissions| !permissions.is_null())?,
            Err(problem) => return Some(problem.clone()),
        };
        let is_no_list = |behavior: &&str| !matches!(permissions[behavior], Value::Null | Value::Array(_));
        let problem = match [DENY, ASK].into_iter().find(is_no_list) {
            _ if !permissions.is_object() => "`permissions` must be an object".to_owned(),
            behavior => format!("`permissions.{}` must be a list of rules", behavior?),
        };
        Some(format!("in {}, {problem}", self.path.display()))
    }

    /// Whether a session is no freer without it.
    pub fn is_dispensable(&self) -> bool {
        let guards = |(key, value): (&String, &Value)| match (key.as_str(), value) {
            (PERMISSIONS, Value::Object(members)) => members.keys().any(|member| member != super::rules::ALLOW),
            (key, _) => {
                key == PERMISSIONS
                    || GUARDING_KEYS.contains(&key)
                    || GUARDING_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
            }
        };
        self.contents.as_ref().is_ok_and(|settings| !settings.iter().any(guards))
    }
}

/// The user's file if its source is loaded, and the folder's files in any case. A later one wins over an earlier one.
pub fn of_session(config_dir: &Path, cwd: &Path, sources: &[&str]) -> Vec<SettingsFile> {
    let [(project, project_name), (local, local_name)] = FOLDER_FILES;
    let user = sources.contains(&"user").then(|| ("user", config_dir.join("settings.json"), vec![config_dir.into()]));
    // All folders and worktrees of a repository share the local settings at its root.
    let repository = trust::repository_of(cwd).filter(|root| root != cwd);
    // A worktree that a session made lacks what is not committed. No source loads this file, so only its restrictions count.
    let checkout = repository.clone().filter(|root| cwd.starts_with(root.join(".claude/worktrees")));
    let places = [
        user,
        checkout.map(|root| ("checkout", root.join(project_name), vec![cwd.to_owned(), root])),
        Some((project, cwd.join(project_name), vec![cwd.to_owned()])),
        Some((local, cwd.join(local_name), vec![cwd.to_owned()])),
        repository.map(|root| (local, root.join(local_name), vec![cwd.to_owned(), root])),
    ];
    let mut files: Vec<SettingsFile> = Vec::new();
    for (source, path, anchors) in places.into_iter().flatten().filter(|(_, path, _)| path.exists()) {
        // In the home folder, the folder's file is the user's.
        if files.iter().all(|file| file.path != path) {
            let is_loaded = sources.contains(&source);
            files.push(SettingsFile { source, is_loaded, contents: read(&path), path, anchors });
        }
    }
    files
}

/// A cloned folder may link the name to a device or a pipe.
pub fn read(path: &Path) -> Result<Settings, String> {
    let name = json::prefix(&path.to_string_lossy(), 300).to_owned();
    if !path.is_file() {
        return Err(format!("{name} is no file; settings are an object, or a file that holds one"));
    }
    let unreadable = |why: String| format!("{name} can't be read as a JSON object: {why}");
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| unreadable(error.to_string()))? as u64 > MAX_BYTES {
        return Err(unreadable("it is over 2 MiB".into()));
    }
    match text::of_file(&bytes).map_err(|error| unreadable(error.to_string()))?.trim() {
        "" => Ok(Settings::new()),
        text => serde_json::from_str(text).map_err(|error| unreadable(error.to_string())),
    }
}
