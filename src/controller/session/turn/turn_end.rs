//! The one `turn.completed` of each turn.

use uuid::Uuid;

use super::outcome::TurnOutcome;
use crate::controller::context::Context;
use crate::controller::session::changes::capturing;
use crate::controller::session::parts::Parts;
use crate::controller::session::tasks::tracking;
use crate::controller::session::tools::calling;
use crate::controller::session::usage::metering;
use crate::json::Raw;
use crate::wire::events::{CancelReason, Event, Failure};
use crate::wire::turn::TurnCompleted;

/// What the CLI's result gave.
#[derive(Default)]
pub struct FinalOutput {
    pub text: Option<String>,
    pub structured: Option<Raw>,
}

/// Ends the current turn, and all that it owns.
pub fn end_turn(parts: &mut Parts, outcome: TurnOutcome, output: FinalOutput, cx: &mut Context) {
    let Some(mut turn) = parts.turns.current.take() else { return };
    parts.tasks.tracked.note_turn_end(parts.cli.observed.says_idle());
    if !turn.is_announced {
        return;
    }
    let reason =
        if matches!(outcome, TurnOutcome::Interrupted) { CancelReason::Interrupted } else { CancelReason::Withdrawn };
    calling::end_work_of_turn(parts, &turn.owner(), reason, cx);
    parts.turns.queue.promote_steers();

    let offered = turn.take_last_offered_output().filter(|_| output.structured.is_none());
    let salvaged = offered.and_then(|given| parts.durable.config.output_value(given));
    let result_is_whole = output.structured.is_some() || !turn.blocks.answer.spans_replies();
    let mut completed = turn.finish(outcome, cx);
    if let Some(text) = output.text.filter(|_| result_is_whole) {
        completed.text = text;
    }
    metering::charge(parts, &mut completed, cx);
    completed.salvaged = salvaged.is_some().then_some(true);
    completed.structured_output = output.structured.or(salvaged);
    complete(parts, completed, cx);
}

/// The CLI has moved on, so the result's line was lost.
pub fn end_turn_without_result(parts: &mut Parts, seems_complete: bool, cx: &mut Context) {
    if let Some(turn) = &parts.turns.current {
        end_turn(parts, turn.outcome_without_result(seems_complete), FinalOutput::default(), cx);
    }
}

/// Ends input that no CLI is at work on. If it was interrupted, it ends behind a turn that is stopping too.
pub fn end_input(parts: &mut Parts, id: Uuid, outcome: TurnOutcome, cx: &mut Context) {
    if matches!(outcome, TurnOutcome::Interrupted) && parts.turns.is_stopping() {
        parts.turns.queue.hold_recalled(id);
    } else if let Some(paused) = parts.turns.pause.take_turn(id) {
        let running = parts.turns.current.replace(paused);
        end_turn(parts, outcome, FinalOutput::default(), cx);
        parts.turns.current = running;
    } else {
        complete(parts, outcome.into_completion(parts.id, id), cx);
    }
}

fn complete(parts: &mut Parts, mut completed: TurnCompleted, cx: &mut Context) {
    completed.tasks_running = parts.tasks.tracked.running_ids();
    completed.caused_by = parts.tasks.works.caused_by(completed.turn_id);
    completed.changes = capturing::changes_of(parts, &completed);
    parts.tasks.works.note_end(&completed);
    parts.turns.interrupts.note_end(&completed);
    parts.files.record.note_end(&completed);
    if let Some(error) = completed.error.clone() {
        cx.emit(Event::Error(Failure { session_id: parts.id, turn_id: completed.turn_id, error }));
    }
    cx.emit(Event::TurnCompleted(completed));
    tracking::complete_work(parts, cx);
}
