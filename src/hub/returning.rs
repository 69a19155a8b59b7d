//! A host that comes back on a new connection. A request that it sends again is answered again, and never runs twice.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::known_hosts::{HostId, KeptResponse};
use super::{Asker, ConnectionId, Hub};
use crate::controller::context::Caller;
use crate::json;
use crate::wire::frame::{Frame, RequestId};
use crate::wire::ops::{Op, SessionOp};

/// A request whose response is to be kept for its host.
pub(super) struct Keepable {
    pub host: HostId,
    pub digest: u64,
}

impl Hub {
    /// Gives the connection its `hello.host_id`, and ends that host's earlier one. Returns the greeting's
    /// `received_ids`.
    pub fn identify(
        &mut self,
        id: ConnectionId,
        host_id: &str,
        open_ids: Option<Vec<RequestId>>,
    ) -> Option<Vec<RequestId>> {
        let host_id = Some(HostId::from(host_id)).filter(|_| self.is_daemon)?;
        if let Some(earlier) = self.known_hosts.get_mut(&host_id).map(|host| host.connection) {
            self.disconnect(earlier);
            self.message_senders.values_mut().filter(|sender| **sender == earlier).for_each(|sender| *sender = id);
        }
        self.connections.get_mut(&id)?.host_id = Some(host_id.clone());
        self.known_hosts.arrive(&host_id, id, open_ids)
    }

    pub(super) fn keepable(&self, connection: ConnectionId, op: &Op) -> Option<Keepable> {
        let host = self.connections.get(&connection)?.host_id.clone().filter(|_| !runs_again(op))?;
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one((op.name(), json::raw(op).get()));
        Some(Keepable { host, digest })
    }

    /// Returns whether an earlier connection sent this request, whose one response then goes to this connection.
    pub(super) fn serve_repeat(&mut self, connection: ConnectionId, id: &RequestId, request: &Keepable) -> bool {
        let kept = self.known_hosts.get_mut(&request.host).and_then(|host| host.request(id));
        let Some(kept) = kept.filter(|kept| kept.digest == request.digest && kept.connection != connection) else {
            return false;
        };
        kept.connection = connection;
        match (kept.caller, kept.response.clone()) {
            (caller, None) => self.readdress(caller, connection),
            (_, Some(KeptResponse { outcome: Ok(response), joined: Some(joined) })) => {
                self.join_again(connection, id.clone(), response, joined);
            }
            (_, Some(KeptResponse { outcome, .. })) => {
                self.send(connection, Frame::Response { id: id.clone(), outcome })
            }
        }
        true
    }

    fn readdress(&mut self, caller: Caller, to: ConnectionId) {
        let Some(Asker::Host(request)) = caller.number().and_then(|number| self.askers.get_mut(number)) else { return };
        request.connection = to;
        let callbacks = request.callbacks.clone();
        if let Some(key) = self.openings.get(&caller).copied() {
            self.add_host(key, to, callbacks, false);
        }
    }
}

/// These only read, or set up the connection that they come on. A second run is right, where an old result may not be.
fn runs_again(op: &Op) -> bool {
    matches!(
        op,
        Op::SidecarRead(_)
            | Op::Attach(_)
            | Op::Detach(_)
            | Op::History(_)
            | Op::Timeline(_)
            | Op::Unfollow(_)
            | Op::List(_)
            | Op::ProfileList(_)
            | Op::AccountRead(_)
            | Op::PeerList(_)
            | Op::Session(
                SessionOp::Read(_)
                    | SessionOp::ReadChanges(_)
                    | SessionOp::Context(_)
                    | SessionOp::McpList(_)
                    | SessionOp::SuggestFiles(_)
            )
    )
}
