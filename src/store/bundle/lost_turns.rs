//! Whether replacing one transcript with another would lose a part of the conversation.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use crate::store::paging::stable_hash;
use crate::store::transcript::lines::{LineReader, Span};
use crate::store::transcript::messages;
use crate::store::transcript::record::{self, Record};
use crate::wire::stored::{HistoryBody, PromptOrigin};

/// Transcripts only grow, so a later export has every record of an earlier one, on a live branch or a rewound one.
pub fn exist(stored: &Path, incoming: &Path) -> io::Result<bool> {
    let (mut stored, mut incoming) = (LineReader::open(stored)?, LineReader::open(incoming)?);
    // Both usually begin with the same lines, which need no parsing.
    let mut shared = 0;
    while let Some(span) = stored.at(shared)?
        && span.end < incoming.len()
        && has_same_bytes(&mut stored, &mut incoming, &span)?
    {
        shared = span.end + 1;
    }
    let mut missing = HashSet::new();
    for_each_message(&mut stored, shared, |hash| _ = missing.insert(hash))?;
    if !missing.is_empty() {
        for_each_message(&mut incoming, shared, |hash| _ = missing.remove(&hash))?;
    }
    Ok(!missing.is_empty())
}

/// In pieces, so that a huge line is never held.
fn has_same_bytes(one: &mut LineReader, other: &mut LineReader, span: &Span) -> io::Result<bool> {
    const PIECE_BYTES: u64 = 64 << 10;
    if other.at(span.start)?.as_ref() != Some(span) {
        return Ok(false);
    }
    for start in span.clone().step_by(PIECE_BYTES as usize) {
        let piece = start..span.end.min(start + PIECE_BYTES);
        if one.read(&piece)? != other.read(&piece)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Gives the hash of the uuid of each prompt and reply. What the CLI adds at a mere resume is left out.
fn for_each_message(lines: &mut LineReader, mut start: u64, mut take: impl FnMut(u64)) -> io::Result<()> {
    while let Some(span) = lines.at(start)? {
        start = span.end + 1;
        if !record::may_be_message(lines.read_start(&span)?) {
            continue;
        }
        let Some(record) = Record::parse(lines.read(&span)?) else { continue };
        let is_prompt = || {
            let body = messages::single(&record).map(|message| message.body);
            matches!(body, Some(HistoryBody::User { origin: PromptOrigin::Host | PromptOrigin::Peer, .. }))
        };
        if let Some(uuid) = record.chain_uuid().filter(|_| record.is_model_reply() || is_prompt()) {
            take(stable_hash(uuid.bytes()));
        }
    }
    Ok(())
}
