//! Who is told of an event. A daemon numbers and keeps each session's; a plain sidecar's one host never needs that.

use super::{Delivery, Hub};
use crate::controller::context::Key;
use crate::wire::events::Event;
use crate::wire::frame::Frame;

/// How much of its newest events a daemon keeps, for one session and for all.
#[derive(Clone, Copy)]
pub struct LogLimits {
    pub session_bytes: usize,
    pub total_bytes: usize,
}

impl Default for LogLimits {
    fn default() -> Self {
        Self { session_bytes: 4 << 20, total_bytes: 64 << 20 }
    }
}

impl Hub {
    pub fn publish(&mut self, event: Event) {
        let closed = if let Event::SessionClosed(closed) = &event { self.key_of(closed.session_id) } else { None };
        if self.is_daemon {
            self.publish_to_attached(event);
        } else {
            self.send_to_all(Frame::Event(event));
        }
        if let Some(key) = closed.filter(|key| self.audiences.get(key).is_some_and(|audience| audience.is_ready)) {
            self.session_ended(key);
        }
    }

    fn publish_to_attached(&mut self, event: Event) {
        if let Event::PeerReceipt(receipt) = event {
            return self.publish_receipt(receipt);
        }
        let Some(session_id) = event.session_id() else { return self.send_to_all(Frame::Event(event)) };
        let Some(key) = self.key_of(session_id) else { return };
        let Some(audience) = self.audiences.get_mut(&key) else { return };
        match &event {
            Event::RequestCancelled(cancelled) => _ = audience.offers.remove(&cancelled.id),
            Event::TurnCompleted(_) | Event::TaskUpdated(_) => self.last_work = self.controller.now(),
            _ => {}
        }
        let before = audience.log.bytes();
        let numbered = audience.log.append(&event);
        let copies = audience.hosts.iter().map(|host| Delivery::Numbered(host.connection, numbered.clone()));
        self.deliveries.extend(copies);
        if matches!(event, Event::SessionClosed(_)) {
            audience.last_event.set(numbered).ok();
        }
        self.log_bytes += audience.log.bytes() - before;
        self.shrink_log(key, self.log_limits.session_bytes);
        while self.log_bytes > self.log_limits.total_bytes
            && let Some((&largest, audience)) = self.audiences.iter().max_by_key(|(_, audience)| audience.log.bytes())
        {
            self.shrink_log(largest, audience.log.bytes() / 2);
        }
    }

    fn shrink_log(&mut self, key: Key, max_bytes: usize) {
        if let Some(audience) = self.audiences.get_mut(&key) {
            self.log_bytes -= audience.log.bytes();
            audience.log.shrink_to(max_bytes);
            self.log_bytes += audience.log.bytes();
        }
    }
}
