//! The stored sessions of one config directory.

use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::bundle::journal;
use super::error::AtPath;
use super::id::{SessionId, TranscriptId};
use super::lock::{Claim, LockAttempt, SessionLock};
use super::paths::Projects;
use super::record::index::Index;
use super::record::{RecordFolder, migration};
use crate::claude::files::temp_dir;
use crate::process::environment::Environment;
use crate::wire::error::Refusal;

/// Every call blocks on the disk.
#[derive(Clone)]
pub struct Store {
    pub(super) projects: Projects,
    pub(super) own_dir: PathBuf,
    pub(super) temp_root: PathBuf,
}

impl Store {
    pub fn new(env: &Environment) -> Self {
        let projects = Projects::new(env);
        let own_dir = projects.own_dir();
        if let Err(error) = migration::migrate(&own_dir, |id| !matches!(projects.locate(id, None), Ok(None))) {
            tracing::warn!("the notes in {} can't be turned into records: {error}", own_dir.display());
        }
        Self { projects, own_dir, temp_root: temp_dir::root(env) }
    }

    /// The session that a host means by an id: its own, or that of any transcript it has had.
    pub fn resolve(&self, id: Uuid) -> SessionId {
        let has_record = |id: &SessionId| self.record_folder(*id).path.exists();
        let owner = || Index::read(&self.own_dir).ok()?.owners.remove(&TranscriptId(id)).filter(has_record);
        Some(SessionId(id)).filter(has_record).or_else(owner).unwrap_or(SessionId(id))
    }

    /// Looks in the folder of `cwd` first, then in every other.
    pub fn locate(&self, id: TranscriptId, cwd: Option<&Path>) -> Result<Option<PathBuf>, Refusal> {
        self.projects.locate(id, cwd).at(&self.projects.root)
    }

    pub(super) fn number(&self) -> u64 {
        super::hash::stable_hash(self.own_dir.as_os_str().as_encoded_bytes().iter().copied())
    }

    pub fn record_folder(&self, id: SessionId) -> RecordFolder {
        RecordFolder::new(self.own_dir.clone(), id)
    }

    pub fn try_lock(&self, id: SessionId, claim: Claim) -> std::io::Result<LockAttempt> {
        SessionLock::try_take(&self.own_dir, id, claim)
    }

    pub(super) fn settle_import(&self, id: SessionId) {
        if let Err(error) = journal::recover(&self.projects, id) {
            tracing::warn!("an import of session {id} was cut short, and can't be undone: {error}");
        }
    }
}
