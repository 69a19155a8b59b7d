//! Finds text in a session's title, prompts and replies.

use tokio_util::sync::CancellationToken;

use super::prefilter::{Prefilter, fold};
use crate::store::error::StoreError;
use crate::store::transcript::branch::{Branch, Thread};
use crate::store::transcript::lines::LineReader;
use crate::store::transcript::messages;
use crate::store::transcript::record::{self, Record, RecordKind};
use crate::wire::stored::{HistoryBody, HistoryMessage, PromptOrigin};

const CONTEXT_CHARS: usize = 60;

pub struct Query {
    folded: String,
    prefilter: Option<Prefilter>,
}

impl Query {
    /// A blank query is none, as in an empty search box.
    pub fn new(text: &str) -> Option<Self> {
        let folded: String = text.trim().chars().map(fold).collect();
        (!folded.is_empty()).then(|| Self { prefilter: Prefilter::new(&folded), folded })
    }

    /// The newest match in what history would show, so a rewound turn is not found.
    pub fn find(&self, lines: &mut LineReader, cancel: &CancellationToken) -> Result<Option<String>, StoreError> {
        if !self.is_in_any_message(lines, cancel)? {
            return Ok(None);
        }
        let mut branch = Branch::new(lines, Thread::Main, None, cancel);
        while let Some(segment) = branch.next_segment()? {
            if let Some(snippet) = self.newest_in(&messages::of_segment(branch.lines, &segment, Thread::Main)?) {
                return Ok(Some(snippet));
            }
        }
        Ok(None)
    }

    /// Following the branch parses every record. This parses only the messages whose bytes might match, on any branch.
    fn is_in_any_message(&self, lines: &mut LineReader, cancel: &CancellationToken) -> Result<bool, StoreError> {
        let mut end = lines.len();
        while let Some(span) = lines.before(end)? {
            StoreError::if_cancelled(cancel)?;
            end = span.start;
            if !record::may_be_message(lines.read_start(&span)?) {
                continue;
            }
            let line = lines.read(&span)?;
            if self.prefilter.as_ref().is_some_and(|prefilter| !prefilter.may_match(line)) {
                continue;
            }
            let messages = match Record::parse(line) {
                Some(record) if record.kind == RecordKind::Assistant => {
                    messages::of_reply(&record, Thread::Main, &mut 0)
                }
                record => record.as_ref().and_then(messages::single).into_iter().collect(),
            };
            if self.newest_in(&messages).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn newest_in(&self, messages: &[HistoryMessage]) -> Option<String> {
        messages.iter().rev().find_map(|message| match &message.body {
            HistoryBody::User { text, origin: PromptOrigin::Host | PromptOrigin::Peer, .. }
            | HistoryBody::Assistant { text } => self.snippet(text),
            _ => None,
        })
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
