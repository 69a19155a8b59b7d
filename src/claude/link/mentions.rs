//! The files that a prompt names with `@`. The CLI leaves some of them out, and prints nothing about it.

use std::path::Path;

use serde_json::value::RawValue;

use crate::json::Fields;

const MAX_MENTIONS: usize = 100;
const MAX_PATH_BYTES: usize = 4096;
const MAX_TEXT_BYTES: u64 = 256 << 10;
/// The CLI takes 25,000 tokens of a file, and a token has at least one byte.
const SURELY_FITTING_BYTES: u64 = 25_000;
/// These have limits of their own, and the CLI shrinks an image that is too large.
const MEDIA_EXTENSIONS: [&str; 6] = ["png", "jpg", "jpeg", "gif", "webp", "pdf"];
/// The CLI goes by the extension alone. These are the common ones of those that it refuses.
const BINARY_EXTENSIONS: &str = "7z bin bmp class db dll doc docx exe gz ico jar mov mp3 mp4 ppt pptx pyc so sqlite \
    tar ttf wasm wav xls xlsx zip";

/// The paths as they were typed, each once. The CLI looks only in a prompt's last block.
pub fn in_prompt(content: &RawValue) -> Vec<String> {
    if !content.get().contains('@') {
        return Vec::new();
    }
    let last_block = || Fields::of(serde_json::from_str::<Vec<&RawValue>>(content.get()).ok()?.last()?).get("text");
    in_text(&serde_json::from_str::<String>(content.get()).ok().or_else(last_block).unwrap_or_default())
}

pub fn in_text(text: &str) -> Vec<String> {
    let starts =
        text.match_indices('@').filter(|(at, _)| text[..*at].chars().next_back().is_none_or(char::is_whitespace));
    let mut paths = Vec::new();
    for path in starts.take(MAX_MENTIONS).filter_map(|(at, _)| path_at(&text[at + 1..])) {
        if !paths.iter().any(|known| known == path) {
            paths.push(path.to_owned());
        }
    }
    paths
}

fn path_at(text: &str) -> Option<&str> {
    let text = crate::json::prefix(text, MAX_PATH_BYTES);
    let mention = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?.0,
        None => text
            .split(char::is_whitespace)
            .next()?
            .trim_end_matches(|last: char| !last.is_alphanumeric() && last != '_'),
    };
    // A range of lines may follow, as in `#L1-3`.
    mention.split('#').next().filter(|path| !path.is_empty())
}

/// What the CLI is going to do with a file.
pub enum Prospect {
    /// It is attached, or it is no file and so just a word of the prompt.
    Fine,
    /// That depends on its tokens, which only the API can count.
    Uncertain,
    LeftOut(&'static str),
}

/// It blocks.
pub fn prospect(path: &Path) -> Prospect {
    let Some(bytes) = path.metadata().ok().filter(|metadata| metadata.is_file()).map(|file| file.len()) else {
        return Prospect::Fine;
    };
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if BINARY_EXTENSIONS.split(' ').any(|binary| binary == extension) {
        Prospect::LeftOut("it is a binary file, so it is left out")
    } else if std::fs::File::open(path).is_err() {
        Prospect::LeftOut("it can't be opened, so it is left out")
    } else if bytes <= SURELY_FITTING_BYTES || MEDIA_EXTENSIONS.contains(&extension.as_str()) {
        Prospect::Fine
    } else if bytes > MAX_TEXT_BYTES {
        Prospect::LeftOut("it is over 256 KiB, so it is left out")
    } else {
        Prospect::Uncertain
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mention_starts_a_word_and_ends_before_punctuation() {
        let text = "@a.txt, me@b.c @\"c d.txt\"\n@~/e.rs#L1-3 (see @a.txt). @ @\"open";
        let blocks = json!([{ "type": "text", "text": "@first" }, { "type": "text", "text": text }]);
        for content in [json!(text), blocks] {
            assert_eq!(in_prompt(&crate::json::raw(&content)), ["a.txt", "c d.txt", "~/e.rs"]);
        }
    }
}
