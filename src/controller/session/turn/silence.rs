//! How long the turn has shown no sign of life, and what it was doing then.

use std::time::Duration;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TurnPhase {
    /// The CLI has not begun the turn.
    #[default]
    Starting,
    /// The model's reply has not begun.
    Waiting,
    Streaming,
    /// A request to the model failed, and the next has not been answered.
    Retrying,
    /// The reply is whole, and the turn has not ended.
    Finishing,
}

impl TurnPhase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Waiting => "waiting",
            Self::Streaming => "streaming",
            Self::Retrying => "retrying",
            Self::Finishing => "finishing",
        }
    }
}

#[derive(Default)]
pub struct Silence {
    pub phase: TurnPhase,
    /// When it began. `None` while a silence is no stall, as during a tool call.
    since: Option<Duration>,
    pub was_told: bool,
}

impl Silence {
    /// Returns whether this ends a silence that the host was told of.
    pub fn note_sign(&mut self, phase: TurnPhase, now: Duration) -> bool {
        (self.phase, self.since) = (phase, self.since.map(|_| now));
        std::mem::take(&mut self.was_told)
    }

    /// Returns how long the silence has lasted, if it counts and the host has yet to be told of it.
    pub fn measure(&mut self, counts: bool, now: Duration) -> Option<Duration> {
        self.since = self.since.or(Some(now)).filter(|_| counts);
        self.was_told &= counts;
        self.since.filter(|_| !self.was_told).map(|since| now.saturating_sub(since))
    }
}
