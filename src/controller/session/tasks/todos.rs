//! The model's list of things to do, as its files were last read.

use uuid::Uuid;

use crate::wire::state::Todo;

#[derive(Default)]
pub struct Todos {
    /// `None` without the `todos` option.
    pub list: Option<Vec<Todo>>,
    /// The transcript whose list was last asked for.
    transcript_id: Uuid,
    pub is_stale: bool,
    /// One read runs at a time, so that no older list can arrive after a newer one.
    is_reading: bool,
}

impl Todos {
    pub fn note_launch(&mut self, list: Option<Vec<Todo>>, transcript_id: Uuid) {
        (self.list, self.transcript_id) = (list, transcript_id);
    }

    /// Returns whether the files have to be read now. Each transcript has a list of its own.
    pub fn begin_read(&mut self, transcript_id: Uuid) -> bool {
        let is_due = self.list.is_some() && !self.is_reading && (self.is_stale || transcript_id != self.transcript_id);
        if is_due {
            (self.transcript_id, self.is_stale, self.is_reading) = (transcript_id, false, true);
        }
        is_due
    }

    pub fn finish_read(&mut self, list: Vec<Todo>) {
        (self.list, self.is_reading) = (Some(list), false);
    }
}
