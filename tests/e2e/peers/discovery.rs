use std::fs;

use super::support::*;
use crate::harness::*;

#[test]
fn the_list_agrees_with_the_clis_own() {
    let mut sender = Sender::new();
    let terminal = sender.terminal(&["--name", "At The Desk"]);
    let own = cli_pid(&sender.sidecar.call("session.start", json!({ "accept_peer_messages": true })));
    await_status(&mut sender.sidecar, own, "idle");

    let agents: Vec<Value> =
        serde_json::from_slice(&sender.cli().args(["agents", "--json"]).output().unwrap().stdout).unwrap();
    let listed = peers(&mut sender.sidecar, json!({}));
    assert_eq!((listed.len(), agents.len()), (2, 2));
    for peer in &listed {
        let agent = agents.iter().find(|agent| agent["pid"] == peer["pid"]).unwrap();
        for (ours, theirs) in [("session_id", "sessionId"), ("name", "name"), ("cwd", "cwd"), ("status", "status")] {
            assert_eq!(peer[ours], agent[theirs]);
        }
        assert_eq!(peer["own"], peer["pid"] == own);
        assert_eq!(peer["profile"], "default");
        let checks_start_times = cfg!(target_os = "linux");
        assert_eq!(
            peer["compatible"],
            json!({ "messaging": true, "scratchpad": true, "liveness": checks_start_times })
        );
        assert_eq!(peer["reasons"] == json!([]), checks_start_times);
    }

    let found = peers(&mut sender.sidecar, json!({ "query": "the DESK" }));
    assert_eq!(found.iter().map(|peer| &peer["pid"]).collect::<Vec<_>>(), [terminal.pid()]);
}

#[test]
fn the_scratchpad_is_in_the_folder_that_the_cli_keeps_for_the_session() {
    let mut sidecar = Launch::new().session(json!({ "allowed_tools": ["Bash"] }));
    sidecar.turn(script(json!([{ "tool": "Bash", "input": { "command": "sleep 600", "run_in_background": true } }])));
    let scratchpad = peers(&mut sidecar, json!({}))[0]["scratchpad_dir"].as_str().unwrap().to_owned();
    let session_dir = std::path::Path::new(scratchpad.strip_suffix("/scratchpad").unwrap());
    assert!(session_dir.join("tasks").is_dir(), "{scratchpad}");
}

#[test]
fn what_a_killed_cli_leaves_behind_is_not_listed() {
    let mut sender = Sender::new();
    let terminal = sender.terminal(&[]);
    let (sidecar, pid) = (&mut sender.sidecar, terminal.pid());
    let sandbox = sidecar.sandbox.clone();
    let record: Value = serde_json::from_slice(&fs::read(record_file(&sandbox, pid)).unwrap()).unwrap();
    signal(pid, Signal::KILL);
    wait_until_gone(&[pid]);
    if cfg!(target_os = "linux") {
        assert_eq!(peers(sidecar, json!({})), [Value::Null; 0], "a zombie");
    }
    drop(terminal);
    assert!(record_file(&sandbox, pid).exists());
    assert_eq!(peers(sidecar, json!({})), [Value::Null; 0]);
    assert_eq!(sidecar.refused("peer.send", message(pid, "hi", json!({})))["code"], "unknownPeer");

    if cfg!(target_os = "linux") {
        let reused = std::process::id();
        sandbox.write(record_file(&sandbox, reused), with(record, json!({ "pid": reused })).to_string());
        assert_eq!(peers(sidecar, json!({})), [Value::Null; 0], "a reused pid");
    }
}

#[test]
fn a_half_written_record_is_not_listed_and_hides_no_other() {
    let mut sender = Launch::new().greeted();
    let (torn, whole) = (Receiver::accepting(&mut sender), Receiver::accepting(&mut sender));
    let file = record_file(&sender.sandbox, torn.pid);
    let record = fs::read(&file).unwrap();
    fs::write(&file, &record[..record.len() / 2]).unwrap();
    assert_eq!(peers(&mut sender, json!({})).iter().map(|peer| &peer["pid"]).collect::<Vec<_>>(), [whole.pid]);
    fs::write(&file, record).unwrap();
    assert_eq!(peers(&mut sender, json!({})).len(), 2);
}

#[test]
fn compatibility_follows_the_declared_fields_and_not_the_version() {
    let mut sender = Launch::new().greeted();
    let (sandbox, pid) = (sender.sandbox.clone(), std::process::id());
    let socket = sandbox.root().join("unused.sock");
    for (fields, obstacle) in [
        (json!({ "version": "0.0.1", "peerProtocol": 1, "messagingSocketPath": socket }), None),
        (json!({ "version": "9.0.0", "peerProtocol": 2, "messagingSocketPath": socket }), Some("protocol 2")),
        (json!({ "version": "9.0.0", "messagingSocketPath": socket }), Some("no peer protocol")),
        (json!({ "peerProtocol": 1, "status": "dreaming" }), Some("no message socket")),
    ] {
        write_record(&sandbox, pid, fields);
        let peer = peers(&mut sender, json!({})).remove(0);
        assert_eq!(peer["compatible"]["messaging"], obstacle.is_none());
        assert_eq!((&peer["compatible"]["liveness"], &peer["status"]), (&json!(false), &json!("unknown")));
        if let Some(obstacle) = obstacle {
            assert!(peer["reasons"][0].as_str().unwrap().contains(obstacle), "{peer}");
            let refusal = sender.refused("peer.send", message(pid, "hi", json!({})));
            assert_eq!(refusal["code"], "peerUnreachable");
            assert!(refusal["message"].as_str().unwrap().contains(obstacle), "{refusal}");
        }
    }
}

#[test]
fn two_peers_of_one_name_are_ambiguous_until_an_address_tells_them_apart() {
    let mut sender = Launch::new().greeted();
    let options = json!({ "accept_peer_messages": true, "title": "twin" });
    let (mut first, second) = (Receiver::with(&mut sender, options.clone()), Receiver::with(&mut sender, options));
    wait_until("both have the name", || peers(&mut sender, json!({})).iter().all(|peer| peer["name"] == "twin"));

    let refusal = sender.refused("peer.send", json!({ "to": "Twin", "text": "hi", "from": "tests" }));
    assert_eq!(refusal["code"], "ambiguousPeer");
    let candidates = refusal["data"]["candidates"].as_array().unwrap();
    assert!([first.pid, second.pid].iter().all(|&pid| candidates.iter().any(|candidate| candidate["pid"] == pid)));
    assert_eq!(sender.refused("peer.rename", json!({ "to": "twin", "name": "x" }))["code"], "ambiguousPeer");

    let id = first.session_id.as_str().unwrap().to_owned();
    for to in [id.clone(), id[..8].to_owned(), format!("default/pid:{}", first.pid)] {
        let msg_id = post(&mut sender, 0, &to, json!({ "to": to }));
        expect_receipts(&mut sender, &msg_id, &["written", "delivered"]);
        let turn = first.peer_turn();
        assert_eq!(turn["text"], to);
        first.host.completed(turn["turn_id"].as_str().unwrap());
    }
    assert_eq!(sender.refused("peer.send", message(0, "hi", json!({ "to": "nobody" })))["code"], "unknownPeer");
    assert_eq!(sender.refused("peer.send", message(0, "hi", json!({ "to": "wrok/twin" })))["code"], "unknownProfile");
}

#[test]
fn a_lookup_waits_for_the_record_of_a_new_own_session_but_not_for_ever() {
    let mut sidecar = Launch::new().stand_in().session(json!({}));
    assert_eq!(peers(&mut sidecar, json!({})), [Value::Null; 0]);

    let state = sidecar.call("session.start", json!({}));
    let list = sidecar.send("peer.list", json!({}));
    sidecar.call("session.context", json!({ "session_id": state["session_id"] }));
    write_record(&sidecar.sandbox, cli_pid(&state), json!({}));
    let peer = &sidecar.response(list)["result"]["peers"][0];
    assert_eq!((&peer["pid"], &peer["own"]), (&state["cli_pid"], &json!(true)));
}

/// So a CLI that is dying is waited for too, and what it writes last is not missed.
#[test]
fn a_resume_and_a_delete_look_for_a_live_cli_before_they_look_for_its_transcript() {
    let mut sender = Sender::new();
    let terminal = sender.terminal(&[]);
    let id = peers(&mut sender.sidecar, json!({}))[0]["session_id"].take();
    for op in ["session.resume", "session.delete"] {
        let refusal = sender.sidecar.refused(op, json!({ "session_id": id }));
        assert_eq!((&refusal["code"], &refusal["data"]["pid"]), (&json!("sessionInUse"), &json!(terminal.pid())));
    }
}
