//! Does the work on a session's changes to files.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use uuid::Uuid;

use super::Launcher;
use crate::blocking::blocking;
use crate::changes::{Revert, Selection, Tracker, Workspace};
use crate::controller::chores::{Capture, Captured, ChangesChore, ChangesWork, Product};
use crate::controller::context::Key;
use crate::controller::durable::Place;
use crate::store::record::Depth;
use crate::wire::changes::{ChangedFiles, RevertChanges, Reverted};
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::ops::Response;

/// A session has one from its first call that can write until its CLI ends.
#[derive(Default)]
pub struct Trackers(RefCell<HashMap<Key, Slot>>);

/// With the config directory.
type Slot = Arc<Mutex<Option<(Tracker, PathBuf)>>>;

impl Trackers {
    pub async fn run(&self, key: Key, chore: ChangesChore, launcher: Arc<Launcher>) -> Result<Product, Refusal> {
        let slot = match &chore.work {
            ChangesWork::Capture(Capture::Begin { .. }, _) => self.0.borrow_mut().entry(key).or_default().clone(),
            ChangesWork::Capture(Capture::Rest, _) => self.0.borrow_mut().remove(&key).unwrap_or_default(),
            _ => self.0.borrow().get(&key).cloned().unwrap_or_default(),
        };
        let rests = matches!(chore.work, ChangesWork::Capture(Capture::Rest, _));
        let outcome = blocking(move || {
            let ChangesChore { place, folder, further, work } = chore;
            let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
            let (tracker, config_dir) = match &mut *slot {
                Some(open) => open,
                empty => {
                    let session = launcher.store_of(&place, Depth::Places)?;
                    empty.insert((Tracker::new(session.changes()), session.config_dir().into()))
                }
            };
            let workspace = Workspace::new(place.cwd.as_deref().unwrap_or(&folder), &folder, &further, config_dir);
            ChangesJob { tracker, workspace, launcher: &launcher, place: &place }.run(work)
        })
        .await;
        if rests {
            give_back_memory();
        }
        outcome
    }
}

/// A snapshot is many small blocks, which glibc would keep for the process.
fn give_back_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: It takes no pointer, and may be called at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

struct ChangesJob<'a> {
    tracker: &'a mut Tracker,
    workspace: Workspace,
    launcher: &'a Launcher,
    place: &'a Place,
}

impl ChangesJob<'_> {
    fn run(mut self, work: ChangesWork) -> Result<Product, Refusal> {
        Ok(match work {
            ChangesWork::Capture(capture, turn) => {
                let captured = self.capture(capture, turn);
                captured.inspect_err(|_| self.tracker.note_failure(turn)).map_err(failed)?.into()
            }
            ChangesWork::Read(params) => {
                let Some(_lock) = self.open(params.turn_id, None)? else {
                    return Ok(Response::ReadChanges(ChangedFiles::default()).into());
                };
                self.tracker.catch_up(&self.workspace).map_err(failed)?;
                let live = self.tracker.live_calls();
                Response::ReadChanges(self.tracker.store.read(&self.workspace, &params, &live)).into()
            }
            ChangesWork::Revert(params) => Response::RevertChanges(self.revert(params)?).into(),
            ChangesWork::Rewind { turns, is_dry_run } => {
                let turns = self.launcher.store_of(self.place, Depth::Whole)?.turns_from(turns);
                let lock = self.open(None, Some(&turns))?;
                let revert = Revert { selection: Selection::Turns(turns), paths: None, is_dry_run, tells_model: false };
                let reverted = lock.as_ref().map(|_| self.tracker.revert(&self.workspace, &revert));
                reverted.transpose().map_err(failed)?.unwrap_or_default().into()
            }
        })
    }

    fn capture(&mut self, capture: Capture, turn: Option<Uuid>) -> io::Result<Captured> {
        let (tracker, workspace, mut captured) = (&mut *self.tracker, &self.workspace, Captured::default());
        if !matches!(capture, Capture::Begin { .. }) && !tracker.store.exists() {
            return Ok(captured);
        }
        let _lock = tracker.store.lock(workspace)?;
        match capture {
            Capture::Begin { call, turn, reach } => tracker.begin(workspace, &call, turn, &reach)?,
            Capture::End { call, ending } => tracker.end(workspace, &call, ending)?,
            Capture::CatchUp => tracker.catch_up(workspace)?,
            Capture::Rest => tracker.rest(workspace)?,
            Capture::News => captured.reverted = tracker.store.take_untold(workspace)?,
        }
        for earlier in tracker.store.take_changed_turns().into_iter().filter(|changed| Some(*changed) != turn) {
            captured.of_earlier_turns.push((earlier, tracker.store.summary(workspace, earlier)));
        }
        captured.summary = turn.map(|turn| (turn, tracker.store.summary(workspace, turn)));
        Ok(captured)
    }

    fn revert(
        &mut self,
        RevertChanges { turn_id, undo_id, paths, dry_run, .. }: RevertChanges,
    ) -> Result<Reverted, Refusal> {
        let lock = self.open(turn_id, None)?;
        let of_turn = turn_id.map(|turn| Selection::Turns([turn].into()));
        let selection = undo_id.map(Selection::Undo).or(of_turn).unwrap_or(Selection::Session);
        if undo_id.is_some() && !self.tracker.store.has_any_of(&selection) {
            return Err(Refusal::bad_param("undo_id", "no revert of this session gave this id"));
        }
        let revert = Revert { selection, paths, is_dry_run: dry_run == Some(true), tells_model: true };
        let reverted = lock.as_ref().map(|_| self.tracker.revert(&self.workspace, &revert));
        Ok(reverted.transpose().map_err(failed)?.unwrap_or_default())
    }

    /// Locks the store, and gives it what the transcript tells of those of the turns that it has nothing of. The `named`
    /// one has to exist. `None` if there is no store, and no need for one.
    fn open(&mut self, named: Option<Uuid>, turns: Option<&HashSet<Uuid>>) -> Result<Option<std::fs::File>, Refusal> {
        let (store, workspace) = (&mut self.tracker.store, &self.workspace);
        let mut lock = store.exists().then(|| store.lock(workspace)).transpose().map_err(failed)?;
        let tracked = store.turns();
        let missing: HashSet<_> =
            named.iter().chain(turns.into_iter().flatten()).copied().filter(|turn| !tracked.contains(turn)).collect();
        if missing.is_empty() {
            return Ok(lock);
        }
        let session = self.launcher.store_of(self.place, Depth::Whole)?;
        let untracked = session.untracked(missing)?;
        named.map(|turn| session.require_turn(turn, &untracked)).transpose()?;
        if !untracked.is_empty() {
            if lock.is_none() {
                // The folder must not appear without its record.
                let cwd = self.place.cwd.as_deref().unwrap_or("".as_ref());
                lock = Some(session.folder().begin(cwd).and_then(|()| store.lock(workspace)).map_err(failed)?);
            }
            store.adopt(workspace, untracked).map_err(failed)?;
        }
        Ok(lock)
    }
}

fn failed(error: io::Error) -> Refusal {
    Refusal::new(ErrorCode::Internal, format!("the session's store of changes can't be used: {error}"))
}
