//! What a session's record brings back, what it never holds, and what its damage costs.

use super::*;

/// Whether the model gets the content of a file, with each approval allowed.
fn can_read_secret(s: &mut Sidecar, session: &str) -> bool {
    let content = format!("HUSH{}", s.sandbox.model_requests().len());
    let read = json!({ "tool": "Read", "input": { "file_path": s.sandbox.write("secret", &content) } });
    say(s, session, script(json!([read, "Done"])));
    s.last_conversation().contains(&content)
}

/// A session that has had a turn in a sidecar that is gone, and the next sidecar.
fn stored(options: Value) -> (Sidecar, String) {
    let mut first = Launch::new().greeted();
    let session = start(&mut first, options);
    say(&mut first, &session, "apple");
    first.finish();
    (Launch::inside(&first.sandbox).greeted(), session)
}

fn record_folder(s: &Sidecar, session: &str) -> PathBuf {
    s.sandbox.config_dir().join("claude-sidecar/sessions").join(session)
}

#[test]
fn a_deny_rule_holds_in_a_resume_and_a_fork_until_it_is_cleared() {
    let rules = json!(["Read(./secret)"]);
    let agent = json!({ "description": "Runs.", "prompt": "Run.", "tools": ["Bash"] });
    for (given, mut cleared) in [
        (json!({ "disallowed_tools": rules }), json!({ "disallowed_tools": [] })),
        (json!({ "settings": { "permissions": { "deny": rules } } }), json!({ "settings": {} })),
        (json!({ "builtin_tools": ["Bash"] }), json!({ "builtin_tools": ["default"] })),
        (json!({ "agent": "a", "agents": { "a": agent } }), json!({ "builtin_tools": ["default"] })),
    ] {
        let (mut s, session) = stored(given.clone());
        for fork in [true, false] {
            let id = string(&s.call("session.resume", json!({ "session_id": session, "fork": fork }))["session_id"]);
            assert!(!can_read_secret(&mut s, &id), "{given}");
            close(&mut s, &id);
        }
        cleared["session_id"] = json!(session);
        s.call("session.resume", cleared);
        assert!(can_read_secret(&mut s, &session), "{given}");
        assert_eq!(s.each("notice", "code"), [] as [Value; 0], "{given}");
    }
}

#[test]
fn a_sleeping_session_wakes_with_the_restrictions_that_another_sidecar_gave_and_with_its_own() {
    let rules = json!(["Read(./secret)"]);
    let (in_option, in_settings) =
        (json!({ "disallowed_tools": rules }), json!({ "settings": { "permissions": { "deny": rules } } }));
    for (own, mut given) in [
        (json!({}), in_option.clone()),
        (json!({}), in_settings),
        (json!({ "builtin_tools": ["Read", "Bash"] }), json!({ "builtin_tools": ["Bash", "Grep"] })),
        (in_option, json!({ "disallowed_tools": ["WebFetch"], "permission_mode": "plan" })),
    ] {
        let (mut s, session) = stored(own);
        let (mut other, target) = (Launch::inside(&s.sandbox).greeted(), json!({ "session_id": session }));
        s.call("session.open", target.clone());
        given["session_id"] = json!(session);
        let mode = other.call("session.open", given.clone())["permission_mode"].take();
        close(&mut other, &session);
        assert_answered(&s.turn(says("awake")), "awake");
        assert!(!can_read_secret(&mut s, &session) && s.state()["permission_mode"] == mode, "{given}");
        close(&mut s, &session);
        other.call("session.open", target);
        assert!(!can_read_secret(&mut other, &session), "{given}");
    }
}

#[test]
fn the_limits_on_replies_and_cost_come_back_until_others_are_given() {
    let two_replies = script(json!([bash("ls"), "Done"]));
    for (option, low, high, code) in
        [("max_turns", json!(1), 9, "maxTurns"), ("max_budget_usd", json!(1e-6), 9, "maxBudget")]
    {
        let mut s = Launch::new().session(json!({ option: low }));
        let session = string(&s.turn(&two_replies)["session_id"]);
        for op in ["session.open", "session.resume"] {
            close(&mut s, &session);
            let state = s.call(op, json!({ "session_id": session, "continue_turn": true }));
            assert_eq!(state["queued"], json!([]), "a turn that a limit has ended was not cut");
            assert_failed(&s.turn(&two_replies), code);
        }
        close(&mut s, &session);
        s.call("session.resume", json!({ "session_id": session, option: high }));
        assert_answered(&s.turn(&two_replies), "Done");
    }
}

#[test]
fn a_trusted_folders_guard_holds_until_the_host_names_its_sources() {
    let mut s = Launch::new().greeted();
    let hook = |command: &str| json!([{ "hooks": [{ "type": "command", "command": command }] }]);
    let hooks = json!({ "PreToolUse": hook("exit ${VERDICT:-0}"), "Stop": hook("touch stopped") });
    let settings = json!({ "hooks": hooks, "env": { "VERDICT": "2" } }).to_string();
    s.sandbox.write(".claude/settings.json", &settings);
    let session = start(&mut s, json!({ "setting_sources": ["user", "project"] }));
    assert!(!can_read_secret(&mut s, &session));
    std::fs::remove_file(s.sandbox.work().join("stopped")).unwrap();
    let file = s.sandbox.path("session.tar");
    s.call("session.export", json!({ "path": file }));
    close(&mut s, &session);
    for fork in [false, true, false] {
        let id = string(&s.call("session.resume", json!({ "session_id": session, "fork": fork }))["session_id"]);
        assert!(string(&s.notice("optionIgnored")["message"]).contains("hooks on Stop ran"));
        assert!(!can_read_secret(&mut s, &id) && !s.sandbox.work().join("stopped").exists());
        close(&mut s, &id);
    }
    s.call("session.resume", json!({ "session_id": session, "asleep": true }));
    s.sandbox.write(".claude/settings.json", "{}");
    assert!(!can_read_secret(&mut s, &session), "a wake has read the hooks again");
    s.sandbox.write(".claude/settings.json", &settings);
    s.call("session.configure", json!({ "session_id": session, "setting_sources": ["user"] }));
    assert!(can_read_secret(&mut s, &session));
    close(&mut s, &session);

    // A file may be a stranger's, so it can't say which folder's programs may run.
    s.call("session.delete", json!({ "session_id": session }));
    s.call("session.import", json!({ "path": file }));
    s.call("session.resume", json!({ "session_id": session }));
    s.event_where("notice", |notice| string(&notice["message"]).contains("hooks on PreToolUse, Stop ran"));
    assert!(can_read_secret(&mut s, &session));
}

#[test]
fn a_title_outlasts_a_kill_at_the_first_prompt_and_gives_way_to_a_later_one() {
    let mut killed = Launch::new().greeted();
    let state = killed.call("session.start", json!({ "title": "Fruit" }));
    let session = string(&state["session_id"]);
    // A CLI that is frozen stores nothing.
    let cli = state["cli_pid"].as_u64().unwrap() as u32;
    signal(cli, Signal::STOP);
    killed.submit("apple");
    killed.signal(Signal::KILL);
    kill(cli);
    killed.exit();
    let mut s = Launch::inside(&killed.sandbox).greeted();
    let listed = |s: &mut Sidecar| s.call("session.list", json!({}))["sessions"][0]["title"].take();
    assert_eq!(listed(&mut s), "Fruit");
    assert_eq!(s.call("session.open", json!({ "session_id": session }))["title"], "Fruit");
    say(&mut s, &session, "banana");
    close(&mut s, &session);
    assert_eq!(listed(&mut s), "Fruit");
    s.call("session.rename", json!({ "session_id": session, "title": "Berries" }));
    for fork in [true, false] {
        assert_eq!(s.call("session.resume", json!({ "session_id": session, "fork": fork }))["title"], "Berries");
    }
}

#[test]
fn only_open_brings_back_what_widens_rights_and_never_from_an_import() {
    let (mut s, session) = stored(json!({ "permission_mode": "acceptEdits", "model": "claude-sonnet-4-5" }));
    let target = json!({ "session_id": session, "asleep": true });
    let opened = s.call("session.open", json!({ "session_id": session }));
    assert_eq!(opened["permission_mode"], "acceptEdits");
    let file = s.sandbox.path("session.tar");
    s.call("session.export", json!({ "path": file }));
    close(&mut s, &session);
    let resumed = s.call("session.resume", target);
    assert!(resumed["permission_mode"] == "default" && resumed["chosen_model"] == "claude-sonnet-4-5", "{resumed}");
    for (given, mode) in [(json!(null), "acceptEdits"), (json!("default"), "default")] {
        close(&mut s, &session);
        s.call("session.resume", json!({ "session_id": session, "permission_mode": given }));
        close(&mut s, &session);
        assert_eq!(s.call("session.open", json!({ "session_id": session }))["permission_mode"], mode);
    }

    let mut elsewhere = Launch::new().greeted();
    elsewhere.call("session.import", json!({ "path": file }));
    let imported = elsewhere.call("session.open", json!({ "session_id": session }));
    assert!(imported["permission_mode"] == "default" && imported["chosen_model"] == "claude-sonnet-4-5", "{imported}");
}

#[test]
fn the_record_holds_no_secret_and_no_stored_prompt_and_goes_with_a_delete() {
    let settings = json!({ "env": { "B": "HUSH" }, "permissions": { "deny": ["WebFetch"] } });
    let (mut s, session) = stored(json!({ "env": { "A": "HUSH" }, "settings": settings }));
    let folder = record_folder(&s, &session);
    let all: String = files_under(&folder).iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    assert!(all.contains("WebFetch") && !all.contains("HUSH") && !all.contains("apple"), "{all}");
    s.call("session.delete", json!({ "session_id": session }));
    assert!(!folder.exists());

    let unsaved = start(&mut s, json!({ "persist": false, "disallowed_tools": ["Bash"] }));
    say(&mut s, &unsaved, "banana");
    assert!(!record_folder(&s, &unsaved).exists());
}

#[test]
fn a_damaged_record_costs_no_conversation_and_makes_every_call_ask() {
    let (mut s, session) = stored(json!({ "disallowed_tools": ["Read(./secret)"] }));
    let file = record_folder(&s, &session).join("record.jsonl");
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("secret", "secreX")).unwrap();
    s.call("session.resume", json!({ "session_id": session }));
    s.notice("recordDamaged");
    let read = json!({ "tool": "Read", "input": { "file_path": s.sandbox.write("secret", "HUSH") } });
    s.submit(script(json!([read, "Done"])));
    assert_eq!(s.request("permission.request")["params"]["tool_name"], "Read");
    assert_eq!(model_saw(&s), ["apple"]);
}

#[test]
fn a_damaged_line_does_not_cost_the_model_what_came_before_it() {
    let (mut s, session, _) = conversation(Launch::new(), ["apple", "banana", "cherry"]);
    close(&mut s, &session);
    let path = transcript(&s.sandbox, &session);
    let whole = std::fs::read_to_string(&path).unwrap();
    let is_hit = |line: &str| line.contains("banana") && line.contains(r#""type":"user""#);
    let damaged: String =
        whole.split_inclusive('\n').map(|line| if is_hit(line) { "{\"par\n" } else { line }).collect();
    std::fs::write(&path, &damaged).unwrap();
    s.call("session.resume", json!({ "session_id": session }));
    say(&mut s, &session, "damson");
    assert!(model_saw(&s).contains(&"apple") && model_saw(&s).contains(&"cherry"));
    assert!(std::fs::read_to_string(&path).unwrap().starts_with(&damaged), "a transcript is only appended to");
}
