//! Followed sessions that no CLI of this sidecar runs. The runtime watches their files, and reads them again.

use super::context::Topic;
use super::input::Rereading;
use super::sessions::{Controller, SessionLine};
use crate::store::SessionId;
use crate::timeline::page::Window;

impl Controller {
    /// `None` if nobody follows it, or its events tell all that happens.
    pub fn rereading(&self, topic: Topic) -> Option<Rereading> {
        let known = self.cx.followed.get(&topic)?;
        let keys = self.lines.get(&SessionLine::Of(SessionId(topic.session_id))).into_iter().flatten();
        let runs_here = keys.filter_map(|key| self.sessions.get(key)).any(|entry| entry.session.is_at_work_on(topic));
        (!runs_here).then(|| Rereading { topic, back_to: known.settled(), version: known.version() })
    }

    pub(super) fn reread(&mut self, Rereading { topic, version, .. }: Rereading, window: Window) {
        if self.rereading(topic).is_some_and(|now| now.version == version)
            && let Some(known) = self.cx.followed.get_mut(&topic)
        {
            for event in known.changes(topic.session_id, window) {
                self.cx.emit_item(topic, event);
            }
        }
    }
}
