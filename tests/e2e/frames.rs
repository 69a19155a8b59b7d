//! Framing, the hello gate and the refusals that need no session.

use crate::harness::*;

const HELLO: &str = r#"{"kind":"request","id":1,"op":"hello","params":{"protocol":1}}"#;

/// The error that ends a sidecar which is sent these bytes, and its stderr.
#[track_caller]
fn fatal(mut sidecar: Sidecar, bytes: impl AsRef<[u8]>) -> (Value, String) {
    sidecar.send_raw(bytes);
    let response = sidecar.wait("an error", |frame| frame["error"].is_object());
    let exit = sidecar.exit();
    assert_eq!(exit.code, Some(2));
    (response, exit.stderr)
}

fn message(response: &Value) -> &str {
    response["error"]["message"].as_str().unwrap()
}

fn nested(depth: usize) -> String {
    let lists = "[".repeat(depth - 1) + &"]".repeat(depth - 1);
    format!("{{\"kind\":\"request\",\"id\":2,\"op\":\"nope\",\"extra\":{lists}}}\n")
}

#[test]
fn the_first_frame_must_be_a_hello_request() {
    for first in [
        r#"{"kind":"request","id":1,"op":"session.start"}"#,
        r#"{"kind":"response","id":1,"result":{}}"#,
        r#"{"kind":"event","op":"hello","params":{"protocol":1}}"#,
        "{}",
    ] {
        let (response, _) = fatal(Launch::new().spawn(), format!("{first}\n"));
        assert_eq!(response["error"]["code"], "helloRequired", "{first}");
    }
}

#[test]
fn another_protocol_is_refused_naming_both() {
    let (response, _) = fatal(Launch::new().spawn(), HELLO.replace(":1}", ":77}") + "\n");
    assert_eq!((&response["id"], &response["error"]["code"]), (&json!(1), &json!("unsupportedVersion")));
    assert!(message(&response).contains("77") && message(&response).contains('1'));
}

#[test]
fn a_malformed_line_is_named_by_number_and_cause() {
    let cases: [(&[u8], &str); 7] = [
        (b"hello there\n", "JSON"),
        (b"[1]\n", "object"),
        (b"null\n", "object"),
        (b"{\"kind\":\"request\"} {}\n", "trailing"),
        (b"{\"op\":\"\xff\"}\n", "UTF-8"),
        (b"{\n  \"kind\": \"request\"\n}\n", "pretty"),
        (&nested(129).into_bytes(), "128"),
    ];
    for (line, cause) in cases {
        let (response, stderr) = fatal(Launch::new().greeted(), [b"\n", line].concat());
        assert_eq!((&response["id"], &response["error"]["code"]), (&json!(0), &json!("malformedFrame")));
        for text in [message(&response), &stderr] {
            assert!(text.contains("line 3") && text.contains(cause), "{cause}: {text}");
        }
    }
}

#[test]
fn utf16_is_called_by_its_name() {
    let text = format!("{HELLO}\r\n");
    let marked = format!("\u{feff}{text}");
    for bytes in [
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let (response, _) = fatal(Launch::new().spawn(), bytes);
        assert!(message(&response).contains("UTF-16"), "{response}");
    }
}

#[test]
fn nesting_of_128_is_accepted() {
    let mut sidecar = Launch::new().greeted();
    sidecar.send_raw(nested(128));
    assert_eq!(sidecar.response(2)["error"]["code"], "unknownOperation");
}

#[test]
fn a_malformed_line_closes_the_sessions() {
    let mut sidecar = Launch::new().session(json!({}));
    let turn = sidecar.submit(script(json!([[{ "text": "a" }, { "hang": true }]])));
    sidecar.event("message.delta");
    let started = sidecar.descendants();
    sidecar.send_raw("oops\n");
    assert_eq!(sidecar.completed(&turn)["status"], "interrupted");
    assert_eq!(sidecar.event("session.closed")["reason"], "shutdown");
    assert_eq!(sidecar.exit().code, Some(2));
    wait_until_gone(&started);
}

#[test]
fn params_that_stand_in_the_envelope_get_a_warning() {
    let mut sidecar = Launch::new().greeted();
    sidecar.send_raw("{\"kind\":\"request\",\"id\":7,\"op\":\"session.list\",\"query\":\"x\"}\n");
    assert_eq!(sidecar.response(7)["result"]["sessions"], json!([]));
    assert!(sidecar.finish().stderr.contains("request 7 has no `params`"));
}

#[test]
fn input_as_editors_save_it_is_clean() {
    let mut sidecar = Launch::new().spawn();
    sidecar.send_raw(format!("\u{feff}{HELLO}\r\n\r\n \t\n  {{\"kind\":\"request\",\"id\":2,\"op\":\"nope\"}} \t"));
    let exit = sidecar.finish();
    assert_eq!((exit.code, exit.stderr.as_str()), (Some(0), ""));
    assert_eq!(sidecar.response(1)["result"]["protocol"], 1);
    assert_eq!(sidecar.response(2)["error"]["code"], "unknownOperation");
    assert_eq!(sidecar.frames().len(), 2);
}

#[test]
fn an_id_is_echoed_as_it_came_or_else_as_zero() {
    let mut sidecar = Launch::new().greeted();
    let kept = ["-7", "18446744073709551615", "123456789012345678901234567890", "\"\"", "\"7\"", "\"né\""];
    let unusable = ["null", "1.5", "true", "[1]", "{}"];
    for (id, echoed) in kept.map(|id| (id, id)).into_iter().chain(unusable.map(|id| (id, "0"))) {
        sidecar.send_raw(format!("{{\"kind\":\"request\",\"id\":{id},\"op\":\"session.read\"}}\n"));
        sidecar.wait(id, |frame| frame["error"]["code"] == "unknownSession");
        assert!(sidecar.lines().last().unwrap().contains(&format!("\"id\":{echoed},")), "{id}");
    }
}

#[test]
fn a_request_with_no_id_still_runs() {
    let mut sidecar = Launch::new().spawn();
    sidecar.send_frame(json!({ "kind": "request", "op": "hello", "params": { "protocol": 1 } }));
    assert_eq!(sidecar.response(0)["result"]["sidecar"]["pid"], sidecar.pid());
}

#[test]
fn hello_and_the_envelope_ignore_unknown_members() {
    let mut sidecar = Launch::new().spawn();
    let params = json!({ "protocol": 1, "client": null, "later": true });
    sidecar.send_frame(json!({ "later": [], "params": params, "op": "hello", "id": "h", "kind": "request" }));
    assert_eq!(sidecar.response("h")["result"]["sidecar"]["name"], "claude-sidecar");
}

#[test]
fn a_bad_param_is_refused_by_its_path() {
    let mut sidecar = Launch::new().greeted();
    let tool = json!({ "name": 5, "description": "", "input_schema": { "type": "object" } });
    for (op, params, path) in [
        ("session.start", json!({ "max_turns": "many" }), "max_turns"),
        ("session.start", json!({ "session_id": "../x" }), "session_id"),
        ("session.start", json!({ "tools": [tool] }), "tools[0].name"),
        ("session.start", json!({ "disalowed_tools": [] }), "disalowed_tools"),
        ("session.resume", json!({}), "session_id"),
        ("permission.set", json!({}), "permission_mode"),
    ] {
        let error = sidecar.refused(op, params);
        assert_eq!((&error["code"], &error["data"]["path"]), (&json!("malformedRequest"), &json!(path)), "{error}");
    }
    let error = sidecar.refused("session.start", json!({ "disalowed_tools": [] }));
    assert!(error["message"].as_str().unwrap().contains("disallowed_tools"), "{error}");
}

#[test]
fn a_frame_that_a_host_may_not_send_is_refused_and_the_sidecar_goes_on() {
    let mut sidecar = Launch::new().greeted();
    for frame in [
        json!({ "kind": "request", "id": 5, "op": "hello", "params": { "protocol": 1 } }),
        json!({ "kind": "request", "id": 5, "op": "session.start", "params": [] }),
        json!({ "kind": "request", "id": 5 }),
        json!({ "kind": "request", "id": 5, "op": 7 }),
        json!({ "kind": "event", "id": 5, "op": "session.start" }),
        json!({ "kind": 3, "id": 5 }),
        json!({ "id": 5, "op": "session.start" }),
    ] {
        sidecar.send_frame(frame.clone());
        assert_eq!(sidecar.response(5)["error"]["code"], "malformedRequest", "{frame}");
    }
}

#[test]
fn a_response_that_nothing_waits_for_is_only_noted_on_stderr() {
    let mut sidecar = Launch::new().greeted();
    sidecar.send_frame(json!({ "kind": "response", "id": 4711, "result": {} }));
    assert!(sidecar.finish().stderr.contains("4711"));
    assert_eq!(sidecar.frames().len(), 1);
}

#[test]
fn null_is_absent_and_an_empty_list_is_not() {
    let mut sidecar = Launch::new().greeted();
    for (builtin_tools, offered) in [(json!(null), true), (json!([]), false)] {
        sidecar.call("session.start", json!({ "builtin_tools": builtin_tools, "model": null, "cwd": null }));
        sidecar.turn("hi");
        let request = sidecar.sandbox.model_requests().pop().unwrap();
        assert_eq!(request["tools"].as_array().is_some_and(|tools| !tools.is_empty()), offered);
        sidecar.call("session.close", json!(null));
    }
}

#[test]
fn line_separators_are_escaped_and_a_lone_surrogate_is_replaced() {
    let mut sidecar = Launch::new().session(json!({}));
    let text = "a\u{2028}b\u{2029}c\u{85}日本 \\ud83d!";
    sidecar.send_raw(format!(
        "{{\"kind\":\"request\",\"id\":9,\"op\":\"input.submit\",\"params\":{{\"text\":\"{text}\"}}}}\n"
    ));
    assert_eq!(sidecar.event("turn.completed")["text"], "You said: a\u{2028}b\u{2029}c\u{85}日本 \u{fffd}!");
    assert!(sidecar.lines().last().unwrap().contains(r"a\u2028b\u2029c\u0085"));
}

#[test]
fn json_that_passes_through_keeps_its_order_and_its_numbers() {
    let input = r#"{"z":1e+21,"a":[0.1,1e-7],"m":"x"}"#;
    let schema = r#"{"type":"object","properties":{"z":{"maximum":1e+21},"a":{},"m":{}}}"#;
    let mut sidecar = Launch::new().greeted();
    let params = format!(r#"{{"tools":[{{"name":"t","description":"d","input_schema":{schema}}}]}}"#);
    sidecar.send_raw(format!("{{\"kind\":\"request\",\"id\":\"s\",\"op\":\"session.start\",\"params\":{params}}}\n"));
    sidecar.submit(format!(r#"@@[{{"tool":"t","input":{input}}}]@@"#));
    sidecar.allow();
    sidecar.request("tool.call");
    for op in ["tool.started", "permission.request", "tool.call"] {
        let line = sidecar.lines().iter().find(|line| line.contains(&format!("\"op\":\"{op}\""))).unwrap();
        assert!(line.contains(input), "{line}");
    }
    assert!(std::fs::read_to_string(sidecar.sandbox.requests_file()).unwrap().contains(schema));
}

#[test]
fn pipelined_requests_run_in_order() {
    let mut sidecar = Launch::new().spawn();
    sidecar.send("hello", json!({ "protocol": 1 }));
    sidecar.send("session.start", json!({}));
    for text in ["one", "two", "three"] {
        sidecar.send("input.submit", json!({ "text": text }));
    }
    let answers = [(); 3].map(|()| sidecar.event("turn.completed")["text"].take());
    assert_eq!(answers, ["You said: one", "You said: two", "You said: three"]);
}

#[test]
fn requests_behind_a_failed_start_are_unknown_session() {
    let mut sidecar = Launch::new().stand_in().greeted();
    let start = sidecar.send("session.start", json!({ "env": { "STAND_IN": "exit 1" } }));
    let behind = [sidecar.send("input.submit", json!({ "text": "hi" })), sidecar.send("session.read", json!({}))];
    assert_eq!(sidecar.response(start)["error"]["code"], "cliFailed");
    assert_eq!(behind.map(|id| sidecar.response(id)["error"]["code"].take()), ["unknownSession"; 2]);
}

#[test]
fn interrupt_and_close_act_on_all_that_was_sent_before_them() {
    for op in ["turn.interrupt", "session.close"] {
        let mut sidecar = Launch::new().greeted();
        sidecar.send("session.start", json!({}));
        let submits =
            [(); 2].map(|()| sidecar.send("input.submit", json!({ "text": script(json!([{ "hang": true }])) })));
        sidecar.call(op, json!({}));
        let statuses: Vec<_> = sidecar.seen("turn.completed").iter().map(|turn| turn["status"].clone()).collect();
        assert_eq!(statuses, ["interrupted"; 2], "{op}");
        assert!(submits.iter().all(|&id| sidecar.response(id)["result"]["turn_id"].is_string()));
    }
}

#[test]
fn a_close_does_not_wait_for_a_request_that_is_stuck() {
    let mut sidecar = Launch::new().stand_in().session(json!({ "env": { "STAND_IN": "ignore set_model" } }));
    let stuck = sidecar.send("model.set", json!({ "model": "sonnet" }));
    sidecar.call("session.close", json!({}));
    assert_ne!(sidecar.response(stuck)["error"]["code"].as_str().unwrap(), "timeout");
}
