//! Rules a line out of a search by its bytes, which is far quicker than parsing it.

use memchr::memmem::Finder;

const ESCAPE_BYTES: usize = r"\u0000".len();
/// The only other letters that fold to ASCII ones.
const LOOKALIKES: [(char, &str); 2] = [('k', "\u{212a}"), ('i', "\u{130}")];

/// Looks for one word of the query. History joins texts only with white space, so a match has it in one JSON string.
pub struct Prefilter {
    word: String,
    /// The word, and the letters that may stand for one of its own.
    finders: Vec<Finder<'static>>,
    escape: Finder<'static>,
}

impl Prefilter {
    /// `None` if the query has no word whose case can be told from its bytes.
    pub fn new(folded_query: &str) -> Option<Self> {
        let is_caseless = |letter: char| letter.is_alphabetic() && !letter.is_lowercase() && !letter.is_uppercase();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || is_caseless(letter) && letter.len_utf16() == 1;
        let word = folded_query.split(|letter| !is_plain(letter)).max_by_key(|word| word.len())?;
        let lookalikes = LOOKALIKES.iter().filter(|(letter, _)| word.contains(*letter)).map(|(_, other)| *other);
        let finders = lookalikes.chain([word]).map(|text| Finder::new(text).into_owned()).collect();
        (!word.is_empty()).then(|| Self { word: word.into(), finders, escape: Finder::new(r"\u") })
    }

    /// False only if nothing in the line can match.
    pub fn may_match(&self, line: &[u8]) -> bool {
        let lowered = line.to_ascii_lowercase();
        self.finders.iter().any(|finder| finder.find(&lowered).is_some()) || self.escapes_a_letter(&lowered)
    }

    fn escapes_a_letter(&self, bytes: &[u8]) -> bool {
        let letter_at = |at: usize| {
            let digits = std::str::from_utf8(bytes.get(at + 2..at + ESCAPE_BYTES)?).ok()?;
            char::from_u32(u32::from_str_radix(digits, 16).ok()?)
        };
        self.escape.find_iter(bytes).filter_map(letter_at).any(|letter| self.word.contains(fold(letter)))
    }
}

/// One character for one, so that a match has the same place in the folded text as in the written one.
pub fn fold(letter: char) -> char {
    match letter {
        'ς' => 'σ',
        _ if letter.is_ascii() => letter.to_ascii_lowercase(),
        _ => letter.to_lowercase().next().unwrap_or(letter),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn may_match(query: &str, stored: &str) -> bool {
        Prefilter::new(query).is_none_or(|prefilter| prefilter.may_match(stored.as_bytes()))
    }

    #[test]
    fn every_spelling_of_a_match_passes() {
        for (query, stored) in [
            ("a \"kiwi\"", r#"A \"KiWi\""#),
            ("kiwi", "\u{212a}iwi"),
            ("kiwi", r"\u004Biwi"),
            ("ärger", "ÄRGER"),
            ("日本", r"\u65e5\u672c"),
            ("σ", "Σ"),
        ] {
            assert!(may_match(query, stored), "{stored}");
        }
    }

    #[test]
    fn a_line_without_the_word_is_ruled_out() {
        assert_eq!(["a kiwi", "日本"].map(|query| may_match(query, r"a kiw i \u001b\u2028 日 本")), [false; 2]);
    }

    #[test]
    fn no_other_letter_folds_to_a_plain_one() {
        let changed = ('\u{80}'..=char::MAX).filter(|letter| fold(*letter) != *letter);
        let to_plain = changed.filter(|letter| Prefilter::new(&fold(*letter).to_string()).is_some());
        assert_eq!(String::from_iter(to_plain), "\u{130}\u{212a}");
    }
}
