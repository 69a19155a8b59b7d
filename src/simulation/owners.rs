//! Owners that take long, or a sandbox, to show on the real CLI. The frames have the shapes that it prints.

use std::time::Duration;

use serde_json::{Value, json};
use uuid::Uuid;

use super::orderings::{assistant, in_a_turn, permission_ask, seen};
use super::rig::Rig;
use crate::controller::Policy;
use crate::controller::actions::Action;

const CALL: &str = "toolu_01A09q90qw90lq917835lq9";

fn call(rig: &mut Rig, id: &str, name: &str) {
    rig.cli(assistant(id, json!({ "type": "tool_use", "id": id, "name": name })));
}

fn result(rig: &mut Rig, id: &str, details: Value) {
    rig.cli(json!({ "type": "user", "message": { "content": [{ "tool_use_id": id }] }, "tool_use_result": details }));
}

fn ask_for_network(rig: &mut Rig, id: &str) {
    let request = json!({ "subtype": "can_use_tool", "tool_name": "SandboxNetworkAccess", "tool_use_id": id });
    rig.cli(json!({ "type": "control_request", "request_id": id, "request": request }));
}

#[test]
fn a_network_ask_ends_with_its_answer_and_is_no_call_of_the_turn() {
    let mut rig = in_a_turn();
    call(&mut rig, CALL, "Bash");
    for (id, behavior) in [(1, "allow"), (2, "deny")] {
        ask_for_network(&mut rig, behavior);
        rig.host(&json!({ "kind": "response", "id": id, "result": { "behavior": behavior } }));
    }
    assert_eq!(seen(&rig, "tool.completed", "parent_tool_id"), [CALL; 2]);
    assert_eq!(seen(&rig, "tool.completed", "is_error"), [false, true]);
    result(&mut rig, CALL, Value::Null);
    rig.cli(json!({ "type": "result" }));
    assert_eq!(seen(&rig, "turn.completed", "tool_calls"), [1]);
}

#[test]
fn the_network_ask_of_a_background_shell_outlives_the_turn_and_ends_with_the_shell() {
    let mut rig = in_a_turn();
    call(&mut rig, CALL, "Bash");
    let task = |subtype| json!({ "type": "system", "subtype": subtype, "task_id": "t", "tool_use_id": CALL, "task_type": "local_bash" });
    rig.cli(task("task_started"));
    ask_for_network(&mut rig, "ask");
    result(&mut rig, CALL, Value::Null);
    rig.cli(json!({ "type": "result" }));
    assert!(seen(&rig, "request.cancelled", "id").is_empty());
    rig.cli(task("task_notification"));
    assert_eq!(seen(&rig, "request.cancelled", "parent_tool_id"), [CALL]);
}

#[test]
fn a_call_that_no_reply_showed_is_not_the_turns() {
    let mut rig = in_a_turn();
    rig.cli(permission_ask());
    rig.cli(json!({ "type": "result" }));
    assert_eq!(seen(&rig, "permission.request", "turn_id"), [Value::Null]);
    assert_eq!(seen(&rig, "turn.completed", "tool_calls"), [0]);
    assert!(seen(&rig, "request.cancelled", "id").is_empty());
}

fn after_scheduling(options: Value, tool: &str, details: Value) -> Rig {
    let mut rig = Rig::new(Policy { sleep_after: Some(Duration::from_secs(1)), ..Policy::default() });
    rig.open(options);
    rig.request("input.submit", json!({ "text": "go", "turn_id": Uuid::from_u128(1) }));
    call(&mut rig, "schedule", tool);
    result(&mut rig, "schedule", details);
    rig.cli(json!({ "type": "result" }));
    rig
}

fn falls_asleep(rig: &mut Rig) -> bool {
    rig.finish_waits();
    rig.wait(Duration::from_secs(3600));
    rig.actions.iter().any(|(_, action)| matches!(action, Action::Signal(_)))
}

fn own_turn_at(rig: &mut Rig, time: &str) {
    let mut reply = assistant(time, json!({ "type": "text", "text": "woken" }));
    reply["timestamp"] = time.into();
    for frame in [json!({ "type": "system", "subtype": "init" }), reply, json!({ "type": "result" })] {
        rig.cli(frame);
    }
}

#[test]
fn a_job_that_runs_once_keeps_the_session_awake_until_it_has_run() {
    let wakeup = ("ScheduleWakeup", json!({ "scheduledFor": 60_000 }));
    for (tool, details) in [wakeup, ("CronCreate", json!({ "id": "a", "recurring": false, "nextFireAt": 60_000 }))] {
        let mut rig = after_scheduling(json!({}), tool, details);
        own_turn_at(&mut rig, "1970-01-01T00:00:30.000Z");
        assert!(!falls_asleep(&mut rig));
        own_turn_at(&mut rig, "1970-01-01T00:01:00.900Z");
        assert!(falls_asleep(&mut rig));
    }
}

#[test]
fn a_job_that_recurs_keeps_the_session_awake_until_it_is_deleted() {
    let mut rig =
        after_scheduling(json!({}), "CronCreate", json!({ "id": "a", "recurring": true, "nextFireAt": 60_000 }));
    own_turn_at(&mut rig, "1970-01-01T00:01:00.900Z");
    assert!(!falls_asleep(&mut rig));
    rig.request("input.submit", json!({ "text": "stop" }));
    call(&mut rig, "delete", "CronDelete");
    result(&mut rig, "delete", json!({ "id": "a" }));
    rig.cli(json!({ "type": "result" }));
    assert!(falls_asleep(&mut rig));
}

#[test]
fn a_scheduled_job_is_work_for_which_a_daemon_stays() {
    let mut rig = after_scheduling(json!({}), "ScheduleWakeup", json!({ "scheduledFor": 60_000 }));
    assert!(!rig.is_idle());
    own_turn_at(&mut rig, "1970-01-01T00:01:00.900Z");
    assert!(rig.is_idle());
}

#[test]
fn a_scheduled_turn_is_not_taken_for_a_peers() {
    let mut rig = after_scheduling(json!({ "accept_peer_messages": true }), "CronCreate", json!({ "id": "a" }));
    rig.cli(json!({ "type": "command_lifecycle", "command_uuid": Uuid::from_u128(2), "state": "started" }));
    own_turn_at(&mut rig, "1970-01-01T00:01:00.900Z");
    assert_eq!(seen(&rig, "turn.started", "origin"), ["host", "background"]);
}
