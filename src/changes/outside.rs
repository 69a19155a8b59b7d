//! The files that a command names where no snapshot looks: outside the session's folders, or in a repository's data.

use std::path::PathBuf;

use super::gap::Gap;
use super::stamp::{Stamp, stamp_of};
use super::target::WriteTarget;
use super::version::{FileContent, Hash};
use super::workspace::Workspace;

/// No further file is read once those before it have this much.
const MAX_HELD_BYTES: u64 = 16 << 20;

type FileReading = Result<Option<FileContent>, Gap>;

pub struct OutsideFile {
    path: PathBuf,
    stamp: Option<Stamp>,
    is_pattern: bool,
    before: FileReading,
}

pub fn watch(workspace: &Workspace, targets: &[WriteTarget]) -> Vec<OutsideFile> {
    let (mut files, mut held) = (Vec::<OutsideFile>::new(), 0);
    for target in targets.iter().filter(|it| !workspace.scans(&it.path) && !workspace.skips(&it.path)) {
        let (path, is_pattern) = (target.fixed_part(), target.is_pattern);
        let stamp = stamp_of(&path).ok();
        if stamp.is_none_or(|it| it.is_folder() || it.has_content()) && files.iter().all(|file| file.path != path) {
            let is_read = !is_pattern && held < MAX_HELD_BYTES && !stamp.is_some_and(|it| it.is_folder());
            let before = if is_read { FileContent::read(&path) } else { Err(Gap::Outside) };
            held += before.iter().flatten().map(|content| content.bytes.len() as u64).sum::<u64>();
            files.push(OutsideFile { path, stamp, is_pattern, before });
        }
    }
    files
}

impl OutsideFile {
    pub fn earlier_hash(&self) -> Option<Hash> {
        Hash::of(&self.before.as_ref().ok()?.as_ref()?.bytes).ok()
    }

    /// Its path, and what it was before and is now. `None` if it has not changed.
    pub fn change(self) -> Option<(PathBuf, FileReading, FileReading)> {
        let stamp = stamp_of(&self.path).ok();
        let is_read = self.before.is_ok() && !stamp.is_some_and(|it| it.is_folder());
        let after = if is_read { FileContent::read(&self.path) } else { Err(Gap::Outside) };
        let has_changed = if is_read { after != self.before } else { self.is_pattern || stamp != self.stamp };
        has_changed.then_some((self.path, self.before, after))
    }
}
