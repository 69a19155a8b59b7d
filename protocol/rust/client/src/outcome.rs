//! From `turn.completed` to a result, or to the error that stands for it.

use std::ops::Deref;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::tool::parse;
use crate::wire::{TurnCompleted, TurnStatus, Usage};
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

/// No session began and nothing was spent, so the result has the nil UUID for its ids.
pub fn timeout_before_start() -> Error {
    let end = json!({
        "session_id": Uuid::nil(), "turn_id": Uuid::nil(), "status": TurnStatus::Interrupted, "text": "",
        "usage": Usage::default(), "cost_usd": 0, "duration_ms": 0, "tool_calls": 0, "tasks_running": [],
    });
    crate::link::read("turn.completed", &crate::wire::raw(&end)).map_or_else(|error| error, Error::Timeout)
}
