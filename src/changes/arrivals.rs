//! Finds the files that a command moved in from where no snapshot looks. To take one away would leave it nowhere.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::journal::{ChangeSet, PathChange};
use super::snapshot::Snapshot;
use super::stamp::{is_clearly_before, nanoseconds, stamp_of};
use super::version::Hash;
use super::workspace::{Workspace, is_folder_key};

/// Where a file that is older than its command may have come from, and be had again.
pub struct KnownSources<'a> {
    /// When the command began, in nanoseconds since 1970.
    pub began: i64,
    /// What followed files held before the command.
    pub versions: HashSet<Hash>,
    /// Those of the followed files that changed. A file keeps its number when it is moved and then added to.
    pub inodes: HashSet<u64>,
    /// As they are after the command.
    pub snapshots: &'a [Snapshot],
}

impl KnownSources<'_> {
    pub fn mark_moved_in(mut self, workspace: &Workspace, steps: &mut [PathChange]) {
        self.versions.extend(steps.iter().filter_map(|step| Some(step.before?.hash)));
        let mut copies: HashMap<Hash, isize> = HashMap::new();
        for step in steps.iter_mut().filter(|step| !is_folder_key(&step.path)) {
            let Some(after) = step.after.filter(|after| !self.versions.contains(&after.hash)) else { continue };
            let path = workspace.path(&step.path);
            step.is_moved_in = self.is_older_stranger(&path, step.before.is_none());
            *copies.entry(after.hash).or_default() -= isize::from(workspace.scans(&path));
        }
        if !steps.iter().any(|step| step.is_moved_in) {
            return;
        }
        // `cp -p` keeps the time too, and then a file that the command left alone has the same bytes.
        for hash in self.snapshots.iter().filter(|snapshot| !snapshot.is_whole).flat_map(Snapshot::hashes) {
            copies.entry(hash).and_modify(|count| *count += 1);
        }
        for step in steps.iter_mut().filter(|step| step.is_moved_in) {
            step.is_moved_in = step.after.is_some_and(|after| copies[&after.hash] <= 0);
        }
    }

    fn is_older_stranger(&self, path: &Path, is_new: bool) -> bool {
        // An empty file has nothing to lose.
        let Some(stamp) = stamp_of(path).ok().filter(|stamp| stamp.size > 0) else { return false };
        let is_followed = cfg!(unix) && self.inodes.contains(&stamp.inode);
        let born = path.symlink_metadata().and_then(|metadata| metadata.created()).ok();
        let was_born_before = born.is_some_and(|born| is_clearly_before(nanoseconds(born), self.began));
        is_clearly_before(stamp.modified, self.began) || is_new && !is_followed && was_born_before
    }
}

/// The versions that came from where a revert can't put them back, and all that the entries then made of them.
pub fn only_copies(entries: &[&ChangeSet], can_restore: impl Fn(&str) -> bool) -> HashSet<Hash> {
    let steps = || entries.iter().flat_map(|entry| &entry.steps).filter(|step| !is_folder_key(&step.path));
    let stranded = steps().filter(|step| step.after.is_none() && !can_restore(&step.path));
    let mut versions: HashSet<_> = stranded.filter_map(|step| Some(step.before?.hash)).collect();
    for step in steps() {
        if step.is_moved_in || step.before.is_some_and(|before| versions.contains(&before.hash)) {
            versions.extend(step.after.map(|after| after.hash));
        }
    }
    versions
}
