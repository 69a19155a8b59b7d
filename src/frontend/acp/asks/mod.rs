//! The engine's requests: approvals, Claude's questions, the forms of MCP servers and the hooks for buffers.
//!
//! Each is a task, which ends with an answer or is dropped when the engine withdraws the request. Any answer of the
//! client that is not a clear yes denies.

mod permissions;
mod questions;

use std::rc::Rc;

use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use self::permissions::{PermissionOption, allow, deny};
use super::agent::Agent;
use super::session::AcpSession;
use super::update::ToolCall;
use crate::claude::link::control;
use crate::claude::link::settings_report::SettingsReport;
use crate::claude::settings::always_allow;
use crate::wire::ops::call;
use crate::wire::requests::{
    Behavior, Elicitation, ElicitationAction, ElicitationResult, PermissionRequest, PermissionResult, Request,
};

pub const ELICIT: &str = "elicitation/create";

#[derive(Serialize)]
#[serde(rename_all = "camelCase", bound = "")]
struct RequestPermission<'a, T> {
    session_id: &'a str,
    tool_call: &'a ToolCall,
    options: &'a [PermissionOption<T>],
}

impl Agent {
    pub fn ask(self: Rc<Self>, id: u64, request: Request) {
        let session_id = match &request {
            Request::Permission(request) => request.tool.scope.session_id,
            Request::Elicitation(request) => request.scope.session_id,
            Request::HookCall(call) => call.scope.session_id,
            // The tool is that of another host of the daemon.
            Request::ToolCall(_) => return,
        };
        let Some(session) = self.route(session_id) else { return };
        let (agent, withdrawn) = (self.clone(), CancellationToken::new());
        self.asks.borrow_mut().insert(id, withdrawn.clone());
        self.spawn(async move {
            let answer = match request {
                Request::Permission(request) => {
                    withdrawn.run_until_cancelled(agent.decide(&session, &request)).await.map(|it| json!(it))
                }
                Request::Elicitation(request) => {
                    withdrawn.run_until_cancelled(ask_for_server(&session, request)).await.map(|it| json!(it))
                }
                // A file must not be left in the middle of its hand-over.
                Request::HookCall(call) => Some(session.serve_hook(agent.env(), &call).await),
                Request::ToolCall(_) => None,
            };
            if let Some(answer) = answer.filter(|_| !withdrawn.is_cancelled()) {
                agent.asks.borrow_mut().remove(&id);
                agent.engine.answer(id, &answer);
            }
        });
    }

    pub fn withdraw(&self, id: u64) {
        self.asks.borrow_mut().remove(&id).inspect(CancellationToken::cancel);
    }

    /// An "always" that the agent keeps itself must not override an ask rule.
    async fn needs_person(&self, session: &AcpSession, request: &PermissionRequest) -> Option<bool> {
        if always_allow::exact_command(request).is_none() || !always_allow::may_hide_ask_rule(request) {
            return request.needs_person;
        }
        let settings = self.engine.call::<call::Control>(session.control_params(&control::Request::GetSettings)).await;
        Some(settings.ok().is_none_or(|settings| SettingsReport::read(&settings.0).may_have_ask_rules()))
    }

    async fn decide(&self, session: &AcpSession, request: &PermissionRequest) -> PermissionResult {
        let request = &PermissionRequest { needs_person: self.needs_person(session, request).await, ..request.clone() };
        if permissions::was_always_allowed(session, request) {
            return allow();
        }
        let change = permissions::whole_change(request).await;
        session.until(|| session.is_greeted.get()).await;
        let (thread, mut call) = session.tools.borrow_mut().for_approval(request);
        if let Some(change) = change {
            call.content = Some(vec![change]);
        }
        let mut result = match crate::claude::tools::questions::read(&request.tool.tool_name, &request.input) {
            Some(questions) => questions::ask(session, &thread, call, &questions).await,
            None => match session.choose(&thread, &call, permissions::choices(session, request)).await {
                Some(effect) => effect.take(session, request),
                None => deny("The user did not allow this call."),
            },
        };
        // The user may have typed in the file while the approval was open.
        if result.behavior == Behavior::Allow
            && let Some(objection) =
                session.prepare_file(self.env(), &request.tool.tool_id, &request.tool.tool_name, &request.input).await
        {
            result = deny(&objection);
        }
        result
    }
}

impl AcpSession {
    /// Asks again whenever the client may have lost the request: after a load, and with the next prompt if it came
    /// outside one, where some clients drop it.
    pub async fn ask_user(&self, method: &str, params: impl Serialize) -> Value {
        loop {
            self.until(|| self.is_greeted.get()).await;
            let asked_in = self.prompts.borrow().first().cloned();
            let is_lost = || {
                let prompts = self.prompts.borrow();
                let is_in_prompt = prompts.iter().any(|open| asked_in.as_ref().is_some_and(|it| Rc::ptr_eq(it, open)));
                !self.is_greeted.get() || !prompts.is_empty() && !is_in_prompt
            };
            tokio::select! {
                biased;
                answer = self.client.call(method, &params) => return answer.unwrap_or_default(),
                () = self.until(is_lost) => {}
            }
        }
    }

    /// Gives what the chosen option stands for. `thread` is the session's name, or that of one of its subagents.
    pub async fn choose<T>(&self, thread: &str, tool_call: &ToolCall, options: Vec<PermissionOption<T>>) -> Option<T> {
        let params = RequestPermission { session_id: thread, tool_call, options: &options };
        let answer = self.ask_user("session/request_permission", params).await;
        let outcome = Some(&answer["outcome"]).filter(|outcome| outcome["outcome"] == "selected")?;
        options.into_iter().find(|option| outcome["optionId"] == option.id).map(|option| option.meaning)
    }
}

async fn ask_for_server(session: &AcpSession, request: Elicitation) -> ElicitationResult {
    let without_answer = |action| ElicitationResult { action, content: None };
    let mut params = match request.url {
        Some(url) if session.client.can().urls => json!({ "mode": "url", "url": url, "elicitationId": Uuid::new_v4() }),
        None if session.client.can().forms => {
            let given = request.schema.and_then(|schema| serde_json::from_str(schema.get()).ok());
            let mut schema: Map<String, Value> = given.unwrap_or_default();
            schema.insert("type".into(), "object".into());
            schema.entry("properties").or_insert(json!({}));
            json!({ "mode": "form", "requestedSchema": schema })
        }
        _ => return without_answer(ElicitationAction::Decline),
    };
    params["sessionId"] = session.name.clone().into();
    params["message"] = request.message.into();
    params["_meta"] = json!({ "claudeCode": { "mcpServer": request.server } });
    serde_json::from_value(session.ask_user(ELICIT, params).await).unwrap_or(without_answer(ElicitationAction::Cancel))
}
