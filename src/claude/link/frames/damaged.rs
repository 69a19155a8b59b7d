//! What can be saved of a line that is no frame as it stands. A wrapper script or a library may write to the CLI's
//! stdout with no line end, or into the middle of a frame.

use serde::de::IgnoredAny;

use crate::json::Fields;

/// Each try may read the rest of the line, so their number is bounded.
const MAX_TRIES: usize = 32;

#[derive(Debug, PartialEq)]
pub enum LinePiece<'a> {
    Frame(&'a str),
    Noise(&'a str),
}

/// Cuts a line into whole frames and the noise around them.
pub fn split(line: &str) -> Vec<LinePiece<'_>> {
    let (mut pieces, mut noise_start, mut from) = (Vec::new(), 0, 0);
    for _ in 0..MAX_TRIES {
        let Some(start) = line[from..].find("{\"").map(|found| from + found) else { break };
        let mut values = serde_json::Deserializer::from_str(&line[start..]).into_iter::<IgnoredAny>();
        let is_whole = matches!(values.next(), Some(Ok(_)));
        from = start + if is_whole { values.byte_offset() } else { 1 };
        // An object inside a broken frame may be a tool's input, which the model wrote. It must never count as a frame.
        let is_nested = line[from..].trim_start().starts_with([',', '}', ']']);
        if is_whole && !is_nested && Fields::parse_start(&line[start..from]).text("type").is_some() {
            pieces.extend([LinePiece::Noise(line[noise_start..start].trim()), LinePiece::Frame(&line[start..from])]);
            noise_start = from;
        }
    }
    pieces.push(LinePiece::Noise(line[noise_start..].trim()));
    pieces.retain(|piece| *piece != LinePiece::Noise(""));
    pieces
}

/// A control request of which only remains are left.
pub struct LostRequest<'a> {
    pub id: Option<&'a str>,
}

impl<'a> LostRequest<'a> {
    pub fn find(noise: &'a str) -> Option<Self> {
        let (_, request) = noise.split_once(r#"{"type":"control_request""#)?;
        let id = request.split_once(r#""request_id":""#).and_then(|(_, rest)| Some(rest.split_once('"')?.0));
        let is_plain = |id: &&str| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        Some(Self { id: id.filter(is_plain) })
    }
}

#[cfg(test)]
mod tests {
    use super::LinePiece::{Frame, Noise};
    use super::*;

    const FRAME: &str = r#"{"type":"result","result":"{\"é"}"#;

    #[test]
    fn frames_are_found_wherever_the_noise_is() {
        for before in ["Loading... ", r#"{"level":1}"#, r#"{"type":"user","message":{"a":"cut"#, "\u{1b}[0m"] {
            let line = format!("{before}{FRAME}{FRAME} done");
            assert_eq!(split(&line), [Noise(before.trim()), Frame(FRAME), Frame(FRAME), Noise("done")]);
        }
    }

    #[test]
    fn an_object_inside_a_broken_frame_is_no_frame() {
        for line in [format!(r#"{{"type" "assistant","input":{FRAME}}}"#), format!(r#"ut":[{FRAME},{FRAME}]}}"#)] {
            assert_eq!(split(&line), [Noise(&line)]);
        }
    }
}
