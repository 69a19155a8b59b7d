//! No turn is lost to a second writer, a full disk, a kill or the order of requests.

use super::*;

#[test]
fn of_two_sidecars_that_resume_at_once_one_is_refused() {
    let (mut one, session, _) = conversation(Launch::new(), ["apple"]);
    close(&mut one, &session);
    let mut other = Launch::inside(&one.sandbox).greeted();
    let ids = [&mut one, &mut other].map(|sidecar| sidecar.send("session.resume", json!({ "session_id": session })));
    let mut codes = [one.response(ids[0]), other.response(ids[1])].map(|it| it["error"]["code"].to_string());
    codes.sort();
    assert_eq!(codes, [r#""sessionInUse""#, "null"]);
}

#[test]
fn a_resume_right_after_a_kill_waits_for_the_dying_cli() {
    let mut killed = Launch::new().greeted();
    let mut next = Launch::inside(&killed.sandbox).greeted();
    let session = start(&mut killed, json!({ "allowed_tools": ["Bash"] }));
    say(&mut killed, &session, "apple");
    killed.submit(script(json!([held_bash("never")])));
    killed.reach("never");
    killed.signal(Signal::KILL);
    next.call("session.resume", json!({ "session_id": session }));
    killed.abandon();
    say(&mut next, &session, "banana");
    assert_eq!(model_saw(&next), ["apple", "banana"]);
}

#[test]
fn a_turn_that_is_not_saved_is_told_and_keeps_the_session_awake() {
    let (mut sidecar, session, _) = conversation(one_awake(), ["apple"]);
    // Permissions would not stop a test that runs as root.
    let path = transcript(&sidecar.sandbox, &session);
    wait_until("a folder is in the transcript's place", || {
        std::fs::remove_file(&path).and_then(|()| std::fs::create_dir(&path)).is_ok()
    });
    say(&mut sidecar, &session, "banana");
    assert_eq!(sidecar.notice("transcriptNotSaved")["data"]["transcript_id"], session);
    start(&mut sidecar, json!({}));
    assert_eq!(sidecar.call("session.read", json!({ "session_id": session }))["status"], "idle");
}

#[test]
fn a_rewind_across_a_compaction_is_stored_before_it_is_answered() {
    let (mut sidecar, _, turns) = conversation(Launch::new(), ["apple", "banana", "/compact"]);
    sidecar.call("session.rewind", json!({ "before_turn": turns[1] }));
    let id = string(&sidecar.state()["transcript_id"]);
    sidecar.signal(Signal::KILL);
    let mut next = Launch::inside(&sidecar.sandbox).greeted();
    sidecar.abandon();
    next.call("session.resume", json!({ "session_id": id }));
    say(&mut next, &id, "cherry");
    assert_eq!(model_saw(&next), ["apple", "cherry"]);
}

#[test]
fn a_rewind_right_behind_a_resume_removes_a_turn_whose_subagent_was_cut() {
    let (mut sidecar, session, _) = conversation(Launch::new(), ["apple"]);
    let launch = subagent(json!([[{ "text": "At work" }, { "hang": true }]]), true);
    let turn = say(&mut sidecar, &session, format!("banana {}", script(json!([launch, "Launched"]))));
    close(&mut sidecar, &session);
    sidecar.send("session.resume", json!({ "session_id": session }));
    let rewind = sidecar.send("session.rewind", json!({ "session_id": session, "before_turn": turn }));
    say(&mut sidecar, &session, "cherry");
    assert_eq!(sidecar.response(rewind).get("error"), None);
    assert_eq!(model_saw(&sidecar), ["apple", "cherry"]);
}

#[test]
fn history_sees_the_fork_and_the_rewind_before_it() {
    let (mut sidecar, session, [_, banana]) = conversation(Launch::new(), ["apple", "banana"]);
    sidecar.send("session.resume", json!({ "session_id": session, "fork": true, "new_session_id": UNUSED_ID }));
    assert_eq!(prompts(&mut sidecar, UNUSED_ID), ["apple", "banana"]);
    sidecar.send("session.rewind", json!({ "session_id": session, "before_turn": banana }));
    assert_eq!(prompts(&mut sidecar, &session), ["apple"]);
}

#[test]
fn a_moved_project_lists_and_resumes_its_session() {
    let mut sidecar = Launch::new().greeted();
    let (old, new) = (sidecar.sandbox.path("old"), sidecar.sandbox.path("new"));
    std::fs::create_dir(&old).unwrap();
    let session = start(&mut sidecar, json!({ "cwd": old }));
    say(&mut sidecar, &session, "apple");
    close(&mut sidecar, &session);
    std::fs::rename(old, &new).unwrap();
    sidecar.call("session.resume", json!({ "session_id": session, "cwd": new }));
    close(&mut sidecar, &session);
    assert_eq!(sidecar.call("session.list", json!({ "cwd": new }))["sessions"][0]["session_id"], session);
    assert_eq!(sidecar.call("session.resume", json!({ "session_id": session }))["cwd"], json!(new));
}

#[test]
fn a_session_in_a_worktree_stays_in_its_projects_list() {
    let mut sidecar = Launch::new().greeted();
    let mut git = sidecar.sandbox.command("sh");
    git.args(["-c", "git init -q && git -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty"]);
    assert!(git.status().unwrap().success());
    let session = start(&mut sidecar, json!({ "allowed_tools": ["EnterWorktree"] }));
    say(&mut sidecar, &session, script(json!([{ "tool": "EnterWorktree", "input": { "name": "w" } }, "In"])));
    assert_eq!(sidecar.each("tool.completed", "is_error"), [false]);
    close(&mut sidecar, &session);
    let project = json!({ "cwd": sidecar.sandbox.work() });
    assert_eq!(sidecar.call("session.list", project)["sessions"][0]["session_id"], session);
    sidecar.call("session.resume", json!({ "session_id": session }));
    say(&mut sidecar, &session, "apple");
    assert_eq!(prompts(&mut sidecar, &session).len(), 2);
}
