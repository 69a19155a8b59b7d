use crate::harness::*;

#[track_caller]
fn assert_interrupted(completed: &Value, text: &str) {
    assert_eq!((&completed["status"], &completed["text"]), (&json!("interrupted"), &json!(text)), "{completed}");
    assert!(completed.get("error").is_none(), "{completed}");
}

#[test]
fn input_right_behind_an_interrupt_is_answered_by_the_same_cli() {
    let mut s = Launch::new().shell_session();
    let cli = s.state()["cli_pid"].take();
    let a = s.submit(script(json!([held_bash("never")])));
    s.reach("never");
    let interrupt = s.send("turn.interrupt", json!({}));
    let b = s.submit(says("B"));
    assert_eq!(s.response(interrupt)["result"]["interrupted"], json!([a]));
    assert_eq!(s.each("turn.completed", "turn_id"), [a.as_str()], "the response follows the turn's end");
    assert_interrupted(&s.completed(&a), "");
    assert_answered(&s.completed(&b), "B");
    assert_eq!(s.state()["cli_pid"], cli);
    assert_eq!((s.seen("error"), s.each("tool.completed", "denied")), (vec![], vec![Value::Null]));
}

#[test]
fn an_interrupt_keeps_the_text_so_far() {
    let mut s = Launch::new().session(json!({}));
    let a = s.submit(script(json!([[{ "text": "So far" }, { "hang": true }]])));
    s.event("message.delta");
    s.call("turn.interrupt", json!({}));
    assert_interrupted(&s.completed(&a), "So far");
    assert_eq!(s.each("message.completed", "text"), ["So far"]);
}

#[test]
fn an_interrupt_right_behind_its_input_is_never_lost_and_never_hits_the_next() {
    let mut s = Launch::new().session(json!({}));
    let cli = s.state()["cli_pid"].take();
    for round in 0..8 {
        let submit = s.send("input.submit", json!({ "text": script(json!([{ "hang": true }])) }));
        if round % 2 == 1 {
            s.state();
        }
        let interrupt = s.send("turn.interrupt", json!({}));
        assert_answered(&s.turn(says("next")), "next");
        let hung = s.response(submit)["result"]["turn_id"].take();
        assert_eq!(s.response(interrupt)["result"]["interrupted"], json!([hung]));
    }
    assert_eq!(s.state()["cli_pid"], cli);
}

#[test]
fn a_named_turn_is_taken_from_the_queue_or_from_the_cli_and_the_others_go_on() {
    let mut s = Launch::new().shell_session();
    let a = s.submit(script(json!([held_bash("go"), "A"])));
    s.reach("go");
    let (queued, kept, sent) = (s.submit("queued in vain"), s.submit(says("C")), s.steer("sent in vain"));
    for turn in [&queued, &sent] {
        assert_eq!(s.call("turn.interrupt", json!({ "turn_id": turn }))["interrupted"], json!([turn]));
        assert_interrupted(&s.completed(turn), "");
    }
    s.open("go");
    assert_answered(&s.completed(&a), "A");
    assert_answered(&s.completed(&kept), "C");
    assert!(!s.last_conversation().contains("in vain"));
    assert_eq!(s.each("turn.started", "turn_id"), [a, kept]);
}

#[test]
fn naming_the_running_turn_spares_its_steer_and_the_queue() {
    let mut s = Launch::new().shell_session();
    let a = s.submit(script(json!([held_bash("never")])));
    s.reach("never");
    let (b, steer) = (s.submit(says("B")), s.steer(says("S")));
    assert_eq!(s.call("turn.interrupt", json!({ "turn_id": a }))["interrupted"], json!([a]));
    assert_answered(&s.completed(&steer), "S");
    assert_answered(&s.completed(&b), "B");
}

#[test]
fn with_nothing_to_end_the_list_is_empty() {
    let mut s = Launch::new().session(json!({}));
    assert_eq!(s.call("turn.interrupt", json!({}))["interrupted"], json!([]));
    let over = s.turn(says("A"));
    assert_eq!(s.call("turn.interrupt", json!({ "turn_id": over["turn_id"] }))["interrupted"], json!([]));
    assert_eq!(s.refused("turn.interrupt", json!({ "turn_id": over["session_id"] }))["code"], "unknownTurn");
    assert_answered(&s.turn(says("B")), "B");
}

#[test]
fn an_interrupt_withdraws_the_approval_and_a_late_answer_runs_nothing() {
    let mut s = Launch::new().session(json!({}));
    let a = s.submit(script(json!([bash("touch late")])));
    let request = s.request("permission.request");
    s.send("turn.interrupt", json!({}));
    s.answer(&request, json!({ "behavior": "allow" }));
    assert_interrupted(&s.completed(&a), "");
    assert_eq!(s.each("request.cancelled", "id"), [request["id"].clone()]);
    assert_answered(&s.turn(says("B")), "B");
    assert!(!s.sandbox.path("late").exists());
}

#[test]
fn stop_tasks_ends_everything_and_the_model_sees_no_further_request() {
    let mut s = Launch::new().shell_session();
    let a = s.submit(script(json!([subagent(json!([held_bash("sub")]), true), held_bash("main")])));
    s.reach("sub");
    s.reach("main");
    let (b, steer) = (s.submit(says("B")), s.steer("a hint"));
    let requests = s.sandbox.model_requests().len();
    assert_eq!(s.call("turn.interrupt", json!({ "stop_tasks": true }))["interrupted"], json!([a, steer, b]));
    assert_eq!(s.task_statuses(), ["running", "stopped"]);
    let state = s.state();
    assert_eq!((&state["status"], &state["tasks"]), (&json!("idle"), &json!([])));
    assert_nothing_ran_before_the_next_turn(&mut s, requests);
}

#[test]
fn stop_tasks_works_when_idle() {
    let mut s = Launch::new().shell_session();
    let launches = json!([subagent(json!([held_bash("sub")]), true), in_background(held_bash("shell"))]);
    assert_eq!(s.turn(script(json!([launches, "A"])))["tasks_running"].as_array().unwrap().len(), 2);
    s.reach("sub");
    s.reach("shell");
    let requests = s.sandbox.model_requests().len();
    assert_eq!(s.call("turn.interrupt", json!({ "stop_tasks": true }))["interrupted"], json!([]));
    assert_eq!(s.task_statuses(), ["running", "running", "stopped", "stopped"]);
    assert_nothing_ran_before_the_next_turn(&mut s, requests);
}

#[test]
fn input_sent_right_behind_stop_tasks_gets_its_answer() {
    let mut s = Launch::new().shell_session();
    for (round, (busy, mode)) in [(true, "queue"), (false, "queue"), (true, "steer")].into_iter().enumerate() {
        let [sub, main] = ["sub", "main"].map(|name| format!("{name}{round}"));
        let last = if busy { held_bash(&main) } else { json!("A") };
        let a = s.submit(script(json!([subagent(json!([held_bash(&sub)]), true), last])));
        s.reach(&sub);
        if busy {
            s.reach(&main)
        } else {
            assert_answered(&s.completed(&a), "A")
        }
        let interrupt = s.send("turn.interrupt", json!({ "stop_tasks": true }));
        let b = s.call("input.submit", json!({ "text": says("B"), "mode": mode }));
        assert_answered(&s.completed(b["turn_id"].as_str().unwrap()), "B");
        assert_eq!(s.response(interrupt)["result"]["interrupted"], if busy { json!([a]) } else { json!([]) });
    }
    let requests = s.sandbox.model_requests().len();
    assert_nothing_ran_before_the_next_turn(&mut s, requests);
}

/// A turn that the stopped tasks caused would be ahead of the first of these, or between the two.
#[track_caller]
fn assert_nothing_ran_before_the_next_turn(s: &mut Sidecar, requests: usize) {
    assert_answered(&s.turn(says("next")), "next");
    assert_answered(&s.turn(says("last")), "last");
    assert_eq!(s.sandbox.model_requests().len(), requests + 2);
    assert!(s.each("turn.started", "origin").iter().all(|origin| origin == "host"));
}

#[test]
fn a_plain_interrupt_spares_background_tasks() {
    let mut s = Launch::new().shell_session();
    let a = s.submit(script(json!([subagent(json!([held_bash("sub"), "found"]), true), held_bash("main")])));
    s.reach("sub");
    s.reach("main");
    s.call("turn.interrupt", json!({}));
    assert_eq!(s.completed(&a)["tasks_running"].as_array().unwrap().len(), 1);
    s.open("sub");
    assert_answered(&s.background_turn(), "A task has ended.");
    assert_eq!(s.task_statuses(), ["running", "completed"]);
}

#[test]
fn an_interrupt_ends_a_subagent_in_the_foreground_with_its_approval() {
    let mut s = Launch::new().session(json!({}));
    let a = s.submit(script(json!([subagent(json!([bash("touch x")]), false)])));
    s.request("permission.request");
    s.call("turn.interrupt", json!({}));
    assert_interrupted(&s.completed(&a), "");
    assert_eq!((s.seen("request.cancelled").len(), s.seen("tool.completed").len()), (1, 2));
    s.event_where("task.updated", |task| task["status"] == "stopped");
    assert_answered(&s.turn(says("B")), "B");
}

#[test]
fn a_turn_that_the_cli_began_can_be_interrupted() {
    let rules = json!([{ "match": "<task-notification>", "replies": [[{ "text": "Woke" }, { "hang": true }]] }]);
    let mut s = Launch::new().rules(rules).shell_session();
    s.turn(script(json!([in_background(held_bash("go")), "A"])));
    s.open("go");
    let turn = s.event_where("message.delta", |delta| delta["text"] == "Woke")["turn_id"].take();
    assert_eq!(s.call("turn.interrupt", json!({}))["interrupted"], json!([turn]));
    assert_interrupted(&s.background_turn(), "Woke");
    assert_answered(&s.turn(says("B")), "B");
}
