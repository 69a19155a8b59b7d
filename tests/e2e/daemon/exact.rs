//! What a lost link can't change: a request runs once, and a position means one thing.

use super::*;

const SESSION: &str = "0b0e7c1a-52f6-4f0c-9d59-6c1c5f3a7e01";

/// A new connection of one host, and its greeting's `received_ids`.
fn link(daemon: &Daemon, open_ids: Value) -> (Sidecar, Value) {
    let mut host = daemon.launch().spawn();
    let received =
        host.call("hello", json!({ "protocol": 1, "host_id": "app", "open_ids": open_ids }))["received_ids"].take();
    (host, received)
}

fn send_as(host: &mut Sidecar, id: &str, op: &str, params: Value) {
    host.send_frame(json!({ "kind": "request", "id": id, "op": op, "params": params }));
}

fn call_as(host: &mut Sidecar, id: &str, op: &str, params: Value) -> Value {
    send_as(host, id, op, params);
    host.response(id)
}

fn session_count(host: &mut Sidecar) -> usize {
    host.call("sidecar.read", json!({}))["sessions"].as_array().unwrap().len()
}

#[test]
fn a_repeat_is_answered_again_and_runs_once() {
    let daemon = Daemon::on_stand_in();
    let (mut first, _) = link(&daemon, Value::Null);
    let started = call_as(&mut first, "a", "session.open", json!({}));
    let submitted = call_as(&mut first, "b", "input.submit", json!({ "text": "hi" }));
    first.event("turn.completed");
    cut(first);

    let (mut second, _) = link(&daemon, Value::Null);
    assert_eq!(call_as(&mut second, "b", "input.submit", json!({ "text": "hi" })), submitted);
    assert_eq!(call_as(&mut second, "a", "session.open", json!({})), started);
    assert_eq!(second.event("session.ready")["seq"], 1);
    second.turn("next");
    assert_eq!((second.seen("turn.started").len(), session_count(&mut second)), (2, 1));
    second.call("session.close", json!({}));
    second.finish();

    let (mut third, _) = link(&daemon, Value::Null);
    assert_eq!(call_as(&mut third, "a", "session.open", json!({})), started);
    assert_eq!(third.event("session.closed")["reason"], "requested");
    assert_eq!(session_count(&mut third), 0);
}

#[test]
fn a_repeat_takes_over_a_request_that_still_runs() {
    let daemon = Daemon::on_stand_in();
    let (mut first, _) = link(&daemon, json!([]));
    let options = json!({ "env": { "STAND_IN": "wait gate" } });
    send_as(&mut first, "a", "session.start", options.clone());
    first.call("sidecar.read", json!({}));

    let (mut second, received) = link(&daemon, json!(["a", "never sent"]));
    assert_eq!((received, first.exit().code), (json!(["a"]), Some(4)));
    send_as(&mut second, "a", "session.start", options);
    assert_eq!(session_count(&mut second), 0);
    second.open("gate");
    assert_eq!(second.response("a")["result"]["session_id"], second.event("session.ready")["session_id"]);
    assert_eq!(session_count(&mut second), 1);
}

#[test]
fn a_read_other_params_and_a_forgotten_id_are_no_repeat() {
    let daemon = Daemon::on_stand_in();
    let (mut first, received) = link(&daemon, json!(["a"]));
    assert_eq!(received, Value::Null);
    call_as(&mut first, "read", "sidecar.read", json!({}));
    call_as(&mut first, "a", "session.start", json!({}));
    first.finish();

    let (mut second, _) = link(&daemon, Value::Null);
    call_as(&mut second, "a", "session.start", json!({ "title": "other" }));
    assert!(call_as(&mut second, "read", "sidecar.read", json!({}))["result"]["sessions"][1].is_object());
    second.finish();

    let (mut reloaded, _) = link(&daemon, json!([]));
    call_as(&mut reloaded, "a", "session.start", json!({ "title": "other" }));
    assert_eq!(session_count(&mut reloaded), 3);
}

#[test]
fn an_answer_counts_on_the_hosts_next_connection() {
    let daemon = Daemon::on_stand_in();
    let (mut first, _) = link(&daemon, json!([]));
    first.call("session.start", json!({ "session_id": SESSION }));
    first.submit("tool; ask; answered; output x");
    let asked = first.request("permission.request");
    let after_seq = cut(first);
    let (_, attached) = daemon.attach(json!({ "session_id": SESSION, "watch": true }));
    assert_eq!(attached["open_requests"], json!([asked["id"]]));

    let (mut second, _) = link(&daemon, json!([]));
    second.answer(&asked, json!({ "behavior": "allow" }));
    let attached = second.call("session.attach", json!({ "session_id": SESSION, "after_seq": after_seq }));
    assert_eq!(attached.get("open_requests"), None);
    assert_eq!(second.event("turn.completed")["status"], "completed");
}

#[test]
fn a_host_keeps_its_callbacks_though_its_session_was_resumed_meanwhile() {
    let daemon = Daemon::on_stand_in();
    let (mut listener, _) = link(&daemon, json!([]));
    listener.call("session.start", json!({ "session_id": SESSION, "callbacks": [] }));
    listener.turn("hi");
    listener.finish();
    let (mut back, _) = link(&daemon, json!([]));
    let mut app = daemon.launch().greeted();
    app.call("session.close", json!({ "session_id": SESSION }));
    app.call("session.open", json!({ "session_id": SESSION }));

    back.call("session.attach", json!({ "session_id": SESSION }));
    app.submit("tool; ask; answered; output x");
    app.allow();
    back.event("turn.completed");
    assert!(has_no_request(&back));
}

#[test]
fn a_position_from_an_earlier_life_is_never_accepted() {
    let daemon = Daemon::on_stand_in();
    let launch = || daemon.launch().without_offline_flags().greeted();
    let live = |host: &mut Sidecar| {
        host.call("session.open", json!({ "session_id": SESSION }));
        let positions = [host.event("session.ready")["seq"].take(), host.turn("hi")["seq"].take()];
        host.turn("hi");
        positions
    };
    let is_accepted = |seq: &Value| {
        launch().call("session.attach", json!({ "session_id": SESSION, "after_seq": seq }))["complete"] == true
    };
    let mut host = launch();
    let first = live(&mut host);
    host.call("session.close", json!({}));
    let second = live(&mut host);
    assert!(!first.iter().any(is_accepted) && second.iter().all(is_accepted) && is_accepted(&json!(0)));

    host.finish();
    daemon.manage(&["stop", NAME]);
    live(&mut launch());
    assert!(!first.iter().chain(&second).any(is_accepted));
}
