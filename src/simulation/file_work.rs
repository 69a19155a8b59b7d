//! The promise of the one queue: work that changes or copies a session's files runs alone.

use std::collections::BTreeMap;

use super::promises::{Verdict, ensure};
use crate::controller::chores::{Chore, ChoreId};
use crate::store::SessionId;
use crate::wire::ops::Op;

/// The chores that run, each with its session and whether it only reads.
#[derive(Default)]
pub struct FileWork(BTreeMap<ChoreId, (SessionId, bool)>);

impl FileWork {
    pub fn began(&mut self, id: ChoreId, chore: &Chore) -> Verdict {
        let (session, only_reads) = match chore {
            Chore::Serve(request) => match &request.session {
                Some(place) => (place.id, matches!(request.op, Op::History(_) | Op::Timeline(_))),
                None => return Ok(()),
            },
            Chore::Fork(fork) => (fork.source.id, false),
            Chore::Recall { place, .. } => (place.id, false),
            _ => return Ok(()),
        };
        let clashes = self.0.values().any(|other| other.0 == session && !(other.1 && only_reads));
        self.0.insert(id, (session, only_reads));
        ensure(!clashes, "two chores work on one session's files at once")
    }

    pub fn ended(&mut self, id: ChoreId) {
        self.0.remove(&id);
    }
}
