//! The hub's side of one session: its hosts, its log, and who has been sent each of its requests.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use uuid::Uuid;

use super::callbacks::Callbacks;
use super::log::Log;
use super::numbered::NumberedEvent;
use super::{ConnectionId, HostId};
use crate::controller::context::Caller;
use crate::wire::daemon::Attach;

#[derive(Default)]
pub(super) struct Audience {
    pub session_id: Uuid,
    pub is_ready: bool,
    /// In the order of their `rank`.
    pub hosts: Vec<Attachment>,
    /// How many hosts it has had.
    pub arrivals: u64,
    /// One of them could answer `permission.request`.
    pub had_approver: bool,
    pub log: Log,
    /// Its `session.closed`, for a host that learns only later that it had opened the session.
    pub last_event: Rc<OnceCell<Rc<NumberedEvent>>>,
    /// Where the registry's requests of this session have been sent, by their id.
    pub offers: BTreeMap<u64, Offer>,
    /// Attaches that came while the session was starting.
    pub early_attaches: Vec<(Caller, Attach)>,
}

#[derive(Clone)]
pub(super) struct Attachment {
    pub connection: ConnectionId,
    /// It is sent no requests.
    pub watches: bool,
    pub callbacks: Callbacks,
    /// It started or resumed the session.
    pub is_opener: bool,
    /// Higher for a newer host. A lost link does not make a host newer.
    pub rank: u64,
}

#[derive(Default)]
pub(super) struct Offer {
    /// The attached hosts that have been sent the request.
    pub holders: Vec<ConnectionId>,
    /// A host had it and left. It may come back, with the dialog still open or the tool already run.
    pub was_taken_back: bool,
    /// The hosts that were ever sent the request. Their answers count on any connection, even one that has not attached.
    pub asked_hosts: Vec<HostId>,
    /// What the controller was last told: whether a host has the request.
    pub is_attended: Option<bool>,
}

impl Audience {
    pub(super) fn take_back_offers(&mut self, from: ConnectionId) {
        for offer in self.offers.values_mut().filter(|offer| offer.holders.contains(&from)) {
            offer.holders.retain(|holder| *holder != from);
            offer.was_taken_back = true;
        }
    }
}
