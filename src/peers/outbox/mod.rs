//! The messages for one peer, as a pure state machine: sightings and the time go in, frames and receipts come out.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use tokio::sync::OwnedSemaphorePermit;
use uuid::Uuid;

use super::envelope::{self, Sender};
use super::pace::Pace;
use super::route::{PeerState, Route, route};
use crate::wire::error::Refusal;
use crate::wire::peers::{PeerPriority, PeerReceipt, PeerSendParams, PeerStatus, ReceiptState};

const DEFAULT_TIMEOUT_MS: u64 = 300_000;
/// A year, which keeps deadlines within the clock's range.
const MAX_TIMEOUT_MS: u64 = 365 * 24 * 3_600_000;
/// An idle CLI takes a message in within a fraction of this, if it ever does.
const IDLE_PATIENCE: Duration = Duration::from_secs(5);
/// Joining stops here: it fills the receiver's context slowly, and fits a frame even if every byte needs an escape.
const MAX_JOINED_BYTES: usize = 128 * 1024;
const SEPARATOR: &str = "\n\n";

/// A message that is fit to send.
pub struct Message {
    pub id: Uuid,
    sender: Sender,
    priority: PeerPriority,
    body: String,
    pub deadline: Instant,
    /// Its part of the room for all messages, given back when it is dropped.
    pub share: Option<OwnedSemaphorePermit>,
}

impl Message {
    pub fn new(params: &PeerSendParams, now: Instant) -> Result<Self, Refusal> {
        let timeout_ms = params.timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS).min(MAX_TIMEOUT_MS);
        if timeout_ms == 0 {
            return Err(Refusal::bad_param("timeout_ms", "give at least 1, or leave it out"));
        }
        let sender = Sender::new(&params.from, params.from_name.as_deref())?;
        let priority = params.priority.unwrap_or_default();
        let body = envelope::body(&params.text, &sender, priority)?;
        Ok(Self {
            id: Uuid::new_v4(),
            sender,
            priority,
            body,
            deadline: now + Duration::from_millis(timeout_ms),
            share: None,
        })
    }

    pub fn bytes(&self) -> usize {
        self.body.len()
    }
}

/// What the peer's record showed.
#[derive(Clone, Copy, Debug)]
pub enum Sighting {
    Live { session_id: Uuid, status: PeerStatus },
    Unreadable,
    Exited,
}

impl Sighting {
    fn state_for(self, wanted: Uuid) -> PeerState {
        match self {
            Self::Live { session_id, status } if session_id == wanted => PeerState::Live(status),
            Self::Live { .. } => PeerState::Cleared,
            Self::Unreadable => PeerState::Unreadable,
            Self::Exited => PeerState::Exited,
        }
    }
}

struct Entry {
    message: Message,
    session_id: Uuid,
    /// Why it still waits, for an `expired` receipt.
    obstacle: &'static str,
    /// A sighting from before its arrival says nothing about its session.
    awaits_sighting: bool,
}

/// The one frame that is written and not yet seen. It outlasts its messages' deadlines, because the peer would merge
/// the next frame into it and lose that one's id.
struct Flight {
    session_id: Uuid,
    entries: Vec<Entry>,
    idle_since: Option<Instant>,
}

struct Batch {
    ids: Vec<Uuid>,
    body: String,
}

pub struct Frame {
    pub id: Uuid,
    pub line: String,
}

/// A round is `begin_round`, a look at the peer, `observe`, and if `is_ready`: `launch`, the write, `written`.
/// `push`, `expire` and `abandon` may come at any point. Each call may leave receipts for `take_receipts`.
#[derive(Default)]
pub struct Outbox {
    waiting: Vec<Entry>,
    flight: Option<Flight>,
    pace: Pace,
    receipts: Vec<PeerReceipt>,
}

impl Outbox {
    pub fn push(&mut self, message: Message, session_id: Uuid) {
        self.waiting.push(Entry { message, session_id, obstacle: "it was next in line", awaits_sighting: true });
    }

    pub fn take_receipts(&mut self) -> Vec<PeerReceipt> {
        std::mem::take(&mut self.receipts)
    }

    fn pending(&self) -> impl Iterator<Item = &Message> {
        let written = self.flight.iter().flat_map(|flight| &flight.entries);
        written.chain(&self.waiting).map(|entry| &entry.message)
    }

    pub fn next_deadline(&self) -> Option<Instant> {
        self.pending().map(|message| message.deadline).min()
    }

    pub fn begin_round(&mut self) {
        self.waiting.iter_mut().for_each(|entry| entry.awaits_sighting = false);
    }

    /// `arrived` says that the frame in flight is in the transcript, which must have been read after the record.
    pub fn observe(&mut self, sighting: Sighting, arrived: bool, now: Instant) {
        if let Some((state, reason)) = self.flight.as_mut().and_then(|flight| flight.outcome(sighting, arrived, now)) {
            self.land(state, reason);
        }
        let receipts = &mut self.receipts;
        self.waiting.retain_mut(|entry| {
            match entry.route(sighting) {
                Route::Send => entry.obstacle = "an earlier message to the peer was not yet confirmed",
                Route::Wait(reason) => entry.obstacle = reason,
                Route::GiveUp(reason) => {
                    receipts.push(entry.receipt(ReceiptState::Gone, Some(reason)));
                    return false;
                }
            }
            true
        });
    }

    pub fn has_flight(&self) -> bool {
        self.flight.is_some()
    }

    pub fn is_ready(&mut self, sighting: Sighting, now: Instant) -> bool {
        self.next_batch(sighting, now).is_some()
    }

    pub fn socket_failed(&mut self) {
        self.waiting.iter_mut().for_each(|entry| entry.obstacle = "the peer's socket took no connection");
    }

    /// From here on the frame counts as sent, whatever happens to the write.
    pub fn launch(&mut self, sighting: Sighting, now: Instant) -> Option<Frame> {
        let Batch { ids, body } = self.next_batch(sighting, now)?;
        let mut ids = ids.into_iter().peekable();
        let entries: Vec<Entry> = self.waiting.extract_if(.., |e| ids.next_if_eq(&e.message.id).is_some()).collect();
        let &Entry { message: Message { id, ref sender, priority, .. }, session_id, .. } = entries.first()?;
        let line = envelope::message(id, session_id, sender, priority, &body);
        self.pace.record(&sender.address, &body, now);
        self.flight = Some(Flight { session_id, entries, idle_since: None });
        Some(Frame { id, line })
    }

    pub fn written(&mut self) {
        let entries = self.flight.iter().flat_map(|flight| &flight.entries);
        self.receipts.extend(entries.map(|entry| entry.receipt(ReceiptState::Written, None)));
    }

    pub fn expire(&mut self, now: Instant) {
        let is_due = |entry: &mut Entry| entry.message.deadline <= now;
        for entry in self.flight.iter_mut().flat_map(|flight| flight.entries.extract_if(.., is_due)) {
            let reason = "the time ran out before it showed in the peer's transcript; it may still arrive";
            self.receipts.push(entry.receipt(ReceiptState::Unconfirmed, Some(reason)));
        }
        for entry in self.waiting.extract_if(.., is_due) {
            let reason = format!("the time ran out: {}", entry.obstacle);
            self.receipts.push(entry.receipt(ReceiptState::Expired, Some(&reason)));
        }
    }

    /// Gives every message its final receipt now.
    pub fn abandon(&mut self, reason: &str) {
        self.land(ReceiptState::Unconfirmed, Some(reason));
        self.receipts.extend(self.waiting.drain(..).map(|entry| entry.receipt(ReceiptState::Expired, Some(reason))));
    }

    fn land(&mut self, state: ReceiptState, reason: Option<&str>) {
        let entries = self.flight.take().into_iter().flat_map(|flight| flight.entries);
        self.receipts.extend(entries.map(|entry| entry.receipt(state, reason)));
    }

    /// Only `now` passes a message that waits for its pace, or a frame that has outlasted its messages.
    fn next_batch(&mut self, sighting: Sighting, now: Instant) -> Option<Batch> {
        match &self.flight {
            Some(flight) if !flight.entries.is_empty() => None,
            Some(_) => self.batch(sighting, true, now),
            None => self.batch(sighting, false, now).or_else(|| self.batch(sighting, true, now)),
        }
    }

    /// The oldest message that the peer can take, with those that follow it from the same sender.
    fn batch(&mut self, sighting: Sighting, urgent_only: bool, now: Instant) -> Option<Batch> {
        let mut sendable = self.waiting.iter_mut().filter(|entry| {
            entry.route(sighting) == Route::Send && (!urgent_only || entry.message.priority == PeerPriority::Now)
        });
        let first = sendable.next()?;
        let (mut ids, mut body) = (vec![first.message.id], first.message.body.clone());
        for Entry { message, .. } in sendable {
            let fits = body.len() + SEPARATOR.len() + message.body.len() <= MAX_JOINED_BYTES;
            if !fits || message.sender != first.message.sender || message.priority != first.message.priority {
                break;
            }
            ids.push(message.id);
            body.extend([SEPARATOR, &message.body]);
        }
        if let Some(obstacle) = self.pace.obstacle(&first.message.sender.address, &body, now) {
            first.obstacle = obstacle;
            return None;
        }
        Some(Batch { ids, body })
    }
}

impl Entry {
    fn route(&self, sighting: Sighting) -> Route {
        if self.awaits_sighting {
            return Route::Wait(self.obstacle);
        }
        route(sighting.state_for(self.session_id), self.message.priority)
    }

    fn receipt(&self, state: ReceiptState, reason: Option<&str>) -> PeerReceipt {
        PeerReceipt { msg_id: self.message.id, state, reason: reason.map(str::to_owned) }
    }
}

impl Flight {
    fn outcome(
        &mut self,
        sighting: Sighting,
        arrived: bool,
        now: Instant,
    ) -> Option<(ReceiptState, Option<&'static str>)> {
        if arrived {
            return Some((ReceiptState::Delivered, None));
        }
        // The route of `later` tells an idle peer from a working one and from one that has gone.
        match route(sighting.state_for(self.session_id), PeerPriority::Later) {
            Route::GiveUp(reason) => Some((ReceiptState::Gone, Some(reason))),
            Route::Wait(_) => {
                self.idle_since = None;
                None
            }
            Route::Send => {
                let reason = "the peer is idle and its transcript doesn't show it: \
                              it refuses or holds messages, dropped this one, or keeps no transcript";
                (now >= *self.idle_since.get_or_insert(now) + IDLE_PATIENCE)
                    .then_some((ReceiptState::Unconfirmed, Some(reason)))
            }
        }
    }
}
