//! `input.submit`: queues the host's input, and gives it to the CLI when its time has come.

use uuid::Uuid;

use super::outcome::Outcome;
use super::queue::Prompt;
use super::{interrupt, turn_end};
use crate::claude::link::choices::Choice;
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::input::Submitted;
use crate::wire::turn::TurnErrorCode;

const TOO_OLD_FOR_LITERAL: &str =
    "this CLI is too old for `literal` and the mode `context`, and would read each @file; update Claude Code";

pub fn submit(parts: &mut Parts, id: Option<Uuid>, prompt: Prompt, cx: &mut Context) -> Result<Submitted, Refusal> {
    if prompt.literal && parts.cli_info.is_dated() {
        return Err(Refusal::new(ErrorCode::Unsupported, TOO_OLD_FOR_LITERAL));
    }
    let turn_id = id.unwrap_or_else(|| cx.new_id());
    if !parts.queue.use_id(turn_id) {
        return Err(Refusal::bad_param("turn_id", "is used already; give a new UUID, or none"));
    }
    parts.queue.push(turn_id, prompt, parts.turn.is_some());
    Ok(Submitted { turn_id })
}

/// A CLI has come up. Input that came while the session slept could not be checked against it.
pub fn fail_what_cli_would_misread(parts: &mut Parts, cx: &mut Context) {
    if parts.cli_info.is_dated() {
        for id in parts.queue.take_unsent(|prompt| prompt.literal) {
            turn_end::end_input(parts, id, Outcome::failed(TurnErrorCode::CliFailed, TOO_OLD_FOR_LITERAL), cx);
        }
    }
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
    if is_held_back || !parts.cli.is_up() || interrupt::is_under_way(parts) {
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
