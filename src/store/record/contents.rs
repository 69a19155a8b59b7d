//! What the lines of a session record add up to.

use std::collections::HashMap;
use std::io::{self, BufRead};
use std::path::PathBuf;

use uuid::Uuid;

use super::entry::{self, Accepted, Move, RecordEntry, TurnEnd, VERSION};
use super::memory::Memory;
use crate::store::id::{SessionId, TranscriptId};
use crate::wire::turn::{Origin, TurnErrorCode};

/// How much of a record is wanted. Most of its lines are about turns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Where the session's transcripts are.
    Places,
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TranscriptPart {
    pub id: TranscriptId,
    /// A rewind put a later transcript in its place, so it is no part of the conversation any more.
    pub is_replaced: bool,
}

#[derive(Debug)]
pub struct TurnRecord {
    pub id: Uuid,
    /// `None` for a turn that no host began.
    pub accepted: Option<Accepted>,
    /// Who began it, once it has started.
    pub origin: Option<Origin>,
    pub end: Option<Box<TurnEnd>>,
    pub is_dropped: bool,
}

impl TurnRecord {
    /// Its sidecar ended before it did.
    pub fn is_open(&self) -> bool {
        !self.is_dropped && self.end.as_ref().is_none_or(|end| end.is_cut)
    }

    pub fn has_failed(&self) -> bool {
        !self.can_go_on() && self.end.as_ref().is_some_and(|end| end.error.is_some())
    }

    pub fn can_go_on(&self) -> bool {
        let error = self.end.as_ref().and_then(|end| end.error.as_ref());
        self.is_open() || error.is_some_and(|error| error.code == TurnErrorCode::CliExited)
    }
}

/// A session that has no record reads as one with a single transcript and nothing to remember.
#[derive(Debug)]
pub struct SessionRecord {
    pub exists: bool,
    /// Set if a later release wrote it in a format that this one can't be sure to understand.
    pub newer_version: Option<u64>,
    /// Oldest first, and never empty.
    pub parts: Vec<TranscriptPart>,
    pub cwd: Option<PathBuf>,
    pub moved: Option<Move>,
    pub memory: Memory,
    pub restricted_at: i64,
    /// The newest restrictions may have been in a line that is damaged or gone.
    pub may_lack_restrictions: bool,
    /// In the order in which they were accepted or began.
    pub turns: Vec<TurnRecord>,
    pub last_started: Option<Uuid>,
    /// The turn that paused last, and until when.
    pause: Option<(Uuid, i64)>,
    positions: HashMap<Uuid, usize>,
}

impl SessionRecord {
    pub fn absent(id: SessionId) -> Self {
        Self {
            exists: false,
            newer_version: None,
            parts: vec![TranscriptPart { id: id.first_transcript(), is_replaced: false }],
            cwd: None,
            moved: None,
            memory: Memory::default(),
            restricted_at: 0,
            may_lack_restrictions: false,
            turns: Vec::new(),
            last_started: None,
            pause: None,
            positions: HashMap::new(),
        }
    }

    pub fn read(id: SessionId, file: impl BufRead, depth: Depth) -> io::Result<Self> {
        let mut record = Self { exists: true, may_lack_restrictions: true, ..Self::absent(id) };
        for line in file.split(b'\n') {
            let line = line?;
            let line = crate::text::of_line(&line).map_or(&line[..], str::as_bytes).trim_ascii();
            let is_of_places = matches!(entry::kind(line), Some(b"begin" | b"transcript" | b"moved"));
            if line.is_empty() || depth == Depth::Places && !is_of_places {
                continue;
            }
            match Some(line).filter(|line| entry::is_whole(line)).and_then(RecordEntry::parse) {
                Some(entry) => record.apply(entry),
                None => record.may_lack_restrictions |= entry::may_hide_restrictions(line),
            }
        }
        Ok(record)
    }

    pub fn current(&self) -> TranscriptId {
        self.parts[self.parts.len() - 1].id
    }

    pub fn has(&self, transcript: TranscriptId) -> bool {
        self.parts.iter().any(|part| part.id == transcript)
    }

    pub fn add_part(&mut self, id: TranscriptId, replaces: bool) {
        if !self.has(id) {
            self.parts.last_mut().into_iter().for_each(|last| last.is_replaced = replaces);
            self.parts.push(TranscriptPart { id, is_replaced: false });
        }
    }

    pub fn turn(&self, id: Uuid) -> Option<&TurnRecord> {
        self.positions.get(&id).map(|position| &self.turns[*position])
    }

    /// The turn that was waiting for a usage limit when its sidecar ended, and until when.
    pub fn paused_turn(&self) -> Option<(Uuid, i64)> {
        self.pause.filter(|(id, _)| self.turn(*id).is_some_and(TurnRecord::is_open))
    }

    /// The entries that name the transcripts after the first.
    pub fn transcript_entries(&self) -> impl Iterator<Item = RecordEntry> {
        self.parts.windows(2).map(|pair| RecordEntry::Transcript { id: pair[1].id, replaces: pair[0].is_replaced })
    }

    /// `None` if the newest may be lost, so that a copy of the record is known to lack them too.
    pub fn restrictions_entry(&self) -> Option<RecordEntry> {
        let value = Box::new(self.memory.restrictions.clone());
        (!self.may_lack_restrictions).then_some(RecordEntry::Restrictions { at: self.restricted_at, value })
    }

    fn apply(&mut self, entry: RecordEntry) {
        match entry {
            RecordEntry::Begin { version, cwd, .. } => {
                self.newer_version = self.newer_version.or(Some(version).filter(|version| *version > VERSION));
                self.cwd = Some(cwd);
            }
            RecordEntry::Transcript { id, replaces } => self.add_part(id, replaces),
            RecordEntry::Moved(moved) => self.moved = Some(moved),
            RecordEntry::Restrictions { at, value } => {
                (self.memory.restrictions, self.restricted_at, self.may_lack_restrictions) = (*value, at, false);
            }
            RecordEntry::Choices { value } => self.memory.choices = *value,
            RecordEntry::Rights { value } => self.memory.rights = *value,
            RecordEntry::Title { value } => self.memory.title = Some(value),
            RecordEntry::TempBases { value } => self.memory.temp_bases = value,
            RecordEntry::Accepted(accepted) => {
                let id = accepted.turn_id;
                *self.turn_mut(id) =
                    TurnRecord { id, accepted: Some(accepted), origin: None, end: None, is_dropped: false };
            }
            RecordEntry::Started { turn_id, origin } => {
                let turn = self.turn_mut(turn_id);
                (turn.origin, turn.end, turn.is_dropped) = (turn.origin.or(Some(origin)), None, false);
                self.last_started = Some(turn_id);
            }
            RecordEntry::Paused { turn_id, until } => self.pause = until.map(|until| (turn_id, until)),
            RecordEntry::Ended(end) => {
                let id = end.turn_id;
                self.turn_mut(id).end = Some(end);
            }
            RecordEntry::Dropped { turn_ids } => {
                turn_ids.into_iter().for_each(|id| self.turn_mut(id).is_dropped = true)
            }
            RecordEntry::Unknown => {}
        }
    }

    fn turn_mut(&mut self, id: Uuid) -> &mut TurnRecord {
        let position = *self.positions.entry(id).or_insert_with(|| {
            self.turns.push(TurnRecord { id, accepted: None, origin: None, end: None, is_dropped: false });
            self.turns.len() - 1
        });
        &mut self.turns[position]
    }
}
