use std::collections::HashMap;

use PeerPriority::{Later, Next, Now};
use PeerStatus::{Busy, Idle, Waiting};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::claude::link::peer_message::REPEAT_WINDOW;

const SESSION: Uuid = Uuid::max();

struct TestQueue {
    queue: SendQueue,
    now: Instant,
    texts: HashMap<Uuid, String>,
}

impl TestQueue {
    fn new() -> Self {
        Self { queue: SendQueue::default(), now: Instant::now(), texts: HashMap::new() }
    }

    fn send(&mut self, text: &str, from: &str, priority: PeerPriority, timeout_ms: u64) {
        let (to, from, priority, timeout_ms) = (String::new(), from.into(), Some(priority), Some(timeout_ms));
        let params = PeerSendParams { to, text: text.into(), from, from_name: None, priority, timeout_ms };
        let message = PeerMessage::new(&params, self.now).unwrap();
        self.texts.insert(message.id, text.into());
        self.queue.push(message, SESSION);
    }

    fn pass(&mut self, time: Duration) {
        self.now += time;
        self.queue.expire(self.now);
    }

    /// The body that the round wrote.
    fn round(&mut self, observation: Observation, arrived: bool) -> Option<String> {
        self.queue.begin_round();
        self.queue.observe(observation, arrived, self.now);
        let frame: serde_json::Value =
            serde_json::from_str(&self.queue.take_frame(observation, self.now)?.line).unwrap();
        self.queue.written();
        let (_, rest) = frame["message"]["content"].as_str()?.split_once('\n')?;
        Some(rest.rsplit_once('\n')?.0.replace(SEPARATOR, "+"))
    }

    fn finals(&mut self) -> Vec<String> {
        let receipts = self.queue.take_receipts().into_iter().filter(|r| r.state != ReceiptState::Written);
        receipts.map(|receipt| format!("{} {:?}", self.texts[&receipt.msg_id], receipt.state)).collect()
    }
}

fn live(status: PeerStatus) -> Observation {
    Observation::Live { session_id: SESSION, status }
}

#[test]
fn waiting_messages_join_by_sender_and_keep_their_order() {
    let mut rig = TestQueue::new();
    for (text, from) in [("1", "a"), ("1", "a"), ("2", "b"), ("3", "a")] {
        rig.send(text, from, Next, 60_000);
    }
    assert_eq!(rig.round(live(Idle), false).unwrap(), "1+1");
    assert_eq!(rig.round(live(Busy), false), None);
    assert_eq!(rig.round(live(Busy), true).unwrap(), "2");
    assert_eq!(rig.round(live(Busy), true).unwrap(), "3");
    assert_eq!(rig.finals(), ["1 Delivered", "1 Delivered", "2 Delivered"]);
}

#[test]
fn a_message_overtakes_only_those_that_the_peer_cannot_take() {
    let mut rig = TestQueue::new();
    for (text, priority) in [("later", Later), ("next", Next), ("now", Now)] {
        rig.send(text, "a", priority, 60_000);
    }
    assert_eq!(rig.round(live(Waiting), false).unwrap(), "now");
    assert_eq!(rig.round(live(Busy), true).unwrap(), "next");
    assert_eq!(rig.round(live(Busy), true), None);
    assert_eq!(rig.round(live(Idle), false).unwrap(), "later");
}

#[test]
fn a_repeat_waits_until_the_peer_would_take_it() {
    let mut rig = TestQueue::new();
    rig.send("ping", "a", Next, 60_000);
    rig.round(live(Idle), false).unwrap();
    rig.send("ping", "a", Next, 60_000);
    assert_eq!(rig.round(live(Idle), true), None);
    rig.pass(REPEAT_WINDOW);
    assert_eq!(rig.round(live(Idle), false).unwrap(), "ping");
}

#[test]
fn only_now_passes_a_repeat_that_waits() {
    let mut rig = TestQueue::new();
    rig.send("ping", "a", Next, 60_000);
    rig.round(live(Idle), false).unwrap();
    rig.send("ping", "a", Next, 60_000);
    rig.send("other", "b", Next, 60_000);
    assert_eq!(rig.round(live(Idle), true), None);
    rig.send("stop", "b", Now, 60_000);
    assert_eq!(rig.round(live(Idle), false).unwrap(), "stop");
}

#[test]
fn patience_runs_only_while_the_peer_is_idle() {
    let mut rig = TestQueue::new();
    rig.send("x", "a", Next, 60_000);
    for status in [Idle, Idle, Busy, Waiting, Idle] {
        rig.round(live(status), false);
        assert_eq!(rig.finals(), [""; 0]);
        rig.pass(IDLE_WAIT);
    }
    assert_eq!(rig.round(live(Idle), false), None);
    assert_eq!(rig.finals(), ["x Unconfirmed"]);
}

#[test]
fn a_frame_past_its_deadline_holds_back_all_but_now() {
    let mut rig = TestQueue::new();
    rig.send("old", "a", Next, 1_000);
    rig.round(live(Busy), false).unwrap();
    rig.pass(Duration::from_secs(1));
    rig.send("new", "a", Next, 60_000);
    assert_eq!(rig.round(live(Busy), false), None);
    rig.send("stop", "a", Now, 60_000);
    assert_eq!(rig.round(live(Busy), false).unwrap(), "stop");
    assert_eq!(rig.finals(), ["old Unconfirmed"]);
}

#[test]
fn a_message_seen_in_the_transcript_of_a_dead_peer_was_delivered() {
    let mut rig = TestQueue::new();
    rig.send("seen", "a", Next, 60_000);
    rig.send("unsent", "b", Next, 60_000);
    rig.round(live(Idle), false);
    rig.round(Observation::Exited, true);
    assert_eq!(rig.finals(), ["seen Delivered", "unsent Gone"]);
}

#[test]
fn a_observation_from_before_a_message_does_not_judge_it() {
    let mut rig = TestQueue::new();
    rig.queue.begin_round();
    rig.send("x", "a", Next, 60_000);
    rig.queue.observe(Observation::Live { session_id: Uuid::nil(), status: Idle }, false, rig.now);
    assert_eq!(rig.round(live(Idle), false).unwrap(), "x");
}

#[test]
fn a_joined_frame_stays_within_the_line_limit() {
    let mut rig = TestQueue::new();
    (0..300).for_each(|_| rig.send(&"\u{1}".repeat(1_000), "a", Next, 60_000));
    rig.queue.begin_round();
    let line = rig.queue.take_frame(live(Idle), rig.now).unwrap().line;
    assert!((700_000..=peer_message::MAX_FRAME_UNITS).contains(&line.len()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

    #[test]
    fn each_message_is_written_at_most_once_and_ends_exactly_once(
        steps in prop::collection::vec((0..4, 0..12_usize, any::<bool>()), 0..80)
    ) {
        let (mut rig, mut written) = (TestQueue::new(), Vec::new());
        for (number, (kind, choice, flag)) in steps.into_iter().enumerate() {
            match kind {
                0 => rig.send(&number.to_string(), if flag { "a" } else { "b" }, [Next, Later, Now][choice % 3], 9_000),
                1 => rig.pass(Duration::from_secs(choice as u64)),
                _ => {
                    let observation = match choice {
                        0 => Observation::Exited,
                        1 => Observation::Unreadable,
                        _ => live([Idle, Busy, Waiting][choice % 3]),
                    };
                    written.extend(rig.round(observation, flag).iter().flat_map(|body| body.split('+')).map(String::from));
                }
            }
        }
        rig.queue.abandon("the end");
        let receipts = rig.queue.take_receipts();
        for (id, text) in &rig.texts {
            use ReceiptState::{Delivered, Expired, Gone, Unconfirmed, Written};
            let states: Vec<_> = receipts.iter().filter(|r| r.msg_id == *id).map(|r| r.state).collect();
            let copies = written.iter().filter(|sent| *sent == text).count();
            let is_truthful =
                matches!((copies, &states[..]), (0, [Expired | Gone]) | (1, [Written, Delivered | Unconfirmed | Gone]));
            prop_assert!(is_truthful, "{copies} copies, {states:?}");
        }
    }
}
