//! Orderings that once broke a promise. The rig checks every promise; each test adds what the right outcome is.

use std::time::Duration;

use serde_json::{Value, json};
use uuid::Uuid;

use super::rig::Rig;
use crate::controller::actions::Action;
use crate::controller::{Input, Policy};
use crate::store::record::Note;

pub fn in_a_turn() -> Rig {
    let (mut rig, turn) = (Rig::new(Policy::default()), Uuid::from_u128(1));
    rig.open(json!({}));
    rig.request("input.submit", json!({ "text": "go", "turn_id": turn }));
    rig.cli(json!({ "type": "command_lifecycle", "command_uuid": turn, "state": "started" }));
    rig
}

/// One member of each frame with this op.
pub fn seen(rig: &Rig, op: &str, member: &str) -> Vec<Value> {
    rig.frames.iter().filter(|frame| frame["op"] == op).map(|frame| frame["params"][member].clone()).collect()
}

pub fn assistant(uuid: &str, block: Value) -> Value {
    json!({ "type": "assistant", "uuid": uuid, "message": { "id": "msg", "content": [block] } })
}

fn stream(message: &str, event: Value) -> Value {
    json!({ "type": "stream_event", "api_message_id": message, "event": event })
}

fn delta(message: &str, index: usize, delta: Value) -> Value {
    stream(message, json!({ "type": "content_block_delta", "index": index, "delta": delta }))
}

pub fn permission_ask() -> Value {
    let request = json!({ "subtype": "can_use_tool", "tool_name": "Write", "tool_use_id": "tool" });
    json!({ "type": "control_request", "request_id": "ask", "request": request })
}

#[test]
fn a_tools_set_is_answered_when_shutdown_runs_out_of_time() {
    let mut rig = in_a_turn();
    let tools = json!([{ "name": "lookup", "description": "Looks up.", "input_schema": { "type": "object" } }]);
    rig.request("tools.set", json!({ "tools": tools }));
    rig.feed("shutdown".into(), Input::Shutdown);
    rig.feed("abandon".into(), Input::Abandon);
    rig.check_all_ended();
}

#[test]
fn a_resume_that_is_closed_at_once_still_waits_for_the_cli_ahead_of_it() {
    let mut rig = in_a_turn();
    let session = json!({ "session_id": seen(&rig, "session.ready", "session_id")[0] });
    for op in ["session.close", "session.resume", "session.close", "session.resume"] {
        rig.request(op, session.clone());
    }
    rig.wait(Duration::from_secs(10));
    assert!(rig.actions.iter().all(|(key, _)| *key == 1));
    rig.recorded(1, "exited", &Value::Null);
    for key in [1, 2] {
        rig.recorded(key, "released", &Value::Null);
    }
    assert!(matches!(rig.actions.last(), Some((3, Action::Do(..)))));
    assert_eq!(rig.promises.open_requests().count(), 1);
}

#[test]
fn a_delete_behind_a_close_waits_for_it_and_comes_before_the_next_start() {
    let mut rig = in_a_turn();
    let session = json!({ "session_id": seen(&rig, "session.ready", "session_id")[0] });
    for op in ["session.close", "session.delete", "session.start"] {
        rig.request(op, session.clone());
    }
    rig.wait(Duration::from_secs(10));
    assert!(rig.actions.iter().all(|(key, _)| *key == 1));
    for kind in ["exited", "released"] {
        rig.recorded(1, kind, &Value::Null);
    }
    assert!(matches!(rig.actions.last(), Some((2, Action::Do(..)))));
    rig.finish_chore(json!({ "op": "session.delete", "result": "{}" }));
    assert!(matches!(rig.actions.last(), Some((3, Action::Launch(_)))));
}

#[test]
fn a_prompt_is_in_the_record_before_the_cli_has_it() {
    let rig = in_a_turn();
    let is_prompt = |note: &Note| matches!(note, Note::Prompt { .. });
    let noted = rig.actions.iter().position(|(_, it)| matches!(it, Action::Note(notes) if notes.iter().any(is_prompt)));
    let sent = rig.actions.iter().rposition(|(_, action)| matches!(action, Action::Write(_)));
    assert!(noted.is_some() && noted < sent);
}

#[test]
fn a_repeated_assistant_frame_shows_its_text_once() {
    for parent in [None, Some("launcher")] {
        let (mut rig, mut frame) = (in_a_turn(), assistant("a", json!({ "type": "text", "text": "once" })));
        frame["parent_tool_use_id"] = json!(parent);
        for _ in 0..2 {
            rig.cli(frame.clone());
        }
        assert_eq!(seen(&rig, "message.completed", "text"), ["once"]);
    }
}

#[test]
fn frames_with_no_uuid_get_blocks_of_their_own() {
    let mut rig = in_a_turn();
    for text in ["one", "two"] {
        rig.cli(json!({ "type": "assistant", "parent_tool_use_id": "launcher", "message": { "content": text } }));
    }
    assert_eq!(seen(&rig, "message.completed", "text"), ["one", "two"]);
}

#[test]
fn a_block_that_never_streamed_does_not_take_the_id_of_one_that_does() {
    let mut rig = in_a_turn();
    rig.cli(delta("msg", 0, json!({ "text": "streamed" })));
    rig.cli(assistant("a", json!({ "type": "thinking", "thinking": "not streamed" })));
    rig.cli(assistant("b", json!({ "type": "text", "text": "streamed whole" })));
    assert_eq!(seen(&rig, "message.delta", "text"), ["streamed", " whole"]);
    assert_ne!(seen(&rig, "message.completed", "message_id"), seen(&rig, "thinking.completed", "message_id"));
}

#[test]
fn a_stray_line_of_another_message_reopens_no_block() {
    let mut rig = in_a_turn();
    rig.cli(assistant("a", json!({ "type": "text", "text": "first" })));
    rig.cli(stream("other", json!({ "type": "content_block_start", "content_block": {} })));
    rig.cli(assistant("b", json!({ "type": "text", "text": "second" })));
    assert_eq!(seen(&rig, "message.completed", "text"), ["first", "second"]);
}

#[test]
fn a_tool_that_has_started_streams_no_more() {
    let (mut rig, call) = (in_a_turn(), json!({ "type": "tool_use", "id": "tool", "name": "Read" }));
    rig.cli(assistant("a", call.clone()));
    rig.cli(stream("msg", json!({ "type": "content_block_start", "index": 0, "content_block": call })));
    rig.cli(delta("msg", 0, json!({ "partial_json": "{}" })));
    assert_eq!(seen(&rig, "tool.delta", "tool_id").len(), 0);
}

#[test]
fn a_repeated_request_is_put_to_the_host_once() {
    let mut rig = in_a_turn();
    for _ in 0..2 {
        rig.cli(permission_ask());
    }
    assert_eq!(seen(&rig, "permission.request", "tool_id"), ["tool"]);
}

#[test]
fn a_request_about_a_tool_that_has_ended_is_denied() {
    let mut rig = in_a_turn();
    rig.cli(assistant("a", json!({ "type": "tool_use", "id": "tool", "name": "Write" })));
    rig.cli(json!({ "type": "user", "message": { "content": [{ "tool_use_id": "tool" }] } }));
    rig.cli(permission_ask());
    let Some((_, Action::Write(line))) = rig.actions.last() else { panic!("the CLI got no answer") };
    assert_eq!(serde_json::from_slice::<Value>(line).unwrap()["response"]["response"]["behavior"], "deny");
}

#[test]
fn a_deferred_call_that_is_asked_about_during_the_startup_reaches_the_host() {
    let mut rig = Rig::new(Policy::default());
    let answer =
        |id, answer| json!({ "type": "control_response", "response": { "request_id": id, "response": answer } });
    rig.request("session.resume", json!({ "session_id": Uuid::from_u128(1) }));
    rig.finish_chore(json!({ "recalled": { "is_stored": true } }));
    let stored = json!({ "id": "tool", "reply_id": "msg", "name": "Write", "input": {} });
    rig.recorded(1, "launched", &json!({ "resumed": true, "last_turn": { "deferred": stored } }));
    rig.cli(answer("1", json!({ "capabilities": [], "resumes_deferred_tool": true })));
    rig.cli(permission_ask());
    for id in ["2", "3"] {
        rig.cli(answer(id, json!({})));
    }
    assert_eq!(seen(&rig, "turn.started", "origin"), ["resume"]);
    assert_eq!(seen(&rig, "permission.request", "turn_id"), seen(&rig, "turn.started", "turn_id"));
    assert_eq!(seen(&rig, "permission.request", "tool_id"), ["tool@msg"]);
}
