//! One line of a transcript, with only the members that we use. Large values stay borrowed from the line.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    User,
    Assistant,
    Attachment,
    System,
    LastPrompt,
    CustomTitle,
    AiTitle,
    Relocated,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record<'a> {
    #[serde(rename = "type")]
    pub kind: Kind,
    pub uuid: Option<String>,
    /// The outer `None` is a record outside the chain, the inner one a root.
    #[serde(default, deserialize_with = "present")]
    parent_uuid: Option<Option<String>>,
    logical_parent_uuid: Option<String>,
    pub timestamp: Option<String>,
    pub cwd: Option<String>,
    pub git_branch: Option<String>,
    #[serde(borrow)]
    pub message: Option<Message<'a>>,
    #[serde(borrow)]
    pub attachment: Option<Attachment<'a>>,
    pub subtype: Option<String>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    pub origin: Option<Origin>,
    pub api_block_index: Option<usize>,
    pub merged_send_uuids: Option<Vec<String>>,
    /// Set on what somebody sent, never on what the CLI made up.
    pub prompt_source: Option<IgnoredAny>,
    pub team_name: Option<IgnoredAny>,
    #[serde(default, deserialize_with = "flag")]
    pub is_sidechain: bool,
    #[serde(default, deserialize_with = "flag")]
    pub is_meta: bool,
    #[serde(default, deserialize_with = "flag")]
    pub is_compact_summary: bool,
    #[serde(default, deserialize_with = "flag")]
    pub is_api_error_message: bool,
    pub leaf_uuid: Option<String>,
    /// The first record that a rewind removed.
    pub cut_uuid: Option<String>,
    #[serde(default, deserialize_with = "flag")]
    pub explicit: bool,
    pub custom_title: Option<String>,
    pub ai_title: Option<String>,
    pub relocated_cwd: Option<String>,
}

#[derive(Deserialize)]
pub struct Message<'a> {
    pub id: Option<String>,
    pub model: Option<String>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
pub struct Attachment<'a> {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(borrow)]
    pub prompt: Option<&'a RawValue>,
    pub source_uuid: Option<String>,
    #[serde(rename = "commandMode")]
    pub command_mode: Option<String>,
    #[serde(rename = "isMeta", default, deserialize_with = "flag")]
    pub is_meta: bool,
    pub origin: Option<Origin>,
}

#[derive(Deserialize)]
pub struct Origin {
    pub kind: Option<String>,
    pub body: Option<String>,
    /// The messages of one peer that waited together and became one.
    pub members: Option<Vec<Origin>>,
}

/// One content block of a message.
#[derive(Default, Deserialize)]
pub struct Part<'a> {
    #[serde(rename = "type")]
    pub kind: String,
    pub text: Option<String>,
    pub thinking: Option<String>,
    pub id: Option<String>,
    pub name: Option<String>,
    #[serde(borrow)]
    pub input: Option<&'a RawValue>,
    pub tool_use_id: Option<String>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "flag")]
    pub is_error: bool,
}

impl<'a> Record<'a> {
    /// `None` for a damaged line.
    pub fn parse(line: &'a mut [u8]) -> Option<Self> {
        json::repair_surrogates(line);
        // A crash can leave zeros where a write was lost, and an editor a BOM.
        let line = std::str::from_utf8(line).ok()?.trim_start_matches(['\0', '\u{feff}']);
        line.trim_start().starts_with('{').then(|| serde_json::from_str(line).ok())?
    }

    /// Its uuid, if it is a link in a chain of records. Types that we don't know can be links too.
    pub fn link(&self) -> Option<&str> {
        self.uuid.as_deref().filter(|_| self.parent_uuid.is_some())
    }

    /// The record before this one as the user saw it, which leads across a compaction.
    pub fn parent(&self) -> Option<&str> {
        self.parent_uuid.as_ref()?.as_deref().or(self.logical_parent_uuid.as_deref())
    }

    /// False for the context and bookkeeping that make up most of a chain.
    pub fn may_be_shown(&self) -> bool {
        match self.kind {
            Kind::User => !self.is_meta || self.origin.is_some(),
            Kind::System => self.subtype.as_deref() == Some("local_command"),
            Kind::Attachment => self.attachment.as_ref().is_some_and(|it| it.kind.as_deref() == Some("queued_command")),
            _ => false,
        }
    }

    pub fn is_compact_command(&self) -> bool {
        self.message_content().is_some_and(|text| text.get().starts_with("\"<command-name>/compact<"))
    }

    pub fn message_content(&self) -> Option<&'a RawValue> {
        self.message.as_ref()?.content
    }

    /// The blocks of its message. None if the content is a plain string.
    pub fn parts(&self) -> Vec<Part<'a>> {
        self.message_content().map(parts).unwrap_or_default()
    }

    /// The model that wrote this reply. `None` if the CLI made it up.
    pub fn model(&self) -> Option<&str> {
        self.message.as_ref()?.model.as_deref().filter(|_| !self.is_synthetic())
    }

    pub fn is_synthetic(&self) -> bool {
        self.message.as_ref().is_some_and(|message| message.model.as_deref() == Some("<synthetic>"))
    }
}

pub fn parts(content: &RawValue) -> Vec<Part<'_>> {
    blocks(content).into_iter().filter_map(|block| serde_json::from_str(block.get()).ok()).collect()
}

pub fn blocks(content: &RawValue) -> Vec<&RawValue> {
    content.get().starts_with('[').then(|| serde_json::from_str(content.get()).ok()).flatten().unwrap_or_default()
}

pub fn string(value: &RawValue) -> Option<String> {
    value.get().starts_with('"').then(|| serde_json::from_str(value.get()).ok())?
}

fn present<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(value).map(Some)
}

fn flag<'de, D: serde::Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
    <&RawValue>::deserialize(value).map(|value| value.get() == "true")
}
