//! Works out a revert: what each file and folder is to become, and which have to stay. It touches none of them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::arrivals::only_copies;
use super::gap::Gap;
use super::journal::{self, Author, BeforeAndAfter, ChangeSet, PathChange, Selection};
use super::looking::{Obstacle, Outlook};
use super::stamp::stamp_of;
use super::store::ChangeStore;
use super::version::{FileContent, FileVersion};
use super::workspace::{Workspace, folder_key, is_folder_key, is_own};

const MAY_BE_MOVED: &str = "It is older than the command that put it here, and may have been moved from a place that \
                            can't be restored. So it stays unless the file is named.";
/// For a folder that has to come back, and whose mode was never seen.
const PRIVATE_MODE: u32 = 0o700;

pub struct Revert {
    pub selection: Selection,
    /// As the host names files and folders.
    pub paths: Option<Vec<String>>,
    pub is_dry_run: bool,
    /// A rewind needs no telling, since the model forgets the changes too.
    pub tells_model: bool,
}

pub struct RevertPlan {
    /// Its steps are in the order in which they have to be taken.
    pub entry: ChangeSet,
    pub obstacles: Vec<(String, Obstacle)>,
    /// What the same revert wrote before a kill cut it short.
    pub done_before: Vec<String>,
}

/// The changes to one path that have not been taken back.
struct StandingChange {
    key: String,
    path: PathBuf,
    /// Never empty.
    runs: Vec<BeforeAndAfter>,
    undoes: Vec<Uuid>,
    /// The request's `paths` take it in.
    is_chosen: bool,
    is_uncertain: bool,
    may_be_moved: bool,
}

impl StandingChange {
    fn original(&self) -> Option<FileVersion> {
        self.runs[0].0
    }
}

struct Planner<'a> {
    store: &'a mut ChangeStore,
    workspace: &'a Workspace,
    is_dry_run: bool,
    allowed_outside: HashSet<String>,
    outlook: Outlook,
    plan: RevertPlan,
}

impl ChangeStore {
    pub(super) fn plan(&mut self, workspace: &Workspace, revert: &Revert) -> RevertPlan {
        let target = match &revert.selection {
            Selection::Session => None,
            Selection::Turns(turns) => turns.iter().min().copied(),
            Selection::Undo(id) => Some(*id),
        };
        // The same request finishes a revert that was cut short, and one id takes both parts back.
        let is_same =
            |entry: &&ChangeSet| matches!(entry.author, Author::Revert { target: named, .. } if named == target);
        let cut = self.journal.entry(self.journal.cut).filter(is_same).and_then(|entry| entry.author.undo_id());
        let undo_id = cut.unwrap_or_else(Uuid::new_v4);
        let plan = RevertPlan {
            entry: ChangeSet::new(Author::Revert { undo_id, target, tells_model: revert.tells_model }),
            obstacles: Vec::new(),
            done_before: self.journal.history(&Selection::Undo(undo_id)).into_keys().map(String::from).collect(),
        };
        let (standing, allowed_outside, is_dry_run) =
            (self.standing(workspace, revert), self.outside(), revert.is_dry_run);
        Planner { store: self, workspace, is_dry_run, allowed_outside, outlook: Outlook::default(), plan }.run(standing)
    }

    fn standing(&self, workspace: &Workspace, Revert { selection, paths, .. }: &Revert) -> Vec<StandingChange> {
        let named: Option<HashSet<_>> =
            paths.as_ref().map(|paths| paths.iter().map(|path| workspace.named_path(path)).collect());
        let (entries, outside) = (Vec::from_iter(self.journal.selected(selection)), self.outside());
        let only_copies = only_copies(&entries, |key| is_own(key) || outside.contains(key));
        let is_only_copy = |version: Option<FileVersion>| version.is_some_and(|it| only_copies.contains(&it.hash));
        let all = self.journal.standing(selection).into_iter().map(|(key, steps)| {
            let path = workspace.path(key);
            let is_named = named.as_ref().is_some_and(|named| named.contains(&path));
            StandingChange {
                key: key.into(),
                runs: journal::runs(&steps),
                undoes: steps.iter().map(|(entry, _)| *entry).collect(),
                is_chosen: named.as_ref().is_none_or(|named| path.ancestors().any(|it| named.contains(it))),
                is_uncertain: !is_named && steps.iter().any(|(_, step)| step.is_uncertain),
                may_be_moved: !is_named
                    && !is_only_copy(steps[0].1.before)
                    && is_only_copy(steps[steps.len() - 1].1.after),
                path,
            }
        });
        all.filter(|standing| !standing.runs.is_empty()).collect()
    }
}

fn folders_above(paths: impl Iterator<Item = PathBuf>) -> HashSet<PathBuf> {
    paths.flat_map(|path| Vec::from_iter(path.ancestors().skip(1).map(PathBuf::from))).collect()
}

impl Planner<'_> {
    /// What goes is planned first, since it may make room for what comes back.
    fn run(mut self, standing: Vec<StandingChange>) -> RevertPlan {
        let (folders, mut files): (Vec<_>, Vec<_>) = standing.iter().partition(|it| is_folder_key(&it.key));
        let (made, earlier): (Vec<_>, Vec<_>) = folders.into_iter().partition(|it| it.original().is_none());
        files.retain(|file| file.is_chosen);
        files.sort_by_key(|file| file.original().is_some());
        let (under_folders, files): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| stamp_of(&file.path).is_ok_and(|stamp| stamp.is_folder()));
        files.iter().for_each(|file| self.plan_file(file));
        let returning = under_folders.iter().chain(&earlier).filter(|it| it.is_chosen && it.original().is_some());
        let needed = folders_above(self.written_paths().into_iter().chain(returning.map(|it| it.path.clone())));
        self.remove_folders(made.into_iter().filter(|folder| !needed.contains(&folder.path)).collect());
        under_folders.iter().for_each(|file| self.plan_file(file));
        self.bring_back_folders(&earlier);
        self.plan.entry.steps.sort_by_key(|step| match (is_folder_key(&step.path), step.before, step.after) {
            (true, Some(_), Some(_)) => 0,
            (_, _, None) => 1,
            (true, ..) => 2,
            (false, ..) => 3,
        });
        self.plan
    }

    fn written_paths(&self) -> Vec<PathBuf> {
        let written = self.plan.entry.steps.iter().filter(|step| step.after.is_some());
        written.map(|step| self.workspace.path(&step.path)).collect()
    }

    fn check_allowed(&self, key: &str) -> Result<(), Gap> {
        if is_own(key) || self.allowed_outside.contains(key) { Ok(()) } else { Err(Gap::Elsewhere) }
    }

    fn take(&mut self, standing: &StandingChange, outcome: Result<Option<BeforeAndAfter>, Obstacle>) {
        match outcome {
            Ok(None) => {}
            Ok(Some((before, after))) => {
                if after.is_none() {
                    self.outlook.remove(&standing.path);
                }
                let (path, undoes) = (standing.key.clone(), standing.undoes.clone());
                self.plan.entry.steps.push(PathChange { path, before, after, undoes, ..Default::default() });
            }
            Err(obstacle) => self.plan.obstacles.push((standing.key.clone(), obstacle)),
        }
    }

    fn plan_file(&mut self, file: &StandingChange) {
        let outcome = self.next_version(file);
        self.take(file, outcome);
    }

    fn next_version(&mut self, file: &StandingChange) -> Result<Option<BeforeAndAfter>, Obstacle> {
        self.check_allowed(&file.key)?;
        let now = self.outlook.file(&file.path)?;
        let next = self.store.without(now.clone(), &file.runs)?.ok_or(Obstacle::ChangedSince)?;
        if next == now {
            return Ok(None);
        }
        if file.may_be_moved {
            return Err(Obstacle::Blocked(MAY_BE_MOVED.into()));
        }
        if file.is_uncertain {
            return Err(Obstacle::Uncertain);
        }
        let mut version = |content: Option<FileContent>| match self.is_dry_run {
            true => content.map(|content| content.version()).transpose(),
            false => self.store.keep(&file.key, content.as_ref(), false),
        };
        Ok(Some((version(now)?, version(next)?)))
    }

    /// A folder that the changes made goes once it is empty. If the revert takes the last file out, it goes in any case.
    fn remove_folders(&mut self, made: Vec<&StandingChange>) {
        let keys = self.plan.entry.steps.iter().map(|step| &step.path).chain(&self.plan.done_before);
        let emptied = folders_above(keys.map(|key| self.workspace.path(key)));
        for folder in made.into_iter().rev().filter(|it| it.is_chosen || emptied.contains(&it.path)) {
            let Ok(now @ Some(_)) = self
                .check_allowed(&folder.key)
                .map_err(Obstacle::from)
                .and_then(|()| self.outlook.folder(&folder.path))
            else {
                continue;
            };
            let Ok(mut entries) = folder.path.read_dir() else { continue };
            if entries.all(|entry| entry.is_ok_and(|entry| self.outlook.is_removed(&entry.path()))) {
                let stays = folder.is_uncertain && !emptied.contains(&folder.path);
                self.take(folder, if stays { Err(Obstacle::Uncertain) } else { Ok(Some((now, None))) });
            }
        }
    }

    /// `earlier` are the folders that were there before the changes.
    fn bring_back_folders(&mut self, earlier: &[&StandingChange]) {
        let chosen: Vec<_> = earlier.iter().filter(|folder| folder.is_chosen).collect();
        let is_wanted = |it: &&&&StandingChange| !it.is_uncertain && matches!(self.next_mode(it), Ok(Some((None, _))));
        let wanted: Vec<_> = chosen.iter().filter(is_wanted).map(|folder| folder.path.clone()).collect();
        let mut missing = folders_above(self.written_paths().into_iter().chain(wanted.iter().cloned()));
        missing.retain(|path| matches!(self.outlook.folder(path), Ok(None)));
        missing.extend(wanted);
        // The conflict of a file says enough about its folder.
        let in_conflict = folders_above(self.plan.obstacles.iter().map(|(key, _)| self.workspace.path(key)));
        for folder in chosen.into_iter().filter(|folder| !missing.contains(&folder.path)) {
            match self.next_mode(folder) {
                Ok(Some((None, _))) | Err(_) if in_conflict.contains(&folder.path) => {}
                Ok(Some(_)) if folder.is_uncertain => self.take(folder, Err(Obstacle::Uncertain)),
                outcome => self.take(folder, outcome),
            }
        }
        self.make_folders(Vec::from_iter(missing), earlier);
    }

    fn next_mode(&self, folder: &StandingChange) -> Result<Option<BeforeAndAfter>, Obstacle> {
        self.check_allowed(&folder.key)?;
        let [original, last] = [folder.original(), folder.runs[folder.runs.len() - 1].1]
            .map(|it| it.map(|it| FileVersion::folder(it.mode)));
        match self.outlook.folder(&folder.path)? {
            now if now == original => Ok(None),
            now if now == last => Ok(Some((now, original))),
            // Someone else has removed it since, or has made it anew.
            now if now.is_none() || last.is_none() => Ok(None),
            _ => Err(Obstacle::ChangedSince),
        }
    }

    fn make_folders(&mut self, mut missing: Vec<PathBuf>, earlier: &[&StandingChange]) {
        let steps = self.store.journal.entries.iter().flat_map(|entry| &entry.steps);
        let of_folders = steps.filter(|step| is_folder_key(&step.path));
        let last_seen: HashMap<_, _> = of_folders.map(|step| (&step.path, step.after.or(step.before))).collect();
        let earlier: HashMap<&Path, _> = earlier.iter().map(|folder| (&*folder.path, folder)).collect();
        missing.sort();
        for path in missing {
            let (key, standing) = (folder_key(&self.workspace.lossy_key(&path)), earlier.get(&*path));
            let known = standing.and_then(|it| it.original()).or_else(|| *last_seen.get(&key)?);
            let after = Some(FileVersion::folder(known.map_or(PRIVATE_MODE, |version| version.mode)));
            let undoes = standing.map(|it| it.undoes.clone()).unwrap_or_default();
            self.plan.entry.steps.push(PathChange { path: key, before: None, after, undoes, ..Default::default() });
        }
    }
}
