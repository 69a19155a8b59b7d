//! The targets for the links and for their recordings.
//!
//! An input is lines. In a whole target, what parses goes on into a session, whose every frame is checked.

use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::claude::link::answers;
use crate::claude::link::frames::Frame;
use crate::claude::link::frames::damaged::{self, LinePiece};
use crate::controller::{Input, Policy};
use crate::frontend::native::decode::{Decoded, decode};
use crate::hub::host_frame::HostFrame;
use crate::recording::Mask;
use crate::simulation::rig::Rig;
use crate::transport::lines::Line;
use crate::wire::ops::Op;

fn lines(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split(|byte| *byte == b'\n')
}

/// The ids are those of the seeds.
fn submit(rig: &mut Rig, number: u128, mode: &str) {
    rig.request("input.submit", json!({ "text": "go", "mode": mode, "turn_id": Uuid::from_u128(number) }));
}

fn in_session(play: impl FnOnce(&mut Rig)) {
    let mut rig = Rig::new(Policy::default());
    let tools = json!([{ "name": "lookup", "description": "Looks up.", "input_schema": { "type": "object" } }]);
    let hooks = json!([{ "event": "PreToolUse" }]);
    rig.open(json!({ "tools": tools, "hooks": hooks, "elicitation": true, "raw_events": true }));
    submit(&mut rig, 1, "queue");
    play(&mut rig);
    rig.feed("shutdown".into(), Input::Shutdown);
    rig.feed("abandon".into(), Input::Abandon);
    rig.check_all_ended();
}

pub fn host_frames(input: &[u8]) -> Vec<String> {
    let mut mask = Mask::default();
    // The checks tell requests apart by their ids, so each gets a new one.
    let frames = lines(input).zip(1_000_000..).filter_map(|(line, new_id)| {
        mask.line("from_host_aside", None, &String::from_utf8_lossy(line));
        decode(&mut Line::TooLong { start: line.into() });
        Some(match decode(&mut Line::Whole(line.into())) {
            Decoded::Frame(HostFrame::Request { op: Some(op), params, .. }) if Op::read(&op, params).is_ok() => {
                let params = params.map_or("{}", |params| params.get());
                format!(r#"{{"kind":"request","id":{new_id},"op":"{op}","params":{params}}}"#)
            }
            Decoded::Frame(HostFrame::Response { id, answer }) => match answer {
                Ok(result) => format!(r#"{{"kind":"response","id":{id},"result":{result}}}"#),
                Err(message) => format!(r#"{{"kind":"response","id":{id},"error":{}}}"#, Value::from(message)),
            },
            _ => return None,
        })
    });
    frames.collect()
}

/// Requests 1 to 4 are open, one of each kind.
pub fn host(input: &[u8]) {
    let frames = host_frames(input);
    if frames.is_empty() {
        return;
    }
    in_session(|rig| {
        let call = json!({ "id": 1, "method": "tools/call", "params": { "name": "lookup" } });
        for request in [
            json!({ "subtype": "can_use_tool", "tool_name": "Ask", "input": { "questions": [{ "question": "q" }] } }),
            json!({ "subtype": "mcp_message", "server_name": "sidecar", "message": call }),
            json!({ "subtype": "hook_callback", "callback_id": "0" }),
            json!({ "subtype": "elicitation" }),
        ] {
            rig.cli(json!({ "type": "control_request", "request_id": request["subtype"], "request": request }));
        }
        frames.iter().for_each(|frame| _ = rig.host_line(frame));
    });
}

pub fn cli_text(input: &[u8]) -> String {
    let mut input = input.to_vec();
    crate::json::repair_surrogates(&mut input);
    String::from_utf8_lossy(&input).into_owned()
}

pub fn has_cli_frame(text: &str) -> bool {
    let (mut mask, mut has_frame) = (Mask::default(), false);
    for line in text.split('\n') {
        mask.line("from_cli", Some(1), line);
        for piece in damaged::split(line) {
            let LinePiece::Frame(frame) = piece else { continue };
            let frame = Frame::parse(frame);
            if let Some(Frame::Response { answer: Ok(answer), .. }) = frame {
                _ = (answers::initialized(answer), answers::total_spend(answer), answers::context_usage(answer));
            }
            has_frame |= !matches!(frame, None | Some(Frame::Other));
        }
    }
    has_frame
}

/// A line of one character stands for something else that happens between two of the CLI's.
pub fn cli(input: &[u8]) {
    let input = cli_text(input);
    if !has_cli_frame(&input) {
        return;
    }
    in_session(|rig| {
        submit(rig, 2, "steer");
        submit(rig, 3, "queue");
        for line in input.split('\n') {
            match line.as_bytes() {
                b"." => rig.wait(Duration::from_secs(4)),
                b"!" => _ = rig.request("turn.interrupt", json!({ "stop_tasks": true })),
                b"r" => _ = rig.request("session.read", json!({})),
                b"c" => _ = rig.request("session.context", json!({})),
                b"s" => _ = rig.request("side.ask", json!({ "question": "why?" })),
                [id @ b'1'..=b'9'] => {
                    rig.host(&json!({ "kind": "response", "id": id - b'0', "result": { "behavior": "allow" } }))
                }
                _ => rig.line(1, line),
            }
        }
    });
}

pub fn acp_ops(input: &[u8]) -> Vec<(&'static str, Value)> {
    let mut ops: Vec<_> = lines(input).flat_map(crate::frontend::acp::fuzz::ops_of).collect();
    ops.retain(|(op, params)| Op::read(op, Some(&crate::json::raw(params))).is_ok());
    ops
}

/// The options and prompts that an editor's lines come to go on into a session.
pub fn acp(input: &[u8]) {
    let ops = acp_ops(input);
    if !ops.is_empty() {
        in_session(|rig| ops.into_iter().for_each(|(op, params)| _ = rig.request(op, params)));
    }
}

/// The input is the rest of a recording in which a turn runs. An edited file may break promises, but nothing may panic.
pub fn recording(input: &[u8]) {
    const START: &[u8] = br#"{"recording":1,"previews":true}
{"kind":"from_host","data":{"kind":"request","id":1,"op":"session.start"}}
{"kind":"launched","session":1}
{"kind":"from_cli","session":1,"data":{"type":"control_response","response":{"request_id":"1"}}}
{"kind":"from_cli","session":1,"data":{"type":"control_response","response":{"request_id":"2"}}}
{"kind":"from_host","data":{"kind":"request","id":2,"op":"input.submit","params":{"text":"go"}}}
{"kind":"ids","data":["00000000-0000-0000-0000-000000000001"]}
"#;
    let has_record = lines(input).next().is_some_and(|line| serde_json::from_slice::<IgnoredAny>(line).is_ok());
    let start = if has_record { START } else { b"{\"recording\":1}\n" };
    _ = crate::recording::play(&[start, input].concat()[..], &mut std::io::sink());
}
