//! The turn that the CLI is at work on: what it has done so far, and so how it ends.

use std::time::Duration;

use uuid::Uuid;

use super::blocks::Blocks;
use super::outcome::TurnOutcome;
use crate::claude::link::frames::{ApiError, ApiErrorKind, Spend, ToolUse, TurnEnding, TurnResult};
use crate::controller::context::Context;
use crate::controller::owner::Owner;
use crate::json::Raw;
use crate::wire::turn::{Origin, TurnCompleted, TurnError, TurnErrorCode};

/// The CLI may renew a login after the first 401. It would go on trying a bad key for minutes.
const MAX_UNAUTHORIZED: u8 = 3;

#[derive(Default)]
pub struct Turn {
    session_id: Uuid,
    id: Uuid,
    pub origin: Origin,
    /// The host has its `turn.started`. A turn that the CLI began has none until we know whose it is.
    pub is_announced: bool,
    began: Duration,
    /// The steers that joined it.
    pub(super) merged: Vec<Uuid>,
    pub blocks: Blocks,
    tool_calls: u32,
    pub context_tokens: Option<u64>,
    /// What the model's latest reply has reported so far.
    reply_usage: Spend,
    /// The sum of the replies before that one.
    earlier_usage: Spend,
    has_reply: bool,
    stop_reason: Option<String>,
    /// Values for `output_schema` that the CLI has not rejected, by tool id.
    offered_outputs: Vec<(String, Raw)>,

    pub is_interrupted: bool,
    /// Set if the sidecar, and not the host, interrupted the turn.
    pub abort_error: Option<TurnError>,
    /// Set if the model's latest message was an error.
    pub(super) api_error: Option<ApiError>,
    /// Why a hook refused the prompt.
    block_reason: Option<String>,
    /// Why a slash command failed. It fails the turn only if the model is never called, since the CLI also compacts by itself.
    pub(super) command_error: Option<String>,
    /// What a hook said as it stopped the turn.
    pub hook_stop_reason: Option<String>,
    unauthorized_retries: u8,
}

impl Turn {
    pub fn new(session_id: Uuid, id: Uuid, origin: Origin, sends_deltas: bool, now: Duration) -> Self {
        let blocks = Blocks::new(Owner::Turn(id).scope(session_id), sends_deltas);
        Self { session_id, id, origin, began: now, blocks, ..Self::default() }
    }

    pub fn id(&self) -> Uuid {
        self.id
    }

    pub fn owner(&self) -> Owner {
        Owner::Turn(self.id)
    }

    /// It waits out the error that ended its last request.
    pub fn pause(&mut self, cx: &mut Context) {
        self.blocks.end(false, cx);
        // The result has counted what the replies so far used.
        (self.api_error, self.earlier_usage, self.reply_usage) = Default::default();
    }

    /// The model has answered, so earlier API errors are over. Returns the one that the turn got past.
    pub fn note_model_message(&mut self, usage: Spend) -> Option<ApiError> {
        (self.has_reply, self.unauthorized_retries, self.reply_usage) = (true, 0, usage);
        self.count_context();
        self.api_error.take()
    }

    pub fn note_reply_start(&mut self) {
        (self.earlier_usage, self.reply_usage, self.stop_reason) = (self.usage_of_replies(), Spend::default(), None);
    }

    /// Tokens with no price, and none of the subagents'.
    pub fn usage_of_replies(&self) -> Spend {
        self.earlier_usage.plus(self.reply_usage)
    }

    /// Only now is the usage final. A gateway may have reported none before.
    pub fn note_reply_end(&mut self, stop_reason: &str, usage: Spend) {
        self.stop_reason = Some(stop_reason.to_owned()).filter(|reason| !reason.is_empty());
        self.reply_usage = self.reply_usage.at_least(usage);
        self.count_context();
    }

    fn count_context(&mut self) {
        self.context_tokens = Some(self.reply_usage.tokens()).filter(|tokens| *tokens > 0).or(self.context_tokens);
    }

    /// Returns whether the hook's message is about the prompt, which it can't be once the model has answered.
    pub fn note_block(&mut self, reason: &str) -> bool {
        let is_about_prompt = self.tool_calls == 0 && !self.has_reply;
        if is_about_prompt {
            self.block_reason = Some(reason.to_owned());
        }
        is_about_prompt
    }

    /// Returns whether the turn has to be aborted now.
    pub fn count_unauthorized(&mut self) -> bool {
        if self.is_interrupted {
            return false;
        }
        self.unauthorized_retries += 1;
        if self.unauthorized_retries == MAX_UNAUTHORIZED {
            let message =
                "the API refused the credential three times; run `claude-sidecar cli auth login`, or fix the key"
                    .into();
            self.abort_error = Some(TurnError { code: TurnErrorCode::AuthFailed, message, http_status: Some(401) });
        }
        self.abort_error.is_some()
    }

    pub fn count_tool_call(&mut self) {
        self.tool_calls = self.tool_calls.saturating_add(1);
    }

    pub fn offer_output(&mut self, call: &ToolUse) {
        self.offered_outputs.push((call.id.clone(), call.input.to_owned()));
    }

    pub fn reject_output(&mut self, tool_id: &str) {
        self.offered_outputs.retain(|(offered_by, _)| offered_by != tool_id);
    }

    pub fn take_last_offered_output(&mut self) -> Option<Raw> {
        self.offered_outputs.pop().map(|(_, value)| value)
    }

    /// A host's turn ends only with a result that names it, or that names no turn and was asked for.
    pub fn is_ended_by(&self, result: &TurnResult) -> bool {
        let names_turn = result.inputs.iter().any(|id| *id == self.id || self.merged.contains(id));
        self.origin != Origin::Host || names_turn || !result.unsolicited && result.inputs.is_empty()
    }

    pub fn outcome_of(&self, result: &TurnResult, needs_output: bool) -> TurnOutcome {
        let lacks_output = needs_output && result.structured_output.is_none();
        if let Some(message) = self.command_error.as_ref().filter(|_| !result.called_model)
            && matches!(result.ending, TurnEnding::Success)
        {
            return if self.is_interrupted {
                self.cut_short()
            } else {
                TurnOutcome::failed(TurnErrorCode::CommandFailed, message)
            };
        }
        match (&result.ending, &self.api_error, &self.block_reason) {
            (TurnEnding::Success, _, Some(why)) if !result.called_model => {
                TurnOutcome::failed(TurnErrorCode::PromptBlocked, why)
            }
            (TurnEnding::Success, None, _) if !lacks_output || !result.called_model => TurnOutcome::Completed,
            _ if self.is_interrupted => self.cut_short(),
            (TurnEnding::Aborted, ..) => TurnOutcome::Interrupted,
            (TurnEnding::MaxTurns(message), ..) => TurnOutcome::failed(TurnErrorCode::MaxTurns, message),
            (TurnEnding::MaxBudget(message), ..) => TurnOutcome::failed(TurnErrorCode::MaxBudget, message),
            (TurnEnding::NoStructuredOutput(message), ..) => {
                TurnOutcome::failed(TurnErrorCode::NoStructuredOutput, message)
            }
            (TurnEnding::Api(error), ..) if error.kind == ApiErrorKind::PromptTooLong => {
                TurnOutcome::api_failure(error)
            }
            (TurnEnding::Api(of_result), Some(error), _) => TurnOutcome::api_failure(&error.completed_by(of_result)),
            (_, Some(error), _) | (TurnEnding::Api(error), ..) => TurnOutcome::api_failure(error),
            (TurnEnding::Failed(message), ..) => TurnOutcome::failed(TurnErrorCode::CliFailed, message),
            (TurnEnding::Success, ..) => {
                TurnOutcome::failed(TurnErrorCode::NoStructuredOutput, "the model gave no value for `output_schema`")
            }
        }
    }

    pub fn outcome_without_result(&self, seems_complete: bool) -> TurnOutcome {
        match &self.api_error {
            _ if self.is_interrupted => self.cut_short(),
            Some(error) => TurnOutcome::api_failure(error),
            None if seems_complete => TurnOutcome::Completed,
            None => TurnOutcome::failed(TurnErrorCode::CliFailed, "the CLI ended the turn without a result"),
        }
    }

    pub fn outcome_at_exit(&self, error: TurnError) -> TurnOutcome {
        if self.is_interrupted { self.cut_short() } else { TurnOutcome::Failed(error) }
    }

    fn cut_short(&self) -> TurnOutcome {
        self.abort_error.clone().map_or(TurnOutcome::Interrupted, TurnOutcome::Failed)
    }

    /// Ends the blocks that still stream, and gives all of `turn.completed` that the turn knows by itself.
    pub fn finish(mut self, outcome: TurnOutcome, cx: &mut Context) -> TurnCompleted {
        self.blocks.end(self.api_error.is_none(), cx);
        TurnCompleted {
            text: self.blocks.answer.text(),
            stop_reason: self.stop_reason,
            duration_ms: u64::try_from(cx.now.saturating_sub(self.began).as_millis()).unwrap_or(u64::MAX),
            tool_calls: self.tool_calls,
            context_tokens: self.context_tokens,
            ..outcome.into_completion(self.session_id, self.id)
        }
    }
}
