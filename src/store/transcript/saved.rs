//! Whether a prompt, or a record that the CLI printed, has reached its transcript.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use memchr::memmem::Finder;
use uuid::Uuid;

use super::lines::LineReader;
use super::record::{self, Record};

/// A record that was just written is near the end, so a long transcript is not read whole at each look.
const NEWEST_LINES: usize = 200;

/// Each problem says why the transcript lacks the record.
pub enum Saved {
    Yes,
    /// A slow disk may lag.
    NotYet(String),
    No(String),
}

/// `usual` is where the CLI would write the transcript if there is none.
pub fn look_for(transcript: Option<&Path>, usual: &Path, uuid: &str) -> Saved {
    if transcript.is_some_and(|path| has_record(path, uuid).unwrap_or(true)) {
        return Saved::Yes;
    }
    let folder = transcript.unwrap_or(usual).parent().unwrap_or(usual);
    match (try_writing_in(folder), transcript) {
        (Err(error), _) => Saved::No(format!("can't write in {}: {error}", folder.display())),
        (_, Some(path)) => Saved::NotYet(format!("the CLI could not write to {}", path.display())),
        (_, None) if usual.symlink_metadata().is_ok() && !usual.is_file() => {
            Saved::No(format!("{} is no regular file", usual.display()))
        }
        // With room to write and no transcript at all, the CLI keeps it elsewhere, as one in a container does.
        (_, None) => Saved::Yes,
    }
}

/// A line that was cut short doesn't count.
pub fn has_record(transcript: &Path, uuid: &str) -> io::Result<bool> {
    let member = format!(r#""uuid":"{uuid}""#);
    let (mut lines, finder) = (LineReader::open(transcript)?, Finder::new(&member));
    let mut end = lines.len();
    while let Some(span) = lines.before(end)? {
        let line = lines.read(&span)?;
        if line.ends_with(b"}") && finder.find(line).is_some() {
            return Ok(true);
        }
        end = span.start;
    }
    Ok(false)
}

pub fn has_new_prompt(transcript: &Path, turn: Uuid) -> io::Result<bool> {
    let id = turn.to_string();
    let (mut lines, finder) = (LineReader::open(transcript)?, Finder::new(&id));
    let mut end = lines.len();
    for _ in 0..NEWEST_LINES {
        let Some(span) = lines.before(end)? else { break };
        let line = lines.read(&span)?;
        if finder.find(line).is_some() && turns_in(line).contains(&turn) {
            return Ok(true);
        }
        end = span.start;
    }
    Ok(false)
}

/// Those of the turns whose prompts the transcript has, on any branch.
pub fn stored_prompts(transcript: &Path, turns: HashSet<Uuid>) -> io::Result<HashSet<Uuid>> {
    let (mut lines, mut stored, mut start) = (LineReader::open(transcript)?, HashSet::new(), 0);
    while let Some(span) = lines.at(start)? {
        start = span.end + 1;
        if record::may_be_message(lines.read_start(&span)?) {
            stored.extend(turns_in(lines.read(&span)?).into_iter().filter(|turn| turns.contains(turn)));
        }
    }
    Ok(stored)
}

/// The ids under which the host may have sent what this line holds.
fn turns_in(line: &mut [u8]) -> Vec<Uuid> {
    let Some(record) = Record::parse(line).filter(|record| record.chain_uuid().is_some()) else { return Vec::new() };
    let ids = record.merged_prompts().into_iter().chain(record.attachment.get("source_uuid")).chain(record.uuid);
    ids.filter_map(|id| id.parse().ok()).collect()
}

fn try_writing_in(folder: &Path) -> io::Result<()> {
    let nearest = folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(folder);
    tempfile::tempfile_in(nearest)?.write_all(&[0; 4096])
}
