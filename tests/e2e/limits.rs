//! The stated limits: each is reached, passed by one, and the sidecar goes on.

use crate::harness::*;

const MIB: usize = 1 << 20;
const MAX_LINE: usize = 64 * MIB;

/// A line of exactly `length` bytes and its end.
fn padded(start: &str, length: usize) -> String {
    format!("{start}{}\"}}\n", "x".repeat(length - start.len() - 2))
}

/// A session whose first turn never ends, so that later ones queue.
fn busy() -> Sidecar {
    let mut sidecar = Launch::new().stand_in().session(json!({}));
    sidecar.submit("hang");
    sidecar.event("turn.started");
    sidecar
}

#[test]
fn a_request_over_64_mib_is_too_large() {
    let mut sidecar = Launch::new().greeted();
    for (length, code) in [(MAX_LINE + 1, "frameTooLarge"), (MAX_LINE, "unknownOperation")] {
        sidecar.send_raw(padded(r#"{"kind":"request","id":"big","op":"nope","pad":""#, length));
        assert_eq!(sidecar.response("big")["error"]["code"], code);
    }
}

#[test]
fn a_line_over_64_mib_whose_start_shows_no_id_is_malformed() {
    let mut sidecar = Launch::new().greeted();
    sidecar.send_raw(padded(r#"{"pad":""#, MAX_LINE + 1));
    assert_eq!(sidecar.response(0)["error"]["code"], "malformedFrame");
    assert_eq!(sidecar.exit().code, Some(2));
}

#[test]
fn a_response_over_64_mib_counts_as_an_error() {
    let mut sidecar = Launch::new().session(json!({}));
    let turn = sidecar.submit("create a file");
    sidecar.request("permission.request");
    sidecar.send_raw(padded(r#"{"kind":"response","id":1,"result":{"behavior":"allow"},"pad":""#, MAX_LINE + 1));
    assert_eq!(sidecar.event("tool.completed")["denied"], true);
    assert_eq!(sidecar.completed(&turn)["status"], "completed");
    assert!(!sidecar.sandbox.path("offline-demo.txt").exists());
}

#[test]
fn a_session_queues_1000_turns() {
    let mut sidecar = busy();
    let queued: Vec<_> = (0..1000).map(|_| sidecar.submit("hi")).collect();
    assert_eq!(sidecar.refused("input.submit", json!({ "text": "hi" }))["code"], "limitReached");
    sidecar.call("turn.interrupt", json!({ "turn_id": queued[0] }));
    sidecar.submit("hi");
}

#[test]
fn all_sessions_queue_256_mib() {
    let mut sidecar = busy();
    let submit = |sidecar: &mut Sidecar| {
        let text = "x".repeat(17 * MIB);
        sidecar.send_raw(format!(
            "{{\"kind\":\"request\",\"id\":\"big\",\"op\":\"input.submit\",\"params\":{{\"text\":\"{text}\"}}}}\n"
        ));
        sidecar.response("big")
    };
    let queued = [(); 15].map(|()| submit(&mut sidecar)["result"]["turn_id"].take());
    assert!(queued.iter().all(Value::is_string));
    assert_eq!(submit(&mut sidecar)["error"]["code"], "limitReached");
    sidecar.call("turn.interrupt", json!({ "turn_id": queued[0] }));
    assert!(submit(&mut sidecar)["result"]["turn_id"].is_string());
}

#[test]
fn a_sidecar_holds_1024_sessions() {
    // The first start holds the only CLI, and never ends. The others count as open while they wait for it.
    let mut sidecar = Launch::new().stand_in().args(["--max-awake", "1"]).greeted();
    for _ in 0..1024 {
        sidecar.send("session.start", json!({ "env": { "STAND_IN": "ignore initialize" } }));
    }
    assert_eq!(sidecar.refused("session.start", json!({}))["code"], "limitReached");
    assert_eq!(sidecar.frames().len(), 2);
}

#[test]
fn open_requests_count_toward_the_256_mib() {
    let mut sidecar = Launch::new().stand_in().session(json!({ "env": { "STAND_IN": "ignore slow" } }));
    let params = format!(r#"{{"request":{{"subtype":"slow","pad":"{}"}}}}"#, "x".repeat(60 * MIB));
    let control = |sidecar: &mut Sidecar, id: u64| {
        sidecar.send_raw(format!("{{\"kind\":\"request\",\"id\":{id},\"op\":\"cli.control\",\"params\":{params}}}\n"));
    };
    (101..=105).for_each(|id| control(&mut sidecar, id));
    assert_eq!(sidecar.response(105)["error"]["code"], "limitReached");
    assert_eq!(sidecar.call("request.cancel", json!({ "id": 101 }))["cancelled"], true);
    control(&mut sidecar, 106);
    assert_eq!(sidecar.call("request.cancel", json!({ "id": 106 }))["cancelled"], true);
}

#[test]
fn a_response_may_be_as_deep_as_a_tool_input() {
    let tools = json!([{ "name": "save", "description": "Saves.", "input_schema": { "type": "object" } }]);
    let mut sidecar = Launch::new().session(json!({ "tools": tools, "allowed_tools": ["save"] }));
    let turn = sidecar.submit("call a tool");
    sidecar.request("tool.call");
    let echo = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    sidecar
        .send_raw(format!("{{\"kind\":\"response\",\"id\":1,\"result\":{{\"content\":\"saved\",\"echo\":{echo}}}}}\n"));
    assert_answered(&sidecar.completed(&turn), "The tool said: saved");
}
