//! Walks the current branch of a transcript from its newest record to its oldest.
//!
//! A parent is written before its children, so one pass from the end of the file finds them all, and no cycle can hold
//! it up. The walk keeps only where records lie; whoever wants their text reads them again.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::failure::Failure;
use super::lines::{Lines, Span};
use super::record::{Kind, Record};

/// How many tool results and off-branch blocks are remembered for the reply that they may belong to.
const MAX_LOOSE_RECORDS: usize = 4096;

/// Whose records a file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thread {
    Main,
    Subagent,
}

/// A place between two steps. It holds all that a walk needs to go on, and appends to the file don't move it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Position {
    pub end: u64,
    pub next: Next,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Next {
    /// Whichever record the conversation ended with at that point of the file.
    Leaf,
    Record(String),
    Nothing,
}

/// A transcript, and where a walk of it begins. `None` is its end.
pub struct Source {
    pub id: Uuid,
    pub path: PathBuf,
    pub from: Option<Position>,
}

pub enum Step {
    /// A record that may be a message by itself, such as a prompt.
    Single(Span),
    /// A `/compact` and its summary, which the CLI writes the other way round.
    Compact { command: Span, summary: Span },
    /// The blocks of one reply of the model, oldest first, and the results of its tool calls by tool id.
    Reply { blocks: Vec<Span>, results: Vec<(String, Span)> },
}

/// A record on the branch that is all or part of a step.
struct Link {
    span: Span,
    role: Role,
    rest: Position,
}

enum Role {
    Reply(ReplyBlock),
    CompactCommand,
    CompactSummary,
    Other,
}

struct ReplyBlock {
    message_id: String,
    tool_ids: Vec<String>,
}

impl ReplyBlock {
    fn of(record: &Record) -> Option<Self> {
        let message = record.message.as_ref().filter(|_| record.kind == Kind::Assistant)?;
        let message_id = message.id.clone().or_else(|| record.uuid.clone())?;
        Some(Self { message_id, tool_ids: record.parts().into_iter().filter_map(|part| part.id).collect() })
    }
}

pub struct Branch<'a> {
    pub lines: Lines,
    thread: Thread,
    cancel: &'a CancellationToken,
    /// After the last step that was handed out.
    position: Position,
    /// After the last line that was read.
    scan: Position,
    /// The uuid of the first record that the walk found on the branch. A compaction's boundary goes with its summary.
    pub leaf: Option<String>,
    peeked: Option<Link>,
    // Parallel tool calls make a tree, so some of a reply's blocks and results lie beside the branch.
    results: Loose<String>,
    side_blocks: Loose<ReplyBlock>,
    /// Once a search for a parent has read all older records: their uuids' hashes. No second search is then needed.
    older: Option<HashSet<u64>>,
    hasher: RandomState,
}

impl<'a> Branch<'a> {
    pub fn new(lines: Lines, thread: Thread, from: Option<Position>, cancel: &'a CancellationToken) -> Self {
        let position = from.unwrap_or(Position { end: lines.len(), next: Next::Leaf });
        Self {
            lines,
            thread,
            cancel,
            scan: position.clone(),
            position,
            leaf: None,
            peeked: None,
            results: Loose(Vec::new()),
            side_blocks: Loose(Vec::new()),
            older: None,
            hasher: RandomState::new(),
        }
    }

    pub fn position(&self) -> &Position {
        &self.position
    }

    pub fn next_step(&mut self) -> Result<Option<Step>, Failure> {
        let Some(Link { span, role, rest }) = self.next_link()? else { return Ok(None) };
        self.position = rest;
        Ok(Some(match role {
            Role::Reply(last) => self.whole_reply(last, span)?,
            Role::CompactCommand => match self.next_link_if(|role| matches!(role, Role::CompactSummary))? {
                Some((_, summary)) => Step::Compact { command: span, summary },
                None => Step::Single(span),
            },
            Role::CompactSummary | Role::Other => Step::Single(span),
        }))
    }

    fn whole_reply(&mut self, last: ReplyBlock, span: Span) -> Result<Step, Failure> {
        let (ReplyBlock { message_id, mut tool_ids }, mut blocks) = (last, vec![span]);
        let is_same_reply = |role: &Role| matches!(role, Role::Reply(block) if block.message_id == message_id);
        while let Some((Role::Reply(block), span)) = self.next_link_if(is_same_reply)? {
            blocks.push(span);
            tool_ids.extend(block.tool_ids);
        }
        for (block, span) in self.side_blocks.take(|block| block.message_id == message_id) {
            blocks.push(span);
            tool_ids.extend(block.tool_ids);
        }
        blocks.sort_by_key(|span| span.start);
        let results = self.results.take(|id| tool_ids.contains(id));
        // What came after this reply can't belong to an older one.
        self.results.forget_from(self.position.end);
        self.side_blocks.forget_from(self.position.end);
        Ok(Step::Reply { blocks, results })
    }

    fn next_link_if(&mut self, wanted: impl Fn(&Role) -> bool) -> Result<Option<(Role, Span)>, Failure> {
        self.peeked = self.next_link()?;
        Ok(self.peeked.take_if(|link| wanted(&link.role)).map(|Link { span, role, rest }| {
            self.position = rest;
            (role, span)
        }))
    }

    fn next_link(&mut self) -> Result<Option<Link>, Failure> {
        if let Some(link) = self.peeked.take() {
            return Ok(Some(link));
        }
        let (mut search_start, mut passed, mut cut) = (self.scan.end, HashSet::new(), None);
        while self.scan.next != Next::Nothing {
            Failure::if_cancelled(self.cancel)?;
            if let (Next::Record(uuid), Some(older)) = (&self.scan.next, &self.older)
                && cut.is_none()
                && !older.contains(&self.hasher.hash_one(uuid.as_str()))
            {
                self.scan.next = Next::Leaf;
            }
            let Some(span) = self.lines.before(self.scan.end)? else {
                if self.scan.next == Next::Leaf {
                    break;
                }
                // The parent is damaged or was never written. Bridge the gap, so that it costs only that record.
                self.older = Some(std::mem::take(&mut passed));
                self.results.forget_before(search_start);
                self.side_blocks.forget_before(search_start);
                self.scan = Position { end: search_start, next: Next::Leaf };
                continue;
            };
            self.scan.end = span.start;
            let Some(record) = Record::parse(self.lines.read(&span)?) else { continue };
            if record.kind == Kind::LastPrompt && self.scan.next == Next::Leaf {
                let no_leaf = if record.explicit { Next::Nothing } else { Next::Leaf };
                self.scan.next = record.leaf_uuid.map_or(no_leaf, Next::Record);
                (search_start, cut) = (span.start, record.cut_uuid);
                continue;
            }
            let Some(uuid) = record.link().filter(|_| self.thread == Thread::Subagent || !record.is_sidechain) else {
                continue;
            };
            let results = if record.kind == Kind::User { record.parts() } else { Vec::new() };
            let results: Vec<_> = results.into_iter().filter_map(|part| part.tool_use_id).collect();
            let is_result = !results.is_empty();
            results.into_iter().for_each(|tool_id| self.results.remember(tool_id, &span));
            let reply = ReplyBlock::of(&record);
            if matches!(&self.scan.next, Next::Record(wanted) if wanted != uuid) {
                if cut.take_if(|cut| cut == uuid).is_some() {
                    // Should the rewind's leaf be lost, the bridge must not lead to what the rewind removed.
                    search_start = span.start;
                }
                passed.insert(self.hasher.hash_one(uuid));
                reply.into_iter().for_each(|block| self.side_blocks.remember(block, &span));
                continue;
            }
            if self.leaf.is_none() && record.subtype.as_deref() != Some("compact_boundary") {
                self.leaf = Some(uuid.into());
            }
            self.scan.next = record.parent().map_or(Next::Nothing, |parent| Next::Record(parent.into()));
            search_start = span.start;
            let role = match reply {
                Some(block) => Role::Reply(block),
                None if is_result || !record.may_be_shown() => continue,
                None if record.is_compact_summary => Role::CompactSummary,
                None if record.is_compact_command() => Role::CompactCommand,
                None => Role::Other,
            };
            return Ok(Some(Link { span, role, rest: self.scan.clone() }));
        }
        Ok(None)
    }
}

/// Records that wait for their reply, newest first.
struct Loose<T>(Vec<(T, Span)>);

impl<T> Loose<T> {
    fn remember(&mut self, item: T, span: &Span) {
        // The newest may belong to the reply being read and the oldest to the next one. Between lies a dead branch.
        if self.0.len() == 2 * MAX_LOOSE_RECORDS {
            self.0.drain(MAX_LOOSE_RECORDS / 2..MAX_LOOSE_RECORDS * 3 / 2);
        }
        self.0.push((item, span.clone()));
    }

    fn take(&mut self, wanted: impl Fn(&T) -> bool) -> Vec<(T, Span)> {
        let (taken, left) = self.0.drain(..).partition(|(item, _)| wanted(item));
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
