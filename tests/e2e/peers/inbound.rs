//! Messages to the sidecar's own sessions.

use super::support::*;
use crate::harness::*;

#[test]
fn a_session_that_did_not_opt_in_starts_no_turn() {
    let mut sender = Launch::new().greeted();
    sender.sandbox.write(sender.sandbox.config_dir().join("settings.json"), r#"{"crossSessionInbound":"accept"}"#);
    let mut receiver = Receiver::with(&mut sender, json!({}));
    let refusal = receiver.host.refused("peer.send", message(receiver.pid, "from inside", json!({})));
    assert_eq!(refusal["code"], "peerUnreachable");
    assert!(refusal["message"].as_str().unwrap().contains("accept_peer_messages"), "{refusal}");

    let refusal = sender.refused("peer.send", message(receiver.pid, "from outside", json!({ "priority": "now" })));
    assert_eq!(refusal["code"], "peerUnreachable");
    receiver.host.turn("anything new?");
    assert_eq!(receiver.host.seen("turn.started").len(), 1);
    assert!(!conversations(&sender.sandbox).concat().contains("from outside"));
}

#[test]
fn a_session_that_opted_in_runs_a_turn_with_the_peers_text() {
    let mut sidecar = Launch::new().greeted();
    let state = sidecar.call("session.start", json!({ "accept_peer_messages": true }));
    let text = script(json!([bash("touch made"), "made it"]));
    let msg_id = post(&mut sidecar, cli_pid(&state), &text, json!({}));

    let started = sidecar.event("turn.started");
    assert_eq!((&started["origin"], &started["text"]), (&json!("peer"), &json!(text)));
    assert_eq!(started["session_id"], state["session_id"]);
    let request = sidecar.request("permission.request");
    assert_eq!(request["params"]["turn_id"], started["turn_id"]);
    let queued = sidecar.submit("after the peer");
    sidecar.answer(&request, json!({ "behavior": "allow" }));
    let ended = sidecar.event("turn.completed");
    assert_eq!((&ended["turn_id"], &ended["text"]), (&started["turn_id"], &json!("made it")));
    assert_eq!(sidecar.completed(&queued)["text"], "You said: after the peer");
    expect_receipts(&mut sidecar, &msg_id, &["written", "delivered"]);

    let first = sidecar.call("session.history", json!({ "session_id": state["session_id"] }))["messages"][0].take();
    assert_eq!((&first["origin"], &first["text"]), (&json!("peer"), &json!(text)));
    assert_eq!(first["turn_id"], started["turn_id"]);
}

#[test]
fn a_peers_turn_can_be_interrupted() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    post(&mut sender, receiver.pid, &script(json!([[{ "text": "On it" }, { "hang": true }]])), json!({}));
    let turn_id = receiver.peer_turn()["turn_id"].take();
    receiver.host.event("message.delta");
    assert_eq!(receiver.host.call("turn.interrupt", json!({}))["interrupted"], json!([turn_id]));
    assert_eq!(receiver.host.event("turn.completed")["status"], "interrupted");
    assert_eq!(receiver.host.turn("still there?")["text"], "You said: still there?");
}

#[test]
fn a_message_that_misses_the_running_turn_settles_none_of_the_hosts() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    let gate = sender.sandbox.path("released");
    let first = receiver.host.submit(script(json!([[{ "text": "slow" }, { "wait_for": gate }]])));
    let second = receiver.host.submit(script(json!(["for the host"])));
    receiver.host.event("message.delta");
    let text = script(json!(["for the peer"]));
    let msg_id = post(&mut sender, receiver.pid, &text, json!({}));
    receiver.await_queued("for the peer");
    receiver.release();

    expect_receipts(&mut sender, &msg_id, &["written", "delivered"]);
    let started = receiver.peer_turn();
    assert_eq!(started["text"], text);
    assert_eq!(receiver.host.completed(&first)["text"], "slow");
    assert_eq!(receiver.host.completed(started["turn_id"].as_str().unwrap())["text"], "for the peer");
    assert_eq!(receiver.host.completed(&second)["text"], "for the host");
}

#[test]
fn racing_messages_and_submits_each_get_their_own_outcome() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    let mut sent = Vec::new();
    for number in 0..12 {
        let msg_id = post(&mut sender, receiver.pid, &format!("peer {number}"), json!({ "from": number.to_string() }));
        sent.push((msg_id, receiver.host.submit(format!("host {number}"))));
    }
    for (number, (msg_id, turn)) in sent.iter().enumerate() {
        expect_receipts(&mut sender, msg_id, &["written", "delivered"]);
        assert_eq!(receiver.host.completed(turn)["text"], format!("You said: host {number}"));
        assert_eq!(receiver.peer_turn()["text"], format!("peer {number}"));
    }
}

#[test]
fn drain_keeps_a_session_open_for_a_message_and_its_turn() {
    let mut sidecar = Launch::new().args(["--drain"]).greeted();
    let pid = cli_pid(&sidecar.call("session.start", json!({ "accept_peer_messages": true })));
    sidecar.submit("create a file");
    await_status(&mut sidecar, pid, "waiting");
    let msg_id = post(
        &mut sidecar,
        pid,
        &script(json!([[{ "delay_ms": 500 }, { "text": "done" }]])),
        json!({ "priority": "later" }),
    );
    assert_eq!(sidecar.finish().code, Some(0));
    assert_eq!(receipts_so_far(&sidecar, &msg_id), ["written", "delivered"]);
    let last = sidecar.seen("turn.completed").pop().unwrap();
    assert_eq!((&last["status"], &last["text"]), (&json!("completed"), &json!("done")));
}

#[test]
fn a_turn_that_a_task_causes_is_not_taken_for_a_peers() {
    let mut sidecar = Launch::new().session(json!({ "accept_peer_messages": true, "allowed_tools": ["Bash"] }));
    let job = json!({ "command": "until [ -e released ]; do sleep 0.05; done", "run_in_background": true });
    sidecar.turn(script(json!([{ "tool": "Bash", "input": job }])));
    sidecar.sandbox.write("released", "");
    let started = sidecar.event_where("turn.started", |turn| turn["origin"] != "host");
    assert_eq!(started["origin"], "background");
}

#[test]
fn a_message_with_no_envelope_is_given_without_the_clis_words() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    receiver.write_raw("plain\n\nwords");
    assert_eq!(receiver.peer_turn()["text"], "plain\n\nwords");
}

#[test]
fn a_session_behind_a_wrapper_is_still_known_as_own() {
    let sandbox = Sandbox::new();
    let mut sidecar = Launch::inside(&sandbox).cli(wrapper(&sandbox, "")).greeted();
    let state = sidecar.call("session.start", json!({}));
    let peer = peers(&mut sidecar, json!({})).remove(0);
    assert_ne!(peer["pid"], state["cli_pid"]);
    assert_eq!(peer["own"], true);
}

#[test]
fn messages_that_the_cli_merges_are_each_shown_once() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    let gate = sender.sandbox.path("released");
    receiver.host.submit(script(json!([[{ "text": "slow" }, { "wait_for": gate }]])));
    receiver.host.event("message.delta");
    for text in ["the first", "the second"] {
        receiver.write_raw(&format!("<cross-session-message from=\"did:other\">\n{text}\n</cross-session-message>"));
        receiver.await_queued(text);
    }
    receiver.release();

    let started = receiver.peer_turn();
    assert_eq!(started["text"], "the first");
    assert_eq!(receiver.host.event("notice")["data"], json!({ "origin": "peer", "text": "the second" }));
    assert_eq!(receiver.host.completed(started["turn_id"].as_str().unwrap())["status"], "completed");
    let stored = receiver.host.call("session.history", json!({}))["messages"][2].take();
    assert_eq!((&stored["text"], &stored["turn_id"]), (&json!("the first\n\nthe second"), &started["turn_id"]));
}

#[test]
fn a_hook_can_keep_a_message_out() {
    let mut sender = Launch::new().greeted();
    let options = json!({ "accept_peer_messages": true, "hooks": [{ "event": "UserPromptSubmit" }] });
    let mut receiver = Receiver::with(&mut sender, options);
    let msg_id = post(&mut sender, receiver.pid, "unwanted", json!({}));
    let hook = receiver.host.request("hook.call");
    assert!(hook["params"]["input"]["prompt"].as_str().unwrap().contains("unwanted"));
    receiver.host.answer(&hook, json!({ "decision": "block", "reason": "not now" }));
    expect_receipts(&mut sender, &msg_id, &["written", "unconfirmed"]);
    assert_eq!(receiver.host.call("session.read", json!({}))["status"], "idle");
    assert_eq!(conversations(&sender.sandbox), [""; 0]);

    post(&mut sender, receiver.pid, "welcome", json!({}));
    let hook = receiver.host.request("hook.call");
    receiver.host.answer(&hook, json!({}));
    assert_eq!(receiver.peer_turn()["text"], "welcome");
}

#[test]
fn a_message_starts_a_turn_after_the_tasks_were_stopped() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    receiver.host.call("turn.interrupt", json!({ "stop_tasks": true }));
    post(&mut sender, receiver.pid, &script(json!(["heard"])), json!({}));
    let turn_id = receiver.peer_turn()["turn_id"].take();
    assert_eq!(receiver.host.completed(turn_id.as_str().unwrap())["text"], "heard");
}
