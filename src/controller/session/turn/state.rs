//! A session's turns: those that wait, the one that runs, and the one that has paused.

use uuid::Uuid;

use super::current::Turn;
use super::interrupts::Interrupts;
use super::pause::Pause;
use super::queue::Queue;
use super::resumption::Resumption;
use super::shown_blocks::ShownBlocks;
use super::silence::Silence;
use crate::wire::turn::Origin;

#[derive(Default)]
pub struct Turns {
    pub queue: Queue,
    /// The turn that the CLI is at work on. It is boxed, since it is large and most open sessions have none.
    pub current: Option<Box<Turn>>,
    pub pause: Pause,
    pub interrupts: Interrupts,
    pub resumption: Resumption,
    pub(super) silence: Silence,
    pub(super) shown_blocks: ShownBlocks,
}

impl Turns {
    /// The current turn, once the host has its `turn.started`.
    pub fn running(&self) -> Option<Uuid> {
        self.current.as_deref().filter(|turn| turn.is_announced).map(Turn::id)
    }

    /// The turn of a deferred call, in the moment before its `turn.started`.
    pub fn due(&self) -> Option<&Turn> {
        self.current.as_deref().filter(|turn| !turn.is_announced && turn.origin == Origin::Resume)
    }

    /// The current turn was interrupted, and has yet to end.
    pub fn is_stopping(&self) -> bool {
        self.current.as_deref().is_some_and(|turn| turn.is_interrupted)
    }

    /// The turns that the host has not seen start, in their order.
    pub fn queued(&self) -> impl Iterator<Item = Uuid> {
        self.due().map(Turn::id).into_iter().chain(self.queue.ids().filter(|id| Some(*id) != self.pause.turn_id()))
    }
}
