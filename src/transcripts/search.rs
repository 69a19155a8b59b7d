//! Finds text in a session's title, prompts and replies.

use tokio_util::sync::CancellationToken;

use super::branch::{Branch, Thread};
use super::failure::Failure;
use super::lines::Lines;
use super::messages;
use super::sieve::Sieve;
use crate::wire::stored::{HistoryBody, PromptOrigin};

const CONTEXT_CHARS: usize = 60;

pub struct Query {
    folded: String,
    sieve: Option<Sieve>,
}

impl Query {
    /// A blank query is none, as in an empty search box.
    pub fn new(text: &str) -> Option<Self> {
        let folded: String = text.trim().chars().map(fold).collect();
        (!folded.is_empty()).then(|| Self { sieve: Sieve::new(&folded, fold), folded })
    }

    /// The newest match in what history would show, so a rewound turn is not found.
    pub fn find(&self, mut lines: Lines, cancel: &CancellationToken) -> Result<Option<String>, Failure> {
        if let Some(sieve) = &self.sieve
            && !sieve.may_match(&mut lines, cancel)?
        {
            return Ok(None);
        }
        let mut branch = Branch::new(lines, Thread::Main, None, cancel);
        while let Some(step) = branch.next_step()? {
            for message in messages::of_step(&mut branch.lines, &step, Thread::Main)?.iter().rev() {
                if let HistoryBody::User { text, origin: PromptOrigin::Host | PromptOrigin::Peer, .. }
                | HistoryBody::Assistant { text } = &message.body
                    && let Some(snippet) = self.snippet(text)
                {
                    return Ok(Some(snippet));
                }
            }
        }
        Ok(None)
    }

    /// The first match in `text` with the words around it, on one line.
    pub fn snippet(&self, text: &str) -> Option<String> {
        let folded: String = if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().map(fold).collect() };
        let before = folded[..folded.find(&self.folded)?].chars().count();
        let skipped = before.saturating_sub(CONTEXT_CHARS);
        let mut rest = text.chars().skip(skipped);
        let shown: String =
            rest.by_ref().take(before - skipped + self.folded.chars().count() + CONTEXT_CHARS).collect();
        let dots = |is_cut| if is_cut { "…" } else { "" };
        let words: Vec<_> = shown.split_whitespace().collect();
        Some(format!("{}{}{}", dots(skipped > 0), words.join(" "), dots(rest.next().is_some())))
    }
}

/// One character for one, so that a match has the same place in the folded text as in the written one.
pub(super) fn fold(letter: char) -> char {
    match letter {
        'ς' => 'σ',
        _ if letter.is_ascii() => letter.to_ascii_lowercase(),
        _ => letter.to_lowercase().next().unwrap_or(letter),
    }
}
