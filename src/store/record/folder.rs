//! A session's folder among the sidecar's own files: its record, and the prompts that the CLI has yet to store.
//!
//! An append-only file can't forget. So a prompt waits in a file of its own, and the record is no second copy of the
//! conversation.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::contents::{Depth, SessionRecord};
use super::entry::{Accepted, RecordEntry, VERSION};
use super::index::{self, Index, IndexMark};
use super::layouts::{LAYOUTS_FILE, LayoutLine};
use super::marks::{self, MARKS_FILE};
use super::memory::Restrictions;
use crate::disk::{self, if_present};
use crate::json::Raw;
use crate::store::id::SessionId;
use crate::timeline::mark::MarkLine;

pub const RECORD_FILE: &str = "record.jsonl";
/// Holds the time of the last change of restrictions. A record that has lost its end can't show that by itself.
const RESTRICTED_AT_FILE: &str = "restricted-at";

/// Something to write down about a session.
pub enum Note {
    Entry(RecordEntry),
    Restrictions(Box<Restrictions>),
    /// `is_first` if the session has no stored conversation yet.
    Prompt {
        accepted: Accepted,
        content: Raw,
        is_first: bool,
    },
    /// The transcript has the prompt of this turn.
    PromptStored(Uuid),
    Marks(MarkLine),
    Layout(LayoutLine),
}

#[derive(Clone)]
pub struct RecordFolder {
    own_dir: PathBuf,
    id: SessionId,
    pub path: PathBuf,
}

impl RecordFolder {
    pub fn new(own_dir: PathBuf, id: SessionId) -> Self {
        Self { path: own_dir.join("sessions").join(id.to_string()), own_dir, id }
    }

    /// The same session's folder while an import builds it somewhere else.
    pub fn staged_at(self, path: PathBuf) -> Self {
        Self { path, ..self }
    }

    pub fn file(&self) -> PathBuf {
        self.path.join(RECORD_FILE)
    }

    pub fn layouts_file(&self) -> PathBuf {
        self.path.join(LAYOUTS_FILE)
    }

    pub fn marks_file(&self) -> PathBuf {
        self.path.join(MARKS_FILE)
    }

    /// A record that is there and can't be read counts as damaged, so that it costs no conversation.
    pub fn read(&self, depth: Depth) -> SessionRecord {
        let read = File::open(self.file()).and_then(|file| SessionRecord::read(self.id, BufReader::new(file), depth));
        let mut record = read.unwrap_or_else(|_| {
            let mut record = SessionRecord::absent(self.id);
            (record.exists, record.may_lack_restrictions) = (self.path.exists(), self.path.exists());
            record
        });
        record.may_lack_restrictions |= depth == Depth::Whole && record.restricted_at < self.last_restricted_at();
        record
    }

    fn last_restricted_at(&self) -> i64 {
        let text = fs::read_to_string(self.path.join(RESTRICTED_AT_FILE));
        text.ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0)
    }

    /// `waiting` are the entries before these, which are not written yet.
    fn restrict(&self, cwd: &Path, mut waiting: Vec<RecordEntry>, value: Box<Restrictions>) -> io::Result<()> {
        let before = self.read(Depth::Whole);
        let earliest = before.restricted_at.max(self.last_restricted_at()).saturating_add(1);
        let at = jiff::Timestamp::now().as_millisecond().max(earliest);
        waiting.push(RecordEntry::Restrictions { at, value });
        self.append(cwd, waiting)?;
        // The loss of the first ones shows anyway, since every record has some.
        if !before.exists {
            return Ok(());
        }
        // A power cut could take both the line and the file that would tell of its loss.
        File::options().append(true).open(self.file())?.sync_data()?;
        disk::replace_file(&self.path.join(RESTRICTED_AT_FILE), &at.to_string())
    }

    /// `cwd` is where the session runs. A kill leaves at most a torn last line.
    pub fn write(&self, cwd: &Path, notes: Vec<Note>) -> io::Result<()> {
        let mut entries = Vec::new();
        for note in notes {
            match note {
                Note::Entry(entry) => entries.push(entry),
                Note::Restrictions(value) => self.restrict(cwd, std::mem::take(&mut entries), value)?,
                Note::Prompt { accepted, content, is_first } => {
                    // Restrictions come before a prompt, and the folder must not appear without its record.
                    self.append(cwd, std::mem::take(&mut entries))?;
                    disk::replace_file(&self.prompt_file(accepted.turn_id), content.get())?;
                    is_first.then(|| self.mark(IndexMark::New)).transpose()?;
                    entries.push(RecordEntry::Accepted(accepted));
                }
                Note::Marks(mut line) => {
                    if !entries.is_empty() || if_present(marks::append(&self.marks_file(), &mut line))?.is_none() {
                        self.append(cwd, std::mem::take(&mut entries))?;
                        marks::append(&self.marks_file(), &mut line)?;
                    }
                }
                Note::Layout(line) => {
                    self.append(cwd, std::mem::take(&mut entries))?;
                    line.append_to(&self.layouts_file())?;
                }
                Note::PromptStored(turn) => {
                    disk::remove(&self.prompt_file(turn))?;
                    disk::remove(&self.mark_path(IndexMark::New))?;
                }
            }
        }
        if entries.is_empty() { Ok(()) } else { self.append(cwd, entries) }
    }

    /// Starts the record of a session that has none.
    pub fn begin(&self, cwd: &Path) -> io::Result<()> {
        self.append(cwd, Vec::new())
    }

    fn append(&self, cwd: &Path, mut entries: Vec<RecordEntry>) -> io::Result<()> {
        let is_new = if_present(fs::metadata(self.file()))?.is_none_or(|file| file.len() == 0);
        if is_new {
            // A record with no restrictions in it reads as damaged.
            if !entries.iter().any(|entry| matches!(entry, RecordEntry::Restrictions { .. })) && !self.path.exists() {
                entries.insert(0, RecordEntry::Restrictions { at: 0, value: Box::default() });
            }
            entries.insert(0, self.first_entry(cwd));
        }
        let lines: String = entries.iter().map(RecordEntry::to_line).collect::<Result<_, _>>()?;
        if !lines.is_empty() {
            disk::create_folder(&self.path)?;
            disk::append_to_private_file(&self.file(), &lines)?;
        }
        entries.iter().try_for_each(|entry| match entry {
            RecordEntry::Transcript { id, .. } => self.mark(IndexMark::Transcript(*id)),
            RecordEntry::Moved(_) => self.mark(IndexMark::Moved),
            _ => Ok(()),
        })
    }

    pub fn first_entry(&self, cwd: &Path) -> RecordEntry {
        RecordEntry::Begin { version: VERSION, session_id: self.id, cwd: cwd.to_string_lossy().as_ref().into() }
    }

    pub fn mark(&self, mark: IndexMark) -> io::Result<()> {
        index::set(&self.own_dir, self.id, mark)
    }

    pub fn mark_path(&self, mark: IndexMark) -> PathBuf {
        index::path(&self.own_dir, self.id, mark)
    }

    /// The content of a prompt that the CLI is not known to have stored.
    pub fn prompt(&self, turn: Uuid) -> io::Result<Option<Raw>> {
        let bytes = if_present(fs::read(self.prompt_file(turn)))?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    fn prompt_file(&self, turn: Uuid) -> PathBuf {
        self.path.join("prompts").join(format!("{turn}.json"))
    }

    pub fn remove(&self) -> io::Result<()> {
        let index = Index::read(&self.own_dir)?;
        let marks = index.transcripts_of(self.id).map(IndexMark::Transcript).chain([IndexMark::New, IndexMark::Moved]);
        marks.map(|mark| self.mark_path(mark)).chain([self.path.clone()]).try_for_each(|path| disk::remove(&path))
    }
}
