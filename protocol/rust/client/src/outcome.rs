//! From `turn.completed` to a result, or to the error that stands for it.

use std::ops::Deref;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::tool::parse;
use crate::wire::{TurnCompleted, TurnErrorCode, TurnStatus};
use crate::{Error, Result};

/// How a turn ended. The members of [`TurnCompleted`], such as `text`, `status` and `cost_usd`, are reached through it.
#[derive(Clone, Debug)]
pub struct TurnResult<Output = Value> {
    /// The structured answer. It is absent if none was asked for, or if the turn was interrupted or merged.
    pub output: Option<Output>,
    /// From `run`, it covers the turns that background agents caused too.
    pub completed: TurnCompleted,
}

impl<Output> Deref for TurnResult<Output> {
    type Target = TurnCompleted;

    fn deref(&self) -> &TurnCompleted {
        &self.completed
    }
}

pub fn check(end: TurnCompleted, timed_out: bool) -> Result<TurnCompleted> {
    match end.status {
        _ if timed_out => Err(Error::Timeout(end.into())),
        TurnStatus::Failed => Err(Error::Failed(end.into())),
        _ => Ok(end),
    }
}

pub fn with_output<Output: DeserializeOwned>(completed: TurnCompleted) -> Result<TurnResult<Output>> {
    match completed.structured_output.as_ref().map(|output| parse(output.get())).transpose() {
        Ok(output) => Ok(TurnResult { output, completed }),
        Err(problem) => Err(Error::InvalidOutput { problem, result: completed.into() }),
    }
}

pub fn lacks_only_output(end: &TurnCompleted) -> bool {
    end.error.as_ref().is_some_and(|error| error.code == TurnErrorCode::NoStructuredOutput)
}

/// A turn and its follow-ups as one: the last answer, the last output, the first failure, and the sums.
pub fn combine(first: &TurnCompleted, follow_ups: &[TurnCompleted]) -> TurnCompleted {
    let ends = || std::iter::once(first).chain(follow_ups);
    let output = ends().rev().find_map(|end| end.structured_output.clone());
    // A turn that only starts an agent, or only notes its end, need not give the output as well.
    let failure = ends().find(|end| end.status == TurnStatus::Failed && !(output.is_some() && lacks_only_output(end)));
    let mut whole = failure.or(follow_ups.last()).unwrap_or(first).clone();
    if whole.status == TurnStatus::Failed && failure.is_none() {
        (whole.status, whole.error) = (TurnStatus::Completed, None);
    }
    whole.turn_id = first.turn_id;
    whole.structured_output = output;
    whole.text = ends().rfind(|end| !end.text.is_empty()).unwrap_or(first).text.clone();
    macro_rules! sum {
        ($($($member:ident).+),+) => { $(whole.$($member).+ = ends().map(|end| end.$($member).+).sum();)+ };
    }
    sum!(cost_usd, duration_ms, tool_calls, usage.total_tokens);
    sum!(usage.input_tokens, usage.output_tokens, usage.cache_creation_tokens, usage.cache_read_tokens);
    whole
}
