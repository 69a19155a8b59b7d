//! A tool's result as the host gets it, in live events and in history alike.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json;
use crate::wire::content::Block;

const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_MEDIA_BYTES: usize = 8 << 20;

/// A tool result as blocks, within the size limits.
#[derive(Default)]
pub struct ResultContent {
    pub blocks: Vec<Block>,
    pub truncated: bool,
    text_bytes: usize,
}

#[derive(Deserialize)]
struct BlockParts<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    text: Option<&'a RawValue>,
    source: Option<MediaSource<'a>>,
}

#[derive(Deserialize)]
struct MediaSource<'a> {
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

impl ResultContent {
    /// `content` is a string or a list of blocks.
    pub fn read(content: Option<&RawValue>) -> Self {
        let mut read = Self::default();
        match content.map(|content| (content, serde_json::from_str::<Vec<&RawValue>>(opening_list(content)))) {
            Some((_, Ok(blocks))) => blocks.into_iter().for_each(|block| read.push_block(block)),
            Some((text, Err(_))) => read.push_text(text),
            None => {}
        }
        read
    }

    fn push_block(&mut self, block: &RawValue) {
        let Ok(parts) = serde_json::from_str::<BlockParts>(block.get()) else { return };
        let encoded = parts.source.and_then(|source| source.data).unwrap_or(block).get();
        match parts.text {
            Some(text) if parts.kind == "text" => self.push_text(text),
            _ if encoded.len().saturating_sub(2) / 4 * 3 > MAX_MEDIA_BYTES => self.truncated = true,
            _ => self.blocks.push(Block(block.to_owned())),
        }
    }

    fn push_text(&mut self, quoted: &RawValue) {
        let room = MAX_TEXT_BYTES - self.text_bytes;
        let Some(text) = json::string_start(quoted, room + 1) else { return };
        let kept = json::prefix(&text, room);
        self.truncated |= kept.len() < text.len();
        self.text_bytes += kept.len();
        if !kept.is_empty() {
            self.blocks.push(Block::text(kept));
        }
    }
}

/// Spares the parser a huge string, which it would copy into its error.
fn opening_list(content: &RawValue) -> &str {
    if content.get().starts_with('[') { content.get() } else { "" }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read(content: Value) -> (Value, bool) {
        let read = ResultContent::read(Some(&json::raw(&content)));
        (serde_json::to_value(read.blocks).unwrap(), read.truncated)
    }

    #[test]
    fn a_string_becomes_one_text_block() {
        assert_eq!(read(json!("hi")), (json!([{ "type": "text", "text": "hi" }]), false));
    }

    #[test]
    fn text_is_cut_and_large_media_left_out() {
        let image = |bytes: usize| json!({ "type": "image", "source": { "data": "A".repeat(bytes / 3 * 4) } });
        let (blocks, truncated) =
            read(json!([{ "type": "text", "text": "é".repeat(1 << 20) }, image(9 << 20), image(3)]));
        assert!(truncated);
        assert_eq!(blocks[0]["text"].as_str().unwrap().len(), 1 << 20);
        assert_eq!(blocks[1], image(3));
    }
}
