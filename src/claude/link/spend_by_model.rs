//! What the CLI says that each model has used.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;

use super::frames::Spend;
use crate::json::Fields;

#[derive(Clone, Default)]
pub struct SpendByModel {
    spent: BTreeMap<String, Spend>,
    context_windows: BTreeMap<String, u64>,
    /// The models that the CLI does not know. It gives them the price and the window of another.
    guessed: BTreeSet<String>,
}

impl SpendByModel {
    pub fn read(models: &RawValue) -> Self {
        let mut read = Self::default();
        for (name, figures) in Fields::of(models).iter() {
            let figures = Fields::of(figures);
            read.spent.insert(name.to_owned(), Spend::of_model(&figures));
            read.context_windows.extend(figures.get("contextWindow").map(|tokens| (name.to_owned(), tokens)));
            read.guessed.extend(figures.is("costBasis", "unknown").then(|| name.to_owned()));
        }
        read
    }

    /// The totals in an answer to `get_usage`.
    pub fn of_answer(answer: &RawValue) -> Option<Self> {
        Fields::of(answer).object("session").raw_object("model_usage").map(Self::read)
    }

    pub fn guessed(&self) -> &BTreeSet<String> {
        &self.guessed
    }

    pub fn usd(&self) -> f64 {
        self.spent.values().map(|spend| spend.usd).sum()
    }

    /// The window of this model, and whether that is a guess. The CLI may list the model under another spelling, and
    /// then the busiest one stands in.
    pub fn context_window(&self, model: &str) -> Option<(u64, bool)> {
        let busiest = || self.spent.iter().max_by_key(|(_, spend)| spend.tokens()).map(|(name, _)| name);
        let windows = &self.context_windows;
        let (name, tokens) = windows.get_key_value(model).or_else(|| windows.get_key_value(busiest()?))?;
        Some((*tokens, self.guessed.contains(name)))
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
