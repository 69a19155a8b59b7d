//! A session's store: its journal and its pack, which travel with it, and what holds on this machine only.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::gap::Gap;
use super::journal::{Author, BeforeAndAfter, ChangeJournal, ChangeSet, JournalLine, PathChange, Selection};
use super::looking::{is_reachable, version_at};
use super::pack::{MAX_BYTES, Pack};
use super::stamp::{FILE, stamp_of};
use super::version::{FileContent, FileVersion, plain_mode};
use super::workspace::{Workspace, is_folder_key, is_own};
use super::writing::{draft_path, remove_file};
use crate::disk::{create_folder, private_file};
use crate::wire::changes::FileChange;

/// An export leaves this folder of the store out, and an import drops it.
pub const LOCAL_FOLDER: &str = "local";
pub(super) const JOURNAL: &str = "journal.jsonl";
pub(super) const PACK: &str = "versions.pack";
/// The paths outside the session's folder that it wrote on this machine. A journal may come from a stranger, so a
/// revert writes to no others.
const OUTSIDE: &str = "outside.jsonl";

pub struct ChangeStore {
    folder: PathBuf,
    /// Where all sessions show what they may be writing.
    pub(super) writers: PathBuf,
    pub(super) journal: ChangeJournal,
    pub(super) pack: Pack,
    /// The versions of files outside the session's folder or in `.git`. They may hold secrets that the model never saw,
    /// and a revert could not use them after an import.
    pub(super) local_pack: Pack,
    /// The change of each path as it was last worked out, with the versions that it came from.
    pub(super) counted: HashMap<String, (Vec<BeforeAndAfter>, Option<FileChange>)>,
    /// The turns that have got changes since this was last taken.
    changed_turns: BTreeSet<Uuid>,
}

/// What is known of a turn that ran with no tracker.
#[derive(Default)]
pub struct Untracked {
    pub turn: Uuid,
    pub edits: Vec<UntrackedEdit>,
    /// The files that it may have edited, each as it was before.
    pub saved: Vec<(PathBuf, Option<Vec<u8>>)>,
    /// In nanoseconds since 1970. A saved file that is younger may hold someone else's work.
    pub ended_at: i64,
    /// The files and folders in which it may have changed more.
    pub unknown: Vec<PathBuf>,
}

pub struct UntrackedEdit {
    /// Relative to the session's folder, or else absolute.
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Vec<u8>,
}

impl ChangeStore {
    /// Nothing is read or written yet.
    pub fn new(folder: PathBuf, writers: PathBuf) -> Self {
        let (journal, pack) = (ChangeJournal::new(folder.join(JOURNAL)), Pack::new(folder.join(PACK)));
        let local_pack = Pack::new(folder.join(LOCAL_FOLDER).join(PACK));
        Self { folder, writers, journal, pack, local_pack, counted: HashMap::new(), changed_turns: BTreeSet::new() }
    }

    pub(super) fn local(&self, name: &str) -> PathBuf {
        self.folder.join(LOCAL_FOLDER).join(name)
    }

    pub fn exists(&self) -> bool {
        self.folder.exists()
    }

    /// Makes the store if need be, and reads what is new in it. It is this process's alone until the file is dropped.
    pub fn lock(&mut self, workspace: &Workspace) -> io::Result<File> {
        create_folder(&self.folder.join(LOCAL_FOLDER))?;
        let lock = private_file().write(true).open(self.local("lock"))?;
        lock.lock()?;
        self.read_new()?;
        self.settle_cut_revert(workspace)?;
        Ok(lock)
    }

    /// It needs no lock, since the files only grow. The journal comes first, so that the packs have all that it names.
    pub fn read_new(&mut self) -> io::Result<()> {
        self.journal.catch_up().and_then(|()| self.pack.catch_up()).and_then(|()| self.local_pack.catch_up())
    }

    /// A revert holds the lock to its end, so one that is not over was killed. The files show how far it got.
    fn settle_cut_revert(&mut self, workspace: &Workspace) -> io::Result<()> {
        let Some(entry) = self.journal.entry(self.journal.reverting) else { return Ok(()) };
        let (mut left, mut doubt, outside) = (Vec::new(), Vec::new(), self.outside());
        for step in entry.steps.iter().filter(|step| is_own(&step.path) || outside.contains(&step.path)) {
            let path = workspace.path(&step.path);
            if is_reachable(&path) {
                _ = remove_file(&draft_path(&path, entry.id));
            }
            match version_at(&step.path, &path) {
                Ok(now) if now == step.after => {}
                Ok(now) if now == step.before => left.push(step.path.clone()),
                _ => doubt.push(step.path.clone()),
            }
        }
        self.journal.add(JournalLine::Reverted { entry: entry.id, left, doubt, was_cut: true })
    }

    /// A revert keeps what it overwrites even if the store is full, and relies on no earlier copy that it has not checked.
    pub(super) fn keep(
        &mut self,
        key: &str,
        content: Option<&FileContent>,
        is_capped: bool,
    ) -> Result<Option<FileVersion>, Gap> {
        let Some(content) = content else { return Ok(None) };
        let version = content.version()?;
        let has_room = self.pack.size() + self.local_pack.size() + content.bytes.len() as u64 <= MAX_BYTES;
        let pack = if is_own(key) { &mut self.pack } else { &mut self.local_pack };
        if !is_capped {
            pack.forget_if_damaged(version.hash);
        } else if !pack.has(version.hash) && !has_room {
            return Err(Gap::StoreFull);
        }
        pack.add(version.hash, &content.bytes).map_err(|_| Gap::NotWritten)?;
        Ok(Some(version))
    }

    pub(super) fn content(&self, version: Option<FileVersion>) -> Result<Option<FileContent>, Gap> {
        let Some(FileVersion { hash, mode }) = version else { return Ok(None) };
        let bytes = self.pack.get(hash).or_else(|_| self.local_pack.get(hash))?;
        Ok(Some(FileContent { bytes, mode: plain_mode(mode) }))
    }

    pub(super) fn add(&mut self, entry: ChangeSet) -> io::Result<()> {
        self.allow_outside(entry.steps.iter().map(|step| &step.path))?;
        if let Author::Agent { turn: Some(turn) } = entry.author
            && !entry.steps.is_empty()
        {
            self.changed_turns.insert(turn);
        }
        self.journal.add(JournalLine::Changed(entry))
    }

    pub fn take_changed_turns(&mut self) -> BTreeSet<Uuid> {
        std::mem::take(&mut self.changed_turns)
    }

    pub(super) fn allow_outside<'a>(&self, keys: impl Iterator<Item = &'a String>) -> io::Result<()> {
        let outside = keys.filter(|key| !is_own(key));
        let lines: String = outside.map(|key| format!("\n{}", serde_json::Value::from(&**key))).collect();
        if lines.is_empty() {
            return Ok(());
        }
        private_file().append(true).open(self.local(OUTSIDE))?.write_all(lines.as_bytes())
    }

    pub(super) fn outside(&self) -> HashSet<String> {
        let text = fs::read_to_string(self.local(OUTSIDE)).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    pub fn has_any_of(&self, selection: &Selection) -> bool {
        self.journal.selected(selection).next().is_some()
    }

    /// The turns of which it has anything.
    pub fn turns(&self) -> HashSet<Uuid> {
        let turn_of = |entry: &ChangeSet| if let Author::Agent { turn } = entry.author { turn } else { None };
        let open = self.journal.open_calls.values().filter_map(|(turn, _)| *turn);
        self.journal.entries.iter().filter_map(turn_of).chain(open).collect()
    }

    /// Takes in turns that are older than all in the journal, for as long as this value lives. Give them oldest first.
    pub fn adopt(&mut self, workspace: &Workspace, turns: Vec<Untracked>) -> io::Result<()> {
        let mut entries = Vec::new();
        for Untracked { turn, edits, saved, ended_at, unknown } in turns {
            // A revert names the entry, so its id has to be the same each time.
            let mut entry = ChangeSet { id: turn, ..ChangeSet::new(Author::Agent { turn: Some(turn) }) };
            let key = |path: &Path| workspace.lossy_key(&workspace.path(&path.to_string_lossy()));
            entry.gaps.extend(unknown.iter().map(|path| Gap::NotTracked.at(key(path))));
            let guessed = saved.into_iter().filter_map(|(path, before)| {
                let whole = workspace.path(&key(&path));
                let (after, stamp) = (FileContent::read(&whole).ok()??.bytes, stamp_of(&whole).ok()?);
                Some((UntrackedEdit { path, before, after }, stamp.changed > ended_at))
            });
            for (UntrackedEdit { path, before, after }, is_uncertain) in
                edits.into_iter().map(|it| (it, false)).chain(guessed)
            {
                let path = key(&path);
                // The file tools leave a mode as it is.
                let now = FileContent::read(&workspace.path(&path)).ok().flatten().filter(|content| !content.is_link());
                let mode = now.map_or(FILE | 0o644, |content| content.mode);
                let mut keep = |bytes: Option<Vec<u8>>| {
                    self.keep(&path, bytes.map(|bytes| FileContent { bytes, mode }).as_ref(), true)
                };
                match keep(before).and_then(|before| Ok((before, keep(Some(after))?))) {
                    Ok((before, after)) => {
                        entry.steps.push(PathChange { path, before, after, is_uncertain, ..Default::default() })
                    }
                    Err(gap) => entry.gaps.push(gap.at(path)),
                }
            }
            self.allow_outside(entry.steps.iter().map(|step| &step.path))?;
            entries.push(entry);
        }
        self.journal.entries.splice(..0, entries);
        Ok(())
    }

    /// The files that reverts have changed since the model was last told, in the order of their paths.
    pub fn take_untold(&mut self, workspace: &Workspace) -> io::Result<Vec<String>> {
        let untold = self.journal.entries.iter().filter(|entry| self.journal.untold.contains(&entry.id));
        let of_files = untold.flat_map(|entry| &entry.steps).filter(|step| !is_folder_key(&step.path));
        let mut paths: Vec<_> = of_files.map(|step| workspace.shown(&step.path)).collect();
        paths.sort();
        paths.dedup();
        if !self.journal.untold.is_empty() {
            self.journal.add(JournalLine::Told)?;
        }
        Ok(paths)
    }
}
