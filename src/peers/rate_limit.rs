//! Staying under the limits past which a CLI drops a sender's messages without a word.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

use crate::claude::link::peer_message::{BURST, REFILL, REPEAT_WINDOW};

/// What one receiver has had lately, by sender address.
#[derive(Default)]
pub struct RateLimit {
    senders: HashMap<String, SenderHistory>,
}

struct SenderHistory {
    /// When the sender's whole burst is available again.
    refilled_at: Instant,
    last_body: u64,
    last_at: Instant,
}

impl RateLimit {
    /// Why this frame must wait, if it must.
    pub fn wait_reason(&self, address: &str, body: &str, now: Instant) -> Option<&'static str> {
        let recent = self.senders.get(address)?;
        if recent.refilled_at > now + REFILL * (BURST - 1) {
            Some("the peer takes only one message every 2 s from a sender that has sent many")
        } else if now < recent.last_at + REPEAT_WINDOW && recent.last_body == digest(body) {
            Some("the peer drops a text that repeats the sender's last one within 30 s")
        } else {
            None
        }
    }

    pub fn record(&mut self, address: &str, body: &str, now: Instant) {
        self.senders.retain(|_, recent| now < recent.refilled_at.max(recent.last_at + REPEAT_WINDOW));
        let refilled_at = self.senders.get(address).map_or(now, |recent| recent.refilled_at.max(now)) + REFILL;
        self.senders.insert(address.to_owned(), SenderHistory { refilled_at, last_body: digest(body), last_at: now });
    }
}

fn digest(body: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    body.trim().hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn an_eager_sender_never_empties_the_receivers_bucket() {
        let (mut rate_limit, start) = (RateLimit::default(), Instant::now());
        let (mut tokens, mut sent) = (30.0_f64, 0);
        for tick in 0..2_000 {
            let (now, body) = (start + Duration::from_millis(100) * tick, tick.to_string());
            tokens = (tokens + 0.05).min(30.0);
            if rate_limit.wait_reason("a", &body, now).is_none() {
                rate_limit.record("a", &body, now);
                (tokens, sent) = (tokens - 1.0, sent + 1);
                assert!(tokens >= 0.0);
            }
        }
        assert_eq!(sent, 25 + 95);
    }

    #[test]
    fn only_a_senders_own_last_text_is_a_repeat() {
        let (mut rate_limit, now) = (RateLimit::default(), Instant::now());
        rate_limit.record("a", "ping", now);
        assert!(rate_limit.wait_reason("a", "ping", now + Duration::from_secs(30)).is_some());
        assert!(rate_limit.wait_reason("a", "ping", now + REPEAT_WINDOW).is_none());
        assert!(rate_limit.wait_reason("b", "ping", now).is_none());
        rate_limit.record("a", "pong", now);
        assert!(rate_limit.wait_reason("a", "ping", now).is_none());
    }
}
