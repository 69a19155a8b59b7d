//! Puts a staged session in the place of the stored one: all of it, or after a failure none.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use tempfile::TempDir;
use uuid::Uuid;

use super::*;
use crate::transcripts::disk::{self, if_present};
use crate::transcripts::error::StoreError;
use crate::transcripts::files::SessionFiles;
use crate::transcripts::paths::{self, Projects};
use crate::transcripts::whereabouts::Move;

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
        let in_projects = staging_folder(if projects.root.is_dir() { &projects.root } else { &projects.config_dir })?;
        Ok(Self { id, cwd, target, in_projects, in_config: staging_folder(&projects.config_dir)? })
    }

    /// Where the tar file's entry of this name is staged.
    pub(super) fn path_of(&self, name: &str) -> PathBuf {
        let is_in_projects = name == TRANSCRIPT || name.starts_with(SESSION_FOLDER);
        if is_in_projects { &self.in_projects } else { &self.in_config }.path().join(name)
    }

    /// The caller holds the session's lock.
    pub fn install(&self, projects: &Projects) -> Result<(), StoreError> {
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
        let mut done = Vec::new();
        let outcome = self.swap(&mut done);
        if outcome.is_err() {
            for (from, to) in done.iter().rev() {
                _ = fs::rename(to, from);
            }
        }
        outcome?;
        // Copies in other folders go only now, so that the session is stored somewhere at every moment.
        for transcript in stored.iter().filter(|path| !is_same_file(path, &self.target.transcript)) {
            _ = disk::remove(transcript).and_then(|()| disk::remove(&paths::session_folder(transcript)));
        }
        _ = disk::remove(&Move::file(projects, self.id));
        Ok(())
    }

    /// The transcript comes last, in one rename. Each rename before it is noted in `done`, to be undone.
    fn swap(&self, done: &mut Vec<(PathBuf, PathBuf)>) -> io::Result<()> {
        let target = &self.target;
        let mut parts = vec![
            (SESSION_FOLDER, target.folder.clone()),
            (TASKS, target.tasks.clone()),
            (FILE_HISTORY, target.file_history.clone()),
        ];
        parts.extend(target.plan().map(|plan| (PLAN, plan)));
        for (name, place) in parts {
            let staged = self.path_of(name);
            for (from, to) in [(place.clone(), staged.with_extension("replaced")), (staged, place)] {
                if if_present(from.symlink_metadata())?.is_some() {
                    disk::create_parent(&to)?;
                    fs::rename(&from, &to)?;
                    done.push((from, to));
                }
            }
        }
        disk::create_parent(&target.transcript)?;
        fs::rename(self.path_of(TRANSCRIPT), &target.transcript)
    }
}

/// A project's folder may be a link to another's, or spelt in another case. When in doubt nothing is removed.
fn is_same_file(one: &Path, other: &Path) -> bool {
    one.canonicalize().ok().zip(other.canonicalize().ok()).is_none_or(|(one, other)| one == other)
}

fn staging_folder(parent: &Path) -> io::Result<TempDir> {
    for entry in disk::entries(parent)? {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX) && age() > Some(ABANDONED_AFTER) {
            _ = disk::remove(&entry.path());
        }
    }
    tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(parent)
}
