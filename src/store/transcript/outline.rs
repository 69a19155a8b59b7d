//! What the two ends of a transcript say about its session.

use std::io;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::lines::LineReader;
use super::messages;
use super::record::{self, Record, RecordKind};
use crate::wire::stored::{HistoryBody, PromptOrigin};

pub const FIRST_PROMPT_CHARS: usize = 200;
/// The CLI keeps a copy of each label within this many bytes of the end.
const TAIL_BYTES: u64 = 64 << 10;
/// No line is read that begins further than this from both ends.
const MAX_SCAN_BYTES: u64 = 4 << 20;
/// Labels are short, so no longer line is searched for one.
const MAX_LABEL_BYTES: u64 = 64 << 10;

/// A line with none of these is no label, and needn't be parsed.
static LABEL_HINTS: LazyLock<[Finder; 4]> =
    LazyLock::new(|| ["-title\"", "\"tag\"", "\"relocated\"", "\"last-prompt\""].map(Finder::new));

#[derive(Default)]
pub struct Outline {
    /// Where the session began. `None` if the file holds no conversation of its own.
    pub first_cwd: Option<String>,
    pub first_prompt: String,
    pub git_branch: Option<String>,
    /// The name of its plan file, without the extension.
    pub plan_name: Option<String>,
    labels: NewestLabels,
}

/// The records outside the chain of which only the newest counts. An empty one clears those before it.
#[derive(Default)]
struct NewestLabels {
    custom_title: Option<String>,
    ai_title: Option<String>,
    tag: Option<String>,
    relocated_cwd: Option<String>,
}

impl NewestLabels {
    fn of(record: &Record) -> Self {
        let member = |kind, name| if record.kind == kind { record.fields.get(name) } else { None };
        Self {
            custom_title: member(RecordKind::CustomTitle, "customTitle"),
            ai_title: member(RecordKind::AiTitle, "aiTitle"),
            tag: member(RecordKind::Tag, "tag"),
            relocated_cwd: member(RecordKind::Relocated, "relocatedCwd"),
        }
    }

    fn or(self, older: Self) -> Self {
        Self {
            custom_title: self.custom_title.or(older.custom_title),
            ai_title: self.ai_title.or(older.ai_title),
            tag: self.tag.or(older.tag),
            relocated_cwd: self.relocated_cwd.or(older.relocated_cwd),
        }
    }
}

impl Outline {
    pub fn read(lines: &mut LineReader) -> io::Result<Self> {
        let (head, tail) = (Self::head(lines)?, Self::tail(lines)?);
        Ok(Self {
            first_cwd: head.first_cwd,
            first_prompt: head.first_prompt,
            git_branch: tail.git_branch.or(head.git_branch).filter(|branch| !matches!(branch.as_str(), "" | "HEAD")),
            plan_name: tail.plan_name,
            labels: tail.labels.or(head.labels),
        })
    }

    /// The outline of a session that had the transcript `older` before this one.
    pub fn after(self, older: Self) -> Self {
        let has_prompt = |outline: &Self| !outline.first_prompt.is_empty() && !outline.first_prompt.starts_with('/');
        let keeps_own = has_prompt(&self) && !has_prompt(&older) || older.first_prompt.is_empty();
        let older_place = if self.first_cwd.is_some() { None } else { older.labels.relocated_cwd.clone() };
        Self {
            first_prompt: if keeps_own { self.first_prompt } else { older.first_prompt },
            first_cwd: self.first_cwd.or(older.first_cwd),
            git_branch: self.git_branch.or(older.git_branch),
            plan_name: self.plan_name,
            labels: self.labels.or(NewestLabels { relocated_cwd: older_place, ..older.labels }),
        }
    }

    pub fn title(&self) -> Option<&str> {
        filled(&self.labels.custom_title).or(filled(&self.labels.ai_title))
    }

    pub fn tag(&self) -> Option<&str> {
        filled(&self.labels.tag)
    }

    /// Where the transcript says that the session is now.
    pub fn cwd(&self) -> Option<&str> {
        filled(&self.labels.relocated_cwd).or(filled(&self.first_cwd))
    }

    /// Reads up to the first prompt. A slash command, such as the `/clear` that began the file, is only a stand-in.
    fn head(lines: &mut LineReader) -> io::Result<Self> {
        let (mut head, mut start, mut has_prompt) = (Self::default(), 0, false);
        while (head.first_cwd.is_none() || start < MAX_SCAN_BYTES && !(has_prompt && head.cwd().is_some()))
            && let Some(span) = lines.at(start)?
        {
            start = span.end + 1;
            let Some(record) = Record::parse(lines.read(&span)?).filter(|record| !record.is_sidechain()) else {
                continue;
            };
            if !has_prompt
                && let Some(HistoryBody::User { text, origin, .. }) = messages::single(&record).map(|it| it.body)
            {
                has_prompt = origin != PromptOrigin::Background && !text.is_empty() && !text.starts_with('/');
                if has_prompt || head.first_prompt.is_empty() {
                    head.first_prompt = text.chars().take(FIRST_PROMPT_CHARS).collect();
                }
            }
            // If the model answered a command, it was a real prompt after all.
            has_prompt |= record.is_model_reply() && !head.first_prompt.is_empty();
            if filled(&head.first_cwd).is_none() && record.chain_uuid().is_some() {
                (head.first_cwd, head.git_branch) = (Some(record.fields.string("cwd")), record.fields.get("gitBranch"));
            }
            head.labels = NewestLabels::of(&record).or(head.labels);
        }
        Ok(head)
    }

    /// A `last-prompt` that the CLI wrote unasked shows that it has repeated the labels, so the search can end early.
    fn tail(lines: &mut LineReader) -> io::Result<Self> {
        let (mut tail, mut end, mut reach, mut saw_chain) = (Self::default(), lines.len(), MAX_SCAN_BYTES, false);
        while let Some(span) = lines.between(lines.len().saturating_sub(reach), end)? {
            end = span.start;
            if saw_chain && span.end - span.start > MAX_LABEL_BYTES {
                continue;
            }
            let line = lines.read(&span)?;
            if saw_chain && LABEL_HINTS.iter().all(|hint| hint.find(line).is_none()) {
                continue;
            }
            let Some(record) = Record::parse(line) else { continue };
            tail.labels = tail.labels.or(NewestLabels::of(&record));
            if !saw_chain && record.chain_uuid().is_some() {
                saw_chain = true;
                (tail.git_branch, tail.plan_name) = (record.fields.get("gitBranch"), record.fields.get("slug"));
            }
            if record.kind == RecordKind::LastPrompt && !record.fields.flag("explicit") {
                reach = TAIL_BYTES;
            }
        }
        Ok(tail)
    }
}

/// When the newest message was written. What the CLI adds at a mere resume is no message, and neither is a label.
pub fn last_message_time(lines: &mut LineReader) -> io::Result<Option<jiff::Timestamp>> {
    let mut end = lines.len();
    while let Some(span) = lines.between(lines.len().saturating_sub(MAX_SCAN_BYTES), end)? {
        end = span.start;
        if record::may_be_message(lines.read_start(&span)?)
            && let Some(record) = Record::parse(lines.read(&span)?).filter(|record| !record.is_sidechain())
            && (record.is_model_reply() || record.may_be_shown())
        {
            return Ok(record.timestamp());
        }
    }
    Ok(None)
}

fn filled(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}
