//! Walks the current branch of a transcript from its newest record to its oldest.
//!
//! A parent is written before its children, so one pass from the end of the file finds them all, and no cycle can hold
//! it up. The walk keeps only where records lie; whoever wants their text reads them again.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::lines::{LineReader, Span};
use super::record::{Parent, Record, RecordKind};
use crate::claude::tools::tool_id;
use crate::store::error::StoreError;
use crate::store::id::TranscriptId;

/// How many tool results and off-branch blocks are remembered for the reply that they may belong to.
const MAX_UNMATCHED_RECORDS: usize = 4096;

/// Whose records a file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thread {
    Main,
    Subagent,
}

/// A place between two segments. It holds all that a walk needs to go on, and appends to the file don't move it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BranchPosition {
    pub end: u64,
    pub next: NextRecord,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum NextRecord {
    /// Whichever record the conversation ended with at that point of the file.
    Leaf,
    Uuid(String),
    Nothing,
}

/// A transcript, and where a walk of it begins. `None` is its end.
pub struct TranscriptView {
    pub id: TranscriptId,
    pub path: PathBuf,
    pub from: Option<BranchPosition>,
}

/// The records that are read together, because their messages depend on each other.
pub enum Segment {
    /// A record that may be a message by itself, such as a prompt.
    Single(Span),
    /// A `/compact` and its summary, which the CLI writes the other way round.
    Compact { command: Span, summary: Span },
    /// The blocks of one reply of the model, oldest first, and the results of its tool calls.
    Reply { message_id: String, blocks: Vec<Span>, results: Vec<ResultRecord> },
}

/// Where a tool call's result lies.
pub struct ResultRecord {
    pub cli_id: String,
    pub span: Span,
}

/// The call that a result answers. An id that a gateway may reuse does not name one, so its record's uuid is added.
struct StoredCallId {
    cli_id: String,
    record_uuid: Option<String>,
}

impl StoredCallId {
    fn of_results(record: &Record) -> Vec<Self> {
        let ids = record.blocks().into_iter().filter_map(|block| block.get::<String>("tool_use_id"));
        let record_uuid =
            |id: &str| record.fields.get("sourceToolAssistantUUID").filter(|_| !tool_id::looks_random(id));
        ids.map(|cli_id| Self { record_uuid: record_uuid(&cli_id), cli_id }).collect()
    }

    fn is(&self, call: &Self) -> bool {
        self.cli_id == call.cli_id && (self.record_uuid.is_none() || self.record_uuid == call.record_uuid)
    }
}

/// A record on the branch that is all or part of a segment.
struct BranchRecord {
    span: Span,
    role: SegmentRole,
    rest: BranchPosition,
}

enum SegmentRole {
    Reply(ReplyBlock),
    CompactCommand,
    CompactSummary,
    Other,
}

struct ReplyBlock {
    uuid: Option<String>,
    message_id: String,
    calls: Vec<StoredCallId>,
}

impl ReplyBlock {
    fn of(record: &Record) -> Option<Self> {
        if record.kind != RecordKind::Assistant {
            return None;
        }
        let message_id = record.reply_id().or_else(|| record.uuid.clone())?;
        let ids = record.blocks().into_iter().filter_map(|block| block.get("id"));
        Some(Self {
            uuid: record.uuid.clone(),
            message_id,
            calls: ids.map(|cli_id| StoredCallId { cli_id, record_uuid: record.uuid.clone() }).collect(),
        })
    }
}

pub struct Branch<'a> {
    pub lines: &'a mut LineReader,
    thread: Thread,
    cancel: &'a CancellationToken,
    /// After the last segment that was handed out.
    position: BranchPosition,
    /// After the last line that was read.
    scan: BranchPosition,
    /// The uuid of the first record that the walk found on the branch. A compaction's boundary goes with its summary.
    pub leaf: Option<String>,
    peeked: Option<BranchRecord>,
    // Parallel tool calls make a tree, so some of a reply's blocks and results lie beside the branch.
    results: Unmatched<StoredCallId>,
    side_blocks: Unmatched<ReplyBlock>,
    /// Once a search for a parent has read all older records: their uuids' hashes. No second search is then needed.
    older: Option<HashSet<u64>>,
    hasher: RandomState,
}

impl<'a> Branch<'a> {
    pub fn new(
        lines: &'a mut LineReader,
        thread: Thread,
        from: Option<BranchPosition>,
        cancel: &'a CancellationToken,
    ) -> Self {
        let position = from.unwrap_or(BranchPosition { end: lines.len(), next: NextRecord::Leaf });
        Self {
            lines,
            thread,
            cancel,
            scan: position.clone(),
            position,
            leaf: None,
            peeked: None,
            results: Unmatched(Vec::new()),
            side_blocks: Unmatched(Vec::new()),
            older: None,
            hasher: RandomState::new(),
        }
    }

    pub fn position(&self) -> &BranchPosition {
        &self.position
    }

    pub fn next_segment(&mut self) -> Result<Option<Segment>, StoreError> {
        let Some(BranchRecord { span, role, rest }) = self.next_record()? else { return Ok(None) };
        self.position = rest;
        Ok(Some(match role {
            SegmentRole::Reply(last) => self.whole_reply(last, span)?,
            SegmentRole::CompactCommand => {
                match self.next_record_if(|role| matches!(role, SegmentRole::CompactSummary))? {
                    Some((_, summary)) => Segment::Compact { command: span, summary },
                    None => Segment::Single(span),
                }
            }
            SegmentRole::CompactSummary | SegmentRole::Other => Segment::Single(span),
        }))
    }

    fn whole_reply(&mut self, last: ReplyBlock, span: Span) -> Result<Segment, StoreError> {
        let (ReplyBlock { uuid, message_id, mut calls }, mut blocks) = (last, vec![span]);
        // A line that was written twice is one block.
        let mut seen = HashSet::from([uuid]);
        let is_same_reply =
            |role: &SegmentRole| matches!(role, SegmentRole::Reply(block) if block.message_id == message_id);
        while let Some((SegmentRole::Reply(block), span)) = self.next_record_if(is_same_reply)? {
            seen.insert(block.uuid);
            blocks.push(span);
            calls.extend(block.calls);
        }
        for (block, span) in self.side_blocks.take(|block, _| block.message_id == message_id) {
            if seen.insert(block.uuid) {
                blocks.push(span);
                calls.extend(block.calls);
            }
        }
        blocks.sort_by_key(|span| span.start);
        // Looking ahead may have passed an older reply's results, which can have the same ids.
        let first = blocks[0].start;
        let results = self.results.take(|result, span| span.start > first && calls.iter().any(|call| result.is(call)));
        let results =
            results.into_iter().rev().map(|(call, span)| ResultRecord { cli_id: call.cli_id, span }).collect();
        // What came after this reply can't belong to an older one.
        self.results.forget_from(self.position.end);
        self.side_blocks.forget_from(self.position.end);
        Ok(Segment::Reply { message_id, blocks, results })
    }

    fn next_record_if(
        &mut self,
        wanted: impl Fn(&SegmentRole) -> bool,
    ) -> Result<Option<(SegmentRole, Span)>, StoreError> {
        self.peeked = self.next_record()?;
        Ok(self.peeked.take_if(|next| wanted(&next.role)).map(|BranchRecord { span, role, rest }| {
            self.position = rest;
            (role, span)
        }))
    }

    fn next_record(&mut self) -> Result<Option<BranchRecord>, StoreError> {
        if let Some(next) = self.peeked.take() {
            return Ok(Some(next));
        }
        let (mut search_start, mut passed, mut cut) = (self.scan.end, HashSet::new(), None);
        while self.scan.next != NextRecord::Nothing {
            StoreError::if_cancelled(self.cancel)?;
            if let (NextRecord::Uuid(uuid), Some(older)) = (&self.scan.next, &self.older)
                && cut.is_none()
                && !older.contains(&self.hasher.hash_one(uuid.as_str()))
            {
                self.scan.next = NextRecord::Leaf;
            }
            let Some(span) = self.lines.before(self.scan.end)? else {
                if self.scan.next == NextRecord::Leaf {
                    break;
                }
                // The parent is damaged or was never written. Bridge the gap, so that it costs only that record.
                self.older = Some(std::mem::take(&mut passed));
                self.results.forget_before(search_start);
                self.side_blocks.forget_before(search_start);
                self.scan = BranchPosition { end: search_start, next: NextRecord::Leaf };
                continue;
            };
            self.scan.end = span.start;
            let Some(record) = Record::parse(self.lines.read(&span)?) else { continue };
            if record.kind == RecordKind::LastPrompt && self.scan.next == NextRecord::Leaf {
                let no_leaf = if record.fields.flag("explicit") { NextRecord::Nothing } else { NextRecord::Leaf };
                self.scan.next = record.fields.get("leafUuid").map_or(no_leaf, NextRecord::Uuid);
                (search_start, cut) = (span.start, record.fields.get::<String>("cutUuid"));
                continue;
            }
            let Some(uuid) = record.chain_uuid().filter(|_| self.thread == Thread::Subagent || !record.is_sidechain())
            else {
                continue;
            };
            let results = if record.kind == RecordKind::User { StoredCallId::of_results(&record) } else { Vec::new() };
            let is_result = !results.is_empty();
            for call in results {
                self.results.remember(call, &span);
            }
            let reply = ReplyBlock::of(&record);
            if matches!(&self.scan.next, NextRecord::Uuid(wanted) if wanted != uuid) {
                if cut.take_if(|cut| cut == uuid).is_some() {
                    // Should the rewind's leaf be lost, the bridge must not lead to what the rewind removed.
                    search_start = span.start;
                }
                passed.insert(self.hasher.hash_one(uuid));
                if let Some(block) = reply {
                    self.side_blocks.remember(block, &span);
                }
                continue;
            }
            if self.leaf.is_none() && !record.fields.is("subtype", "compact_boundary") {
                self.leaf = Some(uuid.into());
            }
            self.scan.next = match record.parent.clone() {
                Some(Parent::Uuid(parent)) => NextRecord::Uuid(parent),
                Some(Parent::Unreadable) => NextRecord::Leaf,
                Some(Parent::Root) | None => NextRecord::Nothing,
            };
            search_start = span.start;
            let role = match reply {
                Some(block) => SegmentRole::Reply(block),
                None if is_result || !record.may_be_shown() => continue,
                None if record.is_compact_summary() => SegmentRole::CompactSummary,
                None if record.is_compact_command() => SegmentRole::CompactCommand,
                None => SegmentRole::Other,
            };
            return Ok(Some(BranchRecord { span, role, rest: self.scan.clone() }));
        }
        Ok(None)
    }
}

/// Records that wait for their reply, newest first.
struct Unmatched<T>(Vec<(T, Span)>);

impl<T> Unmatched<T> {
    fn remember(&mut self, item: T, span: &Span) {
        // The newest may belong to the reply being read and the oldest to the next one. Between lies a dead branch.
        if self.0.len() == 2 * MAX_UNMATCHED_RECORDS {
            self.0.drain(MAX_UNMATCHED_RECORDS / 2..MAX_UNMATCHED_RECORDS * 3 / 2);
        }
        self.0.push((item, span.clone()));
    }

    fn take(&mut self, wanted: impl Fn(&T, &Span) -> bool) -> Vec<(T, Span)> {
        let (taken, left) = self.0.drain(..).partition(|(item, span)| wanted(item, span));
        self.0 = left;
        taken
    }

    fn forget_before(&mut self, offset: u64) {
        self.0.retain(|(_, span)| span.start >= offset);
    }

    fn forget_from(&mut self, offset: u64) {
        self.0.retain(|(_, span)| span.start < offset);
    }
}
