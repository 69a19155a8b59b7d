//! Rules a transcript out of a search by its bytes, which is far quicker than parsing it.

use memchr::memmem::Finder;
use tokio_util::sync::CancellationToken;

use super::failure::Failure;
use super::lines::Lines;

const CHUNK_BYTES: u64 = 64 << 10;
const ESCAPE_BYTES: usize = r"\u0000".len();
/// The only other letters that fold to ASCII ones.
const LOOKALIKES: [(char, &str); 2] = [('k', "\u{212a}"), ('i', "\u{130}")];

/// Looks for one word of the query. History joins texts only with white space, so a match has it in one JSON string.
pub struct Sieve {
    word: String,
    /// The word, and the letters that may stand for one of its own.
    signs: Vec<Finder<'static>>,
    escape: Finder<'static>,
    fold: fn(char) -> char,
}

impl Sieve {
    /// `None` if the query has no word whose case can be told from its bytes.
    pub fn new(folded_query: &str, fold: fn(char) -> char) -> Option<Self> {
        let is_caseless = |letter: char| letter.is_alphabetic() && !letter.is_lowercase() && !letter.is_uppercase();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || is_caseless(letter) && letter.len_utf16() == 1;
        let word = folded_query.split(|letter| !is_plain(letter)).max_by_key(|word| word.len())?;
        let lookalikes = LOOKALIKES.iter().filter(|(letter, _)| word.contains(*letter)).map(|(_, sign)| *sign);
        let signs = lookalikes.chain([word]).map(|sign| Finder::new(sign).into_owned()).collect();
        (!word.is_empty()).then(|| Self { word: word.into(), signs, escape: Finder::new(r"\u"), fold })
    }

    /// False only if nothing in the file can match. It reads from the end, as the search will.
    pub fn may_match(&self, lines: &mut Lines, cancel: &CancellationToken) -> Result<bool, Failure> {
        let overlap = self.word.len().max(ESCAPE_BYTES) as u64;
        let (mut end, mut lowered) = (lines.len(), Vec::new());
        while end > 0 {
            Failure::if_cancelled(cancel)?;
            let start = end.saturating_sub(CHUNK_BYTES.max(overlap));
            lowered.clear();
            lowered.extend(lines.read(&(start..lines.len().min(end + overlap)))?.iter().map(u8::to_ascii_lowercase));
            if self.signs.iter().any(|sign| sign.find(&lowered).is_some()) || self.escapes_a_letter(&lowered) {
                return Ok(true);
            }
            end = start;
        }
        Ok(false)
    }

    fn escapes_a_letter(&self, bytes: &[u8]) -> bool {
        let letter_at = |at: usize| {
            let digits = std::str::from_utf8(bytes.get(at + 2..at + ESCAPE_BYTES)?).ok()?;
            char::from_u32(u32::from_str_radix(digits, 16).ok()?)
        };
        self.escape.find_iter(bytes).filter_map(letter_at).any(|letter| self.word.contains((self.fold)(letter)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transcripts::search::fold;

    fn may_match(query: &str, stored: &str) -> bool {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, stored).unwrap();
        let mut lines = Lines::open(file.path()).unwrap();
        Sieve::new(query, fold).is_none_or(|sieve| matches!(sieve.may_match(&mut lines, &<_>::default()), Ok(true)))
    }

    #[test]
    fn every_spelling_of_a_match_passes_wherever_the_chunks_end() {
        for (query, stored) in [
            ("a \"kiwi\"", r#"A \"KiWi\""#),
            ("kiwi", "\u{212a}iwi"),
            ("kiwi", r"\u004Biwi"),
            ("ärger", "ÄRGER"),
            ("日本", r"\u65e5\u672c"),
            ("σ", "Σ"),
        ] {
            for behind in CHUNK_BYTES as usize - 12..=CHUNK_BYTES as usize {
                assert!(may_match(query, &format!("{stored}{}", ".".repeat(behind))), "{stored} {behind}");
            }
        }
    }

    #[test]
    fn a_file_without_the_word_is_ruled_out() {
        assert_eq!(["a kiwi", "日本"].map(|query| may_match(query, r"a kiw i \u001b\u2028 日 本")), [false; 2]);
    }

    #[test]
    fn no_other_letter_folds_to_a_plain_one() {
        let changed = ('\u{80}'..=char::MAX).filter(|letter| fold(*letter) != *letter);
        let to_plain = changed.filter(|letter| Sieve::new(&fold(*letter).to_string(), fold).is_some());
        assert_eq!(String::from_iter(to_plain), "\u{130}\u{212a}");
    }
}
