//! A hook's `defer`: the call waits in the transcript, and a later CLI asks about it again.

use crate::harness::*;

fn with_hook() -> Value {
    json!({ "hooks": [{ "event": "PreToolUse" }] })
}

fn decide(s: &mut Sidecar, decision: &str) {
    let call = s.request("hook.call");
    s.answer(&call, json!({ "hookSpecificOutput": { "hookEventName": "PreToolUse", "permissionDecision": decision } }));
}

/// Runs a turn whose call is deferred, and gives its `deferred`.
fn defer(s: &mut Sidecar, call: Value) -> Value {
    let turn = s.submit(script(json!([call, "went on"])));
    decide(s, "defer");
    let mut completed = s.completed(&turn);
    assert_eq!(completed["status"], "deferred");
    completed["deferred"].take()
}

/// A new sidecar that has resumed the only session of the ended one, and the id of the turn that this began.
fn resume(ended: &Sidecar, mut params: Value) -> (Sidecar, String) {
    params["session_id"] = ended.seen("session.ready")[0]["session_id"].take();
    let mut next = Launch::inside(&ended.sandbox).greeted();
    let (state, started) = (next.call("session.resume", params), next.event("turn.started"));
    assert_eq!((&state["status"], &state["queued"]), (&json!("running"), &json!([started["turn_id"]])));
    assert_eq!(started["origin"], "resume");
    let turn = started["turn_id"].as_str().unwrap().to_owned();
    (next, turn)
}

#[test]
fn each_resume_asks_again_until_the_call_is_decided() {
    let mut first = Launch::new().session(with_hook());
    let deferred = defer(&mut first, bash("echo ran >>runs"));
    assert_eq!(deferred["tool_id"], first.event("tool.started")["tool_id"]);
    assert_eq!((&deferred["tool_name"], &deferred["input"]["command"]), (&json!("Bash"), &json!("echo ran >>runs")));
    first.finish();

    let (mut second, turn) = resume(&first, with_hook());
    decide(&mut second, "defer");
    assert_eq!(second.completed(&turn)["deferred"], deferred);
    second.finish();

    let (mut third, _) = resume(&first, json!({}));
    third.request("permission.request");
    third.call("session.close", json!({}));
    assert!(!third.sandbox.path("runs").exists());

    let (mut last, turn) = resume(&first, json!({ "continue_turn": true }));
    let asked = last.allow();
    assert_eq!(last.seen("permission.request")[0]["tool_id"], deferred["tool_id"], "{asked}");
    assert_answered(&last.completed(&turn), "went on");
    assert_eq!(last.each("tool.completed", "is_error"), [false]);
    assert_eq!((last.state()["status"].take(), last.seen("turn.started").len()), (json!("idle"), 1));
    assert_eq!(std::fs::read_to_string(last.sandbox.path("runs")).unwrap(), "ran\n");
}

#[test]
fn an_interrupt_stops_the_call_as_it_runs() {
    let mut first = Launch::new().session(with_hook());
    let deferred = defer(&mut first, held_bash("gate"));
    first.finish();

    let (mut second, turn) = resume(&first, json!({ "allowed_tools": ["Bash"] }));
    assert_eq!(second.event("tool.started")["tool_id"], deferred["tool_id"]);
    second.allow();
    second.reach("gate");
    assert_eq!(second.state()["status"], "running");
    assert_eq!(second.call("turn.interrupt", json!({}))["interrupted"], json!([turn]));
    assert!(second.seen("notice").iter().all(|notice| notice["code"] != "cliExited"));
    assert_answered(&second.turn(says("next")), "next");
}

#[test]
fn a_wake_asks_again_before_the_prompt_that_caused_it() {
    let mut s = Launch::new().args(["--sleep-after", "0"]).session(with_hook());
    let deferred = defer(&mut s, bash("touch ran"));
    s.event_where("session.updated", |state| state["status"] == "asleep");
    wait_until("it sleeps", || s.call("sidecar.read", json!({}))["sessions"][0]["status"] == "asleep");

    let next = s.submit(says("next"));
    decide(&mut s, "allow");
    assert_answered(&s.completed(&next), "next");
    assert_eq!(s.each("turn.started", "origin"), ["host", "resume", "host"]);
    assert_eq!(s.each("tool.started", "tool_id"), [deferred["tool_id"].clone(), deferred["tool_id"].clone()]);
    assert!(s.sandbox.path("ran").exists());
}

#[test]
fn a_host_tool_can_be_deferred() {
    let mut options = with_hook();
    options["tools"] = json!([{ "name": "lookup", "description": "Looks up.", "input_schema": { "type": "object" } }]);
    let mut first = Launch::new().session(options.clone());
    let deferred = defer(&mut first, json!({ "tool": "lookup", "input": {} }));
    assert_eq!(deferred["tool_name"], "lookup");
    first.finish();

    let (mut toolless, turn) = resume(&first, with_hook());
    assert_eq!(toolless.completed(&turn)["deferred"], deferred);
    assert_eq!(toolless.notice("turnStopped")["data"]["reason"], "tool_deferred_unavailable");
    toolless.finish();

    let (mut second, turn) = resume(&first, options.clone());
    decide(&mut second, "allow");
    let call = second.request("tool.call");
    assert_eq!(call["params"]["tool_id"], deferred["tool_id"]);
    second.answer(&call, json!({ "content": "found" }));
    assert_answered(&second.completed(&turn), "went on");

    options["tools"][0]["name"] = "find".into();
    second.call("tools.set", json!({ "tools": options["tools"] }));
    assert_eq!(second.call("mcp.list", json!({}))["servers"], json!([]));
    second.submit(script(json!([{ "tool": "find", "input": {} }, "again"])));
    decide(&mut second, "allow");
    assert_eq!(second.request("tool.call")["params"]["tool_name"], "find");
}

#[test]
fn a_new_prompt_gives_the_call_up() {
    let mut first = Launch::new().session(with_hook());
    defer(&mut first, bash("touch ran"));
    assert_answered(&first.turn(says("next")), "next");
    let session = first.state()["session_id"].take();
    first.call("session.close", json!({}));
    assert_eq!(first.call("session.resume", json!({ "session_id": session }))["status"], "idle");
    assert!(!first.sandbox.path("ran").exists());
}

#[test]
fn a_local_command_leaves_the_call_deferred() {
    for command in ["/cost", "/compact"] {
        let mut first = Launch::new().session(with_hook());
        // With an earlier turn to sum up, a compaction keeps the call.
        first.turn(says("first"));
        let deferred = defer(&mut first, held_bash("gate"));
        first.turn(command);
        first.finish();

        let (mut second, turn) = resume(&first, json!({ "allowed_tools": ["Bash"] }));
        assert_eq!(second.event("tool.started")["tool_id"], deferred["tool_id"], "{command}");
        second.allow();
        second.reach("gate");
        second.kill_cli();
        second.completed(&turn);
        second.finish();

        let (mut third, turn) = resume(&first, json!({ "allowed_tools": ["Bash"] }));
        third.completed(&turn);
        assert_eq!(third.each("tool.completed", "is_error"), [true], "{command}");
    }
}

#[test]
fn a_compaction_that_sums_the_call_up_leaves_no_turn() {
    let mut s = Launch::new().session(with_hook());
    defer(&mut s, bash("touch ran"));
    let session = s.turn("/compact")["session_id"].take();
    s.call("session.close", json!({}));
    assert_eq!(s.call("session.resume", json!({ "session_id": session }))["status"], "idle");
    assert_answered(&s.turn(says("next")), "next");
    assert_eq!(s.each("turn.started", "origin"), ["host"; 3]);
}

#[test]
fn a_rewind_takes_the_call_away_for_good() {
    let mut s = Launch::new().session(with_hook());
    s.turn(says("first"));
    defer(&mut s, bash("touch ran"));
    let deferred_turn = s.each("turn.started", "turn_id").pop();
    s.call("session.rewind", json!({ "before_turn": deferred_turn }));
    assert_answered(&s.turn(says("next")), "next");
    let transcript = s.state()["transcript_id"].take();
    s.call("session.close", json!({}));
    assert_eq!(s.call("session.resume", json!({ "session_id": transcript }))["status"], "idle");
}

#[test]
fn a_fork_before_the_call_does_not_go_on_with_its_turn() {
    let mut s = Launch::new().session(with_hook());
    s.turn(says("first"));
    defer(&mut s, bash("touch ran"));
    let (source, deferred_turn) = (s.state()["session_id"].take(), s.each("turn.started", "turn_id").pop());
    let fork = s.call("session.resume", json!({ "session_id": source, "fork": true, "before_turn": deferred_turn }));
    assert_eq!((&fork["status"], &fork["queued"]), (&json!("idle"), &json!([])));
}

#[test]
fn a_fork_does_not_repeat_a_call_that_its_source_runs() {
    let mut first = Launch::new().session(with_hook());
    defer(&mut first, held_bash("gate"));
    first.finish();
    let (mut source, _) = resume(&first, json!({ "allowed_tools": ["Bash"] }));
    source.allow();
    source.reach("gate");

    let params = json!({ "session_id": source.state()["session_id"], "fork": true, "allowed_tools": ["Bash"] });
    let mut fork = Launch::inside(&first.sandbox).greeted();
    assert_eq!(fork.call("session.resume", params)["status"], "idle");
    assert_answered(&fork.turn(says("next")), "next");
    assert!(fork.seen("tool.started").is_empty() && fork.seen("permission.request").is_empty());
}

#[test]
fn a_call_that_had_started_when_its_cli_was_killed_is_not_run_again() {
    let mut options = json!({ "allowed_tools": ["Bash", "lookup"] });
    options["tools"] = json!([{ "name": "lookup", "description": "Looks up.", "input_schema": { "type": "object" } }]);
    for call in [bash("touch gate.reached; sleep 600"), json!({ "tool": "lookup", "input": {} })] {
        let mut first = Launch::new().session(json!({ "hooks": with_hook()["hooks"], "tools": options["tools"] }));
        defer(&mut first, call.clone());
        first.finish();

        let (mut second, turn) = resume(&first, options.clone());
        second.allow();
        if call["tool"] == "Bash" {
            second.reach("gate");
        } else {
            second.request("tool.call");
        }
        second.kill_cli();
        assert_eq!(second.completed(&turn)["status"], "failed");
        second.finish();

        let (mut third, turn) = resume(&first, options.clone());
        assert_answered(&third.completed(&turn), "went on");
        assert!(third.last_conversation().contains("It was not run again"));
    }
}

#[test]
fn a_gateways_counted_id_stays_the_same_too() {
    let mut first = Launch::new().session(with_hook());
    let deferred = defer(&mut first, json!({ "tool": "Bash", "id": "call_0", "input": { "command": "touch ran" } }));
    let ids = [deferred["tool_id"].clone()];
    assert_eq!(first.each("tool.started", "tool_id"), ids);
    first.finish();

    let (mut second, turn) = resume(&first, json!({}));
    assert_eq!(second.allow()["tool_id"], ids[0]);
    assert_answered(&second.completed(&turn), "went on");
    assert_eq!(second.each("tool.completed", "tool_id"), ids);
    assert_eq!(second.each("tool.completed", "is_error"), [false]);
}
