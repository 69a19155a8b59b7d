//! The file beside the record that has the marks of a session's items. It is read from its end, only as far as a page
//! needs. A damaged line costs its marks, and the transcript then stands in for them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::sync::LazyLock;

use crate::disk::{self, if_present};
use crate::store::transcript::lines::LineReader;
use crate::timeline::mark::MarkLine;
use crate::wire::timeline::Item;

pub const MARKS_FILE: &str = "timeline.jsonl";
/// A turn's first mark may be this many microseconds older than its first record.
const MARK_LEAD: u64 = 60_000_000;

/// Tells this process from an earlier one with the same pid, as in a container that was started again.
static THIS_PROCESS: LazyLock<u32> = LazyLock::new(|| uuid::Uuid::new_v4().as_u128() as u32);

pub fn append(path: &Path, line: &mut MarkLine) -> io::Result<()> {
    let at = u64::try_from(jiff::Timestamp::now().as_microsecond()).unwrap_or(0);
    (line.at, line.pid, line.process) = (at, std::process::id(), *THIS_PROCESS);
    // This is written at each step of a call. The newline comes first, so that a torn line is ended with no look at the file.
    disk::private_file().append(true).open(path)?.write_all(format!("\n{}", serde_json::to_string(&line)?).as_bytes())
}

/// Copies the marks of the items that it `keeps`, for a fork.
pub fn copy(source: &Path, target: &Path, keeps: Option<impl Fn(&Item) -> bool>) -> io::Result<()> {
    let Some(mut source) = if_present(File::open(source))? else { return Ok(()) };
    let mut copy = BufWriter::new(disk::create_file(target)?);
    match keeps {
        None => _ = io::copy(&mut source, &mut copy)?,
        Some(keeps) => {
            for line in BufReader::new(source).split(b'\n') {
                let Ok(mut line) = serde_json::from_slice::<MarkLine>(&line?) else { continue };
                line.marks.retain(|mark| keeps(&mark.item));
                writeln!(copy, "{}", serde_json::to_string(&line)?)?;
            }
        }
    }
    copy.flush()?;
    // A line of another life, since what still runs in the source has ended for the fork.
    append(target, &mut MarkLine::default())
}

pub fn is_own(line: &MarkLine) -> bool {
    (line.pid, line.process) == (std::process::id(), *THIS_PROCESS)
}

pub struct MarkReader {
    lines: Option<LineReader>,
    end: u64,
    /// The time and the life of the oldest line that has been read.
    oldest_read: Option<(u64, u64)>,
    needed_to: u64,
}

impl MarkReader {
    pub fn open(path: &Path) -> io::Result<Self> {
        let lines = if_present(LineReader::open(path))?;
        Ok(Self { end: lines.as_ref().map_or(0, LineReader::len), lines, oldest_read: None, needed_to: u64::MAX })
    }

    pub fn next_older(&mut self) -> io::Result<Option<MarkLine>> {
        let Some(lines) = &mut self.lines else { return Ok(None) };
        while let Some(span) = lines.before(self.end)? {
            self.end = span.start;
            let Ok(line) = serde_json::from_slice::<MarkLine>(lines.read(&span)?) else { continue };
            // A prompt that still waited at the end of a life is shown there, however old its mark is. Any other was
            // marked again when it began.
            if self.oldest_read.replace((line.at, line.life)).is_none_or(|(_, life)| life != line.life) {
                self.needed_to = self.needed_to.min(line.queued_since.unwrap_or(u64::MAX));
            }
            return Ok(Some(line));
        }
        Ok(None)
    }

    /// The same, until every mark of the items from this time on has been given.
    pub fn next_back_to(&mut self, time: u64) -> io::Result<Option<MarkLine>> {
        self.needed_to = self.needed_to.min(time);
        let is_done = self.oldest_read.is_some_and(|(at, _)| at < self.needed_to.saturating_sub(MARK_LEAD));
        if is_done { Ok(None) } else { self.next_older() }
    }

    /// When a sidecar first showed an item of the session.
    pub fn began_at(&mut self) -> io::Result<Option<u64>> {
        let (Some(lines), mut start) = (&mut self.lines, 0) else { return Ok(None) };
        while let Some(span) = lines.at(start)? {
            start = span.end + 1;
            if let Ok(line) = serde_json::from_slice::<MarkLine>(lines.read(&span)?) {
                return Ok(Some(line.at));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000;

    /// A line comes every 10 s for 1,000 s, and each has a prompt that waits.
    fn lines_needed_for_the_newest(waits_in_the_end_since: u64) -> usize {
        let line = |at: u64| {
            let queued_since = Some(if at == 1000 { waits_in_the_end_since } else { at - 1 } * SECOND);
            serde_json::to_string(&MarkLine { at: at * SECOND, life: 1, queued_since, ..Default::default() }).unwrap()
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, Vec::from_iter((10..=1000).step_by(10).map(line)).join("\n")).unwrap();
        let mut reader = MarkReader::open(file.path()).unwrap();
        std::iter::from_fn(|| reader.next_back_to(1000 * SECOND).unwrap()).count()
    }

    #[test]
    fn only_a_prompt_that_never_began_leads_further_back_than_the_page() {
        assert_eq!([1000, 500].map(lines_needed_for_the_newest), [8, 58]);
    }
}
