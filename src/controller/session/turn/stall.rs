//! The notice `stalled`: a turn that waits for no tool and no host has been silent for `stall_after_ms`.

use std::time::Duration;

use serde_json::json;

use super::silence::TurnPhase;
use crate::claude::link::frames::{Frame, News, StreamEvent, System};
use crate::controller::context::Context;
use crate::controller::session::parts::Parts;
use crate::controller::session::timers::Timer;
use crate::wire::events::NoticeCode;

/// Only the main conversation gives signs of life. Returns whether the timer has to be set again.
pub fn note_frame(parts: &mut Parts, frame: &Frame, now: Duration) -> bool {
    let phase = match frame {
        Frame::Stream { event: StreamEvent::MessageFinished { .. }, .. } => TurnPhase::Finishing,
        Frame::Stream { .. } => TurnPhase::Streaming,
        // Such as the progress of thinking whose text is not sent.
        Frame::Other if parts.turns.silence.phase == TurnPhase::Streaming => TurnPhase::Streaming,
        Frame::Assistant(assistant) if assistant.parent_tool_id.is_none() => parts.turns.silence.phase,
        Frame::User(user) if user.parent_tool_id.is_none() => TurnPhase::Waiting,
        Frame::System(System::Init(_) | System::News(News::Compacted { .. })) => TurnPhase::Waiting,
        Frame::System(System::News(News::Retry(_))) => TurnPhase::Retrying,
        Frame::Result(_) => TurnPhase::Starting,
        _ => return false,
    };
    parts.turns.silence.note_sign(phase, now)
}

/// A sign of life moves no timer, since deltas are many. The timer that fires early is set for the rest.
pub fn set_timer(parts: &mut Parts, now: Duration) {
    match measure(parts, now) {
        Some((silent, limit)) => parts.timers.start(Timer::Stall, now, limit.saturating_sub(silent)),
        None => parts.timers.stop(Timer::Stall),
    }
}

pub fn timer_fired(parts: &mut Parts, cx: &mut Context) {
    let Some((silent, _)) = measure(parts, cx.now).filter(|(silent, limit)| silent >= limit) else { return };
    parts.turns.silence.was_told = true;
    let phase = if parts.turns.current.is_some() { parts.turns.silence.phase } else { TurnPhase::Starting }.name();
    let message = format!("nothing has happened for {:.1} s while the turn was {phase}", silent.as_secs_f64());
    let data = json!({ "phase": phase, "silent_ms": u64::try_from(silent.as_millis()).unwrap_or(u64::MAX) });
    parts.notice(NoticeCode::Stalled, &message, Some(data), cx);
}

/// The length of a silence that may become a stall, and the length at which it does.
fn measure(parts: &mut Parts, now: Duration) -> Option<(Duration, Duration)> {
    let limit = Duration::from_millis(parts.durable.config.options.stall_after_ms?.get());
    let has_turn = parts.turns.current.is_some()
        || parts.turns.queue.has_sent()
        || parts.cli.is_starting() && !parts.turns.queue.is_empty();
    let runs_tool = parts.tools.calls.references().any(|call| call.scope.parent_tool_id.is_none());
    let has_reason = runs_tool || !parts.tools.requests.is_empty() || parts.cli.observed.is_compacting;
    Some((parts.turns.silence.measure(has_turn && !has_reason && parts.lifecycle.is_ready(), now)?, limit))
}
