//! Takes changes back. All that will be overwritten is in the store, and on the disk, before the first file is touched.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::gap::Gap;
use super::journal::{self, Author, Entry, Line, Selection, Step};
use super::report::shown_gaps;
use super::stamp::{is_absence, stamp_of};
use super::store::Store;
use super::version::{Content, Version};
use super::workspace::{Workspace, is_own};
use super::writers::Writer;
use super::writing::{draft_path, missing_folders, write_draft};
use crate::wire::changes::{Conflict, ConflictReason, Reverted};

const MAY_BE_MOVED: &str = "The command also removed something that can't be restored, and may have moved it here. So \
                            this stays unless the file is named.";

pub struct Revert {
    pub selection: Selection,
    /// As the host names files and folders.
    pub paths: Option<Vec<String>>,
    pub is_dry_run: bool,
    /// A rewind needs no telling, since the model forgets the changes too.
    pub tells_model: bool,
}

/// Why a file stays as it is.
enum Obstacle {
    Uncertain,
    ChangedSince,
    Blocked(String),
    NotCovered(Gap),
}

impl From<Gap> for Obstacle {
    fn from(gap: Gap) -> Self {
        Self::NotCovered(gap)
    }
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        Self::Blocked(format!("It can't be written: {error}."))
    }
}

/// A revert that is worked out, and has touched no file yet.
pub struct Plan {
    pub(super) entry: Entry,
    /// The folders that the selected changes made.
    removable: HashSet<PathBuf>,
    obstacles: Vec<(String, Obstacle)>,
    /// What the same revert wrote before a kill cut it short.
    done_before: Vec<String>,
}

impl Store {
    /// Also gives the steps that it took.
    pub fn revert(
        &mut self,
        workspace: &Workspace,
        revert: &Revert,
        live: &[Uuid],
    ) -> io::Result<(Reverted, Vec<Step>)> {
        let mut plan = self.plan(workspace, revert);
        let has_work = !plan.entry.steps.is_empty() || !plan.done_before.is_empty();
        let is_real = has_work && !revert.is_dry_run;
        if is_real {
            let paths = plan.entry.steps.iter().map(|step| workspace.path(&step.path)).collect();
            let _writer = Writer::start(self, paths, true)?;
            self.begin(&plan)?;
            self.write_files(workspace, &mut plan, usize::MAX);
            self.finish(&mut plan)?;
        }
        let Plan { entry, obstacles, done_before, .. } = plan;
        let (mut conflicts, mut gaps) = (Vec::new(), self.gaps(&revert.selection, live));
        for (key, obstacle) in obstacles {
            let (reason, message) = match obstacle {
                Obstacle::Uncertain => (
                    ConflictReason::Uncertain,
                    "Someone else may have made this change, so it stays unless the file is named.".into(),
                ),
                Obstacle::ChangedSince => (
                    ConflictReason::ChangedSince,
                    "It was changed since, and the two changes can't be told apart.".into(),
                ),
                Obstacle::Blocked(message) => (ConflictReason::Blocked, message),
                Obstacle::NotCovered(gap) => {
                    gaps.push(gap.at(key));
                    continue;
                }
            };
            conflicts.push(Conflict { path: workspace.shown(&key), reason, message });
        }
        conflicts.sort_by(|one, other| one.path.cmp(&other.path));
        let written = entry.steps.iter().map(|step| &step.path).chain(&done_before);
        let restored = Vec::from_iter(BTreeSet::from_iter(written.map(|key| workspace.shown(key))));
        let undo_id = entry.author.undo_id().filter(|_| is_real && !restored.is_empty());
        let not_covered = shown_gaps(workspace, gaps, revert.paths.as_deref());
        Ok((Reverted { restored, conflicts, not_covered, undo_id }, if is_real { entry.steps } else { Vec::new() }))
    }

    pub(super) fn plan(&mut self, workspace: &Workspace, revert: &Revert) -> Plan {
        let (selection, outside) = (&revert.selection, self.outside());
        let target = match selection {
            Selection::Session => None,
            Selection::Turns(turns) => turns.iter().min().copied(),
            Selection::Undo(id) => Some(*id),
        };
        // The same request finishes a revert that was cut short, and one id takes both parts back.
        let is_same = |entry: &&Entry| matches!(entry.author, Author::Revert { target: named, .. } if named == target);
        let cut = self.journal.entry(self.journal.cut).filter(is_same).and_then(|entry| entry.author.undo_id());
        let undo_id = cut.unwrap_or_else(Uuid::new_v4);
        let made = self.journal.selected(selection).flat_map(|entry| &entry.made_folders);
        let mut plan = Plan {
            entry: Entry::new(Author::Revert { undo_id, target, tells_model: revert.tells_model }),
            removable: made.map(|key| workspace.path(key)).collect(),
            obstacles: Vec::new(),
            done_before: self.journal.history(&Selection::Undo(undo_id)).into_keys().map(String::from).collect(),
        };
        let named: Option<HashSet<_>> =
            revert.paths.as_ref().map(|paths| paths.iter().map(|path| workspace.named_path(path)).collect());
        let moving: HashSet<_> =
            self.journal.selected(selection).filter(|it| it.may_hold_moved).map(|it| it.id).collect();
        let mut files = Vec::new();
        for (key, steps) in self.journal.standing(selection) {
            let path = workspace.path(key);
            if named.as_ref().is_none_or(|named| path.ancestors().any(|it| named.contains(it))) {
                let is_named = named.as_ref().is_some_and(|named| named.contains(&path));
                let is_uncertain = !is_named && steps.iter().any(|(_, step)| step.is_uncertain);
                let undoes: Vec<_> = steps.iter().map(|(entry, _)| *entry).collect();
                let may_be_moved = !is_named && undoes.iter().any(|entry| moving.contains(entry));
                files.push((key.to_owned(), path, journal::runs(&steps), undoes, is_uncertain, may_be_moved));
            }
        }
        // A file comes before those that a folder of the same name held.
        let mut removed = HashSet::new();
        for (key, path, runs, undoes, is_uncertain, may_be_moved) in files.into_iter().filter(|file| !file.2.is_empty())
        {
            let mut step = || -> Result<Option<Step>, Obstacle> {
                if !is_own(&key) && !outside.contains(&key) {
                    return Err(Gap::Elsewhere.into());
                }
                let now = look(&path, &removed, &plan.removable)?;
                let next = self.without(now.clone(), &runs)?.ok_or(Obstacle::ChangedSince)?;
                if next == now {
                    return Ok(None);
                }
                if is_uncertain {
                    return Err(Obstacle::Uncertain);
                }
                if may_be_moved && next.is_none() {
                    return Err(Obstacle::Blocked(MAY_BE_MOVED.into()));
                }
                let mut version = |content: Option<Content>| match revert.is_dry_run {
                    true => content.map(|content| content.version()).transpose(),
                    false => self.keep(content.as_ref(), false),
                };
                let (before, after) = (version(now)?, version(next)?);
                Ok(Some(Step { path: key.clone(), before, after, is_uncertain: false, undoes: undoes.clone() }))
            };
            match step() {
                Ok(None) => {}
                Ok(Some(step)) => {
                    match step.after {
                        None => _ = removed.insert(path),
                        Some(_) => {
                            plan.entry.made_folders.extend(missing_folders(&path).map(|it| workspace.lossy_key(it)))
                        }
                    }
                    plan.entry.steps.push(step);
                }
                Err(obstacle) => plan.obstacles.push((key, obstacle)),
            }
        }
        plan.entry.made_folders.sort();
        plan.entry.made_folders.dedup();
        // What is removed may make room for what is written.
        plan.entry.steps.sort_by_key(|step| step.after.is_some());
        plan
    }

    pub(super) fn begin(&mut self, plan: &Plan) -> io::Result<()> {
        self.pack.sync()?;
        self.journal.add(Line::Changed(plan.entry.clone()))?;
        self.journal.sync()
    }

    /// Takes the first `count` steps of the plan.
    pub(super) fn write_files(&self, workspace: &Workspace, plan: &mut Plan, count: usize) {
        for step in plan.entry.steps.iter().take(count) {
            let path = workspace.path(&step.path);
            let draft = draft_path(&path, plan.entry.id);
            if let Err(obstacle) = self.write_file(&path, &draft, step, &plan.removable) {
                plan.obstacles.push((step.path.clone(), obstacle));
            }
        }
    }

    fn write_file(&self, path: &Path, draft: &Path, step: &Step, removable: &HashSet<PathBuf>) -> Result<(), Obstacle> {
        let nothing = HashSet::new();
        let check = || {
            let now: Option<Version> = look(path, &nothing, removable)?.map(|it| it.version()).transpose()?;
            if now == step.before { Ok(()) } else { Err(Obstacle::ChangedSince) }
        };
        check()?;
        let Some(content) = self.content(step.after)? else {
            fs::remove_file(path)?;
            let mut made = path.ancestors().skip(1).take_while(|folder| removable.contains(*folder));
            _ = made.try_for_each(fs::remove_dir);
            return Ok(());
        };
        if stamp_of(path).is_ok_and(|stamp| stamp.is_folder()) {
            let mut inner: Vec<_> = removable.iter().filter(|folder| folder.starts_with(path)).collect();
            inner.sort();
            inner.iter().rev().filter(|it| look(it, &nothing, removable).is_ok()).for_each(|it| _ = fs::remove_dir(it));
        }
        path.parent().map(fs::create_dir_all).transpose()?;
        // Someone may write while the draft is made, so the last look comes after that.
        let written = write_draft(draft, &content).map_err(Obstacle::from).and_then(|()| check());
        written.and_then(|()| Ok(fs::rename(draft, path)?)).inspect_err(|_| _ = fs::remove_file(draft))
    }

    fn finish(&mut self, plan: &mut Plan) -> io::Result<()> {
        let stuck: HashSet<_> = plan.obstacles.iter().map(|(key, _)| key).collect();
        let left = plan.entry.steps.extract_if(.., |step| stuck.contains(&step.path)).map(|step| step.path).collect();
        self.journal.add(Line::Reverted { entry: plan.entry.id, left, doubt: Vec::new(), was_cut: false })
    }
}

/// What is at the path, if no link leads there. The files in `removed` and the folders in `removable` count as gone.
fn look(path: &Path, removed: &HashSet<PathBuf>, removable: &HashSet<PathBuf>) -> Result<Option<Content>, Obstacle> {
    let blocked = |message: &str| Err(Obstacle::Blocked(message.into()));
    for folder in path.ancestors().skip(1).collect::<Vec<_>>().into_iter().rev() {
        match stamp_of(folder) {
            _ if removed.contains(folder) => return Ok(None),
            Ok(stamp) if stamp.is_folder() => {}
            Ok(_) => return blocked("A link or a file is where its folder was."),
            Err(error) if is_absence(&error) => return Ok(None),
            Err(error) => return Err(error.into()),
        }
    }
    if stamp_of(path).is_ok_and(|stamp| stamp.is_folder()) && !removable.contains(path) {
        return blocked("A folder is in its place.");
    }
    Content::read(path).or_else(|gap| blocked(&gap.at("").message))
}
