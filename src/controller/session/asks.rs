//! Requests to the host. Each ends once: by the host's answer, or by `request.cancelled`.

use serde_json::json;

use super::Session;
use crate::claude::control::{self, Decision};
use crate::claude::frames::CliRequest;
use crate::claude::mcp;
use crate::controller::context::Answer;
use crate::controller::context::{Ask, AskKind, Context};
use crate::json;
use crate::wire::events::{CancelReason, Event, NoticeCode, RequestCancelled, Scope};
use crate::wire::params;
use crate::wire::requests::{Elicitation, ElicitationAction, ElicitationResult, Request};

const NO_HOST: &str = "the host is no longer there to answer";
const WITHDRAWN: &str = "the request was withdrawn";

/// What a request is about, and who waits for its answer.
pub struct Subject {
    pub scope: Scope,
    pub tool_id: Option<String>,
    pub cli_request: String,
    pub kind: AskKind,
}

impl Session {
    pub(super) fn cli_asked(&mut self, id: String, request: CliRequest, cx: &mut Context) {
        // Asking the host again could run its tool twice.
        if self.asks.iter().any(|open| cx.asks.get(*open).is_some_and(|ask| ask.cli_request == id)) {
            return;
        }
        match request {
            CliRequest::Mcp { server, message } => self.serve_mcp(id, server, message, cx),
            CliRequest::Permission(ask) if self.is_ready() => self.ask_permission(id, ask, cx),
            CliRequest::Hook(callback) if self.is_ready() => self.call_hook(id, callback, cx),
            CliRequest::Elicitation { server, message, schema, url }
                if self.is_ready() && self.config.options.elicitation == Some(true) =>
            {
                let prefix = mcp::full_name(&mcp::spelt_in_names(&server), "");
                let call = self.tools.find(|name| name.starts_with(&prefix));
                let scope = call.map_or_else(|| Scope { turn_id: None, ..self.scope() }, |(_, scope)| scope.clone());
                let subject =
                    Subject { scope: scope.clone(), tool_id: None, cli_request: id, kind: AskKind::Elicitation };
                self.ask(
                    &Request::Elicitation(Elicitation {
                        scope: scope.clone(),
                        server,
                        message,
                        schema: schema.map(ToOwned::to_owned),
                        url,
                    }),
                    subject,
                    cx,
                );
            }
            CliRequest::Elicitation { .. } => self.write(control::answer(&id, &declined()), cx),
            CliRequest::Unknown { subtype } => {
                self.write(control::refusal(&id, &format!("{subtype} is not supported")), cx)
            }
            CliRequest::Permission(_) | CliRequest::Hook(_) => {
                self.write(control::refusal(&id, "the session is not open yet"), cx)
            }
        }
    }

    pub(super) fn ask(&mut self, request: &Request, subject: Subject, cx: &mut Context) {
        let Subject { scope, tool_id, cli_request, kind } = subject;
        let ask = Ask { session: self.key, request: request.clone(), scope, tool_id, cli_request, kind };
        let runs_tool = !matches!(ask.kind, AskKind::Hook { guards_tool: false });
        let in_stopping_turn = self.turn.as_ref().is_some_and(|turn| turn.interrupted && turn.scope == ask.scope);
        if cx.host_gone {
            return self.fail_ask(&ask, NO_HOST, cx);
        }
        let tool_has_ended = ask.tool_id.as_ref().is_some_and(|tool_id| self.tools.scope_of(tool_id).is_none());
        if self.is_ending() || tool_has_ended || runs_tool && in_stopping_turn {
            return self.write(failure(&ask, WITHDRAWN), cx);
        }
        let id = cx.asks.register(ask);
        cx.request(id, request.clone());
        self.asks.insert(id);
    }

    pub fn answer(&mut self, id: u64, answer: Answer, cx: &mut Context) {
        let Some(ask) = self.take_ask(id, cx) else { return };
        let result = match answer {
            Ok(result) => result,
            Err(message) => return self.fail_ask(&ask, &message, cx),
        };
        let line = match &ask.kind {
            AskKind::Permission { .. } => self.decide(&ask, result),
            AskKind::ToolCall { rpc_id, .. } => {
                if super::host_tools::lacks_content(result) {
                    let message = format!(
                        "the answer to {} {id} has no `content`, so the model got nothing of it",
                        ask.request.op()
                    );
                    super::notices::emit(&ask.scope, NoticeCode::BadResponse, &message, Some(json!({ "id": id })), cx);
                }
                super::host_tools::tool_result(&ask.cli_request, rpc_id, result)
            }
            AskKind::Hook { .. } => self.hook_output(&ask, result),
            AskKind::Elicitation => params::read_result::<ElicitationResult>(result)
                .map(|result| control::answer(&ask.cli_request, &result)),
        };
        match line {
            Ok(line) => self.write(line, cx),
            Err(problem) => {
                let message = format!("the answer to {} {id} is malformed: {problem}", ask.request.op());
                super::notices::emit(&ask.scope, NoticeCode::BadResponse, &message, Some(json!({ "id": id })), cx);
                self.fail_ask(&ask, "", cx);
            }
        }
    }

    fn take_ask(&mut self, id: u64, cx: &mut Context) -> Option<Ask> {
        self.asks.remove(&id);
        cx.asks.complete(id)
    }

    fn fail_ask(&mut self, ask: &Ask, message: &str, cx: &mut Context) {
        if matches!(ask.kind, AskKind::Permission { .. } | AskKind::Hook { guards_tool: true }) {
            self.tools.mark_denied(ask.tool_id.as_deref().unwrap_or_default());
        }
        self.write(failure(ask, message), cx);
    }

    /// Tells the host alone, for when the CLI has given up the request or is about to.
    pub(super) fn withdraw_asks(
        &mut self,
        is_wanted: impl Fn(&Ask) -> bool,
        reason: CancelReason,
        cx: &mut Context,
    ) -> Vec<Ask> {
        let ids: Vec<u64> = self.asks.iter().copied().filter(|id| cx.asks.get(*id).is_some_and(&is_wanted)).collect();
        let withdraw = |id| {
            let ask = self.take_ask(id, cx)?;
            cx.emit(Event::RequestCancelled(RequestCancelled {
                scope: ask.scope.clone(),
                id,
                reason,
                tool_id: ask.tool_id.clone(),
            }));
            Some(ask)
        };
        ids.into_iter().filter_map(withdraw).collect()
    }

    /// Tells both sides, for when the CLI may still be waiting.
    pub(super) fn fail_asks(&mut self, is_wanted: impl Fn(&Ask) -> bool, reason: CancelReason, cx: &mut Context) {
        self.withdraw_asks(is_wanted, reason, cx).iter().for_each(|ask| self.write(failure(ask, WITHDRAWN), cx));
    }

    pub(super) fn cli_withdrew(&mut self, is_wanted: impl Fn(&Ask) -> bool, cx: &mut Context) {
        self.withdraw_asks(is_wanted, CancelReason::Withdrawn, cx);
    }

    pub fn host_left(&mut self, cx: &mut Context) {
        self.withdraw_asks(|_| true, CancelReason::Closed, cx).iter().for_each(|ask| self.fail_ask(ask, NO_HOST, cx));
    }
}

/// The answer that is safe when the host gave none that can be used.
fn failure(ask: &Ask, message: &str) -> Vec<u8> {
    let or_else = |default: String| if message.trim().is_empty() { default } else { message.to_owned() };
    let id = &ask.cli_request;
    match &ask.kind {
        AskKind::Permission { tool_name } => control::answer(
            id,
            &Decision::Deny { message: &or_else(format!("{tool_name} was refused")), interrupt: false },
        ),
        AskKind::ToolCall { rpc_id, .. } => {
            let text = or_else("the host gave no usable result".into());
            mcp::answer(id, &mcp::call_result(rpc_id, vec![mcp::Content::Text { text }], true))
        }
        AskKind::Hook { guards_tool: true } => {
            control::answer(id, &control::hook_denial(&or_else("the host's hook failed".into())))
        }
        AskKind::Hook { guards_tool: false } => control::answer(id, &json::empty_object()),
        AskKind::Elicitation => control::answer(id, &declined()),
    }
}

fn declined() -> ElicitationResult {
    ElicitationResult { action: ElicitationAction::Decline, content: None }
}
