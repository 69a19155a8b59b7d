//! One session's numbered events, kept for the hosts that attach later.

use std::collections::VecDeque;
use std::rc::Rc;

use super::numbered::NumberedEvent;
use super::unfinished::OpenBeginnings;
use crate::wire::events::Event;

/// An empty log allocates nothing.
#[derive(Default)]
pub struct Log {
    /// The newest events, with no gap.
    events: VecDeque<Rc<NumberedEvent>>,
    bytes: usize,
    /// The `seq` before that of the first event.
    origin: u64,
    last_seq: u64,
    /// The `seq` of the running turn's `turn.started`.
    turn_start: Option<u64>,
    /// What had begun and not ended just before the oldest of `events`.
    unfinished: OpenBeginnings,
}

impl Log {
    /// Makes a log that has no event yet count on from `seq`.
    pub fn count_from(&mut self, seq: u64) {
        if self.last_seq == 0 {
            (self.origin, self.last_seq) = (seq, seq);
        }
    }

    pub fn last_seq(&self) -> u64 {
        self.last_seq
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn append(&mut self, event: &Event) -> Rc<NumberedEvent> {
        self.last_seq += 1;
        if matches!(event, Event::TurnStarted(_)) {
            self.turn_start = Some(self.last_seq);
        }
        let numbered = Rc::new(NumberedEvent::new(self.last_seq, event));
        self.bytes += numbered.bytes();
        self.events.push_back(numbered.clone());
        numbered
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

    /// Every event after `seq`, where 0 stands for the start. `None` if some are gone, or `seq` is none of this log's.
    pub fn after(&self, seq: u64) -> Option<Vec<Rc<NumberedEvent>>> {
        let seq = if seq == 0 { self.origin } else { Some(seq).filter(|seq| *seq > self.origin)? };
        let missed = usize::try_from(self.last_seq.checked_sub(seq)?).ok()?;
        Some(self.events.range(self.events.len().checked_sub(missed)?..).cloned().collect())
    }

    /// The running turn's events, after the beginnings of what is still open from before them, such as a subagent's
    /// tool call. What both began and ended before the oldest event is left to history.
    pub fn turn_so_far(&self, is_running: bool) -> Vec<Rc<NumberedEvent>> {
        let first_seq = self.turn_start.filter(|_| is_running).unwrap_or(u64::MAX);
        let first = self.events.partition_point(|event| event.seq < first_seq);
        let mut unfinished = self.unfinished.clone();
        for earlier in self.events.range(..first) {
            unfinished.note(earlier);
        }
        unfinished.into_events().into_iter().chain(self.events.range(first..).cloned()).collect()
    }
}
