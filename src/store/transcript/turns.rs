//! Reads a transcript a whole turn at a time, from its newest turn to its oldest.

use std::rc::Rc;

use super::branch::{Branch, ResultRecord, Segment, Thread};
use super::messages;
use super::record::{Record, RecordKind};
use crate::store::error::StoreError;
use crate::wire::stored::{HistoryBody, HistoryMessage};

pub struct StoredMessage {
    pub message: HistoryMessage,
    /// Grows with the message's place in the file, and stays the same while the file grows.
    pub offset: u64,
    /// Where the results of its reply's calls lie.
    pub results: Rc<[ResultRecord]>,
}

/// The messages back to a prompt that began a turn, oldest first. `None` once the file has no more.
pub fn previous(branch: &mut Branch, thread: Thread) -> Result<Option<Vec<StoredMessage>>, StoreError> {
    let mut newest_first = Vec::new();
    while let Some(segment) = branch.next_segment()? {
        let found = messages::of_segment(branch.lines, &segment, thread)?;
        let is_prompt = found.first().is_some_and(|it| matches!(it.body, HistoryBody::User { .. }));
        let (start, begins_turn, results) = match segment {
            // A prompt that joined a turn is stored as an attachment.
            Segment::Single(span) if is_prompt => {
                let kind = Record::parse(branch.lines.read(&span)?).map(|record| record.kind);
                (span.start, kind != Some(RecordKind::Attachment), Vec::new())
            }
            Segment::Single(span) => (span.start, false, Vec::new()),
            Segment::Compact { summary, .. } => (summary.start, true, Vec::new()),
            Segment::Reply { blocks, results, .. } => (blocks.first().map_or(0, |span| span.start), false, results),
        };
        let results: Rc<[_]> = results.into();
        let stored = |(nth, message)| StoredMessage { message, offset: start + nth as u64, results: results.clone() };
        newest_first.extend(found.into_iter().enumerate().rev().map(stored));
        if begins_turn {
            break;
        }
    }
    newest_first.reverse();
    Ok(Some(newest_first).filter(|messages| !messages.is_empty()))
}
