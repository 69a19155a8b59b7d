//! One line of a transcript, with only the members that we use. Large values stay borrowed from the line.
//!
//! A member of an unexpected type counts as absent, so it costs no more than itself.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::value::RawValue;

use crate::json::{self, Fields};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    User,
    Assistant,
    Attachment,
    System,
    LastPrompt,
    CustomTitle,
    AiTitle,
    Tag,
    Relocated,
    Other,
}

/// What comes before a record in its chain.
#[derive(Clone, PartialEq, Eq)]
pub enum Parent {
    Root,
    Uuid(String),
    Unreadable,
}

pub struct Record<'a> {
    pub kind: RecordKind,
    pub uuid: Option<String>,
    /// `None` for a record outside the chain. It leads across a compaction, as the user saw the conversation.
    pub parent: Option<Parent>,
    pub fields: Fields<'a>,
    pub message: Fields<'a>,
    pub attachment: Fields<'a>,
}

impl<'a> Record<'a> {
    /// `None` for a damaged line.
    pub fn parse(line: &'a mut [u8]) -> Option<Self> {
        json::repair_surrogates(line);
        // A crash can leave zeros where a write was lost.
        let line = crate::text::of_line(line).ok()?.trim_start_matches('\0');
        let fields = line.trim_start().starts_with('{').then(|| Fields::parse(line).ok())??;
        let kind = match fields.text("type").as_deref() {
            Some("user") => RecordKind::User,
            Some("assistant") => RecordKind::Assistant,
            Some("attachment") => RecordKind::Attachment,
            Some("system") => RecordKind::System,
            Some("last-prompt") => RecordKind::LastPrompt,
            Some("custom-title") => RecordKind::CustomTitle,
            Some("ai-title") => RecordKind::AiTitle,
            Some("tag") => RecordKind::Tag,
            Some("relocated") => RecordKind::Relocated,
            _ => RecordKind::Other,
        };
        let message = if kind == RecordKind::Other { Fields::default() } else { fields.object("message") };
        let (uuid, parent, attachment) = (fields.get("uuid"), parent_of(&fields), fields.object("attachment"));
        Some(Self { kind, uuid, parent, fields, message, attachment })
    }

    /// Its uuid, if it is part of a chain of records. Types that we don't know can be too.
    pub fn chain_uuid(&self) -> Option<&str> {
        self.uuid.as_deref().filter(|_| self.parent.is_some())
    }

    /// False for the context and bookkeeping that make up most of a chain.
    pub fn may_be_shown(&self) -> bool {
        match self.kind {
            RecordKind::User => !self.fields.flag("isMeta") || self.fields.has("origin"),
            RecordKind::System => self.fields.is("subtype", "local_command"),
            RecordKind::Attachment => self.attachment.is("type", "queued_command"),
            _ => false,
        }
    }

    pub fn is_sidechain(&self) -> bool {
        self.fields.flag("isSidechain")
    }

    pub fn is_compact_summary(&self) -> bool {
        self.fields.flag("isCompactSummary")
    }

    pub fn is_compact_command(&self) -> bool {
        self.message_content().is_some_and(|text| text.get().starts_with("\"<command-name>/compact<"))
    }

    pub fn timestamp(&self) -> Option<jiff::Timestamp> {
        self.fields.text("timestamp")?.parse().ok()
    }

    /// The prompts that waited together with this one, and were stored as part of it.
    pub fn merged_prompts(&self) -> Vec<String> {
        self.fields.get("mergedSendUuids").unwrap_or_default()
    }

    pub fn message_content(&self) -> Option<&'a RawValue> {
        self.message.raw("content")
    }

    /// The blocks of its message. None if the content is a plain string.
    pub fn blocks(&self) -> Vec<Fields<'a>> {
        self.message.objects("content")
    }

    /// The id that all blocks of one reply share.
    pub fn reply_id(&self) -> Option<String> {
        self.message.get("id")
    }

    /// Whether the CLI made this reply up.
    pub fn is_synthetic(&self) -> bool {
        self.message.is("model", "<synthetic>")
    }

    pub fn is_model_reply(&self) -> bool {
        self.kind == RecordKind::Assistant && !self.is_synthetic()
    }

    /// The CLI stores its own end as the user's interrupt, and marks it so.
    pub fn is_cut_by_shutdown(&self) -> bool {
        self.fields.flag("interruptedByShutdown")
    }

    /// For a tool result: whether the host, a hook or a rule refused the call.
    pub fn is_denial(&self) -> bool {
        let fields = &self.fields;
        // A refusal that also ends the turn is stored with no decision. An interrupt adds `toolCallEnded` to the same.
        let ended_turn = fields.is("toolDenialKind", "user-rejected")
            && fields.has("toolDenialBeforeRun")
            && !fields.has("toolCallEnded")
            && !self.is_cut_by_shutdown();
        fields.object("permissionDecision").is("decision", "reject")
            || fields.is("toolDenialKind", "permission-rule")
            || ended_turn
    }
}

fn parent_of(fields: &Fields) -> Option<Parent> {
    let (_, written) = fields.iter().find(|(name, _)| *name == "parentUuid")?;
    Some(match fields.get("parentUuid").or_else(|| fields.get("logicalParentUuid")) {
        Some(uuid) => Parent::Uuid(uuid),
        None if written.get() == "null" => Parent::Root,
        None => Parent::Unreadable,
    })
}

/// False if the start of a line shows that it is no prompt and no reply. Most of a transcript's bytes are tool
/// results and context, and this passes over them unparsed. A line in any other layout counts as a message.
pub fn may_be_message(start_of_line: &[u8]) -> bool {
    static USER_BLOCK: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""message":{"role":"user","content":[{"#));
    static ATTACHMENT: LazyLock<Finder> =
        LazyLock::new(|| Finder::new(r#","isSidechain":false,"attachment":{"type":""#));
    let after = |marker: &Finder| marker.find(start_of_line).map(|at| &start_of_line[at + marker.needle().len()..]);
    let is_none_of = |text: &[u8], names: &[&str]| {
        names.iter().all(|name| !text.starts_with(name.as_bytes()) && !name.as_bytes().starts_with(text))
    };
    if let Some(kind) = start_of_line.strip_prefix(br#"{"type":""#) {
        return !is_none_of(kind, &["user", "assistant", "attachment"]);
    }
    if let Some(block) = after(&USER_BLOCK) {
        return !block.starts_with(br#""tool_use_id""#) && !block.starts_with(br#""type":"tool_result""#);
    }
    after(&ATTACHMENT).is_none_or(|kind| !is_none_of(kind, &["queued_command"]))
}
