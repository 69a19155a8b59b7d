//! Turns that outlive their CLI: one whose tool call was deferred, and one that was cut.

use super::outcome::Outcome;
use super::resumption::Resumption;
use super::turn_start;
use crate::claude::link::conversation::declared_tool_name;
use crate::claude::link::frames::{Agent, DeferredToolUse, ToolUse};
use crate::controller::config::Opening;
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::work;
use crate::store::LastTurn;
use crate::wire::events::Event;
use crate::wire::turn::{DeferredCall, Origin};

/// Ends the call for now. The next CLI starts it again under the same id.
pub fn defer(parts: &mut Parts, call: &DeferredToolUse, cx: &mut Context) -> Outcome {
    if let Some(open) = parts.tool_calls.take(&call.id) {
        work::end_work_of_call(parts, open.id(), cx);
        cx.emit(Event::ToolCompleted(open.deferred()));
    }
    let tool_name = declared_tool_name(&call.name).to_owned();
    Outcome::Deferred(DeferredCall { tool_id: call.id.clone(), tool_name, input: call.input.clone() })
}

/// A stored call gets the host's id before the CLI can ask about it, since a request doesn't name the call's reply.
pub fn note_launch(parts: &mut Parts, mut last_turn: LastTurn) {
    if let LastTurn::Deferred(call) = &mut last_turn {
        call.id = parts.call_ids.made(&call.id, &call.name, &Agent::Main, Some(&call.reply_id));
    }
    parts.resumption = Resumption::new(last_turn);
}

/// The CLI has just come up. Call it before the state is told, so that the state shows the turn that is due.
pub fn prepare_turn(parts: &mut Parts, cx: &mut Context) {
    if parts.resumption.resumes_deferred_call() {
        turn_start::open_turn(parts, cx.new_id(), Origin::Resume, cx);
    } else if !parts.lifecycle.is_ready()
        && parts.durable.config.opening == Opening::Continuing
        && parts.resumption.was_cut()
    {
        parts.queue.push_continuation(cx.new_id());
    }
}

/// The CLI prints neither the start of a deferred call's turn nor the call itself, so they are told from here.
pub fn start_deferred_call(parts: &mut Parts, cx: &mut Context) {
    let Some(owner) = parts.due_turn().map(|turn| turn.owner()) else { return };
    turn_start::announce(parts, None, cx);
    if let LastTurn::Deferred(stored) = parts.resumption.take_last_turn() {
        let call = ToolUse { id: stored.id, name: stored.name, input: &stored.input };
        parts.tool_calls.forget_ended(&call.id);
        work::start_call(parts, &call, &owner, cx);
    }
}

/// Whether the CLI has to be terminated. One that is asked to end stores each open call as rejected by the user.
pub fn must_keep_calls_open(parts: &Parts, is_shutdown: bool) -> bool {
    let Some(turn) = parts.turn.as_deref().filter(|turn| !turn.is_interrupted()) else { return false };
    let waits_again = turn.origin() == Origin::Resume && !parts.requests.is_empty();
    waits_again || is_shutdown && parts.tool_calls.newest_named(|_| true).is_some()
}
