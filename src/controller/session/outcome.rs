//! The one `turn.completed` of each turn.

use uuid::Uuid;

use super::Session;
use super::calls::Then;
use super::link::Link;
use super::turns::Turn;
use crate::claude::control::Request;
use crate::claude::frames::{ApiError, ApiErrorKind, Ending, TurnResult};
use crate::controller::context::Context;
use crate::json::Raw;
use crate::wire::events::{CancelReason, Event, Failure};
use crate::wire::turn::{Origin, TurnCompleted, TurnError, TurnErrorCode, TurnStatus, Usage};

pub enum Verdict {
    Completed,
    Interrupted,
    Failed(TurnError),
    Merged(Uuid),
}

/// What the CLI's result gave.
#[derive(Default)]
struct Answer {
    text: Option<String>,
    structured_output: Option<Raw>,
}

impl Session {
    pub(super) fn result_arrived(&mut self, result: TurnResult, cx: &mut Context) {
        self.spending.note_result(&result);
        result.inputs.iter().for_each(|id| self.input_taken(*id, cx));
        if !result.unsolicited {
            self.presume_input_taken(cx);
        } else if result.called_model && !self.tasks.are_hushed() && result.inputs.is_empty() {
            self.ensure_turn(cx);
            self.announce_turn(None, cx);
        }
        let Some(turn) = &self.turn else { return self.tasks.note_turn_end(self.cli.busy) };
        let names_turn = result.inputs.iter().any(|id| *id == turn.id || turn.merged.contains(id));
        if turn.origin == Origin::Host && !names_turn && (result.unsolicited || !result.inputs.is_empty()) {
            return;
        }
        let verdict = self.judge(turn, &result);
        self.note_transcript(result.transcript_id);
        self.facts.has_conversation |= result.called_model && matches!(verdict, Verdict::Completed);
        let was_command = !result.called_model && !result.unsolicited && matches!(verdict, Verdict::Completed);
        if was_command && self.link == Link::Awake {
            self.call(&Request::GetSettings, Then::SettingsAfterCommand, cx);
        }
        let succeeded = matches!(result.ending, Ending::Success) && !matches!(verdict, Verdict::Failed(_));
        let text = result.text.filter(|text| succeeded && !text.is_empty());
        let structured_output = result.structured_output.and_then(|given| self.output_value(given));
        let text = text.map(|text| structured_output.as_ref().map_or(text, |value| value.get().to_owned()));
        self.end_turn(verdict, Answer { text, structured_output }, cx);
    }

    fn output_value(&self, given: Raw) -> Option<Raw> {
        self.config.output_schema.as_ref()?.value(given)
    }

    fn judge(&self, turn: &Turn, result: &TurnResult) -> Verdict {
        let failed = |code, message: &str| Verdict::Failed(TurnError::new(code, message));
        let lacks_output = self.config.output_schema.is_some() && result.structured_output.is_none();
        match (&result.ending, &turn.api_error, &turn.blocked) {
            (Ending::Success, _, Some(why)) if !result.called_model => failed(TurnErrorCode::PromptBlocked, why),
            (Ending::Success, None, _) if !lacks_output || !result.called_model => Verdict::Completed,
            _ if turn.interrupted => cut_short(turn),
            (Ending::Aborted, ..) => Verdict::Interrupted,
            (Ending::MaxTurns(message), ..) => failed(TurnErrorCode::MaxTurns, message),
            (Ending::MaxBudget(message), ..) => failed(TurnErrorCode::MaxBudget, message),
            (Ending::NoStructuredOutput(message), ..) => failed(TurnErrorCode::NoStructuredOutput, message),
            (Ending::Api(error), ..) if error.kind == ApiErrorKind::PromptTooLong => api_failure(error),
            (Ending::Api(of_result), Some(error), _) => api_failure(&error.completed_by(of_result)),
            (_, Some(error), _) | (Ending::Api(error), ..) => api_failure(error),
            (Ending::Failed(message), ..) => failed(TurnErrorCode::CliFailed, message),
            (Ending::Success, ..) => {
                failed(TurnErrorCode::NoStructuredOutput, "the model gave no value for `output_schema`")
            }
        }
    }

    /// The CLI has moved on, so the result's line was lost.
    pub(super) fn end_turn_without_result(&mut self, seems_complete: bool, cx: &mut Context) {
        let Some(turn) = &self.turn else { return };
        let verdict = match &turn.api_error {
            _ if turn.interrupted => cut_short(turn),
            Some(error) => api_failure(error),
            None if seems_complete => Verdict::Completed,
            None => {
                Verdict::Failed(TurnError::new(TurnErrorCode::CliFailed, "the CLI ended the turn without a result"))
            }
        };
        self.end_turn(verdict, Answer::default(), cx);
    }

    pub(super) fn end_turn_with_cli(&mut self, error: TurnError, cx: &mut Context) {
        let Some(turn) = &self.turn else { return };
        let verdict = if turn.interrupted { cut_short(turn) } else { Verdict::Failed(error) };
        self.end_turn(verdict, Answer::default(), cx);
    }

    fn end_turn(&mut self, verdict: Verdict, answer: Answer, cx: &mut Context) {
        let Some(mut turn) = self.turn.take() else { return };
        self.tasks.note_turn_end(self.cli.busy);
        if !turn.announced {
            return;
        }
        let reason =
            if matches!(verdict, Verdict::Interrupted) { CancelReason::Interrupted } else { CancelReason::Withdrawn };
        self.fail_asks(|ask| ask.scope == turn.scope, reason, cx);
        self.abort_tools(|scope| *scope == turn.scope, cx);
        turn.reply.end(&turn.scope, turn.api_error.is_none(), cx);
        self.queue.promote_steers();
        let salvage = turn.offered.pop().filter(|_| answer.structured_output.is_none());
        let salvage = salvage.and_then(|(_, given)| self.output_value(given));
        let (usage, cost_usd) = self.spending.take_unreported();
        let completed = TurnCompleted {
            text: answer.text.unwrap_or_else(|| turn.reply.take_text()),
            usage,
            cost_usd,
            duration_ms: u64::try_from(cx.now.saturating_sub(turn.began).as_millis()).unwrap_or(u64::MAX),
            tool_calls: turn.tool_calls,
            context_tokens: turn.context_tokens,
            salvaged: salvage.is_some().then_some(true),
            structured_output: answer.structured_output.or(salvage),
            ..self.bare_completion(turn.id, verdict)
        };
        self.complete(&completed, cx);
    }

    /// Ends input that had no turn of its own.
    pub(super) fn end_input(&mut self, id: Uuid, verdict: Verdict, cx: &mut Context) {
        self.complete(&self.bare_completion(id, verdict), cx);
    }

    pub(super) fn fail_input(&mut self, id: Uuid, error: TurnError, cx: &mut Context) {
        self.end_input(id, Verdict::Failed(error), cx);
    }

    fn bare_completion(&self, turn_id: Uuid, verdict: Verdict) -> TurnCompleted {
        let (status, error, merged_into) = match verdict {
            Verdict::Completed => (TurnStatus::Completed, None, None),
            Verdict::Interrupted => (TurnStatus::Interrupted, None, None),
            Verdict::Failed(error) => (TurnStatus::Failed, Some(error), None),
            Verdict::Merged(turn) => (TurnStatus::Merged, None, Some(turn)),
        };
        TurnCompleted {
            session_id: self.id,
            turn_id,
            status,
            text: String::new(),
            usage: Usage::default(),
            cost_usd: 0.0,
            duration_ms: 0,
            tool_calls: 0,
            context_tokens: None,
            tasks_running: self.tasks.running().map(|task| task.task_id.clone()).collect(),
            error,
            merged_into,
            structured_output: None,
            salvaged: None,
        }
    }

    fn complete(&mut self, completed: &TurnCompleted, cx: &mut Context) {
        if let Some(error) = &completed.error {
            cx.emit(Event::Error(Failure { session_id: self.id, turn_id: completed.turn_id, error: error.clone() }));
        }
        cx.emit(Event::TurnCompleted(completed.clone()));
        self.interruptions.iter_mut().for_each(|interruption| interruption.note_end(completed));
    }
}

fn cut_short(turn: &Turn) -> Verdict {
    turn.fatal.clone().map_or(Verdict::Interrupted, Verdict::Failed)
}

fn api_failure(error: &ApiError) -> Verdict {
    let code = match error.kind {
        ApiErrorKind::Auth => TurnErrorCode::AuthFailed,
        ApiErrorKind::Billing => TurnErrorCode::Billing,
        ApiErrorKind::RateLimited => TurnErrorCode::RateLimited,
        ApiErrorKind::Overloaded => TurnErrorCode::Overloaded,
        ApiErrorKind::ModelNotFound => TurnErrorCode::ModelNotFound,
        ApiErrorKind::PromptTooLong => TurnErrorCode::PromptTooLong,
        ApiErrorKind::Other => TurnErrorCode::ApiError,
    };
    Verdict::Failed(TurnError { code, message: error.message.clone(), http_status: error.status })
}
