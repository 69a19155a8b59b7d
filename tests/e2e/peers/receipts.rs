//! Every way in which a message fails to arrive has its receipt.

use super::support::*;
use crate::harness::*;

#[test]
fn a_peer_that_refuses_or_holds_leaves_the_message_unconfirmed() {
    let mut sender = Sender::new();
    let holding = sender.terminal(&["--settings", r#"{"crossSessionInbound":"hold"}"#]);
    let sidecar = &mut sender.sidecar;
    let refusing = Receiver::with(sidecar, json!({ "allowed_tools": ["ListAgents"] }));
    for msg_id in [holding.pid(), refusing.pid].map(|pid| post(sidecar, pid, "let me in", json!({}))) {
        expect_receipts(sidecar, &msg_id, &["written", "unconfirmed"]);
    }
    assert_eq!(conversations(&sidecar.sandbox), [""; 0]);
}

#[test]
fn an_unconfirmed_message_is_written_once_and_claims_nothing() {
    let mut sender = Launch::new().greeted();
    let tap = Tap::new(&sender.sandbox, "idle");
    let msg_id = post(&mut sender, tap.pid, "once", json!({ "from": "uds:/a b", "from_name": "An App" }));
    expect_receipts(&mut sender, &msg_id, &["written", "unconfirmed"]);
    let following = post(&mut sender, tap.pid, "the next", json!({}));
    assert_eq!(receipt(&mut sender, &following), "written");
    sender.finish();

    let frames = tap.frames();
    assert_eq!(frames.iter().map(|frame| &frame["msg_id"]).collect::<Vec<_>>(), [&msg_id, &following]);
    let content =
        "<cross-session-message from=\"did:uds:/a%20b\" from-name=\"An App\">\nonce\n</cross-session-message>";
    let expected = json!({
        "type": "user",
        "from": "did:uds:/a%20b",
        "priority": "next",
        "msg_id": msg_id,
        "session_id": "5e551011-0000-4000-8000-000000000000",
        "message": { "role": "user", "content": content },
    });
    assert_eq!(frames[0], expected);
}

#[test]
fn a_peer_that_exits_is_gone_for_written_and_waiting_messages() {
    for killed in [false, true] {
        let mut sender = Launch::new().greeted();
        let mut receiver = Receiver::accepting(&mut sender);
        receiver.occupy(&mut sender);
        let written = post(&mut sender, receiver.pid, "first", json!({}));
        let waiting = post(&mut sender, receiver.pid, "second", json!({ "priority": "later" }));
        assert_eq!(receipt(&mut sender, &written), "written");
        signal(receiver.pid, if killed { Signal::KILL } else { Signal::TERM });
        assert_eq!(receipt(&mut sender, &written), "gone");
        assert_eq!(receipt(&mut sender, &waiting), "gone");
    }
}

#[test]
fn a_message_for_a_cleared_conversation_does_not_reach_the_next_one() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    let first = post(&mut sender, receiver.pid, "ping", json!({}));
    expect_receipts(&mut sender, &first, &["written", "delivered"]);
    let held_as_a_repeat = post(&mut sender, receiver.pid, "ping", json!({}));
    receiver.host.turn("/clear");
    assert_eq!(receipt(&mut sender, &held_as_a_repeat), "gone");
    let fresh = post(&mut sender, receiver.pid, "pong", json!({}));
    expect_receipts(&mut sender, &fresh, &["written", "delivered"]);
}

#[test]
fn a_peer_that_never_becomes_free_lets_the_time_run_out() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    receiver.occupy(&mut sender);
    let unsent = post(&mut sender, receiver.pid, "never written", json!({ "priority": "later", "timeout_ms": 3000 }));
    let sent = post(&mut sender, receiver.pid, "written", json!({ "timeout_ms": 3000 }));
    assert_eq!(receipt(&mut sender, &unsent), "expired");
    expect_receipts(&mut sender, &sent, &["written", "unconfirmed"]);
    assert!(!transcripts(&sender.sandbox).contains("never written"));
}

#[test]
fn a_dead_socket_is_named_in_the_receipt() {
    let mut sender = Launch::new().greeted();
    let tap = Tap::new(&sender.sandbox, "idle");
    std::fs::remove_file(&tap.socket).unwrap();
    post(&mut sender, tap.pid, "anyone?", json!({ "timeout_ms": 2000 }));
    let expired = sender.event("peer.receipt");
    assert_eq!(expired["state"], "expired");
    assert!(expired["reason"].as_str().unwrap().contains("socket"), "{expired}");
}

#[test]
fn a_peer_that_stops_reading_delays_no_receipt() {
    let mut sender = Launch::new().greeted();
    let tap = Tap::new(&sender.sandbox, "idle");
    let stuck = post(&mut sender, tap.pid, &"日".repeat(1_000_000), json!({ "timeout_ms": 3000 }));
    let behind = post(&mut sender, tap.pid, "behind it", json!({ "timeout_ms": 3000 }));
    assert_eq!(receipt(&mut sender, &stuck), "unconfirmed");
    assert_eq!(receipt(&mut sender, &behind), "expired");
}

#[test]
fn shutdown_gives_each_message_its_final_receipt() {
    for by_signal in [false, true] {
        let mut sender = Launch::new().greeted();
        let tap = Tap::new(&sender.sandbox, "busy");
        let written = post(&mut sender, tap.pid, "first", json!({}));
        assert_eq!(receipt(&mut sender, &written), "written");
        let waiting = post(&mut sender, tap.pid, "second", json!({}));
        if by_signal {
            sender.signal(Signal::TERM)
        } else {
            sender.close_stdin()
        }
        assert_eq!(sender.exit().code, Some(0));
        assert_eq!(receipts_so_far(&sender, &written), ["written", "unconfirmed"]);
        assert_eq!(receipts_so_far(&sender, &waiting), ["expired"]);
    }
}

#[test]
fn drain_waits_for_receipts_which_follow_their_responses() {
    let mut observer = Launch::new().greeted();
    let receiver = Receiver::accepting(&mut observer);
    let mut sender = Launch::inside(&observer.sandbox).args(["--drain"]).spawn();
    sender.send("hello", json!({ "protocol": 1 }));
    let requests =
        ["a", "b"].map(|from| sender.send("peer.send", message(receiver.pid, "bye", json!({ "from": from }))));
    assert_eq!(sender.finish().code, Some(0));
    for id in requests {
        let response = sender.frames().iter().position(|frame| frame["id"] == id).unwrap();
        let msg_id = &sender.frames()[response]["result"]["msg_id"];
        assert!(sender.frames()[..response].iter().all(|frame| frame["params"]["msg_id"] != *msg_id));
        assert_eq!(receipts_so_far(&sender, msg_id), ["written", "delivered"]);
    }
}

#[test]
fn waiting_messages_have_a_limit() {
    let mut sender = Launch::new().greeted();
    let tap = Tap::new(&sender.sandbox, "waiting");
    let one_more = message(tap.pid, "hi", json!({}));
    for _ in 0..8 {
        let requests: Vec<u64> = (0..1024).map(|_| sender.send("peer.send", one_more.clone())).collect();
        assert!(sender.response(requests[1023])["result"]["msg_id"].is_string());
    }
    assert_eq!(sender.refused("peer.send", one_more)["code"], "limitReached");
    sender.finish();
    assert_eq!((sender.seen("peer.receipt").len(), tap.frames().len()), (8192, 0));
}

#[test]
fn a_send_that_is_cancelled_before_its_response_writes_nothing() {
    let mut sender = Launch::new().greeted();
    let tap = Tap::new(&sender.sandbox, "idle");
    // Reading a named pipe blocks, which holds the lookup.
    let slow_file = sender.sandbox.config_dir().join("auth-switch.yaml");
    assert!(std::process::Command::new("mkfifo").arg(&slow_file).status().unwrap().success());
    let sending = sender.send("peer.send", message(tap.pid, "never mind", json!({})));
    let writer = std::fs::File::create(&slow_file).unwrap();
    assert_eq!(sender.call("request.cancel", json!({ "id": sending }))["cancelled"], true);
    assert_eq!(sender.response(sending)["error"]["code"], "cancelled");
    std::fs::remove_file(slow_file).unwrap();
    drop(writer);

    let kept = post(&mut sender, tap.pid, "this one", json!({}));
    assert_eq!(receipt(&mut sender, &kept), "written");
    assert_eq!(tap.frames().iter().map(|frame| &frame["msg_id"]).collect::<Vec<_>>(), [&kept]);
}

#[test]
fn a_daemon_gives_each_receipt_once_across_lost_links() {
    let sandbox = Sandbox::new();
    let link = |hello: Value| {
        let mut host = Launch::inside(&sandbox).args(["--daemon", "work", "--linger", "5"]).spawn();
        host.call("hello", with(json!({ "protocol": 1, "host_id": "app" }), hello));
        host
    };
    let mut first = link(json!({}));
    let tap = Tap::new(&sandbox, "busy");
    let params = message(tap.pid, "hi", json!({ "timeout_ms": 3000 }));
    let send = json!({ "kind": "request", "id": "send", "op": "peer.send", "params": params });
    first.send_frame(send.clone());
    let msg_id = first.response("send")["result"]["msg_id"].take();
    assert_eq!(receipt(&mut first, &msg_id), "written");
    first.finish();

    // To the daemon, a frame that the link lost is like one that arrived, so these hosts only say that they lack it.
    let mut second = link(json!({ "open_ids": ["send"], "receipts_seen": 0 }));
    second.call("sidecar.read", json!({}));
    assert!(receipts_so_far(&second, &msg_id).is_empty());
    second.send_frame(send);
    expect_receipts(&mut second, &msg_id, &["written", "unconfirmed"]);
    second.finish();
    for (seen, missed) in [(1, &["unconfirmed"][..]), (2, &[])] {
        let mut next = link(json!({ "open_ids": [], "receipts_seen": seen }));
        next.call("sidecar.read", json!({}));
        assert_eq!(receipts_so_far(&next, &msg_id), missed);
    }
    assert_eq!(tap.frames().len(), 1);
    assert!(sandbox.command(SIDECAR).args(["daemon", "stop", "work"]).status().unwrap().success());
}
