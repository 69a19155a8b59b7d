//! A restriction holds as it is written, or the host is told.

use super::*;

const SECRET: &str = "made-up-secret";

#[track_caller]
fn can_read(sidecar: &mut Sidecar, file: &str) -> bool {
    let file = sidecar.sandbox.write(file, SECRET).canonicalize().unwrap();
    holds(&sidecar.turn(echoing(call("Read", json!({ "file_path": file }))))["text"], SECRET)
}

fn ignored_paths(sidecar: &Sidecar) -> Vec<Value> {
    let notices = sidecar.seen("notice").into_iter().filter(|notice| notice["code"] == "optionIgnored");
    notices.map(|mut notice| notice["data"]["path"].take()).collect()
}

/// Runs a call that has to ask, and gives this answer.
#[track_caller]
fn answer(sidecar: &mut Sidecar, step: Value, result: Value) {
    let turn = sidecar.submit(echoing(step));
    let request = sidecar.request("permission.request");
    sidecar.answer(&request, result);
    sidecar.completed(&turn);
}

#[test]
fn a_rule_keeps_its_meaning_whatever_its_path_holds() {
    let mut sidecar = Launch::new().greeted();
    sidecar.sandbox.write("w [x] (y)/conf/s.json", json!({ "permissions": { "deny": ["Read(/own/**)"] } }).to_string());
    let rules = ["Read(./Dropbox (Work)/HR files/**) Read(/a (b), c/**)", "Read(./odd) name/**)", "Read(/top/**)"];
    sidecar.call("session.start", json!({ "cwd": "w [x] (y)", "disallowed_tools": rules, "settings": "conf/s.json" }));
    for folder in ["Dropbox (Work)/HR files", "a (b), c", "odd) name", "top", "conf/own"] {
        assert!(!can_read(&mut sidecar, &format!("w [x] (y)/{folder}/f")), "{folder}");
    }
    assert!(can_read(&mut sidecar, "w [x] (y)/own/f"));

    let mut sidecar = Launch::new().session(json!({ "settings": { "permissions": { "deny": ["Read(/own/**)"] } } }));
    assert!(!can_read(&mut sidecar, "own/f"));
}

#[test]
fn a_restriction_that_the_cli_would_not_apply_is_refused() {
    let mut sidecar = Launch::new().greeted();
    for rule in ["Read(file_path:*.env)", "WebFetch(*secret*)", "WebSearch(a)", "own(a)", "Bash (rm *)", "own(a:(b) c)"]
    {
        assert_bad_param(&mut sidecar, "session.start", json!({ "disallowed_tools": [rule] }), "disallowed_tools[0]");
    }
    for (event, matcher) in [("PreToolUse", "(Bash|Write"), ("PreToolUse", "Bash(rm *)"), ("SessionStart", "startup")] {
        let options = json!({ "hooks": [{ "event": event, "matcher": matcher }] });
        assert_bad_param(&mut sidecar, "session.start", options, "hooks[0].matcher");
    }
    for mut options in [json!({ "extra_args": ["--bare"] }), json!({ "env": { "CLAUDE_CODE_SIMPLE": "1" } })] {
        options["hooks"] = json!([{ "event": "PreToolUse" }]);
        assert_bad_param(&mut sidecar, "session.start", options, "hooks[0]");
    }
    let agents = json!({ "a": { "description": "d", "prompt": "p", "disallowedTools": ["Read(./a (b)/c d)"] } });
    assert_bad_param(&mut sidecar, "session.start", json!({ "agents": agents }), "agents.a.disallowedTools");
    sidecar.call("session.start", json!({ "disallowed_tools": ["Write(./.env)", "Edit(./.env)"] }));
}

#[test]
fn a_restriction_that_the_cli_spells_otherwise_holds_wherever_it_is_given() {
    let mut sidecar = Launch::new().greeted();
    let sandbox = sidecar.sandbox.clone();
    sandbox.write(".claude/settings.json", json!({ "permissions": { "deny": ["Write(/project)"] } }).to_string());
    let rules = ["Write(./option)", "Grep(./secret/**)", "Bash(command:touch *)", "WebFetch(https://a.invalid/b/*)"];
    let settings = json!({ "permissions": { "deny": ["Write(/settings)"] } });
    let options = json!({
        "disallowed_tools": rules, "settings": settings, "permission_mode": "acceptEdits",
    });
    sidecar.call("session.start", options);
    let rules = json!([{ "toolName": "Write", "ruleContent": "./answer" }]);
    let update = json!({ "type": "addRules", "behavior": "deny", "rules": rules });
    answer(&mut sidecar, bash("node -p 0"), json!({ "behavior": "allow", "updated_permissions": [update] }));

    let files = ["option", "settings", "project", "answer", "free"];
    for file in files {
        sidecar.turn(echoing(call("Write", json!({ "file_path": sandbox.path(file), "content": "" }))));
    }
    assert_eq!(files.map(|file| sandbox.path(file).exists()), [false, false, false, false, true]);
    assert!(!can_read(&mut sidecar, "secret/a"));
    for step in [bash("touch a"), call("WebFetch", json!({ "url": "https://a.invalid/b/c", "prompt": "p" }))] {
        assert_holds(&sidecar.turn(echoing(step))["text"], "denied");
    }
    assert_eq!(sidecar.seen("notice").iter().filter(|notice| notice["code"] == "ruleReplaced").count(), 7);
}

#[test]
fn what_has_no_effect_raises_one_notice() {
    let settings = json!({ "permisions": {}, "permissions": { "denny": [], "deny": ["Bash(rm *)", "Bash(rm"] } });
    let hooks =
        ["bash", "mcp__app", "Edit|MultiEdit"].map(|matcher| json!({ "event": "PreToolUse", "matcher": matcher }));
    let mut sidecar = Launch::new()
        .session(json!({ "settings": settings, "hooks": hooks, "allowed_tools": ["Write(a)", "Bash (ls)"] }));
    sidecar.turn("hi");
    put_to_sleep(&mut sidecar);
    sidecar.turn("hi");
    let mut paths = ignored_paths(&sidecar);
    paths.sort_by_key(Value::to_string);
    let in_settings = ["settings.permisions", "settings.permissions.denny", "settings.permissions.deny[1]"];
    assert_eq!(
        paths,
        [&["allowed_tools[0]", "allowed_tools[1]", "hooks[0].matcher", "hooks[1].matcher"], &in_settings[..]].concat()
    );
}

#[test]
fn a_path_that_only_looks_absolute_and_a_mode_in_the_settings_raise_notices() {
    let settings = json!({ "permissions": { "ask": ["Edit(/usr/**)"], "defaultMode": "plan" } });
    let mut sidecar = Launch::new().session(json!({ "disallowed_tools": ["Read(/etc/**)"], "settings": settings }));
    sidecar.turn("hi");
    assert_eq!(ignored_paths(&sidecar), ["disallowed_tools", "settings", "settings.permissions.defaultMode"]);
}

#[test]
fn files_are_read_once_and_only_the_folders_restrictions_apply() {
    let mut sidecar = Launch::new().greeted();
    let sandbox = sidecar.sandbox.clone();
    let hooks = json!({ "UserPromptSubmit": [{ "hooks": [{ "type": "command", "command": "touch hooked" }] }] });
    let project = json!({ "permissions": { "deny": ["Read(/.env)"], "allow": ["Bash"] }, "hooks": hooks });
    sandbox.write(".claude/settings.json", format!("\u{feff}{project}"));
    sandbox.write(".claude/settings.local.json", json!({ "permissions": { "ask": ["Bash(ls *)"] } }).to_string());
    sandbox.write("agent.json", "{}");
    sidecar.call("session.start", json!({ "settings": "agent.json" }));
    assert!(!can_read(&mut sidecar, ".env"));

    sandbox.write(".claude/settings.json", "{}");
    sandbox.write("agent.json", json!({ "permissions": { "allow": ["Bash"] } }).to_string());
    put_to_sleep(&mut sidecar);
    assert!(!can_read(&mut sidecar, ".env"));
    for command in ["ls -a", "touch ran"] {
        answer(&mut sidecar, bash(command), json!({ "behavior": "deny" }));
    }
    assert!(!sandbox.path("hooked").exists());

    sandbox.write(".claude/settings.json", "{");
    assert_bad_param(&mut sidecar, "session.start", json!({}), "project_restrictions");
    sidecar.call("session.start", json!({ "project_restrictions": false }));
}

#[test]
fn a_removed_rule_or_folder_stays_removed() {
    let mut sidecar = Launch::new().greeted();
    let note = sidecar.sandbox.write("../other/note", "").canonicalize().unwrap();
    sidecar.call("session.start", json!({ "allowed_tools": ["Bash(node -p 1)"], "add_dirs": ["../other"] }));
    let rule = |kind: &str, command: &str| json!({ "type": kind, "behavior": "allow", "rules": [{ "toolName": "Bash", "ruleContent": command }] });
    let allow_with = |updates: Value| json!({ "behavior": "allow", "updated_permissions": updates });
    let folder = json!({ "type": "removeDirectories", "directories": [note.parent()] });
    let updates = json!([rule("removeRules", "node -p 1"), folder, rule("addRules", "node -p 2")]);
    answer(&mut sidecar, bash("node -p 0"), allow_with(updates));
    for _ in ["awake", "after a wake"] {
        answer(&mut sidecar, bash("node -p 1"), json!({ "behavior": "deny" }));
        answer(&mut sidecar, call("Read", json!({ "file_path": note })), json!({ "behavior": "deny" }));
        put_to_sleep(&mut sidecar);
    }
    // This CLI has the grant from its settings, where no answer can remove it.
    assert_holds(&sidecar.turn(echoing(bash("node -p 2")))["text"], "2");
    answer(&mut sidecar, bash("node -p 0"), allow_with(json!([rule("removeRules", "node -p 2")])));
    answer(&mut sidecar, bash("node -p 2"), json!({ "behavior": "deny" }));
}

#[test]
fn a_grant_that_is_removed_after_a_wake_ends_within_the_turn() {
    let mut sidecar = Launch::new().session(json!({}));
    let granted = "node -p '(1)'";
    let with = |kind: &str| {
        let rules = json!([{ "toolName": "Bash", "ruleContent": granted }]);
        json!({ "behavior": "allow", "updated_permissions": [{ "type": kind, "behavior": "allow", "rules": rules }] })
    };
    answer(&mut sidecar, bash(granted), with("addRules"));
    put_to_sleep(&mut sidecar);
    let turn = sidecar.submit(script(json!([bash(granted), bash("node -p 0"), bash(granted), bash(granted), "done"])));
    for (command, kind) in [("node -p 0", "removeRules"), (granted, "addRules")] {
        let request = sidecar.request("permission.request");
        assert_eq!(request["params"]["input"]["command"], command);
        sidecar.answer(&request, with(kind));
    }
    assert_eq!(sidecar.completed(&turn)["text"], "done");
}

#[test]
fn grants_are_options_for_a_later_start() {
    let mut sidecar = Launch::new().session(json!({}));
    let (command, write) =
        ("node -p '(1), 2'", call("Write", json!({ "file_path": sidecar.sandbox.path("a"), "content": "" })));
    for step in [bash(command), write] {
        let turn = sidecar.submit(echoing(step));
        let request = sidecar.request("permission.request");
        sidecar
            .answer(&request, json!({ "behavior": "allow", "updated_permissions": request["params"]["suggestions"] }));
        sidecar.completed(&turn);
    }
    let grants = sidecar.state()["grants"].take();
    sidecar.call("session.close", json!({}));
    sidecar.call("session.start", grants);
    let write = call("Write", json!({ "file_path": sidecar.sandbox.path("b"), "content": "" }));
    assert_eq!(sidecar.turn(script(json!([bash(command), write, "done"])))["text"], "done");
    assert!(sidecar.sandbox.path("b").exists());
}
