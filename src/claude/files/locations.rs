//! What decides where a CLI keeps its temporary files and its list of things to do. Settings can change both.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::config::CONFIG_DIR_VAR;
use super::temp_dir;
use crate::process::environment::Environment;

/// The variables that decide where transcripts go.
pub const STORE_VARIABLES: [&str; 2] = [CONFIG_DIR_VAR, "CLAUDE_CODE_PROJECT_DIR_NAME"];
const TASK_LIST_VAR: &str = "CLAUDE_CODE_TASK_LIST_ID";
/// A host may give each of its runs another temp folder.
const MAX_TEMP_BASES: usize = 16;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Locations {
    /// Each folder that one of the session's CLIs may have used. Its files there are named by a UUID, so it does no
    /// harm to list a folder that it never used.
    pub temp_bases: BTreeSet<PathBuf>,
    /// The name of the list, if sessions share one.
    pub task_list: Option<String>,
}

impl Locations {
    /// The locations of a CLI that runs in `env`.
    pub fn of(env: &Environment) -> Self {
        let mut locations = Self::default();
        locations.add_temp_base(temp_dir::base(env));
        locations.follow(env);
        locations
    }

    /// Takes in the variables that a CLI says its settings set.
    pub fn follow(&mut self, variables: &Environment) {
        temp_dir::named_base(variables).into_iter().for_each(|base| self.add_temp_base(base));
        if let Some(name) = variables.get(TASK_LIST_VAR) {
            self.task_list = Some(name.to_string_lossy().into_owned());
        }
    }

    /// Takes in the locations of the next CLI.
    pub fn renew(&mut self, newer: Self) {
        newer.temp_bases.into_iter().for_each(|base| self.add_temp_base(base));
        self.task_list = newer.task_list;
    }

    pub fn add_temp_base(&mut self, base: PathBuf) {
        if self.temp_bases.len() >= MAX_TEMP_BASES && !self.temp_bases.contains(&base) {
            self.temp_bases.pop_first();
        }
        // The record is JSON, which can't hold a path that is not UTF-8.
        self.temp_bases.extend(base.to_str().map(PathBuf::from));
    }
}
