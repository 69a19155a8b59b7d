//! What the Edit tool does to a text.

/// A larger file is not compared, since that would hold up the other sessions.
pub const MAX_FILE_BYTES: usize = 4 << 20;

#[derive(Clone, Copy)]
pub struct Edit<'a> {
    /// As it stands in the file.
    pub from: &'a str,
    pub to: &'a str,
    pub replace_all: bool,
}

impl Edit<'_> {
    /// `None` if the CLI would refuse the edit, or if the result is too large.
    pub fn apply(self, old: &str) -> Option<String> {
        if self.from.is_empty() {
            return old.trim().is_empty().then(|| self.to.into());
        }
        let count = old.matches(self.from).count();
        if count == 0 || count > 1 && !self.replace_all || count.saturating_mul(self.to.len()) > MAX_FILE_BYTES {
            return None;
        }
        // Deleting the end of a line takes its line end too.
        let with_line_end = format!("{}\n", self.from);
        let takes_line_end = self.to.is_empty() && !self.from.ends_with('\n') && old.contains(&with_line_end);
        Some(old.replace(if takes_line_end { &with_line_end } else { self.from }, self.to))
    }
}

/// The text of the file that the model means. Its straight quotes also stand for curly ones.
pub fn find<'a>(file: &'a str, wanted: &'a str) -> Option<&'a str> {
    if file.contains(wanted) {
        return Some(wanted);
    }
    let straighten = |text: &str| text.replace(['“', '”'], "\"").replace(['‘', '’'], "'");
    let straight = straighten(file);
    let skipped = straight[..straight.find(&straighten(wanted))?].chars().count();
    let byte_at = |character| file.char_indices().nth(character).map_or(file.len(), |(at, _)| at);
    Some(&file[byte_at(skipped)..byte_at(skipped + wanted.chars().count())])
}

/// Where the model wrote straight quotes for curly ones, the CLI curls the new text's quotes of the same kind.
pub fn curl_like(found: &str, new: &str) -> String {
    let (has_double, has_single) = (found.contains(['“', '”']), found.contains(['‘', '’']));
    let mut previous = ' ';
    let curl = |character| {
        let opens = matches!(previous, ' ' | '\t' | '\n' | '\r' | '(' | '[' | '{' | '—' | '–');
        previous = character;
        match (character, opens) {
            ('"', true) if has_double => '“',
            ('"', false) if has_double => '”',
            ('\'', true) if has_single => '‘',
            ('\'', false) if has_single => '’',
            _ => character,
        }
    };
    new.chars().map(curl).collect()
}
