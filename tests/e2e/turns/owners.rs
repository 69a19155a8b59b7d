//! Work that goes on outside a turn belongs to the call that launched it.

use crate::harness::*;

fn lookup() -> Value {
    json!([{ "name": "lookup", "description": "Looks up.", "input_schema": { "type": "object" } }])
}

#[test]
fn the_calls_of_a_workflow_complete_truthfully_under_its_launcher() {
    let options =
        json!({ "tools": lookup(), "allowed_tools": ["Workflow", "lookup"], "disallowed_tools": ["Bash(rm *)"] });
    let mut s = Launch::new().session(options);
    let calls = [bash("touch made"), bash("echo unasked"), bash("ls missing"), bash("rm made")];
    let replies = json!([{ "tool": "lookup", "input": {} }, calls[0], calls[1], calls[2], calls[3], "done"]);
    let source = format!(
        "export const meta = {{name:'w',description:'d',phases:[{{title:'p'}}]}}\nreturn await agent({})",
        json!(script(replies))
    );
    let turn = s.submit(script(json!([{ "tool": "Workflow", "input": { "script": source } }, "launched"])));
    let task = s.event("task.updated");
    assert_eq!(task["type"], "workflow");
    let call = s.request("tool.call");
    assert_eq!(s.completed(&turn)["tool_calls"], 1);
    s.answer(&call, json!({ "content": "found" }));
    assert_eq!(s.allow()["parent_tool_id"], task["tool_id"]);
    let end = s.event_where("task.updated", |task| task["status"] == "completed");
    assert_eq!(end["tool_calls"], 5);
    let mut calls = s.seen("tool.completed");
    calls.retain(|call| call["parent_tool_id"] == task["tool_id"]);
    let outcomes: Vec<_> = calls.iter().map(|call| (call["is_error"] == true, call["denied"] == true)).collect();
    assert_eq!(outcomes, [(false, false), (false, false), (false, false), (true, false), (true, true)]);
    assert_eq!(
        (&calls[0]["content"][0]["text"], &calls[2]["content"][0]["text"]),
        (&json!("found"), &json!("unasked"))
    );
    assert_eq!(calls[2]["result"]["stdout"], "unasked");
    assert!(!s.each("session.updated", "status").contains(&json!("idle")), "the work looked done too early");
}

#[test]
fn a_host_tool_that_goes_to_the_background_is_still_answered() {
    let env = json!({ "CLAUDE_AUTO_BACKGROUND_TASKS": "1", "CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS": "200" });
    let mut s = Launch::new().session(json!({ "tools": lookup(), "allowed_tools": ["lookup"], "env": env }));
    assert_answered(&s.turn(script(json!([{ "tool": "lookup", "input": {} }, "later"]))), "later");
    let call = s.request("tool.call");
    assert_eq!(s.event("task.updated")["tool_id"], call["params"]["tool_id"]);
    s.answer(&call, json!({ "content": "the slow result" }));
    assert_eq!(s.event_where("task.updated", |task| task["status"] != "running")["status"], "completed");
    s.background_turn();
    assert!(s.last_conversation().contains("the slow result") && s.seen("request.cancelled").is_empty());
}

#[test]
fn a_subagent_reports_its_progress() {
    let mut s = Launch::new().shell_session();
    s.submit(script(json!([subagent(json!([held_bash("gate"), "found"]), true), "launched"])));
    let progress = s.event_where("task.updated", |task| task["activity"].is_string());
    assert_eq!((&progress["status"], &progress["tool_calls"]), (&json!("running"), &json!(1)));
    assert_eq!(s.state()["tasks"][0]["activity"], progress["activity"]);
    s.open("gate");
    let end = s.event_where("task.updated", |task| task["status"] == "completed");
    assert!(end["tokens"].as_u64() > Some(0) && end.get("activity").is_none(), "{end}");
}
