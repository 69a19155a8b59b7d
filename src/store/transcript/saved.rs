//! Whether a record that the CLI printed has reached its transcript.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use memchr::memmem::Finder;
use uuid::Uuid;

use super::lines::LineReader;
use crate::store::Store;

/// The CLI usually writes a turn before it reports its end, but a slow disk may lag.
const PAUSES_MS: [u64; 6] = [10, 40, 150, 400, 1400, 3000];
/// A record that was just written is near the end, so a long transcript is not read whole at each look.
const NEWEST_LINES: usize = 200;

impl Store {
    /// Why the transcript lacks the record, if it does. That can take 5 s to find out.
    pub fn why_not_saved(&self, id: Uuid, cwd: &Path, record: &str) -> Option<String> {
        let (folder, mut pauses) = (self.projects.folder_of(cwd), PAUSES_MS.into_iter());
        loop {
            // Not being able to look, as with no descriptor left, is no sign of a loss.
            let transcript = self.projects.locate(id, Some(cwd)).ok()?;
            if let Some(path) = &transcript
                && has_record(path, record, usize::MAX).ok()?
            {
                return None;
            }
            let folder = transcript.as_deref().and_then(Path::parent).unwrap_or(&folder);
            if let Err(error) = try_writing_in(folder) {
                return Some(format!("can't write in {}: {error}", folder.display()));
            }
            let usual = folder.join(crate::store::paths::file_name(id));
            if transcript.is_none() && usual.symlink_metadata().is_ok() && !usual.is_file() {
                return Some(format!("{} is no regular file", usual.display()));
            }
            // With room to write and no transcript at all, the CLI keeps it elsewhere, as one in a container does.
            let transcript = transcript?;
            match pauses.next() {
                Some(pause) => std::thread::sleep(Duration::from_millis(pause)),
                None => return Some(format!("the CLI could not write to {}", transcript.display())),
            }
        }
    }

    /// Only for a record that was printed a moment ago.
    pub fn has_new_record(&self, id: Uuid, cwd: Option<&Path>, record: Uuid) -> io::Result<bool> {
        let transcript = self.projects.locate(id, cwd)?;
        transcript.map_or(Ok(false), |path| has_record(&path, &record.to_string(), NEWEST_LINES))
    }
}

/// Looks at the last `max_lines`. A line that was cut short doesn't count.
pub fn has_record(transcript: &Path, uuid: &str, max_lines: usize) -> io::Result<bool> {
    let member = format!(r#""uuid":"{uuid}""#);
    let (mut lines, finder) = (LineReader::open(transcript)?, Finder::new(&member));
    let mut end = lines.len();
    for _ in 0..max_lines {
        let Some(span) = lines.before(end)? else { break };
        let line = lines.read(&span)?;
        if line.ends_with(b"}") && finder.find(line).is_some() {
            return Ok(true);
        }
        end = span.start;
    }
    Ok(false)
}

fn try_writing_in(folder: &Path) -> io::Result<()> {
    let nearest = folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(folder);
    tempfile::tempfile_in(nearest)?.write_all(&[0; 4096])
}
