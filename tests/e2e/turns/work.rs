//! `work.completed` and `caused_by`.

use serde_json::{Value, json};

use crate::harness::*;

fn work_of(s: &mut Sidecar, turn: &Value) -> Value {
    s.event_where("work.completed", |work| work["turn_id"] == turn["turn_id"])
}

fn launches_agent(gate: &str, answer: &str) -> String {
    script(json!([subagent(json!([[{ "wait_for": gate }, { "text": format!("found-{gate}") }]]), true), answer]))
}

#[test]
fn two_prompts_with_subagents_each_get_their_own_last_answer() {
    let rules = json!([{ "match": "found-one", "replies": ["One"] }, { "match": "found-two", "replies": ["Two"] }]);
    let mut s = Launch::new().rules(rules).session(json!({}));
    let (a, b) = (s.turn(launches_agent("one", "A")), s.turn(launches_agent("two", "B")));
    let plain = s.turn(says("C"));
    assert_answered(&work_of(&mut s, &plain), "C");
    for (gate, first, answer) in [("two", &b, "Two"), ("one", &a, "One")] {
        assert!(!s.each("work.completed", "turn_id").contains(&first["turn_id"]));
        s.open(gate);
        let (follow_up, work) = (s.background_turn(), work_of(&mut s, first));
        assert_answered(&work, answer);
        assert_eq!(follow_up["caused_by"], first["turn_id"]);
        assert_eq!(work["turn_ids"], json!([first["turn_id"], follow_up["turn_id"]]));
        let usd = |end: &Value| end["cost_usd"].as_f64().unwrap();
        assert!((usd(&work) - usd(first) - usd(&follow_up)).abs() < 1e-9);
    }
}

#[test]
fn a_shell_is_not_waited_for_and_its_turn_still_names_the_prompt() {
    let mut s = Launch::new().shell_session();
    let a = s.turn(script(json!([in_background(held_bash("go")), "A"])));
    assert_answered(&work_of(&mut s, &a), "A");
    s.open("go");
    assert_eq!(s.background_turn()["caused_by"], a["turn_id"]);
}

#[test]
fn a_steer_gets_the_result_of_the_work_that_it_joined() {
    let mut s = Launch::new().shell_session();
    let a = s.submit(script(json!([held_bash("go"), "A"])));
    s.reach("go");
    let steer = s.steer("a hint");
    s.state();
    s.open("go");
    let (answer, work) = (s.completed(&a)["text"].clone(), work_of(&mut s, &json!({ "turn_id": steer })));
    assert_eq!((&work["text"], &work["turn_ids"], &work["cost_usd"]), (&answer, &json!([a]), &json!(0.0)));
}

#[test]
fn work_whose_subagent_is_stopped_or_lost_does_not_count_as_completed() {
    let mut s = Launch::new().session(json!({}));
    let a = s.turn(launches_agent("never", "A"));
    s.call("turn.interrupt", json!({ "stop_tasks": true }));
    assert_eq!(work_of(&mut s, &a)["status"], "interrupted");
    let b = s.turn(launches_agent("never", "B"));
    s.kill_cli();
    assert_failed(&work_of(&mut s, &b), "cliExited");
}

#[test]
fn a_turn_that_no_prompt_waits_for_is_work_of_its_own() {
    let agent = subagent(json!([[{ "wait_for": "agent" }, { "text": "found-it" }]]), true);
    let rules = json!([
        { "match": "found-it", "replies": ["Heard"] },
        { "match": "task-notification", "replies": [agent, "Launched"] },
    ]);
    let mut s = Launch::new().rules(rules).shell_session();
    s.turn(script(json!([in_background(held_bash("go")), "A"])));
    s.open("go");
    let report = s.background_turn();
    assert_eq!(s.state()["working"], json!([report["turn_id"]]));
    s.open("agent");
    assert_answered(&work_of(&mut s, &report), "Heard");
}

#[test]
fn work_and_the_turns_item_have_what_a_background_subagent_changed() {
    let mut s = Launch::new().session(json!({ "track_changes": true, "allowed_tools": ["Bash"] }));
    let agent = subagent(json!([[{ "wait_for": "go" }, bash("touch late")], "Made"]), true);
    let turn = s.turn(script(json!([bash("touch early"), agent, "A"])));
    s.open("go");
    let work = work_of(&mut s, &turn);
    let paths = |of: &Value| of["changes"].as_array().unwrap().iter().map(|it| it["path"].clone()).collect::<Vec<_>>();
    assert_eq!((json!(paths(&turn)), json!(paths(&work))), (json!(["early"]), json!(["early", "late"])));
    let shares = work["model_usage"].as_object().unwrap().values().map(|it| it["total_tokens"].as_u64().unwrap());
    assert_eq!(work["usage"]["total_tokens"], shares.sum::<u64>());

    let session_id = s.state()["session_id"].take();
    s.call("session.close", json!({}));
    let items = s.call("timeline.read", json!({ "session_id": session_id }))["items"].take();
    let end = items.as_array().unwrap().iter().find(|item| item["role"] == "turn").unwrap();
    assert_eq!(paths(end), ["early", "late"]);
}

#[test]
fn work_that_was_stopped_lists_no_task_as_running() {
    let mut s = Launch::new().shell_session();
    let turn = s.turn(script(json!([subagent(json!([held_bash("never")]), true), "launched"])));
    assert_ne!(turn["tasks_running"], json!([]));
    s.reach("never");
    s.call("turn.interrupt", json!({ "stop_tasks": true }));
    let done = s.event("work.completed");
    assert_eq!((&done["status"], &done["tasks_running"]), (&json!("interrupted"), &json!([])));
}
