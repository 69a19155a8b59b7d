//! What a client has been shown of a command's output while it runs.

/// More than the CLI's result holds of any output.
const MAX_KEPT_BYTES: usize = 64 << 10;
/// A client with no terminal gets the whole preview again with each piece.
const MAX_PREVIEW_BYTES: usize = 4 << 10;

#[derive(Default)]
pub struct LiveOutput {
    newest: String,
}

impl LiveOutput {
    /// Gives the text to append to a terminal.
    pub fn add(&mut self, text: &str, skipped_bytes: Option<u64>) -> String {
        let gap = skipped_bytes.map(|bytes| format!("\n[{bytes} bytes are left out]\n"));
        let piece = gap.unwrap_or_default() + text;
        self.newest.push_str(&piece);
        self.newest.drain(..self.newest.len() - end_of(&self.newest, MAX_KEPT_BYTES).len());
        piece
    }

    pub fn preview(&self) -> &str {
        end_of(&self.newest, MAX_PREVIEW_BYTES)
    }

    /// What a terminal still lacks of the command's result, which the CLI has trimmed.
    pub fn rest_of(&self, result: &str) -> String {
        let shown = self.newest.trim_start();
        match result.trim_start().strip_prefix(shown) {
            _ if shown.is_empty() => result.into(),
            Some(rest) => rest.into(),
            None if shown.starts_with(result.trim()) => String::new(),
            None => format!("\n[The result, as Claude got it]\n{result}"),
        }
    }
}

fn end_of(text: &str, max_bytes: usize) -> &str {
    (text.len().saturating_sub(max_bytes)..text.len()).find_map(|start| text.get(start..)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_each_line_once() {
        let mut output = LiveOutput::default();
        assert_eq!(output.rest_of(" a"), " a");
        output.add("\na\n", None);
        assert_eq!([output.rest_of("a"), output.rest_of("a\nb")], ["", "b"]);
        assert_eq!(output.add("z", Some(9)), "\n[9 bytes are left out]\nz");
        assert!(output.rest_of("a\nb\nz").ends_with("]\na\nb\nz"));
    }

    #[test]
    fn the_preview_is_the_end_and_splits_no_character() {
        let mut output = LiveOutput::default();
        output.add(&("é".repeat(MAX_KEPT_BYTES) + "!"), None);
        assert_eq!(output.preview(), "é".repeat(MAX_PREVIEW_BYTES / 2 - 1) + "!");
    }
}
