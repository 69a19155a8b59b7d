//! News from the CLI that the host may want to show.

use serde_json::{Value, json};

use super::Session;
use crate::claude::conversation::declared_tool_name;
use crate::claude::frames::News;
use crate::controller::context::Context;
use crate::wire::events::{Event, Notice, NoticeCode, Scope};
use crate::wire::turn::{TurnError, TurnErrorCode};

/// The CLI may renew a login after the first 401. It would go on trying a bad key for minutes.
const MAX_UNAUTHORIZED: u8 = 3;
/// Debug logging on stdout would otherwise drown the host.
const MAX_NOISE_NOTICES: u32 = 100;

pub fn emit(scope: &Scope, code: NoticeCode, message: &str, data: Option<Value>, cx: &mut Context) {
    cx.emit(Event::Notice(Notice { scope: scope.clone(), code, message: message.into(), data }));
}

impl Session {
    pub(super) fn notice(&self, code: NoticeCode, message: &str, data: Option<Value>, cx: &mut Context) {
        if self.is_ready() {
            emit(&self.scope(), code, message, data, cx);
        }
    }

    pub(super) fn note_noise(&mut self, sample: &str, cx: &mut Context) {
        self.cli.noise_notices = self.cli.noise_notices.saturating_add(1);
        match self.cli.noise_notices {
            ..MAX_NOISE_NOTICES => self.notice(NoticeCode::CliOutput, sample, None, cx),
            MAX_NOISE_NOTICES => {
                self.notice(NoticeCode::CliOutput, "further stray output of this CLI is not shown", None, cx)
            }
            _ => {}
        }
    }

    pub(super) fn note_peer_message(&self, text: &str, cx: &mut Context) {
        self.notice(
            NoticeCode::Info,
            "a peer's message joined the turn",
            Some(json!({ "origin": "peer", "text": text })),
            cx,
        );
    }

    pub(super) fn read_news(&mut self, news: News, cx: &mut Context) {
        match news {
            News::Retry { attempt, max_retries, delay_ms, status, error } => {
                let message = format!("the request to the model failed ({error}); retry {attempt} of {max_retries}");
                let mut data = json!({ "attempt": attempt, "max_retries": max_retries, "delay_ms": delay_ms as u64 });
                status.into_iter().for_each(|status| data["http_status"] = status.into());
                self.notice(NoticeCode::Retry, &message, Some(data), cx);
                if status == Some(401) {
                    self.count_unauthorized(cx);
                }
            }
            News::RateLimit(limit) => {
                self.notice(NoticeCode::RateLimit, "the account is at or near a usage limit", Some(limit.into()), cx);
            }
            News::Compacted { trigger, tokens_before, tokens_after, kept } => {
                self.cli.kept_messages = kept;
                let data = json!({ "trigger": trigger, "tokens_before": tokens_before, "tokens_after": tokens_after });
                self.turn.iter_mut().for_each(|turn| turn.context_tokens = tokens_after);
                self.notice(NoticeCode::Compacted, "the conversation was compacted", Some(data), cx);
            }
            News::ModelFallback { from, to, lasting } => {
                let message = format!("the CLI fell back from {from} to {to}");
                self.notice(NoticeCode::ModelFallback, &message, Some(json!({ "from": from, "to": to })), cx);
                if lasting {
                    self.facts.model = Some(to);
                }
            }
            News::PermissionDenied { tool_id, tool_name, message } => {
                let data = json!({ "tool_id": tool_id, "tool_name": declared_tool_name(&tool_name) });
                self.tools.mark_denied(&tool_id);
                match self.tools.scope_of(&tool_id) {
                    Some(scope) => emit(scope, NoticeCode::PermissionDenied, &message, Some(data), cx),
                    None => self.notice(NoticeCode::PermissionDenied, &message, Some(data), cx),
                }
            }
            News::Info { message, blocks_prompt } => match &mut self.turn {
                Some(turn) if blocks_prompt && turn.tool_calls == 0 => turn.blocked = Some(message),
                _ => self.notice(NoticeCode::Info, &message, None, cx),
            },
        }
    }

    fn count_unauthorized(&mut self, cx: &mut Context) {
        self.announce_turn(None, cx);
        let Some(turn) = self.turn.as_mut().filter(|turn| !turn.interrupted) else { return };
        turn.unauthorized_retries += 1;
        if turn.unauthorized_retries == MAX_UNAUTHORIZED {
            let message = "the API refused the credential three times; log in again, or fix the key".into();
            turn.fatal = Some(TurnError { code: TurnErrorCode::AuthFailed, message, http_status: Some(401) });
            self.abort_turn(false, cx);
        }
    }

    /// The CLI ignores a name that it doesn't know, and lists what it offers only once a turn runs.
    pub(super) fn check_tool_names(&mut self, offered: &[String], cx: &mut Context) {
        if std::mem::replace(&mut self.facts.tool_names_checked, true) {
            return;
        }
        let options = &self.config.options;
        let is_offered = |name: &str| offered.iter().any(|tool| tool == name || tool == "Task" && name == "Agent");
        let is_removed = |name: &String| options.disallowed_tools.iter().flatten().any(|rule| rule == name);
        for name in options.builtin_tools.iter().flatten().filter(|name| !is_offered(name) && !is_removed(name)) {
            let message = format!("builtin_tools: the CLI offers no tool named {name}");
            self.notice(NoticeCode::Info, &message, Some(json!({ "tool_name": name })), cx);
        }
        for rule in options.disallowed_tools.iter().flatten() {
            let written = declared_tool_name(rule.split('(').next().unwrap_or_default());
            let meant = offered.iter().find(|tool| tool.eq_ignore_ascii_case(written));
            if let Some(meant) = meant.filter(|_| !is_offered(written) && !self.servers.has_bare_tool(written)) {
                let message = format!("disallowed_tools: {written} does not match {meant}, since case counts");
                self.notice(NoticeCode::Info, &message, Some(json!({ "tool_name": written })), cx);
            }
        }
    }
}
