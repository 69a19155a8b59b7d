//! Takes changes back. All that will be overwritten is in the store, and on the disk, before the first file is touched.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::io;
use std::path::Path;

use uuid::Uuid;

use super::journal::{JournalLine, PathChange};
use super::looking::{Obstacle, Outlook};
use super::plan::{Revert, RevertPlan};
use super::report::shown_gaps;
use super::store::ChangeStore;
use super::workspace::{Workspace, is_folder_key};
use super::writers::LiveWriter;
use super::writing::{draft_path, make_folder, remove_file, replace, set_folder_mode, write_draft};
use crate::wire::changes::{Conflict, ConflictReason, Reverted};

/// What the owner needs in order to write in a folder.
const OWNER_RIGHTS: u32 = 0o700;

impl ChangeStore {
    /// Also gives the steps that it took.
    pub fn revert(
        &mut self,
        workspace: &Workspace,
        revert: &Revert,
        live: &[Uuid],
    ) -> io::Result<(Reverted, Vec<PathChange>)> {
        let mut plan = self.plan(workspace, revert);
        let has_work = !plan.entry.steps.is_empty() || !plan.done_before.is_empty();
        let is_real = has_work && !revert.is_dry_run;
        if is_real {
            let paths = plan.entry.steps.iter().map(|step| workspace.path(&step.path)).collect();
            let _writer = LiveWriter::start(self, paths, true)?;
            self.begin(&plan)?;
            self.write_files(workspace, &mut plan, usize::MAX);
            self.finish(&mut plan)?;
        }
        let RevertPlan { entry, obstacles, done_before, .. } = plan;
        let (mut conflicts, mut gaps) = (Vec::new(), self.gaps(&revert.selection, live));
        for (key, obstacle) in obstacles {
            let (reason, message) = match obstacle {
                Obstacle::Uncertain => (
                    ConflictReason::Uncertain,
                    "Someone else may have made this change while a call ran, so it stays unless it is named.".into(),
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
        let restored = restored_paths(workspace, &entry.steps, &done_before);
        let undo_id = entry.author.undo_id().filter(|_| is_real && !restored.is_empty());
        let not_covered = shown_gaps(workspace, gaps, revert.paths.as_deref());
        Ok((Reverted { restored, conflicts, not_covered, undo_id }, if is_real { entry.steps } else { Vec::new() }))
    }

    pub(super) fn begin(&mut self, plan: &RevertPlan) -> io::Result<()> {
        self.pack.sync()?;
        if self.local_pack.size() > 0 {
            self.local_pack.sync()?;
        }
        self.add(plan.entry.clone())?;
        self.journal.sync()
    }

    /// Takes the first `count` steps of the plan.
    pub(super) fn write_files(&self, workspace: &Workspace, plan: &mut RevertPlan, count: usize) {
        let mut closed_folders = Vec::new();
        for step in plan.entry.steps.iter().take(count) {
            let (path, is_folder) = (workspace.path(&step.path), is_folder_key(&step.path));
            let outcome = match is_folder {
                true => write_folder(&path, step),
                false => self.write_file(&path, &draft_path(&path, plan.entry.id), step),
            };
            match (outcome, step.after) {
                (Err(obstacle), _) => plan.obstacles.push((step.path.clone(), obstacle)),
                (_, Some(after)) if is_folder && !after.mode & OWNER_RIGHTS != 0 => closed_folders.push((path, after)),
                _ => {}
            }
        }
        // A read-only folder gets its mode once its files are in it. Its mode has just been set, so this can be too.
        closed_folders.iter().rev().for_each(|(path, version)| _ = set_folder_mode(path, version.mode));
    }

    fn write_file(&self, path: &Path, draft: &Path, step: &PathChange) -> Result<(), Obstacle> {
        let check = || {
            let now = Outlook::default().file(path)?.map(|content| content.version()).transpose()?;
            if now == step.before { Ok(()) } else { Err(Obstacle::ChangedSince) }
        };
        check()?;
        let Some(content) = self.content(step.after)? else { return Ok(remove_file(path)?) };
        // Someone may write while the draft is made, so the last look comes after that.
        let written = write_draft(draft, &content).map_err(Obstacle::from).and_then(|()| check());
        written.and_then(|()| Ok(replace(path, draft)?)).inspect_err(|_| _ = remove_file(draft))
    }

    fn finish(&mut self, plan: &mut RevertPlan) -> io::Result<()> {
        let stuck: HashSet<_> = plan.obstacles.iter().map(|(key, _)| key).collect();
        let left = plan.entry.steps.extract_if(.., |step| stuck.contains(&step.path)).map(|step| step.path).collect();
        self.journal.add(JournalLine::Reverted { entry: plan.entry.id, left, doubt: Vec::new(), was_cut: false })
    }
}

fn write_folder(path: &Path, step: &PathChange) -> Result<(), Obstacle> {
    if Outlook::default().folder(path)? != step.before {
        return Err(Obstacle::ChangedSince);
    }
    let Some(after) = step.after else { return Ok(fs::remove_dir(path)?) };
    if step.before.is_none() {
        make_folder(path)?;
    }
    Ok(set_folder_mode(path, after.mode | OWNER_RIGHTS)?)
}

/// A folder that only came or went with what is in it is left out.
fn restored_paths(workspace: &Workspace, steps: &[PathChange], done_before: &[String]) -> Vec<String> {
    let keys: BTreeSet<&str> = steps.iter().map(|step| &step.path).chain(done_before).map(String::as_str).collect();
    let modified: HashSet<_> =
        steps.iter().filter(|it| it.before.and(it.after).is_some()).map(|it| &*it.path).collect();
    let next_keys = keys.iter().skip(1).chain([&""]);
    let listed = keys
        .iter()
        .zip(next_keys)
        .filter(|(key, next)| !is_folder_key(key) || !next.starts_with(**key) || modified.contains(**key));
    Vec::from_iter(BTreeSet::from_iter(listed.map(|(key, _)| workspace.shown(key))))
}
