//! All the messages on their way: a delivery for each peer, under one limit.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use super::delivery::{Delivery, Report};
use super::directory::Located;
use super::liveness::Identity;
use super::outbox::Message;
use crate::environment::Environment;
use crate::wire::error::{ErrorCode, Refusal};

const MAX_PENDING_MESSAGES: usize = 10_000;
const MAX_PENDING_BYTES: usize = 64 << 20;
/// By then the peer's limits have long forgotten us too.
const FORGET_AFTER: Duration = Duration::from_secs(600);

pub struct Courier {
    env: Arc<Environment>,
    report: Report,
    deliveries: RefCell<HashMap<Identity, Rc<Delivery>>>,
    closed: Cell<bool>,
}

impl Courier {
    pub fn new(env: Arc<Environment>, report: Report) -> Self {
        Self { env, report, deliveries: RefCell::default(), closed: Cell::new(false) }
    }

    /// An accepted message gets exactly one final receipt, and none before this call's task yields.
    pub fn send(&self, peer: Located, message: Message) -> Result<(), Refusal> {
        if self.closed.get() {
            return Err(Refusal::new(ErrorCode::Cancelled, "the sidecar is shutting down"));
        }
        peer.reachable_socket()?;
        let (count, bytes) = self.load();
        if count >= MAX_PENDING_MESSAGES || bytes + message.bytes() > MAX_PENDING_BYTES {
            let (messages, mib) = (MAX_PENDING_MESSAGES, MAX_PENDING_BYTES >> 20);
            let message = format!("at most {messages} messages or {mib} MiB may be on their way; wait for receipts");
            return Err(Refusal::new(ErrorCode::LimitReached, message));
        }
        let mut deliveries = self.deliveries.borrow_mut();
        deliveries.retain(|_, delivery| !delivery.has_rested(FORGET_AFTER));
        let session_id = peer.record.session_id;
        deliveries
            .entry(peer.record.identity.clone())
            .or_insert_with(|| Rc::new(Delivery::new(self.env.clone(), peer, self.report.clone())))
            .push(message, session_id);
        Ok(())
    }

    pub fn is_settled(&self) -> bool {
        self.load().0 == 0
    }

    /// Gives every pending message its final receipt, and takes no more.
    pub fn close(&self) {
        self.closed.set(true);
        self.deliveries.take().values().for_each(|delivery| delivery.abandon("the sidecar shut down"));
    }

    fn load(&self) -> (usize, usize) {
        let deliveries = self.deliveries.borrow();
        deliveries.values().map(|delivery| delivery.load()).fold((0, 0), |sum, load| (sum.0 + load.0, sum.1 + load.1))
    }
}
