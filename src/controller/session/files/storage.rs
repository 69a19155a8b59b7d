//! Whether the CLI's turns reach its transcript. If a write fails, as on a full disk, the CLI says nothing and goes on.

#[derive(Default)]
pub struct Storage {
    /// False in a replay of a recording that has no such checks.
    is_checked: bool,
    /// The uuid of the model's newest message, until it is looked for.
    newest_reply: Option<String>,
    open_checks: u32,
    has_unsaved_turn: bool,
}

impl Storage {
    /// A new CLI knows only what is stored.
    pub fn note_launch(&mut self, is_checked: bool) {
        *self = Self { is_checked, open_checks: self.open_checks, ..Self::default() };
    }

    pub fn note_reply(&mut self, uuid: &str) {
        self.newest_reply = Some(uuid.into());
    }

    /// The record to look for, now that a turn has ended.
    pub fn begin_check(&mut self) -> Option<String> {
        let record = self.newest_reply.take().filter(|_| self.is_checked)?;
        self.open_checks += 1;
        Some(record)
    }

    pub fn end_check(&mut self, is_saved: bool) {
        self.open_checks = self.open_checks.saturating_sub(1);
        self.has_unsaved_turn |= !is_saved;
    }

    pub fn is_checking(&self) -> bool {
        self.open_checks > 0
    }

    /// Only the running CLI knows that turn, and it does not write it later.
    pub fn has_unsaved_turn(&self) -> bool {
        self.has_unsaved_turn
    }
}
