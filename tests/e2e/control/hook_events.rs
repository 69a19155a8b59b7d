//! Every hook event that is accepted does fire.

use std::collections::BTreeSet;

use super::*;

const FIRING: &str = "PreToolUse PostToolUse PostToolUseFailure PostToolBatch Notification UserPromptSubmit \
    UserPromptExpansion Stop StopFailure Interrupt SubagentStart SubagentStop PreCompact PostCompact PreModelSwitch \
    PostModelSwitch PermissionRequest PermissionDenied TaskCreated TaskCompleted Elicitation ElicitationResult \
    ConfigChange WorktreeCreate WorktreeRemove InstructionsLoaded MessageDisplay PreSkillShellCommand SessionStart SessionEnd";
const SILENT: &str = "Setup TeammateIdle CwdChanged FileChanged DirectoryAdded pretooluse";

/// Answers every request until a frame fits.
#[track_caller]
fn serve_until(sidecar: &mut Sidecar, what: &str, fits: impl Fn(&Value) -> bool) {
    loop {
        let frame = sidecar.wait(what, |frame| frame["kind"] == "request" || fits(frame));
        let result = match (frame["op"].as_str(), frame["params"]["event"].as_str()) {
            _ if frame["kind"] != "request" => return,
            (Some("permission.request"), _) => json!({ "behavior": "allow" }),
            (_, Some(event @ "WorktreeCreate")) => {
                json!({ "hookSpecificOutput": { "hookEventName": event, "worktreePath": sidecar.sandbox.root().join("tree") } })
            }
            _ => json!({}),
        };
        sidecar.answer(&frame, result);
        if fits(&frame) {
            return;
        }
    }
}

#[track_caller]
fn serve_turn(sidecar: &mut Sidecar, prompt: &str) {
    let turn = sidecar.submit(prompt);
    serve_until(sidecar, prompt, |frame| frame["op"] == "turn.completed" && frame["params"]["turn_id"] == turn);
}

#[test]
fn each_accepted_event_fires() {
    let mut sidecar = Launch::new().greeted();
    let sandbox = sidecar.sandbox.clone();
    sandbox.write("CLAUDE.md", "Be brief.");
    sandbox.write("../tree/file", "");
    sandbox.write(sandbox.config_dir().join("commands/own.md"), "Say !`echo x`");
    write_user_settings(&sandbox, json!({}));
    let hooks: Value = FIRING.split(' ').map(|event| json!({ "event": event })).collect();
    let env = json!({ "CLAUDE_CODE_ENABLE_TASKS": "1", "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1" });
    sidecar
        .call("session.start", json!({ "hooks": hooks, "env": env, "mcp_servers": { "desk": mcp_server::config() } }));

    let calls = script(json!([
        bash("echo hi"),
        bash("touch made; false"),
        call("Agent", json!({ "description": "Greet", "prompt": "hi", "run_in_background": false })),
        call("TaskCreate", json!({ "subject": "s", "description": "d" })),
        call("TaskUpdate", json!({ "taskId": "1", "status": "completed" })),
        call("mcp__desk__book", json!({})),
        call("EnterWorktree", json!({})),
        call("ExitWorktree", json!({ "action": "remove", "discard_changes": true })),
    ]));
    let failing = script(json!([{ "status": 400, "message": "credit balance is too low" }]));
    ["/own", &calls, "/model sonnet", "/compact", &failing, "/clear"]
        .iter()
        .for_each(|prompt| serve_turn(&mut sidecar, prompt));
    write_user_settings(&sandbox, json!({ "cleanupPeriodDays": 9 }));

    // The scripted model is no use as auto mode's judge, and that counts as a denial.
    sidecar.call("permission.set", json!({ "permission_mode": "auto" }));
    sidecar.submit(script(json!([bash("node -e 1"), { "hang": true }])));
    serve_until(&mut sidecar, "a denial", |frame| frame["params"]["event"] == "PermissionDenied");
    sidecar.send("turn.interrupt", json!({}));

    for event in FIRING.split(' ') {
        if !sidecar.seen("hook.call").iter().any(|hook| hook["event"] == event) {
            serve_until(&mut sidecar, event, |frame| frame["params"]["event"] == event);
        }
    }
    let calls = sidecar.seen("hook.call");
    let fired: BTreeSet<_> = calls.iter().filter_map(|hook| hook["input"]["hook_event_name"].as_str()).collect();
    assert_eq!(fired, FIRING.split(' ').collect());
}

#[test]
fn an_event_that_would_never_fire_is_refused() {
    let mut sidecar = Launch::new().greeted();
    for event in SILENT.split(' ') {
        assert_bad_param(&mut sidecar, "session.start", json!({ "hooks": [{ "event": event }] }), "hooks[0].event");
    }
}
