//! One line of the host as a frame, or why it is none.

use crate::hub::host_frame::HostFrame;
use crate::json::{self, Fields};
use crate::text;
use crate::transport::lines::Line;

const MAX_DEPTH: usize = 128;

pub enum Decoded<'a> {
    Blank,
    Frame(HostFrame<'a>),
    /// As much of the envelope as the line's start shows.
    TooLarge(HostFrame<'a>),
    Malformed(String),
}

pub fn decode(line: &mut Line) -> Decoded<'_> {
    match line {
        Line::Whole(bytes) => {
            json::repair_surrogates(bytes);
            whole(bytes).unwrap_or_else(Decoded::Malformed)
        }
        Line::TooLong { start } => {
            let start = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            let fields = Fields::parse_start(text::of_line(start.as_bytes()).unwrap_or_default().trim());
            if fields.text("kind").is_some() && fields.has("id") {
                return Decoded::TooLarge(HostFrame::read(&fields));
            }
            Decoded::Malformed("it is over 64 MiB, and its start shows no `kind` and `id`".into())
        }
    }
}

fn whole(bytes: &[u8]) -> Result<Decoded<'_>, String> {
    let text = text::of_line(bytes).map_err(|error| format!("{error}; {HOW_TO_SEND}"))?.trim();
    if text.is_empty() {
        return Ok(Decoded::Blank);
    }
    if !text.starts_with('{') {
        let is_member = text.starts_with('"') && text.contains("\":") || text.starts_with('}');
        return Err(if is_member { PRETTY.into() } else { format!("it is no JSON object; {HOW_TO_SEND}") });
    }
    // A response may echo a tool's input, and the model decides how deep that is.
    if is_too_deep(text.as_bytes()) && !Fields::parse_start(text).is("kind", "response") {
        return Err(format!("it is nested over {MAX_DEPTH} deep"));
    }
    let fields = Fields::parse(text).map_err(|error| explain(text, &error))?;
    let frame = HostFrame::read(&fields);
    if let HostFrame::Request { id, params: None, .. } = &frame
        && fields.iter().any(|(name, _)| !matches!(name, "kind" | "id" | "op" | "params"))
    {
        tracing::warn!("request {id} has no `params`, and its members beside `kind`, `id` and `op` are ignored");
    }
    Ok(Decoded::Frame(frame))
}

const HOW_TO_SEND: &str = "send one JSON object per line, in UTF-8 and not UTF-16";
const PRETTY: &str = "it looks like part of pretty-printed JSON; send each frame on one line";

fn explain(text: &str, error: &serde_json::Error) -> String {
    if error.is_eof() && text.ends_with(['{', '[', ',', ':']) {
        return PRETTY.into();
    }
    format!("it is not valid JSON: {}; {HOW_TO_SEND}", error.to_string().replace(" at line 1 column ", " at column "))
}

/// JSON that only passes through is never parsed into a tree, so the parser's own limit does not see it.
fn is_too_deep(text: &[u8]) -> bool {
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(byte) = text.get(at) {
        at += 1;
        match byte {
            b'{' | b'[' if depth == MAX_DEPTH => return true,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            b'"' => at = string_end(text, at),
            _ => {}
        }
    }
    false
}

fn string_end(text: &[u8], mut at: usize) -> usize {
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if text[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    text.len()
}
