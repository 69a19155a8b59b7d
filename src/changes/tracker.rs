//! Follows the calls of one session, and decides whose each change is.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::baseline::Baseline;
use super::gap::Gap;
use super::git::Objects;
use super::journal::{Author, Entry, Line, Step};
use super::report;
use super::revert::Revert;
use super::scan::{Differences, scan};
use super::snapshot::{Found, Held, Snapshot};
use super::store::Store;
use super::version::{Content, Version, plain_mode};
use super::workspace::Workspace;
use super::writers::{Note, Writer};
use super::writing::missing_folders;
use crate::wire::changes::Reverted;

/// Where a call can write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach {
    File(PathBuf),
    /// Anywhere in the workspace. If it `detaches` a job, that may write on after the call.
    Anywhere {
        detaches: bool,
    },
}

pub enum Ending {
    /// A call for one file tells which that was in the end.
    Ran(Option<PathBuf>),
    /// It goes on in the background, until it is ended again.
    GoesOn,
    /// It waits for leave to run, and begins afresh if it gets that.
    Waits,
    NeverRan,
}

/// A state of a file whose bytes the pack has, or why there is none.
type Kept = Result<Option<Version>, Gap>;

pub struct Tracker {
    pub store: Store,
    baseline: Baseline,
    snapshots: Vec<Snapshot>,
    /// Oldest first.
    calls: Vec<Call>,
    /// The files whose changes up to this state have been accounted for since the last scan, while a command ran.
    accounted: HashMap<PathBuf, Kept>,
}

struct Call {
    name: String,
    id: Uuid,
    turn: Option<Uuid>,
    /// `None` once it has had to wait.
    writer: Option<Writer>,
    is_waiting: bool,
    is_in_background: bool,
    /// `None` for a command.
    file: Option<WatchedFile>,
}

impl Call {
    fn is_running_command(&self) -> bool {
        self.file.is_none() && !self.is_waiting
    }
}

struct WatchedFile {
    path: PathBuf,
    before: Result<Option<Content>, Gap>,
    missing_folders: Vec<String>,
}

/// The changes that one command gets.
struct Claim<'a> {
    workspace: &'a Workspace,
    entry: Entry,
    /// Anyone may have written meanwhile.
    is_uncertain: bool,
    rivals: Vec<Note>,
}

impl Claim<'_> {
    fn add(&mut self, path: &Path, before: Kept, after: Kept) {
        match (self.workspace.key(path), before, after) {
            (_, Ok(before), Ok(after)) if before == after => {}
            (Ok(key), Ok(before), Ok(after)) => {
                let rivals = || self.rivals.iter().filter(|note| note.reaches(path));
                if !rivals().any(|note| note.wrote == Some((before, after))) {
                    let is_uncertain = self.is_uncertain || rivals().next().is_some();
                    self.entry.steps.push(Step { path: key, before, after, is_uncertain, undoes: Vec::new() });
                }
            }
            (Err(gap), ..) | (_, Err(gap), _) | (.., Err(gap)) => self.name(path, gap),
        }
    }

    fn name(&mut self, path: &Path, gap: Gap) {
        self.entry.may_hold_moved |= path.symlink_metadata().is_err();
        self.entry.gaps.push(gap.at(self.workspace.lossy_key(path)));
    }

    fn save(self, store: &mut Store) -> io::Result<()> {
        let mut entry = self.entry;
        entry.gaps = report::bounded(entry.gaps.into_iter());
        if entry.steps.is_empty() && entry.gaps.is_empty() && entry.made_folders.is_empty() {
            return Ok(());
        }
        store.add(entry)
    }
}

/// Lock the store before each call of a method.
impl Tracker {
    pub fn new(store: Store) -> Self {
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
        self.end(workspace, name, Ending::NeverRan)?;
        let (writer, file) = match reach {
            Reach::File(path) => {
                let path = workspace.reached_by(path);
                if path.starts_with(&workspace.skipped)
                    && !workspace.roots.iter().any(|it| it.starts_with(&workspace.skipped))
                {
                    return Ok(());
                }
                let writer = Writer::start(&self.store, vec![path.clone()], true)?;
                let before = Content::read(&path);
                self.account_for(workspace, &path, &before)?;
                let missing_folders = missing_folders(&path).map(|folder| workspace.lossy_key(folder)).collect();
                (writer, Some(WatchedFile { path, before, missing_folders }))
            }
            Reach::Anywhere { detaches } => {
                let writer = Writer::start(&self.store, workspace.roots.clone(), false)?;
                self.follow(workspace);
                self.observe(workspace)?;
                if *detaches {
                    self.store
                        .add(Entry { gaps: vec![Gap::Detached.at(".")], ..Entry::new(Author::Agent { turn }) })?;
                }
                (writer, None)
            }
        };
        let (id, path) = (Uuid::new_v4(), file.as_ref().map_or(".".into(), |file| workspace.lossy_key(&file.path)));
        self.calls.push(Call {
            name: name.into(),
            id,
            turn,
            writer: Some(writer),
            is_waiting: false,
            is_in_background: false,
            file,
        });
        self.store.journal.add(Line::Began { call: id, turn, path })
    }

    pub fn end(&mut self, workspace: &Workspace, name: &str, ending: Ending) -> io::Result<()> {
        let Some(position) = self.calls.iter().position(|call| call.name == name) else { return Ok(()) };
        let call = &mut self.calls[position];
        // One that got its leave unseen has no writer any more, so its changes count as uncertain.
        call.is_waiting = matches!(ending, Ending::Waits);
        if call.is_waiting {
            call.writer = None;
            return self.store.journal.add(Line::Ended { call: call.id });
        }
        let is_command = call.file.is_none();
        let observed = if is_command && !matches!(ending, Ending::NeverRan) { self.observe(workspace) } else { Ok(()) };
        if is_command && matches!(ending, Ending::GoesOn) {
            self.calls[position].is_in_background = true;
            return observed;
        }
        let Call { id, turn, writer, file, .. } = self.calls.remove(position);
        if let (Some(file), Ending::Ran(written)) = (file, ending) {
            let written = written.map(|path| workspace.reached_by(&path));
            self.end_file(workspace, turn, writer, file, written)?;
        }
        observed.and_then(|()| self.store.journal.add(Line::Ended { call: id }))
    }

    fn end_file(
        &mut self,
        workspace: &Workspace,
        turn: Option<Uuid>,
        writer: Option<Writer>,
        WatchedFile { path, before, missing_folders }: WatchedFile,
        written: Option<PathBuf>,
    ) -> io::Result<()> {
        // The call is short, and meant for this file. Only another of its kind casts doubt on it.
        let rivals = writer.iter().flat_map(Writer::rivals).filter(|note| note.is_exact).collect();
        let mut claim = Claim { workspace, entry: Entry::new(Author::Agent { turn }), is_uncertain: false, rivals };
        if let Some(other) = written.filter(|written| *written != path) {
            claim.name(&other, Gap::Redirected);
        }
        let after = Content::read(&path);
        if before != after || before.is_err() {
            let (before, after) = (self.keep(&before), self.keep(&after));
            claim.entry.made_folders = missing_folders;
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
        let ended = names.iter().try_for_each(|name| self.end(workspace, name, Ending::Ran(None)));
        self.snapshots.clear();
        self.baseline.clear();
        ended
    }

    /// Gives a command that runs all that has changed so far.
    pub fn catch_up(&mut self, workspace: &Workspace) -> io::Result<()> {
        if self.calls.iter().any(Call::is_running_command) { self.observe(workspace) } else { Ok(()) }
    }

    pub fn revert(&mut self, workspace: &Workspace, revert: &Revert) -> io::Result<Reverted> {
        self.catch_up(workspace)?;
        let live = self.live_calls();
        let (reverted, steps) = self.store.revert(workspace, revert, &live)?;
        for step in steps.into_iter().filter(|_| !live.is_empty()) {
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

    /// What changes now is the newest command's, and one in the foreground goes first. With none it is not the agent's.
    fn claim<'a>(&self, workspace: &'a Workspace) -> Option<Claim<'a>> {
        let call =
            self.calls.iter().filter(|call| call.is_running_command()).max_by_key(|call| !call.is_in_background)?;
        let rivals = call.writer.as_ref().map(Writer::rivals).unwrap_or_default();
        let entry = Entry::new(Author::Agent { turn: call.turn });
        Some(Claim { workspace, entry, is_uncertain: call.is_in_background || call.writer.is_none(), rivals })
    }

    fn observe(&mut self, workspace: &Workspace) -> io::Result<()> {
        let is_claimed = self.calls.iter().any(Call::is_running_command);
        let (mut differences, mut has_changed) = (Differences::default(), false);
        for snapshot in &mut self.snapshots {
            let told = is_claimed.then_some(&mut differences);
            has_changed |= scan(snapshot, &workspace.skipped, &mut self.baseline, told);
        }
        let accounted = std::mem::take(&mut self.accounted);
        let mut claim = self.claim(workspace);
        if let Some(claim) = &mut claim {
            self.claim_differences(claim, differences, &accounted);
        }
        // A file that a call is at work on is that call's to tell of.
        for file in self.calls.iter().filter(|call| !call.is_waiting).filter_map(|call| call.file.as_ref()) {
            if self.find(&file.path).is_some() {
                let before = file.before.as_ref().map_err(|gap| *gap);
                self.accounted.insert(file.path.clone(), before.and_then(|it| self.store.keep(it.as_ref(), true)));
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
        claim: &mut Claim,
        mut differences: Differences,
        accounted: &HashMap<PathBuf, Kept>,
    ) {
        for path in accounted.keys() {
            if let Some(now) = self.find(path) {
                differences.files.entry(path.clone()).or_insert((None, now));
            }
        }
        let (watched, mut objects) = (self.watched_files(), Objects::default());
        for (path, (before, after)) in differences.files.into_iter().filter(|(path, _)| !watched.contains(path)) {
            let before = accounted.get(&path).copied().unwrap_or_else(|| self.keep_found(before, &mut objects));
            let after = before.and_then(|_| self.keep_found(after, &mut objects));
            claim.add(&path, before, after);
        }
        for (path, gap) in differences.gaps.into_iter().filter(|(path, _)| !accounted.contains_key(path)) {
            claim.name(&path, gap);
        }
        claim.entry.made_folders = differences.made_folders.iter().map(|it| claim.workspace.lossy_key(it)).collect();
    }

    /// A call for one file begins while a command runs. What has happened to the file so far is the command's.
    fn account_for(
        &mut self,
        workspace: &Workspace,
        path: &Path,
        now: &Result<Option<Content>, Gap>,
    ) -> io::Result<()> {
        let Some(mut claim) = self.claim(workspace) else { return Ok(()) };
        let Some(found) = self.find(path) else { return Ok(()) };
        let known = self.accounted.get(path).copied();
        let (before, now) = (known.unwrap_or_else(|| self.keep_found(found, &mut Objects::default())), self.keep(now));
        if !self.watched_files().iter().any(|watched| watched == path) {
            claim.add(path, before, now);
        }
        self.accounted.insert(path.into(), now);
        claim.save(&mut self.store)
    }

    fn find(&self, path: &Path) -> Option<Option<Found>> {
        self.snapshots.iter().find_map(|snapshot| snapshot.find(path))
    }

    fn keep(&mut self, content: &Result<Option<Content>, Gap>) -> Kept {
        self.store.keep(content.as_ref().map_err(|gap| *gap)?.as_ref(), true)
    }

    fn keep_found(&mut self, found: Option<Found>, git: &mut Objects) -> Kept {
        let Some(Found { stamp, held, objects }) = found else { return Ok(None) };
        let mode = plain_mode(stamp.mode);
        let bytes = match held {
            Held::Folder => return Ok(None),
            Held::Nowhere(gap) => return Err(gap),
            Held::Copied(hash) if self.store.pack.has(hash) => return Ok(Some(Version { hash, mode })),
            Held::Copied(hash) => self.baseline.get(hash)?,
            Held::InGit(hash) => git.file(&objects.ok_or(Gap::NotInGit)?, hash, stamp.size)?,
        };
        self.store.keep(Some(&Content { bytes, mode }), true)
    }
}
