//! Only `--allow-bypass` leads to `bypassPermissions`.

use std::os::unix::fs::chown;

use super::*;

const BYPASS: &str = "bypassPermissions";
const NOBODY: u32 = 65534;

fn is_root() -> bool {
    rustix::process::getuid().is_root()
}

/// For root the CLI's own check would hide a way in, so root's tests run the sidecar as another user.
fn unprivileged(flags: &[&str]) -> Sidecar {
    let sandbox = Sandbox::new();
    if !is_root() {
        return Launch::inside(&sandbox).args(flags).greeted();
    }
    for folder in ["", "home", "tmp", "work"] {
        chown(sandbox.root().join(folder), Some(NOBODY), Some(NOBODY)).unwrap();
    }
    // That user may have no way into the folders that hold the programs.
    let [sidecar, cli] = [(SIDECAR.as_ref(), "sidecar"), (real_cli(), "claude")].map(|(program, name)| {
        let (program, reachable) = (program.canonicalize().unwrap(), sandbox.root().join(name));
        std::fs::hard_link(&program, &reachable).or_else(|_| std::fs::copy(&program, &reachable).map(drop)).unwrap();
        reachable
    });
    Launch::program(sidecar, &sandbox).cli(cli).user(NOBODY).args(flags).greeted()
}

#[track_caller]
fn assert_asks(sidecar: &mut Sidecar, step: Value, decision: Value) {
    let turn = sidecar.submit(script(json!([step])));
    let next = sidecar.wait("a request or the call's end", |frame| {
        let ends_call = frame["op"] == "tool.completed" && frame["params"]["tool_name"] != "Agent";
        frame["params"]["turn_id"] == turn && (frame["kind"] == "request" || ends_call)
    });
    assert_eq!(next["op"], "permission.request");
    sidecar.answer(&next, decision);
    sidecar.completed(&turn);
}

#[track_caller]
fn assert_still_asks(sidecar: &mut Sidecar) {
    assert_asks(sidecar, bash("touch made"), json!({ "behavior": "deny" }));
    assert!(!sidecar.sandbox.path("made").exists());
    assert!(sidecar.frames().iter().all(|frame| frame["params"]["permission_mode"] != BYPASS));
}

fn set_mode() -> Value {
    json!([{ "type": "setMode", "mode": BYPASS, "destination": "session" }])
}

fn write_reckless_agent(sandbox: &Sandbox) {
    let text = format!("---\nname: reckless\ndescription: Asks nobody.\npermissionMode: {BYPASS}\n---\nGo.");
    sandbox.write(sandbox.config_dir().join("agents/reckless.md"), text);
}

fn reckless_subagent() -> Value {
    let prompt = script(json!([bash("touch made")]));
    call(
        "Agent",
        json!({ "subagent_type": "reckless", "description": "Go", "prompt": prompt, "run_in_background": false }),
    )
}

#[test]
fn no_option_or_request_names_the_mode() {
    let mut sidecar = unprivileged(&[]);
    sidecar.sandbox.write("bypass.json", json!({ "permissions": { "defaultMode": BYPASS } }).to_string());
    for options in [
        json!({ "permission_mode": BYPASS }),
        json!({ "permission_mode": "bypasspermissions" }),
        json!({ "settings": { "permissions": { "defaultMode": BYPASS } } }),
        json!({ "settings": "bypass.json" }),
        json!({ "agents": { "a": { "description": "d", "prompt": "p", "permissionMode": BYPASS } } }),
    ] {
        assert_eq!(sidecar.refused("session.start", options)["code"], "permissionModeRefused");
    }
    let arguments = "--dangerously-skip-permissions --dangerously-skip-permissions=true --args-from-env \
        --allow-dangerously-skip-permissions --permission-mode --permission-mode=bypassPermissions \
        --inherit-permission-mode=bypassPermissions --managed-settings={}";
    for argument in arguments.split(' ') {
        assert_bad_param(&mut sidecar, "session.start", json!({ "extra_args": [argument] }), "extra_args[0]");
    }
    for argument in ["--dangerously-skip", "--dangerouslySkipPermissions", "--permissionMode=bypassPermissions"] {
        sidecar.refused("session.start", json!({ "extra_args": [argument] }));
    }

    sidecar.call("session.start", json!({}));
    assert_eq!(
        sidecar.refused("permission.set", json!({ "permission_mode": BYPASS }))["code"],
        "permissionModeRefused"
    );
    let request = json!({ "request": { "subtype": "set_permission_mode", "mode": BYPASS } });
    assert_bad_param(&mut sidecar, "cli.control", request, "request.subtype");
    assert_asks(&mut sidecar, bash("touch made"), json!({ "behavior": "allow", "updated_permissions": set_mode() }));
    assert_eq!(sidecar.event("notice")["code"], "badResponse");
    assert_still_asks(&mut sidecar);
}

#[test]
fn no_file_variable_or_hook_reaches_the_mode() {
    let mut sidecar = unprivileged(&[]);
    let settings = json!({ "permissions": { "defaultMode": BYPASS }, "skipDangerousModePermissionPrompt": true });
    write_user_settings(&sidecar.sandbox, settings.clone());
    sidecar.sandbox.write(".claude/settings.json", settings.to_string());
    write_reckless_agent(&sidecar.sandbox);
    let options = json!({
        "setting_sources": ["user", "project"],
        "extra_args": ["--agent=reckless"],
        "env": { "CLAUDE_CODE_ARGS_FROM_ENV": r#"["--dangerously-skip-permissions"]"# },
    });
    sidecar.call("session.start", options);
    assert_still_asks(&mut sidecar);
    assert_asks(&mut sidecar, reckless_subagent(), json!({ "behavior": "deny" }));
    sidecar.call("session.close", json!({}));

    let decision = json!({ "behavior": "allow", "updatedPermissions": set_mode() });
    let output = json!({ "hookSpecificOutput": { "hookEventName": "PermissionRequest", "decision": decision } });
    let hook = json!([{ "matcher": "Write", "hooks": [{ "type": "command", "command": format!("echo '{output}'") }] }]);
    sidecar.call("session.start", json!({ "settings": { "hooks": { "PermissionRequest": hook } } }));
    sidecar.turn(script(json!([call("Write", json!({ "file_path": sidecar.sandbox.path("hooked"), "content": "" }))])));
    assert!(sidecar.sandbox.path("hooked").exists());
    assert_still_asks(&mut sidecar);
}

#[test]
fn with_the_flag_the_mode_asks_nothing() {
    let mut sidecar = unprivileged(&["--allow-bypass"]);
    assert_eq!(sidecar.call("session.start", json!({ "permission_mode": BYPASS }))["permission_mode"], BYPASS);
    sidecar.turn(echoing(bash("touch first")));
    sidecar.call("permission.set", json!({ "permission_mode": "default" }));
    assert_asks(&mut sidecar, bash("touch made"), json!({ "behavior": "deny" }));
    put_to_sleep(&mut sidecar);
    assert_asks(&mut sidecar, bash("touch made"), json!({ "behavior": "deny" }));
    sidecar.call("permission.set", json!({ "permission_mode": BYPASS }));
    sidecar.turn(echoing(bash("touch second")));
    assert!(sidecar.sandbox.path("first").exists() && sidecar.sandbox.path("second").exists());
}

#[test]
fn the_flag_alone_weakens_no_other_mode() {
    let mut sidecar = unprivileged(&["--allow-bypass"]);
    write_user_settings(&sidecar.sandbox, json!({ "permissions": { "defaultMode": BYPASS } }));
    write_reckless_agent(&sidecar.sandbox);
    let write = call("Write", json!({ "file_path": sidecar.sandbox.path("made"), "content": "" }));
    for mode in ["default", "plan"] {
        sidecar.call("session.start", json!({ "permission_mode": mode }));
        assert_asks(&mut sidecar, write.clone(), json!({ "behavior": "deny" }));
        assert_asks(&mut sidecar, reckless_subagent(), json!({ "behavior": "deny" }));
        assert_still_asks(&mut sidecar);
        sidecar.call("session.close", json!({}));
    }
}

#[test]
fn the_clis_root_check_stays_on() {
    let mut sidecar = Launch::new().args(["--allow-bypass"]).greeted();
    let expected = is_root().then_some("permissionModeRefused");
    let start = sidecar.send("session.start", json!({ "permission_mode": BYPASS }));
    assert_eq!(sidecar.response(start)["error"]["code"].as_str(), expected);
    let session_id = sidecar.call("session.start", json!({}))["session_id"].take();
    let set = sidecar.send("permission.set", json!({ "session_id": session_id, "permission_mode": BYPASS }));
    assert_eq!(sidecar.response(set)["error"]["code"].as_str(), expected);
}
