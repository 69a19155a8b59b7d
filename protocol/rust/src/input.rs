//! A prompt, as the host submits it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

use super::error::Refusal;
use super::session::session_params;
use crate::json::{self, Raw};

session_params! {
    Submit {
        /// The prompt. Give this or `content`.
        pub text: Option<String>,
        /// The prompt as text, image and document blocks. The CLI finds a slash command or an `@file` only in a last
        /// block of text, so the sidecar moves such text to the end. That applies to a command in the first text, and
        /// to text that names a file right before an attachment. History shows the new order.
        pub content: Option<Vec<InputBlock>>,
        pub mode: Option<Mode>,
        /// Turns slash commands and `@file` off, for text that the user did not type.
        pub literal: Option<bool>,
        /// An unused UUID. Default: a new one.
        pub turn_id: Option<Uuid>,
    }
}

/// What a prompt does while a turn runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// The default. It waits in the sidecar, and then runs as a turn of its own, in order.
    Queue,
    /// It joins the running turn after the next tool call, and completes right then as `merged`, with no text or usage.
    /// Until then it counts as queued. If the turn ends first, the waiting steers run before the queue, and may merge
    /// into the first of them.
    Steer,
    /// It waits like a queued prompt, but is only stored: the model reads it with the next prompt. It completes with
    /// no text or usage. It is always `literal`.
    Context,
}

/// A block in the form of the Messages API.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InputBlock {
    #[serde(rename = "type")]
    pub kind: InputKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// For an image or a document, such as `{"type": "base64", "media_type": "image/png", "data": "..."}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Map<String, Value>>,
    /// A document's title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What the model should know about a document.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub citations: Option<Map<String, Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum InputKind {
    Text,
    Image,
    Document,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Submitted {
    /// The id in each frame of this turn.
    pub turn_id: Uuid,
}

impl Submit {
    /// The prompt as a JSON string or a list of blocks, if a model could read it.
    pub fn checked_content(&self) -> Result<Raw, Refusal> {
        match (&self.text, &self.content) {
            (Some(text), None) if is_blank(text) => Err(Refusal::bad_param("text", "is blank; send some text")),
            (Some(text), None) => Ok(json::raw(text)),
            (None, Some(blocks)) => {
                for (index, block) in blocks.iter().enumerate() {
                    block
                        .check()
                        .map_err(|(member, why)| Refusal::bad_param(format!("content[{index}].{member}"), why))?;
                }
                // The API refuses a blank text block, as a composer sends beside an image with no caption.
                let filled: Vec<_> =
                    blocks.iter().filter(|block| !block.text.as_deref().is_some_and(is_blank)).collect();
                if filled.is_empty() {
                    return Err(Refusal::bad_param("content", "is blank; send some text, an image or a document"));
                }
                Ok(json::raw(&filled))
            }
            (None, None) => Err(Refusal::bad_param("text", "is required, or else `content`")),
            (Some(_), Some(_)) => Err(Refusal::bad_param("content", "give `text` or `content`, not both")),
        }
    }
}

impl InputBlock {
    fn check(&self) -> Result<(), (String, &'static str)> {
        let source = match (self.kind, &self.text, &self.source) {
            (InputKind::Text, Some(_), None) => return Ok(()),
            (InputKind::Text, None, _) => return Err(("text".into(), "is required in a text block")),
            (InputKind::Text, ..) => return Err(("source".into(), "does not belong in a text block")),
            (_, Some(_), _) => return Err(("text".into(), "belongs in a text block of its own")),
            (_, _, None) => return Err(("source".into(), "is required in an image or a document")),
            (_, _, Some(source)) => source,
        };
        let text = |member: &str| source.get(member).and_then(Value::as_str).filter(|text| !text.is_empty());
        let required: &[&str] = match text("type") {
            Some("base64" | "text") => &["media_type", "data"],
            Some("url") => &["url"],
            Some("file") => &["file_id"],
            Some("content") => &[],
            _ => return Err(("source.type".into(), "expected `base64`, `text`, `url`, `file` or `content`")),
        };
        if let Some(missing) = required.iter().find(|member| text(member).is_none()) {
            return Err((format!("source.{missing}"), "is required, as a string that is not empty"));
        }
        // The CLI would swap broken data for a note to the model, and the host would never know.
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(&byte);
        if text("type") == Some("base64") && !text("data").unwrap_or_default().bytes().all(is_base64) {
            return Err(("source.data".into(), "expected plain base64, with no `data:` prefix"));
        }
        Ok(())
    }
}

/// Blank to JavaScript too, which counts a BOM as white space.
pub fn is_blank(text: &str) -> bool {
    text.chars().all(|character| character.is_whitespace() || character == '\u{feff}')
}
