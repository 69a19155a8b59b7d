//! What all sessions of a sidecar start from: the CLI's program and its variables. All of it may block.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::resolve::directory;
use crate::claude::launch::locate::locate;
use crate::controller::durable::Place;
use crate::process::environment::{Environment, HostEnvironment};
use crate::store::record::Depth;
use crate::store::{SessionStore, Store};
use crate::wire::error::{ErrorCode, Refusal};

pub struct Launcher {
    /// `--claude`. Without it the CLI is looked for at each launch, so it may be installed while we run.
    pub cli: Option<PathBuf>,
    pub search_env: Environment,
    /// What a CLI runs in, before a session's own options.
    pub env: Environment,
    pub offline: bool,
}

impl Launcher {
    pub fn locate_cli(&self) -> Result<PathBuf, Refusal> {
        locate(self.cli.as_deref(), &self.search_env).map_err(|missing| {
            let tried: Vec<_> = missing.tried.iter().map(|path| path.to_string_lossy()).collect();
            Refusal::new(ErrorCode::CliNotFound, missing.to_string()).with_data(json!({ "tried": tried }))
        })
    }

    /// What a CLI of this host runs in, before a session's own options.
    pub fn variables<'a>(&'a self, host: Option<&'a HostEnvironment>) -> &'a Environment {
        host.map_or(&self.env, |host| &host.vars)
    }

    pub fn store_of(&self, place: &Place, depth: Depth) -> Result<SessionStore, Refusal> {
        Ok(session_at(&self.environment_of(place)?, place, place.cwd.as_deref(), depth))
    }
}

pub fn session_at(env: &Environment, place: &Place, cwd: Option<&Path>, depth: Depth) -> SessionStore {
    Store::new(env).session(place.id, cwd, depth).known_to_have(place.transcript_id, place.unsaved_copy.clone())
}

pub fn given_cwd(place: &Place) -> Result<Option<PathBuf>, Refusal> {
    let cwd = place.cwd.as_ref().or(place.config.options.cwd.as_ref());
    cwd.map(|cwd| directory("cwd", cwd)).transpose()
}

/// The folder of a session that names none.
pub fn folder_of(host: Option<&HostEnvironment>) -> &Path {
    host.map_or(Path::new("."), |host| &host.folder)
}
