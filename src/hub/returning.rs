//! A host that comes back on a new connection. A request that it sends again is answered again, and never runs twice.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::known_hosts::KeptResponse;
use super::{Asker, ConnectionId, HostId, Hub};
use crate::controller::context::Caller;
use crate::json;
use crate::wire::frame::{Frame, RequestId};
use crate::wire::ops::{Op, Response, SessionOp};
use crate::wire::process::{Greeting, Hello};

/// A request whose response is to be kept for its host.
pub(super) struct Keepable {
    pub host: HostId,
    pub digest: u64,
}

impl Hub {
    /// Answers a `hello`. In a daemon, its `host_id` goes to this connection, and that host's earlier one ends.
    pub fn greet(&mut self, connection: ConnectionId, id: RequestId, hello: Hello, mut greeting: Greeting) {
        let host_id = hello.host_id.map(HostId::from).filter(|_| self.is_daemon);
        if let Some(host_id) = &host_id {
            if let Some(earlier) = self.known_hosts.get_mut(host_id).map(|host| host.connection) {
                self.disconnect(earlier);
            }
            self.connections.entry(connection).and_modify(|it| it.host_id = Some(host_id.clone()));
            greeting.received_ids = self.known_hosts.arrive(host_id, connection, hello.open_ids);
        }
        self.send(connection, Frame::Response { id, outcome: Ok(Box::new(Response::Hello(greeting))) });
        if let Some((host_id, host)) = host_id.as_ref().and_then(|id| Some((id, self.known_hosts.get_mut(id)?))) {
            host.receipts.go_on_after(hello.receipts_seen);
            self.send_kept_receipts(host_id);
        }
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
        if self.known_hosts.get_mut(&request.host).is_some_and(|host| host.receipts.awaited_repeats.remove(id)) {
            self.send_kept_receipts(&request.host);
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
