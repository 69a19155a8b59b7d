//! All that passed between a test and its sidecar.

use std::fmt;

use serde_json::Value;

/// A debug build takes seconds to parse the host lines that test the limits.
const MAX_PARSED_BYTES: usize = 16 << 20;
const SHOWN_LINES: usize = 150;
const SHOWN_CHARS: usize = 600;

#[derive(Default)]
pub struct Dialogue {
    /// The host's frames, as far as they were JSON.
    pub sent: Vec<Value>,
    /// The host wrote something else too, which the sidecar may have answered.
    pub sent_unreadable: bool,
    pub received: Vec<Value>,
    /// `received`, as it was written.
    pub received_lines: Vec<String>,
    shown: Vec<String>,
}

impl Dialogue {
    pub fn record_sent(&mut self, bytes: &[u8]) {
        for line in String::from_utf8_lossy(bytes).lines() {
            self.show('>', line);
            match (line.len() <= MAX_PARSED_BYTES).then(|| serde_json::from_str(line)) {
                Some(Ok(frame)) => self.sent.push(frame),
                _ => self.sent_unreadable = true,
            }
        }
    }

    pub fn record_received(&mut self, line: Vec<u8>) -> Result<(), &'static str> {
        self.show('<', &String::from_utf8_lossy(&line));
        let line = String::from_utf8(line).map_err(|_| "stdout is not UTF-8")?;
        if !line.ends_with('\n') || line.contains(['\r', '\u{2028}', '\u{2029}', '\u{85}']) {
            return Err("a frame has no line end, or holds another");
        }
        self.received.push(serde_json::from_str(&line).ok().filter(Value::is_object).ok_or("a line is no frame")?);
        self.received_lines.push(line);
        Ok(())
    }

    fn show(&mut self, direction: char, line: &str) {
        self.shown.push([direction, ' '].into_iter().chain(line.trim_end().chars().take(SHOWN_CHARS)).collect());
    }
}

impl fmt::Display for Dialogue {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let hidden = self.shown.len().saturating_sub(SHOWN_LINES);
        if hidden > 0 {
            writeln!(out, "({hidden} earlier lines)")?;
        }
        self.shown[hidden..].iter().try_for_each(|line| writeln!(out, "{line}"))
    }
}
