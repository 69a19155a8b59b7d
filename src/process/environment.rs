//! The variables that a program runs with.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::sync::Arc;

/// Code that looks for a program's files asks this and never `std::env`, so that a sealed environment stays sealed.
#[derive(Clone, Default)]
pub struct Environment {
    /// Copies share them until one is changed.
    vars: Arc<BTreeMap<OsString, OsString>>,
    /// That of a daemon's host. `None` leaves a program the sidecar's own.
    #[cfg_attr(not(unix), allow(dead_code, reason = "there is no umask there"))]
    pub umask: Option<u32>,
}

/// What a daemon's host would have passed on to a sidecar of its own.
pub struct HostEnvironment {
    pub vars: Environment,
    /// Its working directory.
    pub folder: PathBuf,
}

impl Environment {
    pub fn inherited() -> Self {
        let mut inherited = Self::default();
        for (name, value) in std::env::vars_os() {
            inherited.set(name, value);
        }
        inherited
    }

    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&OsStr> {
        self.vars.get(&key(name.into())).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        Arc::make_mut(&mut self.vars).insert(key(name.into()), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        Arc::make_mut(&mut self.vars).remove(&key(name.into()));
    }

    /// On Windows, the names are in upper case.
    pub fn retain(&mut self, keeps: impl Fn(&OsStr) -> bool) {
        Arc::make_mut(&mut self.vars).retain(|name, _| keeps(name));
    }

    pub fn vars(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.vars.iter()
    }

    /// A GUI app may have no HOME; then the system is asked, as other programs do.
    pub fn home(&self) -> Option<PathBuf> {
        self.get(if cfg!(windows) { "USERPROFILE" } else { "HOME" }).map(PathBuf::from).or_else(std::env::home_dir)
    }
}

/// Windows ignores the case of variable names.
fn key(name: OsString) -> OsString {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name }
}
