//! Asks the CLI for its total where results alone would not show what was spent.

use serde_json::value::RawValue;

use crate::claude::link::answers;
use crate::claude::link::control::Request;
use crate::claude::link::frames::{Spend, SpendByModel};
use crate::controller::context::Context;
use crate::controller::session::cli::process::{CONTROL_TIMEOUT, OnResponse};
use crate::controller::session::parts::Parts;

/// A CLI that reports totals alone is asked what it starts from.
pub fn cli_started(parts: &mut Parts, reports_own_spending: bool, cx: &mut Context) {
    let inherits_total = parts.cli.has_resumed();
    parts.usage.spending.note_new_cli(inherits_total);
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
    if parts.usage.spending.had_side_questions() {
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
