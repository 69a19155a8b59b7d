//! `tools.set`.

use super::host_tools::serve;
use super::*;

/// Sends `tools.set` with a turn right behind it, and returns that turn's first request.
#[track_caller]
fn set_tools(sidecar: &mut Sidecar, tools: Value) -> Value {
    let id = sidecar.send("tools.set", json!({ "tools": tools }));
    let request = next_request(sidecar);
    assert_eq!(sidecar.response(id)["result"], json!({}));
    request
}

/// A tool that joins a conversation is listed as deferred, to spare the prompt cache, and loaded by a message.
#[track_caller]
fn assert_offers(request: &Value, name: &str) {
    let tool = request["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name);
    let is_loaded = holds(&request["messages"], &json!({ "type": "tool_reference", "name": name }).to_string());
    assert!(
        tool.is_some_and(|tool| tool["defer_loading"] != true || is_loaded),
        "no {name} in {:?}",
        tool_names(request)
    );
}

#[test]
fn the_next_turn_sees_first_tools_new_servers_and_changes() {
    let mut sidecar = Launch::new().session(json!({ "allowed_tools": ["one", "two", "mcp__app__three"] }));
    assert_offers(&set_tools(&mut sidecar, json!([host_tool("one")])), "mcp__sidecar__one");
    serve(&mut sidecar, "one", json!({}));
    assert_offers(&set_tools(&mut sidecar, json!([host_tool("one"), host_tool("two")])), "mcp__sidecar__two");
    let all = ["one", "two", "mcp__app__three"];
    assert_offers(&set_tools(&mut sidecar, json!(all.map(host_tool))), "mcp__app__three");
    all.iter().for_each(|name| _ = serve(&mut sidecar, name, json!({})));
}

#[test]
fn a_new_description_or_schema_reaches_the_model_on_resume_too() {
    let tools = |description, member: &str| json!([{ "name": "one", "description": description, "input_schema": { "type": "object", "required": [member] } }]);
    let seen = |request: Value| {
        let tool =
            request["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "mcp__sidecar__one").unwrap();
        json!([tool["description"], tool["input_schema"]["required"][0]])
    };
    let mut sidecar = Launch::new().session(json!({ "tools": tools("first", "a") }));
    sidecar.turn("hi");
    for (description, member) in [("second", "a"), ("second", "b"), ("first", "b"), ("first", "a")] {
        assert_eq!(seen(set_tools(&mut sidecar, tools(description, member))), json!([description, member]));
    }
    sidecar.call("session.close", json!({}));
    let session_id = sidecar.event("session.ready")["session_id"].take();
    sidecar.call("session.resume", json!({ "session_id": session_id, "tools": tools("resumed", "c") }));
    assert_eq!(seen(next_request(&mut sidecar)), json!(["resumed", "c"]));
}

#[test]
fn a_removed_tool_never_reaches_the_host() {
    let mut sidecar =
        Launch::new().session(json!({ "tools": [host_tool("one"), host_tool("two")], "allowed_tools": ["one"] }));
    serve(&mut sidecar, "one", json!({}));
    for (kept, removed) in [(json!([host_tool("two")]), "one"), (json!([]), "two")] {
        set_tools(&mut sidecar, kept);
        let turn = sidecar.turn(echoing(call(removed, json!({}))));
        assert_eq!(sidecar.event_where("tool.completed", |tool| tool["turn_id"] == turn["turn_id"])["is_error"], true);
    }
    set_tools(&mut sidecar, json!([host_tool("one")]));
    serve(&mut sidecar, "one", json!({}));
}

#[test]
fn a_change_lasts_through_a_wake_and_works_while_asleep() {
    let mut sidecar = Launch::new().session(json!({ "allowed_tools": ["one", "mcp__app__two"] }));
    set_tools(&mut sidecar, json!([host_tool("one")]));
    put_to_sleep(&mut sidecar);
    serve(&mut sidecar, "one", json!({}));
    put_to_sleep(&mut sidecar);
    assert_offers(&set_tools(&mut sidecar, json!([host_tool("mcp__app__two")])), "mcp__app__two");
    serve(&mut sidecar, "mcp__app__two", json!({}));
}

#[test]
fn a_change_spares_the_call_that_is_open() {
    let options = json!({ "tools": [host_tool("load")], "allowed_tools": ["load", "mcp__app__loaded"] });
    let mut sidecar = Launch::new().session(options);
    let turn = sidecar.submit(script(json!([
        call("load", json!({})),
        call("mcp__app__loaded", json!({})),
        "{{tool_result}}"
    ])));
    let load = sidecar.request("tool.call");
    sidecar.call("tools.set", json!({ "tools": [host_tool("load"), host_tool("mcp__app__loaded")] }));
    sidecar.answer(&load, json!({ "content": "loaded" }));
    assert_eq!(sidecar.event("tool.completed")["content"][0]["text"], "loaded");
    let loaded = sidecar.request("tool.call");
    sidecar.answer(&loaded, json!({ "content": "it works" }));
    assert_eq!(sidecar.completed(&turn)["text"], "it works");
}

#[test]
fn approvals_follow_the_tools_and_leave_the_rules_alone() {
    let approved = |name| {
        let mut tool = host_tool(name);
        tool["approved"] = json!(true);
        tool
    };
    let tools = json!([approved("one"), host_tool("two")]);
    let mut sidecar = Launch::new().session(json!({ "tools": tools, "allowed_tools": ["two"] }));
    let pid = sidecar.state()["cli_pid"].clone();
    sidecar.call("session.configure", json!({ "allowed_tools": ["two", "Read"] }));
    serve(&mut sidecar, "one", json!({}));
    set_tools(&mut sidecar, json!([host_tool("two"), approved("three")]));
    ["two", "three"].iter().for_each(|name| _ = serve(&mut sidecar, name, json!({})));
    assert_eq!(sidecar.state()["cli_pid"], pid);

    // The first was approved at the CLI's start, and the other later.
    for (name, tools) in [("three", json!([host_tool("three")])), ("one", json!([host_tool("one")]))] {
        set_tools(&mut sidecar, tools);
        let turn = sidecar.submit(script(json!([call(name, json!({}))])));
        let ask = sidecar.request("permission.request");
        sidecar.answer(&ask, json!({ "behavior": "deny" }));
        sidecar.completed(&turn);
    }
}
