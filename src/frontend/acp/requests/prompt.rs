//! `session/prompt`, steering and cancelling.
//!
//! A prompt goes into its session's queue as it comes. It waits here only behind a command of the front end's own.

use std::rc::Rc;

use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::commands;
use crate::claude::link::slash_commands::CLEAR;
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::content::{self, PromptBlock};
use crate::frontend::acp::rpc::{Result, RpcError};
use crate::frontend::acp::session::AcpSession;
use crate::frontend::acp::session::prompts::OpenPrompt;
use crate::json::Raw;
use crate::wire::input::{InputBlock, Mode, Submit};
use crate::wire::ops::call;
use crate::wire::session::{Interrupt, SetPermission};

pub const PLAN_REQUEST: &str = "The user approved this plan. Carry it out.\n\n";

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

impl Agent {
    pub async fn prompt(self: &Rc<Self>, id: Option<&Raw>, params: PromptParams) -> Result<Value> {
        let session = self.session(&params.session_id)?;
        let command = commands::find(&session, &params.prompt);
        let blocks = content::for_model(params.prompt)?;
        let request_id = id.and_then(|id| serde_json::from_str(id.get()).ok()).unwrap_or_default();
        let prompt = Rc::new(OpenPrompt::new(request_id));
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

    async fn run(
        self: &Rc<Self>,
        session: &Rc<AcpSession>,
        prompt: &OpenPrompt,
        blocks: Vec<InputBlock>,
    ) -> Result<()> {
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
        Ok(())
    }

    async fn run_turn(&self, session: &Rc<AcpSession>, prompt: &OpenPrompt, blocks: Vec<InputBlock>) -> Result<()> {
        let control = self.take_control(session).await?;
        if prompt.cancelled.is_cancelled() {
            return Ok(());
        }
        let submitted = self.submit(session, Some(prompt), blocks, Mode::Queue);
        drop(control);
        submitted.await?;
        session.until(|| !prompt.has_turn()).await;
        Ok(())
    }

    /// The request is made at once. `prompt` stays open until the work that comes of it is done.
    fn submit<'a>(
        &self,
        session: &AcpSession,
        prompt: Option<&'a OpenPrompt>,
        blocks: Vec<InputBlock>,
        mode: Mode,
    ) -> impl Future<Output = Result<()>> + use<'a> {
        let (id, literal) = (Uuid::new_v4(), Some(session.traits.borrow().literal_prompts));
        session.shown.borrow_mut().whole.insert(id.to_string());
        prompt.inspect(|prompt| prompt.inputs.borrow_mut().push(id));
        let (session_id, content) = (session.address(), Some(blocks));
        let submitted = self.engine.call::<call::Submit>(Submit {
            session_id,
            text: None,
            content,
            mode: Some(mode),
            literal,
            turn_id: Some(id),
        });
        async move {
            let forget =
                |_: &_| prompt.iter().for_each(|prompt| prompt.inputs.borrow_mut().retain(|other| *other != id));
            submitted.await.inspect_err(forget)?;
            Ok(())
        }
    }

    /// Carries out an approved plan in a conversation that holds nothing else.
    async fn start_afresh(
        &self,
        session: &Rc<AcpSession>,
        prompt: &OpenPrompt,
        plan: String,
        mode: &str,
    ) -> Result<()> {
        self.run_turn(session, prompt, vec![content::text(CLEAR.into())]).await?;
        if prompt.cancelled.is_cancelled() {
            return Ok(());
        }
        let set = SetPermission { session_id: session.address(), permission_mode: mode.into() };
        self.engine.call::<call::SetPermission>(set).await?;
        let request = format!("{PLAN_REQUEST}{plan}");
        self.run_turn(session, prompt, vec![content::text(request)]).await
    }

    pub async fn steer(&self, params: PromptParams) -> Result<Value> {
        let session = self.session(&params.session_id)?;
        let blocks = content::for_model(params.prompt)?;
        if blocks.is_empty() {
            return Err(RpcError::bad_param("prompt", "is blank; send some text"));
        }
        let _control = self.take_control(&session).await?;
        let is_at_work = |prompt: &&Rc<OpenPrompt>| prompt.has_turn() && !prompt.cancelled.is_cancelled();
        let running = session.prompts.borrow().iter().find(is_at_work).cloned();
        let is_running = running.is_some();
        if !is_running && params.meta["steering"]["idleBehavior"] == "promptRequired" {
            return Ok(json!({ "outcome": "promptRequired", "reason": "noRunningTurn" }));
        }
        self.submit(&session, running.as_deref(), blocks, Mode::Steer)
            .await
            .inspect_err(|_| session.changed.notify_waiters())?;
        Ok(json!({ "outcome": if is_running { "injected" } else { "startedNewTurn" } }))
    }

    pub async fn cancel(&self, session: &AcpSession) {
        session.cancel_prompts();
        self.stop_work(session).await;
    }

    /// Any other request is short, and just runs to its end.
    pub async fn cancel_request(&self, CancelRequest { request_id }: CancelRequest) {
        let find = |session: &Rc<AcpSession>| {
            let prompt = session.prompts.borrow().iter().find(|prompt| prompt.request_id == request_id).cloned()?;
            Some((session.clone(), prompt))
        };
        let Some((session, prompt)) = self.sessions.borrow().values().find_map(find) else { return };
        prompt.cancelled.cancel();
        let others_wait = session.prompts.borrow().iter().any(|other| other.has_turn() && !other.has_begun());
        if prompt.has_begun() && !others_wait {
            self.stop_work(&session).await;
        } else if let turn_id @ Some(_) = prompt.first_input() {
            let stop_tasks = Some(prompt.has_begun() && session.work.borrow().has_subagents);
            let interrupt = Interrupt { session_id: session.address(), turn_id, stop_tasks };
            self.engine.call::<call::Interrupt>(interrupt).await.ok();
        }
    }

    /// A shell in the background, such as a dev server, goes on unless subagents have to be stopped.
    async fn stop_work(&self, session: &AcpSession) {
        let _control = session.control.lock().await;
        let has_subagents = || session.work.borrow().has_subagents;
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
