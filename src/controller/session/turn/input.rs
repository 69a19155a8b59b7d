//! `input.submit`: queues the host's input, and gives it to the CLI when its time has come.

use uuid::Uuid;

use super::outcome::Outcome;
use super::queue::Prompt;
use super::{continuing, interrupt, turn_end};
use crate::claude::link::choices::Choice;
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::store::record::Accepted;
use crate::wire::error::Refusal;
use crate::wire::input::Submitted;
use crate::wire::turn::TurnErrorCode;

pub fn submit(parts: &mut Parts, id: Option<Uuid>, prompt: Prompt, cx: &mut Context) -> Result<Submitted, Refusal> {
    let turn_id = id.unwrap_or_else(|| cx.new_id());
    if !parts.queue.use_id(turn_id) {
        return Err(Refusal::bad_param("turn_id", "is used already; give a new UUID, or none"));
    }
    continuing::drop_open_turns(parts, cx);
    if parts.durable.config.persists() {
        parts
            .record
            .note_prompt(Accepted { turn_id, mode: prompt.mode, literal: prompt.literal }, prompt.content.clone());
    }
    cx.tell(prompt.accepted(turn_id));
    parts.queue.push(turn_id, prompt, parts.turn.is_some());
    Ok(Submitted { turn_id })
}

/// `is_held_back` says that a command has to take effect first.
pub fn send(parts: &mut Parts, is_held_back: bool, cx: &mut Context) {
    if !parts.queue.has_unsent() || parts.lifecycle.is_closing() {
        return;
    }
    while parts.turn.is_none()
        && parts.durable.remaining_budget_usd().is_some_and(|usd| usd <= 0.0)
        && let Some(id) = parts.queue.take_next()
    {
        let message = "the session has spent its `max_budget_usd`; resume it for a new budget";
        turn_end::end_input(parts, id, Outcome::failed(TurnErrorCode::MaxBudget, message), cx);
    }
    // An interrupt that is still on its way must not hit the next turn.
    if is_held_back || parts.pause.holds_queue() || !parts.cli.is_up() || interrupt::is_under_way(parts) {
        return;
    }
    if parts.running_turn().is_some() {
        while let Some(line) = parts.queue.send_steer() {
            parts.cli.write(line, cx);
        }
    } else if parts.turn.is_none()
        && let Some(line) = parts.queue.send_turn()
    {
        parts.observed.note_choice(parts.queue.last_sent().and_then(|prompt| Choice::of_prompt(&prompt.content)));
        parts.cli.write(line, cx);
    }
}
