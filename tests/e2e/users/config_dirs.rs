//! `config_dir`, as an option and on the ops on stored sessions.

use super::{result_of, turn_in};
use crate::harness::*;

fn in_folder(folder: &str, id: &Value, mut params: Value) -> Value {
    (params["config_dir"], params["session_id"]) = (folder.into(), id.clone());
    params
}

#[track_caller]
fn assert_not_found(sidecar: &mut Sidecar, folder: &str, id: &Value) {
    for (op, params) in [
        ("session.history", json!({})),
        ("timeline.read", json!({})),
        ("changes.read", json!({})),
        ("changes.revert", json!({})),
        ("session.rename", json!({ "title": "taken" })),
        ("session.tag", json!({ "tag": "taken" })),
        ("session.archive", json!({ "archived": true })),
        ("session.export", json!({ "path": "taken.tar" })),
        ("session.delete", json!({})),
        ("session.resume", json!({})),
        ("session.resume", json!({ "fork": true })),
    ] {
        assert_eq!(sidecar.refused(op, in_folder(folder, id, params))["code"], "unknownSession", "{op}");
    }
    assert_eq!(sidecar.call("session.list", json!({ "config_dir": folder }))["sessions"], json!([]));
}

#[test]
fn an_id_is_found_only_in_its_own_folder_whether_it_is_open_or_not() {
    let mut s = Launch::new().greeted();
    let state = s.call("session.start", json!({ "config_dir": "users/a" }));
    let id = &state["session_id"];
    turn_in(&mut s, &state, "private");
    assert!(s.sandbox.path("users/a/projects").is_dir() && !s.sandbox.config_dir().join("projects").exists());

    assert_not_found(&mut s, "users/b", id);
    assert_eq!(s.refused("session.open", in_folder("users/b", id, json!({})))["code"], "sessionInUse");
    assert_eq!(s.refused("session.history", json!({ "config_dir": "users/b" }))["code"], "unknownSession");
    assert_eq!(s.call("session.open", in_folder("users/../users/a/", id, json!({})))["how"], "attached");
    assert_eq!(s.call("session.history", json!({ "session_id": id }))["messages"][0]["text"], "private");

    s.call("session.close", json!({ "session_id": id }));
    assert_not_found(&mut s, "users/b", id);
    assert_eq!(s.refused("session.history", json!({ "session_id": id }))["code"], "unknownSession");
    s.call("session.rename", in_folder("users/a", id, json!({ "title": "mine" })));
    assert_eq!(s.call("session.list", json!({ "config_dir": "users/a" }))["sessions"][0]["title"], "mine");
    assert_eq!(s.call("session.open", in_folder("users/a", id, json!({})))["how"], "resumed");
    assert_answered(&turn_in(&mut s, &state, "again"), "You said: again");
    assert!(s.last_conversation().contains("private"));
}

#[test]
fn a_copy_in_another_folder_is_worked_on_beside_the_open_session() {
    let mut s = Launch::new().greeted();
    let state = s.call("session.start", json!({ "config_dir": "a" }));
    let id = &state["session_id"];
    turn_in(&mut s, &state, "first");
    s.call("session.export", in_folder("a", id, json!({ "path": "copy.tar" })));
    s.call("session.import", json!({ "path": "copy.tar", "config_dir": "b" }));
    turn_in(&mut s, &state, "second");
    let mut length =
        |folder| s.call("session.history", in_folder(folder, id, json!({})))["messages"].as_array().unwrap().len();
    assert_eq!([length("a"), length("b")], [4, 2]);
    assert_eq!(s.refused("session.resume", in_folder("b", id, json!({})))["code"], "sessionInUse");
    s.call("session.delete", in_folder("b", id, json!({})));
    assert_not_found(&mut s, "b", id);
    assert_answered(&turn_in(&mut s, &state, "third"), "You said: third");
}

#[test]
fn a_folder_that_cannot_be_meant_is_refused() {
    let mut s = Launch::new().greeted();
    s.sandbox.write("file", "");
    for params in [
        json!({ "config_dir": "" }),
        json!({ "config_dir": "file/below" }),
        json!({ "config_dir": "~/config" }),
        json!({ "config_dir": "a", "profile": "default" }),
    ] {
        for op in ["session.start", "session.list", "account.read"] {
            let refusal = s.refused(op, params.clone());
            assert!(refusal["message"].as_str().unwrap().starts_with("config_dir: "), "{op}: {refusal}");
        }
    }
}

#[test]
fn a_model_reaches_other_sessions_only_if_the_host_lets_it() {
    let mut s = Launch::new().greeted();
    s.call("session.start", json!({ "title": "Private matter" }));
    s.call("session.start", json!({ "title": "Open door", "accept_peer_messages": true }));
    let list = result_of(json!({ "tool": "ListAgents", "input": {} }));
    let send =
        result_of(json!({ "tool": "SendMessage", "input": { "to": "Open door", "message": "hi", "summary": "hi" } }));
    let env = json!({ "ENABLE_TOOL_SEARCH": "false" });

    let plain = s.call("session.start", json!({ "env": env }));
    assert!(!turn_in(&mut s, &plain, &list)["text"].as_str().unwrap().contains("Open door"));
    assert!(turn_in(&mut s, &plain, &send)["text"].as_str().unwrap().contains(r#""success":false"#));

    let allowed = s.call("session.start", json!({ "env": env, "allowed_tools": ["ListAgents"] }));
    let listed = turn_in(&mut s, &allowed, &list)["text"].to_string();
    assert!(listed.contains("Open door") && !listed.contains("Private matter"), "{listed}");
    turn_in(&mut s, &allowed, &send);
    s.event_where("turn.started", |turn| turn["origin"] == "peer");
}
