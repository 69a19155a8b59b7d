//! A delta as the CLI usually prints it. Nearly all of its lines have this one layout, and comparing the fixed text costs
//! far less than parsing it. The values between are parsed as JSON. Any other layout is left to the general reader.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{BlockKind, Frame, StreamEvent};
use crate::json::Text;

const KINDS: [(&str, BlockKind); 3] = [
    (r#","delta":{"type":"text_delta","text":"#, BlockKind::Text),
    (r#","delta":{"type":"thinking_delta","thinking":"#, BlockKind::Thinking),
    (r#","delta":{"type":"input_json_delta","partial_json":"#, BlockKind::ToolInput),
];

pub(super) fn read(line: &str) -> Option<Frame<'_>> {
    let mut rest = line;
    let index = value_after(r#"{"type":"stream_event","event":{"type":"content_block_delta","index":"#, &mut rest)?;
    let (kind, Text(text)) = KINDS.iter().find_map(|&(fixed, kind)| Some((kind, value_after(fixed, &mut rest)?)))?;
    value_after::<IgnoredAny>(r#"}},"session_id":"#, &mut rest)?;
    value_after::<IgnoredAny>(r#","parent_tool_use_id":null,"uuid":"#, &mut rest)?;
    // Only thinking has this member.
    value_after::<IgnoredAny>(r#","thinking_display":"#, &mut rest);
    let Text(message_id) = value_after(r#","api_message_id":"#, &mut rest)?;
    let event = StreamEvent::Delta { index, kind, text };
    (rest == "}").then_some(Frame::Stream { message_id: Some(message_id), event })
}

/// Moves `rest` past the fixed text and the value, if both are there.
fn value_after<'a, T: Deserialize<'a>>(fixed: &str, rest: &mut &'a str) -> Option<T> {
    let json = rest.strip_prefix(fixed)?;
    let mut values = serde_json::Deserializer::from_str(json).into_iter();
    let value = values.next()?.ok()?;
    *rest = json.get(values.byte_offset()..)?;
    Some(value)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;
    use crate::json::Fields;

    /// As CLI 2.1.358 printed it, with shorter ids.
    const THINKING: &str = concat!(
        r#"{"type":"stream_event","event":{"type":"content_block_delta","index":0,"#,
        r#""delta":{"type":"thinking_delta","thinking":"hm"}},"session_id":"s","parent_tool_use_id":null,"#,
        r#""uuid":"u","thinking_display":"updates","api_message_id":"m"}"#,
    );

    fn delta(frame: Option<Frame>) -> Option<(Option<String>, usize, u8, String)> {
        let Frame::Stream { message_id, event: StreamEvent::Delta { index, kind, text } } = frame? else { return None };
        Some((message_id.map(Into::into), index, kind as u8, text.into()))
    }

    #[test]
    fn the_real_clis_deltas_have_the_usual_layout() {
        let recording = include_str!("../../../../fixtures/recordings/tools.jsonl");
        let lines = recording.lines().filter_map(|record| Some(Fields::parse(record).ok()?.raw("data")?.get()));
        let deltas: Vec<_> = lines.filter(|line| delta(Frame::parse_any(line)).is_some()).collect();
        assert!(!deltas.is_empty());
        for line in deltas.into_iter().chain([THINKING]) {
            assert_eq!(delta(read(line)), delta(Frame::parse_any(line)), "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_read_is_what_the_general_reader_gives(
            index: u16,
            fixed in prop::sample::select(KINDS.map(|(fixed, _)| fixed).to_vec()),
            text in r#"[a"\\}\n,é😀]{0,8}"#,
            display in r#"(,"thinking_display":"updates")?"#,
            damage in r#"([0"\\{}:, -]|null|"x":1,)?"#,
        ) {
            let (start, text) = (r#"{"type":"stream_event","event":{"type":"content_block_delta","index":"#, json!(text));
            let ids = r#"}},"session_id":"s","parent_tool_use_id":null,"uuid":"u""#;
            let line = format!(r#"{start}{index}{fixed}{text}{ids}{display},"api_message_id":"m"}}"#);
            prop_assert!(read(&line).is_some());
            prop_assert_eq!(delta(read(&line)), delta(Frame::parse_any(&line)));
            for (at, character) in line.char_indices() {
                for resume in [at, at + character.len_utf8()] {
                    let damaged = format!("{}{damage}{}", &line[..at], &line[resume..]);
                    prop_assert_eq!(delta(Frame::parse(&damaged)), delta(Frame::parse_any(&damaged)), "{}", damaged);
                }
            }
        }
    }
}
