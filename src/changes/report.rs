//! Tells the host what the agent changed.

use std::collections::{BTreeSet, HashMap};

use uuid::Uuid;

use super::diff::{self, Diff};
use super::gap::Gap;
use super::journal::{self, Author, BeforeAndAfter, PathChange, Selection};
use super::store::ChangeStore;
use super::version::{FileContent, FileVersion};
use super::workspace::{Workspace, is_folder_key, is_own};
use crate::wire::changes::{ChangeKind, ChangedFiles, FileChange, NotCovered, ReadChanges};

const MAX_SUMMARY_FILES: usize = 1000;
const PAGE_FILES: usize = 200;
const MAX_PAGE_FILES: usize = 10_000;
const MAX_PAGE_BYTES: usize = 8 << 20;
const MAX_PATCH_BYTES: usize = 1 << 20;
const MAX_NOT_COVERED: usize = 1000;

impl ChangeStore {
    /// The first files that the turn changed, with no patches.
    pub fn summary(&mut self, workspace: &Workspace, turn: Uuid) -> Vec<FileChange> {
        let (mut earlier, mut files) = (std::mem::take(&mut self.counted), Vec::new());
        let mut counted = HashMap::new();
        for (key, steps) in self.journal.history(&Selection::Turns([turn].into())) {
            let runs = journal::runs(&steps);
            let known = earlier.remove(key).filter(|(known, _)| *known == runs);
            let change =
                known.map_or_else(|| self.change(workspace, key, &steps, false).ok().flatten(), |known| known.1);
            files.extend(change.clone().map(|change| with_doubts(change, &steps)));
            counted.insert(key.to_owned(), (runs, change));
            if files.len() == MAX_SUMMARY_FILES {
                break;
            }
        }
        self.counted = counted;
        files
    }

    /// A turn's changes are told as it made them. Those of the whole session lack what has been taken back. `live` has
    /// the calls that still run.
    pub fn read(&self, workspace: &Workspace, params: &ReadChanges, live: &[Uuid]) -> ChangedFiles {
        let selection = params.turn_id.map_or(Selection::Session, |turn| Selection::Turns([turn].into()));
        let history = match selection {
            Selection::Session => self.journal.standing(&selection),
            _ => self.journal.history(&selection),
        };
        let limit = params.limit.map_or(PAGE_FILES, |limit| MAX_PAGE_FILES.min(limit.get() as usize));
        let (mut page, mut bytes, mut gaps) = (ChangedFiles::default(), 0, self.gaps(&selection, live));
        let outside = self.outside();
        let is_wanted = |key: &str| {
            params.cursor.as_deref().is_none_or(|first| key >= first)
                && params.path.as_deref().is_none_or(|named| workspace.is_within(key, named))
        };
        for (key, steps) in history.into_iter().filter(|(key, _)| is_wanted(key)) {
            match self.change(workspace, key, &steps, true) {
                Ok(None) => {}
                Ok(Some(_)) if page.files.len() >= limit || bytes >= MAX_PAGE_BYTES => {
                    page.next_cursor = Some(key.into());
                    break;
                }
                Ok(Some(change)) => {
                    bytes += change.patch.as_ref().map_or(0, String::len);
                    page.files.push(change);
                }
                Err(_) if !is_own(key) && !outside.contains(key) => gaps.push(Gap::Elsewhere.at(key)),
                Err(gap) => gaps.push(gap.at(key)),
            }
        }
        page.not_covered = shown_gaps(workspace, gaps, params.path.as_ref().map(std::slice::from_ref));
        page.last_undo_id = self.journal.entries.iter().rev().find_map(|entry| entry.author.undo_id());
        page
    }

    pub(super) fn gaps(&self, selection: &Selection, live: &[Uuid]) -> Vec<NotCovered> {
        let journal = &self.journal;
        let open = journal.open_calls.iter().filter(|(call, _)| !live.contains(call)).map(|(_, open)| open);
        let unseen = open.filter(|(turn, _)| selection.has(Author::Agent { turn: *turn }));
        let noted = journal.selected(selection).flat_map(|entry| entry.gaps.iter().cloned());
        let damage = journal.is_damaged.then(|| Gap::Damaged.at("."));
        noted.chain(unseen.map(|(_, path)| Gap::EndUnseen.at(path))).chain(damage).collect()
    }

    /// `None` for a folder, and if the steps come to nothing.
    fn change(
        &self,
        workspace: &Workspace,
        key: &str,
        steps: &[(Uuid, &PathChange)],
        with_patch: bool,
    ) -> Result<Option<FileChange>, Gap> {
        let runs = journal::runs(steps);
        let ends = runs.first().zip(runs.last()).filter(|_| !is_folder_key(key));
        let Some((&(first, _), &(_, last))) = ends else { return Ok(None) };
        let mut change = FileChange {
            path: workspace.shown(key),
            kind: kind_of(first, last),
            added: 0,
            removed: 0,
            binary: None,
            uncertain: None,
            inferred: None,
            patch: None,
        };
        let mut patch = Vec::new();
        let mut add = |change: &mut FileChange, before: Option<FileContent>, after: Option<FileContent>| {
            let [old, new] = [&before, &after].map(|content| content.as_ref().map_or(&[][..], |it| &it.bytes));
            if diff::is_binary(old) || diff::is_binary(new) {
                change.binary = Some(true);
                return;
            }
            let diff = Diff::new(old, new);
            let (added, removed) = diff.counts();
            (change.added, change.removed) = (change.added + added, change.removed + removed);
            if with_patch && patch.len() <= MAX_PATCH_BYTES {
                let (old, new) = (name("a/", &change.path, &before), name("b/", &change.path, &after));
                patch.extend(format!("--- {old}\n+++ {new}\n").into_bytes().into_iter().chain(diff.hunks()));
            }
        };
        // Others may have written between two calls. The file without the agent's steps has their work on both sides.
        let after = self.content(last)?;
        match self.without(after.clone(), &runs)? {
            Some(before) if before == after => return Ok(None),
            Some(before) => add(&mut change, before, after),
            None => {
                for (before, after) in runs {
                    add(&mut change, self.content(before)?, self.content(after)?);
                }
            }
        }
        if change.binary.is_some() {
            (change.added, change.removed) = (0, 0);
        } else if with_patch && patch.len() <= MAX_PATCH_BYTES {
            change.patch = String::from_utf8(patch).ok();
        }
        Ok(Some(with_doubts(change, steps)))
    }

    /// The file with these runs taken back, or `None` if that clashes with what others wrote.
    pub(super) fn without(
        &self,
        mut file: Option<FileContent>,
        runs: &[BeforeAndAfter],
    ) -> Result<Option<Option<FileContent>>, Gap> {
        for (before, after) in runs.iter().rev() {
            let Ok(earlier) = diff::take_back(file, self.content(*before)?, self.content(*after)?) else {
                return Ok(None);
            };
            file = earlier;
        }
        Ok(Some(file))
    }
}

fn with_doubts(change: FileChange, steps: &[(Uuid, &PathChange)]) -> FileChange {
    let is_uncertain = steps.iter().any(|(_, step)| step.is_uncertain);
    let is_inferred = !is_uncertain && steps.iter().any(|(_, step)| step.is_inferred);
    FileChange { uncertain: is_uncertain.then_some(true), inferred: is_inferred.then_some(true), ..change }
}

fn kind_of(before: Option<FileVersion>, after: Option<FileVersion>) -> ChangeKind {
    match (before, after) {
        (_, None) => ChangeKind::Deleted,
        (None, _) => ChangeKind::Added,
        _ => ChangeKind::Modified,
    }
}

/// One side's name in a patch, as git writes it.
fn name(prefix: &str, path: &str, content: &Option<FileContent>) -> String {
    let name = if std::path::Path::new(path).is_absolute() { path.to_owned() } else { format!("{prefix}{path}") };
    match content {
        None => "/dev/null".into(),
        Some(_) if name.contains(['\n', '\r', '\t', '"']) => serde_json::Value::from(name).to_string(),
        Some(_) => name,
    }
}

/// Each once, by the host's paths, and only those in or above the `named` ones. Too many are told as the whole folder.
pub fn shown_gaps(workspace: &Workspace, gaps: Vec<NotCovered>, named: Option<&[String]>) -> Vec<NotCovered> {
    let touches = |gap: &NotCovered, named: &String| {
        workspace.is_within(&gap.path, named) || workspace.named_path(named).starts_with(workspace.path(&gap.path))
    };
    let wanted = gaps.into_iter().filter(|gap| named.is_none_or(|all| all.iter().any(|named| touches(gap, named))));
    bounded(wanted.map(|gap| NotCovered { path: workspace.shown(&gap.path), ..gap }))
}

pub fn bounded(gaps: impl Iterator<Item = NotCovered>) -> Vec<NotCovered> {
    let all = BTreeSet::from_iter(gaps).into_iter().enumerate();
    let named = all.map(|(at, gap)| if at < MAX_NOT_COVERED { gap } else { NotCovered { path: ".".into(), ..gap } });
    BTreeSet::from_iter(named).into_iter().collect()
}
