//! Which connections follow which timeline. Its events go to those alone, and a daemon neither numbers nor keeps them.

use std::collections::BTreeMap;

use uuid::Uuid;

use super::{ConnectionId, Delivery, Hub};
use crate::controller::context::{Caller, Topic};
use crate::wire::events::Event;
use crate::wire::frame::Frame;

/// For each follower, whether it wants the timeline alone.
pub(super) type Followers = BTreeMap<Topic, BTreeMap<ConnectionId, bool>>;

impl Hub {
    pub(super) fn follow(&mut self, caller: Caller, topic: Topic, only: bool) {
        let connection = self.connection_of(caller).filter(|connection| self.connections.contains_key(connection));
        self.followers.entry(topic).or_default().extend(connection.map(|connection| (connection, only)));
        self.drop_unfollowed();
    }

    /// With no `session_id`, it ends all that the connection follows.
    pub(super) fn unfollow(&mut self, connection: Option<ConnectionId>, session_id: Option<Uuid>) {
        for (topic, followers) in &mut self.followers {
            followers.retain(|id, _| Some(*id) != connection || session_id.is_some_and(|id| id != topic.session_id));
        }
        self.drop_unfollowed();
    }

    fn drop_unfollowed(&mut self) {
        for (topic, _) in self.followers.iter().filter(|(_, followers)| followers.is_empty()) {
            self.controller.cx.followed.remove(topic);
        }
        self.followers.retain(|_, followers| !followers.is_empty());
    }

    pub(super) fn send_to_followers(&mut self, topic: Topic, event: Event) {
        let Some(followers) = self.followers.get(&topic) else { return };
        let copies = std::iter::repeat_n(Frame::Event(event), followers.len());
        self.deliveries.extend(followers.keys().zip(copies).map(|(to, frame)| Delivery::Frame(*to, frame)));
    }

    /// Publishes an event, except to those who have it as an item already.
    pub(super) fn publish_unless_repeated(&mut self, event: Event) {
        let session_id = repeated_in(&event).filter(|_| !self.followers.is_empty());
        let topic = session_id.and_then(|id| self.controller.topic_of(self.key_of(id)?));
        let first = self.deliveries.len();
        self.publish(event);
        if let Some(followers) = topic.and_then(|topic| self.followers.get(&topic)) {
            let has_item = |delivery: &mut Delivery| match delivery {
                Delivery::Frame(to, _) | Delivery::Numbered(to, _) => followers.get(to) == Some(&true),
                Delivery::Internal(..) => false,
            };
            self.deliveries.extract_if(first.., has_item).for_each(drop);
        }
    }
}

/// The session whose items say all that this event does.
fn repeated_in(event: &Event) -> Option<Uuid> {
    let scope = match event {
        Event::MessageDelta(block)
        | Event::MessageCompleted(block)
        | Event::ThinkingDelta(block)
        | Event::ThinkingCompleted(block) => &block.scope,
        Event::MessageDiscarded(block) | Event::MessageRetracted(block) => &block.scope,
        Event::ToolDelta(delta) => &delta.tool.scope,
        Event::ToolDiscarded(tool) => &tool.scope,
        Event::ToolStarted(started) => &started.tool.scope,
        Event::ToolCompleted(completed) => &completed.tool.scope,
        Event::ShellOutput(output) => &output.scope,
        _ => return None,
    };
    Some(scope.session_id)
}
