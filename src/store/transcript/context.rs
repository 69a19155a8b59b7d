//! How full the model's context was when a stored conversation last had a reply.

use std::path::Path;

use tokio_util::sync::CancellationToken;

use super::branch::{Branch, Segment, Thread};
use super::lines::LineReader;
use super::record::Record;
use crate::claude::link::frames::Spend;
use crate::store::error::StoreError;

/// `None` before the first reply, and behind a compaction that no reply has followed.
pub fn tokens(path: &Path) -> Result<Option<u64>, StoreError> {
    let (never, mut lines) = (CancellationToken::new(), LineReader::open(path)?);
    let mut branch = Branch::new(&mut lines, Thread::Main, None, &never);
    while let Some(segment) = branch.next_segment()? {
        let span = match segment {
            Segment::Compact { .. } => break,
            Segment::Single(span) => span,
            Segment::Reply { mut blocks, .. } => blocks.pop().unwrap_or_default(),
        };
        match Record::parse(branch.lines.read(&span)?) {
            Some(record) if record.is_compact_summary() => break,
            Some(record) if record.is_model_reply() => {
                return Ok(Some(Spend::of_usage(&record.message.object("usage")).tokens()).filter(|tokens| *tokens > 0));
            }
            _ => {}
        }
    }
    Ok(None)
}
