//! Turns the CLI's views of a command's output into pieces that follow each other.
//!
//! The CLI gives the last 8 KiB as text, and the size of the whole in bytes. It has replaced each run of one to three
//! bad bytes with U+FFFD, and so a character that is only half written too.

use serde_json::value::RawValue;

use crate::json::{self, Fields};

const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;
/// How much of the text that was given is kept, to find its end again.
const KEPT_BYTES: usize = 256;

/// An answer to `get_task_output`.
pub struct Tail {
    text: String,
    total_bytes: u64,
    /// The text is only the end of the output.
    is_cut: bool,
}

impl Tail {
    pub fn read(answer: &RawValue) -> Self {
        let answer = Fields::of(answer);
        let (mut text, total_bytes) = (answer.string("output"), answer.get::<u64>("total_bytes").unwrap_or(0));
        let closing = closing_line_len(&text).unwrap_or(0);
        text.truncate(text.len() - closing);
        Self { text, total_bytes: total_bytes.saturating_sub(closing as u64), is_cut: answer.flag("truncated") }
    }
}

/// The CLI ends a background command's file with a line for the model, which says how the command ended.
fn closing_line_len(text: &str) -> Option<usize> {
    let (output, note) = text.strip_suffix("]\n")?.rsplit_once("\n[")?;
    let is_exit = note.strip_prefix("exited with code ").is_some_and(|code| !code.contains(char::is_whitespace));
    (is_exit || note == "killed").then(|| text.len() - output.len())
}

#[derive(Debug, PartialEq, Eq)]
pub struct OutputPiece {
    pub text: String,
    /// Left out before the text.
    pub skipped_bytes: u64,
}

/// How far one command's output has been given.
#[derive(Default)]
pub struct Cursor {
    seen_bytes: u64,
    /// The last character seen was U+FFFD, and is held back until it is known not to be half of another.
    holds_character: bool,
    /// The length and the end of the text that was given.
    given_len: usize,
    given_end: String,
}

impl Cursor {
    /// What is new in `tail`. `is_last` says that the command has ended.
    pub fn advance(&mut self, tail: &Tail, is_last: bool) -> Option<OutputPiece> {
        // The CLI deletes the output of a foreground command as that ends.
        if tail.total_bytes == 0 {
            return None;
        }
        let (start, skipped_bytes) = self.find_new_text(tail).unwrap_or_else(|| {
            // The command emptied the file, as `echo >/dev/stderr` does, so all that it now holds is new.
            *self = Self::default();
            (0, if tail.is_cut { tail.total_bytes.saturating_sub(least_bytes(&tail.text)) } else { 0 })
        });
        let new = &tail.text[start..];
        let text = new.strip_suffix(REPLACEMENT).filter(|_| !is_last).unwrap_or(new);
        let given = &tail.text[..start + text.len()];
        *self = Self {
            seen_bytes: tail.total_bytes,
            holds_character: text.len() < new.len(),
            given_len: given.len(),
            given_end: given[json::prefix(given, given.len().saturating_sub(KEPT_BYTES)).len()..].to_owned(),
        };
        (!text.is_empty() || skipped_bytes > 0).then(|| OutputPiece { text: text.to_owned(), skipped_bytes })
    }

    /// Where the new text starts, and how many bytes before it were missed. `None` if `tail` is of other output.
    fn find_new_text(&self, tail: &Tail) -> Option<(usize, u64)> {
        let fresh = tail.total_bytes.checked_sub(self.seen_bytes)?;
        if !tail.is_cut {
            return tail.text.get(..self.given_len)?.ends_with(&self.given_end).then_some((self.given_len, 0));
        }
        let (least, most) =
            if self.holds_character { (fresh.saturating_add(1), fresh.saturating_add(3)) } else { (fresh, fresh) };
        if most == 0 {
            return Some((tail.text.len(), 0));
        }
        // Counting back from the end, each U+FFFD leaves it open how many bytes were passed.
        let (mut narrow, mut wide, mut starts) = (0, 0, Vec::new());
        for (at, character) in tail.text.char_indices().rev() {
            (narrow, wide) = (narrow + least_width(character), wide + character.len_utf8() as u64);
            if narrow > most {
                break;
            }
            if at == 0 || wide >= least && self.was_given(&tail.text[..at]) {
                starts.push((at, least.saturating_sub(narrow)));
            }
        }
        // Of several starts that fit, the latest repeats nothing.
        match starts[..] {
            [(at, _)] if at > 0 => Some((at, 0)),
            _ => starts.first().copied(),
        }
    }

    /// Whether the given text ends like this, as far as both are known.
    fn was_given(&self, before: &str) -> bool {
        let before = before.trim_start_matches(REPLACEMENT);
        before.ends_with(&self.given_end) || self.given_end.ends_with(before)
    }
}

fn least_width(character: char) -> u64 {
    if character == REPLACEMENT { 1 } else { character.len_utf8() as u64 }
}

fn least_bytes(text: &str) -> u64 {
    text.chars().map(least_width).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    const WINDOW: usize = 600;

    /// What the CLI would answer for this file.
    fn tail(file: &[u8]) -> Tail {
        let cut = file.len().saturating_sub(WINDOW);
        let half_character = file[cut..].iter().take_while(|byte| cut > 0 && **byte & 0xC0 == 0x80).count();
        let text = String::from_utf8_lossy(&file[cut + half_character..]).into_owned();
        Tail { text, total_bytes: file.len() as u64, is_cut: cut > 0 }
    }

    /// The pieces when the file is looked at each time it has grown by `step`.
    fn pieces(file: &[u8], step: usize) -> Vec<OutputPiece> {
        let mut cursor = Cursor::default();
        let ends = (0..file.len()).step_by(step).flat_map(|end| [(end, false); 2]).chain([(file.len(), true)]);
        ends.filter_map(|(end, is_last)| cursor.advance(&tail(&file[..end]), is_last)).collect()
    }

    fn joined(pieces: &[OutputPiece]) -> (String, u64) {
        (pieces.iter().map(|piece| piece.text.as_str()).collect(), pieces.iter().map(|piece| piece.skipped_bytes).sum())
    }

    #[test]
    fn pieces_add_up_wherever_the_polls_fall() {
        let numbered = |line: &[u8]| (0..200).flat_map(|at| [at.to_string().as_bytes(), line].concat()).collect();
        let files: [Vec<u8>; 4] = [
            "aaaa€😀é\n".repeat(150).into(),
            numbered("€€€".as_bytes()),
            numbered(b" caf\xe9 \xe2\x82 x\n"),
            numbered(" a real \u{fffd}\n".as_bytes()),
        ];
        for (file, step) in files.iter().flat_map(|file| [1, 2, 3, 5, 7, 64, 301].map(|step| (file, step))) {
            assert_eq!(joined(&pieces(file, step)), (String::from_utf8_lossy(file).into_owned(), 0), "step {step}");
        }
    }

    #[test]
    fn a_flood_says_how_much_it_left_out() {
        let file: String = (0..2000).map(|line| format!("{line}\n")).collect();
        let mut at = 0;
        for piece in pieces(file.as_bytes(), 1500) {
            at += piece.skipped_bytes as usize;
            assert_eq!(piece.text, file[at..at + piece.text.len()]);
            at += piece.text.len();
        }
        assert_eq!(at, file.len());
    }

    #[test]
    fn repeated_bad_bytes_are_never_doubled() {
        let (text, skipped) = joined(&pieces(&b"\xe9\n".repeat(1000), 50));
        assert_eq!(least_bytes(&text) + skipped, 2000);
    }

    #[test]
    fn output_that_was_emptied_starts_again_and_deleted_output_is_nothing() {
        let mut cursor = Cursor::default();
        let texts = ["first line\n", "next\n", "a third line\n", ""]
            .map(|file| cursor.advance(&tail(file.as_bytes()), false).map(|piece| piece.text).unwrap_or_default());
        assert_eq!(texts, ["first line\n", "next\n", "a third line\n", ""]);
    }
}
