//! Appends what a CLI needs to load the conversation that history shows. No line is changed or removed.
//!
//! A CLI follows each record's parent, and stops at one that is missing. So one unsaved turn or damaged line would cost
//! the model all that came before it. A CLI also goes on with the file's last deferred call, wherever that lies.

use std::collections::{HashMap, HashSet};

use memchr::memmem;
use serde_json::{Value, json};
use uuid::Uuid;

use super::branch::TranscriptView;
use super::last_turn::{self, DEFERRAL, LastTurn};
use super::lines::LineReader;
use super::record::{Parent, Record, RecordKind};
use crate::disk;
use crate::store::error::StoreError;

/// The CLI looks no further back for a deferred call.
const DEFERRAL_REACH_BYTES: u64 = 16 << 20;
const NOT_RUN: &str = "This call was waiting for the user's decision, and was not run in this conversation.";

pub fn mend(view: &TranscriptView) -> Result<(), StoreError> {
    bridge_gaps(view)?;
    if matches!(last_turn::read(view)?, LastTurn::Deferred(_)) { Ok(()) } else { give_up_deferred_call(view) }
}

/// A result outside the conversation is enough to keep a CLI from taking the call up.
pub fn give_up_deferred_call(view: &TranscriptView) -> Result<(), StoreError> {
    let mut lines = LineReader::open(&view.path)?;
    let (mut end, floor) = (lines.len(), lines.len().saturating_sub(DEFERRAL_REACH_BYTES));
    let finder = memmem::Finder::new(DEFERRAL);
    while let Some(span) = lines.between(floor, end)? {
        end = span.start;
        if finder.find(lines.read_start(&span)?).is_none() {
            continue;
        }
        let record = Record::parse(lines.read(&span)?).filter(|it| it.attachment.is("type", DEFERRAL));
        let Some((uuid, call)) = record.map(|it| (it.uuid, it.attachment.string("toolUseID"))) else { continue };
        let (answer, mut start) = (format!(r#""tool_use_id":{}"#, json!(call)), span.end + 1);
        while let Some(later) = lines.at(start)? {
            start = later.end + 1;
            if memmem::find(lines.read(&later)?, answer.as_bytes()).is_some() {
                return Ok(());
            }
        }
        let result = json!({ "tool_use_id": call, "type": "tool_result", "content": NOT_RUN, "is_error": true });
        let record = json!({
            "parentUuid": uuid, "isSidechain": true, "type": "user", "message": { "role": "user", "content": [result] },
            "uuid": Uuid::new_v4(), "timestamp": format!("{:.3}", jiff::Timestamp::now()), "sessionId": view.id,
        });
        return Ok(disk::append_line(&view.path, &record.to_string())?);
    }
    Ok(())
}

/// A record of the main chain, or a `last-prompt` that moves its leaf.
enum ChainLink {
    Record { uuid: String, parent: Option<String>, timestamp: Option<String> },
    Leaf(Option<String>),
}

/// Stands in for each missing parent with an empty record, whose own parent is the conversation's end at that time.
fn bridge_gaps(view: &TranscriptView) -> Result<(), StoreError> {
    let links = links_since_compaction(view)?;
    // For each record: its parent, its time, and the leaf as it was before the record was written.
    let (mut records, mut leaf) = (HashMap::new(), None);
    for link in links.iter().rev() {
        match link {
            ChainLink::Record { uuid, parent, timestamp } if !records.contains_key(uuid) => {
                records.insert(uuid, (parent.as_ref(), timestamp, leaf.replace(uuid)));
            }
            ChainLink::Leaf(named) if named.as_ref().is_none_or(|named| records.contains_key(named)) => {
                leaf = named.as_ref()
            }
            ChainLink::Record { .. } | ChainLink::Leaf(_) => {}
        }
    }
    let (mut stubs, mut next) = (Vec::<Value>::new(), leaf);
    let known: HashSet<_> = records.keys().copied().collect();
    while let Some((parent, timestamp, before)) = next.and_then(|uuid| records.remove(uuid)) {
        next = parent;
        if parent.is_some_and(|parent| !known.contains(parent)) && before.is_some() {
            next = before;
            stubs.push(json!({
                "parentUuid": before, "isSidechain": false, "type": "system", "subtype": "informational", "content": "",
                "isMeta": true, "level": "info", "uuid": parent, "timestamp": timestamp, "sessionId": view.id,
            }));
        }
    }
    if stubs.is_empty() {
        return Ok(());
    }
    stubs.push(json!({ "type": "last-prompt", "leafUuid": leaf, "explicit": true, "sessionId": view.id }));
    let lines: Vec<_> = stubs.iter().map(Value::to_string).collect();
    Ok(disk::append_line(&view.path, &lines.join("\n"))?)
}

/// Newest first. The model has nothing from before a compaction, unless a rewind leads back there.
fn links_since_compaction(view: &TranscriptView) -> Result<Vec<ChainLink>, StoreError> {
    let mut lines = LineReader::open(&view.path)?;
    let (mut links, mut end) = (Vec::new(), lines.len());
    let mut wanted = HashSet::new();
    while let Some(span) = lines.before(end)? {
        end = span.start;
        let start = lines.read_start(&span)?;
        if start.starts_with(br#"{"type":"api-request"#) {
            continue;
        }
        let Some(record) = Record::parse(lines.read(&span)?).filter(|record| !record.is_sidechain()) else { continue };
        let named = record.fields.get::<String>("leafUuid");
        if record.kind == RecordKind::LastPrompt && (named.is_some() || record.fields.flag("explicit")) {
            wanted.extend(named.clone());
            links.push(ChainLink::Leaf(named));
        } else if let Some(uuid) = record.chain_uuid() {
            let is_boundary = record.fields.is("subtype", "compact_boundary");
            let parent = match &record.parent {
                Some(Parent::Uuid(parent)) if !is_boundary => Some(parent.clone()),
                _ => None,
            };
            wanted.remove(uuid);
            wanted.extend(parent.clone());
            links.push(ChainLink::Record { uuid: uuid.into(), parent, timestamp: record.fields.get("timestamp") });
            if is_boundary && wanted.is_empty() {
                break;
            }
        }
    }
    Ok(links)
}
