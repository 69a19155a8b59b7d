//! `session.configure`, and the options `thinking`, `agent`, `skills` and `plan_mode_instructions`.

use super::*;

#[test]
fn thinking_and_effort_change_and_last_through_a_wake() {
    let options = json!({ "model": "claude-sonnet-4-5", "thinking": { "type": "disabled" } });
    let mut sidecar = Launch::new().session(options);
    assert_eq!(next_request(&mut sidecar)["thinking"]["type"], "disabled");
    let thinking = json!({ "type": "enabled", "budget_tokens": 2000, "display": "summarized" });
    sidecar.call("session.configure", json!({ "thinking": thinking }));
    assert_eq!(next_request(&mut sidecar)["thinking"], thinking);

    sidecar.call("model.set", json!({ "model": "opus" }));
    assert_eq!(sidecar.call("session.configure", json!({ "effort": "max" }))["effort"], "max");
    put_to_sleep(&mut sidecar);
    let request = next_request(&mut sidecar);
    assert_eq!([&request["thinking"]["display"], &request["output_config"]["effort"]], ["summarized", "max"]);
}

#[test]
fn a_restriction_reaches_the_running_turn_and_a_removal_needs_an_idle_cli() {
    let mut sidecar = Launch::new().session(json!({ "allowed_tools": ["Bash(node -p 1)"] }));
    let pid = sidecar.state()["cli_pid"].take();
    let turn = sidecar.submit(script(json!([bash("node -p 0"), bash("echo hi"), "{{tool_result}}"])));
    let request = sidecar.request("permission.request");
    let removal = json!({ "allowed_tools": [], "effort": "low" });
    assert_eq!(sidecar.refused("session.configure", removal.clone())["code"], "sessionBusy");
    let state = sidecar.call("session.configure", json!({ "disallowed_tools": ["Bash(echo *)"] }));
    assert_eq!((&state["cli_pid"], &state["effort"]), (&pid, &Value::Null));
    sidecar.answer(&request, json!({ "behavior": "allow" }));
    assert_holds(&sidecar.completed(&turn)["text"], "denied");

    sidecar.call("session.configure", removal);
    let turn = sidecar.submit(script(json!([bash("node -p 1"), bash("echo hi"), "{{tool_result}}"])));
    assert_eq!(sidecar.allow()["tool_name"], "Bash");
    assert_holds(&sidecar.completed(&turn)["text"], "denied");
}

#[test]
fn a_change_with_one_bad_member_changes_nothing() {
    let mut sidecar = Launch::new().session(json!({ "model": "opus", "effort": "low" }));
    for (member, value, path) in [
        ("add_dirs", json!(["missing"]), "add_dirs[0]"),
        ("allowed_tools", json!(["Bash("]), "allowed_tools[0]"),
        ("mcp_servers", json!({ "a": {} }), "mcp_servers.a"),
        ("thinking", json!({ "budget_tokens": 5 }), "thinking.budget_tokens"),
        ("settings", json!("missing.json"), "settings"),
        ("settings", json!({ "cleanupPeriodDays": "soon" }), "settings"),
    ] {
        let params = json!({ "effort": "max", "disallowed_tools": ["Bash"], member: value });
        assert_bad_param(&mut sidecar, "session.configure", params, path);
    }
    let bypass = json!({ "settings": { "permissions": { "defaultMode": "bypassPermissions" } } });
    assert_eq!(sidecar.refused("session.configure", bypass)["code"], "permissionModeRefused");
    assert_holds(&sidecar.turn(echoing(bash("echo walrus")))["text"], "walrus");
    assert_eq!(last_request(&sidecar)["output_config"]["effort"], "low");
}

#[test]
fn folders_and_settings_come_and_go() {
    let mut sidecar = Launch::new().session(json!({ "env": { "PINNED": "host" }, "allowed_tools": ["Bash"] }));
    let note = sidecar.sandbox.write("../other/note", "walrus").canonicalize().unwrap();
    let (read, echo) = (echoing(call("Read", json!({ "file_path": note }))), echoing(bash("echo $PINNED-$NEW.")));
    let settings = json!({ "env": { "PINNED": "settings", "NEW": "new" } });
    sidecar.call("session.configure", json!({ "add_dirs": ["../other"], "settings": settings }));
    for _ in ["awake", "after a wake"] {
        assert_holds(&sidecar.turn(&read)["text"], "walrus");
        assert_eq!(sidecar.turn(&echo)["text"], "host-new.");
        put_to_sleep(&mut sidecar);
    }
    sidecar.call("session.configure", json!({ "add_dirs": [], "settings": { "language": "Frisian" } }));
    assert_eq!(sidecar.turn(&echo)["text"], "host-.");
    assert_holds(&last_request(&sidecar), "Frisian");
    sidecar.submit(&read);
    sidecar.request("permission.request");
}

#[test]
fn servers_are_replaced_beside_the_hosts_tools() {
    let options = json!({ "mcp_servers": { "old": mcp_server::config() }, "tools": [host_tool("own")] });
    let mut sidecar = Launch::new().session(options);
    sidecar.call("session.configure", json!({ "mcp_servers": { "new": mcp_server::config() } }));
    assert_eq!(sidecar.event_where("mcp.updated", |server| server["name"] == "new")["status"], "connected");
    sidecar.call("tools.set", json!({ "tools": [host_tool("own"), host_tool("mcp__app__more")] }));
    let connected = json!([{ "name": "new", "status": "connected" }]);
    assert_eq!(sidecar.state()["mcp_servers"], connected);
    assert!(tool_names(&next_request(&mut sidecar)).contains(&"mcp__sidecar__own"));
    put_to_sleep(&mut sidecar);
    sidecar.turn("hi");
    wait_until("the server is connected", || sidecar.state()["mcp_servers"] == connected);
}

#[test]
fn an_agent_skills_and_plan_instructions_reach_the_model() {
    let mut sidecar = Launch::new().greeted();
    for name in ["walrus", "narwhal"] {
        let file = sidecar.sandbox.config_dir().join(format!("skills/{name}/SKILL.md"));
        sidecar.sandbox.write(file, format!("---\ndescription: About the {name}.\n---\nText."));
    }
    assert_bad_param(&mut sidecar, "session.start", json!({ "agent": "nobody" }), "agent");
    let agents = json!({ "poet": { "description": "Rhymes.", "prompt": "Answer in verse." } });
    let mut options = json!({ "agent": "poet", "agents": agents, "skills": ["walrus"], "permission_mode": "plan" });
    options["plan_mode_instructions"] = "Plan in haiku.".into();
    sidecar.call("session.start", options);
    let request = next_request(&mut sidecar);
    for text in ["Answer in verse.", "About the walrus.", "Plan in haiku."] {
        assert_holds(&request, text);
    }
    assert!(!holds(&request, "narwhal"));
}
