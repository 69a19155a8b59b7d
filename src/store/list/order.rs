//! The transcripts of some folders, newest first.
//!
//! Sorting them takes a look at every file. If each page did that, paging through all would take quadratic time, so a
//! listing that has further pages is kept for them.

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, UNIX_EPOCH};
use std::{fs, io};

use uuid::Uuid;

use crate::store::disk::{self, if_present};
use crate::store::paths;

const MAX_KEPT: usize = 4;
/// After this, the next page looks at the files again.
const KEPT_FOR: Duration = Duration::from_secs(60);

/// By scope, oldest first.
static KEPT: Mutex<VecDeque<(String, Listing)>> = Mutex::new(VecDeque::new());

/// When a transcript last changed, and its id to break ties.
pub type SortKey = (Duration, Uuid);

pub struct Listing {
    folders: Vec<PathBuf>,
    /// Each with the index of its folder. Of several files with one id, only the newest.
    files: Vec<(SortKey, usize)>,
    /// The folders that this user may not read.
    pub unreadable: Vec<PathBuf>,
    made_at: Instant,
}

impl Listing {
    pub fn scan(folders: Vec<PathBuf>) -> io::Result<Self> {
        let (mut files, mut unreadable) = (Vec::new(), Vec::new());
        for (index, folder) in folders.iter().enumerate() {
            match transcripts_in(folder) {
                Ok(keys) => files.extend(keys.into_iter().map(|key| (key, index))),
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => unreadable.push(folder.clone()),
                Err(error) => return Err(error),
            }
        }
        files.sort_unstable_by_key(|(key, _)| Reverse(*key));
        let mut seen = HashSet::new();
        files.retain(|((_, id), _)| seen.insert(*id));
        Ok(Self { folders, files, unreadable, made_at: Instant::now() })
    }

    /// The listing that the previous page of `scope` left.
    pub fn take_kept(scope: &str) -> Option<Self> {
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|(_, listing)| listing.made_at.elapsed() < KEPT_FOR);
        let index = kept.iter().position(|(kept_scope, _)| kept_scope == scope)?;
        kept.remove(index).map(|(_, listing)| listing)
    }

    pub fn keep(self, scope: String) {
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() == MAX_KEPT {
            kept.pop_front();
        }
        kept.push_back((scope, self));
    }

    /// The positions of the files from `start` on.
    pub fn positions(&self, start: Option<SortKey>) -> Range<usize> {
        start.map_or(0, |start| self.files.partition_point(|(key, _)| *key > start))..self.files.len()
    }

    pub fn file(&self, position: usize) -> (SortKey, PathBuf) {
        let (key, folder) = self.files[position];
        (key, self.folders[folder].join(paths::file_name(key.1)))
    }
}

fn transcripts_in(folder: &Path) -> io::Result<Vec<SortKey>> {
    let mut keys = Vec::new();
    for entry in disk::entries(folder)? {
        let Some(id) = paths::session_of(&entry.file_name()) else { continue };
        // A link that leads nowhere, or in a circle, is no session.
        let is_link = entry.file_type()?.is_symlink();
        let metadata = if is_link { fs::metadata(entry.path()).ok() } else { if_present(entry.metadata())? };
        if let Some(metadata) = metadata.filter(fs::Metadata::is_file) {
            keys.push((metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default(), id));
        }
    }
    Ok(keys)
}
