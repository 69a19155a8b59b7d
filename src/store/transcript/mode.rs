//! The permission mode that a stored conversation was last in.

use std::io;

use uuid::Uuid;

use super::lines::LineReader;
use crate::json::Fields;
use crate::store::Store;

/// A mode that was noted further from the end than this is not looked for.
const REACH_BYTES: u64 = 16 << 20;
const MEMBER: &str = "permissionMode";

impl Store {
    pub fn last_mode(&self, id: Uuid) -> Option<String> {
        LineReader::open(&self.locate(id, None).ok()??).and_then(|mut lines| search(&mut lines)).ok()?
    }
}

/// The CLI notes the mode on each prompt. A plan that was approved since then has ended plan mode.
fn search(lines: &mut LineReader) -> io::Result<Option<String>> {
    let (mut end, mut has_left_plan) = (lines.len(), false);
    while let Some(span) = lines.between(lines.len().saturating_sub(REACH_BYTES), end)? {
        end = span.start;
        let line = String::from_utf8_lossy(lines.read(&span)?);
        let record = Fields::parse_start(&line);
        has_left_plan |= record.object("attachment").is("type", "plan_mode_exit");
        if let Some(mode) = record.get::<String>(MEMBER).filter(|_| !record.flag("isSidechain")) {
            return Ok(Some(mode).filter(|mode| mode != "plan" || !has_left_plan));
        }
    }
    Ok(None)
}
