//! Where a conversation is cut, for a rewind or a fork.

use std::path::Path;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::branch::{Branch, Next, Step, Thread};
use super::failure::Failure;
use super::lines::Lines;
use super::messages;
use super::record::Record;
use crate::wire::stored::{HistoryBody, PromptOrigin};

/// A turn and all that follows it.
#[derive(Debug, PartialEq)]
pub struct Cut {
    /// The last record to keep. `None`: nothing precedes the turn.
    pub resume_at: Option<String>,
    /// Oldest first, the named one included.
    pub removed_turns: Vec<Uuid>,
    /// The turn's prompt.
    pub text: String,
    /// The newest prompt, which the CLI wants as proof that its caller is up to date.
    pub last_user_message: Option<String>,
}

/// `None` if the turn is not on the current branch.
pub fn before(path: &Path, turn: Uuid) -> Result<Option<Cut>, Failure> {
    let never = CancellationToken::new();
    let mut branch = Branch::new(Lines::open(path)?, Thread::Main, None, &never);
    let (mut removed_turns, mut last_user_message) = (Vec::new(), None);
    while let Some(step) = branch.next_step()? {
        let Step::Single(span) = step else { continue };
        let Some(record) = Record::parse(branch.lines.read(&span)?) else { continue };
        let Some(HistoryBody::User { turn_id, text, origin, .. }) = messages::single(&record).map(|it| it.body) else {
            continue;
        };
        let sends =
            record.merged_send_uuids.map_or(vec![turn_id], |merged| merged.into_iter().chain(record.uuid).collect());
        let turns: Vec<Uuid> = sends.iter().filter_map(|id| id.parse().ok()).collect();
        if origin == PromptOrigin::Host && last_user_message.is_none() {
            last_user_message = sends.last().cloned();
        }
        removed_turns.extend(turns.iter().rev());
        if turns.contains(&turn) {
            removed_turns.reverse();
            let resume_at = match branch.position().next.clone() {
                Next::Record(parent) if branch.next_step()?.is_some() => Some(parent),
                _ => None,
            };
            return Ok(Some(Cut { resume_at, removed_turns, text, last_user_message }));
        }
    }
    Ok(None)
}
