//! The option `worktree`.

use super::{result_of, turn_in};
use crate::harness::*;

fn in_repository(files: &[(&str, &str)]) -> Sidecar {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, text)| _ = sandbox.write(name, text));
    let commit =
        "git init -q && git add . && git -c user.name=t -c user.email=t@example.invalid commit -q --allow-empty -m t";
    assert!(sandbox.command("sh").args(["-c", commit]).status().unwrap().success());
    Launch::inside(&sandbox).greeted()
}

#[test]
fn a_session_stays_in_its_worktree_and_in_its_repositorys_list() {
    let mut s = in_repository(&[]);
    let worktree = s.sandbox.path(".claude/worktrees/fix").to_str().unwrap().to_owned();
    let options = json!({ "worktree": "fix", "cwd": ".", "allowed_tools": ["Bash"] });
    let state = s.call("session.start", options.clone());
    assert_eq!(state["cwd"], worktree);
    turn_in(&mut s, &state, &result_of(bash("touch made")));
    assert!(s.sandbox.path(".claude/worktrees/fix/made").exists() && !s.sandbox.path("made").exists());

    for mut again in [json!({}), options] {
        s.call("session.close", json!({ "session_id": state["session_id"] }));
        again["session_id"] = state["session_id"].clone();
        assert_eq!(s.call("session.open", again)["cwd"], worktree);
        assert_answered(&turn_in(&mut s, &state, &result_of(bash("pwd"))), &worktree);
    }

    let added = s.sandbox.command("git").args(["worktree", "add", "-q", "../beside"]).status().unwrap();
    assert!(added.success());
    let beside = s.call("session.start", json!({ "cwd": "../beside" }));
    turn_in(&mut s, &beside, "hi");
    let mut listed = |cwd: &str| s.call("session.list", json!({ "cwd": cwd }))["sessions"].as_array().unwrap().len();
    assert_eq!([listed("."), listed(&worktree), listed("../beside")], [2, 1, 1]);
}

#[test]
fn restrictions_and_instructions_hold_in_the_worktree_and_the_checkout_is_out_of_reach() {
    let settings = r#"{"permissions":{"deny":["Read(/of-folder)"]}}"#;
    let files = [
        ("CLAUDE.md", "HOUSE RULE"),
        (".claude/settings.json", settings),
        ("of-folder", "HUSH"),
        ("of-option", "HUSH"),
    ];
    let mut s = in_repository(&files);
    let options = json!({
        "worktree": "fix/it", "permission_mode": "acceptEdits", "project_restrictions": true,
        "settings": { "permissions": { "deny": ["Read(/of-option)"] } },
    });
    let folder = s.call("session.start", options)["cwd"].as_str().unwrap().to_owned();
    let read = |name: &str| json!({ "tool": "Read", "input": { "file_path": format!("{folder}/{name}") } });
    s.turn(script(json!([read("of-folder"), read("of-option"), "done"])));
    assert_eq!(s.last_conversation().matches("HOUSE RULE").count(), 1);
    assert!(!s.last_conversation().contains("HUSH"));

    let write = json!({ "tool": "Write", "input": { "file_path": s.sandbox.path("stray"), "content": "x" } });
    let turn = s.submit(script(json!([write, "done"])));
    let next = s.wait("the call asks or ends", |frame| {
        frame["op"] == "permission.request" || frame["op"] == "turn.completed" && frame["params"]["turn_id"] == turn
    });
    assert!(!s.sandbox.path("stray").exists(), "{next}");
}

#[test]
fn a_worktree_that_cannot_be_made_is_refused() {
    for (mut s, name) in [(Launch::new().greeted(), "fix"), (in_repository(&[]), "../out"), (in_repository(&[]), " ")] {
        let refusal = s.refused("session.start", json!({ "worktree": name }));
        assert!(refusal["message"].as_str().unwrap().starts_with("worktree: "), "{refusal}");
    }
}

#[test]
fn the_checkouts_deny_rule_holds_though_it_is_not_committed() {
    let mut s = in_repository(&[("secret", "HUSH")]);
    s.sandbox.write(".claude/settings.json", r#"{"permissions":{"deny":["Read(secret)"]}}"#);
    let state = s.call("session.start", json!({ "worktree": "fix" }));
    let read = json!({ "tool": "Read", "input": { "file_path": s.sandbox.path(".claude/worktrees/fix/secret") } });
    turn_in(&mut s, &state, &result_of(read));
    assert!(!s.last_conversation().contains("HUSH"));
}
