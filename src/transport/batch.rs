//! JSON lines that are gathered into one write.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Serialize;

/// Characters that some line readers split at. A bare CR can only be white space inside JSON that passes through;
/// the others can only be inside strings.
static LINE_BREAKS: LazyLock<[(Finder, &str); 4]> = LazyLock::new(|| {
    [("\u{2028}", "\\u2028"), ("\u{2029}", "\\u2029"), ("\u{85}", "\\u0085"), ("\r", " ")]
        .map(|(line_break, replacement)| (Finder::new(line_break), replacement))
});

#[derive(Default)]
pub struct Batch(Vec<u8>);

impl Batch {
    pub fn push(&mut self, line: &impl Serialize) {
        let start = self.0.len();
        match serde_json::to_writer(&mut self.0, line) {
            Ok(()) => self.0.push(b'\n'),
            Err(error) => {
                tracing::error!("a frame could not be encoded: {error}");
                self.0.truncate(start);
            }
        }
    }

    /// Takes the lines, with nothing in them that a line reader would split at.
    pub fn take(&mut self) -> Vec<u8> {
        if self.0.is_empty() {
            return Vec::new();
        }
        // The next batch is likely to be like this one.
        let next = Vec::with_capacity(self.0.len().next_power_of_two().clamp(1 << 10, 64 << 10));
        let mut bytes = std::mem::replace(&mut self.0, next);
        for (line_break, replacement) in LINE_BREAKS.iter() {
            if line_break.find(&bytes).is_some() {
                bytes = replace(&bytes, line_break, replacement);
            }
        }
        bytes
    }
}

fn replace(bytes: &[u8], unwanted: &Finder, replacement: &str) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(bytes.len() + 16);
    let mut copied = 0;
    for at in unwanted.find_iter(bytes) {
        replaced.extend_from_slice(&bytes[copied..at]);
        replaced.extend_from_slice(replacement.as_bytes());
        copied = at + unwanted.needle().len();
    }
    replaced.extend_from_slice(&bytes[copied..]);
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unicode_line_breaks_are_escaped() {
        let mut batch = Batch::default();
        batch.push(&"a\u{2028}\u{2029}\u{85}…");
        assert_eq!(String::from_utf8(batch.take()).unwrap(), "\"a\\u2028\\u2029\\u0085…\"\n");
    }
}
