//! What the file tools did in turns that ran with no tracker, from their results and the CLI's own saved copies.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use uuid::Uuid;

use super::lines::LineReader;
use super::messages;
use super::record::{Record, RecordKind};
use crate::changes::{Reach, Untracked, UntrackedEdit};
use crate::claude::tools::{patch, writes};
use crate::json::{self, Fields};
use crate::store::paths::is_one_part;
use crate::wire::stored::{HistoryBody, PromptOrigin};

/// Those of the `wanted` turns that the transcript has, oldest first.
pub fn read(transcript: &Path, file_history: &Path, wanted: &HashSet<Uuid>) -> io::Result<Vec<Untracked>> {
    let mut reader =
        EditReader { file_history, wanted, saved: HashMap::new(), home: None, turns: Vec::new(), is_in_turn: false };
    // The CLI may write what it saved for a turn before or after the turn's own lines.
    each_line(transcript, |line| reader.note_saved(line))?;
    each_line(transcript, |line| reader.note_work(line))?;
    // A subagent's results are not in this transcript, so only the saved copies tell of its edits.
    let mut known: HashSet<_> = reader.turns.iter().flat_map(|turn| &turn.edits).map(|it| it.path.clone()).collect();
    for turn in &mut reader.turns {
        let may_have_edited = |saved: &SavedCopy| saved.is_for_edit || !turn.unknown.is_empty();
        let all = reader.saved.iter().filter(|((id, _), saved)| *id == turn.turn && may_have_edited(saved));
        for ((_, path), saved) in all.filter(|((_, path), _)| is_plain(path) || path.is_absolute()) {
            let before = saved.name.as_ref().map(|name| fs::read(file_history.join(name))).transpose();
            if let Ok(before) = before
                && known.insert(path.clone())
            {
                turn.saved.push((path.clone(), before));
            }
        }
    }
    Ok(reader.turns)
}

fn each_line(transcript: &Path, mut read: impl FnMut(&mut [u8])) -> io::Result<()> {
    let (mut lines, mut start) = (LineReader::open(transcript)?, 0);
    while let Some(span) = lines.at(start)? {
        read(lines.read(&span)?);
        start = span.end + 1;
    }
    Ok(())
}

struct EditReader<'a> {
    file_history: &'a Path,
    wanted: &'a HashSet<Uuid>,
    /// Each file as it was when a turn began.
    saved: HashMap<(Uuid, PathBuf), SavedCopy>,
    /// The folder in which the session began.
    home: Option<PathBuf>,
    turns: Vec<Untracked>,
    is_in_turn: bool,
}

struct SavedCopy {
    name: Option<String>,
    is_for_edit: bool,
}

fn is_plain(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")))
}

fn fields(line: &[u8]) -> Fields<'_> {
    std::str::from_utf8(line).ok().and_then(|line| Fields::parse(line).ok()).unwrap_or_default()
}

impl EditReader<'_> {
    fn note_saved(&mut self, line: &[u8]) {
        let record = fields(line);
        let mut note = |turn: Option<Uuid>, path: &str, backup: Fields| {
            if let Some(turn) = turn.filter(|turn| self.wanted.contains(turn)) {
                let name = backup.get::<String>("backupFileName").filter(|name| is_one_part(name));
                // A file is saved for the first time as it is edited, and again at the start of later turns.
                let is_for_edit = backup.get("version") == Some(1);
                self.saved.insert((turn, path.into()), SavedCopy { name, is_for_edit });
            }
        };
        if record.is("type", "file-history-delta") {
            note(record.get("snapshotMessageId"), &record.string("trackingPath"), record.object("backup"));
        } else if record.is("type", "file-history-snapshot") {
            let snapshot = record.object("snapshot");
            for (path, backup) in snapshot.object("trackedFileBackups").iter() {
                note(snapshot.get("messageId"), path, Fields::of(backup));
            }
        }
    }

    fn note_work(&mut self, line: &mut [u8]) {
        if let Some(record) = Record::parse(line).filter(|record| record.kind == RecordKind::User)
            && let Some(HistoryBody::User { origin: PromptOrigin::Host, .. }) =
                messages::single(&record).map(|it| it.body)
        {
            let turn = record.uuid.and_then(|id| id.parse().ok()).filter(|id| self.wanted.contains(id));
            self.is_in_turn = turn.is_some();
            self.turns.extend(turn.map(|turn| Untracked { turn, ..Untracked::default() }));
        }
        let record = fields(line);
        self.home = self.home.take().or_else(|| record.get("cwd"));
        if !self.is_in_turn {
            return;
        }
        let may_write_unseen = record.object("message").objects("content").iter().any(|block| {
            let (name, input) = (block.string("name"), block.raw_object("input"));
            crate::claude::tools::builtin_tools::launches_subagent(&name)
                || matches!(
                    input.and_then(|input| writes::reach(&name, input, Path::new(""))),
                    Some(Reach::Anywhere { .. })
                )
        });
        let details = record.object("toolUseResult");
        let named = details.get::<PathBuf>("notebook_path");
        let named = named.or_else(|| details.get("filePath").filter(|_| details.has("structuredPatch")));
        let path = named.map(|named| record.get::<PathBuf>("cwd").unwrap_or_default().join(named));
        let edit = path.map(|path| self.edit(path, details));
        let Some(turn) = self.turns.last_mut() else { return };
        // A resume adds lines to an old turn, so only a tool's own result tells when it was last at work.
        let written = record.string("timestamp").parse::<jiff::Timestamp>().ok();
        let written = written.filter(|_| record.raw_object("toolUseResult").is_some());
        turn.ended_at = written.map_or(turn.ended_at, |time| time.as_nanosecond() as i64);
        turn.unknown.extend(may_write_unseen.then(|| ".".into()));
        match edit {
            Some(Ok(edit)) => turn.edits.push(edit),
            Some(Err(path)) => turn.unknown.push(path),
            None => {}
        }
    }

    /// The error is the path of an edit that can't be rebuilt.
    fn edit(&self, path: PathBuf, details: Fields) -> Result<UntrackedEdit, PathBuf> {
        let path = self.home.as_ref().and_then(|home| path.strip_prefix(home).ok()).map_or(path.clone(), PathBuf::from);
        let Some(turn) = self.turns.last() else { return Err(path) };
        let saved = self.saved.get(&(turn.turn, path.clone()));
        // The transcript may be a stranger's. An import keeps no saved file that lies outside the folder.
        if !(is_plain(&path) || path.is_absolute() && saved.is_some()) {
            return Err(path);
        }
        if details.is("type", "create") {
            return Ok(UntrackedEdit { path, before: None, after: details.string("content").into() });
        }
        let earlier = turn.edits.iter().rfind(|edit| edit.path == path).map(|edit| edit.after.clone());
        let exact = earlier.or_else(|| fs::read(self.file_history.join(saved?.name.as_ref()?)).ok());
        let (before, after) = versions(details, exact.and_then(|bytes| String::from_utf8(bytes).ok())).ok_or(&path)?;
        Ok(UntrackedEdit { path, before: Some(before.into()), after: after.into() })
    }
}

/// A result has the old text with LF line ends, or not at all. `exact` is what the file is thought to have held.
fn versions(details: Fields, exact: Option<String>) -> Option<(String, String)> {
    let plain = |text: &str| text.replace("\r\n", "\n");
    let told = details.get::<String>("originalFile").or_else(|| details.get("original_file"));
    let before = exact.filter(|exact| told.as_ref().is_none_or(|told| plain(told) == plain(exact))).or(told)?;
    if let Some(whole) = details.get("content").or_else(|| details.get("updated_file")) {
        return Some((before, whole));
    }
    let old = json::raw(&plain(&before));
    let mut details = details;
    details.set("originalFile", &old);
    let (_, after) = patch::versions(&details)?;
    let after = if before.contains("\r\n") { plain(&after).replace('\n', "\r\n") } else { after };
    Some((before, after))
}
