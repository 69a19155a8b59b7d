//! Turns that outlive their CLI: one whose tool call was deferred, and one that was cut.

use jiff::Timestamp;
use serde_json::json;

use super::outcome::TurnOutcome;
use super::queue::QueuedPrompt;
use super::resumption::Resumption;
use super::{pausing, turn_start};
use crate::claude::link::conversation::CONTINUATION;
use crate::claude::link::frames::{CallMaker, DeferredToolUse, Frame, System, ToolUse};
use crate::claude::tools::names::declared_tool_name;
use crate::controller::context::Context;
use crate::controller::owner::Owner;
use crate::controller::queued_bytes::Reservation;
use crate::controller::session::opening::OpeningOp;
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::calling;
use crate::store::record::Accepted;
use crate::store::{LastTurn, Unfinished};
use crate::timeline::fact::Fact;
use crate::wire::events::{Event, NoticeCode};
use crate::wire::turn::{DeferredCall, Origin};

/// Ends the call for now. The next CLI starts it again under the same id.
pub fn defer(parts: &mut Parts, call: &DeferredToolUse, cx: &mut Context) -> TurnOutcome {
    if let Some(open) = parts.tools.calls.take(&call.id) {
        calling::end_work_of_call(parts, open.id(), cx);
        cx.emit(Event::ToolCompleted(open.deferred()));
    }
    let tool_name = declared_tool_name(&call.name).to_owned();
    TurnOutcome::Deferred(DeferredCall { tool_id: call.id.clone(), tool_name, input: call.input.clone() })
}

/// A stored call gets the host's id before the CLI can ask about it, since a request doesn't name the call's reply.
pub fn note_launch(parts: &mut Parts, mut last_turn: LastTurn) {
    if let LastTurn::Deferred(call) = &mut last_turn {
        call.id = parts.tools.ids.made(&call.id, &call.name, &CallMaker::Main, Some(&call.reply_id));
    }
    parts.turns.resumption = Resumption::new(last_turn);
}

/// The CLI has just come up, or the session opens asleep. Call it before the state is told, so that the state shows the turns that are due.
pub fn prepare_turn(parts: &mut Parts, cx: &mut Context) {
    if parts.turns.resumption.resumes_deferred_call {
        turn_start::open_turn(parts, cx.new_id(), Origin::Resume, cx);
    }
    if parts.lifecycle.is_ready() || !parts.opening.continues {
        return;
    }
    if parts.opening.op == OpeningOp::Open {
        let unfinished = std::mem::take(&mut parts.opening.unfinished);
        go_on(parts, unfinished, cx);
    } else if matches!(parts.turns.resumption.last_turn, LastTurn::Cut) && !parts.turns.resumption.resumes_deferred_call
    {
        let id = cx.new_id();
        parts.turns.queue.push_continuation(id, id, CONTINUATION);
    }
}

/// Queues the turn that was cut and the prompts that waited, each under the id that it had. A turn that has ended since
/// the session opened goes on under a new id, since no turn ends twice.
pub fn go_on(parts: &mut Parts, unfinished: Unfinished, cx: &mut Context) {
    if unfinished.has_cut_turn {
        let input_id = cx.new_id();
        let turn_id = unfinished.cut_turn.filter(|id| !parts.turns.queue.is_used(*id)).unwrap_or(input_id);
        parts.turns.queue.push_continuation(turn_id, input_id, CONTINUATION);
    }
    for (Accepted { turn_id, mode, literal }, content) in unfinished.prompts {
        if parts.turns.queue.use_id(turn_id) {
            let prompt = QueuedPrompt { content, mode, literal, _reservation: Reservation::default() };
            cx.tell(Fact::Requeued { turn_id });
            cx.tell(prompt.accepted(turn_id));
            parts.turns.queue.push(turn_id, prompt, parts.turns.current.is_some());
        }
    }
    let paused = unfinished.paused.and_then(|(id, until)| Some((id, Timestamp::from_second(until).ok()?)));
    if let Some((id, until)) = paused.filter(|_| parts.durable.config.waits_for_quota()) {
        pausing::wait(parts, id, until, None, cx);
    }
    // The other turns that the record has as open did reach their end in the transcript.
    parts.files.record.drop_open_turns(|id| parts.turns.queue.is_used(id));
}

/// The host sends a new prompt instead of going on, so what waited from before must never run behind it.
pub fn drop_open_turns(parts: &mut Parts, cx: &mut Context) {
    let dropped = parts.files.record.drop_open_turns(|id| parts.turns.queue.is_used(id));
    if !dropped.is_empty() {
        let message = "prompts that were queued when the session last ended are given up, since a new one came first";
        parts.notice_for(&Owner::Session, NoticeCode::Info, message, Some(json!({ "turn_ids": dropped })), cx);
    }
}

/// A turn that goes on keeps its id for the host, while the CLI knows its input by another.
pub fn translate_input_ids(parts: &Parts, frame: &mut Frame) {
    let ids = match frame {
        Frame::Lifecycle { input, .. } => {
            // Late news of the input with which a paused turn began says nothing about the one that goes on with it.
            input.take_if(|id| parts.turns.pause.turn_id() == Some(*id));
            input.as_mut_slice()
        }
        Frame::User(user) => user.echo.as_mut_slice(),
        Frame::Result(result) => &mut result.inputs,
        Frame::System(System::Init(init)) => &mut init.inputs,
        _ => return,
    };
    ids.iter_mut().for_each(|id| *id = parts.turns.queue.turn_id(*id));
}

/// The CLI prints neither the start of a deferred call's turn nor the call itself, so they are told from here.
pub fn start_deferred_call(parts: &mut Parts, cx: &mut Context) {
    let Some(owner) = parts.turns.due().map(|turn| turn.owner()) else { return };
    turn_start::announce(parts, None, cx);
    if let LastTurn::Deferred(stored) = std::mem::take(&mut parts.turns.resumption.last_turn) {
        stored.message_id.into_iter().for_each(|id| cx.tell(Fact::CallNamed { tool_id: stored.id.clone(), id }));
        let call = ToolUse { id: stored.id, name: stored.name, input: &stored.input };
        parts.tools.calls.forget_ended(&call.id);
        calling::start_call(parts, &call, &owner, cx);
    }
}

/// Whether the CLI has to be terminated. One that is asked to end stores each open call as rejected by the user.
pub fn must_keep_calls_open(parts: &Parts, is_shutdown: bool) -> bool {
    let Some(turn) = parts.turns.current.as_deref().filter(|turn| !turn.is_interrupted) else { return false };
    let waits_again = turn.origin == Origin::Resume && !parts.tools.requests.is_empty();
    waits_again || is_shutdown && parts.tools.calls.newest_named(|_| true).is_some()
}
