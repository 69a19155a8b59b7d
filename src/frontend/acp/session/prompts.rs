//! The prompts that the client waits for, and the work that each of them stands for.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::AcpSession;
use crate::frontend::acp::rpc::{Result, RpcError};
use crate::wire::turn::{TurnCompleted, TurnError, TurnErrorCode, TurnStatus, Usage};

/// A `session/prompt` that has no response yet.
#[derive(Default)]
pub struct OpenPrompt {
    pub request_id: Value,
    pub cancelled: CancellationToken,
    /// This prompt has work that no queue of the engine orders, so later prompts are not submitted yet.
    pub goes_first: Cell<bool>,
    has_begun: Cell<bool>,
    /// The inputs whose work is not done: its own, and then the steers that came meanwhile.
    pub inputs: RefCell<Vec<Uuid>>,
    usage: Cell<Usage>,
    was_interrupted: Cell<bool>,
    error: RefCell<Option<TurnError>>,
    /// A plan that the user approved for a fresh context, and the mode to carry it out in.
    pub fresh_start: RefCell<Option<(String, &'static str)>>,
}

impl OpenPrompt {
    pub fn new(request_id: Value) -> Self {
        Self { request_id, ..Self::default() }
    }

    pub fn has_begun(&self) -> bool {
        self.has_begun.get()
    }

    pub fn has_turn(&self) -> bool {
        !self.inputs.borrow().is_empty()
    }

    pub fn first_input(&self) -> Option<Uuid> {
        self.inputs.borrow().first().copied()
    }

    pub fn response(&self, is_quota_used_up: bool) -> Result<Value> {
        let stop_reason = match self.error.take() {
            _ if self.cancelled.is_cancelled() || self.was_interrupted.get() => "cancelled",
            None => "end_turn",
            Some(error) => match error.code {
                TurnErrorCode::MaxTurns => "max_turn_requests",
                TurnErrorCode::MaxTokens => "max_tokens",
                TurnErrorCode::PromptBlocked | TurnErrorCode::Refusal => "refusal",
                TurnErrorCode::AuthFailed => return Err(RpcError::auth_required(error.message)),
                code => return Err(RpcError::of_turn(code, &error.message, is_quota_used_up)),
            },
        };
        let usage = self.usage.get();
        let usage = json!({
            "inputTokens": usage.input_tokens,
            "outputTokens": usage.output_tokens,
            "cachedReadTokens": usage.cache_read_tokens,
            "cachedWriteTokens": usage.cache_creation_tokens,
            "totalTokens": usage.total_tokens,
        });
        Ok(json!({ "stopReason": stop_reason, "usage": usage }))
    }
}

impl AcpSession {
    pub fn cancel_prompts(&self) {
        for prompt in self.prompts.borrow().iter() {
            prompt.cancelled.cancel();
        }
    }

    pub fn has_before(&self, prompt: &OpenPrompt, fits: impl Fn(&OpenPrompt) -> bool) -> bool {
        self.prompts.borrow().iter().take_while(|open| !std::ptr::eq(&***open, prompt)).any(|open| fits(open))
    }

    pub fn prompt_of(&self, turn_id: Uuid) -> Option<Rc<OpenPrompt>> {
        self.prompts.borrow().iter().find(|prompt| prompt.inputs.borrow().contains(&turn_id)).cloned()
    }

    pub fn begin_turn(&self, turn_id: Uuid) {
        if let Some(prompt) = self.prompt_of(turn_id) {
            prompt.has_begun.set(true);
            self.stream.borrow_mut().begin_prompt();
            self.changed.notify_waiters();
        }
    }

    pub fn running_prompt(&self) -> Option<Rc<OpenPrompt>> {
        self.prompts.borrow().iter().rfind(|prompt| prompt.has_begun()).cloned()
    }

    pub fn end_work(&self, work: &TurnCompleted) {
        let Some(prompt) = self.prompt_of(work.turn_id) else { return };
        prompt.inputs.borrow_mut().retain(|id| *id != work.turn_id);
        prompt.usage.set(prompt.usage.get().plus(work.usage));
        prompt.was_interrupted.set(work.status == TurnStatus::Interrupted);
        if let Some(error) = &work.error {
            prompt.error.borrow_mut().get_or_insert_with(|| error.clone());
        }
        self.changed.notify_waiters();
    }

    /// Ends the open prompts, of which the engine will send no more news.
    pub fn abandon_prompts(&self, why: &str) {
        for prompt in self.prompts.borrow().iter().filter(|prompt| prompt.has_begun() || prompt.has_turn()) {
            prompt.inputs.take();
            prompt.error.replace(Some(TurnError::new(TurnErrorCode::CliExited, why)));
        }
        self.changed.notify_waiters();
    }
}
