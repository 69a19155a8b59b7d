//! Watching a peer's transcript for a message: the only sign that its CLI took it in. All of it blocks.

use std::fs;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::directory::LivePeer;
use crate::process::environment::Environment;
use crate::store::transcript::peer_arrival;
use crate::store::{Store, TranscriptId};

/// How far a transcript has been read.
#[derive(Clone, Default)]
pub struct TranscriptTail {
    /// None until the peer's first prompt makes the file.
    path: Option<PathBuf>,
    offset: u64,
}

impl TranscriptTail {
    pub fn at_end(env: &Environment, peer: &LivePeer) -> Self {
        let path = locate(env, peer);
        let offset = path.as_ref().and_then(|path| fs::metadata(path).ok()).map_or(0, |file| file.len());
        Self { path, offset }
    }

    /// Reads on, and says whether the message has come.
    pub fn has_message(&mut self, env: &Environment, peer: &LivePeer, msg_id: Uuid) -> bool {
        // The file moves when its session changes directory.
        if !self.path.as_deref().is_some_and(Path::exists) {
            *self = Self { path: locate(env, peer), offset: 0 };
        }
        self.path
            .as_ref()
            .is_some_and(|path| peer_arrival::scan(path, &mut self.offset, &msg_id.to_string()).unwrap_or(false))
    }
}

fn locate(env: &Environment, peer: &LivePeer) -> Option<PathBuf> {
    let (id, cwd) = (peer.record.session_id, Path::new(&peer.record.cwd));
    peer.registry
        .profiles
        .iter()
        .find_map(|profile| Store::new(&profile.environment(env)).locate(TranscriptId(id), Some(cwd)).ok()?)
}
