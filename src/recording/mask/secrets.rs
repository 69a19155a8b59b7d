//! Hides a text, and remembers it so that a later message can't quote it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::json;

pub const HIDDEN: &str = "***";
/// How much is kept of a line that is no frame.
pub const MAX_STRAY_BYTES: usize = 1000;
/// A shorter text is likelier a word of the message than a secret, unless it stands in quotes.
const MIN_SECRET_BYTES: usize = 6;
/// A message may cut a value short. A word of this length that begins a secret counts as that secret.
const MIN_PREFIX_BYTES: usize = 8;
const MAX_VALUE_BYTES: usize = 8192;
const MAX_WORD_BYTES: usize = 64;
const MAX_REMEMBERED: usize = 16_384;

#[derive(Default)]
pub struct SeenSecrets {
    /// Longest first, so that a value is replaced before its parts.
    values: BTreeSet<(Reverse<usize>, String)>,
    /// The start of each word in them. A message may quote a value in part, or with its punctuation escaped.
    words: BTreeSet<String>,
}

impl SeenSecrets {
    pub fn count(&self) -> usize {
        self.values.len() + self.words.len()
    }

    pub fn remember(&mut self, secret: &str) {
        if self.count() < MAX_REMEMBERED && secret.len() <= MAX_VALUE_BYTES {
            self.values.insert((Reverse(secret.len()), secret.into()));
        }
        for word in secret.split(ends_word).filter(|word| word.len() >= MIN_SECRET_BYTES) {
            if self.count() < MAX_REMEMBERED {
                self.words.insert(json::prefix(word, MAX_WORD_BYTES).into());
            }
        }
    }

    /// A value that was refused for being blank or for its NUL has to be refused again in a replay.
    pub fn hide(&mut self, secret: &str) -> String {
        if secret.trim().is_empty() {
            return secret.into();
        }
        self.remember(secret);
        if secret.contains('\0') { format!("{HIDDEN}\0") } else { HIDDEN.into() }
    }

    /// `KEY=value` or `Header: value`, written as a member's name, keeps its first part.
    pub fn name(&mut self, name: &str) -> String {
        let (kept, rest) = name.split_at(name.find(['=', ':']).map_or(name.len(), |mark| mark + 1));
        kept.to_owned() + &self.hide(rest)
    }

    /// Keeps `--flag`, `-f` and the `--flag=` before a value.
    pub fn argument(&mut self, argument: &str) -> String {
        let flag = argument.split('=').next().unwrap_or_default();
        let is_flag = match flag.strip_prefix("--") {
            Some(name) => name.chars().all(|character| character.is_ascii_alphabetic() || character == '-'),
            None => flag.starts_with('-') && flag.len() == 2,
        };
        if is_flag { self.name(argument) } else { self.hide(argument) }
    }

    /// Hides the login and the query.
    pub fn url(&mut self, url: &str) -> String {
        let (address, query) = url.split_at(url.find(['?', '#']).map_or(url.len(), |mark| mark + 1));
        self.without_login(address) + &self.hide(query)
    }

    /// Hides all but the scheme and the host.
    pub fn server_url(&mut self, url: &str) -> String {
        let Some((scheme @ ("http" | "https" | "ws" | "wss"), rest)) = url.split_once("://") else {
            return self.hide(url);
        };
        let (host, path) = rest.split_at(rest.find(['/', '?', '#']).map_or(rest.len(), |mark| mark + 1));
        // The message of a failed connection may quote the URL with another query, or with none.
        self.remember(path.split(['?', '#']).next().unwrap_or_default());
        self.without_login(&format!("{scheme}://{host}")) + &self.hide(path)
    }

    fn without_login(&mut self, address: &str) -> String {
        let login = address.split_once("://").and_then(|(_, rest)| Some(rest.split('/').next()?.rsplit_once('@')?.0));
        match login {
            Some(login) => address.replacen(&format!("://{login}"), &format!("://{}", self.hide(login)), 1),
            None => address.into(),
        }
    }

    /// Hides what the URLs in a message carry, and all that was hidden before.
    pub fn diagnostic(&mut self, message: &str) -> String {
        let words = message.split_inclusive(char::is_whitespace).map(|word| match word.trim_end() {
            url if url.contains("://") => self.url(url) + &word[url.len()..],
            _ => word.into(),
        });
        let mut message: String = words.collect();
        // Some secrets were not remembered, so any word may be one.
        if self.count() >= MAX_REMEMBERED {
            return outline(&message);
        }
        for (_, secret) in &self.values {
            if !message.contains(secret) {
                continue;
            }
            if secret.len() >= MIN_SECRET_BYTES {
                message = message.replace(secret, HIDDEN);
            } else {
                for quote in ['"', '`'] {
                    message = message.replace(&format!("{quote}{secret}{quote}"), &format!("{quote}{HIDDEN}{quote}"));
                }
            }
        }
        let pieces = message.split_inclusive(ends_word).flat_map(|piece| {
            let (word, end) = piece.split_at(piece.trim_end_matches(ends_word).len());
            [if self.is_secret_word(word) { HIDDEN } else { word }, end]
        });
        pieces.collect()
    }

    fn is_secret_word(&self, word: &str) -> bool {
        let is_known = |word: &str| {
            let word = json::prefix(word, MAX_WORD_BYTES);
            let next = self.words.range(word.to_owned()..).next();
            next.is_some_and(|known| known == word || word.len() >= MIN_PREFIX_BYTES && known.starts_with(word))
        };
        // The `n` of an escaped line end joins the word after it.
        is_known(word) || word.strip_prefix(['n', 'r', 't']).is_some_and(is_known)
    }

    /// A torn frame or a debug dump is told from prose by its punctuation.
    pub fn stray_output(&mut self, line: &str) -> String {
        let line = self.diagnostic(json::prefix(line, MAX_STRAY_BYTES + MAX_VALUE_BYTES));
        let (prose, rest) = line.split_at(line.find(['{', '[', '"', '\'', '=']).unwrap_or(line.len()));
        prose.to_owned() + &outline(rest)
    }
}

fn ends_word(character: char) -> bool {
    !character.is_alphanumeric() && !matches!(character, '-' | '_' | '+')
}

/// Only the punctuation.
pub fn outline(text: &str) -> String {
    let blank_out = |character: char| if character.is_alphanumeric() { '*' } else { character };
    text.chars().take(MAX_STRAY_BYTES).map(blank_out).collect()
}
