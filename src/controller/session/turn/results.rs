//! The CLI's `result` frame: which turn it ends, and how.

use serde_json::json;

use super::outcome::TurnOutcome;
use super::turn_end::{self, FinalOutput};
use super::{continuing, pausing, turn_start};
use crate::claude::link::frames::{EarlyStop, TurnEnding, TurnResult};
use crate::controller::context::Context;
use crate::controller::session::cli::settings;
use crate::controller::session::files::saving;
use crate::controller::session::parts::Parts;
use crate::controller::session::usage::metering;
use crate::store::TranscriptId;
use crate::wire::events::NoticeCode;

pub fn read_result(parts: &mut Parts, result: TurnResult, cx: &mut Context) {
    metering::read_result(parts, &result, cx);
    find_turn(parts, &result, cx);
    let outcome = match &parts.turns.current {
        Some(turn) if turn.is_ended_by(&result) => {
            turn.outcome_of(&result, parts.durable.config.output_schema.is_some())
        }
        Some(_) => return,
        None => return parts.tasks.tracked.note_turn_end(parts.cli.observed.says_idle()),
    };
    let outcome = result.deferred.as_ref().map_or(outcome, |call| continuing::defer(parts, call, cx));
    parts.follow_cli_transcript(result.transcript_id.map(TranscriptId), cx);
    if pausing::try_pause(parts, &outcome, cx) {
        return;
    }
    let is_completed = matches!(outcome, TurnOutcome::Completed);
    if let Some(stop) = result.early_stop.as_ref().filter(|stop| is_completed || stop.lacks_deferred_tool()) {
        explain_early_stop(parts, stop, cx);
    }
    if is_completed {
        saving::check_turn(parts, result.called_model, cx);
        if result.called_model {
            parts.durable.has_conversation = true;
        } else if !result.unsolicited {
            settings::ask_after_slash_command(parts, result.text.as_deref(), cx);
        }
    }
    let succeeded = matches!(result.ending, TurnEnding::Success) && !matches!(outcome, TurnOutcome::Failed(_));
    let structured = result.structured_output.and_then(|given| parts.durable.config.output_value(given));
    let text = result.text.filter(|text| succeeded && !text.is_empty());
    let text = text.map(|text| structured.as_ref().map_or(text, |value| value.get().to_owned()));
    turn_end::end_turn(parts, outcome, FinalOutput { text, structured }, cx);
}

fn explain_early_stop(parts: &Parts, stop: &EarlyStop, cx: &mut Context) {
    let Some(turn) = parts.turns.current.as_deref().filter(|turn| turn.is_announced) else { return };
    let message = match &turn.hook_stop_reason {
        Some(reason) => format!("{}: {reason}", stop.explanation),
        None => stop.explanation.to_owned(),
    };
    parts.notice(NoticeCode::TurnStopped, &message, Some(json!({ "reason": stop.reason })), cx);
}

/// The result may be the first sign of its turn.
fn find_turn(parts: &mut Parts, result: &TurnResult, cx: &mut Context) {
    for &id in &result.inputs {
        turn_start::input_taken(parts, id, cx);
    }
    if !result.unsolicited {
        turn_start::presume_input_taken(parts, cx);
    } else if result.called_model && !parts.tasks.tracked.suppresses_follow_ups() && result.inputs.is_empty() {
        turn_start::ensure_turn(parts, cx);
        turn_start::announce(parts, None, cx);
    }
}
