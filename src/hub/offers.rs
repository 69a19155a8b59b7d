//! Which host is asked. The requests themselves are in the controller's one registry; this notes where each was sent.

use super::attachment::Audience;
use super::{ConnectionId, Delivery, Hub};
use crate::controller::context::Key;
use crate::json::{self, Fields};
use crate::wire::events::{CancelReason, Event, RequestCancelled};
use crate::wire::frame::{Frame, RequestId};
use crate::wire::requests::Request;

#[derive(Default)]
pub(super) struct Offer {
    /// The attached hosts that have been sent the request.
    holders: Vec<ConnectionId>,
    /// A host had it and left. It may come back, with the dialog still open or the tool already run.
    was_taken_back: bool,
}

impl Audience {
    pub(super) fn take_back_offers(&mut self, from: ConnectionId) {
        for offer in self.offers.values_mut().filter(|offer| offer.holders.contains(&from)) {
            offer.holders.retain(|holder| *holder != from);
            offer.was_taken_back = true;
        }
    }
}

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
        if let Some(&(key, _)) = self.controller.cx.host_requests.get(id)
            && let Some(audience) = self.audiences.get_mut(&key)
        {
            audience.offers.insert(id, Offer::default());
            self.offer_requests(key);
        }
    }

    /// Sends each open request of the session to the hosts that should have it and don't.
    pub(super) fn offer_requests(&mut self, key: Key) {
        let Some(Audience { hosts, offers, .. }) = self.audiences.get_mut(&key) else { return };
        for (&id, offer) in offers {
            let Some((_, open)) = self.controller.cx.host_requests.get(id) else { continue };
            let wanted = if runs_code(&open.request) { 1 } else { usize::MAX };
            for host in hosts.iter().rev().filter(|host| !host.watches) {
                if offer.holders.len() < wanted && !offer.holders.contains(&host.connection) {
                    offer.holders.push(host.connection);
                    let request = marked(open.request.clone(), offer.was_taken_back);
                    self.deliveries.push(Delivery::Frame(host.connection, Frame::Request { id, request }));
                }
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
        let open = id.number().and_then(|id| Some((id, self.controller.cx.host_requests.get(id)?)));
        let Some((id, (key, open))) = open.filter(|_| self.is_daemon) else { return true };
        let may_answer =
            |audience: &&mut Audience| audience.hosts.iter().any(|host| host.connection == from && !host.watches);
        let Some(audience) = self.audiences.get_mut(key).filter(may_answer) else {
            tracing::warn!("ignored a response with id {id}: its host only watches that session, or is not attached");
            return false;
        };
        let offer = audience.offers.remove(&id).unwrap_or_default();
        let others_wait =
            offer.holders.iter().any(|holder| *holder != from) || offer.was_taken_back && !runs_code(&open.request);
        if others_wait {
            // Every request has its scope, and its tool call if it has one, at the top of its params.
            let params = json::raw(&open.request);
            if let Ok(scope) = serde_json::from_str(params.get()) {
                let (reason, tool_id) = (CancelReason::Answered, Fields::of(&params).get("tool_id"));
                self.publish(Event::RequestCancelled(RequestCancelled { scope, id, reason, tool_id }));
            }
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
