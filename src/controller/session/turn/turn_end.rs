//! The one `turn.completed` of each turn.

use uuid::Uuid;

use super::outcome::Outcome;
use crate::controller::context::Context;
use crate::controller::session::changes::capturing;
use crate::controller::session::parts::Parts;
use crate::controller::session::tools::work;
use crate::controller::session::usage::metering;
use crate::json::Raw;
use crate::wire::events::{CancelReason, Event, Failure};
use crate::wire::turn::{TurnCompleted, TurnErrorCode};

const GUESSED_BUDGET: &str = "\n\nThe cost is a guess, since the CLI has no price for this model. Raise the budget, or \
    limit the work with `max_turns` instead.";

/// What the CLI's result gave.
#[derive(Default)]
pub struct FinalOutput {
    pub text: Option<String>,
    pub structured: Option<Raw>,
}

/// Ends the current turn, and all that it owns.
pub fn end_turn(parts: &mut Parts, outcome: Outcome, output: FinalOutput, cx: &mut Context) {
    let Some(mut turn) = parts.turn.take() else { return };
    parts.tasks.note_turn_end(parts.observed.says_idle());
    if !turn.is_announced() {
        return;
    }
    let reason =
        if matches!(outcome, Outcome::Interrupted) { CancelReason::Interrupted } else { CancelReason::Withdrawn };
    work::end_work_of_turn(parts, &turn.owner(), reason, cx);
    parts.queue.promote_steers();

    let offered = turn.take_last_offered_output().filter(|_| output.structured.is_none());
    let salvaged = offered.and_then(|given| parts.durable.config.output_value(given));
    let result_is_whole = output.structured.is_some() || !turn.blocks().answer().spans_replies();
    let mut completed = turn.finish(outcome, cx);
    if let Some(text) = output.text.filter(|_| result_is_whole) {
        completed.text = text;
    }
    (completed.usage, completed.cost_usd) = parts.spending.take_unreported();
    completed.model_usage = parts.meters.take_unreported();
    completed.cost_guessed = completed.model_usage.iter().flatten().find_map(|(_, share)| share.cost_guessed);
    if let Some(error) = completed.error.as_mut().filter(|_| parts.meters.cost_guessed().is_some())
        && error.code == TurnErrorCode::MaxBudget
    {
        error.message += GUESSED_BUDGET;
    }
    metering::tell_all(parts, cx);
    completed.salvaged = salvaged.is_some().then_some(true);
    completed.structured_output = output.structured.or(salvaged);
    complete(parts, completed, cx);
}

/// The CLI has moved on, so the result's line was lost.
pub fn end_turn_without_result(parts: &mut Parts, seems_complete: bool, cx: &mut Context) {
    if let Some(turn) = &parts.turn {
        end_turn(parts, turn.outcome_without_result(seems_complete), FinalOutput::default(), cx);
    }
}

/// Ends input that no CLI is at work on. If it was interrupted, it ends behind a turn that is stopping too.
pub fn end_input(parts: &mut Parts, id: Uuid, outcome: Outcome, cx: &mut Context) {
    if matches!(outcome, Outcome::Interrupted) && parts.turn_is_stopping() {
        parts.queue.hold_recalled(id);
    } else if let Some(paused) = parts.pause.take_turn(id) {
        let running = parts.turn.replace(paused);
        end_turn(parts, outcome, FinalOutput::default(), cx);
        parts.turn = running;
    } else {
        complete(parts, outcome.into_completion(parts.id, id), cx);
    }
}

fn complete(parts: &mut Parts, mut completed: TurnCompleted, cx: &mut Context) {
    completed.tasks_running = parts.tasks.running().map(|task| task.task_id.clone()).collect();
    completed.caused_by = parts.works.caused_by(completed.turn_id);
    parts.works.note_end(&completed);
    completed.changes = capturing::changes_of(parts, &completed);
    parts.interrupts.note_end(&completed);
    parts.record.note_end(&completed);
    if let Some(error) = completed.error.clone() {
        cx.emit(Event::Error(Failure { session_id: parts.id, turn_id: completed.turn_id, error }));
    }
    cx.emit(Event::TurnCompleted(completed));
    parts.complete_work(cx);
}
