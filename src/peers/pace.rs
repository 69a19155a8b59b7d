//! Staying under the limits past which a CLI drops a sender's messages without a word.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

// The receiver takes 30 at once and then one per 2 s, and drops a repeat for 30 s. Its clock starts when it reads a
// frame, which is later than ours, so each figure has a margin.
const BURST: u32 = 25;
const REFILL: Duration = Duration::from_millis(2_100);
pub const REPEAT_WINDOW: Duration = Duration::from_secs(33);

/// What one receiver has had lately, by sender address.
#[derive(Default)]
pub struct Pace {
    senders: HashMap<String, Recent>,
}

struct Recent {
    /// When the sender's whole burst is available again.
    rested_at: Instant,
    last_body: u64,
    last_at: Instant,
}

impl Pace {
    /// Why this frame must wait, if it must.
    pub fn obstacle(&self, address: &str, body: &str, now: Instant) -> Option<&'static str> {
        let recent = self.senders.get(address)?;
        if recent.rested_at > now + REFILL * (BURST - 1) {
            Some("the peer takes only one message every 2 s from a sender that has sent many")
        } else if now < recent.last_at + REPEAT_WINDOW && recent.last_body == digest(body) {
            Some("the peer drops a text that repeats the sender's last one within 30 s")
        } else {
            None
        }
    }

    pub fn record(&mut self, address: &str, body: &str, now: Instant) {
        self.senders.retain(|_, recent| now < recent.rested_at.max(recent.last_at + REPEAT_WINDOW));
        let rested_at = self.senders.get(address).map_or(now, |recent| recent.rested_at.max(now)) + REFILL;
        self.senders.insert(address.to_owned(), Recent { rested_at, last_body: digest(body), last_at: now });
    }
}

fn digest(body: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    body.trim().hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_eager_sender_never_empties_the_receivers_bucket() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let (mut tokens, mut sent) = (30.0_f64, 0);
        for tick in 0..2_000 {
            let (now, body) = (start + Duration::from_millis(100) * tick, tick.to_string());
            tokens = (tokens + 0.05).min(30.0);
            if pace.obstacle("a", &body, now).is_none() {
                pace.record("a", &body, now);
                (tokens, sent) = (tokens - 1.0, sent + 1);
                assert!(tokens >= 0.0);
            }
        }
        assert_eq!(sent, 25 + 95);
    }

    #[test]
    fn only_a_senders_own_last_text_is_a_repeat() {
        let (mut pace, now) = (Pace::default(), Instant::now());
        pace.record("a", "ping", now);
        assert!(pace.obstacle("a", "ping", now + Duration::from_secs(30)).is_some());
        assert!(pace.obstacle("a", "ping", now + REPEAT_WINDOW).is_none());
        assert!(pace.obstacle("b", "ping", now).is_none());
        pace.record("a", "pong", now);
        assert!(pace.obstacle("a", "ping", now).is_none());
    }
}
