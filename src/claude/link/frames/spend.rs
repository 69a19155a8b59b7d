//! The tokens and the money that the CLI says were spent, in all and by model.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;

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

#[derive(Clone, Copy, Default)]
pub struct Spend {
    pub input: u64,
    pub output: u64,
    pub cache_creation: u64,
    pub cache_read: u64,
    pub usd: f64,
}

impl Spend {
    pub fn of_models(models: &Fields) -> Self {
        models.values().map(|model| Self::of_model(&Fields::of(model))).fold(Self::default(), Self::plus)
    }

    pub fn of_model(model: &Fields) -> Self {
        Self::read(model, ["inputTokens", "outputTokens", "cacheCreationInputTokens", "cacheReadInputTokens"])
    }

    pub fn of_usage(usage: &Fields) -> Self {
        Self::read(usage, ["input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"])
    }

    fn read(fields: &Fields, names: [&str; 4]) -> Self {
        let [input, output, cache_creation, cache_read] = names.map(|name| fields.get(name).unwrap_or(0));
        // The cap keeps any sum finite, and so a JSON number.
        let usd = fields.get::<f64>("costUSD").unwrap_or(0.0).clamp(0.0, 1e9);
        Self { input, output, cache_creation, cache_read, usd }
    }

    pub fn tokens(&self) -> u64 {
        [self.input, self.output, self.cache_creation, self.cache_read].into_iter().fold(0, u64::saturating_add)
    }

    /// These tokens, at the mean price of a total that includes them.
    pub fn priced_like(self, total: Self) -> Self {
        Self { usd: total.usd * (self.tokens() as f64 / total.tokens().max(1) as f64).min(1.0), ..self }
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add, self.usd + other.usd)
    }

    /// The larger of each figure, for two reports on one reply.
    pub fn at_least(self, other: Self) -> Self {
        self.combine(other, u64::max, self.usd.max(other.usd))
    }

    pub fn minus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_sub, (self.usd - other.usd).max(0.0))
    }

    fn combine(self, other: Self, tokens: fn(u64, u64) -> u64, usd: f64) -> Self {
        Self {
            input: tokens(self.input, other.input),
            output: tokens(self.output, other.output),
            cache_creation: tokens(self.cache_creation, other.cache_creation),
            cache_read: tokens(self.cache_read, other.cache_read),
            usd,
        }
    }
}
