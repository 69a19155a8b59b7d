//! One page of a conversation.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::branch::{Branch, BranchPosition, Segment, Thread, TranscriptView};
use super::lines::LineReader;
use super::messages;
use crate::claude::tools::tool_id;
use crate::store::error::StoreError;
use crate::store::id::TranscriptId;
use crate::store::paging::{self, PageBudget};
use crate::store::record::layouts::Layouts;
use crate::wire::stored::{HistoryBody, HistoryPage};

/// What a cursor holds: the transcript, the place before a segment, and how many of
/// that segment's messages were given already.
#[derive(Serialize, Deserialize)]
pub struct HistoryCursor(pub TranscriptId, pub BranchPosition, pub usize);

pub fn page(
    source: &TranscriptView,
    thread: Thread,
    scope: &str,
    mut given: usize,
    mut budget: PageBudget,
    layouts: &Layouts,
    cancel: &CancellationToken,
) -> Result<HistoryPage, StoreError> {
    let mut lines = LineReader::open(&source.path)?;
    if source.from.as_ref().is_some_and(|position| position.end > lines.len()) {
        return Err(paging::foreign_cursor().into());
    }
    let mut branch = Branch::new(&mut lines, thread, source.from.clone(), cancel);
    let mut page = HistoryPage::default();
    // For each tool call on the page, newest first: its reply's id.
    let mut replies = Vec::new();
    'segments: loop {
        let position = branch.position().clone();
        let Some(segment) = branch.next_segment()? else { break };
        let newest_first = messages::of_segment(branch.lines, &segment, thread)?.into_iter().rev().enumerate();
        for (nth, mut message) in newest_first.skip(std::mem::take(&mut given)) {
            if budget.is_full() {
                page.next_cursor = Some(paging::encode_cursor(scope, &HistoryCursor(source.id, position, nth)));
                break 'segments;
            }
            if let Segment::Reply { message_id, results, .. } = &segment
                && matches!(message.body, HistoryBody::Tool { .. })
            {
                replies.push(message_id.clone());
                messages::add_result(branch.lines, &mut message, results, layouts)?;
            }
            budget.fill(&message);
            page.messages.push(message);
        }
    }
    page.messages.reverse();
    // An id that looks random can still come again. As live, the first call keeps it.
    let mut seen = HashSet::new();
    for message in &mut page.messages {
        if let HistoryBody::Tool { tool_id, .. } = &mut message.body
            && let Some(reply_id) = replies.pop()
            && !seen.insert(tool_id.clone())
        {
            *tool_id = tool_id::qualified(tool_id, &reply_id);
        }
    }
    Ok(page)
}
