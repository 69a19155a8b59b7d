//! The rules and folders that the user granted while the session ran.

use std::path::PathBuf;

use crate::claude::settings::rules::{ALLOW, ASK, DENY};
use crate::claude::settings::{self, Rules};
use crate::claude::tools::names::declared_tool_name;
use crate::wire::configure;

/// What a CLI knows only in memory, and so the next one has to be told.
#[derive(Clone, Default, PartialEq)]
pub struct Granted {
    pub rules: Rules,
    pub directories: Vec<PathBuf>,
    /// The mode that an answer last chose.
    pub mode: Option<String>,
}

impl Granted {
    pub fn list(&mut self, behavior: &str) -> &mut Vec<String> {
        self.rules.entry(behavior.to_owned()).or_default()
    }

    /// The options that give a later session the same grants.
    pub fn as_options(&self, current_mode: &str) -> configure::Grants {
        let declared = |behavior: &str| -> Vec<String> {
            self.rules.get(behavior).into_iter().flatten().map(|rule| declared_tool_name(rule).to_owned()).collect()
        };
        configure::Grants {
            allowed_tools: declared(ALLOW),
            disallowed_tools: declared(DENY),
            add_dirs: self.directories.clone(),
            permission_mode: self.mode.clone().filter(|mode| mode == current_mode),
            settings: Some(declared(ASK)).filter(|rules| !rules.is_empty()).map(settings::asking),
        }
    }
}
