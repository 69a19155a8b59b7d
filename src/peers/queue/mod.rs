//! The messages for one peer, as a pure state machine: observations and the time go in, frames and receipts come out.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use tokio::sync::OwnedSemaphorePermit;
use uuid::Uuid;

use super::decision::{PeerState, SendDecision, decide};
use super::rate_limit::RateLimit;
use crate::claude::link::peer_message::{self, Sender};
use crate::wire::error::Refusal;
use crate::wire::peers::{PeerPriority, PeerReceipt, PeerSendParams, PeerStatus, ReceiptState};

const DEFAULT_TIMEOUT_MS: u64 = 300_000;
/// A year, which keeps deadlines within the clock's range.
const MAX_TIMEOUT_MS: u64 = 365 * 24 * 3_600_000;
/// An idle CLI takes a message in within a fraction of this, if it ever does.
const IDLE_WAIT: Duration = Duration::from_secs(5);
/// Joining stops here: it fills the receiver's context slowly, and fits a frame even if every byte needs an escape.
const MAX_JOINED_BYTES: usize = 128 * 1024;
const SEPARATOR: &str = "\n\n";

/// A message that is fit to send.
pub struct PeerMessage {
    pub id: Uuid,
    sender: Sender,
    priority: PeerPriority,
    body: String,
    pub deadline: Instant,
    /// Its part of the limit on all messages, given back when it is dropped.
    pub permit: Option<OwnedSemaphorePermit>,
}

impl PeerMessage {
    pub fn new(params: &PeerSendParams, now: Instant) -> Result<Self, Refusal> {
        let timeout_ms = params.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS).min(MAX_TIMEOUT_MS);
        if timeout_ms == 0 {
            return Err(Refusal::bad_param("timeout_ms", "give at least 1, or leave it out"));
        }
        let sender = Sender::new(&params.from, params.from_name.as_deref())?;
        let priority = params.priority.unwrap_or_default();
        let body = peer_message::body(&params.text, &sender, priority)?;
        Ok(Self {
            id: Uuid::new_v4(),
            sender,
            priority,
            body,
            deadline: now + Duration::from_millis(timeout_ms),
            permit: None,
        })
    }

    pub fn bytes(&self) -> usize {
        self.body.len()
    }
}

/// What the peer's record showed.
#[derive(Clone, Copy, Debug)]
pub enum Observation {
    Live { session_id: Uuid, status: PeerStatus },
    Unreadable,
    Exited,
}

impl Observation {
    fn state_for(self, wanted: Uuid) -> PeerState {
        match self {
            Self::Live { session_id, status } if session_id == wanted => PeerState::Live(status),
            Self::Live { .. } => PeerState::Cleared,
            Self::Unreadable => PeerState::Unreadable,
            Self::Exited => PeerState::Exited,
        }
    }
}

struct QueuedMessage {
    message: PeerMessage,
    session_id: Uuid,
    /// Why it still waits, for an `expired` receipt.
    wait_reason: &'static str,
    /// An observation from before its arrival says nothing about its session.
    awaits_observation: bool,
}

/// The one frame that is written and not yet seen. It outlasts its messages' deadlines, because the peer would merge
/// the next frame into it and lose that one's id.
struct InFlight {
    session_id: Uuid,
    entries: Vec<QueuedMessage>,
    idle_since: Option<Instant>,
}

struct JoinedMessages {
    ids: Vec<Uuid>,
    body: String,
}

pub struct OutgoingFrame {
    pub id: Uuid,
    pub line: String,
}

/// A round is `begin_round`, a look at the peer, `observe`, and if `is_ready`: `take_frame`, the write, `written`.
/// `push`, `expire` and `abandon` may come at any point. Each call may leave receipts for `take_receipts`.
#[derive(Default)]
pub struct SendQueue {
    waiting: Vec<QueuedMessage>,
    in_flight: Option<InFlight>,
    rate_limit: RateLimit,
    receipts: Vec<PeerReceipt>,
}

impl SendQueue {
    pub fn push(&mut self, message: PeerMessage, session_id: Uuid) {
        self.waiting.push(QueuedMessage {
            message,
            session_id,
            wait_reason: "it was next in line",
            awaits_observation: true,
        });
    }

    pub fn take_receipts(&mut self) -> Vec<PeerReceipt> {
        std::mem::take(&mut self.receipts)
    }

    fn pending(&self) -> impl Iterator<Item = &PeerMessage> {
        let written = self.in_flight.iter().flat_map(|flight| &flight.entries);
        written.chain(&self.waiting).map(|entry| &entry.message)
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.pending().map(|message| message.deadline).min()
    }

    pub fn begin_round(&mut self) {
        self.waiting.iter_mut().for_each(|entry| entry.awaits_observation = false);
    }

    /// `arrived` says that the frame in flight is in the transcript, which must have been read after the record.
    pub fn observe(&mut self, observation: Observation, arrived: bool, now: Instant) {
        if let Some((state, reason)) =
            self.in_flight.as_mut().and_then(|flight| flight.outcome(observation, arrived, now))
        {
            self.finish_in_flight(state, reason);
        }
        let receipts = &mut self.receipts;
        self.waiting.retain_mut(|entry| {
            match entry.decide(observation) {
                SendDecision::Send => entry.wait_reason = "an earlier message to the peer was not yet confirmed",
                SendDecision::Wait(reason) => entry.wait_reason = reason,
                SendDecision::GiveUp(reason) => {
                    receipts.push(entry.receipt(ReceiptState::Gone, Some(reason)));
                    return false;
                }
            }
            true
        });
    }

    pub fn has_frame_in_flight(&self) -> bool {
        self.in_flight.is_some()
    }

    pub fn is_ready(&mut self, observation: Observation, now: Instant) -> bool {
        self.next_batch(observation, now).is_some()
    }

    pub fn socket_failed(&mut self) {
        self.waiting.iter_mut().for_each(|entry| entry.wait_reason = "the peer's socket took no connection");
    }

    /// From here on the frame counts as sent, whatever happens to the write.
    pub fn take_frame(&mut self, observation: Observation, now: Instant) -> Option<OutgoingFrame> {
        let JoinedMessages { ids, body } = self.next_batch(observation, now)?;
        let mut ids = ids.into_iter().peekable();
        let entries: Vec<QueuedMessage> =
            self.waiting.extract_if(.., |e| ids.next_if_eq(&e.message.id).is_some()).collect();
        let &QueuedMessage { message: PeerMessage { id, ref sender, priority, .. }, session_id, .. } =
            entries.first()?;
        let line = peer_message::message(id, session_id, sender, priority, &body);
        self.rate_limit.record(&sender.address, &body, now);
        self.in_flight = Some(InFlight { session_id, entries, idle_since: None });
        Some(OutgoingFrame { id, line })
    }

    pub fn written(&mut self) {
        let entries = self.in_flight.iter().flat_map(|flight| &flight.entries);
        self.receipts.extend(entries.map(|entry| entry.receipt(ReceiptState::Written, None)));
    }

    pub fn expire(&mut self, now: Instant) {
        let is_due = |entry: &mut QueuedMessage| entry.message.deadline <= now;
        for entry in self.in_flight.iter_mut().flat_map(|flight| flight.entries.extract_if(.., is_due)) {
            let reason = "the time ran out before it showed in the peer's transcript; it may still arrive";
            self.receipts.push(entry.receipt(ReceiptState::Unconfirmed, Some(reason)));
        }
        for entry in self.waiting.extract_if(.., is_due) {
            let reason = format!("the time ran out: {}", entry.wait_reason);
            self.receipts.push(entry.receipt(ReceiptState::Expired, Some(&reason)));
        }
    }

    /// Gives every message its final receipt now.
    pub fn abandon(&mut self, reason: &str) {
        self.finish_in_flight(ReceiptState::Unconfirmed, Some(reason));
        self.receipts.extend(self.waiting.drain(..).map(|entry| entry.receipt(ReceiptState::Expired, Some(reason))));
    }

    fn finish_in_flight(&mut self, state: ReceiptState, reason: Option<&str>) {
        let entries = self.in_flight.take().into_iter().flat_map(|flight| flight.entries);
        self.receipts.extend(entries.map(|entry| entry.receipt(state, reason)));
    }

    /// Only `now` passes a message that waits for the rate limit, or a frame that has outlasted its messages.
    fn next_batch(&mut self, observation: Observation, now: Instant) -> Option<JoinedMessages> {
        match &self.in_flight {
            Some(flight) if !flight.entries.is_empty() => None,
            Some(_) => self.batch(observation, true, now),
            None => self.batch(observation, false, now).or_else(|| self.batch(observation, true, now)),
        }
    }

    /// The oldest message that the peer can take, with those that follow it from the same sender.
    fn batch(&mut self, observation: Observation, urgent_only: bool, now: Instant) -> Option<JoinedMessages> {
        let mut sendable = self.waiting.iter_mut().filter(|entry| {
            entry.decide(observation) == SendDecision::Send
                && (!urgent_only || entry.message.priority == PeerPriority::Now)
        });
        let first = sendable.next()?;
        let (mut ids, mut body) = (vec![first.message.id], first.message.body.clone());
        for QueuedMessage { message, .. } in sendable {
            let fits = body.len() + SEPARATOR.len() + message.body.len() <= MAX_JOINED_BYTES;
            if !fits || message.sender != first.message.sender || message.priority != first.message.priority {
                break;
            }
            ids.push(message.id);
            body.extend([SEPARATOR, &message.body]);
        }
        if let Some(wait_reason) = self.rate_limit.wait_reason(&first.message.sender.address, &body, now) {
            first.wait_reason = wait_reason;
            return None;
        }
        Some(JoinedMessages { ids, body })
    }
}

impl QueuedMessage {
    fn decide(&self, observation: Observation) -> SendDecision {
        if self.awaits_observation {
            return SendDecision::Wait(self.wait_reason);
        }
        decide(observation.state_for(self.session_id), self.message.priority)
    }

    fn receipt(&self, state: ReceiptState, reason: Option<&str>) -> PeerReceipt {
        PeerReceipt { msg_id: self.message.id, state, reason: reason.map(str::to_owned) }
    }
}

impl InFlight {
    fn outcome(
        &mut self,
        observation: Observation,
        arrived: bool,
        now: Instant,
    ) -> Option<(ReceiptState, Option<&'static str>)> {
        if arrived {
            return Some((ReceiptState::Delivered, None));
        }
        // The decision for `later` tells an idle peer from a working one and from one that has gone.
        match decide(observation.state_for(self.session_id), PeerPriority::Later) {
            SendDecision::GiveUp(reason) => Some((ReceiptState::Gone, Some(reason))),
            SendDecision::Wait(_) => {
                self.idle_since = None;
                None
            }
            SendDecision::Send => {
                let reason = "the peer is idle and its transcript doesn't show it: \
                              it refuses or holds messages, dropped this one, or keeps no transcript";
                (now >= *self.idle_since.get_or_insert(now) + IDLE_WAIT)
                    .then_some((ReceiptState::Unconfirmed, Some(reason)))
            }
        }
    }
}
