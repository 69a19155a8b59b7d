//! The state is what the CLI is really doing, and the user's choices survive a wake.

use super::*;

#[test]
fn the_folder_follows_a_worktree_through_a_wake_and_a_resume() {
    let mut sidecar = Launch::new().greeted();
    let init =
        "git init -q . && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x && mkdir sub";
    let mut git = sidecar.sandbox.command("sh");
    assert!(git.args(["-c", init]).current_dir(sidecar.sandbox.work()).status().unwrap().success());
    let state = sidecar.call("session.start", json!({ "allowed_tools": ["EnterWorktree", "ExitWorktree"] }));
    let (project, worktree) = (&state["cwd"], format!("{}/.claude/worktrees/w", state["cwd"].as_str().unwrap()));
    sidecar.turn(echoing(call("EnterWorktree", json!({ "name": "w" }))));
    sidecar.event_where("session.updated", |state| state["cwd"] == worktree);
    put_to_sleep(&mut sidecar);
    assert_eq!(sidecar.turn(echoing(bash("pwd")))["text"], worktree);

    sidecar.call("session.close", json!({}));
    let resume = json!({ "session_id": state["session_id"], "cwd": project, "allowed_tools": ["ExitWorktree"] });
    assert_eq!(sidecar.call("session.resume", resume)["cwd"], worktree);
    sidecar.turn(script(json!([call("ExitWorktree", json!({ "action": "keep" })), bash("cd sub"), "back"])));
    sidecar.turn("hi");
    assert_eq!(&sidecar.state()["cwd"], project);
}

#[test]
fn an_approved_plan_returns_to_the_mode_before_it_after_a_wake() {
    let mut sidecar = Launch::new().session(json!({ "permission_mode": "acceptEdits" }));
    sidecar.turn(echoing(call("EnterPlanMode", json!({}))));
    put_to_sleep(&mut sidecar);
    let turn = sidecar.submit(echoing(call("ExitPlanMode", json!({}))));
    let request = sidecar.request("permission.request");
    assert_eq!(sidecar.state()["permission_mode"], "plan");
    sidecar.answer(&request, json!({ "behavior": "allow" }));
    sidecar.completed(&turn);
    let mut modes = sidecar.each("session.updated", "permission_mode");
    modes.dedup();
    assert_eq!(modes, ["acceptEdits", "plan", "acceptEdits"]);
}

#[test]
fn a_slash_commands_choice_comes_back_as_it_was_made() {
    let mut sidecar = Launch::new().session(json!({}));
    for command in ["/effort max", "/model opusplan", "/effort nonsense", "/effort auto"] {
        sidecar.turn(command);
    }
    put_to_sleep(&mut sidecar);
    assert_holds(&next_request(&mut sidecar)["model"], "sonnet");
    let state = sidecar.state();
    assert_eq!((&state["chosen_model"], &state["effort"]), (&json!("opusplan"), &Value::Null));

    sidecar.call("permission.set", json!({ "permission_mode": "plan" }));
    assert_holds(&next_request(&mut sidecar)["model"], "opus");
}

#[test]
fn the_model_follows_a_fallback_after_a_refusal() {
    let mut sidecar = Launch::new().session(json!({}));
    let refusal =
        json!([{ "text": "no" }, { "stop": "refusal", "stop_details": { "type": "refusal", "category": "cyber" } }]);
    sidecar.turn(script(json!([refusal, { "attempts": [refusal, "answer"] }, "answer"])));
    let fallback = sidecar.notice("modelFallback")["data"]["to"].take();
    assert_eq!(sidecar.state()["model"], fallback);
    sidecar.turn("/cost");
    assert_eq!(next_request(&mut sidecar)["model"], fallback);
    let state = sidecar.state();
    assert_eq!((&state["model"], &state["chosen_model"]), (&fallback, &Value::Null));
}
