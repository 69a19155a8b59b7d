//! Counts what turns spend, and sends `usage.updated` and `quota.updated`. Only a result has a price, so the CLI is asked
//! for its total between results, and wherever results alone would not show what was spent.

use serde_json::json;
use serde_json::value::RawValue;

use crate::claude::link::answers;
use crate::claude::link::control::Request;
use crate::claude::link::frames::{Spend, SpendByModel, TurnResult, waits_for_tools};
use crate::controller::context::Context;
use crate::controller::session::cli::process::{CONTROL_TIMEOUT, OnResponse, SHORT_TIMEOUT};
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
    if !parts.usage.meters.untold_replies.is_empty()
        && !parts.cli.awaits(OnResponse::RunningTotal)
        && !check_total(parts, cx)
    {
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
        parts.usage.meters.context_tokens = Some(tokens);
    } else if result.total.tokens() == 0 && !result.called_model {
        // `/clear` sets the totals to nothing.
        parts.usage.meters.context_tokens = Some(0);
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
    if parts.usage.meters.quota.replace(quota.clone()).as_ref() != Some(&quota) && parts.lifecycle.is_ready() {
        cx.emit(Event::QuotaUpdated(QuotaUpdated { session_id: parts.id, quota }));
    }
}

/// A CLI that reports totals alone is asked what it starts from.
pub fn cli_started(parts: &mut Parts, reports_own_spending: bool, cx: &mut Context) {
    let inherits_total = parts.cli.has_resumed();
    parts.usage.spending.inherited = inherits_total;
    if inherits_total && !reports_own_spending {
        ask_total(parts, OnResponse::SpendingBaseline, cx);
    }
}

pub fn before_side_question(parts: &mut Parts, cx: &mut Context) {
    if parts.usage.spending.note_side_question() {
        ask_total(parts, OnResponse::SpendingBaseline, cx);
    }
}

/// A side question's cost shows in the next result, which a CLI that goes to sleep will never give.
pub fn before_sleep(parts: &mut Parts, cx: &mut Context) {
    if parts.usage.spending.side_questions {
        ask_total(parts, OnResponse::SpendingTotal, cx);
    }
}

/// A CLI that is terminated gives no result, so the turn that a close cut is counted from what was seen of it.
pub fn cli_ended(parts: &mut Parts) {
    if let Some(turn) = parts.turns.current.as_deref().filter(|_| parts.lifecycle.is_ending()) {
        let usd = parts.usage.meters.take_running_usd();
        parts.usage.spending.count_unsettled(Spend { usd, ..turn.usage_of_replies() });
        parts.durable.spent_usd += usd;
    }
    parts.usage.spending.forget_cli();
    parts.usage.meters.forget_cli();
}

pub fn baseline_read(parts: &mut Parts, answer: Option<&RawValue>) {
    parts.usage.spending.note_baseline(answer.and_then(answers::total_spend));
    if let Some(total) = answer.and_then(SpendByModel::of_answer) {
        parts.usage.meters.note_baseline(total);
    }
}

pub fn total_read(parts: &mut Parts, answer: Option<&RawValue>) {
    parts.durable.spent_usd += parts.usage.spending.count_total(answer.and_then(answers::total_spend));
    if let Some(total) = answer.and_then(SpendByModel::of_answer) {
        parts.usage.meters.count_total(total);
    }
}

fn ask_total(parts: &mut Parts, on_response: OnResponse, cx: &mut Context) {
    let request = Request::GetUsage { skip_behaviors: true };
    parts.cli.ask(&request, on_response, Some(CONTROL_TIMEOUT), &mut parts.timers, cx);
}
