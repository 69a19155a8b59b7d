//! A turn's end says what really happened, and what the CLI drops or takes back is told.

use crate::harness::*;

fn stops(text: &str, reason: &str) -> Value {
    json!([{ "text": text }, { "stop": reason }])
}

#[test]
fn an_answer_that_ran_out_of_room_is_whole_or_fails_with_what_came() {
    let mut s = Launch::new().session(json!({}));
    for reason in ["max_tokens", "model_context_window_exceeded"] {
        let whole = s.turn(script(json!([stops("An ans", reason), stops("wer in th", reason), "ree parts."])));
        assert_answered(&whole, "An answer in three parts.");
        assert_eq!(whole["stop_reason"], "end_turn");
    }
    let failed = s.turn(script(json!(["a", "b", "c", "d"].map(|text| stops(text, "max_tokens")))));
    assert_failed(&failed, "maxTokens");
    assert_eq!((&failed["text"], &failed["stop_reason"]), (&json!("abcd"), &json!("max_tokens")));
}

#[test]
fn text_before_a_tool_call_is_not_part_of_the_answer_after_it() {
    let mut s = Launch::new().session(json!({}));
    assert_answered(&s.turn(script(json!([stops("I will", "max_tokens"), bash("echo hi"), "Done"]))), "Done");
}

#[test]
fn a_reply_that_the_cli_takes_back_is_retracted_once_and_is_not_in_history() {
    let mut s = Launch::new().session(json!({}));
    let broken = json!([{ "thinking": "hm" }, { "text": "<broken" }, { "stop": "tool_use" }]);
    let turn = s.turn(script(json!([{ "attempts": [broken, "Second try"] }])));
    assert_answered(&turn, "Second try");
    let (thoughts, texts) = (s.each("thinking.completed", "message_id"), s.each("message.completed", "message_id"));
    assert_eq!(s.each("message.retracted", "message_id"), [thoughts[0].clone(), texts[0].clone()]);
    let history = s.call("session.history", json!({ "session_id": turn["session_id"] }))["messages"].take();
    let kept: Vec<_> = history.as_array().unwrap().iter().skip(1).map(|message| &message["id"]).collect();
    assert_eq!(kept, [&texts[1]]);
}

#[test]
fn context_tokens_are_those_at_the_end_of_the_reply() {
    let mut s = Launch::new().session(json!({}));
    let usage = json!({ "input_tokens": 50000, "output_tokens": 9000 });
    let zeros = json!({ "input_tokens": 0, "output_tokens": 0 });
    for shape in [json!({ "usage": usage }), json!({ "usage": usage, "start_usage": zeros })] {
        assert_eq!(s.turn(script(json!([[{ "text": "A" }, shape]])))["context_tokens"], 59000);
    }
}

#[test]
fn a_hook_that_stops_the_turn_is_named_with_its_reason() {
    let mut s = Launch::new().session(json!({ "hooks": [{ "event": "PostToolUse" }] }));
    let turn = s.submit(script(json!([bash("echo hi"), "unsaid"])));
    let call = s.request("hook.call");
    s.answer(&call, json!({ "continue": false, "stopReason": "enough for today" }));
    let notice = s.notice("turnStopped");
    assert_eq!(notice["data"]["reason"], "hook_stopped");
    assert!(notice["message"].as_str().unwrap().ends_with("enough for today"), "{notice}");
    assert_eq!(s.completed(&turn)["stop_reason"], "tool_use");
}

#[test]
fn an_image_that_the_cli_cannot_read_raises_a_notice() {
    let mut s = Launch::new().session(json!({}));
    let svg =
        json!({ "type": "image", "source": { "type": "base64", "media_type": "image/svg+xml", "data": "PHN2Zy8+" } });
    let turn = s.call("input.submit", json!({ "content": [svg, { "type": "text", "text": "look" }] }));
    assert_eq!(s.notice("attachmentDropped")["turn_id"], turn["turn_id"]);
}

#[test]
fn a_named_file_that_the_cli_leaves_out_raises_a_notice() {
    let mut s = Launch::new().session(json!({}));
    let files = [("fitting", 63, 1000), ("wide", 63, 1900), ("long", 24, 10_000), ("large", 63, 4097)];
    for (name, width, lines) in files {
        s.sandbox.write(format!("{name}.txt"), format!("{:width$}\n", format!("in-{name}")).repeat(lines));
    }
    s.sandbox.write("a b.zip", "in-zip");
    let text = r#"See @fitting.txt, @wide.txt, @long.txt, @large.txt, @"a b.zip" and @nobody."#;
    s.call("input.submit", json!({ "text": text, "literal": true }));
    s.event("turn.completed");
    s.call("input.submit", json!({ "text": text }));
    let mut paths = [(); 4].map(|()| s.notice("attachmentDropped")["data"]["path"].take().to_string());
    paths.sort();
    for (path, name) in paths.iter().zip(["a b.zip", "large.txt", "long.txt", "wide.txt"]) {
        assert!(path.contains(name), "{paths:?}");
    }
    let last = s.submit("hi");
    s.completed(&last);
    let sent = s.last_conversation();
    let words = ["in-fitting", "in-long", "in-wide", "in-large", "in-zip"];
    assert_eq!(words.map(|word| sent.contains(word)), [true, true, false, false, false]);
    assert_eq!(s.seen("notice").len(), 4);
}

#[test]
fn an_input_that_the_api_rejects_names_the_cure() {
    let mut s = Launch::new().session(json!({ "model": "claude-sonnet-4-6" }));
    let failed = s.turn(script(json!([{ "status": 400, "message": "Unable to download the file." }])));
    assert!(failed["error"]["message"].as_str().unwrap().contains("session.rewind"), "{failed}");
}

#[test]
fn a_wait_for_a_usage_limit_gives_the_time_of_its_reset() {
    let mut s = Launch::new().stand_in().session(json!({}));
    let limit = json!({ "rate_limit_type": "five_hour", "resets_at": 4_102_444_800_u64 });
    s.turn(format!("raw {}; say A", json!({ "type": "system", "subtype": "api_retry", "usage_limit": limit })));
    let data = s.notice("retry")["data"].take();
    assert_eq!((&data["resets_at"], &data["limit"]), (&json!("2100-01-01T00:00:00Z"), &json!("five_hour")));
}

#[test]
fn compact_succeeds_right_after_stop_tasks() {
    let mut s = Launch::new().shell_session();
    for gate in ["one", "two", "three"] {
        s.turn(script(json!([subagent(json!([held_bash(gate)]), true), "launched"])));
        s.reach(gate);
        s.call("turn.interrupt", json!({ "stop_tasks": true }));
        let compacted = s.turn("/compact");
        assert_eq!(compacted["status"], "completed", "{compacted}");
        assert_eq!(s.notice("compacting")["turn_id"], compacted["turn_id"]);
    }
}

#[test]
fn a_host_tool_that_the_cli_leaves_out_raises_a_notice() {
    let tool = |name: &str| json!({ "name": name, "description": "Looks up.", "input_schema": { "type": "object" } });
    let tools = ["offered", "removed", "lost"].map(tool);
    let settings = json!({ "permissions": { "deny": ["mcp__sidecar__lost"] } });
    let mut s = Launch::new().session(json!({ "tools": tools, "disallowed_tools": ["removed"], "settings": settings }));
    s.turn("Hi");
    assert_eq!(s.each("notice", "data"), [json!({ "tool_name": "lost" })]);
}
