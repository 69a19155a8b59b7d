//! Waits for a time of day. Timers stand still while a laptop sleeps, so the wall clock is looked at again and again.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::sleep;

const LOOK_EVERY: Duration = Duration::from_secs(1);

pub async fn wait_until(time: Timestamp, at_least: Duration, now: impl Fn() -> Timestamp) {
    sleep(at_least).await;
    while let Some(left) = Duration::try_from(time.duration_since(now())).ok().filter(|left| !left.is_zero()) {
        sleep(left.min(LOOK_EVERY)).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn a_clock_that_jumps_past_the_time_ends_the_wait() {
        let (reset, looks) = (Timestamp::from_second(5 * 3600).unwrap(), Cell::new(0));
        let now = || if looks.replace(looks.get() + 1) == 0 { Timestamp::UNIX_EPOCH } else { Timestamp::MAX };
        tokio::time::timeout(Duration::from_secs(60), wait_until(reset, Duration::ZERO, now)).await.unwrap();
        assert_eq!(looks.get(), 2);
    }
}
