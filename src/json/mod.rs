//! JSON chores that both links and the transcripts share.

mod fields;

pub use fields::{Fields, Text};
use serde_json::value::RawValue;

pub use crate::wire::json::{Raw, prefix, raw};

/// The empty object, for a member that should have been one.
pub fn empty_object() -> &'static RawValue {
    serde_json::from_str("{}").unwrap_or(RawValue::NULL)
}

/// Turns each lone surrogate escape into `\ufffd`. JavaScript writes them, and strict parsers reject them.
pub fn repair_surrogates(text: &mut [u8]) {
    let mut from = 0;
    while let Some(found) = text.get(from..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        let at = from + found;
        from = match (escaped_unit(text, at), escaped_unit(text, at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at + 12,
            (Some(0xD800..=0xDFFF), _) => {
                text[at + 2..at + 6].copy_from_slice(b"fffd");
                at + 6
            }
            _ => at + 2,
        };
    }
}

fn escaped_unit(text: &[u8], at: usize) -> Option<u32> {
    let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))
}

/// At least the first `bytes` of a JSON string, without the cost of decoding all of a huge one.
pub fn string_start(quoted: &RawValue, bytes: usize) -> Option<String> {
    const PIECE_BYTES: usize = 32 << 10;
    const LONGEST_ESCAPE: usize = r"\ud83d\ude00".len();
    let (mut rest, mut start) = (quoted.get().strip_prefix('"')?.strip_suffix('"')?, String::new());
    while !rest.is_empty() && start.len() < bytes {
        // A piece that ends inside a character or an escape does not parse, so a shorter one is tried.
        let decode = |end| Some((end, serde_json::from_str::<String>(&format!("\"{}\"", rest.get(..end)?)).ok()?));
        let (end, piece) = (1..=rest.len().min(PIECE_BYTES)).rev().take(LONGEST_ESCAPE).find_map(decode)?;
        start += &piece;
        rest = &rest[end..];
    }
    Some(start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        for (written, meant) in [
            (r#""a\ud83d""#, "a\u{fffd}"),
            (r#""\uDE00\uD83D\uDE00""#, "\u{fffd}😀"),
            (r#""\ud83d\ud83d\ude00""#, "\u{fffd}😀"),
            (r#""\\ud83d \u00e9""#, "\\ud83d é"),
        ] {
            let mut bytes = written.as_bytes().to_vec();
            repair_surrogates(&mut bytes);
            assert_eq!(serde_json::from_slice::<String>(&bytes).unwrap(), meant);
        }
    }

    #[test]
    fn the_start_of_a_string_is_right_wherever_its_pieces_end() {
        for shift in 0..24 {
            let quoted = format!(r#""{}{}""#, "x".repeat(shift), r#"\ud83d\ude00é\\\"\n"#.repeat(5000));
            let whole: String = serde_json::from_str(&quoted).unwrap();
            let quoted = RawValue::from_string(quoted).unwrap();
            assert_eq!(string_start(&quoted, usize::MAX).unwrap(), whole);
            let start = string_start(&quoted, 10).unwrap();
            assert!(whole.starts_with(&start) && (10..whole.len()).contains(&start.len()));
        }
    }
}
