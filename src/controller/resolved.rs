//! What a session's options name outside themselves. It is read once, so that a model which may edit those files
//! gains nothing at the next wake.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::claude::launch::plugin::Definitions;
use crate::claude::settings::guards::FolderGuards;
use crate::claude::settings::rule_flaw::Flaw;
use crate::claude::settings::{Rules, Settings};
use crate::process::environment::Environment;
use crate::wire::events::NoticeCode;

#[derive(Clone, Default)]
pub struct Resolved {
    /// Real paths, so a link that is changed later leads nowhere new.
    pub add_dirs: Vec<PathBuf>,
    pub plugins: Vec<Plugin>,
    /// As the CLI must get them.
    pub settings: Settings,
    /// The folder's own deny and ask rules, under `project_restrictions`.
    pub project_rules: Rules,
    /// The folder's hooks and sandbox, for a session that has come back without the folder's settings.
    pub guards: Option<FolderGuards>,
    /// The host's variables, as the `profile` or the `config_dir` changes them.
    pub profile_env: Option<Environment>,
}

impl Resolved {
    /// Takes what these options name from a newer reading. An answer may have changed the rest in the meantime.
    pub fn take_from(&mut self, newer: Self, options: &[&str]) {
        if options.contains(&"settings") {
            self.settings = newer.settings;
        }
        if options.contains(&"add_dirs") {
            self.add_dirs = newer.add_dirs;
        }
        (self.plugins, self.project_rules, self.guards) = (newer.plugins, newer.project_rules, newer.guards);
    }
}

#[derive(Clone)]
pub struct Plugin {
    pub folder: PathBuf,
    /// `None` if they could not be kept.
    pub definitions: Option<Arc<Definitions>>,
}

/// A notice about the session's setup, which waits until the host can be told.
#[derive(Deserialize, Serialize)]
pub struct Warning {
    pub code: NoticeCode,
    pub message: String,
    pub data: Value,
}

impl Warning {
    /// The CLI would never apply what is at `path`. If the flaw has a substitute, the CLI gets that.
    pub fn of_flaw(path: &str, flaw: &Flaw) -> Self {
        match &flaw.substitute {
            None => Self::ignored(path, &flaw.problem),
            Some(rule) => {
                let problem = format!("`{}` is applied in its place: {}", crate::json::prefix(rule, 300), flaw.problem);
                Self { code: NoticeCode::RuleReplaced, ..Self::ignored(path, &problem) }
            }
        }
    }

    /// The CLI will ignore the part of the options at `path`.
    pub fn ignored(path: &str, problem: &str) -> Self {
        let path = crate::json::prefix(path, 300);
        Self { code: NoticeCode::OptionIgnored, message: format!("{path}: {problem}"), data: json!({ "path": path }) }
    }
}
