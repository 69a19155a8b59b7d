//! A resume with `asleep` starts no CLI, and `session.wake` or a prompt starts it later.

use super::*;

/// A sidecar that has no session yet, and the id of one that an earlier sidecar stored.
fn after_a_restart() -> (Sidecar, String) {
    let (mut first, session, _) = conversation(Launch::new(), ["apple"]);
    first.call("session.rename", json!({ "title": "Fruit" }));
    first.finish();
    (Launch::inside(&first.sandbox).greeted(), session)
}

#[test]
fn it_is_read_with_no_cli_and_a_prompt_wakes_it() {
    let (mut s, session) = after_a_restart();
    let state = s.call("session.resume", json!({ "session_id": session, "asleep": true, "todos": true }));
    assert_eq!((&state["status"], &state["title"], &state["todos"]), (&json!("asleep"), &json!("Fruit"), &json!([])));
    assert!(state["total_cost_usd"].as_f64().unwrap() > 0.0);
    assert_eq!(s.call("session.read", json!({}))["models"], json!([]));
    assert_eq!(prompts(&mut s, &session), ["apple"]);
    assert_eq!(s.refused("session.delete", json!({ "session_id": session }))["code"], "sessionInUse");
    assert!(s.descendants().is_empty());

    say(&mut s, &session, "banana");
    assert_eq!(model_saw(&s), ["apple", "banana"]);
    assert_ne!(s.call("session.read", json!({}))["models"], json!([]));
    assert_eq!(s.seen("commands.updated").len(), 1);
}

#[test]
fn a_wake_starts_one_cli_and_calls_no_model() {
    let (mut s, session) = after_a_restart();
    s.send("session.resume", json!({ "session_id": session, "asleep": true }));
    let woken = s.call("session.wake", json!({}));
    assert_eq!(woken["status"], "idle");
    assert_ne!(woken["model"], "default");
    assert_eq!(s.call("session.wake", json!({}))["cli_pid"], woken["cli_pid"]);
    assert_eq!(s.sandbox.model_requests().len(), 1);
    say(&mut s, &session, "banana");
    assert_eq!(s.state()["cli_pid"], woken["cli_pid"]);
}

#[test]
fn a_fork_begins_where_its_source_stood_at_the_resume() {
    let (mut s, session, _) = conversation(Launch::new(), ["apple"]);
    let fork = json!({ "session_id": session, "fork": true, "asleep": true });
    let fork = string(&s.call("session.resume", fork)["session_id"]);
    say(&mut s, &session, "banana");
    say(&mut s, &fork, "cherry");
    assert_eq!(model_saw(&s), ["apple", "cherry"]);
}

#[test]
fn a_delete_does_not_overtake_a_fork() {
    for asleep in [true, false] {
        let (mut s, session) = after_a_restart();
        let fork = s.send("session.resume", json!({ "session_id": session, "fork": true, "asleep": asleep }));
        s.call("session.delete", json!({ "session_id": session }));
        let fork = string(&s.response(fork)["result"]["session_id"]);
        assert_eq!(prompts(&mut s, &fork), ["apple"]);
    }
}

#[test]
fn it_waits_for_the_close_before_it() {
    let (mut s, session, _) = conversation(Launch::new(), ["apple"]);
    s.send("session.close", json!({}));
    assert_eq!(s.call("session.resume", json!({ "session_id": session, "asleep": true }))["status"], "asleep");
    assert_eq!(s.seen("session.closed").len(), 1);
}

#[test]
fn a_missing_cli_fails_only_the_wake() {
    let (mut first, session, _) = conversation(Launch::new(), ["apple"]);
    first.finish();
    let cli = first.sandbox.path("claude");
    std::os::unix::fs::symlink(real_cli(), &cli).unwrap();
    let mut s = Launch::inside(&first.sandbox).cli(&cli).greeted();
    std::fs::remove_file(&cli).unwrap();
    s.call("session.resume", json!({ "session_id": session, "asleep": true }));
    assert_eq!(s.refused("session.wake", json!({}))["code"], "cliNotFound");
    assert_eq!(s.state()["status"], "asleep");
}

#[test]
fn what_the_files_or_the_options_rule_out_is_refused_at_once() {
    let (mut owner, session, _) = conversation(Launch::new(), ["apple"]);
    let mut s = Launch::inside(&owner.sandbox).greeted();
    let mut refusal = |id: &str, name: &str, value: Value| {
        s.refused("session.resume", json!({ "session_id": id, "asleep": true, name: value }))
    };
    assert_eq!(refusal(&session, "fork", json!(false))["code"], "sessionInUse");
    close(&mut owner, &session);
    assert_eq!(refusal(UNUSED_ID, "fork", json!(false))["code"], "unknownSession");
    assert_eq!(refusal(&session, "cwd", json!("gone"))["data"]["path"], "cwd");
    for (name, value) in [("continue_turn", true), ("accept_peer_messages", true), ("persist", false)] {
        assert_eq!(refusal(&session, name, json!(value))["data"]["path"], "asleep");
    }
}
