//! What the session spent. The CLI's totals carry over a resume and fall at `/clear`, so only their changes count.

use serde_json::value::RawValue;

use super::Session;
use super::calls::Then;
use crate::claude::answers;
use crate::claude::control::Request;
use crate::claude::frames::{Spend, TurnResult};
use crate::controller::context::{Beginning, Context};
use crate::wire::turn::Usage;

#[derive(Default)]
pub struct Spending {
    cost_usd: f64,
    /// Since the last `turn.completed`.
    unreported: Spend,
    /// The running CLI's total when we last counted.
    counted: Option<Spend>,
    /// Its total may begin with what earlier CLIs spent.
    inherited: bool,
    /// A side question has cost something that no result has shown yet.
    side_questions: bool,
}

impl Spending {
    pub fn cost_usd(&self) -> f64 {
        rounded(self.cost_usd)
    }

    pub fn note_result(&mut self, result: &TurnResult) {
        self.add(result.spent.unwrap_or_else(|| match self.counted {
            Some(counted) if counted.tokens() <= result.total.tokens() => result.total.minus(counted),
            None if self.inherited => result.main_usage.priced_like(result.total),
            _ => result.total,
        }));
        self.counted = Some(result.total);
    }

    pub fn note_baseline(&mut self, answer: Option<&RawValue>) {
        self.counted = self.counted.or(answer.and_then(answers::total_spend));
    }

    pub fn note_total(&mut self, answer: Option<&RawValue>) {
        if let Some((total, counted)) = answer.and_then(answers::total_spend).zip(self.counted) {
            self.add(total.minus(counted));
            self.counted = Some(total);
        }
    }

    pub fn forget_cli(&mut self) {
        (self.counted, self.side_questions) = (None, false);
    }

    fn add(&mut self, spend: Spend) {
        self.cost_usd += spend.usd;
        self.unreported = self.unreported.plus(spend);
    }

    pub fn take_unreported(&mut self) -> (Usage, f64) {
        let spend = std::mem::take(&mut self.unreported);
        let usage = Usage {
            input_tokens: spend.input,
            output_tokens: spend.output,
            cache_creation_tokens: spend.cache_creation,
            cache_read_tokens: spend.cache_read,
            total_tokens: spend.tokens(),
        };
        (usage, rounded(spend.usd))
    }
}

/// Drops the noise that sums of binary fractions gather.
fn rounded(usd: f64) -> f64 {
    (usd * 1e10).round() / 1e10
}

impl Session {
    pub(super) fn remaining_budget(&self) -> Option<f64> {
        self.config.options.max_budget_usd.map(|budget| budget - self.spending.cost_usd())
    }

    /// A CLI that reports totals alone is asked what it starts from.
    pub(super) fn inherit_spending(&mut self, reports_own_spending: bool, cx: &mut Context) {
        self.spending.inherited = self.cli.resumed || matches!(self.beginning, Beginning::Fork { .. });
        if self.spending.inherited && !reports_own_spending {
            self.call(&Request::GetUsage { skip_behaviors: true }, Then::SpendingBaseline, cx);
        }
    }

    pub(super) fn expect_side_spending(&mut self, cx: &mut Context) {
        if self.spending.counted.is_none() && !self.spending.side_questions {
            self.call(&Request::GetUsage { skip_behaviors: true }, Then::SpendingBaseline, cx);
        }
        self.spending.side_questions = true;
    }

    /// A side question's cost shows in the next result, which a CLI that goes to sleep will never give.
    pub(super) fn collect_side_spending(&mut self, cx: &mut Context) {
        if self.spending.side_questions {
            self.call(&Request::GetUsage { skip_behaviors: true }, Then::SpendingTotal, cx);
        }
    }
}
