//! What a host's hooks can do.

use super::*;

fn output(event: &str, mut members: Value) -> Value {
    members["hookEventName"] = event.into();
    json!({ "hookSpecificOutput": members })
}

#[test]
fn a_post_tool_use_hook_puts_context_before_the_model() {
    let hooks = json!([{ "event": "PreToolUse", "matcher": "Write" }, { "event": "PostToolUse", "matcher": "Bash" }]);
    let mut sidecar = Launch::new().session(json!({ "hooks": hooks }));
    let turn = sidecar.submit(script(json!([bash("echo hi"), "done"])));
    let hook = sidecar.request("hook.call");
    let params = &hook["params"];
    assert_eq!(
        (&params["hook"], &params["event"], &params["turn_id"]),
        (&json!(1), &json!("PostToolUse"), &json!(turn))
    );
    assert_eq!(params["input"]["tool_response"]["stdout"], "hi");
    sidecar.answer(&hook, output("PostToolUse", json!({ "additionalContext": "the-build-is-red" })));
    assert_eq!(sidecar.completed(&turn)["text"], "done");
    assert_holds(&sidecar.sandbox.model_requests()[1], "the-build-is-red");
}

#[test]
fn a_stop_hook_keeps_the_turn_going_after_a_wake_too() {
    let mut sidecar = Launch::new().session(json!({ "hooks": [{ "event": "Stop" }] }));
    for _ in 0..2 {
        let turn = sidecar.submit(script(json!(["draft", "final"])));
        let first = sidecar.request("hook.call");
        sidecar.answer(&first, json!({ "decision": "block", "reason": "run-the-tests" }));
        let second = sidecar.request("hook.call");
        assert_eq!(second["params"]["input"]["stop_hook_active"], true);
        sidecar.answer(&second, json!({}));
        assert_eq!(sidecar.completed(&turn)["text"], "final");
        assert_holds(&last_request(&sidecar), "run-the-tests");
        put_to_sleep(&mut sidecar);
    }
    assert_eq!(sidecar.seen("turn.started").len(), 2);
}

#[test]
fn a_pre_tool_use_hook_that_denies_or_errs_blocks_its_tool() {
    let mut sidecar = Launch::new().session(json!({ "hooks": [{ "event": "PreToolUse" }], "allowed_tools": ["Bash"] }));
    let denial = output("PreToolUse", json!({ "permissionDecision": "deny", "permissionDecisionReason": "not-today" }));
    for (answer, told) in [
        (Ok(denial), "not-today"),
        (Err("the-hook-crashed"), "the-hook-crashed"),
        (Ok(json!("yes")), "hook"),
        (Ok(json!({ "decision": "deny" })), "hook"),
        (Ok(output("PreToolUse", json!({ "permissionDecision": "Deny" }))), "hook"),
        (Ok(json!({ "deny": true })), "hook"),
    ] {
        let turn = sidecar.submit(echoing(bash("touch made")));
        let hook = sidecar.request("hook.call");
        match answer {
            Ok(result) => sidecar.answer(&hook, result),
            Err(message) => sidecar.answer_error(&hook, message),
        }
        let tool = sidecar.event("tool.completed");
        assert_eq!((&tool["is_error"], &tool["denied"]), (&json!(true), &json!(true)));
        assert_holds(&sidecar.completed(&turn)["text"], told);
        assert!(!sidecar.sandbox.path("made").exists());
    }
    // The sidecar has to find these itself, since an older CLI would run the tool.
    assert_eq!(sidecar.each("notice", "code").iter().filter(|code| *code == "badResponse").count(), 4);
}

#[test]
fn a_pre_tool_use_hook_that_times_out_blocks_its_tool() {
    let hooks = json!([{ "event": "PreToolUse", "timeout_ms": 300 }]);
    let mut sidecar = Launch::new().session(json!({ "hooks": hooks, "allowed_tools": ["Bash"] }));
    let turn = sidecar.submit(script(json!([bash("touch made"), "done"])));
    let hook = sidecar.request("hook.call");
    assert_eq!(sidecar.event("request.cancelled")["id"], hook["id"]);
    sidecar.answer(&hook, json!({}));
    assert_eq!(sidecar.event("tool.completed")["is_error"], true);
    assert_eq!(sidecar.completed(&turn)["status"], "completed");
    assert!(!sidecar.sandbox.path("made").exists());
}

#[test]
fn a_pre_tool_use_hook_can_edit_and_allow_a_call() {
    let mut sidecar = Launch::new().session(json!({ "hooks": [{ "event": "PreToolUse" }] }));
    let turn = sidecar.submit(script(json!([bash("touch asked")])));
    let hook = sidecar.request("hook.call");
    let edit = json!({ "permissionDecision": "allow", "updatedInput": { "command": "touch edited" } });
    sidecar.answer(&hook, output("PreToolUse", edit));
    sidecar.completed(&turn);
    assert!(sidecar.sandbox.path("edited").exists() && !sidecar.sandbox.path("asked").exists());
}

#[test]
fn a_prompt_hook_can_block_a_turn() {
    let mut sidecar = Launch::new().session(json!({ "hooks": [{ "event": "UserPromptSubmit" }] }));
    let turn = sidecar.submit("a secret");
    let hook = sidecar.request("hook.call");
    assert_eq!((&hook["params"]["input"]["prompt"], &hook["params"]["turn_id"]), (&json!("a secret"), &json!(turn)));
    sidecar.answer(&hook, json!({ "decision": "block", "reason": "no-secrets" }));
    let error = sidecar.completed(&turn)["error"].take();
    assert_eq!(error["code"], "promptBlocked");
    assert_holds(&error, "no-secrets");
    assert_eq!(sidecar.sandbox.model_requests().len(), 0);
}

#[test]
fn settings_that_turn_hooks_off_leave_the_hosts_on() {
    let options = json!({ "hooks": [{ "event": "PreToolUse" }], "settings": { "disableAllHooks": true } });
    let mut sidecar = Launch::new().session(options);
    sidecar.submit(script(json!([bash("echo hi")])));
    let first =
        sidecar.wait("a hook or the call's end", |frame| frame["op"] == "hook.call" || frame["op"] == "tool.completed");
    assert_eq!(first["op"], "hook.call");
}

#[test]
fn matchers_and_hook_input_name_host_tools_as_declared() {
    let matchers = [
        ("get_weather", true),
        ("Bash|get_weather", true),
        ("Bash, get_weather", true),
        ("get_.*", true),
        ("^get_weather$", true),
        ("^Bash$|^get_weather$", true),
        ("(^get_|^set_)[^_]+$", true),
        ("*", true),
        ("", true),
        ("get", false),
        ("^weather", false),
        ("mcp__app__get_weather", false),
    ];
    let mut hooks: Vec<_> =
        matchers.iter().map(|(matcher, _)| json!({ "event": "PreToolUse", "matcher": matcher })).collect();
    hooks.extend(["PermissionRequest", "PostToolUse"].map(|event| json!({ "event": event, "matcher": "get_weather" })));
    hooks.push(json!({ "event": "PostToolBatch" }));
    let mut sidecar = Launch::new().session(json!({ "hooks": hooks, "tools": [host_tool("get_weather")] }));
    sidecar.submit(script(json!([call("get_weather", json!({}))])));
    let mut fired = Vec::new();
    loop {
        let frame =
            sidecar.wait("a request or the end", |frame| frame["kind"] == "request" || frame["op"] == "turn.completed");
        fired.extend(frame["params"]["hook"].as_u64().map(|index| index as usize));
        match frame["op"].as_str().unwrap() {
            "turn.completed" => break,
            "permission.request" => {}
            "tool.call" => sidecar.answer(&frame, json!({ "content": "rain" })),
            _ if frame["params"]["event"] == "PermissionRequest" => {
                sidecar.answer(&frame, output("PermissionRequest", json!({ "decision": { "behavior": "allow" } })));
            }
            _ => sidecar.answer(&frame, json!({})),
        }
    }
    fired.sort_unstable();
    let expected = (0..hooks.len()).filter(|index| matchers.get(*index).is_none_or(|(_, fires)| *fires));
    assert_eq!(fired, expected.collect::<Vec<_>>());
    assert_eq!(sidecar.frames().iter().find(|frame| holds(frame, "mcp__sidecar")), None);
}

#[test]
fn a_rule_that_a_permission_hook_grants_lasts_through_a_wake() {
    let options = json!({ "hooks": [{ "event": "PermissionRequest" }], "tools": [host_tool("ping")] });
    let mut sidecar = Launch::new().session(options);
    let rule =
        json!({ "type": "addRules", "behavior": "allow", "rules": [{ "toolName": "ping" }], "destination": "session" });
    let decision = json!({ "decision": { "behavior": "allow", "updatedPermissions": [rule] } });
    for round in 0..3 {
        let turn = sidecar.submit(script(json!([call("ping", json!({}))])));
        if round == 0 {
            let hook = sidecar.request("hook.call");
            sidecar.answer(&hook, output("PermissionRequest", decision.clone()));
        }
        let next = sidecar.wait("a request", |frame| frame["op"] == "hook.call" || frame["op"] == "tool.call");
        assert_eq!(next["op"], "tool.call", "round {round}");
        sidecar.answer(&next, json!({}));
        sidecar.completed(&turn);
        if round == 1 {
            put_to_sleep(&mut sidecar);
        }
    }
}

#[test]
fn a_null_member_of_a_hooks_output_is_absent() {
    let mut sidecar = Launch::new().session(json!({ "hooks": [{ "event": "PostToolUse" }] }));
    let turn = sidecar.submit(script(json!([bash("echo hi"), "done"])));
    let hook = sidecar.request("hook.call");
    let mut result = output("PostToolUse", json!({ "additionalContext": "the-build-is-red" }));
    result["reason"] = Value::Null;
    sidecar.answer(&hook, result);
    sidecar.completed(&turn);
    assert_holds(&last_request(&sidecar), "the-build-is-red");
}
