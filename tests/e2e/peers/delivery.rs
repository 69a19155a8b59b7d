//! What each priority does to a real receiver.

use super::support::*;
use crate::harness::*;

const DELIVERED: &[&str] = &["written", "delivered"];

#[test]
fn an_idle_terminal_gets_the_message_in_its_next_request() {
    let mut sender = Sender::new();
    let terminal = sender.terminal(&[]);
    let sidecar = &mut sender.sidecar;
    for (index, priority) in ["next", "later", "now"].into_iter().enumerate() {
        let text = format!("for the desk, {priority}");
        let msg_id = post(sidecar, terminal.pid(), &text, json!({ "priority": priority, "from_name": "Tests" }));
        expect_receipts(sidecar, &msg_id, DELIVERED);
        assert_eq!(first_request_with(&sidecar.sandbox, &text), index);
        await_status(sidecar, terminal.pid(), "idle");
    }
}

#[test]
fn next_joins_the_running_turn() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    let turn = receiver.occupy(&mut sender);
    let msg_id = post(&mut sender, receiver.pid, "by the way", json!({}));
    assert_eq!(receipt(&mut sender, &msg_id), "written");
    receiver.await_queued("by the way");
    sender.call("peer.list", json!({}));
    assert_eq!(receipts_so_far(&sender, &msg_id), ["written"], "queued is not delivered");

    receiver.release();
    assert_eq!(receipt(&mut sender, &msg_id), "delivered");
    assert_eq!(receiver.host.completed(&turn)["status"], "completed");
    assert_eq!(first_request_with(&sender.sandbox, "by the way"), 1);
    assert_eq!(receiver.host.event("notice")["data"], json!({ "origin": "peer", "text": "by the way" }));
    receiver.host.turn("anything else?");
    assert!(receiver.host.seen("turn.started").iter().all(|turn| turn["origin"] == "host"));
}

#[test]
fn later_waits_for_the_end_of_the_turn() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    let turn = receiver.occupy(&mut sender);
    let later = post(&mut sender, receiver.pid, "when you are done", json!({ "priority": "later" }));
    let next = post(&mut sender, receiver.pid, "meanwhile", json!({}));
    assert_eq!(receipt(&mut sender, &next), "written");
    assert_eq!(receipts_so_far(&sender, &later), [Value::Null; 0]);

    receiver.await_queued("meanwhile");
    receiver.release();
    expect_receipts(&mut sender, &later, DELIVERED);
    assert_eq!(receiver.host.completed(&turn)["status"], "completed");
    assert_eq!(receiver.peer_turn()["text"], "when you are done");
    assert_eq!(first_request_with(&sender.sandbox, "when you are done"), 2);
}

#[test]
fn now_cuts_off_a_reply() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    let turn = receiver.host.submit(script(json!([[{ "text": "Let me" }, { "hang": true }]])));
    receiver.host.event("message.delta");
    let msg_id = post(&mut sender, receiver.pid, "stop that", json!({ "priority": "now" }));
    expect_receipts(&mut sender, &msg_id, DELIVERED);
    assert_eq!(receiver.host.completed(&turn)["status"], "interrupted");
    let started = receiver.peer_turn();
    assert_eq!(started["text"], "stop that");
    assert_eq!(receiver.host.completed(started["turn_id"].as_str().unwrap())["status"], "completed");
    assert_eq!(first_request_with(&sender.sandbox, "stop that"), 1);
}

#[test]
fn now_ends_a_turn_that_runs_a_tool() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    let turn = receiver.occupy(&mut sender);
    let msg_id = post(&mut sender, receiver.pid, "stop that", json!({ "priority": "now" }));
    receiver.await_queued("stop that");
    receiver.release();
    expect_receipts(&mut sender, &msg_id, DELIVERED);
    assert_eq!(receiver.host.completed(&turn)["status"], "interrupted");
    assert_eq!(receiver.peer_turn()["text"], "stop that");
    assert_eq!(first_request_with(&sender.sandbox, "stop that"), 1);
}

#[test]
fn an_open_approval_holds_messages_until_it_is_answered() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    let (_, request) = receiver.ask(&mut sender);
    let patient = post(&mut sender, receiver.pid, "the patient one", json!({}));
    for priority in ["next", "later"] {
        let hasty =
            post(&mut sender, receiver.pid, "the hasty one", json!({ "priority": priority, "timeout_ms": 1500 }));
        let expired = sender.event_where("peer.receipt", |receipt| receipt["msg_id"] == hasty);
        assert_eq!(expired["state"], "expired");
        assert!(expired["reason"].as_str().unwrap().contains("waits for an approval"), "{expired}");
    }
    assert_eq!(receipts_so_far(&sender, &patient), [Value::Null; 0]);
    assert!(!transcripts(&sender.sandbox).contains("the patient one"));

    receiver.host.answer(&request, json!({ "behavior": "deny" }));
    expect_receipts(&mut sender, &patient, DELIVERED);
    first_request_with(&sender.sandbox, "the patient one");
    assert!(!transcripts(&sender.sandbox).contains("the hasty one"));
}

#[test]
fn now_withdraws_an_open_approval() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    let (turn, request) = receiver.ask(&mut sender);
    let held = post(&mut sender, receiver.pid, "no hurry", json!({}));
    let urgent = post(&mut sender, receiver.pid, "leave it", json!({ "priority": "now" }));
    expect_receipts(&mut sender, &urgent, DELIVERED);
    expect_receipts(&mut sender, &held, DELIVERED);
    assert_eq!(receiver.host.event("request.cancelled")["id"], request["id"]);
    assert_eq!(receiver.host.completed(&turn)["status"], "interrupted");
    assert_eq!(receiver.peer_turn()["text"], "leave it");
    assert_eq!(first_request_with(&sender.sandbox, "leave it"), 1);
    assert!(!sender.sandbox.path("running").exists());
}

#[test]
fn a_burst_of_200_arrives_whole_and_in_order() {
    let mut sender = Launch::new().greeted();
    let receiver = Receiver::accepting(&mut sender);
    let texts: Vec<String> = (0..200).map(|number| format!("[burst {}]", number / 2)).collect();
    let requests: Vec<u64> =
        texts.iter().map(|text| sender.send("peer.send", message(receiver.pid, text, json!({})))).collect();
    let ids: Vec<Value> = requests.into_iter().map(|id| sender.response(id)["result"]["msg_id"].take()).collect();
    ids.iter().for_each(|id| expect_receipts(&mut sender, id, DELIVERED));

    let arrived = || {
        let conversation =
            conversations(&sender.sandbox).pop().map(|text| serde_json::from_str::<Vec<Value>>(&text).unwrap());
        let heard: String =
            conversation.iter().flatten().filter(|m| m["role"] != "assistant").map(Value::to_string).collect();
        heard
            .split("[burst ")
            .skip(1)
            .map(|rest| format!("[burst {}]", rest.split(']').next().unwrap()))
            .collect::<Vec<_>>()
    };
    wait_until("the model has them all", || arrived().len() >= 200);
    assert_eq!(arrived(), texts);
    sender.finish();
    assert_eq!(sender.seen("peer.receipt").len(), 400);
}

#[test]
fn messages_sent_one_by_one_outlast_the_receivers_allowance() {
    let mut sender = Launch::new().greeted();
    let receiver = Receiver::accepting(&mut sender);
    for number in 0..36 {
        let msg_id = post(&mut sender, receiver.pid, &format!("number {number}"), json!({}));
        expect_receipts(&mut sender, &msg_id, DELIVERED);
    }
}

#[test]
fn a_repeat_waits_until_the_receiver_would_keep_it() {
    let mut sender = Launch::new().greeted();
    let mut receiver = Receiver::accepting(&mut sender);
    for _ in 0..2 {
        let msg_id = post(&mut sender, receiver.pid, "ping", json!({}));
        expect_receipts(&mut sender, &msg_id, DELIVERED);
        assert_eq!(receiver.peer_turn()["text"], "ping");
    }
}
