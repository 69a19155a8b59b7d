use crate::harness::*;

#[test]
fn the_end_of_a_shell_is_a_turn_of_its_own() {
    let mut s = Launch::new().shell_session();
    let a = s.turn(script(json!([in_background(held_bash("go")), "A"])));
    let task = s.event("task.updated");
    assert_eq!((&task["type"], &task["status"]), (&json!("shell"), &json!("running")));
    assert_eq!((&task["tool_id"], &task["turn_id"]), (&s.seen("tool.started")[0]["tool_id"], &a["turn_id"]));
    assert_eq!(a["tasks_running"], json!([task["task_id"]]));
    assert_eq!(s.status_becomes("idle")["tasks"][0]["task_id"], task["task_id"]);
    s.open("go");
    assert_eq!(s.event("task.updated")["status"], "completed");
    assert_answered(&s.background_turn(), "A task has ended.");
    assert_answered(&s.turn(says("B")), "B");
}

#[test]
fn input_sent_just_as_a_task_ends_gets_its_own_answer() {
    let mut s = Launch::new().shell_session();
    for round in 0..6 {
        let gate = format!("go{round}");
        s.turn(script(json!([in_background(held_bash(&gate)), "A"])));
        s.reach(&gate);
        s.open(&gate);
        if round % 2 == 0 {
            let task = s.seen("task.updated").iter().rfind(|task| task["status"] == "running").unwrap().clone();
            s.event_where("task.updated", |end| end["task_id"] == task["task_id"] && end["status"] == "completed");
        }
        assert_answered(&s.turn(says("B")), "B");
        assert_answered(&s.background_turn(), "A task has ended.");
    }
}

#[test]
fn input_waits_for_a_turn_that_the_cli_began_and_a_steer_joins_it() {
    let rules = json!([{ "match": "<task-notification>", "replies": [held_bash("woke"), "W"] }]);
    let mut s = Launch::new().rules(rules).shell_session();
    s.turn(script(json!([in_background(held_bash("go")), "A"])));
    s.open("go");
    s.reach("woke");
    let (b, steer) = (s.submit(says("B")), s.steer("a hint"));
    s.state();
    s.open("woke");
    let woke = s.background_turn();
    assert_answered(&woke, "W");
    assert_eq!(s.completed(&steer)["merged_into"], woke["turn_id"]);
    assert_answered(&s.completed(&b), "B");
}

#[test]
fn a_subagent_reaches_the_host_after_its_turn_completed() {
    let tool = json!({ "name": "lookup", "description": "Looks up", "input_schema": { "type": "object" } });
    let mut s = Launch::new().session(json!({ "tools": [tool], "allowed_tools": ["lookup"] }));
    let replies = json!([[{ "wait_for": "go" }, bash("touch made")], { "tool": "lookup" }, "Got {{tool_result}}"]);
    let a = s.turn(script(json!([subagent(replies, true), "A"])));
    let owner = (&a["turn_id"], &s.event("tool.started")["tool_id"]);
    s.open("go");
    s.status_becomes("waiting");
    let asked = s.allow();
    let call = s.request("tool.call");
    s.answer(&call, json!({ "content": "42" }));
    let said = s.event_where("message.completed", |message| message["text"] == "Got 42");
    for frame in [&asked, &call["params"], &said] {
        assert_eq!((&frame["turn_id"], &frame["parent_tool_id"]), owner);
    }
    let follow_up = s.background_turn();
    assert!(s.sandbox.path("made").exists() && s.last_conversation().contains("Got 42"));
    let tokens = |turn: &Value| turn["usage"]["total_tokens"].as_u64().unwrap();
    assert_eq!(tokens(&a) + tokens(&follow_up), 6 * TOKENS_PER_CALL);
}

#[test]
fn a_subagent_in_the_foreground_writes_once_under_its_own_name() {
    let mut s = Launch::new().session(json!({}));
    let replies = json!([[{ "text": "Looking" }, bash("echo hi")], "Found"]);
    let a = s.turn(script(json!([subagent(replies, false), "A"])));
    assert_answered(&a, "A");
    assert_eq!((&a["tool_calls"], &a["tasks_running"]), (&json!(1), &json!([])));
    assert_eq!(a["usage"]["total_tokens"], 4 * TOKENS_PER_CALL);
    let launcher = s.event("tool.started")["tool_id"].take();
    assert_eq!(s.each("message.completed", "text"), ["Looking", "Found", "A"]);
    assert_eq!(s.each("message.completed", "parent_tool_id"), [launcher.clone(), launcher, Value::Null]);
    assert_eq!(s.each("message.delta", "text"), ["A"]);
    assert_eq!(s.task_statuses(), ["running", "completed"]);
    assert_eq!(s.state()["status"], "idle");
}

fn is_done(state: &Value) -> bool {
    state["status"] == "idle" && state["tasks"].as_array().unwrap().iter().all(|task| task["type"] != "agent")
}

/// Waits for the first state that says so, and checks that no turn was still to come.
#[track_caller]
fn assert_done_after_turns(s: &mut Sidecar, turns: usize) {
    s.event_where("session.updated", is_done);
    assert_eq!(s.seen("turn.completed").len(), turns);
    assert_answered(&s.turn(says("next")), "next");
    assert_eq!(s.seen("turn.completed").len(), turns + 1);
}

#[test]
fn the_work_is_not_done_between_the_end_of_a_subagent_and_its_turn() {
    let mut s = Launch::new().session(json!({}));
    s.turn(script(json!([subagent(json!([[{ "wait_for": "go" }, { "text": "Found" }]]), true), "A"])));
    s.open("go");
    assert_done_after_turns(&mut s, 2);
}

#[test]
fn the_work_is_not_done_when_a_subagent_ends_during_the_last_reply() {
    let mut s = Launch::new().session(json!({}));
    let helper = subagent(json!([[{ "wait_for": "go" }, { "text": "Found" }]]), true);
    s.submit(script(json!([helper, [{ "text": "A" }, { "wait_for": "end" }]])));
    s.event("message.delta");
    s.open("go");
    s.event_where("task.updated", |task| task["status"] == "completed");
    s.open("end");
    assert_done_after_turns(&mut s, 2);
}

#[test]
fn the_work_is_done_with_the_turn_that_took_in_the_end_of_its_subagent() {
    let mut s = Launch::new().shell_session();
    s.submit(script(json!([subagent(json!([held_bash("sub"), "Found"]), true), held_bash("main"), "A"])));
    s.reach("main");
    s.open("sub");
    s.event_where("task.updated", |task| task["status"] == "completed");
    s.open("main");
    assert_done_after_turns(&mut s, 1);
}

#[test]
fn the_work_is_not_done_when_a_subagent_ends_during_the_turn_of_another() {
    let rules = json!([{ "match": "<task-notification>", "replies": [[{ "text": "Woke" }, { "wait_for": "end" }]] }]);
    let mut s = Launch::new().rules(rules).session(json!({}));
    let helper = |gate| subagent(json!([[{ "wait_for": gate }, { "text": "Found" }]]), true);
    s.turn(script(json!([[helper("one"), helper("two")], "A"])));
    s.open("one");
    s.event_where("message.delta", |delta| delta["text"] == "Woke");
    s.open("two");
    for _ in 0..2 {
        s.event_where("task.updated", |task| task["status"] == "completed");
    }
    s.open("end");
    assert_done_after_turns(&mut s, 3);
}

#[test]
fn task_stop_ends_one_task_and_spares_the_other() {
    let mut s = Launch::new().shell_session();
    s.turn(script(json!([[in_background(held_bash("shell")), subagent(json!([held_bash("sub")]), true)], "A"])));
    s.reach("sub");
    let [shell, agent] = ["shell", "agent"].map(|kind| s.event_where("task.updated", |task| task["type"] == kind));
    s.call("task.stop", json!({ "task_id": shell["task_id"] }));
    let stopped = s.event_where("task.updated", |task| task["status"] != "running");
    assert_eq!((&stopped["task_id"], &stopped["status"]), (&shell["task_id"], &json!("stopped")));
    assert_eq!(s.state()["tasks"][0]["task_id"], agent["task_id"]);
    s.call("task.stop", json!({ "task_id": agent["task_id"] }));
    assert_eq!(s.event_where("task.updated", |task| task["status"] != "running")["status"], "stopped");
    assert_done_after_turns(&mut s, 2);
    assert_eq!(s.call("task.stop", json!({ "task_id": agent["task_id"] })), json!({}));
}

#[test]
fn a_shell_that_fails_is_a_failed_task() {
    let mut s = Launch::new().shell_session();
    s.turn(script(json!([in_background(bash("until [ -e go ]; do sleep 0.05; done; exit 3")), "A"])));
    s.open("go");
    let ended = s.event_where("task.updated", |task| task["status"] != "running");
    assert!(ended["status"] == "failed" && ended["summary"].is_string(), "{ended}");
}
