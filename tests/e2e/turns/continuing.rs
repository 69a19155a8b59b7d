//! `continue_turn`: a resume goes on with a turn that was cut, and with no other.

use crate::harness::*;

/// A new sidecar that has resumed the only session of the ended one, and the result of that resume.
fn resume(ended: &Sidecar, options: Value) -> (Sidecar, Value) {
    let mut params = json!({ "session_id": ended.seen("session.ready")[0]["session_id"], "continue_turn": true });
    params.as_object_mut().unwrap().extend(options.as_object().cloned().unwrap());
    let mut next = Launch::inside(&ended.sandbox).greeted();
    let state = next.call("session.resume", params);
    (next, state)
}

#[track_caller]
fn continued_turn(s: &mut Sidecar, state: &Value) -> Value {
    let started = s.event("turn.started");
    assert_eq!((&started["origin"], &state["status"]), (&json!("resume"), &json!("running")));
    assert_eq!(state["queued"][0], started["turn_id"]);
    s.completed(started["turn_id"].as_str().unwrap())
}

fn history(s: &mut Sidecar) -> Vec<Value> {
    serde_json::from_value(s.call("session.history", json!({}))["messages"].take()).unwrap()
}

#[test]
fn a_command_that_had_started_is_not_run_again() {
    for signal in [Signal::KILL, Signal::TERM] {
        let mut first = Launch::new().shell_session();
        first.submit(script(json!([bash("echo ran >>runs; touch gate.reached; sleep 600"), "went on"])));
        first.reach("gate");
        first.signal(signal);
        first.exit();

        let (mut second, state) = resume(&first, json!({ "allowed_tools": ["Bash"] }));
        assert_answered(&continued_turn(&mut second, &state), "went on");
        assert_eq!(std::fs::read_to_string(second.sandbox.path("runs")).unwrap(), "ran\n");
        let told = second.last_conversation();
        assert!(told.contains("echo ran") && told.contains("may have run") && !told.contains("doesn't want"), "{told}");
        assert_eq!(history(&mut second).iter().filter(|message| message["role"] == "user").count(), 1);
    }
}

#[test]
fn a_shutdown_is_not_stored_as_the_users_rejection() {
    let mut first = Launch::new().session(json!({}));
    let turn = first.submit(script(json!([bash("touch ran"), "{{tool_result}}"])));
    first.request("permission.request");
    assert_eq!(first.finish().code, Some(0));
    let cut = first.completed(&turn);
    assert_eq!((&cut["status"], &cut["usage"]["input_tokens"]), (&json!("interrupted"), &json!(10)));

    let (mut second, state) = resume(&first, json!({}));
    let text = continued_turn(&mut second, &state)["text"].take();
    assert!(text.as_str().unwrap().contains("outcome is unknown"), "{text}");
    assert!(history(&mut second).iter().all(|message| message["denied"].is_null()));
    assert!(!second.sandbox.path("ran").exists());
}

#[test]
fn a_reply_that_was_cut_goes_on_before_a_new_prompt() {
    let mut first = Launch::new().session(json!({}));
    let gate = first.sandbox.path("gate");
    first.submit(script(json!([[{ "text": "half" }, { "wait_for": gate }, { "more": " and half" }]])));
    first.event("message.delta");
    first.finish();
    first.open("gate");

    let (mut second, state) = resume(&first, json!({}));
    let next = second.submit(says("next"));
    assert_eq!(continued_turn(&mut second, &state)["status"], "completed");
    assert_answered(&second.completed(&next), "next");
}

#[test]
fn a_turn_that_ended_is_left_alone() {
    let schema = json!({ "type": "object", "properties": { "n": { "type": "number" } } });
    type End = fn(&mut Sidecar);
    let endings: [(Value, End); 6] = [
        (json!({}), |s| _ = s.turn(says("done"))),
        (json!({}), |s| _ = [s.turn(says("done")), s.turn("/usage")]),
        (json!({}), |s| _ = s.turn(script(json!([{ "status": 400 }])))),
        (json!({ "max_turns": 1 }), |s| _ = s.turn(script(json!([bash("ls"), "never"])))),
        (json!({ "output_schema": schema }), |s| {
            s.turn(script(json!([{ "tool": "StructuredOutput", "input": { "n": 1 } }])));
        }),
        (json!({}), |s| {
            s.submit(script(json!([bash("touch ran")])));
            s.request("permission.request");
            s.call("turn.interrupt", json!({}));
        }),
    ];
    for (number, (options, end)) in endings.into_iter().enumerate() {
        let mut first = Launch::new().session(options);
        end(&mut first);
        first.finish();
        let (_, state) = resume(&first, json!({}));
        assert_eq!((&state["status"], &state["queued"]), (&json!("idle"), &json!([])), "ending {number}");
    }
}

#[test]
fn without_the_param_a_cut_turn_waits_for_a_later_resume() {
    let mut first = Launch::new().session(json!({}));
    first.submit(script(json!([bash("touch ran"), "went on"])));
    first.request("permission.request");
    first.finish();

    let (mut second, state) = resume(&first, json!({ "continue_turn": false }));
    assert_eq!(state["status"], "idle");
    let fork = json!({ "session_id": state["session_id"], "fork": true, "continue_turn": true });
    assert_eq!(second.refused("session.resume", fork)["data"]["path"], "continue_turn");
    second.finish();
    let (mut third, state) = resume(&first, json!({}));
    assert_answered(&continued_turn(&mut third, &state), "went on");
}
