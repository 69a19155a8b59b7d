//! A session keeps its id for life. Its conversation may go on in other transcripts, each with an id of its own.

use std::fmt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub struct SessionId(pub Uuid);

/// What the CLI calls a session id. `/clear` begins a new transcript, and so does a rewind across a compaction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub struct TranscriptId(pub Uuid);

impl SessionId {
    pub fn first_transcript(self) -> TranscriptId {
        TranscriptId(self.0)
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Display for TranscriptId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
