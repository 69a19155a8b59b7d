//! The `turn.interrupt` requests that wait for their turns to end.

use uuid::Uuid;

use crate::controller::context::Caller;
use crate::wire::session::Interrupted;
use crate::wire::turn::{TurnCompleted, TurnStatus};

struct Waiting {
    caller: Caller,
    open_turns: Vec<Uuid>,
    interrupted: Vec<Uuid>,
    stops_tasks: bool,
}

#[derive(Default)]
pub struct Interrupts(Vec<Waiting>);

impl Interrupts {
    pub fn add(&mut self, caller: Caller, open_turns: Vec<Uuid>, stops_tasks: bool) {
        self.0.push(Waiting { caller, open_turns, interrupted: Vec::new(), stops_tasks });
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A turn that finished or merged before the interrupt reached it is not listed in the response.
    pub fn note_end(&mut self, turn: &TurnCompleted) {
        for waiting in &mut self.0 {
            if let Some(position) = waiting.open_turns.iter().position(|id| *id == turn.turn_id) {
                waiting.open_turns.remove(position);
                waiting.interrupted.extend((turn.status == TurnStatus::Interrupted).then_some(turn.turn_id));
            }
        }
    }

    /// The requests that can be answered now.
    pub fn take_done(&mut self, tasks_are_stopping: bool) -> Vec<(Caller, Interrupted)> {
        let is_done =
            |waiting: &mut Waiting| waiting.open_turns.is_empty() && !(waiting.stops_tasks && tasks_are_stopping);
        self.0
            .extract_if(.., is_done)
            .map(|done| (done.caller, Interrupted { interrupted: done.interrupted }))
            .collect()
    }
}
