//! All the messages on their way: a delivery for each peer, under one limit.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use super::delivery::{OnReceipts, PeerDelivery};
use super::directory::LivePeer;
use super::queue::PeerMessage;
use crate::claude::files::registry::ProcessIdentity;
use crate::process::environment::Environment;
use crate::wire::error::{ErrorCode, Refusal};
use crate::wire::peers::PeerSendParams;

const MAX_PENDING_BYTES: u32 = 64 << 20;
/// What even the shortest message counts as, which limits their number too.
const MIN_MESSAGE_BYTES: u32 = 8 << 10;
/// By then the peer's limits have long forgotten us too.
const FORGET_AFTER: Duration = Duration::from_secs(600);

pub struct Messenger {
    report: OnReceipts,
    deliveries: RefCell<HashMap<ProcessIdentity, Rc<PeerDelivery>>>,
    /// A message holds its bytes of this until it is refused or has its final receipt.
    capacity: Arc<Semaphore>,
}

impl Messenger {
    pub fn new(report: OnReceipts) -> Self {
        Self { report, deliveries: RefCell::default(), capacity: Arc::new(Semaphore::new(MAX_PENDING_BYTES as usize)) }
    }

    /// The checks that need no peer. The message's time starts here.
    pub fn admit(&self, params: &PeerSendParams) -> Result<PeerMessage, Refusal> {
        let mut message = PeerMessage::new(params, Instant::now())?;
        let bytes = u32::try_from(message.bytes() + params.to.len()).unwrap_or(u32::MAX).max(MIN_MESSAGE_BYTES);
        let permit = self.capacity.clone().try_acquire_many_owned(bytes).map_err(|_| {
            Refusal::new(ErrorCode::LimitReached, "8,192 messages or 64 MiB are on their way; wait for some receipts")
        })?;
        message.permit = Some(permit);
        Ok(message)
    }

    /// An accepted message gets exactly one final receipt, and none before the caller's task yields.
    pub fn send(&self, env: Arc<Environment>, peer: LivePeer, message: PeerMessage) -> Result<(), Refusal> {
        peer.reachable_socket()?;
        let mut deliveries = self.deliveries.borrow_mut();
        deliveries.retain(|_, delivery| !delivery.has_been_idle_for(FORGET_AFTER));
        let session_id = peer.record.session_id;
        deliveries
            .entry(peer.record.identity.clone())
            .or_insert_with(|| Rc::new(PeerDelivery::new(env, peer, self.report.clone())))
            .push(message, session_id);
        Ok(())
    }

    /// Waits for the last final receipt. No message is admitted meanwhile.
    pub async fn all_settled(&self) {
        _ = self.capacity.acquire_many(MAX_PENDING_BYTES).await;
    }

    /// Gives every accepted message its final receipt now.
    pub fn abandon_all(&self) {
        let reason = "the sidecar shut down first; wait for the receipt, or use --drain";
        self.deliveries.take().values().for_each(|delivery| delivery.abandon(reason));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_takes_its_bytes_of_the_limit_until_it_is_dropped() {
        let messenger = Messenger::new(Rc::new(|_| {}));
        let _taken = messenger.capacity.try_acquire_many(MAX_PENDING_BYTES - 50_000).unwrap();
        let (to, text, from) = ("peer".into(), "日".repeat(10_000), "app".into());
        let params = PeerSendParams { to, text, from, from_name: None, priority: None, timeout_ms: None };
        let first = messenger.admit(&params).unwrap();
        assert_eq!(messenger.admit(&params).err().map(|refusal| refusal.code), Some(ErrorCode::LimitReached));
        drop(first);
        assert!(messenger.admit(&params).is_ok());
    }
}
