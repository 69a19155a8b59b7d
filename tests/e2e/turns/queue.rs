use crate::harness::*;

#[test]
fn input_queued_behind_a_tool_gets_a_turn_an_answer_and_a_cost_of_its_own() {
    let mut s = Launch::new().shell_session();
    let a = s.submit(script(json!([held_bash("go"), "A"])));
    s.reach("go");
    let (b, c) = (s.submit(says("B")), s.submit(says("C")));
    let state = s.state();
    assert_eq!((&state["status"], &state["turn_id"], &state["queued"]), (&json!("running"), &json!(a), &json!([b, c])));
    s.open("go");
    let mut cost = 0.0;
    for (turn, text, calls) in [(&a, "A", 2), (&b, "B", 1), (&c, "C", 1)] {
        let completed = s.completed(turn);
        assert_answered(&completed, text);
        assert_eq!(completed["usage"]["total_tokens"], calls * TOKENS_PER_CALL);
        cost += completed["cost_usd"].as_f64().unwrap();
    }
    assert!(cost > 0.0 && (s.state()["cost_usd"].as_f64().unwrap() - cost).abs() < 1e-9);
    assert_eq!(s.each("turn.started", "turn_id"), [a, b, c]);
    assert_eq!(s.each("session.updated", "status"), ["running", "idle"], "no idle shows between queued turns");
}

#[test]
fn the_status_follows_the_turn_and_its_approval() {
    let mut s = Launch::new().session(json!({}));
    let turn = s.submit("create a file");
    let request = s.request("permission.request");
    let state = s.state();
    assert_eq!((&state["status"], &state["pending"][0]["id"]), (&json!("waiting"), &request["id"]));
    s.answer(&request, json!({ "behavior": "allow" }));
    assert_eq!(s.completed(&turn)["tool_calls"], 1);
    assert!(s.status_becomes("idle").get("turn_id").is_none());
    assert_eq!(s.each("session.updated", "status"), ["running", "waiting", "running", "idle"]);
}

#[test]
fn a_resumed_session_counts_only_what_it_spends_itself() {
    let mut s = Launch::new().session(json!({}));
    let first = s.turn(says("A"));
    s.turn(says("B"));
    s.call("session.close", json!({}));
    assert_eq!(s.call("session.resume", json!({ "session_id": first["session_id"] }))["cost_usd"], 0.0);
    let resumed = s.turn(says("C"));
    assert_eq!((&resumed["usage"], &resumed["cost_usd"]), (&first["usage"], &first["cost_usd"]));
    assert_eq!(s.state()["cost_usd"], first["cost_usd"]);
}

#[test]
fn a_turn_id_that_the_transcript_holds_fails_its_turn_instead_of_hanging() {
    let mut s = Launch::new().session(json!({}));
    let first = s.turn(says("A"));
    let again = json!({ "text": says("B"), "turn_id": first["turn_id"] });
    assert_eq!(s.refused("input.submit", again.clone())["data"]["path"], "turn_id");
    s.call("session.close", json!({}));
    // With its record, the session would refuse the id at once.
    std::fs::remove_dir_all(s.sandbox.config_dir().join("claude-sidecar/sessions")).unwrap();
    s.call("session.resume", json!({ "session_id": first["session_id"] }));
    s.call("input.submit", again);
    assert_failed(&s.completed(first["turn_id"].as_str().unwrap()), "cliFailed");
    assert_answered(&s.turn(says("C")), "C");
}
