//! What the CLI stored of the files that a prompt names with `@`.

use std::io;
use std::path::{Path, PathBuf};

use super::lines::LineReader;
use super::record::{Record, RecordKind};

/// The prompt was written a moment ago, so it is not looked for further from the end than this.
const REACH_BYTES: u64 = 8 << 20;

/// How much of a file the model got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AttachedPart {
    Whole,
    Start,
    Nothing,
}

/// The files behind this prompt, as far as they are written yet.
pub fn behind(transcript: &Path, prompt: &str) -> io::Result<Vec<(PathBuf, AttachedPart)>> {
    let mut lines = LineReader::open(transcript)?;
    let (mut end, mut files) = (lines.len(), Vec::new());
    while let Some(span) = lines.between(lines.len().saturating_sub(REACH_BYTES), end)? {
        end = span.start;
        let Some(record) = Record::parse(lines.read(&span)?) else { continue };
        let attachment = &record.attachment;
        if record.uuid.as_deref() == Some(prompt) {
            return Ok(files);
        } else if record.kind == RecordKind::Assistant {
            // What follows a reply is another prompt's.
            files.clear();
        } else if attachment.is("unread", "too_large") {
            let paths: Vec<PathBuf> = attachment.get("mentions").unwrap_or_default();
            files.extend(paths.into_iter().map(|path| (path, AttachedPart::Nothing)));
        } else if let Some(path) = attachment.get("filename") {
            files.push((path, if attachment.flag("truncated") { AttachedPart::Start } else { AttachedPart::Whole }));
        }
    }
    Ok(Vec::new())
}
