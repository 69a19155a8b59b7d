//! The permission mode that a stored conversation was last in.

use std::io;
use std::path::Path;

use super::lines::LineReader;
use crate::json::Fields;

/// A mode that was noted further from the end than this is not looked for.
const REACH_BYTES: u64 = 16 << 20;
const MEMBER: &str = "permissionMode";

/// The CLI notes the mode on each prompt. A plan that was approved since then has ended plan mode.
pub fn last(transcript: &Path) -> io::Result<Option<String>> {
    let mut lines = LineReader::open(transcript)?;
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
