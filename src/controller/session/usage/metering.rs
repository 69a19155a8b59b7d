//! `usage.updated` and `quota.updated`. Only a result has a price, so between results the CLI is asked for its total.

use serde_json::json;
use serde_json::value::RawValue;

use crate::claude::link::control::Request;
use crate::claude::link::frames::{SpendByModel, TurnResult, waits_for_tools};
use crate::controller::context::Context;
use crate::controller::session::cli::process::{OnResponse, SHORT_TIMEOUT};
use crate::controller::session::parts::Parts;
use crate::wire::events::{Event, NoticeCode};
use crate::wire::meters::{Quota, QuotaUpdated};
use crate::wire::turn::{TurnCompleted, TurnErrorCode};

const GUESSED_BUDGET: &str = "\n\nThe cost is a guess, since the CLI has no price for this model. Raise the budget, or \
    limit the work with `max_turns` instead.";

/// A reply of the main conversation is whole. The result that follows a last reply has its price.
pub fn reply_ended(parts: &mut Parts, stop_reason: &str, cx: &mut Context) {
    parts.usage.meters.note_reply(parts.turns.current.as_deref().and_then(|turn| turn.context_tokens));
    if waits_for_tools(stop_reason) && !check_total(parts, cx) {
        tell_all(parts, cx);
    }
}

/// The turn goes on after a reply that looked like its last, as when a hook blocks its stop.
pub fn reply_started(parts: &mut Parts, cx: &mut Context) {
    if parts.usage.meters.has_untold_reply() && !parts.cli.awaits(OnResponse::RunningTotal) && !check_total(parts, cx) {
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
    let may_ask = parts.cli.is_up() && parts.usage.meters.try_check(parts.cli.info.usage_check, cx.now);
    if may_ask {
        let request = Request::GetUsage { skip_behaviors: true };
        parts.cli.ask(&request, OnResponse::RunningTotal, Some(SHORT_TIMEOUT), &mut parts.timers, cx);
    }
    may_ask
}

pub fn total_checked(parts: &mut Parts, answer: Option<&RawValue>, cx: &mut Context) {
    if let Some(total) = answer.and_then(SpendByModel::of_answer) {
        parts.usage.meters.note_running_total(&total, &parts.durable.model_name());
    }
    tell_next(parts, cx);
}

/// Call it before the result ends its turn.
pub fn read_result(parts: &mut Parts, result: &TurnResult, cx: &mut Context) {
    parts.durable.spent_usd += parts.usage.spending.count_result(result);
    parts.usage.meters.count_result(result, &parts.durable.model_name());
    if let Some(tokens) = parts.turns.current.as_deref().and_then(|turn| turn.context_tokens) {
        parts.usage.meters.note_context(tokens);
    } else if result.total.tokens() == 0 && !result.called_model {
        // `/clear` sets the totals to nothing.
        parts.usage.meters.note_context(0);
    }
    tell_all(parts, cx);
}

/// Gives a turn that ends all that was spent since the last one ended.
pub fn charge(parts: &mut Parts, turn: &mut TurnCompleted, cx: &mut Context) {
    (turn.usage, turn.cost_usd) = parts.usage.spending.take_unreported();
    turn.model_usage = parts.usage.meters.take_unreported();
    turn.cost_guessed = turn.model_usage.iter().flatten().find_map(|(_, share)| share.cost_guessed);
    if let Some(error) = turn.error.as_mut().filter(|_| parts.usage.meters.has_guessed_price())
        && error.code == TurnErrorCode::MaxBudget
    {
        error.message += GUESSED_BUDGET;
    }
    tell_all(parts, cx);
}

fn tell_all(parts: &mut Parts, cx: &mut Context) {
    while tell_next(parts, cx) {}
}

fn tell_next(parts: &mut Parts, cx: &mut Context) -> bool {
    if parts.durable.config.options.max_budget_usd.is_some()
        && let Some(model) = parts.usage.meters.take_first_guess()
    {
        let message = format!("the CLI has no price for {model}, so `max_budget_usd` is held against a guess");
        parts.notice(NoticeCode::CostGuessed, &message, Some(json!({ "model": model })), cx);
    }
    let update =
        parts.usage.meters.next_update(parts.id, parts.durable.spent_usd).filter(|_| parts.lifecycle.is_ready());
    update.map(|update| cx.emit(Event::UsageUpdated(update))).is_some()
}

pub fn note_quota(parts: &mut Parts, quota: Quota, cx: &mut Context) {
    if parts.usage.meters.note_quota(&quota) && parts.lifecycle.is_ready() {
        cx.emit(Event::QuotaUpdated(QuotaUpdated { session_id: parts.id, quota }));
    }
}
