//! The record with which a compaction begins. Its summary follows it.

use std::io;

use super::lines::LineReader;
use super::record::{Record, RecordKind};

pub struct Boundary {
    pub start: u64,
    /// Whether the model keeps the newest messages beside the summary.
    pub keeps_messages: bool,
}

impl Boundary {
    /// `summary` is where the compaction's summary starts.
    pub fn before(lines: &mut LineReader, summary: u64) -> io::Result<Option<Self>> {
        let mut end = summary;
        while let Some(span) = lines.before(end)? {
            end = span.start;
            let Some(record) = Record::parse(lines.read(&span)?) else { continue };
            if record.fields.is("subtype", "compact_boundary") {
                let details = record.fields.object("compactMetadata");
                let keeps_messages = details.has("preservedSegment") || details.has("preservedMessages");
                return Ok(Some(Self { start: end, keeps_messages }));
            }
            if matches!(record.kind, RecordKind::User | RecordKind::Assistant) {
                break;
            }
        }
        Ok(None)
    }
}
