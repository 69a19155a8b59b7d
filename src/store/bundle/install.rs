//! Puts a staged session in the place of the stored one: all of it, or after a failure none.

use std::fs;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use super::conflicts;
use super::journal::{self, RenameJournal};
use super::manifest::*;
use crate::disk::{self, if_present};
use crate::store::changes;
use crate::store::error::StoreError;
use crate::store::files::SessionFiles;
use crate::store::id::SessionId;
use crate::store::paths::{self, Projects};
use crate::store::record::index::IndexMark;
use crate::store::record::{Depth, RecordFolder, SessionRecord, portable};
use crate::store::root::Store;
use crate::store::session::SessionStore;
use crate::store::transcript::rewrite::Rewriter;
use crate::wire::error::{ErrorCode, Refusal};

const STAGING_PREFIX: &str = ".sidecar-import-";
/// A staging folder this old was left by a sidecar that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// An import's files, before they are stored. Dropping it removes them.
pub struct Staging {
    pub id: SessionId,
    pub cwd: PathBuf,
    /// Oldest first, and never empty.
    pub parts: Vec<StagedPart>,
    /// A rename can't leave its file system, and `projects` may be a link to another one.
    in_projects: TempDir,
    in_config: TempDir,
}

/// One transcript of an import.
pub struct StagedPart {
    /// How the names of its entries start.
    pub prefix: String,
    pub target: SessionFiles,
    pub rewriter: Rewriter,
    pub is_replaced: bool,
}

impl Staging {
    pub(super) fn new(projects: &Projects, id: SessionId, cwd: PathBuf, parts: Vec<StagedPart>) -> io::Result<Self> {
        disk::create_folder(&projects.config_dir)?;
        if journal::recover_all(projects)? {
            [&projects.root, &projects.config_dir].into_iter().try_for_each(|parent| remove_abandoned(parent))?;
        }
        let staging_folder = |parent| tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(parent);
        let in_projects = staging_folder(if projects.root.is_dir() { &projects.root } else { &projects.config_dir })?;
        Ok(Self { id, cwd, parts, in_projects, in_config: staging_folder(&projects.config_dir)? })
    }

    /// Where the tar file's entry of this name is staged.
    pub(super) fn path_of(&self, name: &str) -> PathBuf {
        let is_in_projects = [TRANSCRIPT, SESSION_FOLDER, RECORD].iter().any(|it| split_name(name).1.starts_with(it));
        if is_in_projects { &self.in_projects } else { &self.in_config }.path().join(name)
    }

    pub(super) fn current(&self) -> &StagedPart {
        &self.parts[self.parts.len() - 1]
    }

    /// The caller holds the session's lock.
    pub fn install(self, store: &Store) -> Result<(), StoreError> {
        let (projects, stored) = (&store.projects, store.session(self.id, None, Depth::Whole));
        let staged = stored.folder().staged_at(self.path_of(RECORD));
        let incoming = staged.read(Depth::Whole);
        if let Some(loss) = self.loss(&stored, &incoming)? {
            let message =
                format!("session {} is stored here {loss}; import a later export, or delete it first", self.id);
            return Err(Refusal::new(ErrorCode::ImportConflict, message).into());
        }
        self.write_record(&staged, incoming, &stored.record)?;
        disk::remove(&changes::local_folder(&staged))?;
        // Copies in other folders go last, so that the session is stored somewhere at every moment.
        let mut outdated: Vec<_> = [IndexMark::New, IndexMark::Moved].map(|mark| staged.mark_path(mark)).into();
        for StagedPart { target, .. } in &self.parts {
            let folder = disk::create_parent(&target.transcript)?;
            let is_elsewhere = |path: &PathBuf| !is_same_folder(path.parent().unwrap_or(path), folder);
            for transcript in projects.copies(target.id)?.into_iter().filter(is_elsewhere) {
                outdated.extend([paths::session_folder(&transcript), transcript]);
            }
            if target.id != self.id.first_transcript() {
                staged.mark(IndexMark::Transcript(target.id))?;
            }
        }
        let journal = RenameJournal {
            renames: self.renames(stored.folder().path)?,
            transcript: (self.path_of(TRANSCRIPT), self.current().target.transcript.clone()),
            outdated,
            // They are the journal's from here on: after an undo that fails, they hold the only copy of the old files.
            staging: vec![self.in_projects.keep(), self.in_config.keep()],
        };
        Ok(journal.carry_out(projects, self.id)?)
    }

    /// What the stored session has and the file lacks, if anything.
    fn loss(&self, stored: &SessionStore, incoming: &SessionRecord) -> Result<Option<&'static str>, StoreError> {
        let (store, record) = (&stored.store, &stored.record);
        for id in self.parts.iter().map(|part| part.target.id).chain([self.id.first_transcript()]) {
            let owner = store.resolve(id.0);
            if owner != self.id && (owner.0 != id.0 || store.locate(id, None)?.is_some()) {
                return Ok(Some("as a part of another session"));
            }
        }
        for part in &record.parts {
            let staged = self.parts.iter().find(|staged| staged.target.id == part.id);
            for transcript in store.projects.copies(part.id)? {
                let Some(staged) = staged else { return Ok(Some(conflicts::TURNS)) };
                if let Some(loss) =
                    conflicts::find(&transcript, &self.path_of(&format!("{}{TRANSCRIPT}", staged.prefix)))?
                {
                    return Ok(Some(loss));
                }
            }
        }
        let mut waiting = record.turns.iter().filter(|turn| turn.is_open() && turn.origin.is_none());
        Ok(waiting.any(|turn| incoming.turn(turn.id).is_none()).then_some("with queued prompts that the file lacks"))
    }

    /// Of the two sides' restrictions, the newer ones hold.
    fn write_record(
        &self,
        staged: &RecordFolder,
        mut incoming: SessionRecord,
        stored: &SessionRecord,
    ) -> io::Result<()> {
        incoming.memory.restrictions = std::mem::take(&mut incoming.memory.restrictions).distrusted();
        let keeps_stored =
            stored.exists && !stored.may_lack_restrictions && stored.restricted_at >= incoming.restricted_at;
        let (mut parts, mut replaces) = (SessionRecord::absent(self.id), false);
        for part in &self.parts {
            parts.add_part(part.target.id, std::mem::replace(&mut replaces, part.is_replaced));
        }
        let restrictions = if keeps_stored { stored } else { &incoming }.restrictions_entry();
        let first = [staged.first_entry(&self.cwd)].into_iter().chain(restrictions).chain(parts.transcript_entries());
        let lines = if_present(fs::read(staged.file()))?.unwrap_or_default();
        disk::remove(&staged.file())?;
        portable::write(first, &lines[..], BufWriter::new(disk::create_file(&staged.file())?))
    }

    /// For all but the current transcript: the stored file out of the way, and the staged one into its place.
    fn renames(&self, record_folder: PathBuf) -> io::Result<Vec<(PathBuf, PathBuf)>> {
        let mut parts = vec![(RECORD.to_owned(), record_folder)];
        for StagedPart { prefix, target, .. } in &self.parts {
            let places = [
                (SESSION_FOLDER, Some(target.folder.clone())),
                (TASKS, Some(target.tasks.clone())),
                (FILE_HISTORY, Some(target.file_history.clone())),
                (PLAN, target.plan()),
                (TRANSCRIPT, Some(target.transcript.clone()).filter(|_| !prefix.is_empty())),
            ];
            parts.extend(places.into_iter().filter_map(|(name, place)| Some((format!("{prefix}{name}"), place?))));
        }
        let mut renames = Vec::new();
        for (name, place) in parts {
            let staged = self.path_of(&name);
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
