use crate::harness::*;

#[test]
fn a_stream_that_is_cut_and_retried_leaves_its_text_once() {
    let mut s = Launch::new().session(json!({}));
    let reply = json!([{ "text": "Half" }, { "wait_for": "go" }, { "break": "cut", "times": 1 }, { "more": " whole" }]);
    let turn = s.submit(script(json!([reply])));
    let first = s.event("message.delta");
    s.open("go");
    assert_answered(&s.completed(&turn), "Half whole");
    assert_eq!(s.each("message.discarded", "message_id"), [first["message_id"].clone()]);
    assert_eq!(s.each("message.completed", "text"), ["Half whole"]);
}

#[test]
fn a_reply_that_comes_with_no_deltas_gets_them_from_the_sidecar() {
    let mut s = Launch::new().session(json!({}));
    let turn = s.submit(script(
        json!([[{ "text": "Half" }, { "wait_for": "go" }, { "break": "error" }, { "more": " whole" }]]),
    ));
    s.event("message.delta");
    s.open("go");
    assert_answered(&s.completed(&turn), "Half whole");
    assert_eq!(s.each("message.completed", "text"), ["Half whole"]);
    assert_eq!(s.each("message.delta", "text"), ["Half", "Half whole"]);
    assert_eq!(s.seen("message.discarded").len(), 1);
}

#[test]
fn a_tool_call_that_is_cut_is_discarded_and_runs_once() {
    let mut s = Launch::new().shell_session();
    let reply = json!([bash("echo ran >> log"), { "wait_for": "go" }, { "break": "cut", "times": 1 }]);
    let turn = s.submit(script(json!([reply, "A"])));
    let first = s.event("tool.delta");
    s.open("go");
    assert_answered(&s.completed(&turn), "A");
    assert_eq!(s.each("tool.discarded", "tool_id"), [first["tool_id"].clone()]);
    assert_eq!(s.seen("tool.started").len(), 1);
    assert_eq!(std::fs::read_to_string(s.sandbox.path("log")).unwrap(), "ran\n");
}

#[test]
fn a_finished_block_stands_when_the_next_is_cut() {
    let mut s = Launch::new().session(json!({}));
    let reply = json!([{ "text": "First" }, { "text": "Lost" }, { "wait_for": "go" }, { "break": "cut", "times": 1 }]);
    let turn = s.submit(script(json!([reply, "Rest"])));
    s.event_where("message.delta", |delta| delta["text"] == "Lost");
    s.open("go");
    assert_answered(&s.completed(&turn), "First\n\nRest");
    assert_eq!(s.each("message.completed", "text"), ["First", "Rest"]);
    assert_eq!(s.seen("message.discarded").len(), 1);
}

#[test]
fn without_deltas_nothing_is_streamed_or_discarded() {
    let mut s = Launch::new().session(json!({ "deltas": false }));
    let reply = json!([{ "thinking": "Hm" }, { "text": "A" }, bash("echo hi")]);
    assert_answered(&s.turn(script(json!([reply, [{ "text": "B" }, { "break": "cut", "times": 1 }]]))), "B");
    assert_eq!(s.each("thinking.completed", "text"), ["Hm"]);
    assert_eq!(s.each("message.completed", "text"), ["A", "B"]);
    let is_preview = |op: &str| op.ends_with(".delta") || op.ends_with(".discarded");
    assert!(!s.frames().iter().filter_map(|frame| frame["op"].as_str()).any(is_preview));
}
