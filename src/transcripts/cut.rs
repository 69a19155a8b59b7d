//! Where a conversation is cut, for a rewind or a fork.

use std::path::Path;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::branch::{Branch, Next, Position, Step, Thread};
use super::failure::Failure;
use super::lines::Lines;
use super::messages;
use super::record::{Kind, Record};
use crate::wire::stored::{HistoryBody, PromptOrigin};

/// A turn and all that follows it.
#[derive(Clone, Debug)]
pub struct Cut {
    /// The last record to keep. `None`: nothing precedes the turn.
    pub resume_at: Option<String>,
    /// Oldest first, the named one included.
    pub removed_turns: Vec<Uuid>,
    /// The turn's prompt.
    pub text: String,
    /// The uuid by which the CLI knows that prompt. Of several that it merged, that is the last.
    pub target: String,
    /// The newest prompt, which the CLI wants as proof that its caller is up to date.
    pub last_user_message: Option<String>,
    pub checkpoint: Checkpoint,
    /// Whether a compaction is removed too.
    pub undoes_compaction: bool,
    /// The history that is left.
    pub kept: Position,
}

/// How to get the files back to what they were at a cut. The CLI saves them only when a prompt starts a turn.
#[derive(Clone, Debug, PartialEq)]
pub enum Checkpoint {
    At(String),
    /// Only local commands are removed.
    NothingToUndo,
    /// The cut is in the middle of a turn, at a steer.
    Missing,
}

/// `None` if the turn is not on the current branch.
pub fn before(path: &Path, turn: Uuid) -> Result<Option<Cut>, Failure> {
    let never = CancellationToken::new();
    let mut branch = Branch::new(Lines::open(path)?, Thread::Main, None, &never);
    let (mut removed_turns, mut last_user_message) = (Vec::new(), None);
    let (mut checkpoint, mut undoes_compaction) = (Checkpoint::NothingToUndo, false);
    while let Some(step) = branch.next_step()? {
        undoes_compaction |= matches!(step, Step::Compact { .. });
        let (Step::Single(span) | Step::Compact { command: span, .. }) = step else {
            checkpoint = Checkpoint::Missing;
            continue;
        };
        let Some(record) = Record::parse(branch.lines.read(&span)?) else { continue };
        undoes_compaction |= record.is_compact_summary;
        let Some(HistoryBody::User { turn_id, text, origin, .. }) = messages::single(&record).map(|it| it.body) else {
            continue;
        };
        let starts_turn = record.kind == Kind::User;
        let target = record.uuid.filter(|_| starts_turn).unwrap_or(turn_id);
        if origin == PromptOrigin::Host {
            last_user_message.get_or_insert_with(|| target.clone());
        }
        if starts_turn && checkpoint == Checkpoint::Missing {
            checkpoint = Checkpoint::At(target.clone());
        }
        let sends = record.merged_send_uuids.iter().flatten().chain([&target]);
        let turns: Vec<Uuid> = sends.filter_map(|id| id.parse().ok()).collect();
        removed_turns.extend(turns.iter().rev());
        if turns.contains(&turn) {
            removed_turns.reverse();
            let kept = branch.position().clone();
            let resume_at = match &kept.next {
                Next::Record(parent) if branch.next_step()?.is_some() => Some(parent.clone()),
                _ => None,
            };
            let cut =
                Cut { resume_at, removed_turns, text, target, last_user_message, checkpoint, undoes_compaction, kept };
            return Ok(Some(cut));
        }
    }
    Ok(None)
}
