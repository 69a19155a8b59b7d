//! What the CLI says that each model has used.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::frames::Spend;
use crate::json::Fields;

#[derive(Clone, Default)]
pub struct SpendByModel {
    spent: BTreeMap<String, Spend>,
    context_windows: BTreeMap<String, u64>,
}

impl SpendByModel {
    pub fn read(models: &RawValue) -> Self {
        let mut read = Self::default();
        for (name, figures) in Fields::of(models).iter() {
            let figures = Fields::of(figures);
            read.spent.insert(name.to_owned(), Spend::of_model(&figures));
            read.context_windows.extend(figures.get("contextWindow").map(|tokens| (name.to_owned(), tokens)));
        }
        read
    }

    /// The totals in an answer to `get_usage`.
    pub fn of_answer(answer: &RawValue) -> Option<Self> {
        Fields::of(answer).object("session").raw_object("model_usage").map(Self::read)
    }

    pub fn usd(&self) -> f64 {
        self.spent.values().map(|spend| spend.usd).sum()
    }

    /// The window of this model. The CLI may list it under another spelling, and then the busiest model stands in.
    pub fn context_window(&self, model: &str) -> Option<u64> {
        let busiest = || self.spent.iter().max_by_key(|(_, spend)| spend.tokens()).map(|(name, _)| name);
        self.context_windows.get(model).or_else(|| self.context_windows.get(busiest()?)).copied()
    }

    pub fn add(&mut self, more: &Self) {
        for (name, spend) in &more.spent {
            let sum = self.spent.entry(name.clone()).or_default();
            *sum = sum.plus(*spend);
        }
    }

    pub fn since(&self, earlier: &Self) -> Self {
        let change = |(name, spend): (&String, &Spend)| {
            (name.clone(), spend.minus(earlier.spent.get(name).copied().unwrap_or_default()))
        };
        Self { spent: self.spent.iter().map(change).collect(), ..Self::default() }
    }

    /// The models that used anything.
    pub fn into_used(self) -> impl Iterator<Item = (String, Spend)> {
        self.spent.into_iter().filter(|(_, spend)| spend.tokens() > 0)
    }
}
