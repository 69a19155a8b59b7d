//! What a stored conversation has cost. The CLI writes its total as it exits, and goes on from there at a resume.

use std::io;
use std::path::Path;

use memchr::memmem;

use super::branch::TranscriptView;
use super::lines::LineReader;
use crate::disk;
use crate::json::{self, Fields};

#[derive(Clone, Copy, Default)]
pub struct SavedCost {
    pub usd: f64,
    /// It includes a model for which the CLI had no price.
    pub is_guessed: bool,
}

/// The newest total in this transcript.
pub fn saved_total(path: &Path) -> io::Result<Option<SavedCost>> {
    Ok(newest(path)?.map(|(cost, _)| cost))
}

/// Lets the CLI of `target` go on from the total in `source`, unless its own is as high.
pub fn carry_over(source: &Path, target: &TranscriptView) -> io::Result<()> {
    let own = saved_total(&target.path)?.unwrap_or_default();
    let Some((_, line)) = newest(source)?.filter(|(cost, _)| cost.usd > own.usd) else { return Ok(()) };
    let (mut record, id) = (Fields::parse(&line)?, json::raw(&target.id));
    record.set("sessionId", &id);
    disk::append_line(&target.path, json::raw(&record).get())
}

/// Also gives its line.
fn newest(path: &Path) -> io::Result<Option<(SavedCost, String)>> {
    let mut lines = LineReader::open(path)?;
    let mut end = lines.len();
    while let Some(span) = lines.before(end)? {
        end = span.start;
        if memmem::find(lines.read_start(&span)?, b"\"cost-state\"").is_none() {
            continue;
        }
        let line = String::from_utf8_lossy(lines.read(&span)?);
        let record = Fields::parse(&line).unwrap_or_default();
        if let Some(usd) = record.get::<f64>("totalCostUSD").filter(|_| record.is("type", "cost-state")) {
            // The cap keeps any sum finite, and so a JSON number.
            let cost = SavedCost { usd: usd.clamp(0.0, 1e9), is_guessed: record.flag("hasUnknownModelCost") };
            return Ok(Some((cost, line.to_string())));
        }
    }
    Ok(None)
}
