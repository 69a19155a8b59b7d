//! The targets for a session's record, and for the marks of its timeline beside it.
//!
//! Random bytes would never pass a checksum, so each line that ends in `}` gets the right one.

use std::fs;
use std::path::Path;

use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::claude::files::config::CONFIG_DIR_VAR;
use crate::process::environment::Environment;
use crate::store::record::memory::Rights;
use crate::store::record::{Depth, SessionRecord, portable};
use crate::store::{Fork, SessionId, Store};
use crate::timeline::page::PageRequest;
use crate::timeline::stored::Marks;

const ID: SessionId = SessionId(Uuid::from_u128(1));
const TURN: Uuid = Uuid::from_u128(2);
const TRANSCRIPT: &str = r#"{"parentUuid":null,"cwd":"/old","type":"user","uuid":"a","timestamp":"2026-01-01T00:00:00Z","message":{"content":"Hi"}}
{"parentUuid":"a","type":"assistant","uuid":"b","message":{"id":"m","content":[{"type":"tool_use","id":"t","name":"Agent","input":{}}]}}
{"parentUuid":"b","type":"user","uuid":"00000000-0000-0000-0000-000000000002","timestamp":"2026-01-01T00:00:09Z","message":{"content":"More"}}
"#;

fn with_checksums(input: &[u8]) -> Vec<u8> {
    let sealed = |line: &[u8]| match line.strip_suffix(b"}") {
        Some(start) => [start, format!(",\"crc\":\"{:08x}\"}}\n", crc32fast::hash(start)).as_bytes()].concat(),
        None => [line, b"\n"].concat(),
    };
    input.split(|byte| *byte == b'\n').flat_map(sealed).collect()
}

/// In memory.
pub fn read(input: &[u8]) {
    let file = with_checksums(input);
    let record = SessionRecord::read(ID, &file[..], Depth::Whole).unwrap();
    assert!(record.has(record.current()) && record.turns.iter().all(|turn| record.turn(turn.id).is_some()));
    record.memory.fill_in(&mut Default::default(), Path::new("/new"));

    let first = record.restrictions_entry().into_iter().chain(record.transcript_entries());
    let mut carried = Vec::new();
    portable::write(first, &file[..], &mut carried).unwrap();
    let arrived = SessionRecord::read(ID, &carried[..], Depth::Whole).unwrap();
    assert_eq!(arrived.memory.rights, Rights::default());
    assert_eq!((&arrived.parts, arrived.turns.len()), (&record.parts, record.turns.len()));
    assert_eq!(arrived.may_lack_restrictions, record.may_lack_restrictions);

    let mut marks = Marks::default();
    let lines = input.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    lines.for_each(|line| marks.add_older(line));
    marks.take_rest(0..u64::MAX, |_| None);
}

/// The same beside a transcript, in a store that then reads and forks the session.
pub fn store(input: &[u8]) {
    let (config, mut env) = (tempfile::tempdir().unwrap(), Environment::default());
    env.set(CONFIG_DIR_VAR, config.path());
    let (store, project) = (Store::new(&env), config.path().join("projects/-old"));
    let folder = store.record_folder(ID);
    [&project, &folder.path].into_iter().try_for_each(fs::create_dir_all).unwrap();
    fs::write(project.join(format!("{ID}.jsonl")), TRANSCRIPT).unwrap();
    fs::write(folder.file(), with_checksums(input)).unwrap();
    fs::write(folder.marks_file(), input).unwrap();

    let (session, never) = (store.session(ID, None, Depth::Whole), CancellationToken::new());
    _ = (session.last_mode(), session.left_off(), session.summary().unwrap(), session.unfinished().unwrap());
    session.timeline(&PageRequest::newest(3), 0, &|| None, &never).unwrap();
    store.list(&Default::default(), &never).unwrap();
    let (id, restrictions) = (SessionId(Uuid::from_u128(9)), &session.record.memory.restrictions);
    let fork = Fork { id, before_turn: Some(TURN), cwd: Path::new("/new"), restrictions, unsaved_in: None };
    if let Ok(Some(_)) = session.fork(&fork) {
        assert!(!store.session(id, None, Depth::Whole).record.may_lack_restrictions);
    }
}
