//! The sessions' events, as updates.

use std::rc::Rc;

use serde::Serialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::agent::Agent;
use super::names;
use super::session::{Session, Work};
use super::stream::Voice;
use super::tools::{CallRef, Outcome};
use super::update::{Chunk, Severity, Status, Update};
use crate::json::{Fields, Raw};
use crate::wire::events::{BlockText, Event, Notice, NoticeCode, ToolRef};
use crate::wire::meters::UsageUpdated;
use crate::wire::turn::{TurnCompleted, TurnErrorCode, TurnStatus};

pub fn call_ref(tool: &ToolRef) -> CallRef<'_> {
    CallRef { id: &tool.tool_id, name: &tool.tool_name, parent: tool.scope.parent_tool_id.as_deref() }
}

impl Agent {
    pub fn show_event(self: &Rc<Self>, event: Event) {
        let with = |id: Uuid, act: &mut dyn FnMut(&Session)| {
            if let Some(session) = self.route(id) {
                act(&session);
            }
        };
        match &event {
            Event::SessionReady(state) | Event::SessionUpdated(state) => {
                with(state.session_id, &mut |session| session.take_state(state));
            }
            Event::SessionClosed(closed) => with(closed.session_id, &mut Session::lose_cli),
            Event::MessageDelta(block) => with(block.scope.session_id, &mut |it| it.write(Voice::Answer, block)),
            Event::ThinkingDelta(block) => with(block.scope.session_id, &mut |it| it.write(Voice::Thought, block)),
            Event::MessageCompleted(block) => with(block.scope.session_id, &mut |it| it.relay(Voice::Answer, block)),
            Event::ThinkingCompleted(block) => with(block.scope.session_id, &mut |it| it.relay(Voice::Thought, block)),
            Event::MessageDiscarded(block) | Event::MessageRetracted(block) if block.scope.parent_tool_id.is_none() => {
                with(block.scope.session_id, &mut Session::disown_text);
            }
            Event::ToolDelta(delta) => with(delta.tool.scope.session_id, &mut |session| {
                session.interrupt_text(&delta.tool);
                session.tools.borrow_mut().announce(call_ref(&delta.tool));
            }),
            Event::ToolStarted(started) => with(started.tool.scope.session_id, &mut |session| {
                session.interrupt_text(&started.tool);
                session.tools.borrow_mut().start(call_ref(&started.tool), &started.input);
            }),
            Event::ToolDiscarded(tool) => with(tool.scope.session_id, &mut |session| {
                session.tools.borrow_mut().abandon(call_ref(tool), "The call was not made.");
            }),
            Event::ToolCompleted(done) => with(done.tool.scope.session_id, &mut |session| {
                let patch = done.patch.as_deref().filter(|_| done.truncated != Some(true));
                let outcome =
                    Outcome { content: &done.content, is_error: done.is_error, patch, result: done.result.as_deref() };
                session.tools.borrow_mut().complete(call_ref(&done.tool), outcome);
            }),
            Event::ShellOutput(output) => with(output.scope.session_id, &mut |session| {
                session.tools.borrow_mut().show_output(&output.tool_id, &output.text, output.skipped_bytes);
            }),
            Event::UsageUpdated(usage) => with(usage.session_id, &mut |session| session.send_usage(usage)),
            Event::QuotaUpdated(updated) => self.take_quota(&updated.quota),
            Event::CommandsUpdated(updated) => with(updated.session_id, &mut |session| {
                session.take_commands(&updated.commands);
                session.send_commands();
            }),
            Event::McpUpdated(updated) => with(updated.session_id, &mut |it| it.take_server(&updated.server)),
            Event::Notice(notice) => with(notice.scope.session_id, &mut |session| session.take_notice(notice)),
            Event::TurnStarted(turn) => with(turn.session_id, &mut |session| session.begin_turn(turn.turn_id)),
            Event::TurnCompleted(turn) => with(turn.session_id, &mut |session| session.complete_turn(turn)),
            Event::RequestCancelled(request) => self.withdraw(request.id),
            Event::CliRaw(raw) => with(raw.session_id, &mut |session| session.forward(&raw.frame)),
            _ => {}
        }
    }
}

impl Session {
    fn write(&self, voice: Voice, block: &BlockText) {
        if block.scope.parent_tool_id.is_none() {
            self.stream.borrow_mut().write(voice, block.message_id.clone(), block.text.clone());
        }
    }

    /// A subagent's text has no deltas, and goes only to a client that can set it apart.
    fn relay(&self, voice: Voice, block: &BlockText) {
        if let Some(parent) = block.scope.parent_tool_id.as_ref().filter(|_| self.traits.borrow().shows_subagent_text) {
            let chunk = Chunk::text(block.message_id.clone(), block.text.clone()).of_subagent(parent);
            self.stream.borrow().send(voice, chunk);
        }
    }

    fn interrupt_text(&self, tool: &ToolRef) {
        if tool.scope.parent_tool_id.is_none() {
            self.stream.borrow_mut().end_message();
        }
    }

    /// ACP can't take a chunk back, so the user is told.
    fn disown_text(&self) {
        self.tell(Severity::Info, "Claude gave up the text above.".into());
        self.stream.borrow_mut().end_message();
    }

    fn send_usage(&self, usage: &UsageUpdated) {
        if let Some(size) = usage.max_context_tokens {
            let cost = json!({ "amount": usage.total_cost_usd, "currency": "USD" });
            self.send(Update::Usage { used: usage.context_tokens, size, cost });
        }
    }

    pub fn lose_cli(&self) {
        self.needs_opening.set(true);
        self.withdraw_logins();
        self.work.replace(Work::default());
        self.changed.notify_waiters();
    }

    fn complete_turn(&self, turn: &TurnCompleted) {
        // A steer that merges, or a queued prompt that is cancelled, ends in the middle of another turn.
        if turn.merged_into.is_none() && !self.is_queued(turn.turn_id) {
            let mut stream = self.stream.borrow_mut();
            let was_stopped = turn.status == TurnStatus::Interrupted;
            stream.end_compaction(if was_stopped { Status::Cancelled } else { Status::Failed }, None);
            stream.end_turn();
        }
        let is_reported = self.end_turn(turn);
        match &turn.error {
            // A CLI keeps the credential that it started with.
            Some(error) if error.code == TurnErrorCode::AuthFailed => self.has_old_login.set(true),
            // Its stop reason has no room for the cause.
            Some(error)
                if !is_reported || matches!(error.code, TurnErrorCode::PromptBlocked | TurnErrorCode::Refusal) =>
            {
                self.tell(Severity::Warning, names::for_client(&error.message));
            }
            _ => {}
        }
    }

    fn take_notice(&self, notice: &Notice) {
        let message = names::for_client(&notice.message);
        match notice.code {
            NoticeCode::CliExited => self.fail_waiting_prompts(&message),
            // The failed call says so already, and the other two are for developers.
            NoticeCode::PermissionDenied | NoticeCode::CliOutput | NoticeCode::BadResponse => {
                tracing::info!("{message}")
            }
            _ if notice.scope.parent_tool_id.is_some() || message.is_empty() => {}
            NoticeCode::Compacting => self.stream.borrow_mut().begin_compaction(Uuid::new_v4().to_string()),
            // The end of the turn tells the client.
            NoticeCode::CompactionFailed if self.running_prompt().is_some_and(|it| it.cancelled.is_cancelled()) => {}
            NoticeCode::CompactionFailed => {
                self.stream.borrow_mut().end_compaction(Status::Failed, None);
                self.tell(Severity::Warning, message);
            }
            NoticeCode::Compacted => {
                let mut stream = self.stream.borrow_mut();
                stream.begin_compaction(Uuid::new_v4().to_string());
                stream.end_compaction(Status::Completed, None);
            }
            // It explains a wait, and is no part of the answer.
            NoticeCode::Retry if !self.client.can().notices => {
                self.stream.borrow_mut().interject(Voice::Thought, format!("{message}\n\n"));
            }
            NoticeCode::Info => self.tell(Severity::Info, message),
            _ => self.tell(Severity::Warning, message),
        }
    }

    fn forward(&self, frame: &Raw) {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Forwarded<'a> {
            session_id: &'a str,
            message: &'a Raw,
        }
        let fields = Fields::of(frame);
        let fits = |filter: &Value| {
            ["type", "subtype"].iter().all(|name| filter[name].as_str().is_none_or(|wanted| fields.is(name, wanted)))
        };
        let is_wanted = self.traits.borrow().raw_messages.as_array().is_none_or(|filters| filters.iter().any(fits));
        // The answers to control requests hold settings, and so secrets.
        if is_wanted && !fields.string("type").starts_with("control_") {
            self.client.notify("_claude/sdkMessage", Forwarded { session_id: &self.name, message: frame });
        }
    }
}
