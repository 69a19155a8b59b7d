//! `input.submit`: queues the host's input, and gives it to the CLI when its time has come.

use uuid::Uuid;

use super::outcome::TurnOutcome;
use super::queue::QueuedPrompt;
use super::{continuing, interrupting, turn_end};
use crate::claude::link::model_choice::ModelChoice;
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::store::record::Accepted;
use crate::wire::error::Refusal;
use crate::wire::input::Submitted;
use crate::wire::turn::TurnErrorCode;

pub fn submit(
    parts: &mut Parts,
    id: Option<Uuid>,
    prompt: QueuedPrompt,
    cx: &mut Context,
) -> Result<Submitted, Refusal> {
    let turn_id = id.unwrap_or_else(|| cx.new_id());
    if !parts.turns.queue.use_id(turn_id) {
        return Err(Refusal::bad_param("turn_id", "is used already; give a new UUID, or none"));
    }
    continuing::drop_open_turns(parts, cx);
    if parts.durable.config.persists() {
        parts
            .files
            .record
            .note_prompt(Accepted { turn_id, mode: prompt.mode, literal: prompt.literal }, prompt.content.clone());
    }
    cx.tell(prompt.accepted(turn_id));
    parts.turns.queue.push(turn_id, prompt, parts.turns.current.is_some());
    Ok(Submitted { turn_id })
}

/// `is_held_back` says that a command has to take effect first.
pub fn send(parts: &mut Parts, is_held_back: bool, cx: &mut Context) {
    if !parts.turns.queue.has_unsent() || parts.lifecycle.is_closing() {
        return;
    }
    while parts.turns.current.is_none()
        && parts.durable.remaining_budget_usd().is_some_and(|usd| usd <= 0.0)
        && let Some(id) = parts.turns.queue.take_next()
    {
        let message = "the session has spent its `max_budget_usd`; resume it for a new budget";
        turn_end::end_input(parts, id, TurnOutcome::failed(TurnErrorCode::MaxBudget, message), cx);
    }
    // An interrupt that is still on its way must not hit the next turn.
    if is_held_back || parts.turns.pause.holds_queue() || !parts.cli.is_up() || interrupting::is_under_way(parts) {
        return;
    }
    if parts.turns.running().is_some() {
        while let Some(line) = parts.turns.queue.send_steer() {
            parts.cli.write(line, cx);
        }
    } else if parts.turns.current.is_none()
        && let Some(line) = parts.turns.queue.send_turn()
    {
        parts.cli.observed.choice =
            parts.turns.queue.last_sent().and_then(|prompt| ModelChoice::of_prompt(&prompt.content));
        parts.cli.write(line, cx);
    }
}
