//! `session.open`, and the queue that it brings back.

use super::*;

#[test]
fn it_starts_attaches_and_resumes() {
    let (mut s, target) = (Launch::new().greeted(), json!({ "session_id": UNUSED_ID }));
    assert_eq!(s.call("session.open", target.clone())["how"], "started");
    say(&mut s, UNUSED_ID, "apple");
    assert_eq!(s.call("session.open", target.clone())["how"], "attached");
    close(&mut s, UNUSED_ID);
    let resumed = s.call("session.open", target);
    assert_eq!((&resumed["how"], &resumed["status"]), (&json!("resumed"), &json!("asleep")));
    say(&mut s, UNUSED_ID, "banana");
    assert_eq!(model_saw(&s), ["apple", "banana"]);
}

#[cfg(unix)]
#[test]
fn after_a_kill_it_goes_on_with_the_cut_turn_and_the_queue_only_when_asked_and_once() {
    let mut first = Launch::new().greeted();
    let session = start(&mut first, json!({ "allowed_tools": ["Bash"] }));
    let held = first.submit(format!("apple {}", script(json!([held_bash("gate"), "went on"]))));
    let queued =
        ["banana", "cherry"].map(|word| first.submit(script(json!([bash(&format!("echo {word} >>ran")), word]))));
    first.reach("gate");
    let orphans = first.descendants();
    first.signal(Signal::KILL);
    first.exit();
    wait_until_gone(&orphans);

    let (mut s, target) = (Launch::inside(&first.sandbox).greeted(), json!({ "session_id": session }));
    assert_eq!(s.call("session.open", target.clone())["status"], "asleep");
    close(&mut s, &session);
    assert!(s.seen("turn.started").is_empty());

    let going_on = json!({ "session_id": session, "continue_turn": true });
    s.call("session.open", going_on.clone());
    assert_answered(&s.completed(&queued[1]), "cherry");
    assert_eq!(s.each("turn.completed", "turn_id"), [json!(held), json!(queued[0]), json!(queued[1])]);
    close(&mut s, &session);
    assert_eq!(s.call("session.open", going_on)["queued"], json!([]));
    let again = s.refused("input.submit", json!({ "text": "again", "turn_id": queued[0] }));
    assert_eq!(again["data"]["path"], "turn_id", "{again}");
    assert_eq!(std::fs::read_to_string(s.sandbox.path("ran")).unwrap(), "banana\ncherry\n");
}

#[test]
fn configure_restarts_with_a_new_environment_and_keeps_the_conversation() {
    let mut s = Launch::new().greeted();
    let session = start(&mut s, json!({ "allowed_tools": ["Bash"], "effort": "low" }));
    say(&mut s, &session, "apple");
    let state = s.call("session.configure", json!({ "env": { "FRUIT": "damson" }, "effort": "default" }));
    assert_eq!(state.get("effort"), None);
    say(&mut s, &session, script(json!([bash("echo $FRUIT"), "Done"])));
    assert_eq!(model_saw(&s), ["apple", "damson"]);
}
