//! `session/prompt`, steering and cancelling.
//!
//! A prompt goes into its session's queue as it comes. It waits here only behind a command of the front end's own.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::agent::Agent;
use super::commands;
use super::content::{self, PromptBlock};
use super::rpc::{Error, Result};
use super::session::Session;
use crate::claude::link::commands::CLEAR;
use crate::json::Raw;
use crate::wire::input::{InputBlock, Mode, Submit};
use crate::wire::ops::call;
use crate::wire::session::{Interrupt, SetPermission};
use crate::wire::turn::{TurnCompleted, TurnError, TurnErrorCode, TurnStatus, Usage};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PromptParams {
    session_id: String,
    pub prompt: Vec<PromptBlock>,
    #[serde(rename = "_meta", default)]
    meta: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CancelRequest {
    request_id: Value,
}

/// A `session/prompt` that has no response yet.
#[derive(Default)]
pub struct Prompt {
    request_id: Value,
    pub cancelled: CancellationToken,
    /// It has something to do that no queue of the engine orders, so later prompts are not submitted yet.
    pub goes_first: Cell<bool>,
    has_begun: Cell<bool>,
    /// Its own turn, while that waits or runs.
    turn_id: Cell<Option<Uuid>>,
    /// The subagents that ran when it began, which it does not wait for.
    earlier_subagents: RefCell<Vec<String>>,
    usage: Cell<Usage>,
    was_interrupted: Cell<bool>,
    error: RefCell<Option<TurnError>>,
    /// A plan that the user approved for a fresh context, and the mode to carry it out in.
    pub fresh_start: RefCell<Option<(String, &'static str)>>,
}

impl Prompt {
    pub fn has_begun(&self) -> bool {
        self.has_begun.get()
    }

    pub fn has_turn(&self) -> bool {
        self.turn_id.get().is_some()
    }

    fn response(&self, is_quota_used_up: bool) -> Result<Value> {
        let stop_reason = match self.error.take() {
            _ if self.cancelled.is_cancelled() || self.was_interrupted.get() => "cancelled",
            None => "end_turn",
            Some(error) => match error.code {
                TurnErrorCode::MaxTurns => "max_turn_requests",
                TurnErrorCode::MaxTokens => "max_tokens",
                TurnErrorCode::PromptBlocked | TurnErrorCode::Refusal => "refusal",
                TurnErrorCode::AuthFailed => return Err(Error::auth_required(error.message)),
                code => return Err(Error::of_turn(code, &error.message, is_quota_used_up)),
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

    fn count(&self, more: Usage) {
        let mut usage = self.usage.get();
        usage.input_tokens = usage.input_tokens.saturating_add(more.input_tokens);
        usage.output_tokens = usage.output_tokens.saturating_add(more.output_tokens);
        usage.cache_read_tokens = usage.cache_read_tokens.saturating_add(more.cache_read_tokens);
        usage.cache_creation_tokens = usage.cache_creation_tokens.saturating_add(more.cache_creation_tokens);
        usage.total_tokens = usage.total_tokens.saturating_add(more.total_tokens);
        self.usage.set(usage);
    }
}

impl Session {
    pub fn cancel_prompts(&self) {
        for prompt in self.prompts.borrow().iter() {
            prompt.cancelled.cancel();
        }
    }

    pub fn has_before(&self, prompt: &Prompt, fits: impl Fn(&Prompt) -> bool) -> bool {
        self.prompts.borrow().iter().take_while(|open| !std::ptr::eq(&***open, prompt)).any(|open| fits(open))
    }

    pub fn is_queued(&self, turn_id: Uuid) -> bool {
        self.prompts.borrow().iter().any(|prompt| prompt.turn_id.get() == Some(turn_id) && !prompt.has_begun())
    }

    pub fn begin_turn(&self, turn_id: Uuid) {
        if let Some(prompt) = self.prompts.borrow().iter().find(|prompt| prompt.turn_id.get() == Some(turn_id)) {
            if !prompt.has_begun.replace(true) {
                prompt.earlier_subagents.replace(self.work.borrow().subagents.clone());
            }
            self.stream.borrow_mut().begin_prompt();
            self.changed.notify_waiters();
        }
    }

    pub fn running_prompt(&self) -> Option<Rc<Prompt>> {
        self.prompts.borrow().iter().rfind(|prompt| prompt.has_begun()).cloned()
    }

    /// A turn that is no prompt's own, such as a steer or a subagent's follow-up, counts for the oldest that is open.
    /// Gives whether a prompt's response will tell of the turn's error.
    pub fn end_turn(&self, turn: &TurnCompleted) -> bool {
        let prompts = self.prompts.borrow();
        let owner = prompts.iter().find(|prompt| prompt.turn_id.get() == Some(turn.turn_id));
        let Some(prompt) = owner.or_else(|| prompts.iter().find(|prompt| prompt.has_begun())) else { return false };
        prompt.count(turn.usage);
        if owner.is_some() {
            prompt.turn_id.set(None);
            prompt.was_interrupted.set(turn.status == TurnStatus::Interrupted);
        }
        // A turn that ran before the prompt's own is none of its work.
        let is_its_work = prompt.turn_id.get().is_none();
        if let Some(error) = turn.error.as_ref().filter(|_| is_its_work) {
            prompt.error.borrow_mut().get_or_insert_with(|| error.clone());
        }
        self.changed.notify_waiters();
        is_its_work
    }

    /// The engine will tell no more of them.
    pub fn abandon_prompts(&self, why: &str) {
        for prompt in self.prompts.borrow().iter().filter(|prompt| prompt.has_begun() || prompt.has_turn()) {
            prompt.turn_id.set(None);
            prompt.error.replace(Some(TurnError::new(TurnErrorCode::CliExited, why)));
        }
        self.changed.notify_waiters();
    }

    /// The CLI died, and with it the subagents that prompts were waiting for.
    pub fn fail_waiting_prompts(&self, why: &str) {
        for prompt in self.prompts.borrow().iter().filter(|prompt| prompt.has_begun() && prompt.turn_id.get().is_none())
        {
            prompt.error.borrow_mut().get_or_insert_with(|| TurnError::new(TurnErrorCode::CliExited, why));
        }
    }
}

impl Agent {
    pub async fn prompt(self: &Rc<Self>, id: Option<&Raw>, params: PromptParams) -> Result<Value> {
        let session = self.session(&params.session_id)?;
        let command = commands::find(&session, &params.prompt);
        let blocks = content::for_model(params.prompt)?;
        let request_id = id.and_then(|id| serde_json::from_str(id.get()).ok()).unwrap_or_default();
        let prompt = Rc::new(Prompt { request_id, ..Prompt::default() });
        session.prompts.borrow_mut().push(prompt.clone());
        session.changed.notify_waiters();
        if session.owes_commands.take() {
            session.send_commands();
        }
        let outcome = match command {
            Some(command) => self.run_command(&session, &prompt, command).await,
            None => self.run(&session, &prompt, blocks).await,
        };
        if prompt.cancelled.is_cancelled() && prompt.has_begun() {
            // Whoever cancelled holds this until the work has stopped, and so until every update is sent.
            drop(session.control.lock().await);
        }
        session.prompts.borrow_mut().retain(|open| !Rc::ptr_eq(open, &prompt));
        session.changed.notify_waiters();
        if session.has_old_login.get() || self.account.is_logged_out() {
            self.check_login();
        }
        match outcome {
            Err(error) if !prompt.cancelled.is_cancelled() => Err(error),
            _ => prompt.response(self.account.is_used_up.get()),
        }
    }

    async fn run(self: &Rc<Self>, session: &Rc<Session>, prompt: &Prompt, blocks: Vec<InputBlock>) -> Result<()> {
        let waits = || session.has_before(prompt, |earlier| earlier.goes_first.get());
        prompt.goes_first.set(waits());
        if prompt.cancelled.run_until_cancelled(session.until(|| !waits())).await.is_none() || blocks.is_empty() {
            return Ok(());
        }
        self.name_after(session, &blocks);
        prompt.goes_first.set(false);
        session.changed.notify_waiters();
        self.run_turn(session, prompt, blocks).await?;
        while let Some((plan, mode)) = prompt.fresh_start.take() {
            prompt.goes_first.set(true);
            self.start_afresh(session, prompt, plan, mode).await?;
        }
        prompt.goes_first.set(false);
        session.changed.notify_waiters();
        let had_subagents = Cell::new(false);
        let is_done = || {
            let (work, earlier) = (session.work.borrow(), prompt.earlier_subagents.borrow());
            let has_own_subagents = work.subagents.iter().any(|task| !earlier.contains(task));
            // A session that is busy with the next prompt owes this one nothing, unless its subagents have yet to report.
            had_subagents.set(had_subagents.get() || has_own_subagents);
            let has_moved_on = !had_subagents.get() && session.prompts.borrow().iter().any(|other| other.has_turn());
            !prompt.has_begun() || !has_own_subagents && (!work.is_busy || has_moved_on)
        };
        prompt.cancelled.run_until_cancelled(session.until(is_done)).await;
        Ok(())
    }

    async fn run_turn(&self, session: &Rc<Session>, prompt: &Prompt, blocks: Vec<InputBlock>) -> Result<()> {
        let control = self.take_control(session).await?;
        if prompt.cancelled.is_cancelled() {
            return Ok(());
        }
        let turn_id = Uuid::new_v4();
        prompt.turn_id.set(Some(turn_id));
        let submitted = self.engine.call::<call::Submit>(submit(session, blocks, Mode::Queue, Some(turn_id)));
        drop(control);
        submitted.await?;
        session.until(|| prompt.turn_id.get().is_none()).await;
        Ok(())
    }

    /// Carries out an approved plan in a conversation that holds nothing else.
    async fn start_afresh(&self, session: &Rc<Session>, prompt: &Prompt, plan: String, mode: &str) -> Result<()> {
        self.run_turn(session, prompt, vec![content::text(CLEAR.into())]).await?;
        if prompt.cancelled.is_cancelled() {
            return Ok(());
        }
        let set = SetPermission { session_id: session.address(), permission_mode: mode.into() };
        self.engine.call::<call::SetPermission>(set).await?;
        let request = format!("The user approved this plan. Carry it out.\n\n{plan}");
        self.run_turn(session, prompt, vec![content::text(request)]).await
    }

    pub async fn steer(&self, params: PromptParams) -> Result<Value> {
        let session = self.session(&params.session_id)?;
        let blocks = content::for_model(params.prompt)?;
        if blocks.is_empty() {
            return Err(Error::bad_param("prompt", "is blank; send some text"));
        }
        let _control = self.take_control(&session).await?;
        let is_at_work =
            |prompt: &Rc<Prompt>| (prompt.has_begun() || prompt.has_turn()) && !prompt.cancelled.is_cancelled();
        let is_running = session.prompts.borrow().iter().any(is_at_work);
        if !is_running && params.meta["steering"]["idleBehavior"] == "promptRequired" {
            return Ok(json!({ "outcome": "promptRequired", "reason": "noRunningTurn" }));
        }
        self.engine.call::<call::Submit>(submit(&session, blocks, Mode::Steer, None)).await?;
        Ok(json!({ "outcome": if is_running { "injected" } else { "startedNewTurn" } }))
    }

    pub async fn cancel(&self, session: &Session) {
        session.cancel_prompts();
        self.stop_work(session).await;
    }

    /// Any other request is short, and just runs to its end.
    pub async fn cancel_request(&self, CancelRequest { request_id }: CancelRequest) {
        let find = |session: &Rc<Session>| {
            let prompt = session.prompts.borrow().iter().find(|prompt| prompt.request_id == request_id).cloned()?;
            Some((session.clone(), prompt))
        };
        let Some((session, prompt)) = self.sessions.borrow().values().find_map(find) else { return };
        prompt.cancelled.cancel();
        let others_wait = session.prompts.borrow().iter().any(|other| other.has_turn() && !other.has_begun());
        if prompt.has_begun() && !others_wait {
            self.stop_work(&session).await;
        } else if let turn_id @ Some(_) = prompt.turn_id.get() {
            let interrupt = Interrupt { session_id: session.address(), turn_id, stop_tasks: None };
            self.engine.call::<call::Interrupt>(interrupt).await.ok();
        }
    }

    /// A shell in the background, such as a dev server, goes on unless subagents have to be stopped.
    async fn stop_work(&self, session: &Session) {
        let _control = session.control.lock().await;
        let has_subagents = || !session.work.borrow().subagents.is_empty();
        let interrupt = |stop_tasks| {
            let interrupt = Interrupt { session_id: session.address(), turn_id: None, stop_tasks: Some(stop_tasks) };
            self.engine.call::<call::Interrupt>(interrupt)
        };
        interrupt(has_subagents()).await.ok();
        // One may have begun before the interrupt arrived, or its follow-up may be due.
        if has_subagents() || session.work.borrow().is_busy {
            interrupt(true).await.ok();
        }
    }
}

fn submit(session: &Session, blocks: Vec<InputBlock>, mode: Mode, turn_id: Option<Uuid>) -> Submit {
    let literal = Some(session.traits.borrow().literal_prompts);
    let session_id = session.address();
    Submit { session_id, text: None, content: Some(blocks), mode: Some(mode), literal, turn_id }
}
