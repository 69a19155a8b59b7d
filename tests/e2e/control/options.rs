//! The options that choose the model, the tools, the events and the transcript.

use super::*;

#[test]
fn builtin_tools_are_the_only_ones_offered() {
    let mut sidecar = Launch::new().session(json!({ "builtin_tools": ["Read", "Agent", "Bsah", "Grep", "WebFetch"] }));
    let request = next_request(&mut sidecar);
    assert_eq!(tool_names(&request), ["Agent", "Grep", "Read", "WebFetch"]);
    next_request(&mut sidecar);
    let notices: Vec<_> = sidecar.seen("notice").into_iter().map(|mut notice| notice["data"].take()).collect();
    assert_eq!(notices, [json!({ "tool_name": "Bsah" })]);

    let mut sidecar = Launch::new().session(json!({ "builtin_tools": [], "tools": [host_tool("own")] }));
    assert_eq!(tool_names(&next_request(&mut sidecar)), ["mcp__sidecar__own"]);
}

#[test]
fn a_rule_that_would_remove_nothing_is_refused_or_reported() {
    let mut sidecar = Launch::new().greeted();
    let refusal = sidecar.refused("session.start", json!({ "disallowed_tools": ["Write", "Bash(rm *"] }));
    assert_eq!(refusal["data"]["path"], "disallowed_tools[1]");

    let rules = json!(["bash", "Read(./secret)", "edit"]);
    sidecar.call("session.start", json!({ "disallowed_tools": rules, "tools": [host_tool("edit")] }));
    next_request(&mut sidecar);
    let notices: Vec<_> = sidecar.seen("notice").into_iter().map(|mut notice| notice["data"].take()).collect();
    assert_eq!(notices, [json!({ "tool_name": "bash" })]);
}

#[test]
fn effort_reaches_the_model_and_its_change_lasts_through_a_wake() {
    let mut sidecar = Launch::new().session(json!({ "model": "opus", "effort": "low" }));
    assert_eq!(next_request(&mut sidecar)["output_config"]["effort"], "low");
    for effort in ["max", "medium"] {
        sidecar.call("model.set", json!({ "model": "opus", "effort": effort }));
        assert_eq!(next_request(&mut sidecar)["output_config"]["effort"], effort);
    }
    put_to_sleep(&mut sidecar);
    assert_eq!(next_request(&mut sidecar)["output_config"]["effort"], "medium");
    assert_bad_param(&mut sidecar, "session.start", json!({ "effort": "huge" }), "effort");
}

#[test]
fn the_fallback_model_takes_over_from_an_overloaded_one() {
    let mut sidecar = Launch::new().session(json!({ "model": "opus", "fallback_model": "sonnet" }));
    let completed = sidecar.turn(script(json!([[{ "status": 529, "times": 3 }, { "text": "here" }]])));
    assert_eq!(completed["text"], "here");
    assert_holds(&last_request(&sidecar)["model"], "sonnet");
    assert_holds(&sidecar.event_where("notice", |notice| notice["code"] == "modelFallback")["data"]["to"], "sonnet");
    let model = sidecar.call("session.read", json!({}))["model"].take();
    assert_holds(&model, next_request(&mut sidecar)["model"].as_str().unwrap());
}

#[test]
fn without_deltas_only_whole_blocks_come() {
    let mut sidecar = Launch::new().session(json!({ "deltas": false }));
    sidecar.turn(script(json!([[{ "thinking": "hm" }, { "text": "a" }, { "more": "b" }, bash("echo hi")], "c"])));
    let ops: Vec<_> = sidecar.frames().iter().filter_map(|frame| frame["op"].as_str()).collect();
    let is_block = |op: &&str| ["thinking.", "message.", "tool."].iter().any(|kind| op.starts_with(kind));
    let ops: Vec<_> = ops.into_iter().filter(is_block).collect();
    assert_eq!(ops, ["thinking.completed", "message.completed", "tool.started", "tool.completed", "message.completed"]);
    assert_eq!(sidecar.event("message.completed")["text"], "ab");
}

#[test]
fn without_persist_nothing_is_stored() {
    let mut sidecar = Launch::new().session(json!({ "persist": false, "title": "Fleeting" }));
    sidecar.turn("remember the walrus");
    assert_holds(&next_request(&mut sidecar), "walrus");
    sidecar.call("session.close", json!({}));
    assert_eq!(sidecar.call("session.list", json!({}))["sessions"], json!([]));
    let session_id = sidecar.event("session.ready")["session_id"].take();
    assert_eq!(sidecar.refused("session.resume", json!({ "session_id": session_id }))["code"], "unknownSession");
}

#[test]
fn a_title_is_in_the_state_the_list_and_a_resume() {
    let title = "--help me: \"é\" $HOME";
    let mut sidecar = Launch::new().session(json!({ "title": title }));
    let state = sidecar.event("session.ready");
    assert_eq!(state["title"], title);
    sidecar.turn("hi");
    sidecar.call("session.close", json!({}));
    assert_eq!(sidecar.call("session.list", json!({}))["sessions"][0]["title"], title);
    assert_eq!(sidecar.call("session.resume", json!({ "session_id": state["session_id"] }))["title"], title);
}

#[test]
fn add_dirs_are_read_without_asking() {
    let mut sidecar = Launch::new().greeted();
    let note = sidecar.sandbox.write("../other dir/note.txt", "walrus").canonicalize().unwrap();
    assert_bad_param(&mut sidecar, "session.start", json!({ "add_dirs": ["missing"] }), "add_dirs[0]");
    sidecar.call("session.start", json!({ "add_dirs": ["../other dir"] }));
    assert_holds(&sidecar.turn(echoing(call("Read", json!({ "file_path": note }))))["text"], "walrus");
}
