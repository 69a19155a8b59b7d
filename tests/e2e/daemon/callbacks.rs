//! A host is asked only what it has a callback for, and what it gives holds or is refused.

use super::*;

fn tool(name: &str) -> Value {
    json!({ "name": name, "description": "Looks up.", "input_schema": { "type": "object" } })
}

#[test]
fn an_approval_waits_for_a_host_that_has_a_callback() {
    let daemon = Daemon::on_stand_in();
    let mut app = daemon.launch().session(json!({ "callbacks": ["permission"] }));
    let session = session_of(&mut app);
    let (mut listener, _) = daemon.attach(json!({ "session_id": session, "callbacks": [] }));
    app.submit("tool; ask; answered; output x");
    app.request("permission.request");
    cut(app);

    daemon.attach(json!({ "session_id": session })).0.allow();
    listener.event("turn.completed");
    assert!(has_no_request(&listener));
}

#[test]
fn an_opener_with_no_callback_is_asked_only_while_nobody_has_one() {
    let daemon = Daemon::on_stand_in();
    let mut opener = daemon.launch().session(json!({ "callbacks": [] }));
    let (mut panel, _) = daemon.attach(json!({ "session_id": session_of(&mut opener), "callbacks": ["permission"] }));
    opener.submit("tool; ask; answered; output x");
    let asked = panel.request("permission.request");
    opener.state();
    assert!(has_no_request(&opener));
    cut(panel);
    assert_eq!(opener.request("permission.request"), asked);
}

#[test]
fn each_tool_goes_to_a_host_that_serves_it() {
    let daemon = Daemon::new();
    let options = json!({ "tools": [tool("one"), tool("two")], "allowed_tools": ["one", "two"] });
    let mut first = daemon.launch().session(options);
    let (mut second, _) = daemon.attach(json!({ "session_id": session_of(&mut first), "tools": [tool("two")] }));
    first.submit(script(json!([{ "tool": "one", "input": {} }, { "tool": "two", "input": {} }])));
    let call = first.request("tool.call");
    first.answer(&call, json!({ "content": "found" }));
    assert_eq!(call["params"]["tool_name"], "one");
    assert_eq!(second.request("tool.call")["params"]["tool_name"], "two");
}

#[test]
fn a_new_guard_refuses_an_attach_and_holds_after_an_open() {
    let daemon = Daemon::new();
    let guard = |matcher: &str| json!([{ "event": "PreToolUse", "matcher": matcher }]);
    let options = json!({ "allowed_tools": ["Bash"], "hooks": guard("Write"), "callbacks": ["hook"] });
    let mut old = daemon.launch().session(options);
    let (session, mut new) = (session_of(&mut old), daemon.launch().greeted());
    for (name, given) in [("hooks", guard("Bash")), ("tools", json!([tool("one")]))] {
        let refusal = new.refused("session.attach", json!({ "session_id": session, name: given }));
        assert_eq!(refusal["data"]["path"], format!("{name}[0]"));
    }

    new.call("session.open", json!({ "session_id": session, "hooks": guard("Bash"), "callbacks": ["hook"] }));
    let turn = new.submit(script(json!([bash("touch forbidden"), "done"])));
    new.request("hook.call");
    cut(new);
    let (mut back, _) = daemon.attach(json!({ "session_id": session, "hooks": guard("Bash") }));
    let call = back.request("hook.call");
    back.answer(&call, json!({ "decision": "block", "reason": "no" }));
    old.completed(&turn);
    assert!(has_no_request(&old) && !daemon.sandbox.path("forbidden").exists());
}

/// The session `clock` shows that the limit has passed for the other one too.
#[test]
fn a_guarding_hooks_time_runs_only_while_a_host_has_the_call() {
    let daemon = Daemon::new();
    let limited = |event: &str, milliseconds: u64| json!({ "allowed_tools": ["Bash"], "hooks": [{ "event": event, "timeout_ms": milliseconds }] });
    let mut away = daemon.launch().session(limited("UserPromptSubmit", 3000));
    let session = session_of(&mut away);
    away.call("session.detach", json!({}));
    let turn = away.call("input.submit", json!({ "session_id": session, "text": says("kept") }))["turn_id"].take();
    wait_for_status(&mut away, "waiting");

    let mut clock = daemon.launch().session(limited("PreToolUse", 3500));
    clock.turn(script(json!([bash("touch forbidden"), "done"])));
    assert_eq!(clock.event("request.cancelled")["reason"], "withdrawn");
    assert!(!daemon.sandbox.path("forbidden").exists());

    away.call("session.attach", json!({ "session_id": session }));
    let call = away.request("hook.call");
    away.answer(&call, json!({}));
    assert_answered(&away.completed(turn.as_str().unwrap()), "kept");
    assert_ne!(away.turn(says("unchecked"))["text"], "unchecked");
}

#[test]
fn an_optional_hook_waits_for_no_host() {
    let daemon = Daemon::new();
    let hooks = json!([{ "event": "PreToolUse", "optional": true }]);
    let mut editor = daemon.launch().session(json!({ "allowed_tools": ["Bash"], "hooks": hooks }));
    let (mut watcher, _) = daemon.attach(json!({ "session_id": session_of(&mut editor), "watch": true }));
    let turn = editor.submit(script(json!([bash("touch one"), bash("touch two"), "done"])));
    editor.request("hook.call");
    cut(editor);
    assert_answered(&watcher.completed(&turn), "done");
    assert!(daemon.sandbox.path("one").exists() && daemon.sandbox.path("two").exists());
}
