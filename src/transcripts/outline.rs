//! What the two ends of a transcript say about its session.

use std::io;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::lines::Lines;
use super::messages;
use super::record::{Kind, Record};
use crate::wire::stored::{HistoryBody, PromptOrigin};

const FIRST_PROMPT_CHARS: usize = 200;
/// The end of the file is searched for a title at least this far.
const TAIL_BYTES: u64 = 64 << 10;
/// No line is read that begins further than this from both ends.
const REACH_BYTES: u64 = 4 << 20;
/// Titles and the like are short, so no longer line is searched for one.
const MAX_NOTE_BYTES: u64 = 64 << 10;

/// A line with none of these is no note, and needn't be parsed.
static NOTE_HINTS: LazyLock<[Finder; 3]> =
    LazyLock::new(|| ["-title\"", "\"relocated\"", "\"last-prompt\""].map(Finder::new));

#[derive(Default)]
pub struct Outline {
    /// `None` if the file holds no conversation of its own.
    pub cwd: Option<String>,
    pub first_prompt: String,
    pub git_branch: Option<String>,
    custom_title: Option<String>,
    ai_title: Option<String>,
}

impl Outline {
    pub fn read(lines: &mut Lines) -> io::Result<Self> {
        let (head, tail) = (Self::head(lines)?, Self::tail(lines)?);
        Ok(Self {
            cwd: head.cwd.map(|first| tail.cwd.unwrap_or(first)),
            first_prompt: head.first_prompt,
            git_branch: tail.git_branch.or(head.git_branch).filter(|branch| !matches!(branch.as_str(), "" | "HEAD")),
            custom_title: tail.custom_title.or(head.custom_title),
            ai_title: tail.ai_title.or(head.ai_title),
        })
    }

    pub fn title(&self) -> Option<&str> {
        [&self.custom_title, &self.ai_title].into_iter().flatten().map(String::as_str).find(|title| !title.is_empty())
    }

    /// Reads up to the first prompt. A slash command, such as the `/clear` that began the file, is only a stand-in.
    fn head(lines: &mut Lines) -> io::Result<Self> {
        let (mut head, mut start, mut reach) = (Self::default(), 0, REACH_BYTES);
        while (head.cwd.is_none() || start < reach)
            && let Some(span) = lines.at(start)?
        {
            start = span.end + 1;
            let Some(record) = Record::parse(lines.read(&span)?).filter(|record| !record.is_sidechain) else {
                continue;
            };
            if let Some(HistoryBody::User { text, origin, .. }) = messages::single(&record).map(|it| it.body) {
                let is_prompt = origin != PromptOrigin::Background && !text.is_empty() && !text.starts_with('/');
                if is_prompt || head.first_prompt.is_empty() {
                    head.first_prompt = text.chars().take(FIRST_PROMPT_CHARS).collect();
                }
                reach = if is_prompt { 0 } else { reach };
            } else if record.model().is_some() && !head.first_prompt.is_empty() {
                // The model answered, so it was a real prompt after all.
                reach = 0;
            }
            if head.cwd.is_none() && record.link().is_some() {
                (head.cwd, head.git_branch) = (Some(record.cwd.unwrap_or_default()), record.git_branch);
            }
            head.custom_title = record.custom_title.filter(|_| record.kind == Kind::CustomTitle).or(head.custom_title);
            head.ai_title = record.ai_title.filter(|_| record.kind == Kind::AiTitle).or(head.ai_title);
        }
        Ok(head)
    }

    /// The CLI repeats the titles after each `last-prompt` that it writes unasked, so the search can end at one.
    fn tail(lines: &mut Lines) -> io::Result<Self> {
        let (mut tail, mut end, mut reach, mut saw_link) = (Self::default(), lines.len(), REACH_BYTES, false);
        while let Some(span) = lines.between(lines.len().saturating_sub(reach), end)? {
            end = span.start;
            if span.end - span.start > MAX_NOTE_BYTES {
                continue;
            }
            let line = lines.read(&span)?;
            if saw_link && NOTE_HINTS.iter().all(|hint| hint.find(line).is_none()) {
                continue;
            }
            let Some(record) = Record::parse(line) else { continue };
            match record.kind {
                Kind::CustomTitle => tail.custom_title = tail.custom_title.or(record.custom_title),
                Kind::AiTitle => tail.ai_title = tail.ai_title.or(record.ai_title),
                Kind::Relocated => tail.cwd = tail.cwd.or(record.relocated_cwd),
                Kind::LastPrompt if !record.explicit => reach = TAIL_BYTES,
                _ if !saw_link && record.link().is_some() => (saw_link, tail.git_branch) = (true, record.git_branch),
                _ => {}
            }
        }
        Ok(tail)
    }
}
