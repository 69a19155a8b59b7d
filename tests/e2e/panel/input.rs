//! Input with the mode `context`, and the queue as `session.read` gives it.

use crate::harness::*;

fn submit(s: &mut Sidecar, params: Value) -> String {
    s.call("input.submit", params)["turn_id"].as_str().unwrap().to_owned()
}

#[test]
fn context_calls_no_model_and_reaches_the_next_turn_after_a_resume_too() {
    let mut s = Launch::new().session(json!({}));
    let id = s.turn(says("first"))["session_id"].take();
    for text in ["The word is kumquat.", "/compact"] {
        let turn = submit(&mut s, json!({ "text": text, "mode": "context" }));
        assert_answered(&s.completed(&turn), "");
    }
    assert_eq!(s.sandbox.model_requests().len(), 1);
    s.call("session.close", json!({}));
    s.call("session.resume", json!({ "session_id": id }));
    assert_answered(&s.turn(says("second")), "second");
    assert!(s.last_conversation().contains("kumquat"));
}

#[test]
fn queued_turns_have_their_text() {
    let mut s = Launch::new().session(json!({}));
    s.submit(script(json!([{ "hang": true }])));
    s.event("turn.started");
    let image = json!({ "type": "image", "source": { "type": "url", "url": "file:none" } });
    let blocks = json!([{ "type": "text", "text": "a" }, image, { "type": "text", "text": "b" }]);
    let (mixed, long) = (submit(&mut s, json!({ "content": blocks })), s.submit("é".repeat(40_000)));
    let steer = s.steer("now");
    let wanted = json!([
        { "turn_id": steer, "text": "now", "mode": "steer" },
        { "turn_id": mixed, "text": "a\nb", "attachments": 1 },
        { "turn_id": long, "text": "é".repeat(32_768), "truncated": true },
    ]);
    assert_eq!(s.state()["queued_turns"], wanted);
    s.call("turn.interrupt", json!({}));
}
