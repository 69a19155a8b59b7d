//! Reads a file's lines in either direction, holding one chunk or one line at a time.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

const CHUNK_BYTES: u64 = 64 << 10;
/// A list needs only a few lines at each end of a file.
const FIRST_CHUNK_BYTES: u64 = 4 << 10;
/// Enough of a line to tell what kind of record it is.
const LINE_START_BYTES: u64 = 256;
/// A longer line reads as empty, like any other damage.
const MAX_LINE_BYTES: u64 = 256 << 20;

/// Where a line lies in its file, without its newline.
pub type Span = Range<u64>;

/// A file as long as it was when opened. What the CLI appends later is not seen. It cuts a reply that it takes back off
/// the end, and what is gone reads as empty lines.
pub struct LineReader {
    file: File,
    len: u64,
    buffer: Vec<u8>,
    /// The part of the file that `buffer` starts with.
    held: Span,
}

impl LineReader {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        Ok(Self { len: file.metadata()?.len(), file, buffer: Vec::new(), held: 0..0 })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// The last line of the file's first `end` bytes.
    pub fn before(&mut self, end: u64) -> io::Result<Option<Span>> {
        self.between(0, end)
    }

    /// As `before`, but gives up on a line that reaches back to `floor`, rather than read on to find its start.
    pub fn between(&mut self, floor: u64, end: u64) -> io::Result<Option<Span>> {
        let Some(last) = end.checked_sub(1) else { return Ok(None) };
        let end = if self.chunk_before(end)?.ends_with(b"\n") { last } else { end };
        let mut start = end;
        while start > 0 {
            if start <= floor {
                return Ok(None);
            }
            let chunk = self.chunk_before(start)?;
            let newline = memchr::memrchr(b'\n', chunk);
            start -= (chunk.len() - newline.map_or(0, |at| at + 1)) as u64;
            if newline.is_some() {
                break;
            }
        }
        Ok(Some(start..end))
    }

    /// The line that begins at `start`.
    pub fn at(&mut self, start: u64) -> io::Result<Option<Span>> {
        let mut end = start;
        while end < self.len {
            if !self.held.contains(&end) {
                self.load(end..self.len.min(end + if end == 0 { FIRST_CHUNK_BYTES } else { CHUNK_BYTES }))?;
            }
            let chunk = self.slice(end..self.held.end);
            let newline = memchr::memchr(b'\n', chunk);
            end += newline.unwrap_or(chunk.len()) as u64;
            if newline.is_some() {
                break;
            }
        }
        Ok((start < self.len).then_some(start..end))
    }

    pub fn read(&mut self, span: &Span) -> io::Result<&mut [u8]> {
        if span.is_empty() || span.end - span.start > MAX_LINE_BYTES {
            return Ok(&mut []);
        }
        if span.start < self.held.start || span.end > self.held.end {
            self.load(span.clone())?;
        }
        Ok(self.slice(span.clone()))
    }

    pub fn read_start(&mut self, span: &Span) -> io::Result<&[u8]> {
        Ok(self.read(&(span.start..span.end.min(span.start + LINE_START_BYTES)))?)
    }

    /// At least one byte that ends at `end`.
    fn chunk_before(&mut self, end: u64) -> io::Result<&[u8]> {
        if !self.held.contains(&(end - 1)) {
            self.load(end.saturating_sub(if end == self.len { FIRST_CHUNK_BYTES } else { CHUNK_BYTES })..end)?;
        }
        Ok(self.slice(self.held.start..end))
    }

    fn slice(&mut self, span: Span) -> &mut [u8] {
        &mut self.buffer[(span.start - self.held.start) as usize..(span.end - self.held.start) as usize]
    }

    fn load(&mut self, span: Span) -> io::Result<()> {
        let wanted = (span.end - span.start) as usize;
        self.held = 0..0;
        if self.buffer.len() < wanted || self.buffer.len() as u64 > 16 * CHUNK_BYTES {
            // Freed first, so that two huge lines are never held at once.
            self.buffer = Vec::new();
            self.buffer = vec![0; wanted];
        }
        self.file.seek(SeekFrom::Start(span.start))?;
        let mut unread = &mut self.buffer[..wanted];
        while !unread.is_empty()
            && let count @ 1.. = self.file.read(unread)?
        {
            unread = &mut unread[count..];
        }
        unread.fill(b'\n');
        self.held = span;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_line_that_is_cut_off_meanwhile_costs_no_other() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "kept\ntaken back\n").unwrap();
        let mut lines = LineReader::open(file.path()).unwrap();
        file.as_file().set_len(5).unwrap();
        let (mut text, mut end) = (Vec::new(), lines.len());
        while let Some(span) = lines.before(end).unwrap() {
            text.extend_from_slice(lines.read(&span).unwrap());
            end = span.start;
        }
        assert_eq!(text, b"kept");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn both_directions_find_every_line(
            lengths in prop::collection::vec(prop_oneof![0..3usize, 4_094..4_098usize, 65_533..65_539usize], 0..6),
            ending in "\n?",
        ) {
            let text = lengths.iter().map(|&length| "x".repeat(length)).collect::<Vec<_>>().join("\n") + &ending;
            let file = tempfile::NamedTempFile::new()?;
            std::fs::write(&file, &text)?;
            let mut lines = LineReader::open(file.path())?;
            let (mut forward, mut backward, mut at) = (Vec::new(), Vec::new(), 0);
            while let Some(span) = lines.at(at)? {
                forward.push(lines.read(&span)?.to_vec());
                at = span.end + 1;
            }
            at = lines.len();
            while let Some(span) = lines.before(at)? {
                backward.insert(0, lines.read(&span)?.to_vec());
                at = span.start;
            }
            let written: Vec<_> = text.lines().map(str::as_bytes).collect();
            prop_assert!(forward == written && backward == written);
        }
    }
}
