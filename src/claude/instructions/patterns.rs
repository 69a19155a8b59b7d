//! The patterns with which settings and rules name files.

use std::path::Path;

use glob::{MatchOptions, Pattern};
use unicode_normalization::UnicodeNormalization;

use crate::claude::settings::rule_text;

const MAX_ALTERNATIVES: usize = 256;

/// Each is a pattern of whole paths.
#[derive(Default)]
pub struct Patterns(Vec<Pattern>);

impl Patterns {
    /// Reads the patterns as a `.gitignore` in that folder would mean them.
    pub fn in_folder(listed: &[String], folder: &Path) -> Self {
        let mut patterns = Self::default();
        listed.iter().for_each(|pattern| patterns.add_relative(pattern, folder));
        patterns
    }

    pub fn add_glob(&mut self, glob: &str) {
        self.add("", glob);
    }

    fn add(&mut self, start: &str, glob: &str) {
        let mut open = vec![glob.to_owned()];
        for _ in 0..MAX_ALTERNATIVES {
            let Some(glob) = open.pop() else { break };
            let braces = glob.split_once('}').and_then(|(head, after)| Some((head.rsplit_once('{')?, after)));
            if let Some(((before, choices), after)) = braces {
                open.extend(choices.split(',').map(|choice| format!("{before}{choice}{after}")));
                continue;
            }
            // Inside a name, `**` means no more than `*`.
            let parts: Vec<_> =
                glob.split('/').map(|it| if it == "**" { it.into() } else { it.replace("**", "*") }).collect();
            self.0.extend(Pattern::new(&folded(&format!("{start}{}", parts.join("/")))));
        }
    }

    fn add_relative(&mut self, pattern: &str, folder: &Path) {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        let at_any_depth = if pattern.contains('/') { "" } else { "**/" };
        let start = format!("{}/{at_any_depth}", Pattern::escape(with_slashes(folder).trim_end_matches('/')));
        self.add(&start, pattern.trim_start_matches('/'));
    }

    /// Adds the files that a permission rule keeps from being read.
    pub fn add_read_rule(&mut self, rule: &str, cwd: &Path, home: &Path) {
        let Some(("Read", Some(path))) = rule_text::parts(rule) else { return };
        let path = without_escapes(path);
        match (path.strip_prefix("//"), path.strip_prefix('~')) {
            // On Windows a rule spells `C:` as `/c`.
            (Some(absolute), _) if cfg!(windows) => self.add_glob(&absolute.replacen('/', ":/", 1)),
            (Some(absolute), _) => self.add_relative(&format!("/{absolute}"), Path::new("/")),
            (_, Some(in_home)) => self.add_relative(in_home, home),
            _ => self.add_relative(&path, cwd),
        }
    }

    /// Whether one matches the file, or a folder that it is in.
    pub fn cover(&self, file: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        file.ancestors()
            .map(|path| folded(&with_slashes(path)))
            .any(|path| self.0.iter().any(|pattern| pattern.matches_with(&path, options)))
    }
}

/// macOS takes a name in any case and in its composed or decomposed form for the same file, and Windows in any case.
fn folded(text: &str) -> String {
    text.nfc().flat_map(char::to_lowercase).collect()
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// A rule makes a character literal with backslashes, and `glob` with brackets.
fn without_escapes(pattern: &str) -> String {
    let mut pieces = pattern.split('\\');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for mut letters in pieces.map(str::chars) {
        plain.extend(letters.next().map(|first| Pattern::escape(&first.to_string())));
        plain.extend(letters);
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_each_spelling_of_a_name() {
        let mut patterns = Patterns::default();
        patterns.add_read_rule("Read(./Privé/**)", Path::new("/work"), Path::new("/home"));
        let folders = ["Privé", "PRIVÉ", "prive\u{301}", "prive"];
        let covered = folders.map(|folder| patterns.cover(&Path::new("/work").join(folder).join("CLAUDE.md")));
        assert_eq!(covered, [true, true, true, false]);
    }
}
