//! Input that has not started. The CLI would merge what waits, so it gets one turn at a time, and steers.

use std::collections::{HashSet, VecDeque};

use uuid::Uuid;

use super::outcome::TurnOutcome;
use crate::claude::link::control;
use crate::controller::queued_bytes::Reservation;
use crate::json::{self, Raw};
use crate::store::transcript::prompt;
use crate::timeline::fact::Fact;
use crate::wire::input::Mode;
use crate::wire::turn::{Origin, TurnError};

pub struct QueuedPrompt {
    pub content: Raw,
    pub mode: Mode,
    pub literal: bool,
    /// Counts the content toward the limit on queued bytes, until it is dropped.
    pub _reservation: Reservation,
}

impl QueuedPrompt {
    /// What the timeline shows of it, which is what history will.
    pub fn accepted(&self, turn_id: Uuid) -> Fact {
        let (text, content) = prompt::text_and_blocks(&self.content).unwrap_or_default();
        Fact::Accepted { turn_id, text, content }
    }
}

struct QueuedInput {
    id: Uuid,
    prompt: QueuedPrompt,
    delivery: InputDelivery,
    /// A CLI died while this was all that it had to do.
    was_retried: bool,
}

/// What happened to an input on its way to the CLI.
#[derive(Clone, Copy, Default)]
pub struct InputDelivery {
    /// It was sent to join a running turn.
    pub joins: bool,
    pub interrupted: bool,
}

#[derive(Default)]
pub struct Queue {
    /// Written to the CLI, and not yet taken in.
    sent: Vec<QueuedInput>,
    /// Steers that wait for a turn to join.
    steers: VecDeque<QueuedInput>,
    waiting: VecDeque<QueuedInput>,
    /// Interrupted after they were sent. They end behind the turn that ran ahead of them.
    recalled: Vec<Uuid>,
    /// Interrupted before they were sent. They end behind the recalled ones.
    dropped: Vec<Uuid>,
    /// The CLI ignores a uuid that it has seen, without a word.
    used_ids: HashSet<Uuid>,
    /// The turn that goes on after it was cut, and the uuid under which the CLI gets that input.
    continuation: Option<(Uuid, Uuid)>,
}

impl Queue {
    pub fn ids(&self) -> impl Iterator<Item = Uuid> {
        let live = self.prompts().map(|(id, _)| id);
        self.recalled.iter().chain(&self.dropped).copied().chain(live)
    }

    /// The inputs that will still run, in their order.
    pub fn prompts(&self) -> impl Iterator<Item = (Uuid, &QueuedPrompt)> {
        self.sent.iter().chain(&self.steers).chain(&self.waiting).map(|input| (input.id, &input.prompt))
    }

    pub fn uninterrupted_ids(&self) -> impl Iterator<Item = Uuid> {
        let inputs = self.sent.iter().chain(&self.steers).chain(&self.waiting);
        inputs.filter(|input| !input.delivery.interrupted).map(|input| input.id)
    }

    pub fn len(&self) -> usize {
        self.sent.len() + self.steers.len() + self.waiting.len() + self.recalled.len() + self.dropped.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn has_unsent(&self) -> bool {
        !self.waiting.is_empty() || !self.steers.is_empty()
    }

    /// The inputs that the CLI has, and has not taken in.
    pub fn sent_ids(&self) -> impl Iterator<Item = Uuid> {
        self.sent.iter().map(|input| input.id)
    }

    pub fn sent_prompt(&self, id: Uuid) -> Option<&QueuedPrompt> {
        self.sent.iter().find(|input| input.id == id).map(|input| &input.prompt)
    }

    pub fn last_sent(&self) -> Option<&QueuedPrompt> {
        self.sent.last().map(|input| &input.prompt)
    }

    pub fn has_sent(&self) -> bool {
        !self.sent.is_empty()
    }

    /// Marks a turn id as used in this session. Returns false if it was already.
    pub fn use_id(&mut self, id: Uuid) -> bool {
        self.used_ids.insert(id)
    }

    pub fn is_used(&self, id: Uuid) -> bool {
        self.used_ids.contains(&id)
    }

    pub fn push(&mut self, id: Uuid, prompt: QueuedPrompt, turn_is_open: bool) {
        let has_turn_to_join = turn_is_open || self.has_sent() || self.has_unsent();
        let line = if prompt.mode == Mode::Steer && has_turn_to_join { &mut self.steers } else { &mut self.waiting };
        line.push_back(QueuedInput { id, prompt, delivery: InputDelivery::default(), was_retried: false });
    }

    /// Puts first the input that makes the model go on with a turn that was cut or has paused. The CLI may know `id`.
    pub fn push_continuation(&mut self, id: Uuid, input_id: Uuid, text: &str) {
        let (content, _reservation) = (json::raw(&text), Reservation::default());
        let prompt = QueuedPrompt { content, mode: Mode::Queue, literal: false, _reservation };
        self.use_id(id);
        self.continuation = Some((id, input_id));
        self.waiting.push_front(QueuedInput { id, prompt, delivery: InputDelivery::default(), was_retried: false });
    }

    pub fn has_continuation(&self) -> bool {
        self.continuation.is_some_and(|(turn, _)| self.ids().any(|id| id == turn))
    }

    /// Its turn goes on without it. Returns whether it was still waiting.
    pub fn withdraw_continuation(&mut self) -> bool {
        self.take_continuation().is_some()
    }

    fn take_continuation(&mut self) -> Option<QueuedInput> {
        let (turn, _) = self.continuation?;
        self.waiting.remove(self.waiting.iter().position(|input| input.id == turn)?)
    }

    /// The CLI has an input that is to be a turn of its own.
    pub fn has_prompt_sent(&self) -> bool {
        self.sent.iter().any(|input| !input.delivery.joins)
    }

    pub fn origin_of(&self, id: Uuid) -> Origin {
        if self.continuation.is_some_and(|(turn, _)| turn == id) { Origin::Resume } else { Origin::Host }
    }

    /// The uuid by which the CLI knows this turn's input.
    pub fn input_id(&self, turn: Uuid) -> Uuid {
        self.continuation.filter(|it| it.0 == turn).map_or(turn, |it| it.1)
    }

    pub fn turn_id(&self, input: Uuid) -> Uuid {
        self.continuation.filter(|it| it.1 == input).map_or(input, |it| it.0)
    }

    /// The line that gives the CLI its next turn, unless it has input already.
    pub fn send_turn(&mut self) -> Option<Vec<u8>> {
        if self.has_sent() {
            return None;
        }
        self.pop().map(|input| self.send(input, false))
    }

    /// The line that gives the running turn the next steer.
    pub fn send_steer(&mut self) -> Option<Vec<u8>> {
        self.steers.pop_front().map(|steer| self.send(steer, true))
    }

    fn send(&mut self, mut input: QueuedInput, joins: bool) -> Vec<u8> {
        let QueuedPrompt { content, mode, literal, .. } = &input.prompt;
        let line = match self.origin_of(input.id) {
            Origin::Resume => control::synthetic_input(self.input_id(input.id), content),
            _ => control::input(input.id, content, joins, *literal, *mode != Mode::Context),
        };
        input.delivery.joins = joins;
        self.sent.push(input);
        line
    }

    /// The CLI has taken this input in, or given it up.
    pub fn take_sent(&mut self, id: Uuid) -> Option<InputDelivery> {
        let position = self.sent.iter().position(|input| input.id == id)?;
        Some(self.sent.remove(position).delivery)
    }

    fn pop(&mut self) -> Option<QueuedInput> {
        self.take_continuation().or_else(|| self.waiting.pop_front()).or_else(|| self.steers.pop_front())
    }

    /// Removes the input that would be sent next, so that it can be failed.
    pub fn take_next(&mut self) -> Option<Uuid> {
        let id = self.pop()?.id;
        self.promote_steers();
        Some(id)
    }

    /// The turn that they waited for is over, so they run before the queue.
    pub fn promote_steers(&mut self) {
        while let Some(steer) = self.steers.pop_back() {
            self.waiting.push_front(steer);
        }
    }

    /// Returns the inputs that the CLI has, and so must be asked to give back.
    pub fn interrupt(&mut self, is_wanted: impl Fn(Uuid) -> bool) -> Vec<Uuid> {
        for inputs in [&mut self.steers, &mut self.waiting] {
            self.dropped.extend(inputs.iter().map(|input| input.id).filter(|id| is_wanted(*id)));
            inputs.retain(|input| !is_wanted(input.id));
        }
        let mut to_recall = Vec::new();
        for input in self.sent.iter_mut().filter(|input| is_wanted(input.id) && !input.delivery.interrupted) {
            input.delivery.interrupted = true;
            to_recall.push(input.id);
        }
        to_recall
    }

    pub fn any_sent_is_interrupted(&self) -> bool {
        self.sent.iter().any(|input| input.delivery.interrupted)
    }

    pub fn all_sent_are_interrupted(&self) -> bool {
        self.sent.iter().all(|input| input.delivery.interrupted)
    }

    /// Keeps an input that the CLI gave back until `take_interrupted`.
    pub fn hold_recalled(&mut self, id: Uuid) {
        self.recalled.push(id);
    }

    pub fn take_interrupted(&mut self) -> Vec<Uuid> {
        let mut ids: Vec<_> = self.recalled.drain(..).chain(self.dropped.drain(..)).collect();
        ids.sort_by_key(|id| self.origin_of(*id) != Origin::Resume);
        ids
    }

    /// The CLI died. Unstarted input is retried, and fails if a second CLI dies with no turn running.
    /// Returns the inputs that end here.
    pub fn recover(&mut self, had_turn: bool, can_retry: bool, error: &TurnError) -> Vec<(Uuid, TurnOutcome)> {
        let (mut ended, mut retried) = (Vec::new(), Vec::new());
        for mut input in std::mem::take(&mut self.sent) {
            if input.delivery.interrupted {
                ended.push((input.id, TurnOutcome::Interrupted));
            } else if input.was_retried && !had_turn || !can_retry {
                ended.push((input.id, TurnOutcome::Failed(error.clone())));
            } else {
                input.was_retried |= !had_turn;
                retried.push(input);
            }
        }
        for input in retried.into_iter().rev() {
            self.waiting.push_front(input);
        }
        while !can_retry && let Some(id) = self.take_next() {
            ended.push((id, TurnOutcome::Failed(error.clone())));
        }
        ended
    }
}
