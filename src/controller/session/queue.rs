//! Input that has not started. The CLI would merge what waits, so it gets one turn at a time, and steers.

use std::collections::{HashSet, VecDeque};

use uuid::Uuid;

use super::Session;
use super::link::Link;
use crate::claude::control;
use crate::controller::context::Caller;
use crate::controller::context::Context;
use crate::controller::order::Prompt;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::input::Submitted;
use crate::wire::ops::Response;
use crate::wire::turn::{TurnError, TurnErrorCode};

pub struct Input {
    pub id: Uuid,
    prompt: Prompt,
    /// It was sent to join a running turn.
    pub joins: bool,
    pub interrupted: bool,
    /// A CLI died while this was all that it had to do.
    outlived_cli: bool,
}

#[derive(Default)]
pub struct Queue {
    /// Written to the CLI, and not yet taken in.
    pub sent: Vec<Input>,
    /// Steers that wait for a turn to join.
    steers: VecDeque<Input>,
    waiting: VecDeque<Input>,
    /// Interrupted after they were sent, and before. They end behind the turn that ran ahead of them.
    pub recalled: Vec<Uuid>,
    dropped: Vec<Uuid>,
    /// The CLI ignores a uuid that it has seen, without a word.
    pub used_ids: HashSet<Uuid>,
}

impl Queue {
    pub fn ids(&self) -> impl Iterator<Item = Uuid> {
        let live = self.sent.iter().chain(&self.steers).chain(&self.waiting).map(|input| input.id);
        self.recalled.iter().chain(&self.dropped).copied().chain(live)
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

    pub fn take_sent(&mut self, id: Uuid) -> Option<Input> {
        self.sent.iter().position(|input| input.id == id).map(|position| self.sent.remove(position))
    }

    fn next(&mut self) -> Option<Input> {
        self.waiting.pop_front().or_else(|| self.steers.pop_front())
    }

    pub fn drop_next(&mut self) -> Option<Uuid> {
        let id = self.next()?.id;
        self.promote_steers();
        Some(id)
    }

    pub fn drop_unsent(&mut self, is_wanted: impl Fn(Uuid) -> bool) {
        for inputs in [&mut self.steers, &mut self.waiting] {
            self.dropped.extend(inputs.iter().map(|input| input.id).filter(|id| is_wanted(*id)));
            inputs.retain(|input| !is_wanted(input.id));
        }
    }

    pub fn take_interrupted(&mut self) -> Vec<Uuid> {
        self.recalled.drain(..).chain(self.dropped.drain(..)).collect()
    }

    /// The turn that they waited for is over, so they run before the queue.
    pub fn promote_steers(&mut self) {
        while let Some(steer) = self.steers.pop_back() {
            self.waiting.push_front(steer);
        }
    }
}

impl Session {
    pub(super) fn submit(&mut self, request: &Caller, turn_id: Option<Uuid>, prompt: Prompt, cx: &mut Context) {
        if prompt.literal && self.facts.cli_is_dated {
            let message = "this CLI is too old for `literal`, and would read each @file; update Claude Code";
            return cx.refuse(*request, Refusal::new(ErrorCode::Unsupported, message));
        }
        let id = turn_id.unwrap_or_else(|| cx.new_id());
        if !self.queue.used_ids.insert(id) {
            return cx.refuse(*request, Refusal::bad_param("turn_id", "is used already; give a new UUID, or none"));
        }
        cx.respond(*request, Response::Submit(Submitted { turn_id: id }));
        let has_turn_to_join = self.turn.is_some() || !self.queue.sent.is_empty() || self.queue.has_unsent();
        let line = if prompt.steer && has_turn_to_join { &mut self.queue.steers } else { &mut self.queue.waiting };
        line.push_back(Input { id, prompt, joins: false, interrupted: false, outlived_cli: false });
    }

    pub(super) fn send_input(&mut self, cx: &mut Context) {
        if !self.queue.has_unsent() || self.closing.is_some() {
            return;
        }
        while self.turn.is_none()
            && self.remaining_budget().is_some_and(|usd| usd <= 0.0)
            && let Some(id) = self.queue.drop_next()
        {
            let message = "the session has spent its `max_budget_usd`; resume it for a new budget";
            self.fail_input(id, TurnError::new(TurnErrorCode::MaxBudget, message), cx);
        }
        // An interrupt that is still on its way must not hit the next turn.
        if self.link != Link::Awake || self.is_interrupting() || self.is_changing() || !self.errands.is_empty() {
            return;
        }
        if self.running_turn().is_some() {
            while let Some(steer) = self.queue.steers.pop_front() {
                self.send(steer, true, cx);
            }
        } else if self.turn.is_none()
            && self.queue.sent.is_empty()
            && let Some(input) = self.queue.next()
        {
            self.send(input, false, cx);
        }
    }

    fn send(&mut self, input: Input, joins: bool, cx: &mut Context) {
        self.write(control::input(input.id, &input.prompt.content, joins, input.prompt.literal), cx);
        self.queue.sent.push(Input { joins, ..input });
    }

    /// What a dead CLI never started goes to the next one, unless it has now outlived two with nothing else to blame.
    pub(super) fn take_back_sent_input(&mut self, had_turn: bool, error: &TurnError, cx: &mut Context) {
        let mut returned = Vec::new();
        for mut input in std::mem::take(&mut self.queue.sent) {
            if input.interrupted {
                self.end_interrupted_input(input.id, cx);
            } else if input.outlived_cli && !had_turn || !self.config.persists() {
                self.fail_input(input.id, error.clone(), cx);
            } else {
                input.outlived_cli |= !had_turn;
                returned.push(input);
            }
        }
        returned.into_iter().rev().for_each(|input| self.queue.waiting.push_front(input));
        while !self.config.persists()
            && let Some(id) = self.queue.drop_next()
        {
            self.fail_input(id, error.clone(), cx);
        }
    }
}
