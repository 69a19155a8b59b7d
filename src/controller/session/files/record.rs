//! What the session's record has, and what is yet to be written to it.

use std::collections::HashSet;
use std::sync::Arc;

use uuid::Uuid;

use crate::controller::actions::Action;
use crate::controller::context::{Context, Key};
use crate::controller::durable::DurableState;
use crate::controller::remembered;
use crate::json::Raw;
use crate::store::TranscriptId;
use crate::store::record::layouts::LayoutLine;
use crate::store::record::memory::{Memory, Restrictions};
use crate::store::record::{Accepted, Note, RecordEntry, TurnEnd};
use crate::timeline::mark::MarkLine;
use crate::wire::turn::{Origin, TurnCompleted, TurnStatus};

#[derive(Default)]
pub struct RecordKeeper {
    /// The session has had a turn or a prompt. Until then it leaves nothing on the disk.
    has_begun: bool,
    written: Memory,
    /// The record can't be relied on to have any of `written`, so all of it has to be written again.
    is_unsure: bool,
    written_transcript: Option<TranscriptId>,
    /// The state that `written` was last compared with. Most settles change none of it.
    compared: Option<Box<DurableState>>,
    unwritten: Vec<Note>,
    /// The turns that were open when the session last ended, and those of them that never started.
    left_open: Vec<Uuid>,
    left_queued: Vec<Uuid>,
    /// The turns that a close is ending, and not the host's interrupt.
    cut: HashSet<Uuid>,
    /// A write has failed since the last prompt.
    has_failed: bool,
}

impl RecordKeeper {
    /// The session is a stored one.
    pub fn take_up(&mut self, written: Option<Memory>, transcript: TranscriptId, open: Vec<Uuid>, queued: Vec<Uuid>) {
        (self.has_begun, self.written_transcript) = (true, written.as_ref().map(|_| transcript));
        (self.is_unsure, self.written) = (written.is_none(), written.unwrap_or_default());
        (self.left_open, self.left_queued) = (open, queued);
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub fn written_restrictions(&self) -> Option<&Restrictions> {
        (!self.is_unsure).then_some(&self.written.restrictions)
    }

    pub fn note_written_elsewhere(&mut self, restrictions: Restrictions) {
        (self.written.restrictions, self.compared) = (restrictions, None);
    }

    pub fn has_open_turns(&self) -> bool {
        !self.left_open.is_empty()
    }

    /// The session goes on without the turns that it had left open, except for those that `runs` now. Returns the
    /// prompts among them that never started.
    pub fn drop_open_turns(&mut self, runs: impl Fn(Uuid) -> bool) -> Vec<Uuid> {
        let [turn_ids, queued] = [&mut self.left_open, &mut self.left_queued]
            .map(|ids| std::mem::take(ids).into_iter().filter(|id| !runs(*id)).collect::<Vec<_>>());
        self.unwritten.extend((!turn_ids.is_empty()).then_some(Note::Entry(RecordEntry::Dropped { turn_ids })));
        queued
    }

    pub fn note_prompt(&mut self, accepted: Accepted, content: Raw) {
        // What could not be written gets another try with each prompt.
        if std::mem::take(&mut self.has_failed) {
            (self.is_unsure, self.written_transcript, self.compared) = (true, None, None);
        }
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        self.unwritten.push(Note::Prompt { accepted, content, is_first });
    }

    pub fn note_stored(&mut self, turn: Uuid) {
        self.unwritten.push(Note::PromptStored(turn));
    }

    pub fn note_start(&mut self, turn_id: Uuid, origin: Origin) {
        self.has_begun = true;
        self.unwritten.push(Note::Entry(RecordEntry::Started { turn_id, origin }));
    }

    pub fn note_layout(&mut self, line: Option<LayoutLine>) {
        self.unwritten.extend(line.map(Note::Layout));
    }

    pub fn note_marks(&mut self, line: MarkLine) {
        self.unwritten.push(Note::Marks(line));
    }

    /// With no time, the turn has got past the limit.
    pub fn note_pause(&mut self, turn_id: Uuid, until: Option<jiff::Timestamp>) {
        self.unwritten.push(Note::Entry(RecordEntry::Paused { turn_id, until: until.map(|time| time.as_second()) }));
    }

    pub fn note_cut(&mut self, turns: impl Iterator<Item = Uuid>) {
        self.cut.extend(turns);
    }

    pub fn note_end(&mut self, turn: &TurnCompleted) {
        let is_cut = self.cut.remove(&turn.turn_id) && turn.status == TurnStatus::Interrupted;
        self.unwritten.push(Note::Entry(RecordEntry::Ended(Box::new(TurnEnd::of(turn, is_cut)))));
    }

    /// Returns whether this is the first failure since the last prompt.
    pub fn note_failure(&mut self) -> bool {
        !std::mem::replace(&mut self.has_failed, true)
    }

    pub fn write(&mut self, key: Key, state: &DurableState, cx: &mut Context) {
        let unwritten = std::mem::take(&mut self.unwritten);
        if !self.has_begun || !state.config.persists() {
            return;
        }
        let mut notes = self.changes_in(state);
        let id = state.transcript_id;
        if self.written_transcript.replace(id) != Some(id) && id != state.id.first_transcript() {
            notes.push(Note::Entry(RecordEntry::Transcript { id, replaces: false }));
        }
        notes.extend(unwritten);
        if !notes.is_empty() {
            cx.act(key, Action::Note(notes));
        }
    }

    fn changes_in(&mut self, state: &DurableState) -> Vec<Note> {
        if self.compared.as_deref().is_some_and(|compared| has_same_memory(compared, state)) {
            return Vec::new();
        }
        self.compared = Some(Box::new(state.clone()));
        let old = std::mem::replace(&mut self.written, remembered::memory_of(state));
        let Memory { restrictions, choices, rights, title, temp_bases } = self.written.clone();
        let all = std::mem::take(&mut self.is_unsure);
        let entries = [
            (all || old.choices != choices).then(|| RecordEntry::Choices { value: Box::new(choices) }),
            (all || old.rights != rights).then(|| RecordEntry::Rights { value: Box::new(rights) }),
            (all || old.temp_bases != temp_bases).then_some(RecordEntry::TempBases { value: temp_bases }),
            title.filter(|title| all || old.title.as_ref() != Some(title)).map(|value| RecordEntry::Title { value }),
        ];
        let restricts = (all || old.restrictions != restrictions).then(|| Note::Restrictions(Box::new(restrictions)));
        restricts.into_iter().chain(entries.into_iter().flatten().map(Note::Entry)).collect()
    }
}

/// Comparing addresses is enough for the options: while `one` shares them, a change has to make a new copy.
fn has_same_memory(one: &DurableState, other: &DurableState) -> bool {
    Arc::ptr_eq(&one.config, &other.config)
        && one.resolved.as_ref().map(Arc::as_ptr) == other.resolved.as_ref().map(Arc::as_ptr)
        && (&one.chosen_model, &one.chosen_effort, &one.cwd) == (&other.chosen_model, &other.chosen_effort, &other.cwd)
        && (one.permission_mode(), one.mode_at_launch()) == (other.permission_mode(), other.mode_at_launch())
        && (one.ultracode, &one.grants) == (other.ultracode, &other.grants)
        && one.locations.temp_bases == other.locations.temp_bases
}
