//! Which host is asked. The requests themselves are in the controller's one registry; this notes where each was sent.

use super::audience::{Attachment, Audience, Offer};
use super::{ConnectionId, Delivery, Hub};
use crate::controller::context::Key;
use crate::wire::events::{CancelReason, Event, RequestCancelled};
use crate::wire::frame::{Frame, RequestId};
use crate::wire::requests::Request;

/// Code runs on one host, while a question for the user is shown on all.
fn runs_code(request: &Request) -> bool {
    matches!(request, Request::ToolCall(_) | Request::HookCall(_))
}

impl Hub {
    pub(super) fn ask(&mut self, id: u64, request: Request) {
        if !self.is_daemon {
            return self.send_to_all(Frame::Request { id, request });
        }
        // It is not in the registry if it was withdrawn in the same step.
        if let Some((key, _)) = self.controller.open_request(id)
            && let Some(audience) = self.audiences.get_mut(&key)
        {
            audience.offers.insert(id, Offer::default());
            self.offer_requests(key);
        }
    }

    /// Sends each open request of the session to the hosts that should have it and don't.
    pub(super) fn offer_requests(&mut self, key: Key) {
        let Some(Audience { hosts, offers, had_approver, .. }) = self.audiences.get_mut(&key) else { return };
        let hooks = self.controller.hooks(key);
        for (&id, offer) in offers {
            let Some((_, request)) = self.controller.open_request(id) else { continue };
            let newest_first = || hosts.iter().rev().filter(|host| !host.watches);
            let mut able: Vec<&Attachment> =
                newest_first().filter(|host| host.callbacks.can_answer(request, hooks)).collect();
            // A host with no callback denies. That is right only where no approver can be expected to come.
            if able.is_empty() && matches!(request, Request::Permission(_)) {
                able.extend(newest_first().filter(|host| host.is_opener || !*had_approver));
            }
            let wanted = if runs_code(request) { 1 } else { usize::MAX };
            for Attachment { connection, .. } in able {
                if offer.holders.len() < wanted && !offer.holders.contains(connection) {
                    offer.holders.push(*connection);
                    let host_id = self.connections.get(connection).and_then(|it| it.host_id.clone());
                    offer.asked_hosts.extend(host_id.filter(|host_id| !offer.asked_hosts.contains(host_id)));
                    let request = marked(request.clone(), offer.was_taken_back);
                    self.deliveries.push(Delivery::Frame(*connection, Frame::Request { id, request }));
                }
            }
            let is_attended = !offer.holders.is_empty();
            if matches!(request, Request::HookCall(_)) && offer.is_attended.replace(is_attended) != Some(is_attended) {
                self.attendance.push_back((id, is_attended));
            }
        }
    }

    /// The host can answer no more, so it only watches from here on.
    pub fn stop_asking(&mut self, id: ConnectionId) {
        let Some(connection) = self.connections.get_mut(&id) else { return };
        connection.is_leaving = true;
        for key in connection.sessions.clone() {
            let Some(audience) = self.audiences.get_mut(&key) else { continue };
            for host in audience.hosts.iter_mut().filter(|host| host.connection == id) {
                host.watches = true;
            }
            audience.take_back_offers(id);
            self.offer_requests(key);
        }
    }

    /// Returns whether this answer is to be passed on. If it settles a request that others were shown, they are told.
    pub fn accept_answer(&mut self, from: ConnectionId, id: &RequestId) -> bool {
        let Some(id) = id.number().filter(|_| self.is_daemon) else { return true };
        // A host that comes back sends its answers again, so it is usual that the request has ended.
        let Some((key, request)) = self.controller.open_request(id) else { return false };
        let host_id = self.connections.get(&from).and_then(|connection| connection.host_id.as_ref());
        let may_answer = |audience: &&mut Audience| {
            let was_asked =
                host_id.zip(audience.offers.get(&id)).is_some_and(|(it, offer)| offer.asked_hosts.contains(it));
            was_asked || audience.hosts.iter().any(|host| host.connection == from && !host.watches)
        };
        let Some(audience) = self.audiences.get_mut(&key).filter(may_answer) else {
            tracing::warn!("ignored a response with id {id}: its host only watches that session, or is not attached");
            return false;
        };
        let offer = audience.offers.remove(&id).unwrap_or_default();
        if offer.holders.iter().any(|holder| *holder != from) || offer.was_taken_back && !runs_code(request) {
            let (scope, tool_id) = (request.scope().clone(), request.tool_id().map(Into::into));
            let reason = CancelReason::Answered;
            self.publish(Event::RequestCancelled(RequestCancelled { scope, id, reason, tool_id }));
        }
        true
    }
}

fn marked(mut request: Request, is_redelivered: bool) -> Request {
    match &mut request {
        Request::ToolCall(call) if is_redelivered => call.redelivered = Some(true),
        Request::HookCall(call) if is_redelivered => call.redelivered = Some(true),
        _ => {}
    }
    request
}
