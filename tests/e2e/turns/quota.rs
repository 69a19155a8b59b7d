//! `wait_for_quota`.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::harness::*;

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

/// The reply of an account that has reached a limit.
fn limit(reset: u64) -> Value {
    json!([{ "status": 429 }, { "headers": {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
        "anthropic-ratelimit-unified-reset": reset,
    } }])
}

/// Its model gives these replies to a prompt that says "work".
fn subscriber(sandbox: &Sandbox, replies: Value) -> Launch {
    let rules = json!({ "subscription": true, "rules": [{ "match": "work", "replies": replies }] });
    let flag = format!("--offline={}", sandbox.write("../script.json", rules.to_string()).display());
    Launch::inside(sandbox).with_own_script().args([flag])
}

fn waiting() -> Value {
    json!({ "wait_for_quota": true, "allowed_tools": ["Bash"] })
}

#[track_caller]
fn pause(sidecar: &mut Sidecar) -> Value {
    sidecar.event_where("session.updated", |state| state["paused_until"].is_string())
}

#[test]
fn a_turn_goes_on_after_the_reset_as_one_turn_and_the_queue_follows() {
    let reset = now() + 8;
    let replies = json!([bash("echo once >>ran"), { "attempts": [limit(reset), limit(reset), "done"] }]);
    let mut s = subscriber(&Sandbox::new(), replies).session(waiting());
    let (first, second) = (s.submit("work"), s.submit("next"));
    let state = pause(&mut s);
    assert_eq!((&state["turn_id"], &state["queued"]), (&json!(first), &json!([second])));

    let completed = s.completed(&first);
    assert!(now() >= reset);
    assert_answered(&completed, "done");
    assert_eq!(
        (&completed["tool_calls"], &completed["usage"]["total_tokens"]),
        (&json!(1), &json!(2 * TOKENS_PER_CALL))
    );
    assert_answered(&s.completed(&second), "You said: next");
    assert_eq!(s.each("turn.started", "turn_id"), [first, second]);
    assert!(s.seen("error").is_empty() && s.state().get("paused_until").is_none());
    assert_eq!(std::fs::read_to_string(s.sandbox.path("ran")).unwrap(), "once\n");
    let history = s.call("session.history", json!({}));
    let prompts = history["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "user");
    assert_eq!(prompts.map(|message| &message["text"]).collect::<Vec<_>>(), ["work", "next"]);
}

#[test]
fn a_paused_session_runs_no_cli_and_an_interrupt_ends_its_turn() {
    let mut s = subscriber(&Sandbox::new(), json!([limit(now() + 3600)])).session(waiting());
    let turn = s.submit("work");
    pause(&mut s);
    let (queued, steer) = (s.submit("later"), s.steer("faster"));
    wait_until("no CLI runs", || s.state().get("cli_pid").is_none());
    s.call("session.context", json!({}));
    wait_until("the CLI has gone again", || s.state().get("cli_pid").is_none());
    assert_eq!((s.state()["status"].as_str(), s.sandbox.model_requests().len()), (Some("running"), 1));

    assert_eq!(s.call("turn.interrupt", json!({}))["interrupted"], json!([turn, steer, queued]));
    assert!(s.state().get("paused_until").is_none());
    assert_answered(&s.turn("hi"), "You said: hi");
}

#[test]
fn session_open_takes_the_pause_up_after_a_kill_or_the_end_of_input() {
    for is_killed in [true, false] {
        let (sandbox, reset) = (Sandbox::new(), now() + 8);
        let mut s = subscriber(&sandbox, json!([limit(reset)])).session(waiting());
        let turns = [s.submit("work"), s.submit("next")];
        let paused = pause(&mut s);
        if is_killed {
            s.signal(Signal::KILL);
            s.exit();
        } else {
            s.finish();
        }

        let mut s = subscriber(&sandbox, json!(["done"])).greeted();
        let opened = s.call("session.open", json!({ "session_id": paused["session_id"] }));
        assert_eq!((&opened["paused_until"], &opened["queued"]), (&paused["paused_until"], &json!(turns)));
        assert!(opened.get("cli_pid").is_none());
        assert_answered(&s.completed(&turns[0]), "done");
        assert!(now() >= reset);
        assert_answered(&s.completed(&turns[1]), "You said: next");
        assert_eq!(s.last_conversation().matches(r#""text":"work"#).count(), 1);
    }
}

#[test]
fn a_steer_that_the_cli_had_before_the_limit_joins_the_paused_turn() {
    let sandbox = Sandbox::new();
    let mut held = limit(now());
    held.as_array_mut().unwrap().insert(0, json!({ "wait_for": sandbox.path("gate") }));
    let mut s = subscriber(&sandbox, json!([{ "attempts": [held, "done"] }])).session(waiting());
    let turn = s.submit("work");
    wait_until("the model is asked", || !sandbox.model_requests().is_empty());
    let steer = s.steer("faster");
    s.call("session.context", json!({}));
    s.open("gate");
    assert_eq!(s.completed(&steer)["merged_into"], turn);
    assert_eq!(s.completed(&turn)["status"], "completed");
    assert_eq!(s.last_conversation().matches("faster").count(), 1);
}

#[test]
fn without_the_option_or_a_reset_time_the_turn_fails() {
    let mut s = subscriber(&Sandbox::new(), json!([limit(now() + 3600)])).session(json!({}));
    assert_failed(&s.turn("work"), "rateLimited");
    let mut s = Launch::new().session(json!({ "wait_for_quota": true, "max_retries": 0 }));
    assert_failed(&s.turn(script(json!([{ "status": 429 }]))), "rateLimited");
}

#[test]
fn a_session_with_no_transcript_keeps_its_cli_through_the_pause() {
    let replies = json!([{ "attempts": [limit(now()), "done"] }]);
    let mut s = subscriber(&Sandbox::new(), replies).session(json!({ "wait_for_quota": true, "persist": false }));
    let pid = s.state()["cli_pid"].clone();
    assert_answered(&s.turn("work"), "done");
    assert_eq!(pause(&mut s)["cli_pid"], pid);
    assert_eq!(s.state()["cli_pid"], pid);
}

#[test]
fn a_daemon_with_no_host_stays_for_a_paused_turn_and_finishes_it() {
    let (sandbox, reset) = (Sandbox::new(), now() + 8);
    let replies = json!([{ "attempts": [limit(reset), limit(reset), bash("touch went-on")] }, "done"]);
    let launch = subscriber(&sandbox, replies).args(["--daemon", "paused", "--linger", "0"]);
    let mut host = launch.session(waiting());
    let daemon = host.frames()[0]["result"]["daemon"]["pid"].as_u64().unwrap().try_into().unwrap();
    host.submit("work");
    pause(&mut host);
    host.finish();
    wait_until("the turn has gone on", || sandbox.path("went-on").exists());
    assert!(now() >= reset);
    wait_until_gone(&[daemon]);
}
