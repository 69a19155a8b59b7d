use crate::harness::*;

fn session() -> Sidecar {
    Launch::new().stand_in().session(json!({}))
}

#[test]
fn noise_costs_only_its_own_lines() {
    let mut s = Launch::new().stand_in().session(json!({ "env": { "STAND_IN": "noise" } }));
    assert_answered(&s.turn("noise; tool; noise; output done; say A; noise"), "A");
    assert_eq!(s.notice("cliOutput")["message"], "not JSON");
    assert_eq!(s.each("tool.completed", "is_error"), [false]);
}

#[test]
fn the_debug_log_of_the_real_cli_does_not_disturb_a_turn() {
    let mut s = Launch::new().session(json!({ "env": { "ANTHROPIC_LOG": "debug" } }));
    assert_answered(&s.turn(says("A")), "A");
    assert!((1..=100).contains(&s.each("notice", "code").iter().filter(|code| *code == "cliOutput").count()));
}

#[test]
fn frames_with_missing_or_ill_typed_members_leave_the_turn_whole() {
    let mut s = session();
    for frame in [
        json!({ "type": 5 }),
        json!({ "type": "assistant", "message": 5, "parent_tool_use_id": 5 }),
        json!({ "type": "assistant", "message": { "content": [5, null, { "type": "text" }, { "type": "tool_use" }] } }),
        json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "tool_use_id": "unknown" }] } }),
        json!({ "type": "stream_event" }),
        json!({ "type": "stream_event", "event": { "type": "content_block_delta", "index": -1, "delta": 5 } }),
        json!({ "type": "system", "subtype": "init", "session_id": 5, "model": [], "tools": 5 }),
        json!({ "type": "system", "subtype": "task_notification", "task_id": "unknown" }),
        json!({ "type": "system", "subtype": "from_the_future" }),
        json!({ "type": "command_lifecycle", "command_uuid": 5, "state": "completed" }),
        json!({ "type": "control_request", "request_id": "x", "request": { "subtype": "from_the_future" } }),
        json!({ "type": "control_request", "request": null }),
        json!({ "type": "control_response", "response": { "request_id": "999" } }),
        json!({ "type": "control_cancel_request", "request_id": "unknown" }),
    ] {
        assert_answered(&s.turn(format!("raw {frame}; say A")), "A");
    }
    assert_eq!(s.state()["status"], "idle");
}

#[test]
fn a_bare_result_ends_its_turn_and_the_late_real_one_ends_no_other() {
    let mut s = session();
    let (a, b) = (s.submit(r#"say A; raw {"type":"result","usage":5,"is_error":"no"}"#), s.submit("say B"));
    assert_answered(&s.completed(&a), "A");
    assert_answered(&s.completed(&b), "B");
}

#[test]
fn a_turn_ends_whichever_of_its_lines_are_lost() {
    let mut s = session();
    for lost in ["result", "command_lifecycle", "assistant", "stream_event", "system", "result command_lifecycle"] {
        let (a, b) = (s.submit(format!("lose {lost}; say A")), s.submit("say B"));
        assert_answered(&s.completed(&a), "A");
        assert_answered(&s.completed(&b), "B");
    }
}

#[test]
fn a_tool_whose_result_is_lost_ends_with_its_turn() {
    let mut s = session();
    assert_answered(&s.turn("lose user; tool; output done; say A"), "A");
    assert_eq!(s.each("tool.completed", "is_error"), [true]);
}

#[test]
fn a_huge_tool_result_is_cut_and_a_line_past_the_limit_is_skipped() {
    let mut s = session();
    assert_answered(&s.turn("tool; big 40; junk 270; say A"), "A");
    let tool = s.event("tool.completed");
    assert!(tool["truncated"] == true && tool["content"][0]["text"].as_str().unwrap().len() <= 1 << 20);
    assert!(s.notice("cliOutput")["message"].as_str().unwrap().contains("256 MiB"));
}

#[test]
fn text_written_a_byte_at_a_time_arrives_whole() {
    let mut s = session();
    let text = "日本語\u{2028}한국어\u{2029}中文\u{85}😀";
    assert_answered(&s.turn(format!("bytewise; say {text}")), text);
    assert_eq!(s.each("message.delta", "text"), [text]);
}

#[test]
fn line_separators_pass_through_the_real_cli_both_ways() {
    let mut s = Launch::new().session(json!({}));
    let text = "日本語\u{2028}한국어\u{2029}中文\u{85}😀";
    assert_answered(&s.turn(says(text)), text);
}

#[test]
fn a_lone_surrogate_or_a_broken_byte_costs_one_character() {
    let mut s = session();
    let start = r#"{"type":"assistant","message":{"id":"m","content":[{"type":"text","text":"a\ud83d b"#;
    let hex: String = [start.as_bytes(), b"\xff c\"}]}}\n"].concat().iter().map(|byte| format!("{byte:02x}")).collect();
    s.turn(format!("hex {hex}"));
    assert_eq!(s.event("message.completed")["text"], "a\u{fffd} b\u{fffd} c");
}

#[test]
fn a_last_line_that_breaks_off_is_noise() {
    let mut s = session();
    assert_failed(&s.turn("say A; hex 7b2274797065; kill"), "cliExited");
    assert_eq!(s.notice("cliOutput")["message"], r#"{"type"#);
}

#[test]
fn a_session_with_settings_is_not_ready_until_the_cli_has_confirmed_them() {
    let mut s = Launch::new().stand_in().greeted();
    let env = json!({ "STAND_IN": "ignore get_settings" });
    let unconfirmed = s.send("session.start", json!({ "env": env, "ask_all": true, "settings": { "model": "opus" } }));
    // Each of these waits out the answer that it can do without.
    for _ in 0..2 {
        s.call("session.start", json!({ "env": env }));
    }
    assert_eq!(s.call("request.cancel", json!({ "id": unconfirmed })), json!({ "cancelled": true }));
    assert_eq!(s.response(unconfirmed)["error"]["code"], "cancelled");
}
