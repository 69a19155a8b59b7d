//! Follows the calls of one session, and decides whose each change is.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use uuid::Uuid;

use super::arrivals::KnownSources;
use super::attribution::{Attribution, Kept};
use super::baseline::Baseline;
use super::gap::Gap;
use super::git::Objects;
use super::journal::{Author, ChangeSet, JournalLine};
use super::outside::{self, OutsideFile};
use super::plan::Revert;
use super::scan::{Differences, scan};
use super::snapshot::{Keeping, ScannedFile, Snapshot};
use super::stamp::{nanoseconds, stamp_of};
use super::store::ChangeStore;
use super::target::{ExpectedWrites, WriteTarget};
use super::version::{FileContent, FileVersion, plain_mode};
use super::workspace::{Workspace, is_folder_key};
use super::writers::{LiveWriter, WriterNote};
use crate::wire::changes::Reverted;

/// Where a call can write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    File(PathBuf),
    /// Anywhere in the workspace. If it `detaches` a job, that may write on after the call.
    Anywhere {
        detaches: bool,
        expected: ExpectedWrites,
    },
}

pub enum CallEnding {
    /// A call for one file tells which that was in the end.
    Ran(Option<PathBuf>),
    /// It goes on in the background, until it is ended again.
    GoesOn,
    /// It waits for leave to run, and begins afresh if it gets that.
    Waits,
    NeverRan,
}

pub struct Tracker {
    pub store: ChangeStore,
    baseline: Baseline,
    snapshots: Vec<Snapshot>,
    /// Oldest first.
    calls: Vec<TrackedCall>,
    /// The files whose changes up to this state have been accounted for since the last scan, while a command ran.
    accounted: HashMap<PathBuf, Kept>,
}

struct TrackedCall {
    name: String,
    id: Uuid,
    turn: Option<Uuid>,
    /// In nanoseconds since 1970.
    began: i64,
    /// The journal's entries from here on were made while it ran.
    first_entry: usize,
    /// `None` once it has had to wait.
    writer: Option<LiveWriter>,
    is_waiting: bool,
    is_in_background: bool,
    /// `None` for a command.
    file: Option<WatchedFile>,
    /// What a command is expected to write, and the files among those that no snapshot has.
    expected: ExpectedWrites,
    outside: Vec<OutsideFile>,
}

impl TrackedCall {
    fn is_running_command(&self) -> bool {
        self.file.is_none() && !self.is_waiting
    }

    /// Nothing once it may have run for a long time, since others may then have written any file.
    fn own_writes(&self) -> ExpectedWrites {
        if self.is_in_background || self.writer.is_none() { Default::default() } else { self.expected.clone() }
    }

    fn rivals(&self) -> Vec<WriterNote> {
        self.writer.as_ref().map(LiveWriter::rivals).unwrap_or_default()
    }
}

struct WatchedFile {
    path: PathBuf,
    before: Result<Option<FileContent>, Gap>,
    missing_folders: Vec<PathBuf>,
}

/// Lock the store before each call of a method.
impl Tracker {
    pub fn new(store: ChangeStore) -> Self {
        let baseline = Baseline::new(store.local("baseline"));
        Self { store, baseline, snapshots: Vec::new(), calls: Vec::new(), accounted: HashMap::new() }
    }

    /// The calls that have begun and not ended, as the journal knows them.
    pub fn live_calls(&self) -> Vec<Uuid> {
        self.calls.iter().map(|call| call.id).collect()
    }

    /// Notes that something of this turn could not be written down.
    pub fn note_failure(&mut self, turn: Option<Uuid>) {
        self.store.journal.note_failure(turn);
    }

    /// The call may run once this returns. If it had begun before, it starts afresh.
    pub fn begin(&mut self, workspace: &Workspace, name: &str, turn: Option<Uuid>, reach: &Reach) -> io::Result<()> {
        self.end(workspace, name, CallEnding::NeverRan)?;
        let began = nanoseconds(SystemTime::now());
        let (writer, file, expected) = match reach {
            Reach::File(path) => {
                let path = workspace.reached_by(path);
                if workspace.skips(&path) {
                    return Ok(());
                }
                let writer = LiveWriter::start(&self.store, vec![path.clone()], true)?;
                let before = FileContent::read(&path);
                self.account_for(workspace, &path, &before)?;
                let missing_folders =
                    path.ancestors().skip(1).take_while(|it| !it.is_dir()).map(PathBuf::from).collect();
                (writer, Some(WatchedFile { path, before, missing_folders }), ExpectedWrites::default())
            }
            Reach::Anywhere { detaches, expected } => {
                let writer = LiveWriter::start(&self.store, workspace.roots.clone(), false)?;
                self.follow(workspace);
                self.observe(workspace)?;
                let targets: Vec<_> = expected.targets.iter().flat_map(|target| target.resolved(workspace)).collect();
                self.copy_doomed_repositories(workspace, &targets);
                if *detaches {
                    self.store.add(ChangeSet {
                        gaps: vec![Gap::Detached.at(".")],
                        ..ChangeSet::new(Author::Agent { turn })
                    })?;
                }
                (writer, None, ExpectedWrites { targets, ..*expected })
            }
        };
        let (id, path) = (Uuid::new_v4(), file.as_ref().map_or(".".into(), |file| workspace.lossy_key(&file.path)));
        self.calls.push(TrackedCall {
            name: name.into(),
            id,
            turn,
            began,
            first_entry: self.store.journal.entries.len(),
            writer: Some(writer),
            is_waiting: false,
            is_in_background: false,
            file,
            outside: outside::watch(workspace, &expected.targets),
            expected,
        });
        self.store.journal.add(JournalLine::Began { call: id, turn, path })
    }

    pub fn end(&mut self, workspace: &Workspace, name: &str, ending: CallEnding) -> io::Result<()> {
        let Some(position) = self.calls.iter().position(|call| call.name == name) else { return Ok(()) };
        let call = &mut self.calls[position];
        // One that got its leave unseen has no writer any more, so its changes count as uncertain.
        call.is_waiting = matches!(ending, CallEnding::Waits);
        if call.is_waiting {
            call.writer = None;
            return self.store.journal.add(JournalLine::Ended { call: call.id });
        }
        let is_command = call.file.is_none();
        let observed =
            if is_command && !matches!(ending, CallEnding::NeverRan) { self.observe(workspace) } else { Ok(()) };
        if is_command && matches!(ending, CallEnding::GoesOn) {
            self.calls[position].is_in_background = true;
            return observed;
        }
        let mut call = self.calls.remove(position);
        let id = call.id;
        if self.calls.iter().all(|call| call.file.is_some()) {
            self.snapshots.retain(|snapshot| !snapshot.is_whole);
        }
        match (call.file.take(), ending) {
            (Some(file), CallEnding::Ran(written)) => {
                self.end_file(workspace, call, file, written.map(|path| workspace.reached_by(&path)))?
            }
            (None, CallEnding::Ran(_)) if !call.outside.is_empty() => self.end_outside(workspace, call)?,
            _ => {}
        }
        observed.and_then(|()| self.store.journal.add(JournalLine::Ended { call: id }))
    }

    fn end_outside(&mut self, workspace: &Workspace, call: TrackedCall) -> io::Result<()> {
        let mut claim = Attribution::new(workspace, call.turn, call.own_writes(), call.rivals());
        for (path, before, after) in call.outside.into_iter().filter_map(OutsideFile::change) {
            let key = workspace.lossy_key(&path);
            claim.add(&path, self.keep(&key, &before), self.keep(&key, &after));
        }
        let steps = self.store.journal.entries.iter().skip(call.first_entry).flat_map(|entry| &entry.steps);
        let versions = steps.filter_map(|step| Some(step.before?.hash)).collect();
        claim.mark_moved_in(KnownSources {
            began: call.began,
            versions,
            inodes: HashSet::new(),
            snapshots: &self.snapshots,
        });
        claim.save(&mut self.store)
    }

    fn end_file(
        &mut self,
        workspace: &Workspace,
        TrackedCall { turn, writer, .. }: TrackedCall,
        WatchedFile { path, before, missing_folders }: WatchedFile,
        written: Option<PathBuf>,
    ) -> io::Result<()> {
        // The call is short, and meant for this file. Only another of its kind casts doubt on it.
        let rivals = writer.iter().flat_map(LiveWriter::rivals).filter(|note| note.is_exact).collect();
        let target = WriteTarget { path: path.clone(), is_pattern: false, is_removed: false };
        let mut claim =
            Attribution::new(workspace, turn, ExpectedWrites { targets: vec![target], has_unnamed: false }, rivals);
        if let Some(other) = written.filter(|written| *written != path) {
            claim.name(&other, Gap::Redirected);
        }
        let after = FileContent::read(&path);
        if before != after || before.is_err() {
            let key = workspace.lossy_key(&path);
            let (before, after) = (self.keep(&key, &before), self.keep(&key, &after));
            let mode_of =
                |folder: &Path| stamp_of(folder).ok().filter(|stamp| stamp.is_folder()).map(|stamp| stamp.mode);
            let made = missing_folders.into_iter().filter_map(|it| mode_of(&it).map(|mode| (it, (None, Some(mode)))));
            claim.add_folders(made.collect());
            claim.add(&path, before, after);
            if let (Ok(before), Ok(after), Some(writer)) = (before, after, writer) {
                writer.finish(before, after);
            }
            self.accounted.entry(path).and_modify(|known| *known = after);
        }
        claim.save(&mut self.store)
    }

    /// Ends all calls, and gives up all that only the next one would need.
    pub fn rest(&mut self, workspace: &Workspace) -> io::Result<()> {
        self.calls.retain(|call| !call.is_waiting);
        let names: Vec<_> = self.calls.iter().map(|call| call.name.clone()).collect();
        let ended = names.iter().try_for_each(|name| self.end(workspace, name, CallEnding::Ran(None)));
        self.snapshots.clear();
        self.baseline.clear();
        ended
    }

    /// Gives a command that runs all that has changed so far.
    pub fn catch_up(&mut self, workspace: &Workspace) -> io::Result<()> {
        if self.calls.iter().any(TrackedCall::is_running_command) { self.observe(workspace) } else { Ok(()) }
    }

    pub fn revert(&mut self, workspace: &Workspace, revert: &Revert) -> io::Result<Reverted> {
        self.catch_up(workspace)?;
        let live = self.live_calls();
        let (reverted, steps) = self.store.revert(workspace, revert, &live)?;
        for step in steps.into_iter().filter(|step| !live.is_empty() && !is_folder_key(&step.path)) {
            let path = workspace.path(&step.path);
            if self.find(&path).is_some() {
                self.accounted.insert(path, Ok(step.after));
            }
        }
        Ok(reverted)
    }

    /// Has a snapshot for each root. Those that a command still needs stay.
    fn follow(&mut self, workspace: &Workspace) {
        if self.snapshots.is_empty() {
            self.baseline.clear();
        }
        if self.calls.iter().all(|call| call.file.is_some()) {
            self.snapshots.retain(|snapshot| workspace.roots.contains(&snapshot.root));
        }
        for root in &workspace.roots {
            if self.snapshots.iter().all(|snapshot| snapshot.root != *root) {
                self.snapshots.push(Snapshot::new(root.clone()));
            }
        }
    }

    /// A nested repository that is removed takes its objects with it, so git could give back none of its files.
    fn copy_doomed_repositories(&mut self, workspace: &Workspace, targets: &[WriteTarget]) {
        let is_removed = |folder: &Path| targets.iter().any(|target| target.is_removed && target.is(folder));
        let tops = self.snapshots.iter().flat_map(|snapshot| snapshot.repositories.keys());
        let mut doomed: Vec<_> =
            tops.filter(|top| top.ancestors().take_while(|it| workspace.scans(it)).any(is_removed)).cloned().collect();
        doomed.sort();
        doomed.dedup_by(|inner, outer| inner.starts_with(outer));
        for top in doomed {
            let mut snapshot = Snapshot { is_whole: true, ..Snapshot::new(top) };
            scan(&mut snapshot, &workspace.skipped, &mut self.baseline, None);
            self.snapshots.extend((!snapshot.is_too_large).then_some(snapshot));
        }
    }

    /// What changes now is the newest command's, and one in the foreground goes first. With none it is not the agent's.
    fn claimant(&self) -> Option<&TrackedCall> {
        self.calls.iter().filter(|call| call.is_running_command()).max_by_key(|call| !call.is_in_background)
    }

    fn claim<'a>(&self, workspace: &'a Workspace) -> Option<Attribution<'a>> {
        let call = self.claimant()?;
        let running = self.calls.iter().filter(|call| call.is_running_command());
        let mut expected = ExpectedWrites::default();
        for own in running.filter(|other| other.turn == call.turn).map(TrackedCall::own_writes) {
            expected.targets.extend(own.targets);
            expected.has_unnamed |= own.has_unnamed;
        }
        Some(Attribution::new(workspace, call.turn, expected, call.rivals()))
    }

    fn observe(&mut self, workspace: &Workspace) -> io::Result<()> {
        let is_claimed = self.calls.iter().any(TrackedCall::is_running_command);
        let (mut differences, mut has_changed) = (Differences::default(), false);
        for snapshot in &mut self.snapshots {
            if snapshot.is_whole {
                // It comes after the snapshot of its root, and knows better.
                differences.files.retain(|path, _| !path.starts_with(&snapshot.root));
                differences.gaps.retain(|(path, _)| !path.starts_with(&snapshot.root));
            }
            let told = is_claimed.then_some(&mut differences);
            has_changed |= scan(snapshot, &workspace.skipped, &mut self.baseline, told);
        }
        let accounted = std::mem::take(&mut self.accounted);
        let mut claim = self.claim(workspace);
        if let Some((claim, began)) = claim.as_mut().zip(self.claimant().map(|call| call.began)) {
            let earlier = differences.files.values().filter_map(|(before, _)| before.as_ref());
            let inodes =
                earlier.filter(|it| !matches!(it.held, Keeping::Nowhere(_))).map(|it| it.stamp.inode).collect();
            let versions =
                self.calls.iter().flat_map(|call| &call.outside).filter_map(OutsideFile::earlier_hash).collect();
            self.claim_differences(workspace, claim, differences, &accounted);
            claim.mark_moved_in(KnownSources { began, versions, inodes, snapshots: &self.snapshots });
        }
        // A file that a call is at work on is that call's to tell of.
        for file in self.calls.iter().filter(|call| !call.is_waiting).filter_map(|call| call.file.as_ref()) {
            if self.find(&file.path).is_some() {
                let (key, before) = (workspace.lossy_key(&file.path), file.before.as_ref().map_err(|gap| *gap));
                self.accounted
                    .insert(file.path.clone(), before.and_then(|it| self.store.keep(&key, it.as_ref(), true)));
            }
        }
        if has_changed {
            let needed: HashSet<_> = self.snapshots.iter().flat_map(Snapshot::copies).map(|(hash, _)| hash).collect();
            self.baseline.retain(|hash| needed.contains(&hash) && !self.store.pack.has(hash));
        }
        claim.map_or(Ok(()), |claim| claim.save(&mut self.store))
    }

    fn watched_files(&self) -> Vec<PathBuf> {
        self.calls
            .iter()
            .filter(|call| !call.is_waiting)
            .filter_map(|call| Some(call.file.as_ref()?.path.clone()))
            .collect()
    }

    fn claim_differences(
        &mut self,
        workspace: &Workspace,
        claim: &mut Attribution,
        mut differences: Differences,
        accounted: &HashMap<PathBuf, Kept>,
    ) {
        claim.add_folders(std::mem::take(&mut differences.folders));
        for path in accounted.keys() {
            if let Some(now) = self.find(path) {
                differences.files.entry(path.clone()).or_insert((None, now));
            }
        }
        let (watched, mut objects) = (self.watched_files(), Objects::default());
        for (path, (before, after)) in differences.files.into_iter().filter(|(path, _)| !watched.contains(path)) {
            let key = workspace.lossy_key(&path);
            let before = accounted.get(&path).copied().unwrap_or_else(|| self.keep_found(&key, before, &mut objects));
            let after = before.and_then(|_| self.keep_found(&key, after, &mut objects));
            claim.add(&path, before, after);
        }
        for (path, gap) in differences.gaps.into_iter().filter(|(path, _)| !accounted.contains_key(path)) {
            claim.name(&path, gap);
        }
    }

    /// A call for one file begins while a command runs. What has happened to the file so far is the command's.
    fn account_for(
        &mut self,
        workspace: &Workspace,
        path: &Path,
        now: &Result<Option<FileContent>, Gap>,
    ) -> io::Result<()> {
        let Some(mut claim) = self.claim(workspace) else { return Ok(()) };
        let Some(found) = self.find(path) else { return Ok(()) };
        let (key, known) = (workspace.lossy_key(path), self.accounted.get(path).copied());
        let (before, now) =
            (known.unwrap_or_else(|| self.keep_found(&key, found, &mut Objects::default())), self.keep(&key, now));
        if !self.watched_files().iter().any(|watched| watched == path) {
            claim.add(path, before, now);
        }
        self.accounted.insert(path.into(), now);
        claim.save(&mut self.store)
    }

    fn find(&self, path: &Path) -> Option<Option<ScannedFile>> {
        self.snapshots.iter().find_map(|snapshot| snapshot.find(path))
    }

    fn keep(&mut self, key: &str, content: &Result<Option<FileContent>, Gap>) -> Kept {
        self.store.keep(key, content.as_ref().map_err(|gap| *gap)?.as_ref(), true)
    }

    fn keep_found(&mut self, key: &str, found: Option<ScannedFile>, git: &mut Objects) -> Kept {
        let Some(ScannedFile { stamp, held, objects }) = found else { return Ok(None) };
        let mode = plain_mode(stamp.mode);
        let bytes = match held {
            Keeping::Folder => return Ok(None),
            Keeping::Nowhere(gap) => return Err(gap),
            Keeping::Copied(hash) if self.store.pack.has(hash) => return Ok(Some(FileVersion { hash, mode })),
            Keeping::Copied(hash) => self.baseline.get(hash)?,
            Keeping::InGit(hash) => git.file(&objects.ok_or(Gap::NotInGit)?, hash, stamp.size)?,
        };
        self.store.keep(key, Some(&FileContent { bytes, mode }), true)
    }
}
