use std::os::unix::fs::symlink;
use std::path::PathBuf;

use super::support::*;
use crate::harness::*;

/// A sandbox with the profile `work`, and that profile's folder.
fn with_work_profile() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.config_dir().join("auth-switch.yaml"), "profiles:\n  work:\n    description: The job\n");
    let dir = sandbox.offline_dir().join(".claude-profiles/work");
    std::fs::create_dir_all(&dir).unwrap();
    (sandbox, dir)
}

#[test]
fn an_offline_run_lists_the_profiles_of_its_throwaway_home_only() {
    let (sandbox, dir) = with_work_profile();
    sandbox.write(sandbox.root().join("home/.claude/auth-switch.yaml"), "not: [read");
    let listed = Launch::inside(&sandbox).greeted().call("profile.list", json!({}));
    assert_eq!(
        listed["profiles"],
        json!([
            { "name": "default", "config_dir": sandbox.config_dir(), "source": "default", "current": true },
            { "name": "work", "config_dir": dir, "source": "profilesFile", "current": false, "description": "The job" },
        ])
    );
}

#[test]
fn a_session_lives_in_its_profile() {
    let (sandbox, dir) = with_work_profile();
    let mut sidecar = Launch::inside(&sandbox).greeted();
    let state = sidecar.call("session.start", json!({ "profile": "work", "accept_peer_messages": true }));
    let id = &state["session_id"];
    sidecar.turn("first words");
    assert!(dir.join("projects").is_dir() && transcripts(&sandbox).is_empty());
    assert_eq!(peers(&mut sidecar, json!({}))[0]["profile"], "work");
    assert_eq!(peers(&mut sidecar, json!({ "profile": "default" })).len(), 0);
    let msg_id = post(&mut sidecar, 0, "hello", json!({ "to": format!("work/{}", id.as_str().unwrap()) }));
    expect_receipts(&mut sidecar, &msg_id, &["written", "delivered"]);
    assert_eq!(sidecar.call("session.history", json!({ "session_id": id }))["messages"][0]["text"], "first words");

    let mut other = Launch::inside(&sandbox).greeted();
    let in_work = json!({ "session_id": id, "profile": "work" });
    assert_eq!(other.refused("session.resume", in_work.clone())["code"], "sessionInUse");
    sidecar.call("session.close", json!({}));
    assert_eq!(other.call("session.list", json!({}))["sessions"], json!([]));
    assert_eq!(other.call("session.list", json!({ "profile": "work" }))["sessions"][0]["session_id"], *id);
    assert_eq!(other.call("session.history", in_work.clone())["messages"][0]["text"], "first words");
    for op in ["session.history", "session.resume"] {
        assert_eq!(other.refused(op, json!({ "session_id": id }))["code"], "unknownSession");
    }
    other.call("session.resume", in_work);
    other.turn("second words");
    assert!(conversations(&sandbox).last().unwrap().contains("first words"));
}

#[test]
fn the_default_profile_runs_with_no_config_dir_variable() {
    let mut sidecar = Launch::new().session(json!({ "profile": "default", "allowed_tools": ["Bash"] }));
    let ended = sidecar.turn(script(json!([bash("env | grep -c ^CLAUDE_CONFIG_DIR=; true"), "{{tool_result}}"])));
    assert_eq!(ended["text"], "0");
}

#[test]
fn an_unknown_profile_is_refused_with_the_known_ones() {
    let mut sidecar = Launch::inside(&with_work_profile().0).greeted();
    let id = json!({ "session_id": "5e551011-0000-4000-8000-000000000000" });
    for (op, params) in [
        ("session.start", json!({})),
        ("session.resume", id.clone()),
        ("session.history", id),
        ("session.list", json!({})),
        ("peer.list", json!({})),
    ] {
        let refusal = sidecar.refused(op, with(params, json!({ "profile": "../.claude" })));
        assert_eq!(
            (&refusal["code"], &refusal["data"]["known"]),
            (&json!("unknownProfile"), &json!(["default", "work"]))
        );
    }
}

#[test]
fn profiles_that_share_a_registry_list_a_session_once() {
    let (sandbox, dir) = with_work_profile();
    std::fs::create_dir(dir.join("sessions")).unwrap();
    symlink(dir.join("sessions"), sandbox.config_dir().join("sessions")).unwrap();
    let mut sender = Launch::inside(&sandbox).greeted();
    let receiver = Receiver::with(&mut sender, json!({ "profile": "work", "accept_peer_messages": true }));
    for params in [json!({}), json!({ "profile": "work" }), json!({ "profile": "default" })] {
        assert_eq!(peers(&mut sender, params).len(), 1);
    }
    // Its transcript is not under the profile that lists it first.
    let msg_id = post(&mut sender, 0, "hello", json!({ "to": receiver.session_id }));
    expect_receipts(&mut sender, &msg_id, &["written", "delivered"]);
}

#[test]
fn a_broken_profiles_file_is_named_with_its_line() {
    let sandbox = Sandbox::new();
    let file = sandbox.write(sandbox.config_dir().join("auth-switch.yaml"), "profiles:\n  work:\n\tdescription: x\n");
    let mut sidecar = Launch::inside(&sandbox).greeted();
    for (op, params) in
        [("profile.list", json!({})), ("peer.list", json!({})), ("session.start", json!({ "profile": "work" }))]
    {
        let refusal = sidecar.refused(op, params);
        assert!(refusal["message"].as_str().unwrap().contains(&format!("{}, line 3", file.display())), "{refusal}");
        assert_eq!(refusal["data"], json!({ "file": file, "line": 3 }));
    }
    sidecar.call("session.start", json!({}));
}
