//! Brings a snapshot up to date, and tells what differs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::attribution::FolderChanges;
use super::baseline::Baseline;
use super::gap::Gap;
use super::git::{GIT, Repository};
use super::parallel;
use super::rules::{GitRules, RuleBook};
use super::snapshot::{Folder, FolderEntry, Keeping, ScannedFile, Snapshot, Tally};
use super::stamp::{OpenFolder, Stamp, is_absence, nanoseconds, stamp_of};
use super::version::{FileContent, Hash, MAX_FILE_BYTES};

const MAX_ENTRIES: usize = 400_000;
const MAX_COPIES: usize = 20_000;
const MAX_COPIED_BYTES: u64 = 256 << 20;
/// To read this many files costs less than to read a large index.
const FEW_FILES: usize = 64;
/// So many folders are listed at once, and a thread is worth starting for a tenth of that.
const FOLDERS_AT_ONCE: usize = 200;
const IGNORED: Keeping = Keeping::Nowhere(Gap::Ignored);

#[derive(Default)]
pub struct Differences {
    /// Each file before and after. The two may still turn out to have the same bytes.
    pub files: BTreeMap<PathBuf, (Option<ScannedFile>, Option<ScannedFile>)>,
    pub gaps: Vec<(PathBuf, Gap)>,
    pub folders: FolderChanges,
}

/// Adds what differs to `told`, unless this is the first scan. Returns whether the snapshot may have changed.
pub fn scan(snapshot: &mut Snapshot, skipped: &Path, baseline: &mut Baseline, told: Option<&mut Differences>) -> bool {
    let is_first = snapshot.folders.is_empty();
    let stale = if is_first { vec![snapshot.root.clone()] } else { snapshot.stale_folders() };
    let (is_told, mut untold) = (told.is_some(), Differences::default());
    let differences = told.unwrap_or(&mut untold);
    snapshot.repositories.retain(|top, state| {
        let now = Repository::at(top).map(|repository| repository.state());
        differences.gaps.extend((now != Some(*state)).then(|| (top.join(GIT), Gap::Repository)));
        now.inspect(|now| *state = *now).is_some()
    });
    let has_work = !stale.is_empty() && !snapshot.is_too_large;
    if has_work {
        let mut rules = RuleBook::new(&snapshot.root);
        let is_in_git = !snapshot.is_whole && rules.of(&snapshot.root).repository.is_some();
        let (now, tally) = (nanoseconds(SystemTime::now()), snapshot.tally);
        let mut scan = Scan { snapshot, skipped, rules, is_in_git, now, tally, unread: Vec::new(), differences };
        match scan.walk(stale, is_told && !is_first) {
            Ok(()) => scan.read_files(baseline),
            Err(TooLarge) => (snapshot.folders, snapshot.is_too_large) = (Default::default(), true),
        }
        snapshot.count();
    }
    if snapshot.is_too_large {
        differences.gaps.push((snapshot.root.clone(), Gap::FolderTooLarge));
    }
    has_work
}

struct TooLarge;

struct Scan<'a> {
    snapshot: &'a mut Snapshot,
    skipped: &'a Path,
    rules: RuleBook,
    is_in_git: bool,
    now: i64,
    /// What the snapshot would hold if every file were copied.
    tally: Tally,
    /// They are read after the walk, so that nothing is copied of a folder that turns out to be too large.
    unread: Vec<UnreadFile>,
    differences: &'a mut Differences,
}

struct UnreadFile {
    path: PathBuf,
    position: usize,
    size: u64,
    in_index: Option<Hash>,
    before: Option<ScannedFile>,
    is_told: bool,
}

/// A folder as it is now.
struct FolderListing {
    path: PathBuf,
    stamp: Stamp,
    names: io::Result<Vec<(OsString, Stamp)>>,
    is_told: bool,
}

impl FolderListing {
    fn of(path: &Path, is_told: bool) -> Self {
        Self { path: path.into(), stamp: stamp_of(path).unwrap_or_default(), names: list(path), is_told }
    }
}

/// One name in a folder that is being compared with what it held.
struct Sighting<'a> {
    path: PathBuf,
    stamp: Stamp,
    before: Option<ScannedFile>,
    rules: &'a GitRules,
    is_told: bool,
}

impl Scan<'_> {
    fn walk(&mut self, stale: Vec<PathBuf>, is_told: bool) -> Result<(), TooLarge> {
        for path in stale {
            // It may have gone with a folder above it.
            if path == self.snapshot.root || self.snapshot.folders.contains_key(&path) {
                let mut due = vec![(path, is_told)];
                while !due.is_empty() {
                    let batch = due.split_off(due.len().saturating_sub(FOLDERS_AT_ONCE));
                    let read = |(path, is_told): &(PathBuf, bool)| Some(FolderListing::of(path, *is_told));
                    for listing in parallel::filter_map(&batch, batch.len() * 10 / FOLDERS_AT_ONCE, read) {
                        self.visit(listing, &mut due)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn visit(&mut self, listing: FolderListing, due: &mut Vec<(PathBuf, bool)>) -> Result<(), TooLarge> {
        let FolderListing { path, stamp, names, is_told } = listing;
        let old_stamp = self.snapshot.folders.get(&path).map(|old| old.stamp);
        if is_told && stamp.is_folder() && old_stamp.is_none_or(|old| old.mode != stamp.mode) {
            let old_mode = old_stamp.filter(Stamp::is_folder).map(|old| old.mode);
            self.differences.folders.insert(path.clone(), (old_mode, Some(stamp.mode)));
        }
        let mut folder = Folder { stamp, is_racy: stamp.is_racy(self.now), ..Folder::default() };
        let names = match names {
            Ok(names) => names,
            Err(error) if is_absence(&error) => Vec::new(),
            Err(_) => {
                self.forget(&path, false);
                self.name(&path, Gap::Unreadable, is_told);
                self.snapshot.folders.insert(path, Folder { is_unread: true, ..folder });
                return Ok(());
            }
        };
        let old = self.snapshot.folders.remove(&path);
        let (is_new, old) = (old.is_none(), old.unwrap_or_default());
        // What was there all along, but out of sight, must not pass for new.
        self.name(&path, Gap::Unreadable, is_told && old.is_unread);
        let is_told = is_told && !old.is_unread;
        let rules = self.rules_in(&path, &names, is_told);
        folder.objects = rules.repository.as_ref().map(|repository| repository.objects.clone());
        folder.entries.reserve_exact(names.len());
        let mut old_entries = old.entries.iter().peekable();
        for (name, stamp) in names {
            while let Some(gone) = old_entries.next_if(|entry| *entry.name < *name) {
                self.remove(path.join(&*gone.name), old.found(gone), is_told);
            }
            let (earlier, inner) = (old_entries.next_if(|entry| *entry.name == *name), path.join(&name));
            if name == GIT && !self.snapshot.is_whole || inner.as_os_str() == self.skipped {
                continue;
            }
            let mut before = earlier.map(|entry| old.found(entry));
            if let Some(other_kind) = before.take_if(|before| before.stamp.is_folder() != stamp.is_folder()) {
                self.remove(inner.clone(), other_kind, is_told);
            }
            self.tally.entries += usize::from(before.is_none());
            let is_as_before = earlier.is_some_and(|entry| entry.stamp == stamp && !entry.is_racy);
            let sighting = Sighting { path: inner, stamp, before, rules: &rules, is_told };
            let held = match &sighting.before {
                Some(before) if is_as_before || before.held == Keeping::Folder => before.held,
                _ if self.is_ignored(&sighting) => IGNORED,
                _ if stamp.is_folder() => self.enter(sighting, due),
                _ => self.see_file(sighting, folder.entries.len(), is_new),
            };
            folder.entries.push(FolderEntry { name: name.into(), stamp, is_racy: stamp.is_racy(self.now), held });
        }
        for gone in old_entries {
            self.remove(path.join(&*gone.name), old.found(gone), is_told);
        }
        self.snapshot.folders.insert(path, folder);
        let is_too_large = self.tally.entries > MAX_ENTRIES || !self.is_in_git && !has_room(&self.tally);
        if is_too_large { Err(TooLarge) } else { Ok(()) }
    }

    /// It also notes a repository that is seen for the first time.
    fn rules_in(&mut self, folder: &Path, names: &[(OsString, Stamp)], is_told: bool) -> GitRules {
        if self.snapshot.is_whole {
            return GitRules::default();
        }
        let rules = self.rules.of_listed(folder, names.iter().map(|(name, _)| name));
        if let Some(new) =
            rules.repository.as_ref().filter(|it| !self.snapshot.repositories.contains_key(&it.work_tree))
        {
            self.snapshot.repositories.insert(new.work_tree.clone(), new.state());
            self.name(&new.work_tree.join(GIT), Gap::Repository, is_told);
        }
        rules
    }

    /// What is followed stays so, or else a new ignore rule would make it look deleted.
    fn is_ignored(&mut self, Sighting { path, stamp, before, rules, is_told }: &Sighting) -> bool {
        let is_ignored = match before {
            Some(before) => before.held == IGNORED && rules.ignores(path, stamp.is_folder()),
            None => rules.ignores(path, stamp.is_folder()) && !rules.tracks(path),
        };
        self.name(path, Gap::Ignored, is_ignored && *is_told && before.as_ref().is_none_or(|it| it.stamp != *stamp));
        is_ignored
    }

    fn enter(&mut self, Sighting { path, before, is_told, .. }: Sighting, due: &mut Vec<(PathBuf, bool)>) -> Keeping {
        let was_ignored = before.is_some();
        self.name(&path, Gap::Ignored, is_told && was_ignored);
        due.push((path, is_told && !was_ignored));
        Keeping::Folder
    }

    fn see_file(&mut self, sighting: Sighting, position: usize, is_in_new_folder: bool) -> Keeping {
        let Sighting { path, stamp, before, rules, is_told } = sighting;
        let is_worth_asking = is_in_new_folder && !is_told || self.unread.len() >= FEW_FILES;
        let repository = rules.repository.as_ref().filter(|_| is_worth_asking && !rules.converts(&path));
        let indexed = repository.and_then(|repository| repository.indexed(&path, &stamp));
        let held = match indexed {
            _ if stamp.size > MAX_FILE_BYTES => Keeping::Nowhere(Gap::FileTooLarge),
            // A change that is told is kept anyway, and git may not have its bytes for long.
            Some(indexed) if indexed.is_current && !is_told => Keeping::InGit(indexed.hash),
            _ => {
                if indexed.is_none() && before.is_none() {
                    self.tally.copies += 1;
                    self.tally.copied_bytes += stamp.size;
                }
                let in_index = indexed.map(|indexed| indexed.hash).filter(|_| !is_told);
                self.unread.push(UnreadFile { path, position, size: stamp.size, in_index, before, is_told });
                return Keeping::Nowhere(Gap::Unreadable);
            }
        };
        self.compare(path, before, ScannedFile { stamp, held, objects: None }, is_told);
        held
    }

    fn read_files(mut self, baseline: &mut Baseline) {
        let mut unread = std::mem::take(&mut self.unread);
        unread.sort_by_key(|file| file.size);
        self.snapshot.count();
        let mut tally = self.snapshot.tally;
        for UnreadFile { path, position, size, in_index, before, is_told } in unread {
            let with_it = Tally { copies: tally.copies + 1, copied_bytes: tally.copied_bytes + size, ..tally };
            let held = hold(&path, in_index, before.as_ref(), has_room(&with_it), baseline);
            let held = held.unwrap_or_else(Keeping::Nowhere);
            if matches!(held, Keeping::Copied(_)) {
                tally = with_it;
            }
            if let Some(folder) = path.parent().and_then(|parent| self.snapshot.folders.get_mut(parent)) {
                folder.entries[position].held = held;
                let after = folder.found(&folder.entries[position]);
                self.compare(path, before, after, is_told);
            }
        }
    }

    fn compare(&mut self, path: PathBuf, before: Option<ScannedFile>, after: ScannedFile, is_told: bool) {
        let is_same = before.as_ref().is_some_and(|before| match (before.held, after.held) {
            (Keeping::Nowhere(_), _) | (_, Keeping::Nowhere(_)) => before.stamp == after.stamp,
            (one, other) => one == other && before.stamp.mode == after.stamp.mode,
        });
        if is_told && !is_same {
            self.differences.files.insert(path, (before, Some(after)));
        }
    }

    fn remove(&mut self, path: PathBuf, before: ScannedFile, is_told: bool) {
        match before.held {
            Keeping::Folder => self.forget(&path, is_told),
            _ if is_told => _ = self.differences.files.insert(path, (Some(before), None)),
            _ => {}
        }
    }

    fn forget(&mut self, path: &Path, is_told: bool) {
        let mut due = vec![path.to_owned()];
        while let Some(path) = due.pop() {
            let Some(folder) = self.snapshot.folders.remove(&path) else { continue };
            self.name(&path, Gap::Unreadable, is_told && folder.is_unread);
            if is_told && folder.stamp.is_folder() {
                self.differences.folders.insert(path.clone(), (Some(folder.stamp.mode), None));
            }
            for entry in &folder.entries {
                match entry.held {
                    Keeping::Folder => due.push(path.join(&*entry.name)),
                    _ => self.remove(path.join(&*entry.name), folder.found(entry), is_told),
                }
            }
        }
    }

    fn name(&mut self, path: &Path, gap: Gap, is_told: bool) {
        self.differences.gaps.extend(is_told.then(|| (path.to_owned(), gap)));
    }
}

fn has_room(tally: &Tally) -> bool {
    tally.copies <= MAX_COPIES && tally.copied_bytes <= MAX_COPIED_BYTES
}

fn hold(
    path: &Path,
    in_index: Option<Hash>,
    before: Option<&ScannedFile>,
    has_room: bool,
    baseline: &mut Baseline,
) -> Result<Keeping, Gap> {
    let was_in_git = before.and_then(|before| if let Keeping::InGit(hash) = before.held { Some(hash) } else { None });
    if !has_room && in_index.or(was_in_git).is_none() {
        return Err(Gap::FolderTooLarge);
    }
    let content = FileContent::read(path)?.ok_or(Gap::Unreadable)?;
    let hash = Hash::of(&content.bytes)?;
    if [in_index, was_in_git].contains(&Some(hash)) {
        return Ok(Keeping::InGit(hash));
    }
    if !has_room {
        return Err(Gap::FolderTooLarge);
    }
    baseline.add(hash, &content.bytes).map(|()| Keeping::Copied(hash))
}

/// The files, links and folders in a folder, in the order of their names.
fn list(path: &Path) -> io::Result<Vec<(OsString, Stamp)>> {
    let (open, mut names) = (OpenFolder::open(path)?, Vec::new());
    for entry in path.read_dir()? {
        let name = entry?.file_name();
        match open.stamp(&name) {
            Ok(stamp) if stamp.is_folder() || stamp.has_content() => names.push((name, stamp)),
            Err(error) if !is_absence(&error) => return Err(error),
            _ => {}
        }
        // That is enough to tell that it is too large, even without the two names that are skipped.
        if names.len() > MAX_ENTRIES + 2 {
            break;
        }
    }
    names.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    Ok(names)
}
