//! The host's requests that the CLI answers. One that changes the session holds back all behind it.

use serde_json::value::RawValue;

use super::Session;
use super::admission::Ticket;
use super::calls::{CallError, Reply, Then};
use super::link::Link;
use crate::claude::answers;
use crate::claude::control::Request;
use crate::controller::context::Context;
use crate::controller::order::Errand;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::input::is_blank;
use crate::wire::ops::Response;
use crate::wire::options::PermissionMode;
use crate::wire::session::{ContextCategory, ContextUsage, Done, ModelSet, PermissionSet, SideAnswer};
use crate::wire::state::McpServer;

const MAX_SIDE_ANSWER_BYTES: usize = 1 << 20;
const SIDE_CONTEXT_NOTE: &str =
    "Answered from the conversation so far, with no tools. A reply still being written was not seen.";

impl Session {
    pub(super) fn run_errands(&mut self, cx: &mut Context) {
        while self.errands.front().is_some_and(|(_, errand)| self.can_run(errand))
            && let Some((ticket, errand)) = self.errands.pop_front()
        {
            self.run_errand(ticket, errand, cx);
        }
    }

    fn can_run(&self, errand: &Errand) -> bool {
        !self.is_changing()
            && match self.link {
                Link::Awake => true,
                Link::Asleep | Link::Stopping => !errand.needs_cli(),
                // The CLI that is coming up has its plan already, so a change has to wait for it.
                Link::Launching | Link::Greeting => matches!(errand, Errand::Read | Errand::StopTask(_)),
            }
    }

    fn run_errand(&mut self, ticket: Ticket, errand: Errand, cx: &mut Context) {
        let awake = self.link == Link::Awake;
        let (request, reply) = match errand {
            Errand::Read if awake => (Request::McpStatus, Reply::Read),
            Errand::Read => return self.answer_read(&ticket.id, cx),
            Errand::Context => (Request::GetContextUsage, Reply::Context),
            Errand::Rename(ref title) => (Request::RenameSession { title }, Reply::Renamed(title.clone())),
            Errand::Rewind(params) => return self.begin_rewind(ticket, params, cx),
            Errand::SetModel { ref model, effort } => {
                (Request::SetModel { model: model.as_deref() }, Reply::ModelChanged { model: model.clone(), effort })
            }
            Errand::SetPermission(mode) => return self.set_permission(ticket, mode, cx),
            Errand::SetTools(tools) => return self.set_tools(ticket, tools, cx),
            Errand::StopTask(ref task_id) if awake => (Request::StopTask { task_id }, Reply::Done),
            Errand::StopTask(_) => return self.reply(ticket, Ok(Response::StopTask(Done {})), cx),
            Errand::SideAsk { .. } if self.facts.cli_is_dated => {
                let message =
                    "this CLI is too old for side.ask, and can't tell an answer from an error; update Claude Code";
                return self.reply(ticket, Err(Refusal::new(ErrorCode::Unsupported, message)), cx);
            }
            Errand::SideAsk { ref question, ref history, .. } => {
                self.expect_side_spending(cx);
                (Request::SideQuestion { question, history: history.clone() }, Reply::SideAnswer)
            }
            Errand::Control(ref request) => (Request::Raw(request), Reply::Raw),
        };
        self.call(&request, Then::Host(ticket, reply), cx);
    }

    fn set_permission(&mut self, ticket: Ticket, mode: PermissionMode, cx: &mut Context) {
        let reply = Reply::ModeChanged(mode.name());
        match self.config.check_mode(mode) {
            Err(refusal) => self.reply(ticket, Err(refusal), cx),
            Ok(()) if self.link == Link::Awake => {
                self.call(&Request::SetPermissionMode { mode: mode.name() }, Then::Host(ticket, reply), cx);
            }
            Ok(()) => self.errand_answered(ticket, reply, Ok(RawValue::NULL), cx),
        }
    }

    pub(super) fn errand_answered(
        &mut self,
        ticket: Ticket,
        reply: Reply,
        answer: Result<&RawValue, CallError>,
        cx: &mut Context,
    ) {
        match (reply, answer) {
            (Reply::Read, answer) => {
                answer.into_iter().for_each(|answer| self.note_mcp_servers(answer));
                self.answer_read(&ticket.id, cx);
            }
            (Reply::ModelRead, answer) => {
                self.note_settings(answer.ok(), false);
                // A resumed CLI would go back to the model of the last reply.
                self.facts.chosen_model = self.facts.chosen_model.take().or_else(|| self.facts.model.clone());
                self.reply(ticket, Ok(Response::SetModel(ModelSet { model: self.model() })), cx);
            }
            (Reply::Done, Ok(_)) => self.reply(ticket, Ok(Response::StopTask(Done {})), cx),
            (Reply::ToolsChanged, _) => self.reply(ticket, Ok(Response::SetTools(Done {})), cx),
            (Reply::ModeChanged(_), Err(CallError::Refused(error))) => {
                self.reply(ticket, Err(Refusal::new(ErrorCode::PermissionModeRefused, error.message)), cx);
            }
            (Reply::SideAnswer, Err(CallError::Refused(error))) if !error.is_unsupported() => {
                self.reply(ticket, side_answer(None), cx);
            }
            (_, Err(error)) => self.reply(ticket, Err(error.into_refusal()), cx),
            (Reply::Context, Ok(answer)) => self.reply(ticket, Ok(Response::Context(context_usage(answer))), cx),
            (Reply::SideAnswer, Ok(answer)) => self.reply(ticket, side_answer(answers::side_answer(answer)), cx),
            (Reply::Raw, Ok(answer)) => {
                self.reply(ticket, Ok(Response::Control(crate::wire::json::Object(answer.to_owned()))), cx)
            }
            (Reply::Renamed(title), Ok(_)) => {
                self.facts.title = Some(title);
                self.reply(ticket, Ok(Response::Rename(Done {})), cx);
            }
            (Reply::ModeChanged(mode), Ok(_)) => {
                self.facts.permission_mode = mode.to_owned();
                self.reply(ticket, Ok(Response::SetPermission(PermissionSet { permission_mode: mode.to_owned() })), cx);
            }
            (Reply::ModelChanged { model, effort }, Ok(answer)) => {
                self.facts.model = answers::chosen_model(answer).or_else(|| model.clone());
                self.facts.chosen_model = model;
                match effort {
                    Some(effort) => {
                        self.call(
                            &Request::set_effort(effort.name()),
                            Then::Host(ticket, Reply::EffortChanged(effort)),
                            cx,
                        );
                    }
                    None => self.call(&Request::GetSettings, Then::Host(ticket, Reply::ModelRead), cx),
                }
            }
            (Reply::EffortChanged(effort), Ok(_)) => {
                self.facts.chosen_effort = Some(effort.name().to_owned());
                self.call(&Request::GetSettings, Then::Host(ticket, Reply::ModelRead), cx);
            }
        }
    }

    /// What changed `by_command` was the user's choice, so a wake has to keep it.
    pub(super) fn note_settings(&mut self, answer: Option<&RawValue>, by_command: bool) {
        let Some((Some(model), effort)) = answer.map(answers::applied_settings) else { return };
        if by_command && self.cli.model.as_ref() == Some(&model) {
            if effort != self.cli.effort {
                self.facts.chosen_effort = effort.clone();
            }
        } else {
            self.facts.model = Some(model.clone());
            if by_command {
                self.facts.chosen_model = Some(model.clone());
            }
        }
        (self.cli.model, self.cli.effort) = (Some(model), effort);
    }

    fn note_mcp_servers(&mut self, answer: &RawValue) {
        let servers = answers::mcp_servers(answer).into_iter().filter(|(name, _)| !self.servers.is_registered(name));
        let servers = servers.map(|(name, status)| McpServer { name, status }).collect();
        if let Some(offers) = &mut self.facts.offers {
            offers.mcp_servers = servers;
        }
    }
}

fn context_usage(answer: &RawValue) -> ContextUsage {
    let context = answers::context(answer);
    let categories = context.categories.into_iter().map(|(name, tokens)| ContextCategory { name, tokens }).collect();
    ContextUsage { tokens: context.tokens, max_tokens: context.max_tokens, categories }
}

fn side_answer(answer: Option<String>) -> Result<Response, Refusal> {
    let answer = answer.filter(|answer| !is_blank(answer) && answer.len() <= MAX_SIDE_ANSWER_BYTES);
    answer.map(|answer| Response::SideAsk(SideAnswer { answer, context_note: SIDE_CONTEXT_NOTE.into() })).ok_or_else(
        || {
            Refusal::new(
                ErrorCode::NoAnswer,
                "the model gave no usable answer; ask again, or submit the question as a turn",
            )
        },
    )
}
