//! Whose turn the CLI is running. That is settled by uuid, since it merges input and starts turns by itself.

use uuid::Uuid;

use super::current::Turn;
use super::interrupting::abort_turn;
use super::outcome::TurnOutcome;
use super::turn_end::{end_input, end_turn_without_result};
use super::{mentions, pausing};
use crate::claude::link::frames::InputStage;
use crate::controller::context::Context;
use crate::controller::session::files::saving;
use crate::controller::session::parts::Parts;
use crate::wire::events::{Event, TurnStarted};
use crate::wire::turn::{Origin, TurnErrorCode};

pub fn open_turn(parts: &mut Parts, id: Uuid, origin: Origin, cx: &mut Context) {
    let mut turn = Turn::new(parts.id, id, origin, parts.durable.config.sends_deltas(), cx.now);
    if parts.lifecycle.is_ending() {
        turn.is_interrupted = true;
    }
    parts.turns.current = Some(Box::new(turn));
}

fn can_open_turn(parts: &Parts) -> bool {
    parts.turns.current.is_none() && parts.lifecycle.is_ready()
}

/// Sends the current turn's `turn.started`, unless the host has it. `text` is what a peer said.
pub fn announce(parts: &mut Parts, text: Option<&str>, cx: &mut Context) {
    let Some(turn) = parts.turns.current.as_mut().filter(|turn| !turn.is_announced) else { return };
    // A scheduled job begins as a peer's message does, and then no peer speaks.
    if turn.origin == Origin::Peer && text.is_none() && !parts.tasks.schedule.is_empty() {
        turn.origin = Origin::Background;
    }
    turn.is_announced = true;
    let (turn_id, origin) = (turn.id(), turn.origin);
    parts.turns.queue.use_id(turn_id);
    parts.tasks.tracked.note_turn(turn_id, origin);
    parts.files.record.note_start(turn_id, origin);
    parts.files.transcript.is_answered = false;
    parts.tasks.works.note_start(turn_id, origin);
    cx.emit(Event::TurnStarted(TurnStarted {
        session_id: parts.id,
        turn_id,
        origin,
        caused_by: parts.tasks.works.caused_by(turn_id),
        text: text.map(str::to_owned),
    }));
    parts.publish(cx);
}

/// The CLI took this input in: it opens a turn, or joins the running one.
pub fn input_taken(parts: &mut Parts, id: Uuid, cx: &mut Context) {
    mentions::check(parts, id, cx);
    let Some(delivery) = parts.turns.queue.take_sent(id) else { return };
    if parts.turns.queue.origin_of(id) == Origin::Host {
        saving::check_prompt(parts, id, cx);
    }
    if delivery.joins && parts.turns.current.is_none() {
        pausing::try_go_on(parts, id, true);
    }
    if let Some(turn) = parts.turns.current.as_mut().filter(|turn| turn.is_announced && delivery.joins) {
        turn.merged.push(id);
        let outcome = TurnOutcome::Merged(turn.id());
        return end_input(parts, id, outcome, cx);
    }
    end_turn_without_result(parts, true, cx);
    if !pausing::try_go_on(parts, id, false) {
        open_turn(parts, id, parts.turns.queue.origin_of(id), cx);
        announce(parts, None, cx);
    }
    if delivery.interrupted {
        abort_turn(parts, false, cx);
    }
}

pub fn input_progressed(parts: &mut Parts, input: Option<Uuid>, stage: InputStage, cx: &mut Context) {
    parts.cli.observed.tracks_input = true;
    let Some(id) = input else { return };
    match stage {
        InputStage::Started if parts.turns.queue.is_used(id) => input_taken(parts, id, cx),
        InputStage::Started if can_open_turn(parts) => {
            let origin = if parts.durable.config.accepts_peer_messages() { Origin::Peer } else { Origin::Background };
            open_turn(parts, id, origin, cx);
        }
        InputStage::Started | InputStage::Waiting => {}
        _ if parts.turns.current.as_deref().is_some_and(|turn| turn.id() == id) => {
            end_turn_without_result(parts, stage == InputStage::Completed, cx);
        }
        _ => input_not_run(parts, id, cx),
    }
}

fn input_not_run(parts: &mut Parts, id: Uuid, cx: &mut Context) {
    let Some(delivery) = parts.turns.queue.take_sent(id) else { return };
    let message = "the CLI did not run this input; its `turn_id` may be in the transcript already";
    let outcome = if delivery.interrupted {
        TurnOutcome::Interrupted
    } else {
        TurnOutcome::failed(TurnErrorCode::CliFailed, message)
    };
    end_input(parts, id, outcome, cx);
}

/// If a CLI reports no input's progress, an echo that no turn follows is the only sign that it dropped the input.
pub fn input_seems_dropped(parts: &Parts) -> bool {
    let is_at_rest = parts.turns.current.is_none() && !parts.cli.observed.says_busy();
    is_at_rest && parts.turns.queue.sent_ids().any(|id| Some(id) == parts.cli.observed.stray_echo)
}

pub fn input_dropped(parts: &mut Parts, cx: &mut Context) {
    if let Some(id) = parts.cli.observed.stray_echo.take() {
        input_not_run(parts, id, cx);
    }
}

/// A CLI that names no input can only be running ours, unless a task has just ended.
pub fn presume_input_taken(parts: &mut Parts, cx: &mut Context) {
    let can_presume =
        parts.turns.current.is_none() && !parts.cli.observed.tracks_input && !parts.tasks.tracked.follow_up_is_due();
    let oldest = parts.turns.queue.sent_ids().next();
    if let Some(id) = oldest.filter(|_| can_presume) {
        input_taken(parts, id, cx);
    }
}

/// The CLI is at work on some turn. If it is none that we know, the CLI began it.
pub fn ensure_turn(parts: &mut Parts, cx: &mut Context) {
    presume_input_taken(parts, cx);
    if can_open_turn(parts) {
        open_turn(parts, cx.new_id(), Origin::Background, cx);
    }
}

/// The `init` frame, which opens every turn, named these inputs.
pub fn turn_initialized(parts: &mut Parts, inputs: &[Uuid], cx: &mut Context) {
    for &id in inputs {
        input_taken(parts, id, cx);
    }
    ensure_turn(parts, cx);
    let was_blocked = parts.tasks.tracked.take_blocked_follow_up();
    let is_settled = |turn: &Turn| turn.is_announced || turn.is_interrupted || turn.origin == Origin::Peer;
    if was_blocked || parts.turns.current.as_deref().is_none_or(is_settled) {
        return;
    }
    if parts.tasks.tracked.suppresses_follow_ups() {
        // Hooks are off, so the prompt could not be blocked.
        abort_turn(parts, true, cx);
    } else if !parts.turns.queue.has_sent() {
        announce(parts, None, cx);
    }
}

/// Returns whether the peer's message began a turn, and did not join one.
pub fn peer_spoke(parts: &mut Parts, id: Option<Uuid>, text: &str, cx: &mut Context) -> bool {
    // The first of several merged messages comes ahead of its turn, and history knows the turn by its id.
    if let Some(id) = id.filter(|id| can_open_turn(parts) && !parts.turns.queue.is_used(*id)) {
        open_turn(parts, id, Origin::Peer, cx);
    }
    ensure_turn(parts, cx);
    let Some(turn) = parts.turns.current.as_mut().filter(|turn| !turn.is_announced) else { return false };
    turn.origin = Origin::Peer;
    announce(parts, Some(text), cx);
    true
}
