//! The two reasons to copy a conversation: a fork, and a rewind that the CLI can't do in place.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::changes;
use super::copy::{Purpose, SessionCopy};
use super::error::AtPath;
use super::files::{SessionFiles, own_plan_name};
use super::id::{SessionId, TranscriptId};
use super::paths;
use super::record::memory::Restrictions;
use super::record::{Note, RecordEntry, marks};
use super::session::SessionStore;
use super::transcript::branch::TranscriptView;
use super::transcript::cut::{self, CutPoint};
use super::transcript::mend;
use crate::disk;
use crate::wire::error::Refusal;
use crate::wire::timeline::Item;

pub struct Fork<'a> {
    pub id: SessionId,
    pub before_turn: Option<Uuid>,
    /// Where it will run.
    pub cwd: &'a Path,
    pub restrictions: &'a Restrictions,
    /// For a fork that is not to be stored: the folder that gets its transcript, and nothing else.
    pub unsaved_in: Option<&'a Path>,
}

impl SessionStore {
    /// Gives the fork's transcript. A fork with no conversation has no files until its first prompt.
    pub fn fork(&self, fork: &Fork) -> Result<Option<PathBuf>, Refusal> {
        let (point, removed_turns) = self.fork_point(fork.before_turn)?;
        let Some(point) = point.filter(|point| point.leaf.is_some()) else { return Ok(None) };
        let (projects, id) = (&self.store.projects, fork.id.first_transcript());
        let source = self.files_of(point.source)?;
        let folder = fork.unsaved_in.map_or_else(|| projects.folder_of(fork.cwd), PathBuf::from);
        let target = self.files_of_copy(&source, id, folder.join(paths::file_name(id)));
        let purpose = if fork.unsaved_in.is_some() { Purpose::UnsavedFork } else { Purpose::Fork };
        let (labels, hides_later_turns) = (self.outline()?, fork.before_turn.is_some());
        let copy = SessionCopy {
            source: &source,
            point: &point,
            target: &target,
            purpose,
            hides_later_turns,
            labels: &labels,
        };
        let record = self.store.record_folder(fork.id);
        // The record comes first, so that the conversation is never there without its restrictions.
        if purpose == Purpose::Fork {
            let later_turns = self.turns_from(removed_turns);
            let later_items = fork.before_turn.map(|turn| self.items_from(turn)).transpose()?;
            let later_items: HashSet<_> = later_items.into_iter().flatten().collect();
            let mut notes = vec![Note::Restrictions(Box::new(fork.restrictions.clone()))];
            let kept = self.record.turns.iter().filter(|turn| !later_turns.contains(&turn.id));
            let ends = kept.filter_map(|turn| turn.end.clone().filter(|_| turn.origin.is_some() && !turn.is_open()));
            notes.extend(ends.map(|end| Note::Entry(RecordEntry::Ended(end))));
            record.remove().and_then(|()| record.write(fork.cwd, notes)).at(&record.path)?;
            let keeps = |item: &Item| {
                let turn = item.turn_id.as_ref().and_then(|id| id.parse().ok());
                !later_items.contains(&item.id) && turn.is_none_or(|turn| !later_turns.contains(&turn))
            };
            let marked =
                marks::copy(&self.folder().marks_file(), &record.marks_file(), hides_later_turns.then_some(keeps));
            disk::if_present(std::fs::copy(self.folder().layouts_file(), record.layouts_file())).at(&record.path)?;
            let [from, to] = [&self.folder(), &record].map(changes::folder);
            let copied = marked.and_then(|()| crate::changes::copy_store(&from, &to, later_turns));
            copied.at(&record.path).inspect_err(|_| _ = record.remove())?;
        }
        let stored = copy.store(Some(fork.cwd), mend::give_up_deferred_call).at(&target.transcript);
        stored.inspect_err(|_| _ = record.remove()).map(|()| Some(target.transcript))
    }

    /// Also gives the turns that lie behind the point.
    fn fork_point(&self, before_turn: Option<Uuid>) -> Result<(Option<CutPoint>, Vec<Uuid>), Refusal> {
        let Some(turn) = before_turn else {
            let whole = |view: TranscriptView| cut::whole(&view).at(&view.path);
            return Ok((self.view()?.map(whole).transpose()?, Vec::new()));
        };
        for view in self.transcripts()? {
            if let Some(cut) = cut::before(&view, turn).at(&view.path)? {
                return Ok((Some(cut.kept), cut.removed_turns));
            }
        }
        Err(self.unknown_turn(turn))
    }

    /// The session goes on in the new transcript `id`, which holds its conversation up to `point`.
    pub fn replace_transcript(&self, point: &CutPoint, id: TranscriptId) -> Result<(), Refusal> {
        let source = self.files_of(point.source)?;
        let target = self.files_of_copy(&source, id, source.transcript.with_file_name(paths::file_name(id)));
        let (labels, folder) = (self.outline()?, self.folder());
        let copy = SessionCopy {
            source: &source,
            point,
            target: &target,
            purpose: Purpose::Rewind,
            hides_later_turns: false,
            labels: &labels,
        };
        copy.store(None, |_| Ok(())).at(&target.transcript)?;
        let entry = Note::Entry(RecordEntry::Transcript { id, replaces: true });
        let noted = folder.write(self.cwd.as_deref().unwrap_or(Path::new("")), vec![entry]).at(&folder.file());
        noted.inspect_err(|_| copy.remove())
    }

    fn files_of(&self, id: TranscriptId) -> Result<SessionFiles, Refusal> {
        let path = self.locate(id)?.ok_or_else(|| self.unknown())?;
        SessionFiles::read(&self.store.projects, id, &path).at(&path)
    }

    fn files_of_copy(&self, source: &SessionFiles, id: TranscriptId, transcript: PathBuf) -> SessionFiles {
        let plan_name = source.plan_name.as_deref().map(|name| own_plan_name(name, id));
        SessionFiles::new(&self.store.projects, id, transcript, plan_name)
    }
}
