//! A gateway that counts its tool ids from `call_0` in every reply.

use std::collections::BTreeSet;

use crate::harness::*;

fn as_call_0(mut call: Value) -> Value {
    call["id"] = "call_0".into();
    call
}

#[test]
fn each_call_is_asked_for_and_has_the_same_id_live_and_in_history() {
    let mut s = Launch::new().session(json!({}));
    let touch = |name: &str| as_call_0(bash(&format!("touch {name}")));
    let helper = as_call_0(subagent(json!([touch("b"), touch("c")]), false));
    // The CLI keeps a second `call_0` from the model, so no script gets past that one.
    s.submit(script(json!([touch("a"), helper])));
    let turn = s.submit(script(json!([touch("d")])));
    let asks = [(); 4].map(|()| s.allow());
    let done = s.completed(&turn);
    assert_eq!(s.each("turn.completed", "tool_calls"), [2, 1]);
    assert!(["a", "b", "c", "d"].iter().all(|name| s.sandbox.path(name).exists()));
    let ids = s.each("tool.started", "tool_id");
    assert_eq!(ids.iter().map(Value::to_string).collect::<BTreeSet<_>>().len(), 5);
    assert_eq!(asks.each_ref().map(|ask| &ask["tool_id"]), [0, 2, 3, 4].map(|at| &ids[at]));
    assert_eq!((&asks[1]["parent_tool_id"], &asks[2]["parent_tool_id"]), (&ids[1], &ids[1]));
    assert_eq!(s.each("tool.completed", "is_error"), [false; 5]);
    let history = s.call("session.history", json!({ "session_id": done["session_id"] }))["messages"].take();
    let stored: Vec<_> = history.as_array().unwrap().iter().filter_map(|message| message.get("tool_id")).collect();
    assert!([0, 1, 4].iter().all(|at| stored.contains(&&ids[*at])), "{history}");
}

#[test]
fn a_subagent_and_the_turn_can_have_one_id_open_at_once() {
    let mut s = Launch::new().session(json!({}));
    let helper = as_call_0(subagent(json!([as_call_0(bash("touch inner")), "helped"]), true));
    let turn = s.submit(script(json!([helper, as_call_0(bash("touch outer")), "done"])));
    let mut asks = [(); 2].map(|()| s.request("permission.request"));
    asks.sort_by_key(|ask| ask["params"]["input"]["command"].to_string());
    s.answer(&asks[0], json!({ "behavior": "deny" }));
    let inner = s.event_where("tool.completed", |call| call["tool_id"] == asks[0]["params"]["tool_id"]);
    assert!(inner["denied"] == true && inner["parent_tool_id"].is_string(), "{inner}");
    s.answer(&asks[1], json!({ "behavior": "allow" }));
    s.completed(&turn);
    assert!(s.sandbox.path("outer").exists() && !s.sandbox.path("inner").exists());
}

#[test]
fn a_reply_id_or_a_long_tool_id_that_repeats_is_no_obstacle() {
    let mut s = Launch::new().shell_session();
    for id in ["call_0", "toolu_01A09q90qw90lq917835lq9"] {
        let reply = json!([{ "tool": "Bash", "id": id, "input": { "command": "echo hi" } }, { "message_id": "msg_0" }]);
        for _ in 0..3 {
            s.turn("/clear");
            assert_eq!(s.turn(script(json!([reply, "done"])))["tool_calls"], 1);
        }
    }
}
