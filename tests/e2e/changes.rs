//! `track_changes` on the real CLI: which calls are captured, and when.

use std::fs;

use crate::harness::*;

fn options() -> Value {
    json!({ "track_changes": true, "permission_mode": "acceptEdits", "allowed_tools": ["Bash"] })
}

fn write(sidecar: &Sidecar, name: &str, content: &str) -> Value {
    json!({ "tool": "Write", "input": { "file_path": sidecar.sandbox.path(name), "content": content } })
}

fn resume_tracking(sidecar: &mut Sidecar) {
    let id = sidecar.state()["session_id"].take();
    sidecar.call("session.close", json!({}));
    sidecar.call("session.resume", json!({ "session_id": id, "track_changes": true }));
}

fn paths(files: &Value) -> Vec<&str> {
    files.as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect()
}

fn end_item(sidecar: &mut Sidecar, turn: &Value) -> Value {
    let items = sidecar.call("timeline.read", json!({}))["items"].take();
    items.as_array().unwrap().iter().find(|item| item["role"] == "turn" && item["turn_id"] == *turn).unwrap().clone()
}

fn text(sidecar: &Sidecar, name: &str) -> Option<String> {
    fs::read_to_string(sidecar.sandbox.path(name)).ok()
}

#[test]
fn tools_commands_and_subagents_are_shown_reverted_and_told_to_the_model() {
    let mut s = Launch::new().session(options());
    s.sandbox.write("edited", "one\r\ntwo\r\n");
    s.sandbox.write("doomed", "gone\n");
    let helper = subagent(json!([bash("rm doomed"), "Removed"]), false);
    let done =
        s.turn(script(json!([write(&s, "new/file", "a\nb\n"), bash("echo three >>edited; exit 1"), helper, "Done"])));
    let change = |path, kind, added, removed| json!({ "path": path, "kind": kind, "added": added, "removed": removed });
    let expected =
        [change("doomed", "deleted", 0, 1), change("edited", "modified", 1, 0), change("new/file", "added", 2, 0)];
    assert_eq!(done["changes"], json!(expected));
    assert_eq!(s.turn(says("Nothing"))["changes"], json!([]));

    let read = s.call("changes.read", json!({ "turn_id": done["turn_id"], "path": "edited" }));
    assert_eq!(read["files"][0]["patch"], "--- a/edited\n+++ b/edited\n@@ -1,2 +1,3 @@\n one\r\n two\r\n+three\n");
    let reverted = s.call("changes.revert", json!({ "turn_id": done["turn_id"] }));
    assert_eq!(reverted["restored"], json!(["doomed", "edited", "new/file"]));
    assert_eq!([text(&s, "edited").unwrap(), text(&s, "doomed").unwrap()], ["one\r\ntwo\r\n", "gone\n"]);
    assert!(!s.sandbox.path("new").exists());
    for _ in 0..2 {
        assert_answered(&s.turn(says("Noted")), "Noted");
        assert_eq!(s.last_conversation().matches("has reverted changes").count(), 1);
    }
    s.call("changes.revert", json!({ "undo_id": reverted["undo_id"] }));
    assert_eq!((text(&s, "new/file").as_deref(), text(&s, "doomed")), (Some("a\nb\n"), None));
}

#[test]
fn what_is_written_while_a_call_waits_for_its_approval_is_not_the_agents() {
    let hooks = json!([{ "event": "PreToolUse" }, { "event": "PostToolUse" }]);
    let mut s = Launch::new().session(json!({ "track_changes": true, "hooks": hooks }));
    let turn = s.submit(script(json!([bash("touch asked-for"), "Done"])));
    let allow = json!({ "behavior": "allow", "updated_input": { "command": "touch allowed" } });
    for (index, (op, answer)) in
        [("hook.call", json!({})), ("permission.request", allow), ("hook.call", json!({}))].into_iter().enumerate()
    {
        let request = s.request(op);
        s.sandbox.write(format!("user-{index}"), "mine");
        s.answer(&request, answer);
    }
    assert_eq!(paths(&s.completed(&turn)["changes"]), ["allowed"]);
}

#[test]
fn a_turn_that_is_interrupted_or_loses_its_cli_has_its_changes() {
    for is_killed in [false, true] {
        let mut s = Launch::new().session(options());
        let turn = s.submit(script(json!([held_bash("gate"), "Done"])));
        s.reach("gate");
        assert_eq!(s.refused("changes.revert", json!({}))["code"], "sessionBusy");
        if is_killed {
            s.kill_cli()
        } else {
            _ = s.call("turn.interrupt", json!({}))
        }
        assert_eq!(paths(&s.completed(&turn)["changes"]), ["gate.reached"]);
        assert_eq!(s.call("changes.revert", json!({}))["restored"], json!(["gate.reached"]));
    }
}

#[test]
fn what_changes_beside_a_background_command_is_uncertain_and_stays_unless_named() {
    let mut s = Launch::new().session(options());
    let command = in_background(bash("until [ -e go ]; do sleep 0.05; done; echo late >late"));
    let turn = s.turn(script(json!([command, "Started"])))["turn_id"].clone();
    assert_eq!(s.refused("changes.revert", json!({}))["code"], "sessionBusy");
    s.open("go");
    s.background_turn();
    let files = s.call("changes.read", json!({ "turn_id": turn }))["files"].take();
    assert_eq!((paths(&files), &files[0]["uncertain"]), (vec!["go", "late"], &json!(true)));
    assert_eq!(paths(&end_item(&mut s, &turn)["changes"]), ["go", "late"]);
    assert_eq!(paths(&s.call("changes.revert", json!({}))["conflicts"]), ["go", "late"]);
    assert_eq!(s.call("changes.revert", json!({ "paths": ["late"] }))["restored"], json!(["late"]));
}

#[test]
fn the_store_outlasts_a_restart_a_fork_and_a_move_and_goes_with_a_delete() {
    let mut s = Launch::new().session(options());
    s.sandbox.write("file", "old\n");
    s.sandbox.write("untouched", "a private note\n");
    s.turn(script(json!([bash("echo new >file"), "Done"])));
    let later = s.turn(script(json!([bash("touch later"), "Done"])))["turn_id"].clone();
    let (id, archive) = (s.state()["session_id"].clone(), s.sandbox.root().join("session.tar"));
    s.call("session.export", json!({ "path": archive }));
    assert!(!String::from_utf8_lossy(&fs::read(&archive).unwrap()).contains("a private note"));
    let fork =
        s.call("session.resume", json!({ "session_id": id, "fork": true, "before_turn": later }))["session_id"].clone();
    assert_eq!(paths(&s.call("changes.read", json!({ "session_id": fork }))["files"]), ["file"]);
    s.call("session.close", json!({ "session_id": id }));
    s.call("session.delete", json!({ "session_id": id }));
    assert!(!s.sandbox.config_dir().join("claude-sidecar/sessions").join(id.as_str().unwrap()).exists());

    let mut there = Launch::new().greeted();
    there.sandbox.write("file", "new\n");
    there.call("session.import", json!({ "path": archive, "cwd": there.sandbox.work() }));
    there.call("session.open", json!({ "session_id": id, "track_changes": true }));
    assert_eq!(there.call("changes.revert", json!({}))["restored"], json!(["file"]));
    assert_eq!([text(&there, "file").unwrap(), text(&s, "file").unwrap()], ["old\n", "new\n"]);
    there.turn(says("Noted"));
    assert!(there.last_conversation().contains("has reverted changes"));
}

#[test]
fn a_rewind_spares_the_users_work_in_turns_with_and_without_a_tracker() {
    for was_tracked in [true, false] {
        let mut options = options();
        options["track_changes"] = was_tracked.into();
        let mut s = Launch::new().session(options);
        let file = s.sandbox.write("merged", "1\n2\n3\n4\n");
        let read = json!({ "tool": "Read", "input": { "file_path": file } });
        let edit = json!({ "tool": "Edit", "input": { "file_path": file, "old_string": "1", "new_string": "agent" } });
        let steps = json!([read, edit, write(&s, "added", "agent\n"), bash("touch by-shell"), "Done"]);
        let turn = s.turn(script(steps))["turn_id"].clone();
        resume_tracking(&mut s);
        s.sandbox.write("merged", "agent\n2\n3\nuser\n");
        s.sandbox.write("added", "agent\nuser\n");
        let rewound = s.call("session.rewind", json!({ "before_turn": turn, "files": true }));
        assert_eq!([text(&s, "merged").unwrap(), text(&s, "added").unwrap()], ["1\n2\n3\nuser\n", "agent\nuser\n"]);
        assert_eq!(paths(&rewound["conflicts"]), ["added"]);
        assert_eq!(text(&s, "by-shell").is_none(), was_tracked);
        assert_eq!(paths(&rewound["not_covered"]), if was_tracked { vec![] } else { vec!["."] });
        s.call("changes.revert", json!({ "undo_id": rewound["undo_id"] }));
        assert_eq!(text(&s, "merged").unwrap(), "agent\n2\n3\nuser\n");
    }
}

#[test]
fn what_the_ops_need_is_named_when_missing() {
    let mut s = Launch::new().session(json!({}));
    assert_eq!(s.turn(says("Hello")).get("changes"), None);
    assert_eq!(s.refused("changes.read", json!({}))["code"], "unsupported");
    resume_tracking(&mut s);
    assert_eq!(s.call("changes.read", json!({})), json!({ "files": [], "not_covered": [] }));
    let unused = "00000000-0000-4000-8000-000000000001";
    assert_eq!(s.refused("changes.revert", json!({ "turn_id": unused }))["code"], "unknownTurn");
    assert_eq!(s.refused("changes.revert", json!({ "undo_id": unused }))["data"]["path"], "undo_id");
    let unstored = json!({ "track_changes": true, "persist": false });
    assert_eq!(s.refused("session.start", unstored)["data"]["path"], "track_changes");
}

#[test]
fn a_revert_does_not_delete_the_only_copy_of_an_ignored_file_that_was_moved() {
    let mut s = Launch::new().session(options());
    assert!(s.sandbox.command("git").args(["init", "-q"]).status().unwrap().success());
    s.sandbox.write(".gitignore", "local\n");
    s.sandbox.write("local", "mine");
    s.turn(script(json!([bash("mv local moved"), "Done"])));
    let reverted = s.call("changes.revert", json!({}));
    assert_eq!((paths(&reverted["conflicts"]), text(&s, "moved").as_deref()), (vec!["moved"], Some("mine")));
}

#[test]
fn what_a_user_saves_while_a_command_runs_is_uncertain_and_outlasts_a_revert() {
    let mut s = Launch::new().session(options());
    s.sandbox.write("sub/notes", "old\n");
    let command = "touch gate.reached; until [ -e gate ]; do sleep 0.05; done; cd sub";
    let turn = s.submit(script(json!([bash(command), bash("echo new >made"), "Done"])));
    s.reach("gate");
    s.sandbox.write("sub/notes", "mine\n");
    s.open("gate");
    s.completed(&turn);
    let reverted = s.call("changes.revert", json!({}));
    assert_eq!(reverted["restored"], json!(["gate.reached", "sub/made"]));
    assert_eq!(paths(&reverted["conflicts"]), ["gate", "sub/notes"]);
    assert_eq!(text(&s, "sub/notes").unwrap(), "mine\n");
}

#[test]
fn what_a_script_writes_is_inferred_to_be_the_agent_s_and_a_revert_takes_it_back() {
    let mut s = Launch::new().session(options());
    s.sandbox.write("source", "old\n");
    s.sandbox.write("format.sh", "echo new >source");
    let changes = s.turn(script(json!([bash("sh format.sh"), "Done"])))["changes"].take();
    assert_eq!(changes, json!([{ "path": "source", "kind": "modified", "added": 1, "removed": 1, "inferred": true }]));
    assert_eq!(s.call("changes.revert", json!({}))["restored"], json!(["source"]));
    assert_eq!(text(&s, "source").unwrap(), "old\n");
}

#[test]
fn what_is_written_during_the_call_of_an_mcp_tool_is_uncertain_and_can_be_taken_back() {
    let tool = json!({ "name": "save", "description": "Saves.", "input_schema": { "type": "object" } });
    let mut s = Launch::new().session(json!({ "track_changes": true, "tools": [tool], "allowed_tools": ["save"] }));
    let turn = s.submit(script(json!([{ "tool": "save", "input": {} }, "Done"])));
    let request = s.request("tool.call");
    s.sandbox.write("saved", "new\n");
    s.answer(&request, json!({ "content": "saved" }));
    let change = json!({ "path": "saved", "kind": "added", "added": 1, "removed": 0, "uncertain": true });
    assert_eq!(s.completed(&turn)["changes"], json!([change]));
    assert_eq!(s.call("changes.revert", json!({ "paths": ["saved"] }))["restored"], json!(["saved"]));
}

#[test]
#[cfg(unix)]
fn the_item_of_a_turn_whose_sidecar_was_killed_has_its_changes() {
    let mut s = Launch::new().session(options());
    let id = s.state()["session_id"].take();
    let turn = s.submit(script(json!([write(&s, "file", "new\n"), held_bash("gate"), "Done"])));
    s.reach("gate");
    let processes = s.descendants();
    s.signal(Signal::KILL);
    s.exit();
    wait_until_gone(&processes);
    let mut next = Launch::inside(&s.sandbox).greeted();
    next.call("session.open", json!({ "session_id": id }));
    assert_eq!(paths(&end_item(&mut next, &json!(turn))["changes"]), ["file"]);
}

#[test]
fn a_stored_patch_keeps_the_line_ends_that_its_file_had() {
    let mut s = Launch::new().session(json!({ "permission_mode": "acceptEdits" }));
    for (name, then, now) in [("crlf", "a\r\nold\r\n", "a\nnew\n"), ("lf", "a\nold\n", "a\r\nnew\r\n")] {
        let file = s.sandbox.write(name, then);
        let read = json!({ "tool": "Read", "input": { "file_path": file } });
        let edit = json!({ "tool": "Edit", "input": { "file_path": file, "old_string": "old", "new_string": "new" } });
        s.turn(script(json!([read, edit, "Done"])));
        s.sandbox.write(name, now);
    }
    let patches = |all: &[Value]| Vec::from_iter(all.iter().filter_map(|it| it.get("patch").cloned()));
    let (live, id) = (patches(&s.seen("tool.completed")), s.state()["session_id"].take());
    assert_eq!(Vec::from_iter(live.iter().map(|patch| patch.as_str().unwrap().contains('\r'))), [true, false]);
    let fork = s.call("session.resume", json!({ "session_id": id, "fork": true }))["session_id"].take();
    s.call("session.close", json!({ "session_id": id }));
    for (op, list, id) in [("session.history", "messages", &id), ("timeline.read", "items", &fork)] {
        assert_eq!(patches(s.call(op, json!({ "session_id": id }))[list].as_array().unwrap()), live, "{op}");
    }
}
