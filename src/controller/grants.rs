//! The rules and folders that the user granted while the session ran.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::config::{Config, permission_mode};
use crate::claude::rules::{BEHAVIORS, Rule, Update};

/// What a CLI knows only in memory, and so the next one has to be told.
#[derive(Clone, Default)]
pub struct Grants {
    /// By behavior.
    pub rules: BTreeMap<String, Vec<String>>,
    pub directories: Vec<PathBuf>,
}

impl Grants {
    /// Takes in the host's `updated_permissions`, all or none, and rewrites them as the CLI must get them.
    pub fn extend(&mut self, updates: &mut [Map<String, Value>], config: &Config) -> Result<(), String> {
        if updates.is_empty() {
            return Ok(());
        }
        let mut extended = self.clone();
        for (index, update) in updates.iter_mut().enumerate() {
            extended.take_in(update, config).map_err(|problem| format!("updated_permissions[{index}]: {problem}"))?;
        }
        *self = extended;
        Ok(())
    }

    fn take_in(&mut self, update: &mut Map<String, Value>, config: &Config) -> Result<(), String> {
        match Update::adapt(update)? {
            Update::AddRules { rules, behavior } => {
                let list = self.list(behavior)?;
                list.extend(rules.iter().map(Rule::text));
                list.sort();
                list.dedup();
            }
            Update::ReplaceRules { rules, behavior } => *self.list(behavior)? = rules.iter().map(Rule::text).collect(),
            Update::RemoveRules { rules, behavior } => {
                self.list(behavior)?.retain(|kept| rules.iter().all(|rule| rule.text() != *kept));
            }
            Update::AddDirectories { directories } => {
                self.directories.retain(|known| !directories.contains(known));
                self.directories.extend(directories);
            }
            Update::RemoveDirectories { directories } => self.directories.retain(|kept| !directories.contains(kept)),
            Update::SetMode { mode } => {
                let mode = permission_mode(&mode, config.allow_bypass).map_err(|refusal| refusal.message)?;
                config.check_mode(mode).map_err(|refusal| refusal.message)?;
                Update::rename_mode(update, mode.name());
            }
        }
        Ok(())
    }

    fn list(&mut self, behavior: String) -> Result<&mut Vec<String>, String> {
        if !BEHAVIORS.contains(&behavior.as_str()) {
            return Err("`behavior` must be allow, deny or ask".into());
        }
        Ok(self.rules.entry(behavior).or_default())
    }
}
