//! Editing an earlier message is one rewind and one submit.

use super::*;

#[track_caller]
fn rewind(sidecar: &mut Sidecar, session: &str, before_turn: &str) -> Value {
    sidecar.call("session.rewind", json!({ "session_id": session, "before_turn": before_turn }))
}

/// Closes and resumes. Returns the new session id, which is the transcript's.
#[track_caller]
fn reopen(sidecar: &mut Sidecar, session: &str) -> String {
    let id = string(&sidecar.call("session.read", json!({ "session_id": session }))["transcript_id"]);
    close(sidecar, session);
    sidecar.call("session.resume", json!({ "session_id": id }));
    id
}

/// The model and history hold just the kept prompts and the next, and still do after a resume.
#[track_caller]
fn check_goes_on_from(sidecar: &mut Sidecar, session: &str, kept: &[&str]) {
    assert_eq!(prompts(sidecar, session), kept, "with no new prompt");
    say(sidecar, session, "damson");
    assert_eq!(model_saw(sidecar), [kept, &["damson"]].concat());
    let session = reopen(sidecar, session);
    say(sidecar, &session, "elder");
    let all = [kept, &["damson", "elder"]].concat();
    assert_eq!(model_saw(sidecar), all);
    assert_eq!(prompts(sidecar, &session), all);
}

fn write_file(sandbox: &Sandbox, name: &str, content: &str) -> String {
    script(json!([{ "tool": "Write", "input": { "file_path": sandbox.path(name), "content": content } }, "Written"]))
}

#[test]
fn live_after_a_dry_run_and_with_the_submit_right_behind_it() {
    let (mut sidecar, session, [_, banana, cost, cherry]) =
        conversation(Launch::new(), ["apple", "banana", "/cost", "cherry"]);
    let path = transcript(&sidecar.sandbox, &session);
    let written = std::fs::read(&path).unwrap();
    let expected = json!({ "removed_turns": [banana, cost, cherry], "text": "banana", "files_changed": [] });
    assert_eq!(sidecar.call("session.rewind", json!({ "before_turn": banana, "dry_run": true })), expected);
    assert_eq!(prompts(&mut sidecar, &session).len(), 4);

    let request = sidecar.send("session.rewind", json!({ "before_turn": banana }));
    say(&mut sidecar, &session, "damson");
    assert_eq!(sidecar.response(request)["result"], expected);
    assert_eq!(model_saw(&sidecar), ["apple", "damson"]);
    assert_eq!(sidecar.refused("session.rewind", json!({ "before_turn": cherry }))["code"], "unknownTurn");
    assert_eq!(sidecar.call("session.list", json!({ "query": "banana" }))["sessions"], json!([]));
    assert!(std::fs::read(&path).unwrap().starts_with(&written), "a rewind only appends");
}

#[test]
fn twice_after_a_resume_and_closed_before_the_next_prompt() {
    let (mut sidecar, session, [_, banana, cherry]) = conversation(Launch::new(), ["apple", "banana", "cherry"]);
    reopen(&mut sidecar, &session);
    rewind(&mut sidecar, &session, &cherry);
    rewind(&mut sidecar, &session, &banana);
    assert_eq!(reopen(&mut sidecar, &session), session);
    check_goes_on_from(&mut sidecar, &session, &["apple"]);
}

#[test]
fn asleep_and_to_the_first_turn() {
    let (mut sidecar, session, [apple, _]) = conversation(one_awake(), ["apple", "banana"]);
    put_to_sleep(&mut sidecar, &session);
    rewind(&mut sidecar, &session, &apple);
    put_to_sleep(&mut sidecar, &session);
    check_goes_on_from(&mut sidecar, &session, &[]);
}

#[test]
fn across_a_compaction_it_goes_on_in_a_new_transcript() {
    for (resumed, before, kept) in
        [(false, 1, &["apple"][..]), (true, 1, &["apple"]), (true, 0, &[]), (false, 2, &["apple", "banana"])]
    {
        let (mut sidecar, session, turns) = conversation(Launch::new(), ["apple", "banana", "/compact", "cherry"]);
        if resumed {
            reopen(&mut sidecar, &session);
        }
        assert_eq!(rewind(&mut sidecar, &session, &turns[before])["removed_turns"], json!(turns[before..]));
        sidecar.event_where("session.updated", |state| state["transcript_id"] != session);
        check_goes_on_from(&mut sidecar, &session, kept);
        let old = std::fs::read_to_string(transcript(&sidecar.sandbox, &session)).unwrap();
        assert!(old.contains("cherry"), "the old transcript is whole");
    }
}

#[test]
fn to_the_turn_after_a_compaction_stays_in_place() {
    let (mut sidecar, session, turns) = conversation(Launch::new(), ["apple", "banana", "/compact", "cherry"]);
    rewind(&mut sidecar, &session, &turns[3]);
    assert_eq!(reopen(&mut sidecar, &session), session);
    say(&mut sidecar, &session, "damson");
    assert_eq!(model_saw(&sidecar), ["being continued", "banana", "damson"], "the summary and the last reply");
    assert_eq!(prompts(&mut sidecar, &session), ["apple", "banana", "/compact", "damson"]);
}

#[test]
fn files_are_listed_by_a_dry_run_and_then_restored() {
    for between in ["nothing", "resume", "/compact"] {
        let mut sidecar = Launch::new().greeted();
        let (sandbox, mut options) =
            (sidecar.sandbox.clone(), json!({ "checkpoints": true, "permission_mode": "acceptEdits" }));
        let session = start(&mut sidecar, options.clone());
        say(&mut sidecar, &session, write_file(&sandbox, "edited", "first"));
        // A command has no checkpoint of its own.
        let command = say(&mut sidecar, &session, "/cost");
        say(&mut sidecar, &session, write_file(&sandbox, "edited", "second"));
        say(&mut sidecar, &session, write_file(&sandbox, "added", "third"));
        if between == "resume" {
            close(&mut sidecar, &session);
            options["session_id"] = json!(session);
            sidecar.call("session.resume", options);
        } else {
            say(&mut sidecar, &session, between);
        }
        for (dry_run, edited) in [(true, "second"), (false, "first")] {
            let params = json!({ "before_turn": command, "files": true, "dry_run": dry_run });
            let mut changed = sidecar.call("session.rewind", params)["files_changed"].as_array().unwrap().clone();
            changed.sort_by_key(string);
            assert_eq!(changed, [json!(sandbox.path("added")), json!(sandbox.path("edited"))], "after {between}");
            assert_eq!(std::fs::read_to_string(sandbox.path("edited")).unwrap(), edited);
            assert_eq!(sandbox.path("added").exists(), dry_run);
        }
        assert_eq!(prompts(&mut sidecar, &session).len(), 1);
    }
}

#[test]
fn a_running_turn_refuses_it_and_a_steer_can_be_removed_without_its_files() {
    let mut sidecar = Launch::new().greeted();
    let session = start(&mut sidecar, json!({ "allowed_tools": ["Bash"], "checkpoints": true }));
    let turn = sidecar.submit(format!("apple {}", script(json!([bash_until("go"), "Done"]))));
    sidecar.event("tool.started");
    let steer = string(&sidecar.call("input.submit", json!({ "text": "banana", "mode": "steer" }))["turn_id"]);
    assert_eq!(sidecar.refused("session.rewind", json!({ "before_turn": turn }))["code"], "sessionBusy");
    sidecar.call("session.read", json!({}));
    sidecar.sandbox.write("go", "");
    sidecar.completed(&turn);
    assert_eq!(
        sidecar.refused("session.rewind", json!({ "before_turn": steer, "files": true }))["code"],
        "unsupported"
    );
    assert_eq!(rewind(&mut sidecar, &session, &steer)["text"], "banana");
    say(&mut sidecar, &session, "cherry");
    assert_eq!(model_saw(&sidecar), ["apple", "cherry"]);
}

#[test]
fn steers_that_ran_as_one_turn_go_together() {
    let (mut sidecar, session, []) = conversation(Launch::new(), []);
    sidecar.submit(format!("apple {}", script(json!([[{ "text": "Wait" }, { "wait_for": "go" }]]))));
    sidecar.event("message.delta");
    let steers = ["banana", "cherry"]
        .map(|text| string(&sidecar.call("input.submit", json!({ "text": text, "mode": "steer" }))["turn_id"]));
    sidecar.call("session.read", json!({}));
    sidecar.sandbox.write("go", "");
    steers.iter().for_each(|steer| _ = sidecar.completed(steer));
    assert_eq!(messages(&mut sidecar, &session)[2]["turn_id"], steers[0]);
    assert_eq!(rewind(&mut sidecar, &session, &steers[0])["removed_turns"], json!(steers));
    say(&mut sidecar, &session, "damson");
    assert_eq!(model_saw(&sidecar), ["apple", "damson"]);
}

#[test]
fn what_it_needs_is_named_when_missing() {
    let (mut sidecar, session, []) = conversation(Launch::new(), []);
    assert_eq!(sidecar.refused("session.rewind", json!({ "before_turn": UNUSED_ID }))["code"], "unknownTurn");
    let turn = say(&mut sidecar, &session, "apple");
    assert_eq!(
        sidecar.refused("session.rewind", json!({ "before_turn": turn, "files": true }))["data"]["path"],
        "files"
    );
    assert_eq!(prompts(&mut sidecar, &session), ["apple"]);
}
