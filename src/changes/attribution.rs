//! The changes that one call gets, and how sure it is that each is the call's own.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::arrivals::KnownSources;
use super::gap::Gap;
use super::journal::{Author, ChangeSet, PathChange};
use super::report;
use super::store::ChangeStore;
use super::target::{ExpectedWrites, WriteTarget};
use super::version::FileVersion;
use super::workspace::{Workspace, folder_key, is_folder_key};
use super::writers::WriterNote;

/// A state of a file whose bytes the pack has, or why there is none.
pub type Kept = Result<Option<FileVersion>, Gap>;

/// The mode of each folder before and after. `None` is no folder.
pub type FolderChanges = BTreeMap<PathBuf, (Option<u32>, Option<u32>)>;

pub struct Attribution<'a> {
    workspace: &'a Workspace,
    entry: ChangeSet,
    /// Any other change may be anyone's.
    expected: ExpectedWrites,
    /// The targets that came or went as whole folders, and so did all in them.
    whole_folders: HashSet<PathBuf>,
    /// The other sessions' calls that ran at the same time.
    rivals: Vec<WriterNote>,
}

impl<'a> Attribution<'a> {
    pub fn new(
        workspace: &'a Workspace,
        turn: Option<Uuid>,
        expected: ExpectedWrites,
        rivals: Vec<WriterNote>,
    ) -> Self {
        Self {
            workspace,
            entry: ChangeSet::new(Author::Agent { turn }),
            expected,
            whole_folders: HashSet::new(),
            rivals,
        }
    }

    /// Call it before the files in them are added.
    pub fn add_folders(&mut self, folders: FolderChanges) {
        for (path, (before, after)) in folders {
            let is_made_for = |target: &WriteTarget| before.is_none() && target.path.starts_with(&path);
            if before.is_some() != after.is_some()
                && self.expected.targets.iter().any(|it| it.is(&path) || is_made_for(it))
            {
                self.whole_folders.insert(path.clone());
            }
            match self.workspace.key(&path) {
                Ok(key) => {
                    self.push(folder_key(&key), &path, before.map(FileVersion::folder), after.map(FileVersion::folder))
                }
                Err(gap) => self.name(&path, gap),
            }
        }
    }

    pub fn add(&mut self, path: &Path, before: Kept, after: Kept) {
        match (self.workspace.key(path), before, after) {
            (_, Ok(before), Ok(after)) if before == after => {}
            (Ok(key), Ok(before), Ok(after)) => {
                if !self.rivals.iter().any(|note| note.reaches(path) && note.wrote == Some((before, after))) {
                    self.push(key, path, before, after);
                }
            }
            (Err(gap), ..) | (_, Err(gap), _) | (.., Err(gap)) => self.name(path, gap),
        }
    }

    fn push(&mut self, key: String, path: &Path, before: Option<FileVersion>, after: Option<FileVersion>) {
        let is_target = path.ancestors().any(|it| self.whole_folders.contains(it))
            || self.expected.targets.iter().any(|it| it.is(path));
        let is_below_target = || path.ancestors().any(|above| self.expected.targets.iter().any(|it| it.is(above)));
        let is_inferred = !is_target && (self.expected.has_unnamed || is_below_target());
        let is_uncertain = !(is_target || is_inferred) || self.rivals.iter().any(|note| note.reaches(path));
        self.entry.steps.push(PathChange { path: key, before, after, is_uncertain, is_inferred, ..Default::default() });
    }

    /// Names the path as not covered.
    pub fn name(&mut self, path: &Path, gap: Gap) {
        self.entry.gaps.push(gap.at(self.workspace.lossy_key(path)));
    }

    /// Call it once all files are added.
    pub fn mark_moved_in(&mut self, sources: KnownSources) {
        sources.mark_moved_in(self.workspace, &mut self.entry.steps);
    }

    pub fn save(self, store: &mut ChangeStore) -> io::Result<()> {
        let mut entry = self.entry;
        // If a file was moved, taking back only its arrival would leave it nowhere.
        let departures = entry.steps.iter().filter(|step| step.is_uncertain && step.after.is_none());
        let of_files = departures.filter(|step| !is_folder_key(&step.path));
        let departed: HashSet<_> = of_files.filter_map(|step| Some(step.before?.hash)).collect();
        for step in &mut entry.steps {
            step.is_uncertain |= step.after.is_some_and(|after| departed.contains(&after.hash));
        }
        entry.gaps = report::bounded(entry.gaps.into_iter());
        if entry.steps.is_empty() && entry.gaps.is_empty() { Ok(()) } else { store.add(entry) }
    }
}
