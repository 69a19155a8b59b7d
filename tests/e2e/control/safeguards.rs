//! A restriction that the CLI would lose holds all the same, or refuses the start.

use super::*;

#[test]
fn a_settings_file_that_the_cli_drops_refuses_the_start_if_it_restricts() {
    let strict =
        json!({ "permissions": { "deny": ["Read(./a)"] }, "sandbox": { "network": { "httpProxyPort": null } } });
    let mut sidecar = Launch::new().greeted();
    let user_file = sidecar.sandbox.config_dir().join("settings.json");
    for (source, file) in [
        ("user", user_file.clone()),
        ("project", ".claude/settings.json".into()),
        ("local", ".claude/settings.local.json".into()),
    ] {
        let file = sidecar.sandbox.write(file, strict.to_string());
        let message = sidecar.refused("session.start", json!({ "setting_sources": [source] }))["message"].take();
        assert_holds(&message, file.file_name().unwrap().to_str().unwrap());
        assert_holds(&message, "httpProxyPort");
        std::fs::remove_file(file).unwrap();
    }
    sidecar.sandbox.write(&user_file, r#"{ "permissions": { "deny": ["Bash"] }, }"#);
    assert_holds(&sidecar.refused("session.start", json!({}))["message"], "malformed JSON");

    write_user_settings(&sidecar.sandbox, json!({ "cleanupPeriodDays": "soon" }));
    sidecar.call("session.start", json!({}));
    assert_holds(&sidecar.notice("optionIgnored")["message"], "cleanupPeriodDays");
}

#[test]
fn a_rule_outlasts_a_flaw_that_its_file_gets_later() {
    let mut sidecar = Launch::new().greeted();
    let mut settings = json!({ "permissions": { "deny": ["Read(./.env)"] } });
    write_user_settings(&sidecar.sandbox, settings.clone());
    sidecar.call("session.start", json!({}));
    sidecar.turn("hi");
    settings["cleanupPeriodDays"] = "soon".into();
    write_user_settings(&sidecar.sandbox, settings);
    let request = json!({ "request": { "subtype": "get_settings" } });
    wait_until("the CLI has dropped the file", || {
        !holds(&sidecar.call("cli.control", request.clone()), "userSettings")
    });
    let file = sidecar.sandbox.write(".env", "made-up-secret");
    assert_holds(&sidecar.turn(echoing(call("Read", json!({ "file_path": file }))))["text"], "denied");
}

#[test]
fn the_local_rules_of_a_repository_hold_in_its_package() {
    let mut sidecar = Launch::new().greeted();
    sidecar.sandbox.write(".git/HEAD", "");
    sidecar.sandbox.write(".claude/settings.local.json", r#"{ "permissions": { "deny": ["Read(./.env)"] } }"#);
    let file = sidecar.sandbox.write("package/.env", "made-up-secret");
    sidecar.call("session.start", json!({ "cwd": "package" }));
    assert_holds(&sidecar.turn(echoing(call("Read", json!({ "file_path": file }))))["text"], "denied");

    sidecar.sandbox.write("package/.claude/settings.json", r#"{ "permissions": { "deny": "Bash" } }"#);
    assert_bad_param(&mut sidecar, "session.start", json!({ "cwd": "package" }), "project_restrictions");
}

#[test]
fn the_allow_rules_of_an_untrusted_folder_raise_a_notice() {
    let mut sidecar = Launch::new().greeted();
    sidecar.sandbox.write(".claude/settings.json", r#"{ "permissions": { "allow": ["Bash(touch *)"] } }"#);
    sidecar.call("session.start", json!({ "setting_sources": ["project"] }));
    assert_holds(&sidecar.notice("optionIgnored")["message"], "not trusted");
}

#[test]
#[cfg(target_os = "linux")]
fn a_sandbox_that_cannot_run_refuses_the_start_unless_it_is_optional() {
    let mut sidecar = Launch::new().greeted();
    write_user_settings(&sidecar.sandbox, json!({ "sandbox": { "enabled": true } }));
    let mut options = json!({ "env": { "PATH": "/no/bubblewrap/here" } });
    assert_holds(&sidecar.refused("session.start", options.clone())["message"], "bubblewrap");
    options["settings"] = json!({ "sandbox": { "failIfUnavailable": false } });
    sidecar.call("session.start", options);
    assert_holds(&sidecar.notice("sandboxUnavailable")["message"], "bubblewrap");
}

#[test]
fn what_restricts_bash_restricts_powershell() {
    let mut sidecar = Launch::new().greeted();
    let deny = |command: &str| json!({ "permissions": { "deny": [format!("Bash({command} *)")] } });
    let mut user = deny("user");
    let guard = json!({ "type": "command", "command": "if grep -q guarded; then echo denied >&2; exit 2; fi" });
    user["hooks"] = json!({ "PreToolUse": [{ "matcher": "Bash", "hooks": [guard] }] });
    write_user_settings(&sidecar.sandbox, user);
    sidecar.sandbox.write(".claude/settings.json", deny("folder").to_string());
    let pwsh = sidecar.sandbox.write_program("pwsh", "exit 0");
    let path = format!("{}:/usr/bin:/bin", pwsh.parent().unwrap().display());
    let options = json!({
        "env": { "CLAUDE_CODE_USE_POWERSHELL_TOOL": "1", "PATH": path }, "allowed_tools": ["PowerShell"],
        "disallowed_tools": ["Bash(option *)"], "settings": deny("settings"),
        "hooks": [{ "event": "PreToolUse", "matcher": "^Bash$" }],
    });
    sidecar.call("session.start", options);
    for command in ["option", "settings", "folder", "user", "guarded"] {
        let turn = sidecar.submit(echoing(call("PowerShell", json!({ "command": format!("{command} a") }))));
        let hook = sidecar.request("hook.call");
        sidecar.answer(&hook, json!({}));
        assert_holds(&sidecar.completed(&turn)["text"], "denied");
    }
}

#[test]
fn a_hook_stops_the_turn_in_any_spelling_and_gives_its_reason() {
    let steps = script(json!([bash("ls"), bash("touch late"), "done"]));
    let mut sidecar = Launch::new().session(json!({ "hooks": [{ "event": "PostToolUse" }] }));
    let turn = sidecar.submit(&steps);
    let hook = sidecar.request("hook.call");
    sidecar.answer(&hook, json!({ "continue_": false, "stop_reason": "the-hosts-reason", "colour": "red" }));
    assert_eq!(sidecar.completed(&turn)["tool_calls"], 1);
    assert_holds(&sidecar.notice("badResponse")["message"], "colour");
    assert_holds(&sidecar.notice("turnStopped")["message"], "the-hosts-reason");

    let stop = json!({ "type": "command", "command": r#"echo '{"continue":false,"stopReason":"the-files-reason"}'"# });
    for event in ["PreToolUse", "PostToolUse", "Stop"] {
        let settings = json!({ "hooks": { event: [{ "hooks": [stop] }] } });
        let mut sidecar = Launch::new().session(json!({ "settings": settings, "persist": false }));
        sidecar.turn(echoing(bash("ls")));
        assert_holds(&sidecar.notice("turnStopped")["message"], "the-files-reason");
    }
}
