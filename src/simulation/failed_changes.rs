//! A change that failed, timed out or was cancelled either did not happen or shows in the state.

use std::time::Duration;

use serde_json::{Value, json};

use super::rig::Rig;
use crate::controller::Policy;
use crate::controller::actions::{Action, Signal};

fn open(options: Value) -> Rig {
    let mut rig = Rig::new(Policy::default());
    rig.open(options);
    rig
}

fn last_request(rig: &Rig) -> Value {
    let mut lines = rig.actions.iter().filter_map(|(_, action)| match action {
        Action::Write(line) => serde_json::from_slice::<Value>(line).ok(),
        _ => None,
    });
    lines.next_back().unwrap()
}

/// Answers the newest control request, which must be of this subtype.
#[track_caller]
fn answer(rig: &mut Rig, subtype: &str, outcome: Result<Value, &str>) {
    let asked = last_request(rig);
    assert_eq!(asked["request"]["subtype"], subtype);
    let response = match outcome {
        Ok(answer) => json!({ "subtype": "success", "request_id": asked["request_id"], "response": answer }),
        Err(error) => json!({ "subtype": "error", "request_id": asked["request_id"], "error": error }),
    };
    rig.cli(json!({ "type": "control_response", "response": response }));
}

fn response(rig: &Rig, id: u64) -> &Value {
    rig.frames.iter().find(|frame| frame["kind"] == "response" && frame["id"] == id).unwrap()
}

fn state(rig: &Rig) -> &Value {
    let is_state = |frame: &&Value| frame["op"] == "session.updated" || frame["op"] == "session.ready";
    &rig.frames.iter().rfind(is_state).unwrap()["params"]
}

#[test]
fn a_model_is_put_back_when_its_effort_fails() {
    let mut rig = open(json!({ "model": "opus" }));
    let id = rig.request("model.set", json!({ "model": "haiku", "effort": "low" }));
    answer(&mut rig, "set_model", Ok(json!({ "model": "claude-haiku" })));
    answer(&mut rig, "apply_flag_settings", Err("no"));
    assert_eq!(last_request(&rig)["request"]["model"], "opus");
    answer(&mut rig, "set_model", Ok(json!({})));
    assert_eq!(response(&rig, id)["error"]["code"], "cliFailed");
    assert_eq!([&state(&rig)["model"], &state(&rig)["chosen_model"]], ["opus", "opus"]);
}

#[test]
fn a_cli_that_leaves_a_change_unanswered_cannot_carry_it_out_later() {
    for (op, params) in [
        ("model.set", json!({ "model": "haiku" })),
        ("permission.set", json!({ "permission_mode": "acceptEdits" })),
        ("session.rename", json!({ "title": "New" })),
    ] {
        let mut rig = open(json!({}));
        let id = rig.request(op, params);
        rig.wait(Duration::from_secs(61));
        assert_eq!(response(&rig, id)["error"]["code"], "timeout");
        assert!(rig.actions.iter().any(|(_, action)| matches!(action, Action::Signal(Signal::Terminate))), "{op}");
    }
}

#[test]
fn tools_that_the_cli_never_fetches_are_a_timeout() {
    let mut rig = open(json!({}));
    let tools = json!([{ "name": "lookup", "description": "Looks up.", "input_schema": { "type": "object" } }]);
    let id = rig.request("tools.set", json!({ "tools": tools }));
    rig.wait(Duration::from_secs(11));
    assert_eq!(response(&rig, id)["error"]["code"], "timeout");

    let message = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
    let request = json!({ "subtype": "mcp_message", "server_name": "sidecar", "message": message });
    rig.cli(json!({ "type": "control_request", "request_id": "list", "request": request }));
    assert_eq!(last_request(&rig)["response"]["response"]["mcp_response"]["result"]["tools"], json!([]));
}

#[test]
fn a_stop_that_has_gone_out_is_not_cancelled() {
    let mut rig = open(json!({}));
    let id = rig.request("task.stop", json!({ "task_id": "task" }));
    let cancel = rig.request("request.cancel", json!({ "id": id }));
    assert_eq!(response(&rig, cancel)["result"]["cancelled"], false);
    answer(&mut rig, "stop_task", Ok(json!({})));
    assert_eq!(response(&rig, id)["result"], json!({}));
}

#[test]
fn a_configure_that_an_older_cli_cannot_finish_is_taken_back() {
    let mut rig = open(json!({ "effort": "high" }));
    let id = rig.request("session.configure", json!({ "effort": "low", "thinking": { "type": "disabled" } }));
    rig.finish_chore(json!({ "reviewed": {} }));
    answer(&mut rig, "apply_flag_settings", Ok(json!({})));
    answer(&mut rig, "get_settings", Ok(json!({})));
    answer(&mut rig, "set_max_thinking_tokens", Err("Unsupported control request subtype: set_max_thinking_tokens"));
    assert_eq!(response(&rig, id)["error"]["code"], "unsupported");
    assert_eq!(last_request(&rig)["request"]["settings"], json!({ "effortLevel": "high" }));
    assert_eq!(state(&rig)["effort"], "high");
}
