//! A fork that is sent behind a rewind of its source waits for that rewind.
//!
//! It waits here and not in its launch, where it would hold a place under `--max-awake` that the rewind may need.

use super::context::{Caller, Key};
use super::definition::Controller;

pub(super) struct WaitingFork {
    pub fork: Key,
    pub source: Key,
    pub rewind: Caller,
}

impl Controller {
    /// The session's newest rewind, if that has no answer yet.
    pub(super) fn open_rewind(&self, key: Key) -> Option<Caller> {
        let entry = self.sessions.get(&key)?;
        entry.last_rewind.filter(|rewind| entry.session.has_command(*rewind))
    }

    pub(super) fn release_forks_of(&mut self, source: Key) {
        let Some(entry) = self.sessions.get(&source) else { return };
        let is_free = |it: &mut WaitingFork| it.source == source && !entry.session.has_command(it.rewind);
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
