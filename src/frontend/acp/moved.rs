//! Sessions whose conversation went on in another transcript, as after `/clear`.
//!
//! ACP can't tell a client of a new id, so a small file for each such session names the transcript that its id means.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;

use uuid::Uuid;

use super::agent::Agent;
use crate::claude::locate::config_dir;
use crate::process::environment::Environment;
use crate::runtime::blocking::blocking;
use crate::transcripts::Store;

/// Every call blocks on the disk.
pub struct Moves {
    folder: PathBuf,
    store: Store,
}

impl Moves {
    pub fn new(env: &Environment) -> Self {
        Self { folder: config_dir(env).join("claude-sidecar").join("moved-sessions"), store: Store::new(env) }
    }

    pub fn note(&self, id: Uuid, transcript: Uuid) -> io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        std::fs::write(self.folder.join(id.to_string()), transcript.to_string())
    }

    pub fn forget(&self, id: Uuid) {
        std::fs::remove_file(self.folder.join(id.to_string())).ok();
    }

    /// A move to a transcript that was never written, or is deleted, does not count.
    fn target(&self, id: Uuid) -> Option<Uuid> {
        let target = std::fs::read_to_string(self.folder.join(id.to_string())).ok()?.trim().parse().ok()?;
        self.store.locate(target, None).ok()?.map(|_| target)
    }

    /// By the client's id.
    pub fn all(&self) -> HashMap<Uuid, Uuid> {
        let entries = std::fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.filter_map(|id| Some((id, self.target(id)?))).collect()
    }
}

impl Agent {
    pub fn moves(&self) -> Moves {
        Moves::new(&self.engine.runtime.launcher().env)
    }

    pub async fn moved_to(&self, id: Uuid) -> Uuid {
        let moves = self.moves();
        blocking(move || Ok(moves.target(id))).await.ok().flatten().unwrap_or(id)
    }
}
