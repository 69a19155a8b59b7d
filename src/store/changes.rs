//! The calls of a `Store` that write.

use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::NamedTempFile;
use uuid::Uuid;

use super::copy::{Purpose, SessionCopy};
use super::error::AtPath;
use super::files::{self, SessionFiles, own_plan_name};
use super::list::archived;
use super::list::location::{Move, Whereabouts};
use super::{Claim, ForkPoint, LockAttempt, Store, TranscriptLock, bundle, disk, paths};
use crate::wire::error::Refusal;
use crate::wire::stored::{Exported, Imported};

impl Store {
    pub fn try_lock(&self, id: Uuid, claim: Claim) -> std::io::Result<LockAttempt> {
        TranscriptLock::try_take(&self.projects.own_dir(), id, claim)
    }

    pub fn rename(&self, id: Uuid, title: &str) -> Result<(), Refusal> {
        let record = json!({ "type": "custom-title", "customTitle": title, "sessionId": id });
        let path = self.find(id, None)?;
        disk::append_line(&path, &record.to_string()).at(&path)
    }

    /// An empty tag clears it.
    pub fn tag(&self, id: Uuid, tag: &str) -> Result<(), Refusal> {
        let path = self.find(id, None)?;
        disk::append_line(&path, &json!({ "type": "tag", "tag": tag, "sessionId": id }).to_string()).at(&path)
    }

    pub fn set_archived(&self, id: Uuid, is_archived: bool) -> Result<(), Refusal> {
        self.copies(id)?.iter().try_for_each(|path| archived::write(path, is_archived).at(path))
    }

    /// Call it with the session locked.
    pub fn delete(&self, id: Uuid) -> Result<(), Refusal> {
        let copies = self.copies(id)?;
        files::delete(&self.projects, &self.temp_root, id, &copies).at(&copies[0])
    }

    /// Notes that a session whose directory is gone goes on in `cwd`.
    pub fn note_resumed_in(&self, id: Uuid, cwd: &Path) -> Result<(), Refusal> {
        let (outline, note) = self.outline(id, Some(cwd))?;
        if Whereabouts::new(&outline, note.as_ref()).cwd().is_dir() {
            return Ok(());
        }
        let note = Move { from: outline.cwd().unwrap_or_default().into(), to: paths::resolve(cwd) };
        note.write(&self.projects, id).at(&Move::file(&self.projects, id))
    }

    /// Stores the conversation up to `point` as the session `id`, which runs in `cwd`.
    pub fn store_copy(&self, point: &ForkPoint, id: Uuid, cwd: Option<&Path>, purpose: Purpose) -> Result<(), Refusal> {
        let source = self.files(point.source, cwd)?;
        let moved_to = cwd.filter(|_| purpose == Purpose::Fork);
        let path = match moved_to {
            Some(cwd) => self.projects.folder_of(cwd).join(paths::file_name(id)),
            None => source.transcript.with_file_name(paths::file_name(id)),
        };
        let plan_name = source.plan_name.as_deref().map(|name| own_plan_name(name, id));
        let target = SessionFiles::new(&self.projects, id, path, plan_name);
        SessionCopy { source: &source, point, target: &target, id, purpose, moved_to }.store().at(&target.transcript)
    }

    /// `cwd` is where the session runs, if it is open.
    pub fn export(&self, id: Uuid, cwd: Option<&Path>, path: &Path) -> Result<Exported, Refusal> {
        let path = std::path::absolute(path).map_err(|error| Refusal::bad_param("path", error))?;
        if path.parent().is_some_and(|folder| paths::resolve(folder).starts_with(paths::resolve(&self.projects.root))) {
            return Err(Refusal::bad_param("path", "lies among the CLI's transcripts; choose another folder"));
        }
        // The export is renamed into its place, which would do away with a device, a pipe or a link to one.
        if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
            let problem = format!("{} exists and is no regular file; name a file to write", path.display());
            return Err(Refusal::bad_param("path", problem));
        }
        let view = self.view(id, cwd)?;
        let mut files = self.files(view.id, cwd)?;
        let mut _fork_transcript = None;
        if let Some(point) = self.inherited.as_ref().filter(|_| view.id != id) {
            let mut target = self.files(view.id, cwd)?;
            target.plan_name = files.plan_name.as_deref().map(|name| own_plan_name(name, id));
            let mut written = NamedTempFile::new().at(&std::env::temp_dir())?;
            let copy =
                SessionCopy { source: &files, point, target: &target, id, purpose: Purpose::Fork, moved_to: None };
            copy.write_transcript(&mut written).at(&view.path)?;
            // As in any fork, the task list and the plan start empty.
            target.tasks.set_file_name(id.to_string());
            target.transcript = written.path().into();
            (files, _fork_transcript) = (target, Some(written));
        }
        let ran_in = cwd.map(PathBuf::from).or(self.summary(view.id, cwd)?.cwd).unwrap_or_default();
        let bytes = bundle::export::write(id, &ran_in, &files, &path).at(&path)?;
        Ok(Exported { session_id: id, bytes })
    }

    /// `lock` runs once the file is known to be sound, and what it returns is held until the session is stored.
    pub fn import<L>(
        &self,
        path: &Path,
        cwd: Option<&Path>,
        default_cwd: &Path,
        lock: impl FnOnce(Uuid) -> Result<L, Refusal>,
    ) -> Result<Imported, Refusal> {
        let (cwd, default_cwd) = (cwd.map(paths::resolve), paths::resolve(default_cwd));
        let staging = bundle::import::read(self, path, cwd.as_deref(), &default_cwd).at(&self.projects.config_dir)?;
        let _lock = lock(staging.id)?;
        let imported = Imported { session_id: staging.id, cwd: staging.cwd.to_string_lossy().into_owned() };
        staging.install(&self.projects).at(&self.projects.config_dir).map(|()| imported)
    }

    fn files(&self, id: Uuid, cwd: Option<&Path>) -> Result<SessionFiles, Refusal> {
        let path = self.find(id, cwd)?;
        SessionFiles::read(&self.projects, id, &path).at(&path)
    }

    /// Never empty.
    fn copies(&self, id: Uuid) -> Result<Vec<PathBuf>, Refusal> {
        let copies = self.projects.copies(id).at(&self.projects.root)?;
        if copies.is_empty() { Err(self.unknown(id)) } else { Ok(copies) }
    }
}
