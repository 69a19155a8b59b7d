use crate::harness::*;

#[track_caller]
fn assert_merged(s: &mut Sidecar, steer: &str, turn: &str) {
    let merged = s.completed(steer);
    assert_eq!((&merged["status"], &merged["merged_into"]), (&json!("merged"), &json!(turn)), "{merged}");
    assert_eq!((&merged["text"], &merged["usage"]["total_tokens"]), (&json!(""), &json!(0)));
    assert!(!s.each("turn.started", "turn_id").contains(&json!(steer)));
}

#[test]
fn steers_join_at_the_tool_boundary_and_complete_right_then() {
    let mut s = Launch::new().shell_session();
    let a = s.submit(script(json!([held_bash("go"), [{ "wait_for": "end" }, { "text": "A" }]])));
    s.reach("go");
    let (b, one, two) = (s.submit(says("B")), s.steer("first hint"), s.steer("second hint"));
    assert_eq!(s.state()["queued"], json!([one, two, b]));
    s.open("go");
    assert_merged(&mut s, &one, &a);
    assert_merged(&mut s, &two, &a);
    s.open("end");
    assert_answered(&s.completed(&a), "A");
    assert_answered(&s.completed(&b), "B");
    let joined = s.sandbox.model_requests()[1]["messages"].to_string();
    assert!(joined.contains("first hint") && joined.contains("second hint") && !joined.contains(r#"[\"B\"]"#));
}

#[test]
fn a_steer_that_finds_no_boundary_runs_before_the_queue() {
    let mut s = Launch::new().session(json!({}));
    let a = s.submit(script(json!([[{ "text": "A" }, { "wait_for": "go" }]])));
    s.event("message.delta");
    let (b, steer) = (s.submit(says("B")), s.steer(says("S")));
    s.state();
    s.open("go");
    for (turn, text) in [(&a, "A"), (&steer, "S"), (&b, "B")] {
        assert_answered(&s.completed(turn), text);
    }
    assert_eq!(s.each("turn.started", "turn_id"), [a, steer, b]);
}

#[test]
fn steers_that_find_no_boundary_merge_into_the_first_of_them() {
    let mut s = Launch::new().session(json!({}));
    let a = s.submit(script(json!([[{ "text": "A" }, { "wait_for": "go" }]])));
    s.event("message.delta");
    let (b, one, two) = (s.submit(says("B")), s.steer("first hint"), s.steer(says("S")));
    s.state();
    s.open("go");
    assert_merged(&mut s, &two, &one);
    assert_answered(&s.completed(&one), "S");
    assert_answered(&s.completed(&b), "B");
    assert_eq!(s.each("turn.started", "turn_id"), [a, one, b]);
}

#[test]
fn a_steer_sent_before_the_start_is_done_joins_the_turn_ahead_of_it() {
    let mut s = Launch::new().greeted();
    s.send("session.start", json!({ "allowed_tools": ["Bash"] }));
    let a = s.send("input.submit", json!({ "text": script(json!([held_bash("go"), "A"])) }));
    let steer = s.steer("a hint");
    let a = s.response(a)["result"]["turn_id"].as_str().unwrap().to_owned();
    s.reach("go");
    s.open("go");
    assert_merged(&mut s, &steer, &a);
    assert_answered(&s.completed(&a), "A");
}

#[test]
fn a_steer_with_no_turn_to_join_is_a_turn() {
    let mut s = Launch::new().session(json!({}));
    let steer = s.steer(says("S"));
    assert_answered(&s.completed(&steer), "S");
}

#[test]
fn a_command_sent_as_a_steer_waits_for_a_turn_of_its_own() {
    let mut s = Launch::new().shell_session();
    let a = s.submit(script(json!([held_bash("go"), "A"])));
    s.reach("go");
    let command = s.steer("/rename steered");
    s.state();
    s.open("go");
    assert_answered(&s.completed(&a), "A");
    assert_eq!(s.completed(&command)["status"], "completed");
    assert_eq!(s.state()["title"], "steered");
}
