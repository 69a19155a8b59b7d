//! One line of a session record. Each ends in a checksum, so that damage never passes for another value.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::memory::{Choices, Restrictions, Rights};
use crate::json::Fields;
use crate::store::id::{SessionId, TranscriptId};
use crate::wire::changes::FileChange;
use crate::wire::input::Mode;
use crate::wire::turn::{Origin, TurnCompleted, TurnError, TurnStatus, Usage};

pub const VERSION: u64 = 1;
const KIND_MEMBER: &[u8] = br#"{"kind":""#;
/// `,"crc":"`, eight hex digits and `"}`.
const CHECKSUM_BYTES: usize = 18;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum RecordEntry {
    /// The first line. `cwd` is where the session ran then.
    Begin {
        version: u64,
        session_id: SessionId,
        cwd: PathBuf,
    },
    /// The conversation goes on in this transcript. After a rewind, that `replaces` the one before it.
    Transcript {
        id: TranscriptId,
        replaces: bool,
    },
    Moved(Move),
    /// `at` is in milliseconds since 1970, and tells an import which side has the newer ones.
    Restrictions {
        at: i64,
        value: Box<Restrictions>,
    },
    Choices {
        value: Box<Choices>,
    },
    Rights {
        value: Box<Rights>,
    },
    Title {
        value: String,
    },
    TempBases {
        value: BTreeSet<PathBuf>,
    },
    Accepted(Accepted),
    Started {
        turn_id: Uuid,
        origin: Origin,
    },
    /// The turn waits for a usage limit until this time, in seconds since 1970. With none, it has got past that.
    Paused {
        turn_id: Uuid,
        until: Option<i64>,
    },
    Ended(Box<TurnEnd>),
    /// These turns were open when their sidecar ended, and the session went on without them.
    Dropped {
        turn_ids: Vec<Uuid>,
    },
    /// A later release added it.
    #[serde(other)]
    Unknown,
}

/// The session's directory is gone, and it goes on in another. The CLI records nothing of that.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Move {
    /// What the transcript said then. Once it says something else, the move is out of date.
    pub from: PathBuf,
    pub to: PathBuf,
}

/// A prompt that the host was told would run. Its content lies beside the record until the CLI has stored it.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Accepted {
    pub turn_id: Uuid,
    pub mode: Mode,
    pub literal: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct TurnEnd {
    pub turn_id: Uuid,
    pub status: TurnStatus,
    /// A close or a shutdown ended it, so `continue_turn` takes it up again.
    #[serde(default)]
    pub is_cut: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<TurnError>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_into: Option<Uuid>,
    pub cost_usd: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_guessed: Option<bool>,
    pub usage: Usage,
    pub duration_ms: u64,
    /// What a turn that failed or was interrupted had said so far. A CLI that is killed stores none of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<FileChange>>,
}

impl TurnEnd {
    pub fn of(turn: &TurnCompleted, is_cut: bool) -> Self {
        let is_unfinished = matches!(turn.status, TurnStatus::Interrupted | TurnStatus::Failed);
        Self {
            turn_id: turn.turn_id,
            status: turn.status,
            is_cut,
            error: turn.error.clone(),
            merged_into: turn.merged_into,
            cost_usd: turn.cost_usd,
            cost_guessed: turn.cost_guessed,
            usage: turn.usage,
            duration_ms: turn.duration_ms,
            cut_text: (is_unfinished && !turn.text.is_empty()).then(|| turn.text.clone()),
            changes: turn.changes.clone(),
        }
    }
}

impl RecordEntry {
    /// With its newline. It fails for a path that is no Unicode.
    pub fn to_line(&self) -> serde_json::Result<String> {
        let mut line = serde_json::to_string(self)?;
        line.pop();
        Ok(format!("{line}{}\n", checksum(line.as_bytes())))
    }

    pub fn parse(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }
}

fn checksum(start: &[u8]) -> String {
    format!(r#","crc":"{:08x}"}}"#, crc32fast::hash(start))
}

pub fn is_whole(line: &[u8]) -> bool {
    let split = line.len().checked_sub(CHECKSUM_BYTES).map(|at| line.split_at(at));
    split.is_some_and(|(start, end)| end == checksum(start).as_bytes())
}

/// What the line says that it is, without parsing it.
pub fn kind(line: &[u8]) -> Option<&[u8]> {
    let rest = line.strip_prefix(KIND_MEMBER)?;
    Some(&rest[..memchr::memchr(b'"', rest)?])
}

/// Whether a line that is not whole may stand where restrictions were. A write of a turn that was cut short does not.
pub fn may_hide_restrictions(line: &[u8]) -> bool {
    let is_of_turn = matches!(kind(line), Some(b"accepted" | b"started" | b"paused" | b"ended" | b"dropped"));
    !is_of_turn || !Fields::parse(&String::from_utf8_lossy(line)).is_err_and(|error| error.is_eof())
}
