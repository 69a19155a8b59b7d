//! What one folder held when it was last scanned.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::gap::Gap;
use super::parallel;
use super::stamp::{OpenFolder, Stamp, stamp_of};
use super::version::Hash;

/// A thread is not worth starting for fewer.
const ENTRIES_FOR_A_THREAD: usize = 2000;

pub struct Snapshot {
    pub root: PathBuf,
    pub folders: HashMap<PathBuf, Folder>,
    /// The top of each repository that its files are in, with the state of that repository's own data.
    pub repositories: HashMap<PathBuf, u64>,
    /// It copies every file, what git has or ignores and `.git` too, because a command is about to remove the repository.
    pub is_whole: bool,
    pub tally: Tally,
    /// It is not scanned again.
    pub is_too_large: bool,
}

#[derive(Default)]
pub struct Folder {
    pub stamp: Stamp,
    pub is_racy: bool,
    /// It could not be listed.
    pub is_unread: bool,
    /// The objects of its repository.
    pub objects: Option<Arc<Path>>,
    /// In the order of their names.
    pub entries: Vec<FolderEntry>,
}

pub struct FolderEntry {
    pub name: Box<OsStr>,
    pub stamp: Stamp,
    pub is_racy: bool,
    pub held: Keeping,
}

/// Where the bytes of an entry can be had once it has changed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keeping {
    /// It is a folder of the snapshot.
    Folder,
    InGit(Hash),
    Copied(Hash),
    /// Only its stamp is followed, so that a change can be named. An ignored folder is one such entry.
    Nowhere(Gap),
}

/// A file as a scan found it.
#[derive(Clone)]
pub struct ScannedFile {
    pub stamp: Stamp,
    pub held: Keeping,
    pub objects: Option<Arc<Path>>,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub entries: usize,
    /// The files that need a copy.
    pub copies: usize,
    pub copied_bytes: u64,
}

impl Folder {
    pub fn found(&self, entry: &FolderEntry) -> ScannedFile {
        ScannedFile { stamp: entry.stamp, held: entry.held, objects: self.objects.clone() }
    }

    /// A folder's own stamp changes with its list of names, so that need not be read.
    fn is_stale(&self, path: &Path) -> bool {
        if self.is_racy || stamp_of(path).ok() != Some(self.stamp) {
            return true;
        }
        let Ok(open) = OpenFolder::open(path) else { return !self.is_unread };
        let mut files = self.entries.iter().filter(|entry| entry.held != Keeping::Folder);
        files.any(|entry| entry.is_racy || open.stamp(&entry.name).ok() != Some(entry.stamp))
    }
}

impl Snapshot {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            folders: HashMap::new(),
            repositories: HashMap::new(),
            is_whole: false,
            tally: Tally::default(),
            is_too_large: false,
        }
    }

    /// The folders in which something may have changed, each before those in it. This is most of the cost of a scan.
    pub fn stale_folders(&self) -> Vec<PathBuf> {
        let (folders, threads) = (Vec::from_iter(&self.folders), self.tally.entries / ENTRIES_FOR_A_THREAD);
        let mut stale =
            parallel::filter_map(&folders, threads, |(path, folder)| folder.is_stale(path).then(|| (*path).clone()));
        stale.sort();
        stale
    }

    /// `None` if the path is not followed, and `Some(None)` if no file was there.
    pub fn find(&self, path: &Path) -> Option<Option<ScannedFile>> {
        let (folder, inner) =
            path.ancestors().skip(1).find_map(|it| Some((self.folders.get(it)?, path.strip_prefix(it).ok()?)))?;
        let name = inner.iter().next()?;
        let entry = folder.entries.binary_search_by(|entry| (*entry.name).cmp(name)).ok().map(|at| &folder.entries[at]);
        match entry {
            _ if folder.is_unread || name == super::git::GIT => None,
            Some(FolderEntry { held: Keeping::Nowhere(_), .. }) => None,
            Some(entry) if entry.held != Keeping::Folder && inner == Path::new(name) => Some(Some(folder.found(entry))),
            _ => Some(None),
        }
    }

    pub fn copies(&self) -> impl Iterator<Item = (Hash, u64)> {
        let entries = self.folders.values().flat_map(|folder| &folder.entries);
        entries.filter_map(
            |entry| if let Keeping::Copied(hash) = entry.held { Some((hash, entry.stamp.size)) } else { None },
        )
    }

    pub fn hashes(&self) -> impl Iterator<Item = Hash> {
        self.folders.values().flat_map(|folder| &folder.entries).filter_map(|entry| match entry.held {
            Keeping::InGit(hash) | Keeping::Copied(hash) => Some(hash),
            _ => None,
        })
    }

    pub fn count(&mut self) {
        let entries = self.folders.values().map(|folder| folder.entries.len()).sum();
        let (copies, copied_bytes) = self.copies().fold((0, 0), |(files, bytes), (_, size)| (files + 1, bytes + size));
        self.tally = Tally { entries, copies, copied_bytes };
    }
}
