//! One session's numbered events, kept for the hosts that attach later.

use std::collections::VecDeque;
use std::rc::Rc;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;

use super::unfinished::Unfinished;

/// What an entry costs besides its text.
const ENTRY_BYTES: usize = 96;

/// An event with its `seq`. It is kept as JSON, so the log needs to know no event's type, and knows its own size.
pub struct NumberedEvent {
    pub seq: u64,
    pub op: &'static str,
    /// With the `seq`.
    pub params: Box<RawValue>,
}

impl NumberedEvent {
    /// `params` is a JSON object with at least one member.
    fn new(seq: u64, op: &'static str, params: &str) -> serde_json::Result<Self> {
        let members = params.strip_suffix('}').unwrap_or(params);
        Ok(Self { seq, op, params: RawValue::from_string(format!(r#"{members},"seq":{seq}}}"#))? })
    }

    fn bytes(&self) -> usize {
        self.params.get().len() + ENTRY_BYTES
    }
}

/// As its whole frame.
impl Serialize for NumberedEvent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut frame = serializer.serialize_map(None)?;
        frame.serialize_entry("kind", "event")?;
        frame.serialize_entry("op", self.op)?;
        frame.serialize_entry("params", &self.params)?;
        frame.end()
    }
}

/// An empty log allocates nothing.
#[derive(Default)]
pub struct Log {
    /// The newest events, with no gap.
    events: VecDeque<Rc<NumberedEvent>>,
    bytes: usize,
    last_seq: u64,
    /// The `seq` of the running turn's `turn.started`.
    turn_start: Option<u64>,
    /// What had begun and not ended just before the oldest of `events`.
    unfinished: Unfinished,
}

impl Log {
    pub fn last_seq(&self) -> u64 {
        self.last_seq
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn append(&mut self, op: &'static str, params: &str) -> serde_json::Result<Rc<NumberedEvent>> {
        let event = Rc::new(NumberedEvent::new(self.last_seq + 1, op, params)?);
        self.last_seq = event.seq;
        if op == "turn.started" {
            self.turn_start = Some(event.seq);
        }
        self.bytes += event.bytes();
        self.events.push_back(event.clone());
        Ok(event)
    }

    /// Drops the oldest events.
    pub fn shrink_to(&mut self, max_bytes: usize) {
        while self.bytes > max_bytes
            && let Some(oldest) = self.events.pop_front()
        {
            self.bytes -= oldest.bytes();
            self.unfinished.note(&oldest);
        }
        if self.events.capacity() > 4 * self.events.len() {
            self.events.shrink_to_fit();
        }
    }

    /// Every event after `seq`, or `None` if some are gone or the session never got that far.
    pub fn after(&self, seq: u64) -> Option<Vec<Rc<NumberedEvent>>> {
        let missed = usize::try_from(self.last_seq.checked_sub(seq)?).ok()?;
        Some(self.events.range(self.events.len().checked_sub(missed)?..).cloned().collect())
    }

    /// The running turn's events, after the beginnings of what is still open from before them, such as a subagent's
    /// tool call. What both began and ended before the oldest event is left to history.
    pub fn turn_so_far(&self, is_running: bool) -> Vec<Rc<NumberedEvent>> {
        let first_seq = self.turn_start.filter(|_| is_running).unwrap_or(u64::MAX);
        let first = self.events.partition_point(|event| event.seq < first_seq);
        let mut unfinished = self.unfinished.clone();
        // No block stays open from one turn to the next, so the deltas, which are most of the log, need no reading.
        for earlier in self.events.range(..first).filter(|event| !event.op.ends_with(".delta")) {
            unfinished.note(earlier);
        }
        unfinished.into_events().into_iter().chain(self.events.range(first..).cloned()).collect()
    }
}
