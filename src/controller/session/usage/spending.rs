//! Counts what the CLI spends. Its totals carry over a resume and fall at `/clear`, so only their changes count.

use crate::claude::link::frames::{Spend, TurnResult};
use crate::controller::durable::rounded_usd;
use crate::wire::turn::Usage;

#[derive(Default)]
pub struct Spending {
    /// What was spent since the last `turn.completed`.
    unreported: Spend,
    /// The running CLI's total when we last counted.
    counted: Option<Spend>,
    /// Its total may begin with what earlier CLIs spent.
    pub inherited: bool,
    /// A side question has cost something that no result may ever show.
    pub side_questions: bool,
}

impl Spending {
    pub fn forget_cli(&mut self) {
        (self.counted, self.side_questions) = (None, false);
    }

    /// The total that the CLI starts from.
    pub fn note_baseline(&mut self, total: Option<Spend>) {
        self.counted = self.counted.or(total);
    }

    /// Returns the dollars spent since the last count.
    pub fn count_result(&mut self, result: &TurnResult) -> f64 {
        let spend = result.spent.unwrap_or_else(|| match self.counted {
            Some(counted) if counted.tokens() <= result.total.tokens() => result.total.minus(counted),
            None if self.inherited => result.main_usage.priced_like(result.total),
            _ => result.total,
        });
        self.count(spend, result.total)
    }

    /// Returns the dollars spent since the last count.
    pub fn count_total(&mut self, total: Option<Spend>) -> f64 {
        total.zip(self.counted).map_or(0.0, |(total, counted)| self.count(total.minus(counted), total))
    }

    /// For what no result will ever show.
    pub fn count_unsettled(&mut self, spend: Spend) {
        self.unreported = self.unreported.plus(spend);
    }

    fn count(&mut self, spend: Spend, total: Spend) -> f64 {
        (self.unreported, self.counted) = (self.unreported.plus(spend), Some(total));
        spend.usd
    }

    /// Returns whether a baseline has to be fetched before the question is asked.
    pub fn note_side_question(&mut self) -> bool {
        !std::mem::replace(&mut self.side_questions, true) && self.counted.is_none()
    }

    /// The tokens and the dollars for the next `turn.completed`.
    pub fn take_unreported(&mut self) -> (Usage, f64) {
        let spend = std::mem::take(&mut self.unreported);
        (usage_of(spend), rounded_usd(spend.usd))
    }
}

pub fn usage_of(spend: Spend) -> Usage {
    Usage {
        input_tokens: spend.input,
        output_tokens: spend.output,
        cache_creation_tokens: spend.cache_creation,
        cache_read_tokens: spend.cache_read,
        total_tokens: spend.tokens(),
    }
}
