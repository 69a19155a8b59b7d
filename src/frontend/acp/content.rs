//! Content blocks, from ACP's form to the model's and back.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Value, json};

use super::rpc::{Result, RpcError};
use super::update::AcpContent;
use crate::claude::link::slash_commands;
use crate::json::Fields;
use crate::wire::content::Block;
use crate::wire::input::{InputBlock, InputKind, is_blank};

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
pub const CONTEXT_START: &str = "<context ref=\"";
const CONTEXT_END: &str = "</context>";

#[derive(Clone, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum PromptBlock {
    Text { text: String },
    Image { data: Option<String>, mime_type: Option<String>, uri: Option<String> },
    Audio {},
    ResourceLink { uri: String },
    Resource { resource: Resource },
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    uri: String,
    mime_type: Option<String>,
    text: Option<String>,
    blob: Option<String>,
}

impl PromptBlock {
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text { text } = self { Some(text) } else { None }
    }
}

/// Embedded text goes last, so that the user's own words stay together. A blank prompt gives no blocks.
pub fn for_model(prompt: Vec<PromptBlock>) -> Result<Vec<InputBlock>> {
    let (mut blocks, mut contexts) = (Vec::new(), Vec::new());
    for (index, block) in prompt.into_iter().enumerate() {
        let refuse = |problem: &str| RpcError::bad_param(&format!("prompt[{index}]"), problem);
        match block {
            PromptBlock::Text { text: words } if is_blank(&words) => {}
            PromptBlock::Text { text: words } if blocks.is_empty() => {
                blocks.push(text(slash_commands::as_typed(words)))
            }
            PromptBlock::Text { text: words } => blocks.push(text(words)),
            PromptBlock::ResourceLink { uri } => blocks.push(text(link(&uri))),
            PromptBlock::Audio {} => return Err(refuse("the model takes no audio; send text or an image")),
            PromptBlock::Image { data: Some(data), mime_type, .. } if !data.is_empty() => {
                blocks.push(encoded(InputKind::Image, &media_type(mime_type), data));
            }
            PromptBlock::Image { uri: Some(url), .. } if url.starts_with("http") => {
                blocks.push(media(InputKind::Image, json!({ "type": "url", "url": url })));
            }
            PromptBlock::Image { .. } => return Err(refuse("an image needs `data`, or an http `uri`")),
            PromptBlock::Resource { resource: Resource { uri, mime_type, text: words, blob } } => {
                let context = |words: &str| text(format!("\n{CONTEXT_START}{uri}\">\n{words}\n{CONTEXT_END}"));
                blocks.push(text(link(&uri)));
                match (words, blob, media_type(mime_type).as_str()) {
                    (Some(words), ..) => contexts.push(context(&words)),
                    (_, Some(blob), kind) if IMAGE_TYPES.contains(&kind) => {
                        blocks.push(encoded(InputKind::Image, kind, blob));
                    }
                    (_, Some(blob), kind @ "application/pdf") => blocks.push(encoded(InputKind::Document, kind, blob)),
                    (_, Some(blob), kind) => {
                        let bytes = BASE64_STANDARD.decode(blob).map_err(|_| refuse("`blob` is not base64"))?;
                        contexts.push(context(&if bytes.contains(&0) {
                            format!("{} bytes of binary data ({kind}), which are left out", bytes.len()).into()
                        } else {
                            String::from_utf8_lossy(&bytes)
                        }));
                    }
                    (None, None, _) => return Err(refuse("a resource needs `text` or `blob`")),
                }
            }
        }
    }
    blocks.append(&mut contexts);
    Ok(blocks)
}

pub fn text(text: String) -> InputBlock {
    InputBlock { kind: InputKind::Text, text: Some(text), source: None, title: None, context: None, citations: None }
}

fn media(kind: InputKind, source: Value) -> InputBlock {
    InputBlock { kind, text: None, source: serde_json::from_value(source).ok(), ..text(String::new()) }
}

fn encoded(kind: InputKind, media_type: &str, data: String) -> InputBlock {
    media(kind, json!({ "type": "base64", "media_type": media_type, "data": data }))
}

fn media_type(given: Option<String>) -> String {
    let given = given.unwrap_or_default().to_lowercase();
    given.split(';').next().unwrap_or_default().trim().replace("image/jpg", "image/jpeg")
}

/// The bracket before the `@` keeps the CLI from reading the file by itself.
fn link(uri: &str) -> String {
    match uri.split_once("://") {
        Some(("file" | "zed", path)) => {
            format!("[@{}]({uri})", path.trim_end_matches('/').rsplit('/').next().unwrap_or(path))
        }
        _ => uri.into(),
    }
}

/// A stored prompt without the text that was embedded in it. Its links stay.
pub fn without_context(prompt: &str) -> &str {
    match prompt.split_once(&format!("\n{CONTEXT_START}")) {
        Some((words, rest)) if rest.trim_end().ends_with(CONTEXT_END) => words.trim_end(),
        _ => prompt,
    }
}

/// A block of a stored prompt or of a tool's result. One that ACP has no form for is named.
pub fn for_client(block: &Block) -> AcpContent {
    let block = Fields::of(&block.0);
    let (kind, source) = (block.string("type"), block.object("source"));
    match (kind.as_str(), source.get("data")) {
        ("text", _) => AcpContent::Text { text: block.string("text") },
        ("image", Some(data)) => AcpContent::Image { data, mime_type: source.string("media_type") },
        _ => {
            let name = block.get("tool_name").or_else(|| source.get("url"));
            AcpContent::Text { text: name.unwrap_or_else(|| format!("[{kind}]")) }
        }
    }
}
