//! The target for an import's parsers, in memory. It is a module of the store, whose parsers are private.
//!
//! An input is read as a manifest, and as a transcript that moves to a new place and is then shown.

use std::path::{Component, Path};

use crate::fuzz::import::check_places;
use crate::store::bundle::import::expected_files;
use crate::store::bundle::manifest::Manifest;
use crate::store::transcript::branch::Thread;
use crate::store::transcript::messages;
use crate::store::transcript::record::Record;
use crate::store::transcript::relocation::Relocation;
use crate::store::transcript::rewrite::Rewriter;

pub fn read(input: &[u8]) {
    if let Ok(manifest) = serde_json::from_slice::<Manifest>(input)
        && manifest.check_size().is_ok()
    {
        _ = (manifest.own_checksum(), manifest.total_bytes());
        for name in expected_files(&manifest).unwrap_or_default().keys() {
            assert!(Path::new(name).components().all(|part| matches!(part, Component::Normal(_))), "{name}");
        }
    }
    let (mut rewriter, mut moved) = (Rewriter::default(), Vec::new());
    (rewriter.plan_name, rewriter.old_plan_name) = (Some("new-plan".into()), Some("plan".into()));
    rewriter.relocation = Some(Relocation { old_cwd: "/old".into(), new_cwd: "/new".into() });
    rewriter.replace_folder("/config/projects/-old", Path::new("/config/projects/-new"));
    rewriter.copy(input, &mut moved).unwrap();
    for line in moved.split_mut(|byte| *byte == b'\n') {
        if let Ok(record) = serde_json::from_slice(line) {
            check_places(&record, Path::new("/new"));
        }
        if let Some(record) = Record::parse(line) {
            _ = (messages::single(&record), messages::of_reply(&record, Thread::Main, &mut 0), record.merged_prompts());
        }
    }
}
