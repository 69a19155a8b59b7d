//! Splits a byte stream into lines. One that is too long is an item like any other, and is never buffered whole.

use std::io;

use bytes::{Buf, BytesMut};
use tokio_util::codec::Decoder;

pub const READ_BYTES: usize = 64 << 10;
const LONG_LINE_BYTES: usize = 2 * READ_BYTES;
/// glibc always returns a block over 32 MiB to the system, and may keep a smaller one. Unused pages cost nothing.
const LONG_LINE_ROOM: usize = 33 << 20;
const KEPT_START_BYTES: usize = 64 << 10;

#[derive(Debug, PartialEq, Eq)]
pub enum Line {
    /// Without its newline.
    Whole(BytesMut),
    TooLong {
        start: BytesMut,
    },
}

pub struct LineDecoder {
    max_bytes: usize,
    /// How much of the buffer is known to hold no newline.
    searched: usize,
    /// Inside a line that was already reported as too long.
    skipping: bool,
}

impl LineDecoder {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, searched: 0, skipping: false }
    }

    fn next_line(&mut self, buffer: &mut BytesMut) -> Option<Line> {
        if self.skipping {
            let end = memchr::memchr(b'\n', buffer);
            buffer.advance(end.map_or(buffer.len(), |end| end + 1));
            self.skipping = end.is_none();
        }
        let end = memchr::memchr(b'\n', &buffer[self.searched..]).map(|found| self.searched + found);
        let length = end.unwrap_or(buffer.len());
        // The CR of a CRLF is not part of the line.
        if length - usize::from(buffer[..length].ends_with(b"\r")) > self.max_bytes {
            let start = BytesMut::from(&buffer[..KEPT_START_BYTES.min(self.max_bytes)]);
            *buffer = BytesMut::from(&buffer[length..]);
            (self.searched, self.skipping) = (0, true);
            return Some(Line::TooLong { start });
        }
        self.searched = if end.is_some() { 0 } else { length };
        if end.is_none() && length > LONG_LINE_BYTES && buffer.capacity() < LONG_LINE_ROOM {
            let mut roomy = BytesMut::with_capacity(LONG_LINE_ROOM);
            roomy.extend_from_slice(buffer);
            *buffer = roomy;
        }
        let mut line = buffer.split_to(end? + 1);
        line.truncate(length);
        if length > LONG_LINE_BYTES {
            // The rest would keep the long line's memory alive.
            *buffer = BytesMut::from(&buffer[..]);
        }
        Some(Line::Whole(line))
    }
}

impl Decoder for LineDecoder {
    type Item = Line;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        Ok(self.next_line(buffer))
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Line>> {
        Ok(self.next_line(buffer).or_else(|| {
            self.searched = 0;
            (!buffer.is_empty()).then(|| Line::Whole(buffer.split()))
        }))
    }
}
