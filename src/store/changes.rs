//! Where a stored session keeps its changes to files, and what its transcripts tell of those that it did not track.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::error::AtPath;
use super::files::SessionFiles;
use super::record::RecordFolder;
use super::session::SessionStore;
use super::transcript::edits;
use crate::changes::{self, Untracked, Workspace};
use crate::wire::changes::FileChange;
use crate::wire::error::Refusal;

pub(super) fn folder(record: &RecordFolder) -> PathBuf {
    record.path.join("changes")
}

/// What neither an export nor an import carries.
pub(super) fn local_folder(record: &RecordFolder) -> PathBuf {
    folder(record).join(changes::LOCAL_FOLDER)
}

impl SessionStore {
    pub fn changes(&self) -> changes::ChangeStore {
        changes::ChangeStore::new(folder(&self.folder()), self.store.own_dir.join("writers"))
    }

    /// What a turn had changed when its sidecar was killed. `None` if that was not tracked.
    pub(super) fn changes_of_cut_turn(&self, turn: Uuid) -> Option<Vec<FileChange>> {
        let (mut store, cwd) = (self.changes(), self.cwd.as_ref().or(self.record.cwd.as_ref())?);
        store.read_new().ok()?;
        store.turns().contains(&turn).then(|| store.summary(&Workspace::new(cwd, cwd, &[], self.config_dir()), turn))
    }

    pub fn config_dir(&self) -> &Path {
        &self.store.projects.config_dir
    }

    /// These turns, and all that the record has behind the first of them. Not every turn has a prompt in a transcript.
    pub fn turns_from(&self, turns: Vec<Uuid>) -> HashSet<Uuid> {
        let named: HashSet<_> = HashSet::from_iter(turns);
        let later = self.record.turns.iter().map(|turn| turn.id).skip_while(|id| !named.contains(id));
        later.chain(named.iter().copied()).collect()
    }

    /// What the transcripts tell of those of the turns that did not end with their changes known, oldest first.
    pub fn untracked(&self, mut turns: HashSet<Uuid>) -> Result<Vec<Untracked>, Refusal> {
        let end = |id: &Uuid| self.record.turn(*id)?.end.as_ref();
        turns.retain(|id| end(id).is_none_or(|end| end.changes.is_none()));
        let mut found = Vec::new();
        for view in self.transcripts()?.into_iter().rev().filter(|_| !turns.is_empty()) {
            let files = SessionFiles::new(&self.store.projects, view.id, view.path, None);
            found.extend(edits::read(&files.transcript, &files.file_history, &turns).at(&files.transcript)?);
        }
        Ok(found)
    }

    pub fn require_turn(&self, turn: Uuid, untracked: &[Untracked]) -> Result<(), Refusal> {
        let is_known = self.record.turn(turn).is_some() || untracked.iter().any(|it| it.turn == turn);
        if is_known { Ok(()) } else { Err(self.unknown_turn(turn)) }
    }
}
