//! Full control of the agent: options, side questions, schemas, hooks, approvals and host tools.

mod bypass;
mod configure;
mod context;
mod extensions;
mod guesses;
mod guide;
mod hook_events;
mod hooks;
mod host_tools;
mod instructions;
mod locations;
mod mcp_management;
mod mcp_server;
mod options;
mod passthrough;
mod patches;
mod permissions;
mod previews;
mod restrictions;
mod safeguards;
mod side_questions;
mod state;
mod structured_output;
mod tool_changes;

use crate::harness::*;

/// The step that calls a tool.
fn call(tool: &str, input: Value) -> Value {
    json!({ "tool": tool, "input": input })
}

/// A prompt whose turn makes one call, and answers with its result.
fn echoing(step: Value) -> String {
    script(json!([step, "{{tool_result}}"]))
}

fn host_tool(name: &str) -> Value {
    json!({ "name": name, "description": "A tool of the host.", "input_schema": { "type": "object" } })
}

#[track_caller]
fn last_request(sidecar: &Sidecar) -> Value {
    sidecar.sandbox.model_requests().pop().expect("the model was called")
}

/// Runs a plain turn, and returns what the model got for it.
#[track_caller]
fn next_request(sidecar: &mut Sidecar) -> Value {
    let before = sidecar.sandbox.model_requests().len();
    assert_eq!(sidecar.turn("hi")["status"], "completed");
    sidecar.sandbox.model_requests().swap_remove(before)
}

fn tool_names(request: &Value) -> Vec<&str> {
    let names = request["tools"].as_array().into_iter().flatten().filter_map(|tool| tool["name"].as_str());
    names.filter(|name| *name != "DeferredToolPlaceholder").collect()
}

/// Whether the text is anywhere in the value.
fn holds(value: &Value, text: &str) -> bool {
    value.to_string().contains(text)
}

#[track_caller]
fn assert_holds(value: &Value, text: &str) {
    assert!(holds(value, text), "no `{text}` in {:.3000}", value.to_string());
}

#[track_caller]
fn assert_bad_param(sidecar: &mut Sidecar, op: &str, params: Value, path: &str) {
    let error = sidecar.refused(op, params);
    assert_eq!((&error["code"], &error["data"]["path"]), (&json!("malformedRequest"), &json!(path)), "{error}");
}

/// Kills the session's CLI, so that the next turn has to wake it.
#[track_caller]
fn put_to_sleep(sidecar: &mut Sidecar) {
    let pid = sidecar.call("session.read", json!({}))["cli_pid"].as_u64().unwrap();
    signal(pid.try_into().unwrap(), Signal::TERM);
    sidecar.event_where("session.updated", |state| state["status"] == "asleep");
}

fn write_user_settings(sandbox: &Sandbox, settings: Value) {
    sandbox.write(sandbox.config_dir().join("settings.json"), settings.to_string());
}
