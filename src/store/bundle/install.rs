//! Puts a staged session in the place of the stored one: all of it, or after a failure none.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;
use uuid::Uuid;

use super::journal::{self, Journal};
use super::*;
use crate::store::disk;
use crate::store::error::StoreError;
use crate::store::files::SessionFiles;
use crate::store::list::location::Move;
use crate::store::paths::{self, Projects};

const STAGING_PREFIX: &str = ".sidecar-import-";
/// A staging folder this old was left by a sidecar that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// An import's files, before they are stored. Dropping it removes them.
pub struct Staging {
    pub id: Uuid,
    pub cwd: PathBuf,
    target: SessionFiles,
    /// A rename can't leave its file system, and `projects` may be a link to another one.
    in_projects: TempDir,
    in_config: TempDir,
}

impl Staging {
    pub(super) fn new(projects: &Projects, id: Uuid, cwd: PathBuf, target: SessionFiles) -> io::Result<Self> {
        disk::create_folder(&projects.config_dir)?;
        if journal::recover_all(projects)? {
            [&projects.root, &projects.config_dir].into_iter().try_for_each(|parent| remove_abandoned(parent))?;
        }
        let staging_folder = |parent| tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(parent);
        let in_projects = staging_folder(if projects.root.is_dir() { &projects.root } else { &projects.config_dir })?;
        Ok(Self { id, cwd, target, in_projects, in_config: staging_folder(&projects.config_dir)? })
    }

    /// Where the tar file's entry of this name is staged.
    pub(super) fn path_of(&self, name: &str) -> PathBuf {
        let is_in_projects = name == TRANSCRIPT || name.starts_with(SESSION_FOLDER);
        if is_in_projects { &self.in_projects } else { &self.in_config }.path().join(name)
    }

    /// The caller holds the session's lock.
    pub fn install(self, projects: &Projects) -> Result<(), StoreError> {
        journal::recover(projects, self.id)?;
        let stored = projects.copies(self.id)?;
        for transcript in &stored {
            if lost_turns::exist(transcript, &self.path_of(TRANSCRIPT))? {
                let message = format!(
                    "session {} is stored here with turns that the file lacks; import a later export, or delete it first",
                    self.id
                );
                return Err(Refusal::new(ErrorCode::ImportConflict, message).into());
            }
        }
        // Copies in other folders go last, so that the session is stored somewhere at every moment.
        let mut outdated = vec![Move::file(projects, self.id)];
        let folder = disk::create_parent(&self.target.transcript)?;
        for transcript in stored.into_iter().filter(|path| !is_same_folder(path.parent().unwrap_or(path), folder)) {
            outdated.extend([paths::session_folder(&transcript), transcript]);
        }
        let journal = Journal {
            renames: self.renames()?,
            transcript: (self.path_of(TRANSCRIPT), self.target.transcript),
            outdated,
            // They are the journal's from here on: after an undo that fails, they hold the only copy of the old files.
            staging: vec![self.in_projects.keep(), self.in_config.keep()],
        };
        Ok(journal.carry_out(projects, self.id)?)
    }

    /// For each part but the transcript: the stored one out of the way, and the staged one into its place.
    fn renames(&self) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        let target = &self.target;
        let mut parts = vec![
            (SESSION_FOLDER, target.folder.clone()),
            (TASKS, target.tasks.clone()),
            (FILE_HISTORY, target.file_history.clone()),
        ];
        parts.extend(target.plan().map(|plan| (PLAN, plan)));
        let mut renames = Vec::new();
        for (name, place) in parts {
            let staged = self.path_of(name);
            for (from, to) in [(place.clone(), staged.with_extension("replaced")), (staged, place)] {
                if journal::exists(&from)? {
                    renames.push((from, to));
                }
            }
        }
        Ok(renames)
    }
}

/// A project's folder may be a link to another's, or spelt in another case. When in doubt nothing is removed.
fn is_same_folder(one: &Path, other: &Path) -> bool {
    one.canonicalize().ok().zip(other.canonicalize().ok()).is_none_or(|(one, other)| one == other)
}

fn remove_abandoned(parent: &Path) -> io::Result<()> {
    for entry in disk::entries(parent)? {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX) && age() > Some(ABANDONED_AFTER) {
            _ = disk::remove(&entry.path());
        }
    }
    Ok(())
}
