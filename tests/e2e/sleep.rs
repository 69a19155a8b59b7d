//! A session with no CLI wakes with all its state, whether it slept or its CLI died.

use crate::harness::*;

fn tool(name: &str) -> Value {
    json!({ "name": name, "description": "Looks up", "input_schema": { "type": "object" } })
}

/// Changes all that a session can change, lets `stop` end the CLI, and checks the next one.
fn check_wake(launch: Launch, stop: impl Fn(&mut Sidecar)) {
    let mut s = launch.session(json!({ "tools": [tool("old")], "append_system_prompt": "Speak Norse." }));
    let turn = s.submit(script(json!([{ "tool": "old" }, "the first words"])));
    let request = s.request("permission.request");
    let rule =
        json!({ "type": "addRules", "behavior": "allow", "destination": "session", "rules": [{ "toolName": "new" }] });
    s.answer(&request, json!({ "behavior": "allow", "updated_permissions": [rule] }));
    let call = s.request("tool.call");
    s.answer(&call, json!({}));
    s.completed(&turn);
    s.call("tools.set", json!({ "tools": [tool("new")] }));
    s.call("permission.set", json!({ "permission_mode": "acceptEdits" }));
    s.call("session.rename", json!({ "title": "Sagas" }));
    let model = s.call("model.set", json!({ "model": "sonnet", "effort": "low" }))["model"].take();
    stop(&mut s);

    let turn = s.submit(script(json!([{ "tool": "new" }, bash("touch edited"), "B"])));
    let call = s.request("tool.call");
    s.answer(&call, json!({}));
    let woken = s.completed(&turn);
    assert_answered(&woken, "B");
    assert_eq!(woken["usage"]["total_tokens"], 3 * TOKENS_PER_CALL);
    assert_eq!(s.seen("permission.request").len(), 1, "the rule and the mode allow both calls");
    let request = s.sandbox.model_requests().pop().unwrap();
    assert_eq!((&request["model"], &request["output_config"]["effort"]), (&model, &json!("low")));
    assert!(
        request["system"].to_string().contains("Speak Norse.") && s.last_conversation().contains("the first words")
    );
    let state = s.state();
    assert_eq!((&state["title"], &state["transcript_id"]), (&json!("Sagas"), &state["session_id"]));
    let reported: f64 = s.each("turn.completed", "cost_usd").iter().filter_map(Value::as_f64).sum();
    assert!((state["cost_usd"].as_f64().unwrap() - reported).abs() < 1e-9);
}

fn sleepy() -> Launch {
    Launch::new().args(["--sleep-after", "0.5"])
}

#[track_caller]
fn wait_until_asleep(s: &mut Sidecar) {
    while s.state()["status"] != "asleep" {
        s.status_becomes("asleep");
    }
}

#[test]
fn a_wake_after_sleep_keeps_all_state() {
    check_wake(sleepy(), |s| {
        wait_until_asleep(s);
        wait_until("no process is left", || s.descendants().is_empty());
        assert!(s.seen("notice").is_empty());
    });
}

#[test]
fn a_wake_after_a_death_keeps_all_state() {
    check_wake(Launch::new(), Sidecar::kill_cli);
}

#[test]
fn a_wake_keeps_what_commands_changed() {
    let mut s = sleepy().session(json!({}));
    for text in ["before the clear", "/clear", "/model sonnet"] {
        s.turn(text);
    }
    wait_until_asleep(&mut s);
    let asleep = s.state();
    assert_answered(&s.turn(says("B")), "B");
    let model = s.sandbox.model_requests().pop().unwrap()["model"].take();
    assert!(model.as_str().unwrap().contains("sonnet") && !s.last_conversation().contains("before the clear"));
    assert_eq!((&asleep["model"], &asleep["transcript_id"]), (&model, &s.state()["transcript_id"]));
}

#[test]
fn a_wake_keeps_the_remaining_budget() {
    let cost = Launch::new().session(json!({})).turn(says("A"))["cost_usd"].as_f64().unwrap();
    let mut s = sleepy().session(json!({ "max_budget_usd": 2.5 * cost }));
    assert_answered(&s.turn(says("A")), "A");
    wait_until_asleep(&mut s);
    assert_failed(&s.turn(script(json!([bash("echo 1"), bash("echo 2"), "never"]))), "maxBudget");
    assert_eq!(s.sandbox.model_requests().len(), 3);
}

#[test]
fn a_side_question_before_sleep_is_counted_once() {
    let mut s = sleepy().session(json!({}));
    s.turn(says("A"));
    wait_until_asleep(&mut s);
    s.call("side.ask", json!({ "question": "why?" }));
    wait_until_asleep(&mut s);
    assert_eq!(s.turn(says("B"))["usage"]["total_tokens"], 2 * TOKENS_PER_CALL);
}

#[test]
fn input_that_meets_a_cli_on_its_way_out_is_answered() {
    let mut s = Launch::new().args(["--sleep-after", "0"]).session(json!({}));
    for round in 0..4 {
        assert_answered(&s.turn(format!("word {round}")), &format!("You said: word {round}"));
    }
    assert!((0..4).all(|round| s.last_conversation().contains(&format!("word {round}"))));
    assert!(s.seen("notice").is_empty());
}

fn start(s: &mut Sidecar, options: Value) -> Value {
    s.call("session.start", options)["session_id"].take()
}

fn submit(s: &mut Sidecar, session: &Value, text: String) -> String {
    s.call("input.submit", json!({ "session_id": session, "text": text }))["turn_id"].as_str().unwrap().into()
}

fn status(s: &mut Sidecar, session: &Value) -> Value {
    s.call("session.read", json!({ "session_id": session }))["status"].take()
}

#[test]
fn a_session_with_a_task_or_with_no_transcript_stays_awake() {
    let mut s = sleepy().greeted();
    let unsaved = start(&mut s, json!({ "persist": false }));
    let busy = start(&mut s, json!({ "allowed_tools": ["Bash"] }));
    let turn = submit(&mut s, &busy, script(json!([in_background(held_bash("go")), "A"])));
    s.completed(&turn);
    let witness = start(&mut s, json!({}));
    s.event_where("session.updated", |state| state["session_id"] == witness && state["status"] == "asleep");
    assert_eq!([status(&mut s, &unsaved), status(&mut s, &busy)], ["idle", "idle"]);
    s.open("go");
    assert_answered(&s.background_turn(), "A task has ended.");
}

#[test]
fn at_the_cap_the_longest_idle_session_sleeps() {
    let mut s = Launch::new().args(["--max-awake", "2"]).greeted();
    let (first, second) = (start(&mut s, json!({})), start(&mut s, json!({})));
    let turn = submit(&mut s, &first, says("A"));
    s.completed(&turn);
    let third = start(&mut s, json!({}));
    assert_eq!([&first, &second, &third].map(|session| status(&mut s, session)), ["idle", "asleep", "idle"]);
}

#[test]
fn looking_at_a_session_does_not_keep_it_awake() {
    let mut s = sleepy().session(json!({}));
    wait_until("the session sleeps", || s.state()["status"] == "asleep");
}

#[test]
fn at_the_cap_new_work_waits_for_a_running_turn() {
    let mut s = Launch::new().args(["--max-awake", "1"]).greeted();
    let (waiting, running) = (start(&mut s, json!({})), start(&mut s, json!({})));
    let a = submit(&mut s, &running, script(json!([[{ "text": "A" }, { "wait_for": "go" }]])));
    s.event("message.delta");
    let (dropped, b) = (submit(&mut s, &waiting, says("never")), submit(&mut s, &waiting, says("B")));
    let interrupted = s.call("turn.interrupt", json!({ "session_id": waiting, "turn_id": dropped }));
    assert_eq!(interrupted["interrupted"], json!([dropped]));
    assert!(s.call("session.read", json!({ "session_id": waiting })).get("cli_pid").is_none());
    s.open("go");
    assert_answered(&s.completed(&b), "B");
    assert_eq!(s.each("turn.completed", "turn_id"), [dropped, a, b]);
}

#[test]
fn a_parent_that_waits_for_the_host_never_starves_its_child() {
    let mut s = Launch::new().args(["--max-awake", "1"]).greeted();
    let parent = start(&mut s, json!({ "tools": [tool("delegate")], "allowed_tools": ["delegate"] }));
    let outer = submit(&mut s, &parent, script(json!([{ "tool": "delegate" }, "Child: {{tool_result}}"])));
    let call = s.request("tool.call");
    let child = start(&mut s, json!({}));
    let inner = submit(&mut s, &child, says("done"));
    let answer = s.completed(&inner)["text"].take();
    s.answer(&call, json!({ "content": answer }));
    assert_answered(&s.completed(&outer), "Child: done");
    s.event_where("session.updated", |state| state["session_id"] == child && state["status"] == "asleep");
}

#[test]
fn a_cron_job_that_a_resume_brings_back_keeps_its_session_awake() {
    let mut s = Launch::new().args(["--max-awake", "1"]).greeted();
    let id = s.call("session.start", json!({ "allowed_tools": ["CronCreate"] }))["session_id"].take();
    let job = json!({ "cron": "0 3 1 1 *", "prompt": "p", "recurring": true });
    s.turn(script(json!([{ "tool": "CronCreate", "input": job }, "done"])));
    s.call("session.close", json!({}));
    let pid = s.call("session.resume", json!({ "session_id": id }))["cli_pid"].take();
    // Any other idle session would have to give its place to this one.
    s.call("session.start", json!({}));
    assert!(pid.is_number());
    assert_eq!(s.call("session.read", json!({ "session_id": id }))["cli_pid"], pid);
}
