//! The sessions' events that are no items, as updates.

use serde::Serialize;
use serde_json::Value;

use super::text::Voice;
use super::{AcpSession, SessionActivity};
use crate::frontend::acp::rewording;
use crate::frontend::acp::update::{Cost, Severity, Update};
use crate::json::{Fields, Raw};
use crate::wire::events::{Notice, NoticeCode};
use crate::wire::meters::UsageUpdated;

impl AcpSession {
    /// ACP can't mark a figure as a guess, so a guess is left out.
    pub fn send_usage(&self, usage: &UsageUpdated) {
        if let Some(size) = usage.max_context_tokens.filter(|_| usage.max_context_guessed != Some(true)) {
            let cost =
                (usage.cost_guessed != Some(true)).then_some(Cost { amount: usage.total_cost_usd, currency: "USD" });
            self.send(Update::Usage { used: usage.context_tokens, size, cost });
        }
    }

    pub fn lose_cli(&self) {
        self.needs_opening.set(true);
        self.withdraw_logins();
        self.work.replace(SessionActivity::default());
        self.changed.notify_waiters();
    }

    pub fn take_notice(&self, notice: &Notice) {
        let message = rewording::for_client(&notice.message);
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

    pub fn forward(&self, frame: &Raw) {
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
