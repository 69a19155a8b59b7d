//! The mark that puts a session away, in the official SDK's format: `archived.json` in the session's folder.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::json;

use crate::disk::{self, if_present};
use crate::json::Fields;
use crate::store::paths::session_folder;
use crate::store::transcript::lines::LineReader;
use crate::store::transcript::messages;
use crate::store::transcript::record::{self, Record};
use crate::wire::stored::{HistoryBody, PromptOrigin};

const MAX_MARK_BYTES: u64 = 4096;

pub fn write(transcript: &Path, archived: bool) -> io::Result<()> {
    let mark = json!({ "archived": archived, "at": format!("{:.3}", Timestamp::now()), "by": "sdk" });
    disk::replace_file(&file(transcript), &mark.to_string())
}

/// `None` if the session was never archived. A prompt that came after the mark undoes it.
pub fn read(transcript: &Path, lines: &mut LineReader) -> io::Result<Option<bool>> {
    let path = file(transcript);
    if !path.is_file() {
        return Ok(None);
    }
    let (Some(file), mut bytes) = (if_present(File::open(path))?, Vec::new()) else { return Ok(None) };
    file.take(MAX_MARK_BYTES).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let mark = Fields::parse_start(&text);
    match (mark.get("archived"), mark.text("at").and_then(|at| at.parse().ok())) {
        (Some(true), Some(at)) => Ok(Some(!has_prompt_after(lines, at)?)),
        (Some(false), Some(_)) => Ok(Some(false)),
        _ => Ok(None),
    }
}

fn file(transcript: &Path) -> PathBuf {
    session_folder(transcript).join("archived.json")
}

/// As for the SDK, a slash command, a peer's message and a task's report don't count.
fn has_prompt_after(lines: &mut LineReader, time: Timestamp) -> io::Result<bool> {
    let mut end = lines.len();
    while let Some(span) = lines.before(end)? {
        end = span.start;
        if !record::may_be_message(lines.read_start(&span)?) {
            continue;
        }
        let Some(record) = Record::parse(lines.read(&span)?).filter(|record| !record.is_sidechain()) else { continue };
        if record.timestamp().is_some_and(|written| written <= time) {
            break;
        }
        if let Some(HistoryBody::User { text, origin: PromptOrigin::Host, .. }) =
            messages::single(&record).map(|it| it.body)
            && (record.fields.has("promptSource") || !text.starts_with('/'))
            && record.timestamp().is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}
