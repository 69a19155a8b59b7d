//! A turn that waits for a usage limit to reset. The input that continues it is first in the queue, and no input is
//! sent until the wait is over.

use jiff::Timestamp;
use uuid::Uuid;

use super::current::Turn;
use crate::controller::chores::ChoreId;

#[derive(Default)]
pub struct Pause {
    wait: Option<QuotaWait>,
    /// Kept until the CLI takes it up again. A turn that paused before the session opened has none.
    turn: Option<Box<Turn>>,
    /// The turn that paused last, and how often it has since the model last answered in it.
    streak: Option<(Uuid, u32)>,
}

pub struct QuotaWait {
    pub turn_id: Uuid,
    pub until: Timestamp,
    pub chore: ChoreId,
}

impl Pause {
    pub fn wait(&self) -> Option<&QuotaWait> {
        self.wait.as_ref()
    }

    pub fn holds_queue(&self) -> bool {
        self.wait.is_some()
    }

    pub fn begin(&mut self, wait: QuotaWait, turn: Option<Box<Turn>>) {
        self.streak = Some((wait.turn_id, self.streak_of(wait.turn_id) + 1));
        (self.wait, self.turn) = (Some(wait), turn);
    }

    pub fn end_wait_if(&mut self, is_over: impl FnOnce(&QuotaWait) -> bool) -> Option<QuotaWait> {
        self.wait.take_if(|wait| is_over(wait))
    }

    /// The turn that the host has seen start, and that no CLI is at work on.
    pub fn turn_id(&self) -> Option<Uuid> {
        self.turn.as_deref().map(Turn::id)
    }

    pub fn take_turn(&mut self, id: Uuid) -> Option<Box<Turn>> {
        self.turn.take_if(|turn| turn.id() == id)
    }

    pub fn streak_of(&self, id: Uuid) -> u32 {
        self.streak.filter(|(turn, _)| *turn == id).map_or(0, |(_, count)| count)
    }

    /// Returns whether this is the model's first answer in that turn since it paused.
    pub fn note_reply(&mut self, id: Uuid) -> bool {
        self.streak.take_if(|(turn, _)| *turn == id).is_some()
    }
}
