//! A fork that is sent behind a rewind of its source waits for that rewind.
//!
//! It waits here and not in its launch, where it would hold a place under `--max-awake` that the rewind may need.

use super::context::{Caller, Key};
use super::session::Session;
use super::sessions::Controller;

pub(super) struct WaitingFork {
    pub fork: Key,
    pub source: Key,
    pub rewinds: Rewinds,
}

/// A session's rewinds, oldest first. The newest alone won't do, since it may be cancelled while an older one goes on.
#[derive(Clone, Default)]
pub(super) struct Rewinds(Vec<Caller>);

impl Rewinds {
    pub fn add(&mut self, rewind: Caller, session: &Session) {
        self.drop_answered(session);
        self.0.push(rewind);
    }

    fn any_open(&mut self, session: &Session) -> bool {
        self.drop_answered(session);
        !self.0.is_empty()
    }

    fn drop_answered(&mut self, session: &Session) {
        while self.0.pop_if(|rewind| !session.has_command(*rewind)).is_some() {}
    }
}

impl Controller {
    /// `None` if each of the session's rewinds has its answer.
    pub(super) fn open_rewinds(&mut self, key: Key) -> Option<Rewinds> {
        let entry = self.sessions.get_mut(&key)?;
        entry.rewinds.any_open(&entry.session).then(|| entry.rewinds.clone())
    }

    pub(super) fn release_forks_of(&mut self, source: Key) {
        let Some(entry) = self.sessions.get(&source) else { return };
        let is_free = |it: &mut WaitingFork| it.source == source && !it.rewinds.any_open(&entry.session);
        for waiting in self.waiting_forks.extract_if(.., is_free).collect::<Vec<_>>() {
            self.release(waiting);
        }
    }

    /// For a replay: the release that made the recording may have launched the fork without waiting.
    pub fn release_fork(&mut self, fork: Key) {
        if let Some(at) = self.waiting_forks.iter().position(|waiting| waiting.fork == fork) {
            let waiting = self.waiting_forks.remove(at);
            self.release(waiting);
            self.share_places();
        }
    }

    fn release(&mut self, WaitingFork { fork, source, .. }: WaitingFork) {
        let (Some(transcript), Some(entry)) = (self.transcript_of(source), self.sessions.get_mut(&fork)) else {
            return;
        };
        // A rewind across a compaction gives the source another transcript.
        entry.session.fork_from(transcript);
        entry.after.remove(&source);
        self.settle(fork);
    }
}
