use crate::harness::*;

#[test]
fn a_file_is_inlined_and_a_command_runs_unless_the_input_is_literal() {
    let mut s = Launch::new().session(json!({}));
    s.sandbox.write("notes.txt", "the secret word");
    for text in ["see @notes.txt", "/rename taken"] {
        let turn = s.call("input.submit", json!({ "text": text, "literal": true }))["turn_id"].take();
        assert_answered(&s.completed(turn.as_str().unwrap()), &format!("You said: {text}"));
    }
    assert!(!s.last_conversation().contains("the secret word"));
    assert!(s.state().get("title").is_none());
    s.turn("see @notes.txt");
    assert!(s.last_conversation().contains("the secret word"));
}

#[test]
fn text_that_only_looks_like_a_command_reaches_the_model() {
    let mut s = Launch::new().session(json!({}));
    for text in ["/etc/hosts what is this", "!touch x", "--help"] {
        assert_answered(&s.turn(text), &format!("You said: {text}"));
    }
}

#[test]
fn model_and_rename_show_their_output_and_change_the_state() {
    let mut s = Launch::new().session(json!({}));
    let changed = s.turn("/model sonnet");
    assert!(changed["text"].as_str().unwrap().contains("Sonnet"), "{changed}");
    assert_eq!(s.each("message.completed", "text"), [changed["text"].clone()]);
    let model = s.event_where("session.updated", |state| state["model"].as_str().unwrap().contains("sonnet"));
    assert!(s.turn("/rename Our talk")["text"].as_str().unwrap().contains("Our talk"));
    s.event_where("session.updated", |state| state["title"] == "Our talk");
    assert_answered(&s.turn(says("A")), "A");
    assert_eq!(s.sandbox.model_requests().last().unwrap()["model"], model["model"]);
}

#[test]
fn compact_raises_a_notice_and_its_cost_is_counted() {
    let mut s = Launch::new().session(json!({}));
    s.turn(says("A"));
    let compacted = s.turn("/compact");
    assert_eq!(compacted["status"], "completed");
    assert_eq!(compacted["usage"]["total_tokens"], TOKENS_PER_CALL);
    let notice = s.notice("compacted");
    assert_eq!((&notice["turn_id"], &notice["data"]["trigger"]), (&compacted["turn_id"], &json!("manual")));
    assert_answered(&s.turn(says("B")), "B");
    assert!(s.last_conversation().contains("The conversation so far."));
}

#[test]
fn clear_moves_the_session_to_a_new_transcript() {
    let mut s = Launch::new().session(json!({}));
    let before = s.turn("before the clear");
    let session = &before["session_id"];
    let cleared = s.turn("/clear");
    assert_eq!((&cleared["status"], &cleared["usage"]["total_tokens"]), (&json!("completed"), &json!(0)));
    let state = s.event_where("session.updated", |state| state["transcript_id"] != *session);
    assert_eq!(state["session_id"], *session);
    let after = s.turn("after the clear");
    assert_eq!((&after["usage"], &after["cost_usd"]), (&before["usage"], &before["cost_usd"]));
    assert!(!s.last_conversation().contains("before the clear"));
    assert_eq!(s.state()["cost_usd"].as_f64(), before["cost_usd"].as_f64().map(|usd| 2.0 * usd));
    s.call("session.close", json!({}));
    for id in [&state["transcript_id"], session] {
        assert_eq!(s.call("session.resume", json!({ "session_id": id }))["session_id"], *session);
        s.turn("again");
        let holds = |word| s.last_conversation().contains(&format!("{word} the clear"));
        assert!(holds("after") && !holds("before"));
        s.call("session.close", json!({}));
    }
}

#[test]
fn a_command_and_a_file_before_an_attachment_are_expanded() {
    let mut s = Launch::new().session(json!({}));
    s.sandbox.write("notes.txt", "the secret word");
    let source = json!({ "type": "text", "media_type": "text/plain", "data": "attached" });
    for text in ["see @notes.txt", "/rename Our talk"] {
        let content = json!([{ "type": "text", "text": text }, { "type": "document", "source": source }]);
        let turn = s.call("input.submit", json!({ "content": content }))["turn_id"].take();
        s.completed(turn.as_str().unwrap());
    }
    assert!(s.last_conversation().contains("the secret word"));
    assert_eq!(s.state()["title"], "Our talk");
}
