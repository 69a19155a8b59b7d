//! Resume by id alone, and never twice at once.

use super::*;

#[test]
fn an_id_alone_finds_the_conversation_and_its_directory() {
    let mut first = Launch::new().greeted();
    let project = first.sandbox.path("project");
    std::fs::create_dir_all(project.join("inner")).unwrap();
    let session = start(&mut first, json!({ "cwd": project, "model": "sonnet", "allowed_tools": ["Bash"] }));
    say(&mut first, &session, format!("apple {}", script(json!([bash("cd inner"), "Moved"]))));
    let model = first.call("session.read", json!({}))["model"].take();
    first.finish();

    let mut second = Launch::inside(&first.sandbox).greeted();
    let state = second.call("session.resume", json!({ "session_id": session.to_uppercase() }));
    assert_eq!((&state["session_id"], &state["cwd"], &state["model"]), (&json!(session), &json!(project), &model));
    say(&mut second, &session, "banana");
    assert_eq!(model_saw(&second), ["apple", "banana"]);
    assert_eq!(prompts(&mut second, &session).len(), 2);
}

#[test]
fn a_directory_that_is_gone_can_be_replaced() {
    let mut sidecar = Launch::new().greeted();
    let project = sidecar.sandbox.path("project");
    std::fs::create_dir(&project).unwrap();
    let session = start(&mut sidecar, json!({ "cwd": project }));
    say(&mut sidecar, &session, "apple");
    close(&mut sidecar, &session);
    std::fs::remove_dir_all(project).unwrap();
    assert_eq!(sidecar.refused("session.resume", json!({ "session_id": session }))["data"]["path"], "cwd");
    sidecar.call("session.resume", json!({ "session_id": session, "cwd": "." }));
    say(&mut sidecar, &session, "banana");
    assert_eq!(prompts(&mut sidecar, &session), ["apple", "banana"]);
}

#[test]
fn an_id_that_was_never_stored_is_unknown() {
    let mut sidecar = Launch::new().greeted();
    for op in ["session.resume", "session.history"] {
        assert_eq!(sidecar.refused(op, json!({ "session_id": UNUSED_ID }))["code"], "unknownSession");
    }
    let fork = json!({ "session_id": UNUSED_ID, "fork": true });
    assert_eq!(sidecar.refused("session.resume", fork)["code"], "unknownSession");
}

#[test]
fn a_session_that_is_open_here_or_live_elsewhere_can_only_be_forked() {
    let (mut owner, session, _) = conversation(Launch::new(), ["apple"]);
    let (resume, pid) = (json!({ "session_id": session }), owner.call("session.read", json!({}))["cli_pid"].take());
    assert_eq!(owner.refused("session.resume", resume.clone())["code"], "sessionInUse");

    let mut other = Launch::inside(&owner.sandbox).greeted();
    let refusal = other.refused("session.resume", resume.clone());
    assert_eq!((&refusal["code"], &refusal["data"]["pid"]), (&json!("sessionInUse"), &pid));
    let fork = string(&other.call("session.resume", json!({ "session_id": session, "fork": true }))["session_id"]);
    say(&mut other, &fork, "banana");
    assert_eq!(model_saw(&other), ["apple", "banana"]);

    close(&mut owner, &session);
    assert_eq!(other.refused("session.start", resume.clone())["code"], "sessionInUse");
    other.call("session.resume", resume);
}

#[test]
fn a_wake_looks_again_whether_the_session_is_live_elsewhere() {
    let (mut sleeper, session, _) = conversation(one_awake(), ["apple"]);
    put_to_sleep(&mut sleeper, &session);
    let mut other = Launch::inside(&sleeper.sandbox).greeted();
    other.call("session.resume", json!({ "session_id": session }));
    say(&mut other, &session, "banana");
    assert_eq!(sleeper.refused("session.context", json!({ "session_id": session }))["code"], "sessionInUse");
    let turn = string(&sleeper.call("input.submit", json!({ "session_id": session, "text": "cherry" }))["turn_id"]);
    assert_eq!(sleeper.completed(&turn)["status"], "failed");

    other.finish();
    say(&mut sleeper, &session, "damson");
    assert_eq!(model_saw(&sleeper), ["apple", "banana", "damson"]);
}
