//! The environment that a CLI runs in: the sidecar's own, or the throwaway one of `--offline`.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

pub const CONFIG_DIR_VAR: &str = "CLAUDE_CONFIG_DIR";

/// Everything that finds the CLI's files asks this, never `std::env`, so an offline run can't reach a real config.
#[derive(Clone, Default)]
pub struct Environment {
    vars: BTreeMap<OsString, OsString>,
}

impl Environment {
    pub fn inherited() -> Self {
        let mut inherited = Self::default();
        std::env::vars_os().for_each(|(name, value)| inherited.set(name, value));
        inherited
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.vars.get(&key(name.into())).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.vars.insert(key(name.into()), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.vars.remove(&key(name.into()));
    }

    pub fn vars(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.vars.iter()
    }

    /// A GUI app may have no HOME; the CLI then asks the system, and so does this.
    pub fn home(&self) -> Option<PathBuf> {
        self.get(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from).or_else(std::env::home_dir)
    }

    pub fn config_dir(&self) -> PathBuf {
        self.get(CONFIG_DIR_VAR).map_or_else(|| self.home().unwrap_or_default().join(".claude"), PathBuf::from)
    }
}

/// Windows ignores the case of variable names.
fn key(name: OsString) -> OsString {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name }
}
