//! Where a conversation is cut, for a rewind or a fork.

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::boundary::Boundary;
use super::branch::{Branch, BranchPosition, NextRecord, Segment, Thread, TranscriptView};
use super::lines::LineReader;
use super::messages;
use super::record::{Record, RecordKind};
use crate::store::error::StoreError;
use crate::store::id::TranscriptId;
use crate::wire::stored::{HistoryBody, PromptOrigin};

/// A conversation up to a fixed point, whatever its transcript gains later.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CutPoint {
    pub source: TranscriptId,
    /// Its last record. `None` if it is empty.
    pub leaf: Option<String>,
    pub position: BranchPosition,
}

/// A turn and all that follows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cut {
    /// Oldest first, the named one included.
    pub removed_turns: Vec<Uuid>,
    /// The ids of the timeline's items that go with them.
    #[serde(default)]
    pub removed_items: Vec<String>,
    /// The turn's prompt.
    pub text: String,
    /// The uuid by which the CLI knows that prompt. Of several that it merged, that is the last.
    pub target: String,
    /// The newest prompt, which the CLI wants as proof that its caller is up to date.
    pub last_user_message: Option<String>,
    pub checkpoint: Checkpoint,
    /// Whether a compaction is removed too.
    pub undoes_compaction: bool,
    pub kept: CutPoint,
    /// The last record that is removed.
    pub leaf: Option<String>,
}

/// How to get the files back to what they were at a cut. The CLI saves them only when a prompt starts a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Checkpoint {
    At(String),
    /// Only local commands are removed.
    NothingToUndo,
    /// The cut is in the middle of a turn, at a steer.
    Missing,
}

pub fn whole(source: &TranscriptView) -> Result<CutPoint, StoreError> {
    let never = CancellationToken::new();
    let mut lines = LineReader::open(&source.path)?;
    let mut branch = Branch::new(&mut lines, Thread::Main, source.from.clone(), &never);
    let position = branch.position().clone();
    let leaf = branch.next_segment()?.and(branch.leaf);
    Ok(CutPoint { source: source.id, leaf, position })
}

/// `None` if the turn is not on the current branch.
pub fn before(source: &TranscriptView, turn: Uuid) -> Result<Option<Cut>, StoreError> {
    let never = CancellationToken::new();
    let mut lines = LineReader::open(&source.path)?;
    let mut branch = Branch::new(&mut lines, Thread::Main, source.from.clone(), &never);
    let (mut removed_turns, mut last_user_message) = (Vec::new(), None);
    let (mut checkpoint, mut undoes_compaction) = (Checkpoint::NothingToUndo, false);
    while let Some(segment) = branch.next_segment()? {
        let compacts = matches!(segment, Segment::Compact { .. });
        let (Segment::Single(span) | Segment::Compact { command: span, .. }) = segment else {
            checkpoint = Checkpoint::Missing;
            continue;
        };
        let Some(record) = Record::parse(branch.lines.read(&span)?) else { continue };
        undoes_compaction |= compacts || record.is_compact_summary();
        let Some(HistoryBody::User { turn_id, text, origin, .. }) = messages::single(&record).map(|it| it.body) else {
            continue;
        };
        let starts_turn = record.kind == RecordKind::User;
        let merged = record.merged_prompts();
        let target = record.uuid.filter(|_| starts_turn).unwrap_or(turn_id);
        if origin == PromptOrigin::Host {
            last_user_message.get_or_insert_with(|| target.clone());
        }
        if starts_turn && checkpoint == Checkpoint::Missing {
            checkpoint = Checkpoint::At(target.clone());
        }
        let sends = merged.iter().chain([&target]);
        let turns: Vec<Uuid> = sends.filter_map(|id| id.parse().ok()).collect();
        removed_turns.extend(turns.iter().rev());
        if turns.contains(&turn) {
            removed_turns.reverse();
            let mut from = branch.position().clone();
            if from.next == NextRecord::Nothing {
                // The CLI resumes no transcript without a prompt, so a copy keeps this one as a dead branch.
                from.end = span.end;
            }
            // With a compaction's boundary alone, a CLI would load neither the summary nor what it sums up.
            if compacts && let Some(boundary) = Boundary::before(branch.lines, from.end)? {
                from.end = boundary.start;
            }
            let from = Some(from);
            let kept = whole(&TranscriptView { id: source.id, path: source.path.clone(), from })?;
            return Ok(Some(Cut {
                removed_turns,
                removed_items: Vec::new(),
                text,
                target,
                last_user_message,
                checkpoint,
                undoes_compaction,
                kept,
                leaf: branch.leaf,
            }));
        }
    }
    Ok(None)
}
