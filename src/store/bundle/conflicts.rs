//! Whether replacing one transcript with another would lose a turn, a rewind, a title or a tag.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use crate::store::hash::stable_hash;
use crate::store::transcript::lines::{LineReader, Span};
use crate::store::transcript::messages;
use crate::store::transcript::outline::Outline;
use crate::store::transcript::record::{self, Record, RecordKind};
use crate::wire::stored::{HistoryBody, PromptOrigin};

pub const TURNS: &str = "with turns that the file lacks";

/// Transcripts only grow, so a later export has every record of an earlier one, on a live branch or a rewound one.
pub fn find(stored: &Path, incoming: &Path) -> io::Result<Option<&'static str>> {
    let (mut stored, mut incoming) = (LineReader::open(stored)?, LineReader::open(incoming)?);
    // Both usually begin with the same lines, which need no parsing.
    let mut shared = 0;
    while let Some(span) = stored.at(shared)?
        && span.end < incoming.len()
        && has_same_bytes(&mut stored, &mut incoming, &span)?
    {
        shared = span.end + 1;
    }
    let mut missing = HashMap::new();
    for_each_change(&mut stored, shared, |hash, loss| _ = missing.insert(hash, loss))?;
    if !missing.is_empty() {
        for_each_change(&mut incoming, shared, |hash, _| _ = missing.remove(&hash))?;
    }
    if let Some(loss) = missing.into_values().max() {
        return Ok(Some(loss));
    }
    let [here, there] = [Outline::read(&mut stored)?, Outline::read(&mut incoming)?];
    if (here.title(), here.tag()) != (there.title(), there.tag()) {
        let [here, there] = [labels(&mut stored)?, labels(&mut incoming)?];
        if here.iter().zip(&there).any(|(here, there)| !there.starts_with(here)) {
            return Ok(Some("with a title or a tag that the file lacks"));
        }
    }
    Ok(None)
}

/// The titles and the tags that a transcript has had, oldest first. The CLI repeats them, which counts for nothing.
fn labels(lines: &mut LineReader) -> io::Result<[Vec<String>; 2]> {
    let ([mut titles, mut tags], mut start) = (<[Vec<String>; 2]>::default(), 0);
    while let Some(span) = lines.at(start)? {
        start = span.end + 1;
        if lines.read_start(&span)?.starts_with(br#"{"parentUuid""#) {
            continue;
        }
        match Record::parse(lines.read(&span)?) {
            Some(record) if record.kind == RecordKind::CustomTitle => titles.push(record.fields.string("customTitle")),
            Some(record) if record.kind == RecordKind::Tag => tags.push(record.fields.string("tag")),
            _ => {}
        }
    }
    titles.dedup();
    tags.dedup();
    Ok([titles, tags])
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

/// Gives a hash for each prompt, reply and rewind, and the words for its loss. What the CLI adds at a mere resume is left out.
fn for_each_change(lines: &mut LineReader, mut start: u64, mut take: impl FnMut(u64, &'static str)) -> io::Result<()> {
    while let Some(span) = lines.at(start)? {
        start = span.end + 1;
        let first_bytes = lines.read_start(&span)?;
        if !record::may_be_message(first_bytes) && !first_bytes.starts_with(br#"{"type":"last-prompt""#) {
            continue;
        }
        let Some(record) = Record::parse(lines.read(&span)?) else { continue };
        let is_prompt = || {
            let body = messages::single(&record).map(|message| message.body);
            matches!(body, Some(HistoryBody::User { origin: PromptOrigin::Host | PromptOrigin::Peer, .. }))
        };
        if let Some(uuid) = record.chain_uuid().filter(|_| record.is_model_reply() || is_prompt()) {
            take(stable_hash(uuid.bytes()), TURNS);
        } else if let Some(cut) = record.fields.text("cutUuid").filter(|_| record.kind == RecordKind::LastPrompt) {
            take(!stable_hash(cut.bytes()), "with a rewind that the file lacks");
        }
    }
    Ok(())
}
