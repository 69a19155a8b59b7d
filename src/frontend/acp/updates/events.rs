//! The sessions' events that are no items, as updates.

use serde::Serialize;
use serde_json::Value;

use super::stream::Voice;
use super::update::{Cost, Severity, Update};
use crate::frontend::acp::agent::Agent;
use crate::frontend::acp::names;
use crate::frontend::acp::session::{Session, Work};
use crate::json::{Fields, Raw};
use crate::wire::events::{Event, Notice, NoticeCode};
use crate::wire::meters::UsageUpdated;

impl Agent {
    pub fn show_event(&self, event: Event) {
        match &event {
            Event::RequestCancelled(request) => return self.withdraw(request.id),
            Event::QuotaUpdated(updated) => return self.take_quota(&updated.quota),
            _ => {}
        }
        let Some(session) = event.session_id().and_then(|id| self.route(id)) else { return };
        match event {
            Event::ItemUpdated(_) | Event::ItemDelta(_) | Event::ItemRemoved(_) => session.take_item_event(event),
            Event::SessionReady(state) | Event::SessionUpdated(state) => session.take_state(&state),
            Event::SessionClosed(_) => session.lose_cli(),
            Event::UsageUpdated(usage) => session.send_usage(&usage),
            Event::CommandsUpdated(updated) => {
                session.take_commands(&updated.commands);
                session.send_commands();
            }
            Event::McpUpdated(updated) => session.take_server(&updated.server),
            Event::Notice(notice) => session.take_notice(&notice),
            Event::TurnStarted(turn) => session.begin_turn(turn.turn_id),
            Event::WorkCompleted(work) => session.end_work(&work),
            Event::CliRaw(raw) => session.forward(&raw.frame),
            _ => {}
        }
    }
}

impl Session {
    /// ACP can't mark a figure as a guess, so a guess is left out.
    fn send_usage(&self, usage: &UsageUpdated) {
        if let Some(size) = usage.max_context_tokens.filter(|_| usage.max_context_guessed != Some(true)) {
            let cost =
                (usage.cost_guessed != Some(true)).then_some(Cost { amount: usage.total_cost_usd, currency: "USD" });
            self.send(Update::Usage { used: usage.context_tokens, size, cost });
        }
    }

    pub fn lose_cli(&self) {
        self.needs_opening.set(true);
        self.withdraw_logins();
        self.work.replace(Work::default());
        self.changed.notify_waiters();
    }

    fn take_notice(&self, notice: &Notice) {
        let message = names::for_client(&notice.message);
        match notice.code {
            // An item or the prompt's response says so already, or it is for developers.
            NoticeCode::CliExited
            | NoticeCode::PermissionDenied
            | NoticeCode::Compacting
            | NoticeCode::Compacted
            | NoticeCode::CliOutput
            | NoticeCode::BadResponse => tracing::info!("{message}"),
            _ if notice.scope.parent_tool_id.is_some() || message.is_empty() => {}
            NoticeCode::CompactionFailed if self.running_prompt().is_some_and(|it| it.cancelled.is_cancelled()) => {}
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
