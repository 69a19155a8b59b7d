//! What a daemon remembers of each host that gave a `host_id`, from one of its connections to the next.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use uuid::Uuid;

use super::audience::Attachment;
use super::callbacks::Callbacks;
use super::numbered::NumberedEvent;
use super::receipts::KeptReceipts;
use super::{ConnectionId, HostId, Outcome};
use crate::controller::context::{Caller, Key};
use crate::json;
use crate::wire::frame::RequestId;
use crate::wire::ops::Response;

const MAX_ABSENT_HOSTS: usize = 1024;
const MAX_RESPONSES_PER_HOST: usize = 4096;
/// The limit on all hosts' responses together.
const MAX_BYTES: usize = 32 << 20;

#[derive(Default)]
pub(super) struct KnownHosts {
    hosts: HashMap<HostId, KnownHost>,
    /// Those that have no connection. The first left longest ago.
    absent: VecDeque<HostId>,
    bytes: usize,
}

pub(super) struct KnownHost {
    /// Its newest connection, which may have ended.
    pub connection: ConnectionId,
    /// How it was attached to each session when a connection last ended, by the session's id.
    pub attachments: BTreeMap<Uuid, (Key, Attachment)>,
    pub receipts: KeptReceipts,
    /// Its requests that must not run twice.
    requests: HashMap<RequestId, KeptRequest>,
    /// The ids of those that are answered, oldest first.
    answered: BTreeMap<Caller, RequestId>,
    bytes: usize,
    /// The highest id of a response that was dropped for lack of room. An id that is no number counts as the highest.
    dropped_up_to: Option<u64>,
}

pub(super) struct KeptRequest {
    pub caller: Caller,
    /// A hash of its op and its params.
    pub digest: u64,
    /// The connection that the request last came on.
    pub connection: ConnectionId,
    is_peer_send: bool,
    /// `None` while it runs.
    pub response: Option<KeptResponse>,
    bytes: usize,
}

#[derive(Clone)]
pub(super) struct KeptResponse {
    pub outcome: Outcome,
    pub joined: Option<Joined>,
}

/// The session that a start, a resume or an open gave its host.
#[derive(Clone)]
pub(super) struct Joined {
    pub key: Key,
    pub callbacks: Option<Callbacks>,
    /// Its `session.closed`, once it has one.
    pub last_event: Rc<OnceCell<Rc<NumberedEvent>>>,
}

impl KnownHosts {
    pub fn get_mut(&mut self, id: &HostId) -> Option<&mut KnownHost> {
        self.hosts.get_mut(id)
    }

    /// Forgets all requests but those of `open_ids`, if they are given. Returns which of them are kept, or `None` if
    /// one may have been forgotten.
    pub fn arrive(
        &mut self,
        id: &HostId,
        connection: ConnectionId,
        open_ids: Option<Vec<RequestId>>,
    ) -> Option<Vec<RequestId>> {
        let was_known = self.hosts.contains_key(id);
        self.absent.retain(|absent| absent != id);
        let host = self.hosts.entry(id.clone()).or_insert_with(|| KnownHost::new(connection));
        host.connection = connection;
        host.receipts.awaited_repeats.clear();
        let open_ids = open_ids?;
        let open: HashSet<_> = open_ids.iter().collect();
        for id in host.requests.keys().filter(|id| !open.contains(id)).cloned().collect::<Vec<_>>() {
            self.bytes -= host.forget(&id);
        }
        let (received, others): (Vec<_>, Vec<_>) = open_ids.into_iter().partition(|id| host.requests.contains_key(id));
        let is_new = |id: &RequestId| was_known && host.dropped_up_to.is_none_or(|dropped| rank(id) > dropped);
        let received = others.iter().all(is_new).then_some(received)?;
        host.receipts.awaited_repeats = received.iter().filter(|id| host.requests[*id].is_peer_send).cloned().collect();
        Some(received)
    }

    pub fn leave(&mut self, id: HostId) {
        self.absent.push_back(id);
        if self.absent.len() > MAX_ABSENT_HOSTS {
            self.forget_longest_absent();
        }
    }

    /// The request takes the place of an earlier one with the same id.
    pub fn keep_request(&mut self, host: &HostId, id: RequestId, caller: Caller, digest: u64, is_peer_send: bool) {
        let Some(host) = self.hosts.get_mut(host) else { return };
        self.bytes -= host.forget(&id);
        let request =
            KeptRequest { caller, digest, is_peer_send, connection: host.connection, response: None, bytes: 0 };
        host.requests.insert(id, request);
    }

    pub fn keep_response(&mut self, host: &HostId, id: &RequestId, caller: Caller, response: KeptResponse) {
        let Some(host) = self.hosts.get_mut(host) else { return };
        let Some(request) = host.requests.get_mut(id).filter(|request| request.caller == caller) else { return };
        request.bytes = size_of::<Response>() + json::raw(&(id, &response.outcome)).get().len();
        request.response = Some(response);
        host.answered.insert(caller, id.clone());
        host.bytes += request.bytes;
        self.bytes += request.bytes;
        if host.answered.len() > MAX_RESPONSES_PER_HOST {
            self.bytes -= host.drop_oldest();
        }
        while self.bytes > MAX_BYTES
            && let Some(largest) = self.hosts.values_mut().max_by_key(|host| host.bytes)
        {
            let wanted = largest.bytes / 2;
            while largest.bytes > wanted {
                self.bytes -= largest.drop_oldest();
            }
        }
    }

    fn forget_longest_absent(&mut self) {
        self.bytes -= self.absent.pop_front().and_then(|id| self.hosts.remove(&id)).map_or(0, |host| host.bytes);
    }
}

impl KnownHost {
    fn new(connection: ConnectionId) -> Self {
        let (attachments, receipts, requests, answered) = Default::default();
        Self { connection, attachments, receipts, requests, answered, bytes: 0, dropped_up_to: None }
    }

    pub fn request(&mut self, id: &RequestId) -> Option<&mut KeptRequest> {
        self.requests.get_mut(id)
    }

    /// Returns the bytes that this frees.
    fn forget(&mut self, id: &RequestId) -> usize {
        let Some(request) = self.requests.remove(id) else { return 0 };
        self.answered.remove(&request.caller);
        self.receipts.awaited_repeats.remove(id);
        self.bytes -= request.bytes;
        request.bytes
    }

    fn drop_oldest(&mut self) -> usize {
        let Some((_, id)) = self.answered.pop_first() else { return 0 };
        self.dropped_up_to = self.dropped_up_to.max(Some(rank(&id)));
        self.forget(&id)
    }
}

fn rank(id: &RequestId) -> u64 {
    id.number().unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::error::{ErrorCode, Refusal};

    fn answer(hosts: &mut KnownHosts, host: &HostId, id: u64, message: String) {
        hosts.keep_request(host, id.into(), Caller::Request(id), 0, false);
        let response = KeptResponse { outcome: Err(Refusal::new(ErrorCode::Internal, message)), joined: None };
        hosts.keep_response(host, &id.into(), Caller::Request(id), response);
    }

    fn received(hosts: &mut KnownHosts, host: &HostId, open_ids: &[u64]) -> Option<Vec<u64>> {
        let received = hosts.arrive(host, ConnectionId(1), Some(open_ids.iter().map(|id| (*id).into()).collect()));
        Some(received?.iter().map(rank).collect())
    }

    #[test]
    fn past_each_bound_a_host_is_told_that_the_daemon_cannot_tell() {
        let (mut hosts, host) = (KnownHosts::default(), HostId::from("a"));
        assert_eq!(received(&mut hosts, &host, &[]), Some(vec![]));
        (1..=5000).for_each(|id| answer(&mut hosts, &host, id, String::new()));
        assert_eq!(received(&mut hosts, &host, &[4999, 5001]), Some(vec![4999]));
        assert_eq!(received(&mut hosts, &host, &[3, 4999]), None);

        answer(&mut hosts, &host, 6000, "x".repeat(MAX_BYTES));
        assert_eq!((received(&mut hosts, &host, &[6000]), hosts.bytes), (None, 0));

        answer(&mut hosts, &host, 7000, String::new());
        hosts.leave(host.clone());
        for other in (0..MAX_ABSENT_HOSTS).map(|number| HostId::from(number.to_string())) {
            received(&mut hosts, &other, &[]);
            hosts.leave(other);
        }
        assert_eq!((received(&mut hosts, &host, &[7000]), hosts.bytes), (None, 0));
    }
}
