//! Properties of the way from the host's bytes to its frames.

use bytes::BytesMut;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tokio_util::codec::Decoder;

use super::decode::{Decoded, decode};
use crate::hub::host_frame::HostFrame;
use crate::transport::lines::{Line, LineDecoder};

/// The lines of a stream that arrives in chunks of these sizes, over and over.
fn split(mut stream: &[u8], sizes: &[usize], max_bytes: usize) -> Vec<Line> {
    let (mut decoder, mut buffer, mut lines) = (LineDecoder::new(max_bytes), BytesMut::new(), Vec::new());
    for size in sizes.iter().cycle() {
        let Some(chunk) = stream.split_off(..stream.len().min(*size)).filter(|chunk| !chunk.is_empty()) else { break };
        buffer.extend_from_slice(chunk);
        lines.extend(std::iter::from_fn(|| decoder.decode(&mut buffer).unwrap()));
        assert!(buffer.len() <= max_bytes + 1, "a long line is buffered");
    }
    lines.extend(std::iter::from_fn(|| decoder.decode_eof(&mut buffer).unwrap()));
    lines
}

fn sizes() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(1..40_usize, 1..6)
}

/// Any bytes, most of them with a meaning to one of the decoders.
fn noise() -> impl Strategy<Value = Vec<u8>> {
    let pieces = r#"{ } [ ] " \ : , \ud83d \ude00 "kind":"request" "id":1 null é"#.split(' ');
    let pieces: Vec<_> = pieces.chain(["\n", "\r\n", "\r", " ", "\0", "\u{feff}"]).map(Vec::from).collect();
    let piece = prop_oneof![4 => select(pieces), 1 => any::<u8>().prop_map(|byte| vec![byte])];
    prop::collection::vec(piece, 0..60).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn lines_do_not_depend_on_the_chunks(stream in noise(), sizes in sizes(), max_bytes in 1..50_usize) {
        let expected = stream.split_inclusive(|byte| *byte == b'\n').map(|line| {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            if line.strip_suffix(b"\r").unwrap_or(line).len() > max_bytes {
                return Line::TooLong { start: line[..max_bytes].into() };
            }
            Line::Whole(line.into())
        });
        prop_assert_eq!(split(&stream, &sizes, max_bytes), expected.collect::<Vec<_>>());
    }

    #[test]
    fn a_frame_arrives_whole_whatever_came_before(
        noise in noise(),
        id in any::<i64>(),
        text in any::<String>(),
        before in select(vec!["", " ", "\u{feff}", "\r\n\t"]),
        after in select(vec!["", "\n", "\r\n", " \n"]),
        sizes in sizes(),
    ) {
        let sent = json!({ "text": text }).to_string();
        let frame = format!("\n{before}{{\"kind\":\"request\",\"id\":{id},\"op\":\"x\",\"params\":{sent}}}{after}");
        let mut lines = split(&[&noise, frame.as_bytes()].concat(), &sizes, 1000);
        let Some(Decoded::Frame(HostFrame::Request { id: read, op, params })) = lines.iter_mut().map(decode).fold(None, |_, last| Some(last)) else {
            return Err(TestCaseError::fail("the last line is no request"));
        };
        prop_assert_eq!((read.to_string(), op, params.map(|params| params.get())), (id.to_string(), Some("x".into()), Some(&*sent)));
    }

    #[test]
    fn a_line_is_a_frame_only_if_it_is_a_json_object(inside in noise()) {
        let mut line = Line::Whole([b"{\"a\":\"", &inside[..inside.len().min(12)], b"\"}"].concat()[..].into());
        let is_frame = matches!(decode(&mut line), Decoded::Frame(_));
        let Line::Whole(repaired) = line else { unreachable!() };
        prop_assert_eq!(is_frame, serde_json::from_slice::<serde_json::Value>(&repaired).is_ok());
    }
}
