//! `usage.updated` and `quota.updated`. Only a result has a price, so between results the CLI is asked for its total.

use serde_json::json;
use serde_json::value::RawValue;

use crate::claude::link::control::Request;
use crate::claude::link::frames::{TurnResult, waits_for_tools};
use crate::claude::link::spend_by_model::SpendByModel;
use crate::controller::context::Context;
use crate::controller::session::cli::process::{OnResponse, SHORT_TIMEOUT};
use crate::controller::session::parts::Parts;
use crate::controller::session::turn::current::Turn;
use crate::wire::events::{Event, NoticeCode};
use crate::wire::meters::{Quota, QuotaUpdated};

/// A reply of the main conversation is whole. The result that follows a last reply has its price.
pub fn reply_ended(parts: &mut Parts, stop_reason: &str, cx: &mut Context) {
    parts.meters.note_reply(parts.turn.as_deref().and_then(Turn::context_tokens));
    if waits_for_tools(stop_reason) && !check_total(parts, cx) {
        tell_all(parts, cx);
    }
}

/// The turn goes on after a reply that looked like its last, as when a hook blocks its stop.
pub fn reply_started(parts: &mut Parts, cx: &mut Context) {
    if parts.meters.has_untold_reply() && !parts.cli.awaits(OnResponse::RunningTotal) && !check_total(parts, cx) {
        tell_all(parts, cx);
    }
}

/// A subagent's replies have no end that we see, so its cost is checked as each of their blocks comes.
pub fn subagent_spoke(parts: &mut Parts, cx: &mut Context) {
    if !parts.cli.awaits(OnResponse::RunningTotal) {
        check_total(parts, cx);
    }
}

/// Returns whether the CLI was asked.
fn check_total(parts: &mut Parts, cx: &mut Context) -> bool {
    let may_ask = parts.cli.is_up() && parts.meters.try_check(parts.cli_info.usage_check(), cx.now);
    if may_ask {
        let request = Request::GetUsage { skip_behaviors: true };
        parts.cli.ask(&request, OnResponse::RunningTotal, Some(SHORT_TIMEOUT), &mut parts.timers, cx);
    }
    may_ask
}

pub fn total_checked(parts: &mut Parts, answer: Option<&RawValue>, cx: &mut Context) {
    if let Some(total) = answer.and_then(SpendByModel::of_answer) {
        parts.meters.note_running_total(&total, &parts.durable.model_name());
    }
    tell_next(parts, cx);
}

/// Comes after `Spending` has counted the result, and before its turn ends.
pub fn read_result(parts: &mut Parts, result: &TurnResult, cx: &mut Context) {
    parts.meters.count_result(result, &parts.durable.model_name());
    if let Some(tokens) = parts.turn.as_deref().and_then(Turn::context_tokens) {
        parts.meters.note_context(tokens);
    } else if result.total.tokens() == 0 && !result.called_model {
        // `/clear` sets the totals to nothing.
        parts.meters.note_context(0);
    }
    tell_all(parts, cx);
}

pub fn tell_all(parts: &mut Parts, cx: &mut Context) {
    while tell_next(parts, cx) {}
}

fn tell_next(parts: &mut Parts, cx: &mut Context) -> bool {
    if parts.durable.config.options.max_budget_usd.is_some()
        && let Some(model) = parts.meters.take_first_guess()
    {
        let message = format!("the CLI has no price for {model}, so `max_budget_usd` is held against a guess");
        parts.notice(NoticeCode::CostGuessed, &message, Some(json!({ "model": model })), cx);
    }
    let update = parts.meters.next_update(parts.id, parts.durable.spent_usd).filter(|_| parts.lifecycle.is_ready());
    update.map(|update| cx.emit(Event::UsageUpdated(update))).is_some()
}

pub fn note_quota(parts: &mut Parts, quota: Quota, cx: &mut Context) {
    if parts.meters.note_quota(&quota) && parts.lifecycle.is_ready() {
        cx.emit(Event::QuotaUpdated(QuotaUpdated { session_id: parts.id, quota }));
    }
}
