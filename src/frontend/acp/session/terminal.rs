//! What a client has been shown of a command's output. A terminal only appends, while an item's text can be replaced.

/// As much as an item holds.
const MAX_KEPT_BYTES: usize = 64 << 10;
/// A client with no terminal gets the whole preview again with each piece.
const MAX_PREVIEW_BYTES: usize = 4 << 10;
/// Enough of the shown output's end to find it in a later text.
const OVERLAP_BYTES: usize = 1 << 10;

#[derive(Default)]
pub struct LiveOutput {
    newest: String,
}

impl LiveOutput {
    pub fn add(&mut self, text: &str) {
        self.newest.push_str(text);
        self.newest.drain(..self.newest.len() - end_of(&self.newest, MAX_KEPT_BYTES).len());
    }

    pub fn preview(&self) -> &str {
        end_of(&self.newest, MAX_PREVIEW_BYTES)
    }

    /// What a terminal still lacks of an item's text, which may be trimmed or have lost its start.
    pub fn rest_of(&self, text: &str) -> String {
        let shown = self.newest.trim_start();
        let overlap = || text.rsplit_once(end_of(shown, OVERLAP_BYTES)).map(|(_, rest)| rest);
        match text.trim_start().strip_prefix(shown) {
            _ if shown.is_empty() => text.into(),
            Some(rest) => rest.into(),
            None if shown.trim_end().ends_with(text.trim()) || shown.starts_with(text.trim()) => String::new(),
            None => overlap().map_or_else(|| format!("\n[Some output is left out]\n{text}"), Into::into),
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
        output.add("\na\n");
        assert_eq!([output.rest_of("a"), output.rest_of("a\nb")], ["", "b"]);
        assert_eq!(output.rest_of("z"), "\n[Some output is left out]\nz");
        let lines: String = (0..1000).map(|number| format!("{number}\n")).collect();
        output.add(&lines);
        assert_eq!(output.rest_of(&format!("{}end", &lines[500..])), "end");
    }

    #[test]
    fn the_preview_is_the_end_and_splits_no_character() {
        let mut output = LiveOutput::default();
        output.add(&("é".repeat(MAX_KEPT_BYTES) + "!"));
        assert_eq!(output.preview(), "é".repeat(MAX_PREVIEW_BYTES / 2 - 1) + "!");
    }
}
