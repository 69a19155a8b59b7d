//! Who changed which file from what to what, as JSON lines that are only ever added.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::gap::Gap;
use super::version::FileVersion;
use crate::disk::private_file;
use crate::wire::changes::NotCovered;

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum JournalLine {
    /// A call may write to this file or folder from now on.
    Began {
        call: Uuid,
        turn: Option<Uuid>,
        path: String,
    },
    Ended {
        call: Uuid,
    },
    /// That of a revert comes before its first write.
    Changed(ChangeSet),
    /// The revert is over. It did not write the files `left`, and may not have written those in `doubt`.
    Reverted {
        entry: Uuid,
        left: Vec<String>,
        doubt: Vec<String>,
        was_cut: bool,
    },
    /// The model knows of all reverts so far.
    Told,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct ChangeSet {
    pub id: Uuid,
    pub author: Author,
    pub steps: Vec<PathChange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<NotCovered>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Agent {
        turn: Option<Uuid>,
    },
    /// `target` is the turn or the revert that was named.
    Revert {
        undo_id: Uuid,
        target: Option<Uuid>,
        tells_model: bool,
    },
}

/// `None` is no file. A pack has both versions, unless `path` is a folder's.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct PathChange {
    pub path: String,
    pub before: Option<FileVersion>,
    pub after: Option<FileVersion>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_uncertain: bool,
    /// Only its time makes it the agent's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_inferred: bool,
    /// The file is older than the command, and came from where nothing is followed. This may be its only copy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_moved_in: bool,
    /// The entries whose steps on this path it takes back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<Uuid>,
}

/// Whose changes are meant.
#[derive(Clone)]
pub enum Selection {
    Session,
    Turns(HashSet<Uuid>),
    Undo(Uuid),
}

impl Author {
    pub fn undo_id(self) -> Option<Uuid> {
        match self {
            Self::Agent { .. } => None,
            Self::Revert { undo_id, .. } => Some(undo_id),
        }
    }
}

impl Selection {
    pub fn has(&self, author: Author) -> bool {
        match (self, author) {
            (Self::Session, Author::Agent { .. }) => true,
            (Self::Turns(turns), Author::Agent { turn }) => turn.is_some_and(|turn| turns.contains(&turn)),
            (Self::Undo(id), author) => author.undo_id() == Some(*id),
            _ => false,
        }
    }
}

impl ChangeSet {
    pub fn new(author: Author) -> Self {
        Self { id: Uuid::new_v4(), author, steps: Vec::new(), gaps: Vec::new() }
    }
}

/// A file before and after some steps.
pub type BeforeAndAfter = (Option<FileVersion>, Option<FileVersion>);

/// The steps on each path, oldest first, each with its entry's id.
pub type History<'a> = BTreeMap<&'a str, Vec<(Uuid, &'a PathChange)>>;

#[derive(Default)]
pub struct ChangeJournal {
    path: PathBuf,
    read_to: u64,
    /// A kill left a part of a line, which is no damage.
    is_torn: bool,
    pub is_damaged: bool,
    pub entries: Vec<ChangeSet>,
    /// The calls that have begun and not ended.
    pub open_calls: HashMap<Uuid, (Option<Uuid>, String)>,
    /// The entry of a revert that is not over.
    pub reverting: Option<Uuid>,
    /// The entry of the last revert, if a kill cut it short.
    pub cut: Option<Uuid>,
    /// The entries of the reverts that the model has not heard of.
    pub untold: HashSet<Uuid>,
}

impl ChangeJournal {
    pub fn new(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    /// Reads what has been added since the last call.
    pub fn catch_up(&mut self) -> io::Result<()> {
        if self.path.metadata().map_or(0, |metadata| metadata.len()) <= self.read_to {
            return Ok(());
        }
        let (mut file, mut line) = (BufReader::new(File::open(&self.path)?), Vec::new());
        file.seek(SeekFrom::Start(self.read_to))?;
        while file.read_until(b'\n', &mut line)? > 0 {
            self.is_torn = !line.ends_with(b"\n");
            if !self.is_torn {
                self.read_to += line.len() as u64;
                match serde_json::from_slice(&line) {
                    Ok(line) => self.apply(line),
                    Err(_) => self.is_damaged = true,
                }
            }
            line.clear();
        }
        Ok(())
    }

    /// Call it with the store locked, and caught up.
    pub fn add(&mut self, line: JournalLine) -> io::Result<()> {
        let mut text = serde_json::to_vec(&line)?;
        text.push(b'\n');
        let mut file = private_file().write(true).open(&self.path)?;
        if std::mem::replace(&mut self.is_torn, true) {
            file.set_len(self.read_to)?;
        }
        file.seek(SeekFrom::End(0))?;
        file.write_all(&text)?;
        (self.read_to, self.is_torn) = (self.read_to + text.len() as u64, false);
        self.apply(line);
        Ok(())
    }

    pub fn sync(&self) -> io::Result<()> {
        private_file().write(true).open(&self.path)?.sync_data()
    }

    /// Notes, for as long as this process lives, that a capture of the turn is missing.
    pub fn note_failure(&mut self, turn: Option<Uuid>) {
        self.entries.push(ChangeSet { gaps: vec![Gap::NotWritten.at(".")], ..ChangeSet::new(Author::Agent { turn }) });
    }

    fn apply(&mut self, line: JournalLine) {
        match line {
            JournalLine::Began { call, turn, path } => _ = self.open_calls.insert(call, (turn, path)),
            JournalLine::Ended { call } => _ = self.open_calls.remove(&call),
            JournalLine::Changed(entry) => {
                if let Author::Revert { tells_model, .. } = entry.author {
                    (self.reverting, self.cut) = (Some(entry.id), None);
                    self.untold.extend(tells_model.then_some(entry.id));
                }
                self.entries.push(entry);
            }
            JournalLine::Reverted { entry, left, doubt, was_cut } => {
                (self.reverting, self.cut) = (None, was_cut.then_some(entry));
                let [left, doubt] = [left, doubt].map(HashSet::<String>::from_iter);
                if let Some(entry) = self.entries.iter_mut().rfind(|it| it.id == entry) {
                    entry.steps.retain(|step| !left.contains(&step.path));
                    entry.steps.iter_mut().filter(|it| doubt.contains(&it.path)).for_each(|step| step.undoes.clear());
                }
            }
            JournalLine::Told => self.untold.clear(),
        }
    }

    pub fn entry(&self, id: Option<Uuid>) -> Option<&ChangeSet> {
        id.and_then(|id| self.entries.iter().rfind(|entry| entry.id == id))
    }

    pub fn selected<'a>(&'a self, selection: &Selection) -> impl Iterator<Item = &'a ChangeSet> {
        self.entries.iter().filter(|entry| selection.has(entry.author))
    }

    /// All selected steps, whether they have been taken back or not.
    pub fn history(&self, selection: &Selection) -> History<'_> {
        let mut history = History::new();
        for entry in self.selected(selection) {
            entry.steps.iter().for_each(|step| history.entry(&step.path).or_default().push((entry.id, step)));
        }
        history
    }

    /// The selected steps that no revert has taken back. A revert that was itself taken back does not count.
    pub fn standing(&self, selection: &Selection) -> History<'_> {
        let (mut history, mut undone) = (History::new(), HashSet::new());
        for entry in self.entries.iter().rev() {
            for step in &entry.steps {
                if !undone.contains(&(entry.id, &step.path)) {
                    undone.extend(step.undoes.iter().map(|id| (*id, &step.path)));
                    if selection.has(entry.author) {
                        history.entry(&step.path).or_default().push((entry.id, step));
                    }
                }
            }
        }
        history.values_mut().for_each(|steps| steps.reverse());
        history
    }
}

/// Joins the steps between which nobody else wrote, and drops what comes to nothing.
pub fn runs(steps: &[(Uuid, &PathChange)]) -> Vec<BeforeAndAfter> {
    let mut runs: Vec<(_, _)> = Vec::new();
    for (_, step) in steps {
        match runs.last_mut() {
            Some((_, after)) if *after == step.before => *after = step.after,
            _ => runs.push((step.before, step.after)),
        }
    }
    runs.retain(|(before, after)| before != after);
    runs
}
