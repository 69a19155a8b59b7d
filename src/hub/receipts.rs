//! Who gets a `peer.receipt`. It belongs to no session's log, so a daemon keeps it for the host that sent the message.

use std::collections::{HashSet, VecDeque};

use super::{ConnectionId, Delivery, HostId, Hub};
use crate::wire::events::Event;
use crate::wire::frame::{Frame, RequestId};
use crate::wire::peers::{PeerReceipt, ReceiptState};

/// Two for each message that can be on its way at once.
const MAX_KEPT_PER_HOST: usize = 16_384;

#[derive(Clone)]
pub(super) enum MessageSender {
    Known(HostId),
    /// It gave no `host_id`, so it can't come back.
    Anonymous(ConnectionId),
}

/// One host's receipts.
#[derive(Default)]
pub(super) struct KeptReceipts {
    /// Those that went out on its newest connection, which may lose them.
    sent: VecDeque<PeerReceipt>,
    unsent: VecDeque<PeerReceipt>,
    /// How many the host has if none was lost.
    count: u64,
    /// Each `peer.send` that it has yet to repeat. No receipt may come before the response that gives its `msg_id`.
    pub awaited_repeats: HashSet<RequestId>,
}

impl KeptReceipts {
    /// The host is back, and says how many it has got.
    pub fn go_on_after(&mut self, seen: Option<u64>) {
        let lost = seen.map_or(0, |seen| self.count.saturating_sub(seen));
        for receipt in self.sent.drain(..).rev().take(usize::try_from(lost).unwrap_or(usize::MAX)) {
            self.unsent.push_front(receipt);
        }
        self.count = seen.unwrap_or(0);
    }

    fn keep(&mut self, receipt: PeerReceipt) {
        if self.sent.len() + self.unsent.len() >= MAX_KEPT_PER_HOST {
            self.sent.pop_front().or_else(|| self.unsent.pop_front());
        }
        self.unsent.push_back(receipt);
    }
}

impl Hub {
    pub(super) fn publish_receipt(&mut self, receipt: PeerReceipt) {
        let sender = match receipt.state {
            ReceiptState::Written => self.message_senders.get(&receipt.msg_id).cloned(),
            _ => self.message_senders.remove(&receipt.msg_id),
        };
        match sender {
            Some(MessageSender::Anonymous(to)) => self.send(to, Frame::Event(Event::PeerReceipt(receipt))),
            Some(MessageSender::Known(id)) => {
                if let Some(host) = self.known_hosts.get_mut(&id) {
                    host.receipts.keep(receipt);
                }
                self.send_kept_receipts(&id);
            }
            None => {}
        }
    }

    pub(super) fn send_kept_receipts(&mut self, id: &HostId) {
        let Some(host) = self.known_hosts.get_mut(id) else { return };
        let (to, receipts) = (host.connection, &mut host.receipts);
        if self.connections.contains_key(&to) && receipts.awaited_repeats.is_empty() {
            for receipt in receipts.unsent.drain(..) {
                self.deliveries.push(Delivery::Frame(to, Frame::Event(Event::PeerReceipt(receipt.clone()))));
                receipts.sent.push_back(receipt);
                receipts.count = receipts.count.saturating_add(1);
            }
        }
    }
}
