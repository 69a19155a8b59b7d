//! Whether the CLI's turns reach its transcript. If a write fails, as on a full disk, the CLI says nothing and goes on.

use uuid::Uuid;

use crate::controller::chores::ChoreId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sought {
    Prompt,
    Reply,
}

#[derive(Default)]
pub struct TranscriptChecks {
    /// The uuid of the model's newest message, until it is looked for.
    pub(super) newest_reply: Option<String>,
    /// Each with its turn.
    checks: Vec<(ChoreId, Uuid, Sought)>,
    /// The model has begun to answer the newest prompt, which the CLI then stores even if it is ended at once.
    pub is_answered: bool,
    /// Only the running CLI knows that turn, and it does not write it later.
    pub has_unsaved_turn: bool,
}

impl TranscriptChecks {
    /// A new CLI knows only what is stored.
    pub fn note_launch(&mut self) {
        (self.newest_reply, self.has_unsaved_turn) = (None, false);
    }

    pub fn note_reply(&mut self, uuid: &str) {
        (self.newest_reply, self.is_answered) = (Some(uuid.into()), true);
    }

    pub fn begin_check(&mut self, chore: ChoreId, turn: Uuid, sought: Sought) {
        self.checks.push((chore, turn, sought));
    }

    pub fn end_check(&mut self, chore: ChoreId) -> Option<(Uuid, Sought)> {
        self.checks.extract_if(.., |check| check.0 == chore).next().map(|(_, turn, sought)| (turn, sought))
    }

    pub fn prompt_check(&self, turn: Uuid) -> Option<ChoreId> {
        self.checks.iter().find(|check| (check.1, check.2) == (turn, Sought::Prompt)).map(|check| check.0)
    }

    /// Whether a turn has ended that is not yet known to be saved.
    pub fn is_checking(&self) -> bool {
        self.checks.iter().any(|check| check.2 == Sought::Reply)
    }
}
