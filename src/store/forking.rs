//! What the CLI makes of a fork point. It loads the source as that is now, and then looks for the record it was given.

use std::io;
use std::path::Path;

use memchr::memmem;

use super::Store;
use super::error::AtPath;
use super::transcript::branch::TranscriptView;
use super::transcript::cut::ForkPoint;
use super::transcript::last_turn;
use super::transcript::lines::LineReader;
use super::transcript::record::{Parent, Record, RecordKind};
use crate::wire::error::Refusal;

impl Store {
    /// The point's last record that the CLI loads. It drops a tool call with no result, and the thinking before that.
    pub fn last_loaded_record(&self, point: &ForkPoint, cwd: Option<&Path>) -> Result<Option<String>, Refusal> {
        let path = self.find(point.source, cwd)?;
        last_loaded_record(&path, point).at(&path)
    }

    /// Whether a later compaction kept the record. The CLI then finds it behind that summary, which the fork must not get.
    pub fn is_moved_by_compaction(&self, point: &ForkPoint, record: &str, cwd: Option<&Path>) -> Result<bool, Refusal> {
        let path = self.find(point.source, cwd)?;
        is_moved_by_compaction(&path, point, record).at(&path)
    }

    /// Whether the source has deferred a call since the point. The CLI would go on with that turn in the fork.
    pub fn has_deferred_since(&self, point: &ForkPoint, cwd: Option<&Path>) -> Result<bool, Refusal> {
        let source = TranscriptView { id: point.source, path: self.find(point.source, cwd)?, from: None };
        last_turn::has_deferred_since(&source, &point.position).at(&source.path)
    }
}

fn last_loaded_record(path: &Path, point: &ForkPoint) -> io::Result<Option<String>> {
    let Some(mut last) = point.resume_at.clone() else { return Ok(None) };
    let mut lines = LineReader::open(path)?;
    let mut end = point.position.end.min(lines.len());
    while let Some(span) = lines.before(end)? {
        end = span.start;
        let Some(record) = Record::parse(lines.read(&span)?).filter(|it| it.chain_uuid() == Some(&last)) else {
            continue;
        };
        let is_dropped =
            record.kind == RecordKind::Assistant && !record.blocks().iter().any(|block| block.is("type", "text"));
        match record.parent {
            Some(Parent::Uuid(parent)) if is_dropped => last = parent,
            _ => break,
        }
    }
    Ok(Some(last))
}

fn is_moved_by_compaction(path: &Path, point: &ForkPoint, record: &str) -> io::Result<bool> {
    let (mut lines, mut start) = (LineReader::open(path)?, point.position.end);
    while let Some(span) = lines.at(start)? {
        start = span.end + 1;
        if memmem::find(lines.read_start(&span)?, b"compact_boundary").is_some()
            && let Some(boundary) = Record::parse(lines.read(&span)?)
            && boundary.fields.raw("compactMetadata").is_some_and(|kept| kept.get().contains(record))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
