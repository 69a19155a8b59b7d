//! The fuzz targets, compiled into the binary under `--cfg fuzzing`. `scripts/fuzz` runs them.
//!
//! An input is lines, as on the link. Each is parsed and goes on into a session, whose every frame is checked.

use std::sync::LazyLock;
use std::time::Duration;

use serde_json::{Value, json};
use uuid::Uuid;

use crate::controller::simulation::rig::Rig;
use crate::controller::{Input, Policy};
use crate::frontend::native::decode::{Decoded, decode};
use crate::frontend::native::envelope::HostFrame;
use crate::recording::Mask;
use crate::transport::lines::Line;
use crate::wire::ops::Op;

static TARGET: LazyLock<fn(&mut Rig, &[u8])> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("host") => host_lines,
    Ok("cli") => cli_lines,
    Ok("acp") => acp_lines,
    Ok("import") => |_, input| crate::fuzz_import::import(input),
    _ => panic!("set FUZZ_TARGET to host, cli, acp or import"),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut rig = Rig::new(Policy::default());
    TARGET(&mut rig, input);
    rig.feed("shutdown".into(), Input::Shutdown);
    rig.feed("abandon".into(), Input::Abandon);
    rig.check_all_ended();
});

fn lines(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    input.split(|byte| *byte == b'\n')
}

/// The ids are those of the seeds.
fn submit(rig: &mut Rig, number: u128, mode: &str) {
    rig.request("input.submit", json!({ "text": "go", "mode": mode, "turn_id": Uuid::from_u128(number) }));
}

fn open_session(rig: &mut Rig) {
    let tools = json!([{ "name": "lookup", "description": "Looks up.", "input_schema": { "type": "object" } }]);
    let hooks = json!([{ "event": "PreToolUse" }]);
    rig.open(json!({ "tools": tools, "hooks": hooks, "elicitation": true, "raw_events": true }));
    submit(rig, 1, "queue");
}

/// Requests 1 to 4 are open, one of each kind.
fn host_lines(rig: &mut Rig, input: &[u8]) {
    open_session(rig);
    let call = json!({ "id": 1, "method": "tools/call", "params": { "name": "lookup" } });
    for request in [
        json!({ "subtype": "can_use_tool", "tool_name": "Ask", "input": { "questions": [{ "question": "q" }] } }),
        json!({ "subtype": "mcp_message", "server_name": "sidecar", "message": call }),
        json!({ "subtype": "hook_callback", "callback_id": "0" }),
        json!({ "subtype": "elicitation" }),
    ] {
        rig.cli(json!({ "type": "control_request", "request_id": request["subtype"], "request": request }));
    }
    let mut mask = Mask::default();
    for line in lines(input) {
        mask.line("from_host_aside", &String::from_utf8_lossy(line));
        decode(&mut Line::TooLong { start: line.into() });
        // The checks tell requests apart by their ids, so each gets a new one.
        let frame = match decode(&mut Line::Whole(line.into())) {
            Decoded::Frame(HostFrame::Request { op: Some(op), params, .. }) if Op::read(&op, params).is_ok() => {
                let (id, params) = (rig.new_id(), params.map_or("{}", |params| params.get()));
                format!(r#"{{"kind":"request","id":{id},"op":"{op}","params":{params}}}"#)
            }
            Decoded::Frame(HostFrame::Response { id, answer }) => match answer {
                Ok(result) => format!(r#"{{"kind":"response","id":{id},"result":{result}}}"#),
                Err(message) => format!(r#"{{"kind":"response","id":{id},"error":{}}}"#, Value::from(message)),
            },
            _ => continue,
        };
        rig.host_line(&frame);
    }
}

/// A line of one character stands for something else that happens between two of the CLI's.
fn cli_lines(rig: &mut Rig, input: &[u8]) {
    open_session(rig);
    submit(rig, 2, "steer");
    submit(rig, 3, "queue");
    let mut mask = Mask::default();
    for line in lines(input) {
        match line {
            b"." => rig.wait(Duration::from_secs(4)),
            b"!" => _ = rig.request("turn.interrupt", json!({ "stop_tasks": true })),
            b"r" => _ = rig.request("session.read", json!({})),
            b"c" => _ = rig.request("session.context", json!({})),
            b"s" => _ = rig.request("side.ask", json!({ "question": "why?" })),
            [id @ b'1'..=b'9'] => {
                rig.host(&json!({ "kind": "response", "id": id - b'0', "result": { "behavior": "allow" } }))
            }
            _ => {
                let mut line = line.to_vec();
                crate::json::repair_surrogates(&mut line);
                let line = String::from_utf8_lossy(&line);
                mask.line("from_cli", &line);
                rig.line(1, &line);
            }
        }
    }
}

/// The options and prompts that an editor's lines come to go on into a session.
fn acp_lines(rig: &mut Rig, input: &[u8]) {
    open_session(rig);
    for (op, params) in lines(input).flat_map(crate::frontend::acp::fuzz::ops_of) {
        if Op::read(op, Some(&crate::json::raw(&params))).is_ok() {
            rig.request(op, params);
        }
    }
}
