//! The figures that a panel shows while a turn runs. `Spending` counts what has ended; this adds what runs.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use uuid::Uuid;

use super::spending::usage_of;
use crate::claude::link::answers::UsageCheck;
use crate::claude::link::frames::{SpendByModel, TurnResult};
use crate::controller::durable::rounded_usd;
use crate::store::{LeftOff, SavedCost};
use crate::wire::meters::{ModelUsage, Quota, UsageUpdated};

/// The least time between two checks that each cost a request to the account's server.
const REMOTE_CHECK_GAP: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Meters {
    /// What the conversation had cost before this start or resume. The first launch tells it.
    earlier: Option<SavedCost>,
    /// What CLIs had spent and not yet put in a result when they ended.
    cut_usd: f64,
    /// The running CLI's total at the last count, and how much it has grown since.
    counted_usd: f64,
    running_usd: f64,
    /// That total by model. Only a CLI that took up a stored conversation starts with an unknown one.
    counted: Option<SpendByModel>,
    /// What was spent since the last `turn.completed`.
    unreported: SpendByModel,
    /// The models whose price a CLI has guessed since this start or resume.
    guessed: BTreeSet<String>,
    has_told_of_guess: bool,

    pub context_tokens: Option<u64>,
    max_context_tokens: Option<u64>,
    window_is_guessed: bool,
    /// The state has these figures until a CLI has told newer ones.
    pub stored: LeftOff,
    /// The context's size after each reply that the host has not been told of.
    pub(super) untold_replies: VecDeque<u64>,
    told: Option<UsageUpdated>,
    last_check: Option<Duration>,

    pub quota: Option<Quota>,
}

impl Meters {
    /// `stored` is the total that the new CLI goes on from, if it takes up a conversation.
    pub fn note_launch(&mut self, stored: Option<SavedCost>) {
        self.counted_usd = stored.unwrap_or_default().usd;
        self.counted = stored.is_none().then(SpendByModel::default);
        self.earlier.get_or_insert(stored.unwrap_or_default());
    }

    pub fn forget_cli(&mut self) {
        self.cut_usd += self.take_running_usd();
    }

    /// What the CLI was last seen to have spent since its last result.
    pub fn take_running_usd(&mut self) -> f64 {
        std::mem::take(&mut self.running_usd)
    }

    /// The total that the CLI starts from.
    pub fn note_baseline(&mut self, total: SpendByModel) {
        if self.counted.is_none() {
            (self.counted_usd, self.counted) = (total.usd(), Some(total));
        }
    }

    /// The CLI's total while it works.
    pub fn note_running_total(&mut self, total: &SpendByModel, model: &str) {
        self.running_usd = (total.usd() - self.counted_usd).max(0.0);
        self.note_basis(total, model);
    }

    fn note_basis(&mut self, total: &SpendByModel, model: &str) {
        self.guessed.extend(total.guessed().iter().cloned());
        if let Some((tokens, is_guessed)) = total.context_window(model) {
            (self.max_context_tokens, self.window_is_guessed) = (Some(tokens), is_guessed);
        }
    }

    /// Whether a CLI has guessed a price since this start or resume.
    pub fn has_guessed_price(&self) -> bool {
        !self.guessed.is_empty()
    }

    pub fn cost_guessed(&self) -> Option<bool> {
        (self.has_guessed_price() || self.earlier.is_some_and(|cost| cost.is_guessed)).then_some(true)
    }

    pub fn max_context_guessed(&self) -> Option<bool> {
        self.window_is_guessed.then_some(true)
    }

    /// The first model whose price is a guess, once.
    pub fn take_first_guess(&mut self) -> Option<String> {
        let model = self.guessed.first().filter(|_| !self.has_told_of_guess)?.clone();
        self.has_told_of_guess = true;
        Some(model)
    }

    pub fn count_result(&mut self, result: &TurnResult, model: &str) {
        self.note_basis(&result.total_by_model, model);
        if let Some(spent) = &result.spent_by_model {
            self.unreported.add(spent);
            self.counted = None;
        }
        self.count_total(result.total_by_model.clone());
    }

    /// `Spending` has counted all up to this total.
    pub fn count_total(&mut self, total: SpendByModel) {
        if let Some(counted) = &self.counted {
            self.unreported.add(&total.since(counted));
        }
        (self.counted_usd, self.running_usd, self.counted) = (total.usd(), 0.0, Some(total));
    }

    /// Each model's share of the next `turn.completed`.
    pub fn take_unreported(&mut self) -> Option<BTreeMap<String, ModelUsage>> {
        let used = std::mem::take(&mut self.unreported).into_used();
        let shares = used.map(|(model, spend)| {
            let cost_guessed = self.guessed.contains(&model).then_some(true);
            (model, ModelUsage { usage: usage_of(spend), cost_usd: rounded_usd(spend.usd), cost_guessed })
        });
        Some(shares.collect::<BTreeMap<_, _>>()).filter(|shares| !shares.is_empty())
    }

    /// `spent_usd` is what results have reported since this start or resume.
    pub fn total_cost_usd(&self, spent_usd: f64) -> f64 {
        rounded_usd(self.earlier.unwrap_or_default().usd + spent_usd + self.cut_usd + self.running_usd)
    }

    pub fn context_tokens(&self) -> Option<u64> {
        self.context_tokens.or(self.stored.context_tokens)
    }

    pub fn max_context_tokens(&self) -> Option<u64> {
        self.max_context_tokens.or(self.stored.max_context_tokens)
    }

    pub fn note_reply(&mut self, context_tokens: Option<u64>) {
        self.context_tokens = context_tokens.or(self.context_tokens);
        self.untold_replies.push_back(self.context_tokens.unwrap_or(0));
    }

    /// Returns whether the CLI may be asked for its total now.
    pub fn try_check(&mut self, kind: UsageCheck, now: Duration) -> bool {
        let is_allowed = match kind {
            UsageCheck::Local => true,
            UsageCheck::Remote => self.last_check.is_none_or(|last| now.saturating_sub(last) >= REMOTE_CHECK_GAP),
            UsageCheck::Blocking => false,
        };
        if is_allowed {
            self.last_check = Some(now);
        }
        is_allowed
    }

    /// The update for the oldest reply that has had none, or else for figures that have changed.
    pub fn next_update(&mut self, session_id: Uuid, spent_usd: f64) -> Option<UsageUpdated> {
        let reply = self.untold_replies.pop_front();
        let update = UsageUpdated {
            session_id,
            cost_usd: rounded_usd(spent_usd + self.cut_usd + self.running_usd),
            total_cost_usd: self.total_cost_usd(spent_usd),
            context_tokens: reply.or(self.context_tokens).unwrap_or(0),
            max_context_tokens: self.max_context_tokens,
            cost_guessed: self.cost_guessed(),
            max_context_guessed: self.max_context_guessed(),
        };
        let has_changed = match &self.told {
            Some(told) => *told != update,
            None => update.cost_usd > 0.0 || update.context_tokens > 0,
        };
        (reply.is_some() || has_changed).then(|| self.told.insert(update).clone())
    }
}
