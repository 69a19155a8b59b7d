//! One session's share of the registry of requests to the host. Each ends once: by an answer, or by `request.cancelled`.

use std::collections::BTreeSet;

use uuid::Uuid;

use crate::controller::context::{Context, Key};
use crate::controller::host_request::HostRequest;
use crate::controller::owner::Owner;
use crate::timeline::fact::Fact;
use crate::wire::events::{CancelReason, Event, RequestCancelled};

#[derive(Default)]
pub struct HostRequests {
    key: Key,
    session_id: Uuid,
    ids: BTreeSet<u64>,
    /// Those that wait for a detail, and of which the host knows nothing yet.
    held: Vec<HostRequest>,
}

impl HostRequests {
    pub fn new(key: Key, session_id: Uuid) -> Self {
        Self { key, session_id, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Oldest first.
    pub fn iter<'a>(&self, cx: &'a Context) -> impl Iterator<Item = (u64, &'a HostRequest)> {
        self.ids.iter().filter_map(|&id| cx.host_requests.get(id).map(|(_, open)| (id, open)))
    }

    pub fn send(&mut self, open: HostRequest, cx: &mut Context) {
        let request = open.request.clone();
        let id = cx.host_requests.register((self.key, open));
        cx.request(id, request);
        self.ids.insert(id);
    }

    pub fn hold(&mut self, open: HostRequest) {
        self.held.push(open);
    }

    pub fn is_held(&self, cli_request_id: &str) -> bool {
        self.held.iter().any(|open| open.cli_request_id == cli_request_id)
    }

    pub fn take_held(&mut self, cli_request_id: &str) -> Option<HostRequest> {
        self.held.extract_if(.., |open| open.cli_request_id == cli_request_id).next()
    }

    pub fn take(&mut self, id: u64, cx: &mut Context) -> Option<HostRequest> {
        self.ids.remove(&id);
        let (_, open) = cx.host_requests.complete(id)?;
        open.tool_id.clone().into_iter().for_each(|tool_id| cx.tell(Fact::RequestEnded { id, tool_id }));
        Some(open)
    }

    /// From now on these requests end with another owner.
    pub fn hand_over(&self, is_wanted: impl Fn(&HostRequest) -> bool, owner: &Owner, cx: &mut Context) {
        for &id in &self.ids {
            if let Some((_, open)) = cx.host_requests.get_mut(id).filter(|(_, open)| is_wanted(open)) {
                open.owner = owner.clone();
            }
        }
    }

    /// Tells the host alone. If the CLI still waits, the caller has to answer it.
    pub fn withdraw(
        &mut self,
        is_wanted: impl Fn(&HostRequest) -> bool,
        reason: CancelReason,
        cx: &mut Context,
    ) -> Vec<HostRequest> {
        let ids: Vec<_> = self.iter(cx).filter(|(_, open)| is_wanted(open)).map(|(id, _)| id).collect();
        let mut withdrawn: Vec<_> = self.held.extract_if(.., |open| is_wanted(open)).collect();
        for id in ids {
            let Some(open) = self.take(id, cx) else { continue };
            let (scope, tool_id) = (open.owner.scope(self.session_id), open.tool_id.clone());
            cx.emit(Event::RequestCancelled(RequestCancelled { scope, id, reason, tool_id }));
            withdrawn.push(open);
        }
        withdrawn
    }
}
